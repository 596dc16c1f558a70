"""Follows a vault by its file events, and by sweeps for the changes that no event told of."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from wikimem.errors import WikimemError
from wikimem.index.freshness import survey
from wikimem.index.indexer import Indexer
from wikimem.progress import log
from wikimem.reports import IndexReport
from wikimem.store.reader import Reader
from wikimem.store.schema import NoIndexError
from wikimem.vault.discovery import IGNORE_FILES, NOTE_SUFFIXES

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


POLL, SWEEP = 0.5, 5.0
"""Seconds between scans of the whole vault: without events, and as a check on them."""

SCAN_SHARE = 0.05
"""A large vault is scanned less often, so that scanning takes at most this share of the time."""

RETRY = 5.0

_TICK = 0.02


def watch(indexer: Indexer, updated: Callable[[IndexReport], None], stop: threading.Event) -> None:
    """Index the vault, then follow it until `stop` is set. Only the first update may fail it."""
    touched = Touched(indexer.layout.root)
    with observing(indexer.layout.root, touched) as has_events:
        updated(indexer.index())
        follower, failure = _Follower(indexer, touched, polling=not has_events), ""
        while not stop.wait(RETRY if failure else _TICK):
            try:
                if report := indexer.index() if failure else follower.step():
                    updated(report)
                failure = ""
            except BrokenPipeError:  # Nobody is listening any more.
                raise
            except Exception as error:  # The watcher outlives any one update.
                message = str(error) if isinstance(error, WikimemError) else repr(error)
                if message != failure:
                    log.warning("An update failed, and will be tried again: %s", message)
                failure = message


class _Follower:
    def __init__(self, indexer: Indexer, touched: Touched, polling: bool) -> None:
        self._indexer, self._touched, self._polling = indexer, touched, polling
        self._swept, self._cost = time.monotonic(), 0.0

    def step(self) -> IndexReport | None:
        """Make the update that is due, if one is."""
        if paths := self._touched.settled():
            return self._indexer.index(paths=paths)
        pause = max(POLL if self._polling else SWEEP, self._cost / SCAN_SHARE)
        if self._touched or time.monotonic() < self._swept + pause:
            return None
        if (untold := self._sweep()) is None:
            return None
        if untold and EVERYTHING not in untold and not self._polling:
            time.sleep(SETTLE)  # The event may just be on its way.
            if self._touched:
                return None
            log.warning("Notes changed with no file event, as on a network mount. Polling too.")
            self._polling = True
        return self._indexer.index(paths=untold)

    def _sweep(self) -> Collection[str] | None:
        """Compare the index itself with the disk. Give None if there is nothing to do."""
        began = time.monotonic()
        try:
            # A reader that stayed open would keep a replaced index on the disk.
            with closing(Reader(self._indexer.layout)) as reader:
                changes, due = survey(reader)
            return changes.paths if due else None
        except NoIndexError:
            return [EVERYTHING]
        finally:
            self._swept = time.monotonic()
            self._cost = self._swept - began
