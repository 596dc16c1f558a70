"""The array types that the stages of retrieval pass, and the segment operations on them."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]
Records = NDArray[np.void]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Join the runs start, start + 1, ... of the given sizes."""
    ends = sizes.cumsum()
    total = int(ends[-1]) if len(ends) else 0
    return np.asarray(np.arange(total) + (starts - ends + sizes).repeat(sizes), np.int64)


def run_starts(keys: NDArray[np.integer]) -> Ints:
    """Find where each run of equal keys starts."""
    opens = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=opens[1:])
    return opens.nonzero()[0]


def union(*arrays: NDArray[np.integer]) -> Ints:
    """Sort the distinct values. NumPy's own would first spend 10 ms to import masked arrays."""
    ordered = np.sort(np.concatenate(arrays, axis=None)).astype(np.int64)
    return ordered.take(run_starts(ordered))


def places(keys: Ints) -> Ints:
    """Count, for each key, the equal keys before it."""
    order = keys.argsort(kind="stable")
    ordered = keys[order]
    counted = np.empty(len(keys), np.int64)
    counted[order] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    return counted


def top(scores: Scores, count: int) -> Ints:
    """Give the indices of the highest scores, the best first."""
    if len(scores) <= count:
        return (-scores).argsort()
    # The best of a sample set a bar that all of the best reach, and few others.
    sample = scores[:: math.isqrt(len(scores) // count)]
    over = (scores >= np.partition(sample, -count)[-count]).nonzero()[0]
    best: Ints = over[scores[over].argpartition(-count)[-count:]]
    return best[(-scores[best]).argsort()]


def lookup(keys: Ints, wanted: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    """Find values in sorted keys. Give their indices, and whether each was there."""
    if not len(keys):
        return np.zeros(wanted.shape, np.int64), np.zeros(wanted.shape, bool)
    at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return at, keys[at] == wanted


def columns(values: Sequence[ArrayLike], rows: int) -> Floats:
    """Set arrays [rows], or single numbers, side by side."""
    table = np.empty((len(values), rows), np.float32)
    for place, column in enumerate(values):
        table[place] = column
    return table.T
