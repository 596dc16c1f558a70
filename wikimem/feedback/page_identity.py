"""Recognises a page after it is moved, renamed or edited, by a *mark* that holds none of its text.

A mark has three parts in hex: the page's fingerprint, a MinHash sample of its pairs of words, and
the sign bits of its first passage's vector. The bits find candidates, and the sample checks them.
"""

from functools import cached_property
from heapq import nsmallest
from itertools import pairwise
from posixpath import basename

import numpy as np
from xxhash import xxh32_hexdigest

from wikimem.retrieve.dense import hamming
from wikimem.store.page_queries import every_fingerprint, row_and_fingerprint
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import stable_words

_SAMPLES = 16
"""The number of word-pair hashes in a mark."""

_DIGITS = 6
"""The hex digits kept of each hash."""

_MAX_CHARACTERS = 50_000
"""Only this much of a page's start is sampled."""

_NEAREST = 8
"""The number of candidates taken by sign bits, and again by file name."""

MIN_SIMILARITY = 0.4
"""A page that holds this share of a mark's samples may be the marked one. Others hold about 0."""

_SAME_NAME_BONUS = 0.25
"""Added to the similarity of a candidate that has the old file name."""

_MARGIN = 0.2
"""The lead that the best candidate needs: pages made from one template score about the same."""


class PageIdentifier:
    """Makes and matches marks, for one snapshot of the index."""

    def __init__(self, index: Snapshot) -> None:
        self._index = index
        self._pairs: dict[str, set[str]] = {}

    def mark(self, path: str) -> str:
        """Compute the mark of a page in the index."""
        row, fingerprint = row_and_fingerprint(self._index, path)
        samples = "".join(nsmallest(_SAMPLES, self._word_pairs(path)))
        return f"{fingerprint:x}.{samples}.{self._index.arrays.signs[row].tobytes().hex()}"

    def similarity(self, mark: str, path: str) -> float:
        """Give the share of the marked page that this one holds. Added text does not lower it."""
        fingerprint, samples, _ = _parse_mark(mark)
        _, current = row_and_fingerprint(self._index, path)
        if fingerprint == f"{current:x}":
            return 1.0
        present = [sample in self._word_pairs(path) for sample in samples]
        return sum(present) / max(len(present), 1)

    def find(self, old_path: str, mark: str, since: int) -> str | None:
        """Give the marked page's path now. Among rows before `since`, only an exact copy counts."""
        fingerprint, _, signs = _parse_mark(mark)

        def score(path: str) -> float:
            has_same_name = basename(path) == basename(old_path)
            return self.similarity(mark, path) + _SAME_NAME_BONUS * has_same_name

        same_name = [row for row in self._rows_by_key.get(basename(old_path), ()) if row >= since]
        rows = self._rows_by_key.get(fingerprint) or same_name[:_NEAREST] + self._nearest(
            signs, since
        )
        scores = sorted((score(path), path) for path in {self._paths[row] for row in rows})
        (second, _), (best, path) = [(0, ""), (0, ""), *scores][-2:]
        return path if best >= max(MIN_SIMILARITY, second + _MARGIN) else None

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {row: path for row, path, _ in self._index.titles()}

    @cached_property
    def _rows_by_key(self) -> dict[str, list[int]]:
        """The rows of pages, by fingerprint and by file name."""
        rows: dict[str, list[int]] = {}
        for row, fingerprint in every_fingerprint(self._index):
            for key in (f"{fingerprint:x}", basename(self._paths[row])):
                rows.setdefault(key, []).append(row)
        return rows

    def _nearest(self, signs: bytes, since: int) -> list[int]:
        """List the pages of the passages from row `since` on whose sign bits are nearest."""
        index = self._index
        rows = since + np.flatnonzero(index.alive[since:])
        if not (len(rows) and 0 < len(signs) == index.arrays.signs.shape[1]):
            return []
        distances = hamming(np.frombuffer(signs, np.uint8)[None], index.arrays.signs[since:])[0]
        nearest = rows[distances[rows - since].argsort(kind="stable")[:_NEAREST]]
        return list(map(int, index.arrays.rows["page"][nearest]))

    def _word_pairs(self, path: str) -> set[str]:
        if path not in self._pairs:
            found = stable_words(" ".join(self._index.plain_texts([path]))[:_MAX_CHARACTERS])
            pairs = (" ".join(pair).encode() for pair in pairwise(["", *found]))
            self._pairs[path] = {xxh32_hexdigest(pair)[:_DIGITS] for pair in pairs}
        return self._pairs[path]


def _parse_mark(mark: str) -> tuple[str, list[str], bytes]:
    """Split a mark into its fingerprint, samples and sign bits. A malformed one gives blanks."""
    try:
        fingerprint, samples, signs = mark.split(".")
        each = [samples[at : at + _DIGITS] for at in range(0, len(samples), _DIGITS)]
        return fingerprint, each, bytes.fromhex(signs)
    except ValueError:
        return "", [], b""
