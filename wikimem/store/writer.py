"""Adds and removes pages and their postings, all or nothing. The caller holds the write lock."""

import gc
import json
import os
import re
import shutil
import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Sketch
from wikimem.graph.builder import page_names
from wikimem.graph.names import entity_id, spellings
from wikimem.graph.passage_parts import FIRST_SENTENCE, PARTS, TITLE, Parts
from wikimem.store.array_files import ROW, Arrays, ArrayWriter
from wikimem.store.entries import entry_rows
from wikimem.store.graph_writer import EdgeWriter
from wikimem.store.layout import TEMP_SUFFIX, Layout, sync_folder, write_atomically
from wikimem.store.reader import seal
from wikimem.store.schema import (
    DATABASE,
    POSTING,
    POSTINGS_BLOCK,
    TABLES,
    UNSEEN,
    Header,
    connect,
    pack_plain,
)
from wikimem.text.literals import unseen_terms
from wikimem.text.words import STOP_WORDS, terms
from wikimem.vault.links import PageNames, link_keys, page_keys
from wikimem.vault.page import Page, Passage
from wikimem.vault.page_date import passage_days

_HEADING_JOINER = " > "
_SENTENCES = (1 << PARTS) - (1 << FIRST_SENTENCE)
"""The mask of the parts that are a passage's own text."""

_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class PageDraft:
    """A page that is ready to be embedded and stored."""

    page: Page
    fingerprint: int
    """A hash of the page's content without its path, by which a move is recognised."""
    parts: Sequence[Parts]
    digests: Sequence[int]

    @classmethod
    def of(cls, page: Page) -> "PageDraft":
        """Work out the texts to embed, and their digests."""
        content = page.passages, page.aliases, page.tags, page.properties, page.loose_lines
        parts = [
            Parts.of(page.title, _HEADING_JOINER.join(passage.heading), passage.plain)
            for passage in page.passages
        ]
        return cls(page, entity_id(repr(content)), parts, [entity_id(p.text) for p in parts])

    @property
    def names(self) -> PageNames:
        """What links and mentions can call the page."""
        page = self.page
        kind = "archive" if page.archived else page.kind
        return PageNames(page.path, page.title, page.aliases, kind)


@dataclass(frozen=True, slots=True)
class StoredPage:
    """What the writer needs to know of a page that is in the index."""

    id: int
    size: int
    fingerprint: int
    embedded: bool
    names: PageNames

    def equals(self, draft: PageDraft) -> bool:
        """Tell whether a draft has the same content and names as this page."""
        return self.fingerprint == draft.fingerprint and self.names == draft.names


