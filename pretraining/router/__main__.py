"""Tunes the router that ships in the wheel: `python -m pretraining.router`."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from pretraining.deberta import Deberta, Round, batches, load_tokenizer, tune
from pretraining.router.pairs import Pair, unrelated, varied, written
from wikimem.encoder.deberta import DELTAS, LONGEST, pair_ids
from wikimem.memory.router.classifier import Relation
from wikimem.memory.router.decide import decide

TUNED = range(4, 12)
ROUNDS = (
    Round("pairs", 2, 7e-4),
    Round("chats", 1, 5e-4, replay=0.4),
    Round("bare", 1, 5e-4, replay=0.3, kept=0.5),
)

_FROM_NLI = torch.tensor([[1, 0, 0], [0, 0, 1], [0, 0.5, 0.5], [0, 1, 0]])
"""Each relation starts as a mix of the base's entailment, neutral and contradiction."""


@dataclass(frozen=True, slots=True)
class Example:
    """A tokenised pair."""

    ids: list[int]
    pair: Pair


def logits(model: Deberta, batch: list[Example]) -> Tensor:
    """Give [pairs, relations]."""
    pooled = functional.gelu(model.linear(model.states(batch)[:, 0], "pooler.dense"))
    return model.head.forward(pooled)


def loss(model: Deberta, batch: list[Example]) -> Tensor:
    """Give the cross-entropy."""
    labels = torch.tensor([each.pair.relation for each in batch])
    return functional.cross_entropy(logits(model, batch), labels, label_smoothing=0.02)


@torch.no_grad()
def validate(model: Deberta, examples: list[Example]) -> None:
    """Print how often the decision is right, by the first part of each file's name."""
    results = defaultdict(list)
    for batch in batches(examples, Random(0)):
        for each, chances in zip(batch, logits(model, batch).softmax(1).numpy(), strict=True):
            got, wanted = (min(r, Relation.RIVAL) for r in (decide(chances), each.pair.relation))
            results[each.pair.source[:2]].append((got == wanted, wanted != got < Relation.RIVAL))
    for name, rows in sorted(results.items()):
        right, harmful = (100 * fmean(column) for column in zip(*rows, strict=True))
        print(f"{name}: {right:.1f}% right and {harmful:.1f}% harmful, of {len(rows)}")


def main() -> None:
    """Tune, write the delta, and score the pairs that were kept out."""
    torch.manual_seed(0)
    random, tokenizer, earlier = Random(0), load_tokenizer(), list[Pair]()

    def encoded(some: list[Pair]) -> list[Example]:
        def ids(text: str) -> list[int]:
            return list(tokenizer.encode(text, add_special_tokens=False).ids)

        examples = (Example(pair_ids(ids(pair.known), ids(pair.text)), pair) for pair in some)
        return [each for each in examples if len(each.ids) <= LONGEST]

    model = Deberta(TUNED, len(Relation))
    model.head.weight.data = _FROM_NLI @ model.base["classifier.weight"]
    model.head.bias.data = _FROM_NLI @ model.base["classifier.bias"]
    for each in ROUNDS:
        taught = [pair for pair in written(each.folder) if not pair.is_for_validation]
        taught += unrelated(earlier, random) if each is ROUNDS[-1] else ()
        epochs = (
            varied(each.with_replay(taught, earlier, random), random) for _ in range(each.epochs)
        )
        steps = [batch for epoch in epochs for batch in batches(encoded(list(epoch)), random)]
        tune(model, steps, partial(loss, model), each, Path(f"build/router-{each.folder}.pt"))
        earlier += taught
    model.save(DELTAS["router"])
    for each in ROUNDS:
        print(f"Of the {each.folder} that were kept out:")
        validate(model, encoded([pair for pair in written(each.folder) if pair.is_for_validation]))


if __name__ == "__main__":
    main()
