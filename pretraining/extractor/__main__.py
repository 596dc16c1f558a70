"""Tunes the extractor that ships in the wheel: `python -m pretraining.extractor`."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pretraining.deberta import Deberta, Round, batches, load_tokenizer, tune
from pretraining.extractor.turns import Turn, composed, varied, written
from wikimem.encoder.deberta import DELTAS, ROOM, pair_ids
from wikimem.memory import extractor
from wikimem.memory.extractor import CATEGORIES, CATEGORY, CONTEXT, IS_REPLY, PLACE

TUNED = range(3, 9)
COMPOSED = Round("composed", 1, 7e-4, replay=0.45, kept=0.5)
ROUNDS = (Round("turns", 3, 1.5e-3), Round("chats", 2, 1.2e-3, replay=0.25), COMPOSED)

_IGNORED = -100


@dataclass(frozen=True, slots=True)
class Example:
    """A tokenised turn."""

    ids: list[int]
    labels: Tensor
    """[tokens, 3]: the place, the category, and whether it is a reply."""
    spans: list[tuple[int, int]]
    turn: Turn


def encode(tokenizer: Tokenizer, turn: Turn) -> Example:
    """Tokenise a turn after its context, and label its tokens."""
    context = tokenizer.encode(turn.before, add_special_tokens=False).ids[-CONTEXT:]
    own = tokenizer.encode(turn.text, add_special_tokens=False)
    spans = own.offsets[: ROOM - len(context)]
    ids = pair_ids(context, own.ids[: len(spans)])
    labels = torch.full((len(ids), 3), _IGNORED)
    of_turn = labels[len(context) + 2 : -1]
    of_turn[:, 0] = extractor.OUTSIDE
    for start, clause in turn.clauses():
        inside = [
            at for at, (a, b) in enumerate(spans) if start < b and a < start + len(clause.text)
        ]
        category = CATEGORIES.index(clause.category)
        of_turn[inside] = torch.tensor([extractor.INSIDE, category, clause.is_reply])
        of_turn[inside[:1], 0] = extractor.BEGINS
    if turn.is_note:
        of_turn[:, 0] = _IGNORED
    return Example(ids, labels, spans, turn)


def loss(model: Deberta, batch: list[Example]) -> Tensor:
    """Sum the cross-entropies of the three outputs, for each token."""
    outputs = model.head(model.states(batch)).flatten(0, 1)
    labels = pad_sequence([each.labels for each in batch], True, _IGNORED).flatten(0, 1)
    reply = functional.pad(outputs[:, IS_REPLY:], (1, 0))
    parts = (outputs[:, PLACE], 1.0), (outputs[:, CATEGORY], 0.6), (reply, 0.3)
    losses = (
        weight * functional.cross_entropy(logits, labels[:, at], reduction="sum")
        for at, (logits, weight) in enumerate(parts)
    )
    return torch.stack(list(losses)).sum() / len(labels)


@torch.no_grad()
def validate(model: Deberta, examples: list[Example]) -> None:
    """Print recall and precision by language. Clauses match if one holds the other's middle."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for batch in batches([each for each in examples if not each.turn.is_note], Random(0)):
        for each, outputs in zip(batch, model.head(model.states(batch)).numpy(), strict=True):
            own = outputs[: len(each.ids) - 1][-len(each.spans) :]
            got = list(extractor.decode(each.turn.text, each.spans, own))
            wanted = [clause for _, clause in each.turn.clauses()]
            counts[each.turn.source[:2]].update(
                wanted=len(wanted),
                got=len(got),
                found=sum(any(_match(a.text, b.text) for b in got) for a in wanted),
                right=sum(any(_match(a.text, b.text) for a in wanted) for b in got),
            )
    for name, count in sorted(counts.items()):
        recall, precision = count["found"] / count["wanted"], count["right"] / count["got"]
        print(f"{name}: recall {recall:.1%} and precision {precision:.1%}, of {count['wanted']}")


def _match(one: str, other: str) -> bool:
    return any(
        a[len(a) // 4 : -(len(a) // 4) or None] in b for a, b in ((one, other), (other, one))
    )


def main() -> None:
    """Tune, write the delta, and score the turns that were kept out."""
    torch.manual_seed(0)
    random, tokenizer, earlier = Random(0), load_tokenizer(), list[Turn]()
    model = Deberta(TUNED, IS_REPLY + 1)
    for each in ROUNDS:
        own = composed(earlier, random) if each is COMPOSED else written(each.folder)
        taught = [turn for turn in own if not turn.is_for_validation]
        epochs = (
            varied(each.with_replay(taught, earlier, random), random) for _ in range(each.epochs)
        )
        encoded = ([encode(tokenizer, turn) for turn in epoch] for epoch in epochs)
        steps = [batch for epoch in encoded for batch in batches(epoch, random)]
        tune(model, steps, partial(loss, model), each, Path(f"build/extractor-{each.folder}.pt"))
        earlier += taught
    model.save(DELTAS["extractor"])
    for each in ROUNDS[:-1]:
        print(f"Of the {each.folder} that were kept out:")
        validate(model, [encode(tokenizer, t) for t in written(each.folder) if t.is_for_validation])


if __name__ == "__main__":
    main()
