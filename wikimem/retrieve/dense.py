"""Matching by meaning: the cosine of a question with every passage."""

import numpy as np
import simsimd
from numpy.typing import NDArray

from wikimem.encoder.encoding import quantise, sign_bits
from wikimem.retrieve.arrays import Floats, Ints, Scores, top
from wikimem.store.snapshot import Snapshot

EXACT_UP_TO = 20_000
"""Passages. Beyond it, sign bits give each a rough cosine and a shortlist gets the exact one."""

SHORTLIST = 4000
"""The nearest by sign bits. A quarter as many of the best by BM25 join them."""


def cosines(vector: NDArray[np.int8], vectors: NDArray[np.int8]) -> Floats:
    """Give the cosine of one vector [width] with each of [n, width]."""
    if not len(vectors):
        return np.zeros(0, np.float32)
    distances = simsimd.cdist(vector[None], vectors, metric="cosine", out_dtype="float32")
    return np.asarray(1 - np.asarray(distances, np.float32)[0], np.float32)


def hamming(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> NDArray[np.int16]:
    """Count the bits in which each of [m, bytes] differs from each of [n, bytes]."""
    # simsimd's stubs leave out the integer types that its `cdist` documents.
    distances = simsimd.cdist(left, right, metric="hamming", dtype="bin8", out_dtype="int16")  # type: ignore[arg-type]
    return np.asarray(distances)


def sign_cosines(distances: NDArray[np.number], width: int) -> Floats:
    """Estimate cosines from the Hamming distances of sign bits."""
    return np.asarray(np.cos(distances * np.float32(np.pi / width), dtype=np.float32), np.float32)


class Dense:
    """One question's vector against the whole index. Without a vector, every cosine is 0."""

    def __init__(self, index: Snapshot, vector: Floats | None, bm25: Scores) -> None:
        self._vectors = index.arrays.vectors
        self.vector = None if vector is None else quantise(vector)
        self.passages: Scores = self._all(index, bm25).astype(np.float64)
        """[passages], 0 for the dead."""
        if index.passage_count < len(index.alive):
            self.passages *= index.alive

    def exact(self, passages: Ints) -> Floats:
        """Give exact cosines, whatever the size of the index."""
        if self.vector is None:
            return np.zeros(len(passages), np.float32)
        return cosines(self.vector, self._vectors.take(passages, axis=0))

    def _all(self, index: Snapshot, bm25: Scores) -> Floats:
        if self.vector is None:
            return np.zeros(len(index.alive), np.float32)
        if index.passage_count <= EXACT_UP_TO:
            return cosines(self.vector, self._vectors)
        width = len(self.vector)
        distances = hamming(sign_bits(self.vector)[None], index.arrays.signs)[0]
        distances[~index.alive] = width
        # A cut by distance keeps ties together, so that ids never decide who is on the list.
        cut = np.bincount(distances).cumsum().searchsorted(SHORTLIST)
        bar = max(bm25[top(bm25, SHORTLIST // 4)[-1]], 1e-9)
        shortlist = np.flatnonzero((distances <= cut) | (bm25 >= bar))
        rough = sign_cosines(np.arange(width + 1), width)[distances]
        rough[shortlist] = self.exact(shortlist)
        return np.asarray(rough, np.float32)
