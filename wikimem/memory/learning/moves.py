"""Keeps the digest's pages pointing at the index's, wherever they have moved."""

import sqlite3

from wikimem.memory.learning.events import Move
from wikimem.memory.learning.recognition import ALIKE, Recogniser
from wikimem.store.learned import LOST
from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot

_FRESH = 0.8
"""A page that holds less of its mark is marked anew, while it can still be told."""


def follow(db: sqlite3.Connection, index: Snapshot, since: int) -> list[Move]:
    """Give each page its row in the index, and list the moves that this came upon.

    The index's rows before `since` were there the last time. A page with no row is new to this.
    """
    known = db.execute("SELECT id, path, mark, row FROM pages ORDER BY id").fetchall()
    query = f"SELECT path, id FROM pages WHERE path {AMONG}"
    rows: dict[str, int] = dict(index.select(query, [page[1] for page in known]))
    changed = [page for page in known if not since or rows.get(page[1], "") != page[3]]
    recogniser, moves = Recogniser(index), []
    likeness = {
        page: recogniser.likeness(mark, path) if path in rows else 0
        for page, path, mark, _ in changed
    }
    # A page that is still itself is no other's new place, unless it was judged only after the move.
    owners = {path: page for page, path, _, _ in known if likeness.get(page, 1) >= ALIKE}
    for page, path, mark, _ in changed:
        place: str | None = path if path in rows else None
        if likeness[page] < ALIKE:
            found = recogniser.find(path, mark, since)
            place = found if found and owners.get(found, page) >= page else place
        if place and (place != path or likeness[page] < _FRESH):
            moves.append(move := Move(path, mark, place, recogniser.mark(place)))
            apply(db, move)
        row = index.page_ids([place])[0] if place else LOST
        db.execute("UPDATE pages SET row = ? WHERE id = ?", (row, page))
    return moves


def apply(db: sqlite3.Connection, move: Move) -> None:
    """Note a move. The mark makes it harmless to do so twice, even if two pages swapped names."""
    query = "UPDATE pages SET path = ?3, mark = ?4, row = NULL WHERE path = ?1 AND mark = ?2"
    db.execute(query, move)
