"""Adds and removes pages, in one transaction."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wikimem.encoder.sketch import Sketch
from wikimem.graph.mentions import spellings
from wikimem.graph.names import entity_id
from wikimem.graph.naming import page_names
from wikimem.graph.parts import PARTS, TITLE, Parts
from wikimem.store.arrays import ROW, Arrays, ArrayWriter
from wikimem.store.edges import EdgeWriter
from wikimem.store.entries import entry_rows
from wikimem.store.postings import PostingsWriter
from wikimem.store.schema import Header
from wikimem.text.words import terms
from wikimem.vault.page import Page
from wikimem.vault.resolve import Candidate, link_keys, page_keys

HEADING_JOINER = " > "


@dataclass(frozen=True, slots=True)
class Draft:
    """A page that is ready to be embedded and stored."""

    page: Page
    fingerprint: int
    """Of the page's content, whatever its path."""
    parts: Sequence[Parts]
    digests: Sequence[int]

    @classmethod
    def of(cls, page: Page) -> "Draft":
        """Work out the texts to embed, and their digests."""
        content = page.passages, page.aliases, page.tags, page.properties
        parts = [
            Parts.of(page.title, HEADING_JOINER.join(passage.heading), passage.plain)
            for passage in page.passages
        ]
        return cls(page, entity_id(repr(content)), parts, [entity_id(p.text) for p in parts])

    @property
    def names(self) -> Candidate:
        """What links and mentions can call the page."""
        page = self.page
        kind = "archive" if page.archived else page.kind
        return Candidate(page.path, page.title, page.aliases, kind)


@dataclass(frozen=True, slots=True)
class StoredPage:
    """What the writer needs to know of a page that is in the index."""

    id: int
    size: int
    fingerprint: int
    embedded: bool
    names: Candidate

    def holds(self, draft: Draft) -> bool:
        """Tell whether a draft says just what this page does."""
        return self.fingerprint == draft.fingerprint and self.names == draft.names


