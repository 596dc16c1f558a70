"""Reads the router's model-labelled pairs, and varies them as stored facts vary.

A file holds groups: a known fact, and then lines of a mark and a new text.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from wikimem.memory.router.classifier import Relation

_MARKS = {"=": Relation.SAME, "!": Relation.CHANGED, "?": Relation.RIVAL, "+": Relation.APART}
_VALIDATED_ONE_IN = 16
_FIRST_PERSON = re.compile(r"\b(?:i|my|im)\b|我", re.IGNORECASE)
_SPEAKERS = ("Priya", "bob", "Tom Akers", "u-1042", "Lena", "kim@example.com", "小周", "王芳")


@dataclass(frozen=True, slots=True)
class Pair:
    """A known fact and a new text, with the names of their folder and file."""

    folder: str
    source: str
    known: str
    text: str
    relation: Relation

    @property
    def is_for_validation(self) -> bool:
        """Whether its group is kept out of training."""
        return zlib.crc32(self.known.encode()) % _VALIDATED_ONE_IN == 0


def written(folder: str) -> Iterator[Pair]:
    """Yield the `pairs` of statements, those cut from `chats`, or `bare` changes with no cue."""
    for file in sorted((Path(__file__).parent / folder).glob("*.txt")):
        for group in file.read_text(encoding="utf-8").strip().split("\n\n"):
            known, *lines = group.strip().split("\n")
            yield from (Pair(folder, file.stem, known, line[2:], _MARKS[line[0]]) for line in lines)


def varied(pairs: Sequence[Pair], random: Random) -> Iterator[Pair]:
    """Yield each pair, some with other case, stops or a speaker, and some unrelated pairs."""
    for at, pair in enumerate(pairs):
        known, text = (_retyped(each, random) for each in (pair.known, pair.text))
        if _FIRST_PERSON.search(known) and random.random() < 0.12:
            name = random.choice(_SPEAKERS)
            is_one_voice = not re.search(r"(?i)user|用户", known + text)
            known, text = (f"{name}: {each}" if is_one_voice else each for each in (known, text))
        yield replace(pair, known=known, text=text)
        other = pairs[(at + random.randrange(20, 300)) % len(pairs)]
        if random.random() < 0.07 and other.relation == Relation.APART:
            yield replace(other, known=known)


def _retyped(text: str, random: Random) -> str:
    if (draw := random.random()) < 0.1:
        return text.lower().rstrip(".。")
    if draw < 0.3 and text[-1].isalnum():
        return text[0].upper() + text[1:] + ("." if text.isascii() else "。")
    return text


def unrelated(pairs: Sequence[Pair], random: Random) -> Iterator[Pair]:
    """Pair facts with the texts of other groups, most of which announce some other change.

    That is what a full memory mostly shows the router, which would else learn that any "now" or
    "no longer" ends the fact before it. In a chat, the groups close by are of the same person.
    """
    for at, pair in enumerate(pairs):
        is_chat = pair.folder == "chats" and "contrasts" not in pair.source
        step = random.randrange(2, 14) if is_chat else random.randrange(20, 300)
        other = pairs[(at + random.choice((step, -step))) % len(pairs)]
        share = (0.7 if pair.relation == Relation.CHANGED else 0.1) * (2.5 if is_chat else 1)
        if other.known != pair.known and random.random() < share:
            yield replace(pair, known=other.known, relation=Relation.APART)
            if is_chat and (later := pairs[at - step]).known != pair.known:
                yield replace(pair, known=later.text, relation=Relation.APART)
