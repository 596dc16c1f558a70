"""The two ways to write an index, each all or nothing. The caller holds the vault's write lock."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from wikimem.store.health import seal
from wikimem.store.layout import DRAFT, Layout, sync_folder, write_atomically
from wikimem.store.schema import DATABASE, TABLES, Header, connect
from wikimem.store.writer import Writer


@contextmanager
def updating(folder: Path, header: Header) -> Iterator[Writer]:
    """Change an index in place."""
    with closing(connect(folder / DATABASE, "mode=rw")) as db:
        db.executescript("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -65536; BEGIN IMMEDIATE")
        writer = Writer(db, folder, header)
        yield writer
        writer.commit()


@contextmanager
def rebuilding(layout: Layout, header: Header) -> Iterator[Writer]:
    """Fill a new index beside the old one, which answers until the new one is whole."""
    _remove_unused(layout)
    folder = layout.cache / f"index-{os.urandom(4).hex()}"
    try:
        folder.mkdir()
        with closing(connect(folder / DATABASE, "mode=rwc")) as db:
            # Nobody reads this database yet, so it needs no log until it is done. Edges arrive in
            # no order, so the page cache may grow to hold those of a large vault.
            db.executescript(
                f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = FULL;
                    PRAGMA cache_size = -400000; BEGIN; {TABLES}"""
            )
            db.execute("INSERT INTO meta VALUES (?, ?)", (header.dump(), b""))
            writer = Writer(db, folder, header)
            yield writer
            writer.commit()
            db.execute("PRAGMA journal_mode = WAL")
        # After a power cut, `current` must name a folder that is all there.
        sync_folder(folder)
        sync_folder(layout.cache)
        write_atomically(layout.current, folder.name.encode())
        sync_folder(layout.cache)
    finally:
        _remove_unused(layout)


def settle(layout: Layout, folder: Path) -> None:
    """Tidy up after a turn that left a sound index in `folder`. No snapshot of ours may be open."""
    # A reader or a full disk may keep the log from being emptied. The next writer tries again.
    with (
        suppress(sqlite3.OperationalError),
        closing(connect(folder / DATABASE, "mode=rw")) as db,
    ):
        db.executescript("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)")
    seal(folder)
    _remove_unused(layout)


def _remove_unused(layout: Layout) -> None:
    """Windows deletes no file that a reader holds open, so what stays is left for a later turn."""
    current = layout.current.read_bytes() if layout.current.exists() else b""
    for folder in layout.indexes():
        if os.fsencode(folder.name) != current:
            shutil.rmtree(folder, ignore_errors=True)
    for draft in layout.cache.glob(f".*{DRAFT}"):
        draft.unlink()
