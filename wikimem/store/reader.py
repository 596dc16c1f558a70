"""Opens the current index for reading. A reader never waits for a writer."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.store.layout import Layout
from wikimem.store.schema import DATABASE, Header, NoIndexError, connect, is_damage
from wikimem.store.snapshot import Snapshot


class Reader:
    """Keeps its connection and mappings for as long as the index does not change."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._folder: Path | None = None
        self._db: sqlite3.Connection | None = None
        self._latest: tuple[tuple[str, bytes], Snapshot] | None = None

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Hold the index as it is now, whatever is written meanwhile."""
        try:
            yield self._begin()
        except sqlite3.Error as error:
            self.close()
            if is_damage(error):
                raise NoIndexError("The index is damaged.") from error
            raise WikimemError(
                f"Cannot use the index in {self.layout.cache}: {error}. "
                "Check the free space and the permissions there, then try again."
            ) from error
        finally:
            if self._db is not None:
                self._db.rollback()

    def close(self) -> None:
        """Let go of the files."""
        if self._db is not None:
            self._db.close()
        self._folder = self._db = self._latest = None

    def _begin(self) -> Snapshot:
        while True:
            folder = self._current()
            try:
                return self._read(folder)
            except (NoIndexError, sqlite3.Error):
                # A rebuild may have removed the folder just after its name was read.
                self.close()
                if self._current() == folder:
                    raise

    def _current(self) -> Path:
        try:
            name = self.layout.current.read_bytes()
        except FileNotFoundError:
            raise NoIndexError(f"{self.layout.root} has no index.") from None
        if not re.fullmatch(rb"index-\w+", name):
            raise NoIndexError("The index is damaged.")
        return self.layout.cache / name.decode()

    def _read(self, folder: Path) -> Snapshot:
        if self._db is None or folder != self._folder:
            self.close()
            self._db, live = _open(folder / DATABASE)
            self._folder = folder if live else None
        self._db.execute("BEGIN")
        meta = self._db.execute("SELECT header, alive FROM meta").fetchone()
        if meta is None:
            raise NoIndexError("The index is damaged.")
        if self._latest is None or self._latest[0] != meta:
            self._latest = meta, Snapshot(self._db, folder, Header.load(meta[0]), meta[1])
        return self._latest[1]


def _open(path: Path) -> tuple[sqlite3.Connection, bool]:
    """Connect, and say whether the connection will see later writes."""
    if not path.exists():
        raise NoIndexError("The index is damaged.")
    db, live = connect(path, "mode=ro"), True
    try:
        db.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        # SQLite cannot create its shared memory on a read-only or full disk.
        db.close()
        db, live = connect(path, "immutable=1"), False
    return db, live
