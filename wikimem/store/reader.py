"""Opens the current index for reading, and checks it for damage. A reader waits for no writer.

Verifying a whole index takes seconds, so a writer leaves a seal: the sizes and times of its files.
Only an index that was touched since, as by a sync tool, a copy or a kill, is verified.
"""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.store.array_files import ARRAY_FILES
from wikimem.store.layout import Layout
from wikimem.store.schema import DAMAGED, DATABASE, Header, NoIndexError, connect, is_damage
from wikimem.store.scopes import within_scope
from wikimem.store.snapshot import Snapshot

_SEAL = "seal"


class Reader:
    """Gives snapshots of an index, reusing its connection and mappings until the index changes."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._file: tuple[Path, int] | None = None
        self._db: sqlite3.Connection | None = None
        self._latest: tuple[int, Snapshot] | None = None

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Hold the index as it is now, whatever is written meanwhile."""
        try:
            yield self._begin()
        except sqlite3.Error as error:
            self.close()
            if is_damage(error):
                raise NoIndexError(DAMAGED) from error
            raise self._unusable(error) from error
        finally:
            if self._db is not None:
                self._db.rollback()

    def close(self) -> None:
        """Close the database and drop the mapped arrays."""
        if self._db is not None:
            self._db.close()
        self._file = self._db = None
        self._drop_snapshot()

    def _drop_snapshot(self) -> None:
        if self._latest is not None:
            self._latest[1].release()
        self._latest = None

    def _unusable(self, cause: object) -> WikimemError:
        return WikimemError(
            f"Cannot use the index in {self.layout.cache}: {cause}. "
            "Check the free space and the permissions there, then try again."
        )

    def _begin(self) -> Snapshot:
        try:
            while True:
                folder = self._current()
                try:
                    return self._read(folder)
                except (NoIndexError, sqlite3.Error):
                    # A rebuild may have removed the folder just after its name was read.
                    self.close()
                    if self._current() == folder:
                        raise
        except OSError as error:
            raise self._unusable(error.strerror) from error

    def _current(self) -> Path:
        try:
            name = self.layout.current.read_bytes()
        except FileNotFoundError:
            if self.layout.indexes():
                raise NoIndexError("The index is not complete.") from None
            raise NoIndexError(f"{self.layout.root} has no index.") from None
        if not re.fullmatch(rb"index-\w+", name):
            raise NoIndexError(DAMAGED)
        return self.layout.cache / name.decode()

    def _read(self, folder: Path) -> Snapshot:
        try:
            # A restored backup has the same name, but is another file.
            file = folder, (folder / DATABASE).stat().st_ino
        except (FileNotFoundError, NotADirectoryError):
            raise NoIndexError(DAMAGED) from None
        if self._db is None or file != self._file:
            self.close()
            self._db, live = _open(folder / DATABASE)
            self._file = file if live else None
        self._db.execute("BEGIN")
        [(version,)] = self._db.execute("PRAGMA data_version")
        if self._latest is None or self._latest[0] != version:
            meta = self._db.execute("SELECT header, alive FROM meta").fetchone()
            if meta is None or not isinstance(meta[1], bytes):
                raise NoIndexError(DAMAGED)
            self._drop_snapshot()
            self._latest = version, Snapshot(self._db, folder, Header.load(meta[0]), meta[1])
        return self._latest[1]


class ReaderPool:
    """Lends readers, so that threads read side by side. One thread always gets the same."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._lock = layout, threading.Lock()
        self._idle: list[Reader] = []

    @contextmanager
    def borrowed(self) -> Iterator[Reader]:
        """Hold a reader that no other thread uses."""
        with self._lock:
            reader = self._idle.pop() if self._idle else Reader(self._layout)
        try:
            yield reader
        finally:
            with self._lock:
                for other in self._idle:
                    if other._file != reader._file:
                        other.close()  # It would keep a replaced index on the disk.
                self._idle.append(reader)

    def close(self) -> None:
        """Close those that are not in use."""
        with self._lock:
            for reader in self._idle:
                reader.close()


def _open(path: Path) -> tuple[sqlite3.Connection, bool]:
    """Connect, and say whether the connection will see later writes."""
    db = connect(path, "mode=ro")
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        # SQLite cannot create its shared memory on a read-only or full disk.
        db.close()
    else:
        return db, True
    if not path.with_name(f"{path.name}-wal").exists():
        return connect(path, "immutable=1"), False
    # The log may hold half of the last update. This reads it without shared memory or locks.
    db = connect(path, f"mode=ro&vfs={'win32' if os.name == 'nt' else 'unix'}-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    return db, False


@contextmanager
def snapshot_of(root: Path) -> Iterator[Snapshot]:
    """Open a vault's index for one snapshot, and close it afterwards."""
    with closing(Reader(Layout(root))) as reader, reader.snapshot() as index:
        yield within_scope(index, "")


def check(index: Snapshot) -> None:
    """Raise `NoIndexError` if an index is damaged. One with a valid seal is not read."""
    if not (is_sealed(index.folder) or index.is_sound()):
        raise NoIndexError(DAMAGED)


def is_sealed(folder: Path) -> bool:
    """Tell whether an index's files are as the last writer left them."""
    try:
        return (folder / _SEAL).read_bytes() == _stamps(folder)
    except OSError:
        return False


def seal(folder: Path) -> None:
    """Record the sizes and times of an index's files, just after it was verified or written."""
    with suppress(OSError):  # Without a seal, the index is only checked once more.
        if not is_sealed(folder):
            (folder / _SEAL).write_bytes(_stamps(folder))


def _stamps(folder: Path) -> bytes:
    statuses = ((folder / name).lstat() for name in (DATABASE, *ARRAY_FILES))
    return " ".join(f"{status.st_size}.{status.st_mtime_ns}" for status in statuses).encode()
