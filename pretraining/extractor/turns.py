"""Reads the extractor's model-labelled turns.

A line is `the turn before || the turn`, in which each lasting clause is «x clause». x is the first
letter of its category, followed by ? if the clause needs the turn before.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from wikimem.memory.extractor import CATEGORIES, LastingClause

_MARKED = re.compile(r"«([fhirs])(\??) (.*?)»", re.DOTALL)
_CATEGORY = {name[0]: name for name in CATEGORIES}
_VALIDATED_ONE_IN = 16
_COMPOSED_ONE_IN = 4
_SIMPLE = re.compile(r"(?i)(?:I\b|my |我)[^,.，。]{3,50}")
_SENTENCE = re.compile(r"[^:：\"“\n]{4,50}[.!?。！？]")


@dataclass(frozen=True, slots=True)
class Turn:
    """A line of a file."""

    source: str
    before: str
    marked: str

    @property
    def text(self) -> str:
        """The turn without its marks."""
        return _MARKED.sub(r"\3", self.marked)

    @property
    def is_note(self) -> bool:
        """Whether it is a fact as an agent stores it, which teaches only its category."""
        return self.source.endswith("notes")

    @property
    def is_for_validation(self) -> bool:
        """Whether it is kept out of training."""
        return zlib.crc32(self.marked.encode()) % _VALIDATED_ONE_IN == 0

    def clauses(self) -> Iterator[tuple[int, LastingClause]]:
        """Yield each clause, with its start in `text`."""
        for found in _MARKED.finditer(self.marked):
            start = len(_MARKED.sub(r"\3", self.marked[: found.start()]))
            yield start, LastingClause(found[3], _CATEGORY[found[1]], bool(found[2]))


def written(folder: str) -> Iterator[Turn]:
    """Yield the short `turns`, or those of whole `chats`, which are long and ramble."""
    for file in sorted((Path(__file__).parent / folder).glob("*.txt")):
        for line in filter(str.strip, file.read_text(encoding="utf-8").split("\n")):
            before, turn = line.replace("\\n", "\n").split("||", 1)
            yield Turn(file.stem, before.strip(), turn.strip())


def varied(turns: Sequence[Turn], random: Random) -> Iterator[Turn]:
    """Yield each turn, some in lower case, and some clauses as turns by themselves."""
    for turn in turns:
        yield replace(turn, marked=turn.marked.lower()) if random.random() < 0.1 else turn
        whole = [found for found in _MARKED.finditer(turn.marked) if not found[2]]
        if whole and not turn.is_note and random.random() < 0.2:
            mark, _, clause = random.choice(whole).groups()
            stop = random.choice(("", "." if clause.isascii() else "。"))
            yield Turn(turn.source, "", f"«{mark} {clause[0].upper()}{clause[1:]}»{stop}")


def composed(turns: Sequence[Turn], random: Random) -> Iterator[Turn]:
    """Yield turns that are put together from the clauses and the idle sentences of others.

    They teach that facts which stand side by side are separate, wherever in a turn they are.
    """
    for language, joints, stop in ("en", (" and ", ", ", ". "), ". "), ("zh", ("，", "。"), "。"):
        own = [turn for turn in turns if turn.source.startswith(language) and not turn.is_note]
        found = (each for turn in own for each in _MARKED.finditer(turn.marked))
        clauses = [each[0] for each in found if not each[2] and _SIMPLE.fullmatch(each[3])]
        idle = [t.text for t in own if t.text == t.marked and _SENTENCE.fullmatch(t.text)]
        for _ in range(len(own) // _COMPOSED_ONE_IN):
            facts = random.choice(joints).join(random.sample(clauses, random.choice((1, 2, 2))))
            lead, tail = (" ".join(random.sample(idle, random.choice((0, 0, 1, 2)))) for _ in "ab")
            before = random.choice(("", random.choice(idle), random.choice(clauses)[3:-1]))
            yield Turn(f"{language}-composed", before, f"{lead} {facts}{stop}{tail}".strip())
