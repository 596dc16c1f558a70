"""Gathers file events into bursts. An event only says where to look: the disk is what counts."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from wikimem.report import log
from wikimem.vault.ignore import IGNORE_FILES, NOTE_SUFFIXES

SETTLE, MAX_SETTLE = 0.1, 2.0
"""Seconds: a burst is over once events pause for the first, or have gone on for the second."""

EVERYTHING = ""
"""The path of the vault itself."""

_WRITES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]


class Touched(events.FileSystemEventHandler):
    """The paths that events have named."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self._paths: set[str] = set()
        self._first = self._last = 0.0

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Note the paths that could matter. This runs on the observer's thread."""
        for named in filter(None, (event.src_path, event.dest_path)):
            path = os.path.relpath(os.fsdecode(named), self._root).replace(os.sep, "/")
            folder, _, name = path.rpartition("/")
            if "/." in f"/{folder}":
                continue
            if name == "." or name in IGNORE_FILES:
                self._add(EVERYTHING)
            elif name[0] != "." and (event.is_directory or name.lower().endswith(NOTE_SUFFIXES)):
                # SQLite takes no name that is not Unicode.
                self._add(path if path.isprintable() else EVERYTHING)

    def settled(self) -> set[str]:
        """Take the paths of a burst of events, once it is over."""
        with self._lock:
            if time.monotonic() < min(self._last + SETTLE, self._first + MAX_SETTLE):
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


@contextmanager
def observing(root: Path, touched: Touched) -> Iterator[bool]:
    """Send the vault's events to `touched`, and say whether the system gives any."""
    observer = Observer()
    try:
        observer.schedule(touched, str(root), recursive=True, event_filter=_WRITES)
        observer.start()
    except OSError as error:
        log.warning("Cannot get file events (%s). Polling instead.", error.strerror or error)
    try:
        yield observer.is_alive()
    finally:
        if observer.is_alive():
            observer.stop()
            observer.join()
