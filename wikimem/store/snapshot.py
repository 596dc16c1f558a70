"""A consistent, read-only view of the index, with the queries that search runs on it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Sketch
from wikimem.graph.edges import Refs, Triple
from wikimem.graph.names import page_id
from wikimem.store.array_files import Arrays
from wikimem.store.schema import (
    AMONG,
    DAMAGED,
    HAS_TRIPLES,
    PLAIN,
    POSTING,
    Database,
    Header,
    NoIndexError,
    is_intact,
)
from wikimem.vault.page import SkippedFile

Ids = NDArray[np.int64]

_P = ParamSpec("_P")
_T = TypeVar("_T")

_LINKS_OF = "pages JOIN links ON passage BETWEEN id AND id + size - 1 WHERE id = ?"


@dataclass(frozen=True, slots=True)
class StoredPassage:
    """A passage's text and place."""

    id: int
    page: int
    path: str
    title: str
    heading: str
    first_line: int
    last_line: int
    text: str
    plain: str


@dataclass(frozen=True, slots=True)
class StoredLink:
    """A written link. One that leads nowhere has no target."""

    source: str
    name: str
    relation: str
    target: str | None


@dataclass(frozen=True, slots=True)
class PageTable:
    """The passages' grouping into pages, dead ones included."""

    first: Ids
    """[pages]: the id of each page, which is that of its first passage."""
    size: Ids
    """[pages]: passages in each."""
    of: NDArray[np.int32]
    """[passages]: the place of each passage's page in these arrays."""


@dataclass(frozen=True, slots=True)
class Lengths:
    """Lengths in terms, as multiples of the average, for BM25."""

    passages: NDArray[np.float32]
    pages: NDArray[np.float32]


