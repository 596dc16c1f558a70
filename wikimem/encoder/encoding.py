"""The interface of an encoder, and the quantised form of its output that the index stores.

Word vectors let the ranker match a question word by word in meaning ("born" with "birthplace").
They come from the same encoder pass as the text's vector, and cost one bit a dimension.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.passage_parts import PARTS, Parts
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS

Role = Literal["question", "passage"]


@dataclass(frozen=True, slots=True)
class Encoding:
    """One text as vectors."""

    vector: NDArray[np.float32]
    """[width], of length 1."""
    tokens: NDArray[np.float32]
    """[tokens, width]: the text's own tokens, in order. An endpoint gives none."""
    spans: Sequence[tuple[int, int]]
    """Where each of those tokens starts and ends in the text."""


class Encoder(Protocol):
    """A model that turns text into vectors."""

    @property
    def identity(self) -> str:
        """Equal for two encoders only if their vectors can be compared."""

    @property
    def width(self) -> int:
        """The number of dimensions."""

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        """Encode on the calling thread. Several threads may call this at once."""


@dataclass(frozen=True, slots=True)
class Sketch:
    """A passage's vectors as stored: its own in int8, and sign bits for its words and parts."""

    vector: NDArray[np.int8]
    """[width]"""
    bits: NDArray[np.uint8]
    """[rows, width / 8]: the words in order, then the parts."""
    parts: NDArray[np.uint8]
    """[rows]: the part that a word occurs in, or ``PARTS + part`` for a whole part."""

    @classmethod
    def blank(cls, width: int) -> "Sketch":
        """Stand in for a passage that could not be embedded."""
        no_bits = np.zeros((0, packed_width(width)), np.uint8)
        return cls(np.zeros(width, np.int8), no_bits, np.zeros(0, np.uint8))


def sketch(parts: Parts, encoding: Encoding) -> Sketch:
    """Reduce a passage's encoding to what is stored."""
    words, spans = word_vectors(parts.text, encoding)
    word_parts = np.searchsorted(parts.starts, [start for start, _ in spans], side="right") - 1
    cuts = np.searchsorted([end for _, end in encoding.spans], parts.starts, side="right")
    ends = np.append(cuts[1:], len(encoding.spans))
    filled = np.flatnonzero(ends > cuts)
    wholes = _sum_ranges(encoding.tokens, cuts[filled].tolist(), ends[filled].tolist())
    return Sketch(
        quantise(encoding.vector),
        sign_bits(np.concatenate([words, wholes])),
        np.concatenate([word_parts, PARTS + filled]).astype(np.uint8),
    )


def word_vectors(
    text: str, encoding: Encoding
) -> tuple[NDArray[np.float32], list[tuple[int, int]]]:
    """Pool tokens into words, without stop words and punctuation; give vectors and spans."""
    words = _group_into_words(text, encoding.spans)
    kept = [word for word in words if text[word[2] : word[3]].lower() not in STOP_WORDS]
    firsts, lasts = [word[0] for word in kept], [word[1] for word in kept]
    return _sum_ranges(encoding.tokens, firsts, lasts), [(word[2], word[3]) for word in kept]


def quantise(vectors: NDArray[np.float32]) -> NDArray[np.int8]:
    """Scale each vector [..., width] to fill int8. Cosines do not see the scale."""
    peak = np.maximum(np.abs(vectors).max(-1, keepdims=True), 1e-12)
    rounded: NDArray[np.int8] = np.rint(vectors * (127 / peak)).astype(np.int8)
    return rounded


def packed_width(width: int) -> int:
    """Give the bytes that the sign bits of a vector of this width take."""
    return -(-width // 8)


def sign_bits(vectors: NDArray[np.float32] | NDArray[np.int8]) -> NDArray[np.uint8]:
    """Pack the signs of vectors [..., width] into [..., width / 8]."""
    return np.packbits(vectors > 0, axis=-1)


def _group_into_words(text: str, spans: Sequence[tuple[int, int]]) -> list[list[int]]:
    """List [first token, token past the last, start, end]. A CJK token is a word by itself."""
    words: list[list[int]] = []
    open_at = -1
    for token, (start, end) in enumerate(spans):
        piece = text[start:end].lstrip()
        if not piece[:1].isalnum():
            continue
        start = end - len(piece)
        spaced = piece.isascii() or not is_unspaced(piece)
        if spaced and start == open_at:
            words[-1][1], words[-1][3] = token + 1, end
        else:
            words.append([token, token + 1, start, end])
        open_at = end if spaced else -1
    return words


def _sum_ranges(
    tokens: NDArray[np.float32], firsts: list[int], lasts: list[int]
) -> NDArray[np.float32]:
    """Add up tokens[first:last] for each range."""
    sums = tokens[firsts]
    for row, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        if last > first + 1:
            sums[row] = tokens[first:last].sum(0)
    return sums
