"""Measures a model with no retrieval: on the facts' probes, and on what it knew before."""

from collections.abc import Sequence

import torch
from torch.nn.functional import cross_entropy

from wikimem.adapter.cards import Card
from wikimem.adapter.general import CHECK_PROSE, CHECKS
from wikimem.adapter.packing import Pack
from wikimem.adapter.student import Student
from wikimem.memory.quiz.gap import supplies
from wikimem.report import Progress

_CARDS_AT_ONCE = 64


def answered(student: Student, cards: Sequence[Card], stage: str, progress: Progress) -> set[int]:
    """Give the places of the cards whose every probe is answered."""
    passed: set[int] = set()
    for start in range(0, len(cards), _CARDS_AT_ONCE):
        progress(stage, start, len(cards))
        standing = set(range(start, min(len(cards), start + _CARDS_AT_ONCE)))
        # A card that has failed is asked no more, which halves the work on a base model.
        for turn in range(max(len(cards[at].probes) for at in standing)):
            asked = {at: cards[at].probes[turn] for at in standing if turn < len(cards[at].probes)}
            replies = student.replies([student.chat(p.question, p.reply) for p in asked.values()])
            for (at, probe), reply in zip(asked.items(), replies, strict=True):
                if not supplies(reply, probe.answer):
                    standing.remove(at)
        passed |= standing
    progress(stage, len(cards), len(cards))
    return passed


def general_score(student: Student) -> float:
    """Give the percentage of everyday questions that are answered."""
    # A model often says the question again before its answer, so that is the room it gets.
    replies = student.replies([student.chat(question, question) for question, _ in CHECKS])
    right = sum(supplies(reply, answer) for reply, (_, answer) in zip(replies, CHECKS, strict=True))
    return 100 * right / len(CHECKS)


@torch.no_grad()
def perplexity(student: Student) -> float:
    """Measure how well everyday prose is predicted. Lower is better."""
    pack = Pack()
    for text in CHECK_PROSE:
        pack.add(student.prose(text))
    logits = pack.logits(student.model)
    tokens = [token for example in pack.examples for token in example.reply]
    return round(cross_entropy(logits, torch.tensor(tokens, device=logits.device)).exp().item(), 2)
