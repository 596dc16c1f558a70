"""Gives each scope a view of the index in which the pages of all others do not exist."""

import hashlib
import re
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np

from wikimem.errors import WikimemError
from wikimem.store.schema import Database
from wikimem.store.snapshot import Snapshot

MAX_SCOPE = 200
"""Characters in a scope's name."""

# Each of these stands in for the table of its name, so that no query has to remember the scope.
_TABLES = """WITH
pages AS NOT MATERIALIZED (SELECT * FROM main.pages WHERE scope IN ('', '{0}')),
passages AS NOT MATERIALIZED (SELECT * FROM main.passages AS own
    WHERE EXISTS (SELECT 1 FROM pages WHERE id = own.page)),
entries AS NOT MATERIALIZED (SELECT * FROM main.entries AS own
    WHERE EXISTS (SELECT 1 FROM passages WHERE id = own.passage)),
links AS NOT MATERIALIZED (SELECT * FROM main.links AS own
    WHERE EXISTS (SELECT 1 FROM pages WHERE id = own.page)
    AND (target = '' OR EXISTS (SELECT 1 FROM pages WHERE path = own.target)))
"""


def scope_key(name: str | None) -> str:
    """Spell a scope for files and pages. Names that differ in any way get different keys."""
    if name is None:
        return ""
    if not name.strip() or len(name) > MAX_SCOPE:
        raise WikimemError(f"A scope's name has 1 to {MAX_SCOPE} characters. Give one, or none.")
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:12]
    return "-".join([*re.findall("[a-z0-9]+", name.lower()[:32]), digest])


def within_scope(index: Snapshot, key: str) -> Snapshot:
    """Hide the pages of every scope but one. With no key, hide those of all."""
    query = "SELECT id, size FROM pages WHERE kind != '' AND scope != '' AND scope != ?"
    if not (others := index.select(query, key)):
        return index
    hidden = np.concatenate([np.arange(first, first + size) for first, size in others])
    return index.hiding(hidden, _ScopedDatabase(index.database, _TABLES.format(key)))


@dataclass(frozen=True, slots=True)
class _ScopedDatabase:
    database: Database
    tables: str

    def execute(self, query: str, values: Any = (), /) -> sqlite3.Cursor:
        return self.database.execute(self.tables + query, values)
