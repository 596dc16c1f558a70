"""Opens the digest of the journal's feedback, and brings it up to date."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from xxhash import xxh32_intdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.feedback.events import spelt
from wikimem.feedback.replay import follow, replay
from wikimem.progress import log
from wikimem.store.feedback_db import TABLES, VERSION, FeedbackDigest
from wikimem.store.journal import Event
from wikimem.store.layout import refuse_links, write_atomically
from wikimem.store.schema import connect
from wikimem.store.snapshot import Snapshot

_ENDING = 256
"""Bytes at the end of a file, by which a longer one is known to be the same with more lines."""

_HELD: WeakKeyDictionary[Engine, FeedbackDigest] = WeakKeyDictionary()
"""Digests that were brought up to date in memory. On a read-only vault there is no other."""


class State(NamedTuple):
    """What a digest was made from."""

    version: int
    sizes: dict[str, int]
    """Of the journal's files."""
    endings: dict[str, int]
    folder: str
    """Of the index."""
    rows: int
    live_rows: int


def current_digest(engine: Engine, index: Snapshot, *, save: bool = True) -> FeedbackDigest:
    """Give the digest of the journal as it is, inside `Engine.read`. It waits for nobody."""
    sizes = dict(engine.journal.sizes("feedback"))
    endings = {name: ending(engine.layout.journal / name, size) for name, size in sizes.items()}
    now = State(VERSION, sizes, endings, index.folder.name, len(index.alive), index.passage_count)

    def renewed(old: tuple[FeedbackDigest, State] | None) -> FeedbackDigest:

        _HELD.pop(engine, None)
        digest = renew(engine, index, old, now, save)
        if save:
            _HELD[engine] = digest
        return digest

    held = _HELD.get(engine)
    if held is not None and _state(held) == now:
        return held
    with suppress(sqlite3.Error, ValueError, TypeError):
        if held is None and not (file := engine.layout.learned).is_symlink():
            held = FeedbackDigest(connect(file, "immutable=1"), cache(lambda: renewed(None)))
        if held is not None:
            return held if (state := _state(held)) == now else renewed((held, state))
    return renewed(None)


def ending(file: Path, size: int) -> int:
    """Hash the end of a file as it was at some size. Give -1 if a line was unfinished there."""
    with suppress(OSError), file.open("rb") as opened:
        last = opened.read(size - opened.seek(max(size - _ENDING, 0)))
        return xxh32_intdigest(last) if last.endswith(b"\n") or not size else -1
    return -1


def _state(digest: FeedbackDigest) -> State:
    [(state,)] = digest.db.execute("SELECT state FROM meta")
    return State(*json.loads(state))


_LONG = 5_000_000
"""Bytes of journal that take a second or so to replay."""


def renew(
    engine: Engine,
    index: Snapshot,
    old: tuple[FeedbackDigest, State] | None,
    now: State,
    save: bool,
) -> FeedbackDigest:
    """Go on from an old digest if the journal has only grown since, and else replay all of it."""
    digest = FeedbackDigest(db := sqlite3.connect(":memory:", check_same_thread=False))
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


def _sequel(
    engine: Engine, digest: FeedbackDigest, old: State, now: State
) -> Iterable[Event] | None:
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
