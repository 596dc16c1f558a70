"""Lays pieces of text out under their headings, in a block that never passes its budget."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from wikimem.text.sentences import sentence_starts
from wikimem.text.shortening import cut, one_line
from wikimem.text.words import terms
from wikimem.vault.entries import tidy

_SHORTEST = 20
"""Characters. Less of a text than this would only mislead."""

_INDENT = "  "
"""No line of a text starts at the margin, where it could pass for a heading or a turn."""

_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True, slots=True)
class Piece:
    """One bullet of the block."""

    headings: tuple[str, ...]
    """Its section, then perhaps its day or its page. Each is written once."""
    label: str
    """Its date, its speaker or its heading, if it has one."""
    text: str
    order: tuple[int, str, int]
    """Where it stands among the others."""
    path: str
    names: tuple[str, ...] = ()
    """It is left out if a piece with one of these names was taken."""
    sources: tuple[str, ...] = ()
    """Or if all of these were, as it only repeats them."""


class Block:
    """Every line is counted with its line break, so the block also fits when it is printed."""

    def __init__(self, budget: int, known: Collection[str] = ()) -> None:
        self.room, self._told = budget, {*known}
        self._pieces: list[Piece] = []
        self._headed: set[tuple[str, ...]] = set()

    def add(self, piece: Piece) -> None:
        """Take a piece if it fits, and says something new."""
        told = self._told
        if told.intersection(piece.names) or (piece.sources and told.issuperset(piece.sources)):
            return
        if len(piece.text) < self.room and (cost := self._cost(piece)) <= self.room:
            self.room -= cost
            self._pieces.append(piece)
            told.update(piece.names)
            self._headed.update(_trails(piece))

    def add_part(self, piece: Piece, most: int, wanted: Collection[str]) -> None:
        """Take as much of a piece as `most` allows, from its sentence with most wanted terms."""
        room = min(most, self.room) - self._cost(replace(piece, text=""))
        text = _plain(piece.text)
        if len(text) > room:
            sentences = pairwise([*sentence_starts(text), len(text)])
            start, _ = max(sentences, key=lambda at: len({*terms(text[slice(*at)])} & {*wanted}))
            text = "…" * bool(start) + text[start:]
        # Each line break will cost its indent too.
        room -= len(_INDENT) * text[: max(room, 0)].count("\n")
        self.add(replace(piece, text=cut(text, max(room, _SHORTEST))))

    def paths(self) -> tuple[str, ...]:
        """List the pages that are quoted, in the order in which they were taken."""
        return tuple(dict.fromkeys(piece.path for piece in self._pieces))

    def __str__(self) -> str:
        lines, headed = list[str](), set[tuple[str, ...]]()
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
    label = f"{one_line(piece.label)}: " if piece.label else ""
    yield f"- {label}{_plain(piece.text)}".replace("\n", f"\n{_INDENT}")


def _plain(text: str) -> str:
    """Drop blank lines, and what a terminal would have to spell out at greater length."""
    return "\n".join(filter(None, tidy(_REORDERING.sub("", text)).split("\n")))
