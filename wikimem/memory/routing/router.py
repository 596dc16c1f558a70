"""Skip, update or new: what a statement does to the stored facts that are nearest to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from wikimem.encoder.encoding import Encoder
from wikimem.graph.words import words

if TYPE_CHECKING:
    from wikimem.llm.chat import Chat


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
    decided_by: Literal["rule", "router", "llm"]


class Router:
    """Compares a statement with known facts. It knows nothing of dates or files."""

    def __init__(self, encoder: Encoder | None, chat: "Chat | None") -> None:
        self._encoder, self._chat = encoder, chat

    def route(self, text: str, known: Sequence[str]) -> Routing:
        """Say which of the known facts the text repeats, changes or may rival."""
        said = _units(text)
        facts = list(enumerate(map(_units, known)))
        if same := tuple(at for at, fact in facts if fact == said):
            return Routing(same, (), (), "a stored fact says the same", "rule")
        frame = max(2, len(said) - 2)
        changed = tuple(at for at, fact in facts if fact[:frame] == said[:frame])
        return Routing((), changed, (), "another value" if changed else "nothing like it", "rule")


def _units(text: str) -> list[str]:
    return [unit for word in words(text) for unit in ([word] if word.isascii() else word)]
