"""Knows a page again after a move, a new name or an edit, by a mark that holds none of its text.

A mark has three parts in hex: the page's fingerprint, the lowest hashes of its pairs of words, and
the sign bits of its first passage's vector. The bits find candidates, and the hashes judge them.
"""

from functools import cached_property
from heapq import nsmallest
from itertools import pairwise
from posixpath import basename

import numpy as np
from xxhash import xxh32_hexdigest

from wikimem.retrieve.dense import hamming
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import words

_SAMPLES, _DIGITS = 16, 6
_CHARACTERS = 50_000
"""A page is known by this much of its start."""

_NEAREST = 8

ALIKE = 0.4
"""A page that holds this share of a mark's samples may be the marked one. Others hold about 0."""

_NAMESAKE_BONUS = 0.25

_MARGIN = 0.2
"""Pages made from one template fit about equally well, and then none of them is the one."""


class PageIdentifier:
    """Looks at one state of the index."""

    def __init__(self, index: Snapshot) -> None:
        self._index = index
        self._pairs: dict[str, set[str]] = {}

    def mark(self, path: str) -> str:
        """Mark a page of the index."""
        query = "SELECT id, fingerprint FROM pages WHERE path = ?"
        [(row, fingerprint)] = self._index.select(query, path)
        samples = "".join(nsmallest(_SAMPLES, self._word_pairs(path)))
        return f"{fingerprint:x}.{samples}.{self._index.arrays.signs[row].tobytes().hex()}"

    def likeness(self, mark: str, path: str) -> float:
        """Give the share of the marked page that this one holds. What was added does not count."""
        fingerprint, samples, _ = _parts(mark)
        query = "SELECT fingerprint FROM pages WHERE path = ?"
        if fingerprint == f"{self._index.select(query, path)[0][0]:x}":
            return 1.0
        held = [sample in self._word_pairs(path) for sample in samples]
        return sum(held) / max(len(held), 1)

    def find(self, old_path: str, mark: str, since: int) -> str | None:
        """Give the one page that is the marked one. Before the row `since`, only a copy can be."""
        fingerprint, _, signs = _parts(mark)

        def fit(path: str) -> float:
            is_namesake = basename(path) == basename(old_path)
            return self.likeness(mark, path) + _NAMESAKE_BONUS * is_namesake

        namesakes = [row for row in self._filed.get(basename(old_path), ()) if row >= since]
        rows = self._filed.get(fingerprint) or namesakes[:_NEAREST] + self._nearest(signs, since)
        fits = sorted((fit(path), path) for path in {self._paths[row] for row in rows})
        (second, _), (best, path) = [(0, ""), (0, ""), *fits][-2:]
        return path if best >= max(ALIKE, second + _MARGIN) else None

    @cached_property
    def _paths(self) -> dict[int, str]:
        return {row: path for row, path, _ in self._index.titles()}

    @cached_property
    def _filed(self) -> dict[str, list[int]]:
        """The rows of pages, by fingerprint and by file name."""
        filed: dict[str, list[int]] = {}
        for row, fingerprint in self._index.select("SELECT id, fingerprint FROM pages"):
            for key in (f"{fingerprint:x}", basename(self._paths[row])):
                filed.setdefault(key, []).append(row)
        return filed

    def _nearest(self, signs: bytes, since: int) -> list[int]:
        index = self._index
        rows = since + np.flatnonzero(index.alive[since:])
        if not (len(rows) and 0 < len(signs) == index.arrays.signs.shape[1]):
            return []
        distances = hamming(np.frombuffer(signs, np.uint8)[None], index.arrays.signs[since:])[0]
        nearest = rows[distances[rows - since].argsort(kind="stable")[:_NEAREST]]
        return list(map(int, index.arrays.rows["page"][nearest]))

    def _word_pairs(self, path: str) -> set[str]:
        if path not in self._pairs:
            found = words(" ".join(self._index.plain_texts([path]))[:_CHARACTERS])
            pairs = (" ".join(pair).encode() for pair in pairwise(["", *found]))
            self._pairs[path] = {xxh32_hexdigest(pair)[:_DIGITS] for pair in pairs}
        return self._pairs[path]


def _parts(mark: str) -> tuple[str, list[str], bytes]:
    try:
        fingerprint, samples, signs = mark.split(".")
        each = [samples[at : at + _DIGITS] for at in range(0, len(samples), _DIGITS)]
        return fingerprint, each, bytes.fromhex(signs)
    except ValueError:
        return "", [], b""