class Writer:
    """Adds and removes the pages of one index in one transaction. `edges` writes the graph."""

    def __init__(self, db: sqlite3.Connection, folder: Path, header: Header) -> None:
        """`header` may differ from the stored one only in `dialect`, `encoder` and `triples`."""
        self._db, self._folder, self.header = db, folder, header
        stored, alive = db.execute("SELECT header, alive FROM meta").fetchone()
        self.before = Header.load(stored)
        if self.before.dialect != header.dialect:
            db.execute("UPDATE files SET stamp = ''")  # Each has to be read again.
        flags = np.unpackbits(np.frombuffer(alive, np.uint8), count=self.header.passages)
        self._alive = bytearray(flags.data)
        self._arrays = ArrayWriter(folder, self.header)
        self.postings = _PostingsWriter(db)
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
        names = PageNames(path, row[4], tuple(json.loads(row[5])), row[6])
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
        self._db.execute("DELETE FROM dates WHERE passage BETWEEN ? AND ?", span)
        keys, names = _lookup_rows(page.names, page.id)
        self._db.executemany("DELETE FROM page_keys WHERE key = ? AND page = ?", keys)
        self._db.executemany("DELETE FROM names WHERE term = ? AND key = ? AND page = ?", names)
        self._alive[page.id : page.id + page.size] = bytes(page.size)

    def add(self, drafts: Sequence[PageDraft], sketches: dict[int, Sketch]) -> None:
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

    def add_vectors(self, rows: NDArray[np.void], sketches: Mapping[int, Sketch]) -> None:
        """Append the ROWs of passages that the database has already, now with their vectors."""
        self._arrays.append(rows.copy(), [sketches[digest] for digest in rows["digest"].tolist()])
        self._alive += b"\1" * len(rows)
        pages = int(rows["page"][0]), int(rows["page"][-1])
        self._db.execute("UPDATE pages SET embedded = 1 WHERE id BETWEEN ? AND ?", pages)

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

    def _add_page(self, draft: PageDraft, first: int, embedded: bool) -> None:
        page = draft.page
        head = first, page.path, page.title, len(draft.parts), draft.fingerprint, embedded
        lists = map(_json, (page.aliases, page.tags, dict(page.properties)))
        row = *head, *lists, draft.names.kind, _json(page.loose_lines), page.scope
        self._db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        dates = ((first + place, *days) for place, days in passage_days(page))
        self._db.executemany("INSERT INTO dates VALUES (?, ?, ?)", dates)
        if page.kind or page.passages[-1].entry:
            query = "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            self._db.executemany(query, entry_rows(page, first))
        keys, names = _lookup_rows(draft.names, first)
        self._db.executemany("INSERT INTO page_keys VALUES (?, ?)", keys)
        self._db.executemany("INSERT INTO names VALUES (?, ?, ?)", names)

    def _add_passages(self, draft: PageDraft, first: int) -> Iterator[tuple[int, ...]]:
        """Store a page's passages, and yield their ROWs."""
        path = draft.page.path
        folder = entity_id(path.rpartition("/")[0]) & 0xFFFF
        for place, passage in enumerate(draft.page.passages):
            row, parts, digest = first + place, draft.parts[place], draft.digests[place]
            links = [
                (k.target, k.style, k.relation, parts.at(k.offset), k.label) for k in passage.links
            ]
            heading = _HEADING_JOINER.join(passage.heading)
            texts = (
                passage.text,
                pack_plain(passage.plain, passage.text),
                _json(links),
                _json(passage.tags),
            )
            self._db.execute(
                "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (row, first, digest, heading, *passage.lines, *texts),
            )
            if keys := {(key, row) for link in passage.links for key in link_keys(link, path)}:
                self._db.executemany("INSERT INTO link_keys VALUES (?, ?)", keys)
            counts = parts.term_counts(path)
            self.postings.add(row, counts | parts.stem_counts())
            unseen = _unseen_terms(draft.page, place) - counts.keys()
            self.postings.add(row, {UNSEEN + term: 1 << PARTS for term in unseen})
            sizes = (
                min(size, 0xFFFF) for size in _sizes(passage, counts, _is_only_tags(draft.page))
            )
            yield digest, 0, first, entity_id(f"{place} {path}") >> 31, 0, *sizes, folder


def _unseen_terms(page: Page, place: int) -> set[str]:
    """Give the terms of a passage's markup. The first also has the page's loose lines and name."""
    if page.kind:
        return set()  # An entry's markup is its id and its fields.
    passage = page.passages[place]
    loose = [] if place else [page.path, *(line for _, line in page.loose_lines)]
    return unseen_terms("\n".join([passage.text, *loose]), passage.plain)


def _is_only_tags(page: Page) -> bool:
    """Tell whether a note holds nothing but a `tags` property, as one from a template may."""
    return len(page.passages) == 1 and bool(re.fullmatch(r"(?i)tags?: .*", page.passages[0].plain))


def _sizes(passage: Passage, counts: Mapping[str, int], is_empty: bool) -> tuple[int, ...]:
    """Give the fields of ROW from `length` to `links`."""
    length = in_title = in_text = 0
    for packed in counts.values():
        length += packed >> PARTS
        in_title += packed >> TITLE & 1
        in_text += (packed >> PARTS) * bool(packed & _SENTENCES)
    stop_words = sum(counts[word] >> PARTS for word in counts.keys() & STOP_WORDS)
    return length, in_title, 0 if is_empty else in_text, stop_words, len(passage.links)


@contextmanager
def updating(folder: Path, header: Header) -> Iterator[Writer]:
    """Change an index in place."""
    with closing(connect(folder / DATABASE, "mode=rw")) as db:
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536; BEGIN IMMEDIATE")
        writer = Writer(db, folder, header)
        yield writer
        writer.commit()


