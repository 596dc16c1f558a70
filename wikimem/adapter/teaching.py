"""The training loop: fresh wordings each epoch, and more of them for facts not yet learned."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

import torch
from torch.nn.functional import cross_entropy

from wikimem.adapter.associating import associations
from wikimem.adapter.cards import Card
from wikimem.adapter.general import ANCHOR_PROSE, ANCHORS
from wikimem.adapter.jumbles import Jumbler
from wikimem.adapter.packing import Example, Pack, packs
from wikimem.adapter.student import Student
from wikimem.report import Progress

MOST_EPOCHS = 30
_RATE, _AT_WIDTH = 1.5e-3, 576
"""The learning rate, and the width of the model that it was chosen on. Wider ones get less."""
_LEARNED = 0.6
"""Once this share of facts get all of an epoch's lessons right at first sight, the rate falls."""
_COOLING_EPOCHS = 2
_ANCHOR_SHARE, _FEWEST_ANCHORS = 0.25, 4


def teach(
    student: Student, cards: Sequence[Card], known: set[int], most_epochs: int, progress: Progress
) -> int:
    """Train, and give the number of epochs. The cards at `known` start with rehearsal only."""
    random, anchors = Random(len(known)), _anchors(student)
    statements = [card.statement for card in cards]
    jumbler = Jumbler(statements, associations(student, statements), random)
    weights = [weight for weight in student.model.parameters() if weight.requires_grad]
    rate = _RATE * min(1, _AT_WIDTH / student.model.get_input_embeddings().embedding_dim) ** 0.5
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.8, 0.98), weight_decay=0, fused=True)
    everything = set(range(len(cards)))
    new, weak = everything - known, everything - known
    epoch, last = 0, most_epochs
    while epoch < last:
        owners = {
            example: at
            for at, card in enumerate(cards)
            for example in _draw(student, card, jumbler, at in weak, random)
        }
        held = min(len(anchors), max(_FEWEST_ANCHORS, round(_ANCHOR_SHARE * len(owners))))
        examples = [*owners, *random.sample(list(anchors), held)]
        random.shuffle(examples)
        steps, weak = list(packs(examples)), set()
        for done, pack in enumerate(steps):
            left = last - epoch - done / len(steps)
            optimiser.param_groups[0]["lr"] = rate * min(1, left / _COOLING_EPOCHS)
            weak.update(owners[example] for example in _learn(student, pack, anchors))
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step()
            optimiser.zero_grad()
            progress(f"Epoch {epoch + 1}", done + 1, len(steps))
        epoch += 1
        if all(len(group - weak) >= _LEARNED * len(group) for group in (new, everything)):
            last = min(last, epoch + _COOLING_EPOCHS)
    return epoch


def _draw(
    student: Student, card: Card, jumbler: Jumbler, is_weak: bool, random: Random
) -> Iterator[Example]:
    """Draw a question, an opening and a jumble, and for a weak fact a second jumble."""
    if group := random.choice([card.main, random.choice([card.main, *card.others])]):
        lesson = random.choice(group)
        yield student.chat(lesson.prompt, lesson.reply)
    for _ in range(1 + is_weak):
        question = jumbler.question(card.statement)
        if question and all(question != probe.question for probe in card.probes):
            yield student.chat(question, card.statement)
    lesson = random.choice(card.openings)
    yield student.plain(lesson.prompt, lesson.reply)


def _learn(student: Student, pack: Pack, anchors: Mapping[Example, torch.Tensor]) -> list[Example]:
    """Find the gradient of one pack, and give the lessons that the model would have got wrong."""
    logits = pack.logits(student.model)
    losses, wrong = [], []
    for example, own in zip(pack.examples, pack.split(logits), strict=True):
        if example in anchors:
            target = anchors[example].float()
        else:
            target = torch.tensor(example.reply, device=own.device)
            if not torch.equal(own.argmax(-1), target):
                wrong.append(example)
        losses.append(cross_entropy(own, target, reduction="sum"))
    torch.autograd.backward(torch.stack(losses).sum() / len(logits))
    return wrong


@torch.no_grad()
def _anchors(student: Student) -> dict[Example, torch.Tensor]:
    """Give everyday examples, each with the base model's predictions: [reply, vocabulary]."""
    examples = [*(student.chat(*pair) for pair in ANCHORS), *map(student.prose, ANCHOR_PROSE)]
    found: dict[Example, torch.Tensor] = {}
    with student.without_adapter():
        for pack in packs(examples):
            predictions = pack.logits(student.model).softmax(-1).bfloat16()
            found.update(zip(pack.examples, pack.split(predictions), strict=True))
    return found