class Snapshot:
    """One state of the index. It is valid only within the read transaction that gave its header."""

    def __init__(self, db: Database, folder: Path, header: Header, alive: bytes) -> None:
        self.database = db
        self.folder, self.header = folder, header
        self.arrays = Arrays.map(folder, header)
        if self.arrays.checksum() != header.checksum:
            raise NoIndexError(DAMAGED)
        self.alive = np.unpackbits(np.frombuffer(alive, np.uint8), count=header.passages).view(bool)
        self.passage_count = int(np.count_nonzero(self.alive))
        self._cache: dict[object, tuple[object, Any]] = {}
        self._views: WeakSet[Snapshot] = WeakSet()

    def cached(
        self,
        compute: Callable[Concatenate["Snapshot", _P], _T],
        *args: _P.args,
        **kwargs: _P.kwargs,
    ) -> _T:
        """Call `compute` with this index, and keep its latest result until the index changes."""
        if compute not in self._cache or self._cache[compute][0] != (args, kwargs):
            self._cache[compute] = (args, kwargs), compute(self, *args, **kwargs)
        result: _T = self._cache[compute][1]
        return result

    def release(self) -> None:
        """Drop the cached results. They refer back to this, which would keep the files mapped."""
        for view in self._views:
            view.release()
        self._cache.clear()

    @cached_property
    def pages(self) -> PageTable:
        """Which passages make up which page."""
        opens = self.arrays.rows["page"] == np.arange(len(self.alive), dtype=np.uint32)
        first = np.flatnonzero(opens)
        return PageTable(first, np.diff(first, append=len(opens)), opens.cumsum(dtype=np.int32) - 1)

    @cached_property
    def page_count(self) -> int:
        """The number of live pages."""
        return int(np.count_nonzero(np.logical_or.reduceat(self.alive, self.pages.first)))

    @cached_property
    def lengths(self) -> Lengths:
        """The relative length of each passage and page."""
        passages = self.arrays.rows["length"] * self.alive
        pages = np.add.reduceat(passages, self.pages.first, dtype=np.float32)
        total = max(int(passages.sum()), 1)
        return Lengths(
            passages * np.float32(self.passage_count / total),
            pages * np.float32(self.page_count / total),
        )

    @cached_property
    def ties(self) -> NDArray[np.float64]:
        """[passages]: amounts too small to change a score, which give equal scores an order."""
        return np.asarray(self.arrays.rows["tie"] * (1e-7 / 2**32), np.float64)

    @cached_property
    def stamps(self) -> dict[str, str]:
        """Map each file that was read, with or without success, to its stamp at the time."""
        return dict(self.database.execute("SELECT path, stamp FROM files"))

    def stamps_under(self, paths: Iterable[str]) -> dict[str, str]:
        """Give the stamps of these files, and of all in these folders."""
        query = "SELECT path, stamp FROM files WHERE path = ? OR path BETWEEN ? AND ?"
        spans = ((path, f"{path}/", f"{path}/\U0010ffff") for path in paths)
        return {path: stamp for span in spans for path, stamp in self.database.execute(query, span)}

    def skipped(self) -> list[SkippedFile]:
        """List the files that could not be read."""
        query = "SELECT path, skipped FROM files WHERE skipped IS NOT NULL"
        return [SkippedFile(*row) for row in self.database.execute(query)]

    def unembedded(self) -> list[str]:
        """List the pages that were indexed while the encoder was unavailable."""
        return [
            path for (path,) in self.database.execute("SELECT path FROM pages WHERE NOT embedded")
        ]

    def titles(self) -> Iterator[tuple[int, str, str]]:
        """Yield the id, path and title of every page, in the order of the paths."""
        return self.database.execute("SELECT id, path, title FROM pages ORDER BY path")

    def page_ids(self, paths: Sequence[str]) -> list[int]:
        """Give the ids of those of these paths that are pages."""
        return [
            row for (row,) in self.select(f"SELECT id FROM pages WHERE path {AMONG}", list(paths))
        ]

    def page_details(self) -> list[tuple[int, int, str, str, str, str]]:
        """List each page's id, size, path, tags, properties and stamp. Lists are in JSON."""
        query = "SELECT id, size, path, tags, properties, stamp FROM pages JOIN files USING (path)"
        return self.select(query)

    def entity_count(self) -> int:
        """Count the entities, taking synonyms as one."""
        return int(self.database.execute("SELECT count(*) FROM entities").fetchone()[0])

    def link_count(self) -> int:
        """Count the links between pages, each once for its source, target and relation."""
        distinct = "SELECT DISTINCT page, target, relation FROM links WHERE target != ''"
        return int(self.database.execute(f"SELECT count(*) FROM ({distinct})").fetchone()[0])

    def links(self) -> list[StoredLink]:
        """List every written link, once for each page that holds it."""
        query = """SELECT DISTINCT path, name, relation, nullif(target, '') FROM links
                   JOIN pages ON pages.id = page ORDER BY path, target, relation, name"""
        return [StoredLink(*row) for row in self.database.execute(query)]

    def is_sound(self) -> bool:
        """Verify the whole index: the database, the CRCs of the arrays and the set of live
        passages.
        """
        if not is_intact(self.database) or self.header.crcs not in ([], self.arrays.crcs()):
            return False
        ids = [row for (row,) in self.database.execute("SELECT id FROM passages ORDER BY id")]
        return bool(ids == np.flatnonzero(self.alive).tolist())

    def plain_texts(self, paths: Sequence[str]) -> list[str]:
        """Give the text of every passage of these pages, in order."""
        query = f"""SELECT {PLAIN} FROM pages JOIN passages
                    ON passages.id BETWEEN pages.id AND pages.id + size - 1
                    WHERE path {AMONG} ORDER BY path, passages.id"""
        return [plain for (plain,) in self.select(query, list(paths))]

    def sketches(self, digests: Sequence[int]) -> dict[int, Sketch]:
        """Find the vectors of texts that are embedded already.

        Dead passages count, so a move in two steps, an undo or a change of branch embeds nothing.
        """
        rows = self.select(f"SELECT digest, id FROM passages WHERE digest {AMONG}", list(digests))
        rows += ((digest, self._dead[digest]) for digest in digests if digest in self._dead)
        vectors = self.arrays.vectors
        return {d: self.arrays.sketch(row) for d, row in rows if vectors[row].any()}

    @cached_property
    def _dead(self) -> dict[int, int]:
        rows = np.flatnonzero(~self.alive)
        return dict(zip(self.arrays.rows["digest"][rows].tolist(), rows.tolist(), strict=True))

    def postings(self, terms: Sequence[str]) -> dict[str, NDArray[np.void]]:
        """Give each term's live passages, in order, as POSTING entries."""
        blocks: dict[str, list[bytes]] = {}
        query = f"SELECT term, entries FROM postings WHERE term {AMONG} ORDER BY term, block"
        for term, entries in self.select(query, list(terms)):
            blocks.setdefault(term, []).append(entries)
        found = {term: np.frombuffer(b"".join(blobs), POSTING) for term, blobs in blocks.items()}
        if self.passage_count == len(self.alive):
            return found
        live = {term: entries[self.alive[entries["passage"]]] for term, entries in found.items()}
        return {term: entries for term, entries in live.items() if len(entries)}

    def terms_starting(self, prefix: str, most: int) -> list[str]:
        """List the terms that continue a prefix. Some may be left in dead passages only."""
        query = "SELECT DISTINCT term FROM postings WHERE term > ? AND term < ? LIMIT ?"
        return [term for (term,) in self.select(query, prefix, f"{prefix}\U0010ffff", most)]

    def passages(self, ids: Sequence[int]) -> dict[int, StoredPassage]:
        """Read passages, with the path and title of their pages."""
        query = f"""SELECT passages.id, page, path, title, heading, first_line, last_line, text,
                    {PLAIN} FROM passages JOIN pages ON pages.id = page
                    WHERE passages.id {AMONG}"""
        return {row[0]: StoredPassage(*row) for row in self.select(query, list(ids))}

    def loose_lines(self, passages: Sequence[int]) -> dict[int, list[tuple[int, str]]]:
        """Give the loose lines of the pages that these passages open."""
        rows = self.select(f"SELECT id, loose_lines FROM pages WHERE id {AMONG}", list(passages))
        return {page: json.loads(lines) for page, lines in rows}

    def passages_containing(self, text: str) -> list[int]:
        """Scan every passage's Markdown for a text that has no terms to look up."""
        rows = self.select("SELECT id FROM passages WHERE instr(text, ?)", text)
        return [row for (row,) in rows]

    def those_containing(self, passages: Sequence[int], lower: str) -> list[int]:
        """Keep the passages whose Markdown holds a text, whatever the case of its ASCII letters."""
        query = f"SELECT id FROM passages WHERE id {AMONG} AND instr(lower(text), ?)"
        return [row for (row,) in self.select(query, list(passages), lower)]

    @cached_property
    def has_dates(self) -> bool:
        """Whether any note is dated."""
        return bool(self.select("SELECT 1 FROM dates LIMIT 1"))

    def passages_dated(self, first: int, last: int) -> list[int]:
        """List the passages of notes whose date lies within these days."""
        query = "SELECT passage FROM dates WHERE first_day BETWEEN ?1 AND ?2 AND last_day <= ?2"
        return [row for (row,) in self.select(query, first, last)]

    def is_dated(self, passage: int) -> bool:
        """Tell whether a passage is of a dated note or section."""
        return bool(self.select("SELECT 1 FROM dates WHERE passage = ?", passage))

    def refs(self, passages: Sequence[int]) -> dict[int, bytes]:
        """Give the packed REF array of each passage."""
        query = f"SELECT passage, array FROM refs WHERE passage {AMONG}"
        return dict(self.select(query, list(passages)))

    def labelled_refs(self, passages: Sequence[int]) -> dict[int, Refs]:
        """Give the edges of each passage with their labels."""
        query = f"SELECT passage, array, labels FROM refs WHERE passage {AMONG}"
        return {
            passage: Refs.load(array, labels)
            for passage, array, labels in self.select(query, list(passages))
        }

    def triples(self) -> list[Triple]:
        """List the extracted triples of all passages."""
        rows = self.select(f"SELECT passage, array, labels FROM refs WHERE {HAS_TRIPLES}")
        return [t for row, *refs in rows if self.alive[row] for t in Refs.load(*refs).triples]

    def page_links(self, pages: Sequence[int]) -> dict[int, bytes]:
        """Give the links of each page that has any, as a packed REF array with empty masks."""
        return dict(
            self.select(f"SELECT page, array FROM page_links WHERE page {AMONG}", list(pages))
        )

    def relation(self, page: int, target: str) -> str:
        """Say how a page links to a path, preferring a named relation."""
        query = f"SELECT relation FROM {_LINKS_OF} AND target = ? ORDER BY relation = 'link', 1"
        return str(self.database.execute(query, (page, target)).fetchone()[0])

    def linked_title(self, page: int, entity: int) -> str:
        """Give the title of the page with this entity id, which `page` links to."""
        targets = self.database.execute(f"SELECT target FROM {_LINKS_OF}", (page,)).fetchall()
        path = next(target for target in targets if page_id(target[0]) == entity)
        return str(
            self.database.execute("SELECT title FROM pages WHERE path = ?", path).fetchone()[0]
        )

    def entities(self, groups: Sequence[int]) -> list[tuple[int, int, bytes, bytes]]:
        """Give (id, pages that hold it, own pages, other passages), the last two packed as u4."""
        query = f"SELECT id, pages, owners, passages FROM entities WHERE id {AMONG} ORDER BY id"
        return self.select(query, list(groups))

    def anchors(self, groups: Sequence[int]) -> dict[int, tuple[int, bytes]]:
        """Give, for the entities of pages, how many others link there, and the ANCHOR records."""
        query = f"SELECT id, pages - 1, anchors FROM entities WHERE id {AMONG}"
        return {group: (pages, blob) for group, pages, blob in self.select(query, list(groups))}

    def select(self, query: str, *values: object) -> list[Any]:
        """Run a query of another module of the store. A list is bound for `AMONG`."""
        bound = [json.dumps(value) if isinstance(value, list) else value for value in values]
        return self.database.execute(query, bound).fetchall()

    def hiding(self, passages: Ids, database: Database | None = None) -> "Snapshot":
        """Give a view that treats these passages as deleted, and perhaps queries elsewhere."""
        alive = self.alive.copy()
        alive[passages] = False
        view = Snapshot(
            database or self.database, self.folder, self.header, np.packbits(alive).tobytes()
        )
        self._views.add(view)
        return view