@contextmanager
def rebuilding(layout: Layout, header: Header, copy_of: Path | None = None) -> Iterator[Writer]:
    """Fill a new index beside the old one, which answers until the new one is whole.

    With `copy_of`, it starts with the database of the index in that folder, and empty arrays.
    """
    _remove_unused(layout)
    folder = layout.cache / f"index-{os.urandom(4).hex()}"
    try:
        folder.mkdir()
        with closing(connect(folder / DATABASE, "mode=rwc")) as db:
            # Nobody reads this database yet, so it needs no log until it is done. Edges arrive in
            # no order, so the page cache may grow to hold those of a large vault.
            if copy_of is not None:
                with closing(connect(copy_of / DATABASE, "mode=ro")) as source:
                    source.backup(db)
            start = "DELETE FROM meta" if copy_of else TABLES
            db.executescript(
                f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL;
                    PRAGMA cache_size = -400000; BEGIN; {start}"""
            )
            db.execute("INSERT INTO meta VALUES (?, ?)", (header.dump(), b""))
            writer = Writer(db, folder, header)
            yield writer
            writer.commit()
            db.execute("PRAGMA journal_mode = WAL")
        # After a power cut, `current` must name a folder that is all there.
        sync_folder(folder)
        sync_folder(layout.cache)
        write_atomically(layout.current, folder.name.encode())
        sync_folder(layout.cache)
    finally:
        _remove_unused(layout)


def finish_writing(layout: Layout, folder: Path) -> None:
    """Checkpoint the log, seal the index in `folder` and delete unused ones.

    Call it before releasing the write lock, with no snapshot of this process open.
    """
    # A reader or a full disk may keep the log from being emptied. The next writer tries again.
    with (
        suppress(sqlite3.OperationalError),
        closing(connect(folder / DATABASE, "mode=rw")) as db,
    ):
        db.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
    seal(folder)
    _remove_unused(layout)


def _remove_unused(layout: Layout) -> None:
    """Delete old indexes and temporary files.

    Windows cannot delete a file that a reader holds open, so the next writer tries again.
    """
    current = layout.current.read_bytes() if layout.current.exists() else b""
    for folder in layout.indexes():
        if os.fsencode(folder.name) != current:
            shutil.rmtree(folder, ignore_errors=True)
            if folder.exists():
                gc.collect()  # A snapshot that nobody uses may still have its arrays mapped.
                shutil.rmtree(folder, ignore_errors=True)
    for draft in layout.cache.glob(f".*{TEMP_SUFFIX}"):
        draft.unlink()


class _PostingsWriter:
    """Appends postings. Readers skip those of dead passages, so their counts stay exact."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._block = 0
        self._entries: defaultdict[str, array[int]] = defaultdict(lambda: array("Q"))

    def add(self, passage: int, counts: Mapping[str, int]) -> None:
        """Add a passage's terms, as `Parts.term_counts` gives them. Ids must rise."""
        if passage // POSTINGS_BLOCK != self._block:
            self.flush()
            self._block = passage // POSTINGS_BLOCK
        entries = self._entries
        for term, packed in counts.items():
            entries[term].append((packed & 0xFFFFFFFF) << 32 | passage)

    def flush(self) -> None:
        """Write out what was added."""
        self._db.executemany(
            """INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT (term, block)
               DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)""",
            ((term, self._block, self._entries[term].tobytes()) for term in sorted(self._entries)),
        )
        self._entries.clear()

    def passages_with_all(self, terms: Iterable[str]) -> list[int]:
        """List the passages, dead or alive, that hold every one of these terms."""
        held = None
        for term in sorted(set(terms), key=len, reverse=True):
            blocks = self._db.execute("SELECT entries FROM postings WHERE term = ?", (term,))
            ids = np.frombuffer(b"".join(blob for (blob,) in blocks), POSTING)["passage"]
            held = ids if held is None else held[np.isin(held, ids)]
            if not len(held):
                break
        return [] if held is None else list(held.tolist())


def mention_keys(page: PageNames) -> set[str]:
    """Give all the keys by which running text names a page."""
    return {spelling for key in page_names(page) for spelling in spellings(key)}


def _lookup_rows(
    page: PageNames, row: int
) -> tuple[list[tuple[str, int]], list[tuple[str, str, int]]]:
    """Give a page's rows of `page_keys` and of `names`."""
    keys = [(key, row) for key in page_keys(page.path, page.title, page.aliases)]
    return keys, [(max(terms(key), key=len), key, row) for key in mention_keys(page)]
