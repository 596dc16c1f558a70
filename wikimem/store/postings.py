"""Writes the inverted index: for each term, the passages that hold it."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from wikimem.store.schema import POSTING, POSTINGS_BLOCK


class PostingsWriter:
    """Appends only. A reader drops the entries of dead passages, so its counts stay exact."""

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

    def holding_all(self, terms: Iterable[str]) -> list[int]:
        """List the passages, dead or alive, that hold every one of these terms."""
        held = None
        for term in sorted(set(terms), key=len, reverse=True):
            blocks = self._db.execute("SELECT entries FROM postings WHERE term = ?", (term,))
            ids = np.frombuffer(b"".join(blob for (blob,) in blocks), POSTING)["passage"]
            held = ids if held is None else held[np.isin(held, ids)]
            if not len(held):
                break
        return [] if held is None else list(held.tolist())
