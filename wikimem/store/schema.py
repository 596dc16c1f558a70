"""The tables of the index, and how its database is opened."""

import json
import re
import sqlite3
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from wikimem.errors import WikimemError

VERSION = 8
"""Raise it with any change to these tables, or to how notes are read, split or sketched."""

DATABASE = "index.sqlite"

DAMAGED = "The index is damaged."

AMONG = "IN (SELECT value FROM json_each(?))"
"""Tests a column against a list of any length, bound as one JSON array."""

PLAIN = "unpack_plain(packed_plain, text)"
"""Selects what a reader sees of a passage. It is stored as its difference from the Markdown."""

HAS_TRIPLES = "instr(labels, char(9))"
"""Tests a row of `refs`: only the line of a triple holds a tab."""

POSTING = np.dtype([("passage", "<u4"), ("mask", "<u2"), ("count", "<u2")])
POSTINGS_BLOCK = 1 << 14
"""Passages in one row of postings. An edit rewrites one row a term, whatever the vault's size."""

UNSEEN = " "
"""Starts the postings of a term that only a passage's markup holds, as an address's words do.

Exact matching reads them, and ranking does not.
"""

ANCHOR = np.dtype([("term", "<u4"), ("pages", "<u4")])
"""The hash of a term in the labels of links to a page, and how many pages use it there."""

HUB = 300
"""An entity in more passages than this says nothing of any, and leads only to its own pages."""

# A page's id is that of its first passage, and its other passages follow it. Ids are never reused:
# a changed page is added anew, and its old passages are marked dead until the next compaction.
TABLES = """
CREATE TABLE meta (header TEXT, alive BLOB);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, skipped TEXT) WITHOUT ROWID;
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, title TEXT, size INT, fingerprint INT,
    embedded INT, aliases TEXT, tags TEXT, properties TEXT, kind TEXT, loose_lines TEXT,
    scope TEXT
);
CREATE INDEX unembedded ON pages (path) WHERE NOT embedded;
CREATE INDEX memory_pages ON pages (scope, path, size) WHERE kind != '';
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, page INT, digest INT, heading TEXT, first_line INT, last_line INT,
    text TEXT, packed_plain BLOB, links TEXT, tags TEXT
);
CREATE INDEX digests ON passages (digest);
-- The passages of memory pages: see `entries.py`.
CREATE TABLE entries (
    passage INTEGER PRIMARY KEY, id TEXT, kind TEXT, archived TEXT, date TEXT, until TEXT,
    speaker TEXT, fields TEXT
);
CREATE INDEX entry_ids ON entries (id);
-- The days, as ordinals, that a note's properties, name or headings date a passage to.
CREATE TABLE dates (passage INTEGER PRIMARY KEY, first_day INT, last_day INT);
CREATE INDEX days ON dates (first_day, last_day);
CREATE TABLE postings (term TEXT, block INT, entries BLOB, UNIQUE (term, block));

-- What a link can call a page, and which links to resolve again when such a page comes or goes.
CREATE TABLE page_keys (key TEXT, page INT, PRIMARY KEY (key, page)) WITHOUT ROWID;
CREATE TABLE link_keys (key TEXT, passage INT, PRIMARY KEY (key, passage)) WITHOUT ROWID;
-- What running text can call a page, filed under one of the name's terms.
CREATE TABLE names (term TEXT, key TEXT, page INT, PRIMARY KEY (term, key, page)) WITHOUT ROWID;

CREATE TABLE links (
    passage INT, page INT, name TEXT, relation TEXT, target TEXT,
    PRIMARY KEY (passage, name, relation, target)
) WITHOUT ROWID;
-- The graph from both sides: packed arrays by passage and by page, and rows by entity.
CREATE TABLE refs (passage INTEGER PRIMARY KEY, array BLOB, labels TEXT);
CREATE TABLE page_links (page INTEGER PRIMARY KEY, array BLOB);
CREATE TABLE members (
    entity INT, passage INT, page INT, own INT, anchor TEXT, PRIMARY KEY (entity, passage)
) WITHOUT ROWID;
-- `members`, summed up for asking.
CREATE TABLE entities (id INTEGER PRIMARY KEY, pages INT, owners BLOB, passages BLOB, anchors BLOB);
"""

_DAMAGE_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
)


class Database(Protocol):
    """What reading needs of a connection."""

    def execute(self, query: str, values: Any = ..., /) -> sqlite3.Cursor:
        """Run a query."""


class NoIndexError(WikimemError):
    """The cache is missing, damaged or from another version, and has to be built."""


@dataclass(frozen=True, slots=True)
class Header:
    """What an index was made with, and how much of each array file belongs to it."""

    dialect: str
    encoder: str
    identity: str
    """The encoder's identity. Empty if the index was made without an encoder."""
    width: int
    version: int = VERSION
    passages: int = 0
    """Dead ones included."""
    words: int = 0
    checksum: int = 0
    """A hash of a sample of the arrays, checked whenever they are opened."""
    crcs: list[int] = field(default_factory=list)
    """The CRC of each whole array file, if known."""
    triples: str = ""
    """The stamp of the file of triples, as it was when the graph was last compared with it."""
    awaits_vectors: bool = False
    """Whether this is the first stage of a new index, which has only keywords and links."""

    def dump(self) -> str:
        """Serialise to JSON, for the `meta` table."""
        return json.dumps(asdict(self))

    @classmethod
    def load(cls, text: str) -> "Header":
        """Parse what `dump` wrote, or raise `NoIndexError`."""
        try:
            fields = json.loads(text)
            if fields["version"] != VERSION:
                raise NoIndexError("The index was made by another version of wikimem.")
            return cls(**fields)
        except (ValueError, TypeError, KeyError) as error:
            raise NoIndexError(DAMAGED) from error


def anchor_hash(term: str) -> int:
    """Give the `term` of an ANCHOR record."""
    return zlib.crc32(term.encode())


def connect(path: Path, options: str) -> sqlite3.Connection:
    """Open a database with explicit transactions. `options` is the query of SQLite's URI."""
    # SQLite takes no host in a URI, so that of a network share goes into the path.
    uri = re.sub(r"^file://(?=[^/])", "file:////", path.as_uri())
    db = sqlite3.connect(
        f"{uri}?{options}", uri=True, isolation_level=None, check_same_thread=False
    )

    db.create_function("unpack_plain", 2, _unpack_plain, deterministic=True)
    return db


def pack_plain(plain: str, text: str) -> bytes:
    """Deflate a passage's plain text, with its Markdown for the dictionary."""
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS, zdict=text.encode())
    return packer.compress(plain.encode()) + packer.flush() if plain else b""


def _unpack_plain(packed: bytes, text: str) -> str:
    return zlib.decompressobj(-zlib.MAX_WBITS, text.encode()).decompress(packed).decode()


def is_damage(error: sqlite3.Error) -> bool:
    """Tell a broken database from a full disk, a missing permission or the like."""
    # Python's own errors, such as text that is not UTF-8, carry no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    return code in _DAMAGE_CODES


def is_intact(db: Database) -> bool:
    """Read a whole database, and tell whether its structure holds."""
    return bool(db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)])
