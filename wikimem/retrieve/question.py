"""A question, split and encoded."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from wikimem.encoder.encoding import Encoding, word_vectors
from wikimem.errors import WikimemError
from wikimem.graph.names import MAX_NAME_WORDS, group_id
from wikimem.retrieve.arrays import Floats
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, topic_terms, words

MAX_QUESTION_CHARS = 10_000
"""About four pages of text: room for a pasted error or paragraph."""

_MAX_WORDS = 48
"""Word-by-word matching and the search for names look at this much of a long question."""

_CAPITALISED = re.compile(r"(?<=[\s\"“(])[A-Z]\w*")


def check_length(text: str) -> None:
    """Refuse a question that is past the limit."""
    if len(text) > MAX_QUESTION_CHARS:
        raise WikimemError(
            f"The question has {len(text):,} characters, and the limit is "
            f"{MAX_QUESTION_CHARS:,}. Ask with a part of it."
        )


class Phrase(NamedTuple):
    """A run of a question's words."""

    start: int
    end: int
    key: str
    capitalised: bool


@dataclass(frozen=True, slots=True)
class Question:
    """Without an encoder there is no `vector`, and from an endpoint there are no `words`."""

    text: str
    terms: Sequence[str]
    vector: Floats | None
    words: Sequence[str]
    word_vectors: Floats
    """[words, width]"""
    discounts: Mapping[str, float] = field(default_factory=dict)
    """Factors for the terms that count less than in full, as those of an earlier question do."""

    @classmethod
    def of(cls, text: str, encoding: Encoding | None) -> "Question":
        """Put a question together from its text and that text's encoding."""
        if encoding is None:
            return cls(text, topic_terms(text), None, [], np.zeros((0, 0), np.float32))
        vectors, spans = word_vectors(text, encoding)
        spelt = [text[start:end] for start, end in spans[:_MAX_WORDS]]
        return cls(text, topic_terms(text), encoding.vector, spelt, vectors[:_MAX_WORDS])

    def phrases(self) -> dict[int, Phrase]:
        """Map the entity that each run of words would name to that run."""
        units = _units(self.text)[: 2 * _MAX_WORDS]
        capitals = set(words(" ".join(_CAPITALISED.findall(self.text))))
        found: dict[int, Phrase] = {}
        for start, first in enumerate(units):
            key, telling = "", False
            for end, unit in enumerate(units[start : start + MAX_NAME_WORDS], start + 1):
                key += unit if key else unit.lstrip()
                telling = telling or unit[1:] not in STOP_WORDS
                if telling and len(key) > 1:
                    found[group_id(key)] = Phrase(start, end, key, first[1:] in capitals)
        return found


def _units(text: str) -> list[str]:
    """Split a text's key where a name may start or end. A unit keeps the space before it."""
    units: list[str] = []
    for word in words(text):
        spaced = word.isascii() or not is_unspaced(word)
        units += [f" {word}"] if spaced else [f" {word[0]}", *word[1:]]
    return units
