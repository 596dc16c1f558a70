"""Reads the part of the graph that one question touches, each piece once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.graph.refs import REF
from wikimem.retrieve.arrays import Ints, Records, Scores
from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Members:
    """The passages of some entities: for each entity a run of own pages, and a run of others."""

    owners: Ints
    owner_counts: Ints
    others: Ints
    other_counts: Ints


class Adjacency:
    """The edges of passages and the members of entities, as arrays."""

    def __init__(self, index: Snapshot) -> None:
        self._index = index
        self._refs: dict[int, bytes] = {}
        self._page_links: dict[int, bytes] = {}
        self._entities: dict[int, tuple[int, int, bytes, bytes]] = {}

    def refs(self, passages: Ints) -> tuple[Ints, Records]:
        """Give the edges of passages, and for each edge the place of its passage in the list.

        The first passage listed of each page also stands for the page: it carries the links that
        the rest of the page holds, with an empty mask.
        """
        ids, table = passages.tolist(), self._index.pages
        pages = table.first[table.of[passages]].tolist()
        long = (table.size[table.of[passages]] > 1).tolist()
        if missing := [row for row in ids if row not in self._refs]:
            self._refs |= self._index.refs(missing)
        leads: dict[int, int] = {}
        for row, page, is_long in zip(ids, pages, long, strict=True):
            if is_long:
                leads.setdefault(page, row)
        if missing := [page for page in leads if page not in self._page_links]:
            self._page_links |= dict.fromkeys(missing, b"") | self._index.page_links(missing)
        blobs = [
            self._refs[row] + self._page_links[page] if leads.get(page) == row else self._refs[row]
            for row, page in zip(ids, pages, strict=True)
        ]
        sizes = _lengths(blobs) // REF.itemsize
        return np.arange(len(ids)).repeat(sizes), np.frombuffer(b"".join(blobs), REF)

    def rarity(self, groups: Ints) -> Scores:
        """Give 1 for an entity that joins just two pages, falling to 0 for one on every page."""
        pages = np.array([row[1] for row in self._rows(groups)], np.int64)
        return rarity(pages, self._index.page_count)

    def members(self, groups: Ints) -> Members:
        """Give the members of entities. Hubs list only their own pages."""
        rows = self._rows(groups)
        owners, others = [row[2] for row in rows], [row[3] for row in rows]
        return Members(_ids(owners), _lengths(owners) // 4, _ids(others), _lengths(others) // 4)

    def _rows(self, groups: Ints) -> list[tuple[int, int, bytes, bytes]]:
        ids, known = groups.tolist(), self._entities
        if missing := set(ids) - known.keys():
            known.update({row[0]: row for row in self._index.entities(list(missing))})
        return [known[group] for group in ids]


def rarity(pages: Ints, total: int) -> Scores:
    """Scale the number of pages that hold an entity to [0, 1], the rarest highest."""
    others = np.clip(pages - 1, 1, total + 2)  # Hidden pages count in `pages`, and not in `total`.
    return np.asarray(1 - np.log(others) / np.log(total + 2), np.float64)


def _lengths(blobs: Sequence[bytes]) -> Ints:
    return np.fromiter(map(len, blobs), np.int64, len(blobs))


def _ids(blobs: Sequence[bytes]) -> Ints:
    return np.frombuffer(b"".join(blobs), np.uint32).astype(np.int64)