class Writer:
    """The pages of one index folder. `edges` holds the graph between them."""

    def __init__(self, db: sqlite3.Connection, folder: Path, header: Header) -> None:
        """`header` is the stored one, but for its dialect, encoder name and stamp of triples."""
        self._db, self._folder, self.header = db, folder, header
        stored, alive = db.execute("SELECT header, alive FROM meta").fetchone()
        self.before = Header.load(stored)
        if self.before.dialect != header.dialect:
            db.execute("UPDATE files SET stamp = ''")  # Each has to be read again.
        flags = np.unpackbits(np.frombuffer(alive, np.uint8), count=self.header.passages)
        self._alive = bytearray(flags.data)
        self._arrays = ArrayWriter(folder, self.header)
        self.postings = PostingsWriter(db)
        self.edges = EdgeWriter(db)

    @property
    def added_passages(self) -> range:
        """The ids that this transaction has given out."""
        return range(self.header.passages, self._arrays.passages)

    def is_alive(self, passage: int) -> bool:
        """Tell whether a passage is still in the index."""
        return bool(self._alive[passage])

    def page(self, path: str) -> StoredPage | None:
        """Look a page up."""
        query = """SELECT id, size, fingerprint, embedded, title, aliases, kind FROM pages
                   WHERE path = ?"""
        if (row := self._db.execute(query, (path,)).fetchone()) is None:
            return None
        names = Candidate(path, row[4], tuple(json.loads(row[5])), row[6])
        return StoredPage(row[0], row[1], row[2], bool(row[3]), names)

    def stamp(self, path: str, stamp: str | None, skipped: str | None = None) -> None:
        """Record that a file was read as it was at `stamp`, or with no stamp that it is gone."""
        if stamp is None:
            self._db.execute("DELETE FROM files WHERE path = ?", (path,))
        else:
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?)", (path, stamp, skipped))

    def remove(self, page: StoredPage) -> None:
        """Take a page out. Its vectors and postings stay behind, dead."""
        span = page.id, page.id + page.size - 1
        self.edges.remove(*span)
        self._db.execute("DELETE FROM pages WHERE id = ?", (page.id,))
        self._db.execute("DELETE FROM passages WHERE id BETWEEN ? AND ?", span)
        self._db.execute("DELETE FROM entries WHERE passage BETWEEN ? AND ?", span)
        keys, names = _lookups(page.names, page.id)
        self._db.executemany("DELETE FROM page_keys WHERE key = ? AND page = ?", keys)
        self._db.executemany("DELETE FROM names WHERE term = ? AND key = ? AND page = ?", names)
        self._alive[page.id : page.id + page.size] = bytes(page.size)

    def add(self, drafts: Sequence[Draft], sketches: dict[int, Sketch]) -> None:
        """Put pages in, without their edges. A page that lacks a sketch is marked unembedded."""
        rows: list[tuple[int, ...]] = []
        for draft in drafts:
            first = self._arrays.passages + len(rows)
            self._add_page(draft, first, all(digest in sketches for digest in draft.digests))
            rows += self._add_passages(draft, first)
        if rows:
            blank = Sketch.blank(self.header.width)
            self._arrays.append(np.array(rows, ROW), [sketches.get(row[0], blank) for row in rows])
            self._alive += b"\1" * len(rows)

    def commit(self) -> None:
        """Show the whole update to readers at once."""
        self.postings.flush()
        self.edges.flush()
        self._arrays.sync()
        header = replace(self.header, passages=self._arrays.passages, words=self._arrays.words)
        checksum = Arrays.map(self._folder, header).checksum()
        header = replace(header, checksum=checksum, crcs=self._arrays.crcs)
        alive = np.packbits(np.frombuffer(self._alive, np.uint8)).tobytes()
        self._db.execute("UPDATE meta SET header = ?, alive = ?", (header.dump(), alive))
        self._db.commit()

    def _add_page(self, draft: Draft, first: int, embedded: bool) -> None:
        page = draft.page
        head = first, page.path, page.title, len(draft.parts), draft.fingerprint, embedded
        lists = map(_json, (page.aliases, page.tags, dict(page.properties)))
        row = *head, *lists, draft.names.kind
        self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        if page.kind or page.passages[-1].entry:
            query = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            self._db.executemany(query, entry_rows(page, first))
        keys, names = _lookups(draft.names, first)
        self._db.executemany("INSERT INTO page_keys VALUES (?, ?)", keys)
        self._db.executemany("INSERT INTO names VALUES (?, ?, ?)", names)

    def _add_passages(self, draft: Draft, first: int) -> Iterator[tuple[int, ...]]:
        """Store a page's passages, and yield their ROWs."""
        path = draft.page.path
        for place, passage in enumerate(draft.page.passages):
            row, parts, digest = first + place, draft.parts[place], draft.digests[place]
            links = [(k.target, k.style, k.relation, parts.at(k.offset)) for k in passage.links]
            heading = HEADING_JOINER.join(passage.heading)
            texts = passage.text, passage.plain, _json(links), _json(passage.tags)
            self._db.execute(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (row, first, digest, heading, *passage.lines, *texts),
            )
            if keys := {(key, row) for link in passage.links for key in link_keys(link, path)}:
                self._db.executemany("INSERT INTO link_keys VALUES (?, ?)", keys)
            counts = parts.term_counts(path)
            self.postings.add(row, counts)
            length = min(sum(counts.values()) >> PARTS, 0xFFFF)
            in_title = min(sum(packed >> TITLE & 1 for packed in counts.values()), 0xFFFF)
            yield digest, 0, first, entity_id(f"{place} {path}") >> 31, 0, length, in_title


def mention_keys(page: Candidate) -> set[str]:
    """Give all the keys by which running text names a page."""
    return {spelling for key in page_names(page) for spelling in spellings(key)}


def _lookups(page: Candidate, row: int) -> tuple[list[tuple[str, int]], list[tuple[str, str, int]]]:
    """Give a page's rows of `page_keys` and of `names`."""
    keys = [(key, row) for key in page_keys(page.path, page.title, page.aliases)]
    return keys, [(max(terms(key), key=len), key, row) for key in mention_keys(page)]


_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
