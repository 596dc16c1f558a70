"""Opens the digest, the database that sums up the journal's feedback, and keeps it up to date."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh32_intdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.feedback.events import to_journal
from wikimem.progress import log
from wikimem.store.feedback_db import VERSION, FeedbackDigest, FeedbackWriter
from wikimem.store.journal import Event
from wikimem.store.layout import refuse_symlinks, write_atomically
from wikimem.store.snapshot import Snapshot

_TAIL_BYTES = 256
"""A hash of this much of a file's end tells a file that was appended to from one rewritten."""

_SLOW_REPLAY_BYTES = 5_000_000
"""Bytes of journal that take a second or so to replay."""


class _DigestState(NamedTuple):
    """The state of the journal and the index from which a digest was built."""

    version: int
    sizes: dict[str, int]
    """The size of each file of the journal."""
    tail_hashes: dict[str, int]
    folder: str
    """The name of the index's folder, which changes with each rebuild."""
    rows: int
    live_rows: int


def current_digest(engine: Engine, index: Snapshot, *, save: bool = True) -> FeedbackDigest:
    """Give an up-to-date digest. Call this inside `Engine.read`. It waits for no lock."""
    sizes = dict(engine.journal.sizes("feedback"))
    tails = {name: _tail_hash(engine.layout.journal / name, size) for name, size in sizes.items()}
    now = _DigestState(
        VERSION, sizes, tails, index.folder.name, len(index.alive), index.passage_count
    )

    def updated(old: tuple[FeedbackDigest, _DigestState] | None) -> FeedbackDigest:
        engine.per_thread.feedback_digest = None
        digest = _update(engine, index, old, now, save)
        if save:
            engine.per_thread.feedback_digest = digest
        return digest

    cached = engine.per_thread.feedback_digest
    if cached is not None and _state(cached) == now:
        return cached
    with suppress(sqlite3.Error, ValueError, TypeError):
        if cached is None and not (file := engine.layout.learned).is_symlink():
            cached = FeedbackDigest.open(file, cache(lambda: updated(None)))
        if cached is not None:
            return cached if (state := _state(cached)) == now else updated((cached, state))
    return updated(None)


def _state(digest: FeedbackDigest) -> _DigestState:
    return _DigestState(*digest.state())


def _update(
    engine: Engine,
    index: Snapshot,
    old: tuple[FeedbackDigest, _DigestState] | None,
    now: _DigestState,
    save: bool,
) -> FeedbackDigest:
    """Extend an old digest if the journal has only grown since, and else replay all of it."""
    from wikimem.feedback.replay import locate_pages, replay  # Most questions never need it.

    if old is not None and (events := _new_events(engine, *old, now)) is not None:
        base, state = old
        writer = FeedbackWriter(base)
        since = state.rows if state.folder == now.folder else 0
    else:
        if sum(now.sizes.values()) > _SLOW_REPLAY_BYTES:
            log.info("Replaying all feedback from the journal. This takes a while.")
        writer = FeedbackWriter(None)
        events, since = engine.journal.read("feedback", {}, now.sizes), 0
    replay(writer, events)
    moves = locate_pages(writer, index, since)
    digest = writer.commit(now)
    with suppress(OSError, WikimemError):
        if save and moves:
            # From now on the page is known by its new path, however much it is edited.
            engine.journal.append("feedback", map(to_journal, moves), durable=False)
        if save:
            refuse_symlinks(engine.root, engine.layout.cache)
            write_atomically(engine.layout.learned, writer.serialize())
    return digest


def _new_events(
    engine: Engine, digest: FeedbackDigest, old: _DigestState, now: _DigestState
) -> Iterable[Event] | None:
    """Give the events since an old state. None if a file was rewritten, or an event came late."""
    if old.version != now.version:
        return None
    for name, size in old.sizes.items():
        tail = old.tail_hashes[name]
        is_same = (size, tail) == (now.sizes.get(name), now.tail_hashes.get(name))
        has_grown = now.sizes.get(name, 0) > size and tail >= 0
        if not (is_same or (has_grown and _tail_hash(engine.layout.journal / name, size) == tail)):
            return None
    events = engine.journal.read("feedback", old.sizes, now.sizes)
    if (first := next(events, None)) is None:
        return ()
    # Another machine's file may be synced late, with events older than those already replayed.
    last = digest.last_event_time()
    is_late = len(now.sizes) > 1 and first["at"] < last
    return None if is_late else chain([first], events)


def _tail_hash(file: Path, size: int) -> int:
    """Hash the end of a file as it was at some size. Give -1 if a line was unfinished there."""
    with suppress(OSError), file.open("rb") as opened:
        last = opened.read(size - opened.seek(max(size - _TAIL_BYTES, 0)))
        return xxh32_intdigest(last) if last.endswith(b"\n") or not size else -1
    return -1
