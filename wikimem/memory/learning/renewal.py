"""Brings the digest up to date in memory, and then puts it in the cache if that can be written."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.memory.learning.digest import State, ending
from wikimem.memory.learning.events import spelt
from wikimem.memory.learning.moves import follow
from wikimem.memory.learning.replay import replay
from wikimem.report import log
from wikimem.store.journal import Event
from wikimem.store.layout import refuse_links, write_atomically
from wikimem.store.learned import TABLES, Digest
from wikimem.store.snapshot import Snapshot

_LONG = 5_000_000
"""Bytes of journal that take a second or so to replay."""


def renew(
    engine: Engine, index: Snapshot, old: tuple[Digest, State] | None, now: State, save: bool
) -> Digest:
    """Go on from an old digest if the journal has only grown since, and else replay all of it."""
    digest = Digest(db := sqlite3.connect(":memory:", check_same_thread=False))
    if old is not None and (events := _sequel(engine, *old, now)) is not None:
        old[0].db.backup(db)
        since = old[1].rows if old[1].folder == now.folder else 0
    else:
        if sum(now.sizes.values()) > _LONG:
            log.info("Replaying all feedback from the journal. This takes a while.")
        db.executescript(f"{TABLES} INSERT INTO meta VALUES ('', '', 0);")
        events, since = engine.journal.read("feedback", {}, now.sizes), 0
    replay(db, events)
    moves = follow(db, index, since)
    db.execute("UPDATE meta SET state = ?", (json.dumps(now),))
    db.commit()
    with suppress(OSError, WikimemError):
        if save and moves:
            # From now on the page is known by its new path, however much it is edited.
            engine.journal.append("feedback", map(spelt, moves), durable=False)
        if save:
            refuse_links(engine.root, engine.layout.cache)
            write_atomically(engine.layout.learned, db.serialize())
    return digest


def _sequel(engine: Engine, digest: Digest, old: State, now: State) -> Iterable[Event] | None:
    """Give the events since an old state, unless some belong before it or it was rewritten."""
    if old.version != now.version:
        return None
    for name, size in old.sizes.items():
        is_same = (size, old.endings[name]) == (now.sizes.get(name), now.endings.get(name))
        has_grown = now.sizes.get(name, 0) > size and old.endings[name] >= 0
        if not is_same and not (
            has_grown and ending(engine.layout.journal / name, size) == old.endings[name]
        ):
            return None
    events = engine.journal.read("feedback", old.sizes, now.sizes)
    if (first := next(events, None)) is None:
        return ()
    # Another machine's file may arrive late, with words that are not the last.
    [(last,)] = digest.db.execute("SELECT last FROM meta")
    is_late = len(now.sizes) > 1 and first["at"] < last
    return None if is_late else chain([first], events)
