"""Routes a statement to skip, update or new, by its relation to the nearest stored facts.

Each decision has the lowest expected cost. Costs are counted in duplicates: storing one fact that
was known, or keeping an old value beside the new one, costs 1.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.encoder.tuned import TunedModel
from wikimem.llm.client import Chat
from wikimem.llm.replies import LlmError, UnusableReplyError
from wikimem.memory.router.classifier import Floats, Relation, is_copy, relation_chances
from wikimem.memory.router.llm_fallback import classify_with_llm
from wikimem.progress import log
from wikimem.reports import Decider

_HARM = 2.0
"""The cost of hiding a true fact or of dropping a change."""
LLM_CALL_COST = 0.25
"""The cost of asking the LLM. It is asked where a decision is expected to lose more than this."""
_LEAST_SUPPORT = 0.05
_LEAST_RIVALRY = 0.25
"""Ranking the newer of two facts first hides nothing, so a fair chance of a clash is enough."""

# Rows are decisions and columns truths, both in the order of Relation.
_COSTS = np.array([[0, _HARM, _HARM, _HARM], [_HARM, 0, _HARM, _HARM], [1, 1, 0, 0], [1, 1, 0, 0]])

_OTHER_SUBJECT = np.array([0.1, 0.1, 0.1, 1], np.float32)
"""A prior. Among many facts of other subjects, far fewer clash than among the training pairs."""

_REASONS = {
    Relation.SAME: "a stored fact already says this",
    Relation.CHANGED: "it cannot hold together with a stored fact",
    Relation.RIVAL: "it may clash with a stored fact, so both are kept",
    Relation.APART: "no stored fact says this or clashes with it",
}


@dataclass(frozen=True, slots=True)
class Routing:
    """How a text relates to the known facts, which are given by their positions."""

    same: tuple[int, ...]
    """These already say all that the text says."""
    changed: tuple[int, ...]
    """These cannot hold at the same time as the text."""
    doubtful: tuple[int, ...]
    """These may be rivals of the text. Both are kept, and the newer is ranked first."""
    reason: str
    decided_by: Decider


class Router:
    """Compares a statement with known facts. It knows nothing of dates or files."""

    def __init__(self, model: TunedModel | None, chat: Chat | None) -> None:
        self._model, self._chat = model, chat
        self._has_warned = False

    def route(self, text: str, known: Sequence[str], of_others: Collection[int] = ()) -> Routing:
        """Say which known facts the text repeats, changes or may rival.

        Those at the positions `of_others` have another subject.
        """
        copies = [Relation.SAME if is_copy(text, fact) else Relation.APART for fact in known]
        if not known or Relation.SAME in copies:
            return _routing(copies, "rule")
        if self._model is None:
            return Routing(
                (), (), (), "it is no exact repeat, and the memory model is missing", "rule"
            )
        chances = [relation_chances(self._model, text, fact) for fact in known]
        chances = [_discounted(row) if at in of_others else row for at, row in enumerate(chances)]
        relations = [decide(row) for row in chances]
        doubted = [at for at, row in enumerate(chances) if expected_cost(row) > LLM_CALL_COST]
        proposals = self._ask(text, [known[at] for at in doubted])
        if not proposals:
            return _routing(relations, "router")
        for at, proposal in zip(doubted, proposals, strict=True):
            relations[at] = accept(proposal, chances[at])
        return _routing(relations, "llm")

    def _ask(self, text: str, facts: Sequence[str]) -> list[Relation]:
        """Give the LLM's verdicts, or none."""
        if self._chat is None or not facts:
            return []
        try:
            return classify_with_llm(self._chat, text, facts)
        except LlmError as error:
            if not self._has_warned:
                log.warning("%s The router decides without it.", error)
            self._has_warned = True
            if not isinstance(error, UnusableReplyError):
                self._chat = None  # Or each line of a batch would wait for a server that is down.
            return []


def _discounted(chances: Floats) -> Floats:
    weighted: Floats = chances * _OTHER_SUBJECT
    weighted /= weighted.sum()
    return weighted


def _routing(relations: Sequence[Relation], decider: Decider) -> Routing:
    def places(wanted: Relation) -> tuple[int, ...]:
        return tuple(at for at, relation in enumerate(relations) if relation == wanted)

    reason = _REASONS[min(relations, default=Relation.APART)]
    return Routing(
        places(Relation.SAME), places(Relation.CHANGED), places(Relation.RIVAL), reason, decider
    )


def decide(chances: Floats) -> Relation:
    """Choose what is expected to cost least for one fact."""
    cheapest = Relation(int((_COSTS @ chances).argmin()))
    if cheapest in (Relation.SAME, Relation.CHANGED):
        return cheapest
    clash = chances[Relation.CHANGED] + chances[Relation.RIVAL]
    return Relation.RIVAL if clash >= _LEAST_RIVALRY else Relation.APART


def expected_cost(chances: Floats) -> float:
    """Give the cost that is still expected after the best decision."""
    # The network cannot settle a rival, but a reader who knows the world does so half the time.
    return float((_COSTS @ chances).min() + chances[Relation.RIVAL] / 2)


def accept(proposal: Relation, chances: Floats) -> Relation:
    """Take the LLM's proposal, unless it would hide what the classifier finds very unlikely."""
    clash = chances[Relation.CHANGED] + chances[Relation.RIVAL]
    support = {Relation.SAME: chances[Relation.SAME], Relation.CHANGED: clash}
    return proposal if support.get(proposal, 1) >= _LEAST_SUPPORT else Relation.RIVAL
