"""The lock that allows one writer of an index at a time.

It is an operating system lock, so a killed writer leaves none behind.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from filelock import FileLock, Timeout

from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader
from wikimem.store.writer import finish_writing

_BUSY = "Another wikimem process is writing the index. Ask again when it is done."


@contextmanager
def write_lock(layout: Layout, wait: bool) -> Iterator[Reader]:
    """Hold the write lock, and give the writer its own view of the index."""
    try:
        layout.make_cache()
        with _locked(layout, wait), closing(Reader(layout)) as reader:
            yield reader
            # With the reader still open, SQLite leaves the files that a read-only user needs.
            with reader.snapshot() as index:
                folder = index.folder
            finish_writing(layout, folder)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise WikimemError(
            f"Cannot write the index in {layout.cache}: {cause}. "
            "Check the free space and the permissions there, then run `wikimem index` again."
        ) from error


@contextmanager
def _locked(layout: Layout, wait: bool) -> Iterator[None]:
    lock = FileLock(layout.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise WikimemError(_BUSY) from None
        log.info("Waiting for another wikimem process to finish writing the index.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
