"""Keeps an index up to date from file events, with periodic scans for changes that raise none."""

import os
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from wikimem.errors import WikimemError
from wikimem.index.freshness import find_work
from wikimem.index.indexer import Indexer
from wikimem.progress import log
from wikimem.reports import IndexReport
from wikimem.store.reader import Reader
from wikimem.store.schema import NoIndexError
from wikimem.vault.discovery import IGNORE_FILES, PAGE_SUFFIXES

_QUIET_SECONDS = 0.1
"""A burst of events is over once they pause for this long."""

_MAX_BURST_SECONDS = 2.0
"""A burst that never pauses is indexed after this long."""

_WHOLE_VAULT = ""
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

_POLL_SECONDS = 0.5
"""The pause between scans of the whole vault where there are no file events."""

SWEEP = 5.0
"""Seconds between scans where there are events, to catch any that were missed."""

_SCAN_SHARE = 0.05
"""A large vault is scanned less often, so that scanning takes at most this share of the time."""

RETRY = 5.0
"""Seconds before a failed update is tried again."""

_TICK_SECONDS = 0.02
"""How often the loop checks whether an update is due."""


class Backlog:
    """Lets other threads wait until the changes that a watcher has heard of are in the index."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._since: float | None = 0.0
        """When the oldest change that is still to be indexed was heard of."""

    def wait(self) -> bool:
        """Wait a moment at most, and tell whether nothing is left to index."""
        with self._changed:
            left = (self._since or 0) + _MAX_BURST_SECONDS - time.monotonic()
            return self._changed.wait_for(lambda: self._since is None, max(left, 0))

    def grow(self) -> None:
        """Note that there is work to do."""
        with self._changed:
            self._since = time.monotonic() if self._since is None else self._since

    def clear_unless(self, waiting: object) -> None:
        """Note that the work is done, unless more is `waiting`."""
        with self._changed:
            if not waiting:
                self._since = None
                self._changed.notify_all()


def watch(
    indexer: Indexer,
    updated: Callable[[IndexReport], None],
    stop: threading.Event,
    backlog: Backlog | None = None,
) -> None:
    """Index the vault, then keep it indexed until `stop` is set. Only the first update raises."""
    touched = _TouchedPaths(indexer.layout.root, backlog := backlog or Backlog())
    with _observing(indexer.layout.root, touched) as has_events:
        updated(indexer.index())
        scheduler, failure = _Scheduler(indexer, touched, polling=not has_events), ""
        while not stop.wait(RETRY if failure else _TICK_SECONDS):
            try:
                if report := indexer.index() if failure else scheduler.step():
                    updated(report)
                failure = ""
                backlog.clear_unless(scheduler)
            except BrokenPipeError:  # Nobody is listening any more.
                raise
            except Exception as error:  # The watcher outlives any one update.
                message = str(error) if isinstance(error, WikimemError) else repr(error)
                if message != failure:
                    log.warning("An update failed, and will be tried again: %s", message)
                failure = message


class _TouchedPaths(events.FileSystemEventHandler):
    """Collects the paths that file events name."""

    def __init__(self, root: Path, backlog: Backlog) -> None:
        self._root, self._backlog, self._lock = root, backlog, threading.Lock()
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
                self._add(_WHOLE_VAULT)
            elif name[0] != "." and (event.is_directory or name.lower().endswith(PAGE_SUFFIXES)):
                # SQLite takes no name that is not Unicode.
                self._add(path if path.isprintable() else _WHOLE_VAULT)

    def take_settled(self) -> set[str]:
        """Take the paths of a burst of events, once it is over."""
        with self._lock:
            if time.monotonic() < min(
                self._last + _QUIET_SECONDS, self._first + _MAX_BURST_SECONDS
            ):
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
        self._backlog.grow()


@contextmanager
def _observing(root: Path, touched: _TouchedPaths) -> Iterator[bool]:
    """Send the vault's events to `touched`. Yields False if the system cannot provide events."""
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


class _Scheduler:
    """Decides when to update: after a burst of events, or when a scan finds changes."""

    def __init__(self, indexer: Indexer, touched: _TouchedPaths, polling: bool) -> None:
        self._indexer, self._touched, self._polling = indexer, touched, polling
        self._swept, self._cost = time.monotonic(), 0.0

    def __bool__(self) -> bool:
        """Tell whether a change may be waiting. With no events, that is always so."""
        return self._polling or bool(self._touched)

    def step(self) -> IndexReport | None:
        """Make the update that is due, if one is."""
        if paths := self._touched.take_settled():
            return self._indexer.index(paths=paths)
        pause = max(_POLL_SECONDS if self._polling else SWEEP, self._cost / _SCAN_SHARE)
        if self._touched or time.monotonic() < self._swept + pause:
            return None
        if (unreported := self._sweep()) is None:
            return None
        if unreported and _WHOLE_VAULT not in unreported and not self._polling:
            time.sleep(_QUIET_SECONDS)  # The event may just be on its way.
            if self._touched:
                return None
            log.warning("Notes changed with no file event, as on a network mount. Polling too.")
            self._polling = True
        return self._indexer.index(paths=unreported)

    def _sweep(self) -> Collection[str] | None:
        """Compare the index itself with the disk. Give None if there is nothing to do."""
        began = time.monotonic()
        try:
            # A reader that stayed open would keep a replaced index on the disk.
            with closing(Reader(self._indexer.layout)) as reader:
                changes, due = find_work(reader)
            return changes.paths if due else None
        except NoIndexError:
            return [_WHOLE_VAULT]
        finally:
            self._swept = time.monotonic()
            self._cost = self._swept - began
