"""Turns file events into updates. An event only says where to look: the disk is what counts."""

import os
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from wikimem.errors import WikimemError
from wikimem.index.changes import Changes
from wikimem.report import log
from wikimem.vault.discovery import scan
from wikimem.vault.ignore import IGNORE_FILES, NOTE_SUFFIXES

SETTLE, MAX_SETTLE = 0.1, 2.0
"""Seconds: an update starts once events pause for the first, or have gone on for the second."""

POLL, SWEEP = 0.5, 5.0
"""Seconds between scans of the whole vault: without events, and as a check on them."""

SCAN_SHARE = 0.05
"""A large vault is scanned less often, so that scanning takes at most this share of the time."""

RETRY = 5.0

_TICK = 0.02
_WRITES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
_EVERYTHING = ""

Update = Callable[[Collection[str] | None], None]
"""Indexes what is at or under some paths, or with None the whole vault."""


class _Touched(events.FileSystemEventHandler):
    """The paths that events have named."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self._paths: set[str] = set()
        self._first = self._last = 0.0

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        for named in filter(None, (event.src_path, event.dest_path)):
            path = os.path.relpath(os.fsdecode(named), self._root).replace(os.sep, "/")
            if path == "." or path.rpartition("/")[2] in IGNORE_FILES:
                if not path.startswith(".wikimem/"):
                    self._add(_EVERYTHING)
            elif "/." not in f"/{path}" and (
                event.is_directory or path.lower().endswith(NOTE_SUFFIXES)
            ):
                self._add(path)

    def settled(self) -> set[str]:
        """Take the paths of a burst of events, once it is over."""
        with self._lock:
            now = time.monotonic()
            if now < min(self._last + SETTLE, self._first + MAX_SETTLE):
                return set()
            paths, self._paths = self._paths, set()
            return paths

    def __bool__(self) -> bool:
        return bool(self._paths)

    def _add(self, path: str) -> None:
        with self._lock:
            self._last = time.monotonic()
            if not self._paths:
                self._first = self._last
            self._paths.add(path)


class _Sweeper:
    """Scans the vault now and then, for the changes that no event told of."""

    def __init__(self, root: Path, polling: bool) -> None:
        self._root, self.polling = root, polling
        self._stamps = scan(root).stamps
        self._told: set[str] = set()
        self.due = time.monotonic() + (POLL if polling else SWEEP)

    def told(self, paths: Collection[str]) -> None:
        self._told.update(paths)

    def untold(self) -> set[str]:
        """Give the files that changed since the last sweep with no event on them or a parent."""
        began = time.monotonic()
        self.due = began + RETRY
        before, self._stamps = self._stamps, scan(self._root).stamps
        pause = max(POLL if self.polling else SWEEP, (time.monotonic() - began) / SCAN_SHARE)
        self.due, told, self._told = began + pause, self._told, set()
        changes = Changes.between(before, self._stamps)
        return {path for path in (*changes.stamps, *changes.gone) if not _under(path, told)}


def watch(root: Path, update: Update, stop: threading.Event) -> None:
    """Index the vault, then follow it until `stop` is set. Only the first update may fail it."""
    touched = _Touched(root)
    observer = _observe(root, touched)
    try:
        sweeper = _Sweeper(root, polling=observer is None)
        update(None)
        failure = ""
        while not stop.wait(RETRY if failure else _TICK):
            try:
                paths = touched.settled() or _sweep(sweeper, touched)
                sweeper.told(paths)
                if paths or failure:
                    update(None if failure or _EVERYTHING in paths else paths)
                failure = ""
            except Exception as error:  # The watcher outlives any one update.
                message = str(error) if isinstance(error, WikimemError) else repr(error)
                if message != failure:
                    log.warning("An update failed, and will be tried again: %s", message)
                failure = message
    finally:
        if observer is not None:
            observer.stop()
            observer.join()


def _observe(root: Path, touched: _Touched) -> BaseObserver | None:
    observer = Observer()
    try:
        observer.schedule(touched, str(root), recursive=True, event_filter=_WRITES)
        observer.start()
    except OSError as error:
        log.warning("Cannot get file events (%s). Polling instead.", error.strerror or error)
        return None
    return observer


def _sweep(sweeper: _Sweeper, touched: _Touched) -> set[str]:
    if touched or time.monotonic() < sweeper.due:
        return set()
    untold = sweeper.untold()
    if untold and not sweeper.polling:
        time.sleep(SETTLE)  # The event may just be on its way.
        if not touched:
            log.warning("Notes changed with no file event, as on a network mount. Polling too.")
            sweeper.polling, sweeper.due = True, time.monotonic() + POLL
    return untold


def _under(path: str, parents: Collection[str]) -> bool:
    while path and path not in parents:
        path = path.rpartition("/")[0]
    return path in parents
