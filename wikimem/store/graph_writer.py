"""Writes the graph: links, each passage's edges, and each entity's members."""

import json
import sqlite3
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Literal

import numpy as np

from wikimem.graph.edges import LINK, OWN, PAGE, REF, Refs, ResolvedLink, Triple
from wikimem.graph.names import page_id
from wikimem.store.schema import AMONG, ANCHOR, HAS_TRIPLES, HUB, PLAIN, anchor_hash
from wikimem.text.words import terms
from wikimem.vault.links import PageNames

_LONGEST_LABEL = 200
"""The characters of a link's label that count as anchor text."""


@dataclass(frozen=True, slots=True)
class EdgeSource:
    """All that a passage's edges are made from, besides the names of other pages."""

    id: int
    page: int
    digest: int
    names: PageNames
    heading: str
    plain: str
    links: Sequence[tuple[str, Literal["wiki", "markdown"], str, int, str]]
    """Target, style, relation, part and label."""
    tags: Sequence[str]


class EdgeWriter:
    """Writes edges inside the transaction of a `Writer`, and reads what is needed to build them."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._entities: set[int] = set()
        self._pages: set[int] = set()

    def sources(self, passages: Sequence[int]) -> list[EdgeSource]:
        """Read those of these passages that are alive."""
        query = f"""SELECT passages.id, page, digest, path, title, aliases, kind, heading, {PLAIN},
                    links, passages.tags FROM passages JOIN pages ON pages.id = page
                    WHERE passages.id {AMONG}"""
        return [
            EdgeSource(
                row, page, key, _page_names(*names), heading, plain, *map(json.loads, (links, tags))
            )
            for row, page, key, *names, heading, plain, links, tags in self._among(query, passages)
        ]

    def candidates(self, key: str) -> list[PageNames]:
        """List the pages that a link with this key may lead to."""
        query = """SELECT path, title, aliases, kind FROM page_keys JOIN pages ON id = page
                   WHERE key = ?"""
        return [_page_names(*row) for row in self._db.execute(query, (key,))]

    def passages_linking(self, keys: Iterable[str]) -> list[int]:
        """List the passages, dead or alive, that hold a link with one of these keys."""
        query = f"SELECT passage FROM link_keys WHERE key {AMONG}"
        return [row for (row,) in self._among(query, list(keys))]

    def names(self, terms: Iterable[str] | None) -> list[str]:
        """List the keys of the pages' names that a text with these terms may hold, or all."""
        if terms is None:
            return [key for (key,) in self._db.execute("SELECT key FROM names")]
        query = f"SELECT key FROM names WHERE term {AMONG}"
        return [key for (key,) in self._among(query, list(terms))]

    def with_digests(self, digests: Iterable[int]) -> dict[int, int]:
        """Map the id of each passage that has one of these digests to its digest."""
        query = f"SELECT id, digest FROM passages WHERE digest {AMONG}"
        return dict(self._among(query, list(digests)))

    def triples(self) -> dict[int, tuple[Triple, ...]]:
        """Give the triples that are in the graph, by passage."""
        rows = self._db.execute(f"SELECT passage, array, labels FROM refs WHERE {HAS_TRIPLES}")
        return {passage: tuple(Refs.load(*refs).triples) for passage, *refs in rows}

    def remove(self, first: int, last: int) -> None:
        """Take out the edges of a run of passages."""
        span = "passage BETWEEN ? AND ?", (first, last)
        query = f"SELECT passage, array FROM refs WHERE {span[0]}"
        for passage, packed in self._db.execute(query, span[1]).fetchall():
            groups = np.frombuffer(packed, REF)["group"].tolist()
            rows = ((group, passage) for group in groups)
            self._db.executemany("DELETE FROM members WHERE entity = ? AND passage = ?", rows)
            self._entities.update(groups)
        self._db.execute(f"DELETE FROM refs WHERE {span[0]}", span[1])
        self._db.execute(f"DELETE FROM links WHERE {span[0]}", span[1])
        self._db.execute("DELETE FROM page_links WHERE page BETWEEN ? AND ?", span[1])

    def add(self, source: EdgeSource, refs: Refs, links: Sequence[ResolvedLink]) -> None:
        """Put in the edges of a passage that has none."""
        row, page = source.id, source.page
        packed = row, refs.array.tobytes(), refs.text()
        self._db.execute("INSERT INTO refs VALUES (?, ?, ?)", packed)
        # A page's first passage stands for all of them as a member of the page's own entities.
        edges = zip(refs.array["group"].tolist(), refs.array["flags"].tolist(), strict=True)
        anchors: defaultdict[int, str] = defaultdict(str)
        for link in links:
            if link.target is not None:
                anchors[page_id(link.target)] += " ".join([*terms(link.label[:_LONGEST_LABEL]), ""])
        members = [
            (group, row, page, flags & OWN, anchors.get(group, ""))
            for group, flags in edges
            if row == page or not flags & OWN
        ]
        self._db.executemany("INSERT INTO members VALUES (?, ?, ?, ?, ?)", members)
        self._entities.update(member[0] for member in members)
        if links:
            self._db.executemany(
                "INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?)",
                ((row, page, link.name, link.relation, link.target or "") for link in links),
            )
        if source.links or row == page:
            self._pages.add(page)

    def flush(self) -> None:
        """Recompute the rows of `entities` and `page_links` whose edges changed."""
        touched = sorted(self._entities)
        self._db.execute(f"DELETE FROM entities WHERE id {AMONG}", (json.dumps(touched),))
        summaries = self._summaries(touched)
        self._db.executemany("INSERT INTO entities VALUES (?, ?, ?, ?, ?)", summaries)
        for page in sorted(self._pages):
            self._gather_links(page)
        self._entities.clear()
        self._pages.clear()

    def _summaries(self, entities: Sequence[int]) -> Iterator[tuple[int, int, bytes, bytes, bytes]]:
        query = f"""SELECT entity, passage, page, own, anchor FROM members WHERE entity {AMONG}
                    ORDER BY entity, passage"""
        for entity, group in groupby(self._among(query, entities), itemgetter(0)):
            rows = list(group)
            owners = array("I", [row[1] for row in rows if row[3]])
            others = array("I", [row[1] for row in rows if not row[3]])
            kept = (ids.tobytes() if len(ids) <= HUB else b"" for ids in (owners, others))
            anchors = _anchors({(row[2], term) for row in rows for term in row[4].split()})
            yield entity, len({row[2] for row in rows}), next(kept), next(kept), anchors

    def _gather_links(self, page: int) -> None:
        query = """SELECT array FROM pages JOIN refs ON passage BETWEEN id AND id + size - 1
                   WHERE id = ? ORDER BY passage"""
        refs = np.frombuffer(b"".join(blob for (blob,) in self._db.execute(query, (page,))), REF)
        links = refs[refs["flags"] & (LINK | PAGE) == LINK | PAGE]
        self._db.execute("DELETE FROM page_links WHERE page = ?", (page,))
        if len(links):
            links = links[np.unique(links["group"], return_index=True)[1]]
            links["mask"] = 0
            self._db.execute("INSERT INTO page_links VALUES (?, ?)", (page, links.tobytes()))

    def _among(self, query: str, values: Sequence[int] | Sequence[str]) -> sqlite3.Cursor:
        return self._db.execute(query, (json.dumps(values),))


def _anchors(uses: Collection[tuple[int, str]]) -> bytes:
    """Pack the terms that pages use in their links to one page, as ANCHOR records."""
    if not uses:
        return b""
    counts = Counter(anchor_hash(term) for _, term in uses)
    return np.array(sorted(counts.items()), ANCHOR).tobytes()


def _page_names(path: str, title: str, aliases: str, kind: str) -> PageNames:
    return PageNames(path, title, tuple(json.loads(aliases)), kind)
