"""Skip, update or new: what a statement does to the stored facts that are nearest to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wikimem.encoder.encoding import Encoder
from wikimem.llm.chat import Chat
from wikimem.llm.errors import LlmError, UnusableReplyError
from wikimem.memory.routing import gate
from wikimem.memory.routing.judge import Judge, load
from wikimem.memory.routing.network import Relation
from wikimem.memory.routing.referee import verdicts
from wikimem.report import log

Decider = Literal["rule", "router", "llm"]

_REASONS = {
    Relation.SAME: "a stored fact already says this",
    Relation.CHANGED: "it cannot hold together with a stored fact",
    Relation.RIVAL: "it may clash with a stored fact, so both are kept",
    Relation.APART: "no stored fact says this or clashes with it",
}


@dataclass(frozen=True, slots=True)
class Routing:
    """How a text stands to the known facts, which are named by their places."""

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

    def __init__(self, encoder: Encoder | None, chat: Chat | None) -> None:
        self._judge, self._chat = Judge(load(), encoder), chat
        self._has_warned = False

    def route(self, text: str, known: Sequence[str]) -> Routing:
        """Say which of the known facts the text repeats, changes or may rival."""
        chances = self._judge.chances(text, known)
        relations = [gate.decide(row) for row in chances]
        if not known or any(self._judge.is_copy(text, fact) for fact in known):
            return _routing(relations, "rule")
        doubted = [at for at, row in enumerate(chances) if gate.doubt(row) > gate.CALL]
        proposals = self._ask(text, [known[at] for at in doubted])
        if not proposals:
            return _routing(relations, "router")
        for at, proposal in zip(doubted, proposals, strict=True):
            relations[at] = gate.accept(proposal, chances[at])
        return _routing(relations, "llm")

    def _ask(self, text: str, facts: Sequence[str]) -> list[Relation]:
        """Give the LLM's verdicts, or none."""
        if self._chat is None or not facts:
            return []
        try:
            return verdicts(self._chat, text, facts)
        except LlmError as error:
            if not self._has_warned:
                log.warning("%s The router decides without it.", error)
            self._has_warned = True
            if not isinstance(error, UnusableReplyError):
                self._chat = None  # Or each line of a batch would wait for a server that is down.
            return []


def _routing(relations: Sequence[Relation], decider: Decider) -> Routing:
    def places(wanted: Relation) -> tuple[int, ...]:
        return tuple(at for at, relation in enumerate(relations) if relation == wanted)

    reason = _REASONS[min(relations, default=Relation.APART)]
    return Routing(
        places(Relation.SAME), places(Relation.CHANGED), places(Relation.RIVAL), reason, decider
    )
