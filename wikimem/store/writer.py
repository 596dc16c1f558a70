"""Adds and removes pages, in one transaction."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from wikimem.encoder.sketch import Sketch
from wikimem.graph.mentions import spellings
from wikimem.graph.names import entity_id, page_names
from wikimem.graph.parts import PARTS, TITLE, Parts
from wikimem.graph.words import terms
from wikimem.store.arrays import ROW, Arrays, ArrayWriter
from wikimem.store.edges import EdgeWriter
from wikimem.store.layout import Layout, write_atomically
from wikimem.store.postings import PostingsWriter
from wikimem.store.schema import DATABASE, TABLES, Header, connect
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
        content = [(p.lines, p.text, p.links) for p in page.passages], page.aliases, page.properties
        parts = [
            Parts.of(page.title, HEADING_JOINER.join(passage.heading), passage.plain)
            for passage in page.passages
        ]
        return cls(page, entity_id(repr(content)), parts, [entity_id(p.text) for p in parts])


@dataclass(frozen=True, slots=True)
class StoredPage:
    """What the writer needs to know of a page that is in the index."""

    id: int
    size: int
    fingerprint: int
    embedded: bool
    names: Candidate


class Writer:
    """The pages of one index folder. `edges` holds the graph between them."""

    def __init__(self, db: sqlite3.Connection, folder: Path) -> None:
        self._db, self._folder = db, folder
        header, alive = db.execute("SELECT header, alive FROM meta").fetchone()
        self.header = Header.load(header)
        flags = np.unpackbits(np.frombuffer(alive, np.uint8), count=self.header.passages)
        self._alive = bytearray(flags.data)
        self._arrays = ArrayWriter(folder, self.header)
        self.postings = PostingsWriter(db)
        self.edges = EdgeWriter(db)

    @property
    def added_passages(self) -> range:
        """The ids that this transaction has given out."""
        return range(self.header.passages, self._arrays.passages)

    def page(self, path: str) -> StoredPage | None:
        """Look a page up."""
        query = "SELECT id, size, fingerprint, embedded, title, aliases FROM pages WHERE path = ?"
        if (row := self._db.execute(query, (path,)).fetchone()) is None:
            return None
        names = Candidate(path, row[4], tuple(json.loads(row[5])))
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
        header = replace(header, checksum=Arrays.map(self._folder, header).checksum())
        alive = np.packbits(np.frombuffer(self._alive, np.uint8)).tobytes()
        self._db.execute("UPDATE meta SET header = ?, alive = ?", (header.dump(), alive))
        self._db.commit()

    def _add_page(self, draft: Draft, first: int, embedded: bool) -> None:
        page = draft.page
        lists = map(_json, (page.aliases, page.tags, dict(page.properties)))
        self._db.execute(
            "INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (first, page.path, page.title, len(draft.parts), draft.fingerprint, embedded, *lists),
        )
        keys, names = _lookups(Candidate(page.path, page.title, page.aliases), first)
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


@contextmanager
def updating(folder: Path) -> Iterator[Writer]:
    """Change an index, all or nothing. The caller holds the vault's write lock."""
    with closing(connect(folder / DATABASE, "mode=rw")) as db:
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536; BEGIN IMMEDIATE")
        writer = Writer(db, folder)
        yield writer
        writer.commit()
        # Readers keep the log from being deleted, so empty it when none is in the way.
        db.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def rebuilding(layout: Layout, header: Header) -> Iterator[Writer]:
    """Fill a new index beside the old one, which answers until the new one is whole."""
    _remove_unused(layout)
    folder = layout.cache / f"index-{os.urandom(4).hex()}"
    try:
        folder.mkdir()
        with closing(connect(folder / DATABASE, "mode=rwc")) as db:
            # Nobody reads this database yet, so it needs no log until it is done.
            db.executescript(
                f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; BEGIN; {TABLES}"
            )
            db.execute("INSERT INTO meta VALUES (?, ?)", (header.dump(), b""))
            writer = Writer(db, folder)
            yield writer
            writer.commit()
            db.execute("PRAGMA journal_mode = WAL")
        write_atomically(layout.current, folder.name.encode())
    finally:
        _remove_unused(layout)


def _remove_unused(layout: Layout) -> None:
    current = layout.current.read_bytes() if layout.current.exists() else b""
    for folder in layout.cache.glob("index-*"):
        if os.fsencode(folder.name) != current:
            shutil.rmtree(folder, ignore_errors=True)


def mention_keys(page: Candidate) -> set[str]:
    """Give all the keys by which running text names a page."""
    names = page_names(page.path, page.title, page.aliases)
    return {spelling for key in names for spelling in spellings(key)}


def _lookups(page: Candidate, row: int) -> tuple[list[tuple[str, int]], list[tuple[str, str, int]]]:
    """Give a page's rows of `page_keys` and of `names`."""
    keys = [(key, row) for key in page_keys(page.path, page.title, page.aliases)]
    return keys, [(max(terms(key), key=len), key, row) for key in mention_keys(page)]


_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
