"""Indexes changed notes just before a question, so that its answer reflects the disk."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import repeat

from wikimem.errors import WikimemError
from wikimem.index.changes import Changes, find_changes
from wikimem.index.encoders import Encoders
from wikimem.progress import Progress, log
from wikimem.store.reader import Reader, is_sealed
from wikimem.store.schema import NoIndexError

_FEW_PAGES = 500
"""Up to this size, a process that answers many questions scans for changes before each."""

_SCAN_SECONDS = 1.0
"""The pause between scans in a larger vault, where a scan costs more than an answer."""

_MANY_PAGES = 20_000
"""Beyond this size the pause grows with the vault, as the cost of a scan does."""


def catch_up(reader: Reader, encoders: Encoders, progress: Progress) -> frozenset[str]:
    """Index changed notes within a budget, and warn of the rest.

    Returns the paths of deleted pages that are still in the index.
    """
    left, due = find_work(reader)
    if not due:
        return frozenset()
    from wikimem.index.indexer import Indexer  # The parser and the writer are slow to import.

    try:
        left = Indexer(reader.layout, encoders, progress).catch_up()
        advice = "Run `wikimem index` to catch up."
    except NoIndexError:
        raise
    except WikimemError as error:
        advice = str(error)
    if left:
        notes = "1 changed note is" if len(left) == 1 else f"{len(left):,} changed notes are"
        log.warning("%s not in the index yet. %s", notes, advice)
    return left.gone


def find_work(reader: Reader) -> tuple[Changes, bool]:
    """Give the files that differ from the index, and whether an update is due. Writes nothing."""
    with reader.snapshot() as index:
        found, changes = find_changes(index, reader.layout.root, None, embed=False)
        needs_upkeep = (
            found.conventions != index.header.dialect
            or not is_sealed(index.folder)
            or bool(index.header.identity and index.unembedded())
        )
        return changes, bool(changes) or (needs_upkeep and os.access(index.folder, os.W_OK))


def scan_schedule(page_count: Callable[[], int]) -> Iterator[bool]:
    """Yield, for each question in a series, whether to scan for changed notes first."""
    yield True
    try:
        pages = page_count()
    except WikimemError:  # No index yet, so the first question failed.
        pages = 0
    if pages <= _FEW_PAGES:
        yield from repeat(True)
    while True:
        due = time.monotonic() + _SCAN_SECONDS * max(1, pages / _MANY_PAGES)
        yield True
        while time.monotonic() < due:
            yield False
