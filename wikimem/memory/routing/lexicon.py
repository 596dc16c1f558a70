"""A small table of English and Chinese word vectors, in one space.

It ships with the router, so that synonyms and translations are seen whatever the vault's encoder.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikimem.text.scripts import is_unspaced

LONGEST_PIECE = 4
"""In Chinese characters."""
_KEPT = 1 << 14


class Lexicon:
    """Vectors for English stems and Chinese words, the commonest first.

    Synonyms share a row, whose key lists them with spaces between.
    """

    def __init__(self, keys: Sequence[str], vectors: NDArray[np.int8]) -> None:
        self.keys, self.vectors = keys, vectors
        self.vector = lru_cache(_KEPT)(self._vector)
        self._rows = {word: row for row, key in enumerate(keys) for word in key.split()}

    def sense(self, key: str) -> str:
        """Give a key that is equal for a word and its synonyms."""
        return self.keys[self._rows[key]] if key in self._rows else key

    def pieces(self, key: str) -> list[str]:
        """Spell a Chinese word with the longest words that have rows. Others stay whole."""
        if key in self._rows or not is_unspaced(key):
            return [key]
        pieces = []
        while key:
            size = next((n for n in range(LONGEST_PIECE, 1, -1) if key[:n] in self._rows), 1)
            pieces.append(key[:size])
            key = key[size:]
        return pieces

    def _vector(self, key: str) -> NDArray[np.float32]:
        """Give a vector of length 1, or zeros for a word that is not known."""
        rows = [self._rows[piece] for piece in self.pieces(key) if piece in self._rows]
        total = self.vectors[rows].sum(axis=0, dtype=np.float32)
        return np.asarray(total / max(float(np.linalg.norm(total)), 1.0), np.float32)
