"""Lays pieces of text out under their headings, in a block that never passes its budget."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wikimem.memory.experience.fitting import cut
from wikimem.memory.places import one_line
from wikimem.vault.entries import tidy

_SHORTEST = 20
"""Characters. Less of a text than this would only mislead."""

_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, slots=True)
class Piece:
    """One bullet of the block."""

    headings: tuple[str, ...]
    """Its section, then perhaps its day or its page. Each is written once."""
    text: str
    order: tuple[int, str, int]
    """Where it stands among the others."""
    path: str
    score: float


class Block:
    """Every line is counted with its line break, so the block also fits when it is printed."""

    def __init__(self, budget: int) -> None:
        self.room = budget
        self._pieces: list[Piece] = []
        self._headed: set[tuple[str, ...]] = set()

    def add(self, piece: Piece, *, within: int | None = None) -> bool:
        """Take a piece if it fits. With `within`, it is cut to take no more than that."""
        piece = replace(piece, text=_indented(piece.text))
        if within is not None:
            room = min(within, self.room) - self._cost(replace(piece, text=""))
            piece = replace(piece, text=cut(piece.text, max(room, _SHORTEST)))
        if (cost := self._cost(piece)) > self.room:
            return False
        self.room -= cost
        self._pieces.append(piece)
        self._headed.update(_trails(piece))
        return True

    def paths(self) -> tuple[str, ...]:
        """List the pages that are quoted, in the order in which they were taken."""
        return tuple(dict.fromkeys(piece.path for piece in self._pieces))

    def __str__(self) -> str:
        lines, headed = [], set[tuple[str, ...]]()
        for piece in sorted(self._pieces, key=lambda piece: piece.order):
            lines += _lines(piece, headed)
            headed.update(_trails(piece))
        return "\n".join(lines)

    def _cost(self, piece: Piece) -> int:
        return sum(len(line) + 1 for line in _lines(piece, self._headed))


def _trails(piece: Piece) -> list[tuple[str, ...]]:
    return [piece.headings[: depth + 1] for depth in range(len(piece.headings))]


def _lines(piece: Piece, headed: set[tuple[str, ...]]) -> Iterator[str]:
    for trail in _trails(piece):
        if trail not in headed:
            yield f"{'#' * len(trail)} {one_line(trail[-1])}"
    yield f"- {piece.text}"


def _indented(text: str) -> str:
    """No line of a text starts at the margin, where it could pass for a heading or a turn."""
    return "\n  ".join(filter(None, tidy(_REORDERING.sub("", text)).split("\n")))
