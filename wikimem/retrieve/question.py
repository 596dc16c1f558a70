"""A question, split and encoded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.encoder.encoding import Encoding
from wikimem.encoder.sketch import word_vectors
from wikimem.errors import WikimemError
from wikimem.graph.names import MAX_NAME_WORDS, group_id, is_name
from wikimem.graph.words import STOP_WORDS, is_unspaced, topic_terms, words
from wikimem.retrieve.arrays import Floats

MAX_QUESTION_CHARS = 10_000
"""About four pages of text: room for a pasted error or paragraph."""

_MAX_WORDS = 48
"""Word-by-word matching and the search for names look at this much of a long question."""


def check_length(text: str) -> None:
    """Refuse a question that is past the limit."""
    if len(text) > MAX_QUESTION_CHARS:
        raise WikimemError(
            f"The question has {len(text):,} characters, and the limit is "
            f"{MAX_QUESTION_CHARS:,}. Ask with a part of it."
        )


@dataclass(frozen=True, slots=True)
class Question:
    """Without an encoder there is no `vector`, and from an endpoint there are no `words`."""

    text: str
    terms: Sequence[str]
    vector: Floats | None
    words: Sequence[str]
    word_vectors: Floats
    """[words, width]"""

    @classmethod
    def of(cls, text: str, encoding: Encoding | None) -> "Question":
        """Put a question together from its text and that text's encoding."""
        if encoding is None:
            return cls(text, topic_terms(text), None, [], np.zeros((0, 0), np.float32))
        vectors, spans = word_vectors(text, encoding)
        spelt = [text[start:end] for start, end in spans[:_MAX_WORDS]]
        return cls(text, topic_terms(text), encoding.vector, spelt, vectors[:_MAX_WORDS])

    def phrases(self) -> dict[int, tuple[int, int, str]]:
        """Map the entity that each run of words would name to the run's start, end and key."""
        units = [
            unit
            for word in words(self.text)
            for unit in (
                [f" {word}"]
                if word.isascii() or not is_unspaced(word)
                else [f" {word[0]}", *word[1:]]
            )
        ][: 2 * _MAX_WORDS]
        found: dict[int, tuple[int, int, str]] = {}
        for start, first in enumerate(units):
            key = first.lstrip()
            for end in range(start + 1, min(start + MAX_NAME_WORDS, len(units)) + 1):
                if end > start + 1:
                    key += units[end - 1]
                if units[end - 1][1:] not in STOP_WORDS and is_name(key):
                    found[group_id(key)] = (start, end, key)
        return found
