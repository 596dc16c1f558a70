"""What happens between a question and its answer so that the answer shows the disk as it is."""

import os
import time
from collections.abc import Callable, Iterator
from itertools import repeat

from wikimem.errors import WikimemError
from wikimem.index.changes import Changes, compare
from wikimem.index.encoders import Encoders
from wikimem.progress import Progress, log
from wikimem.store.reader import Reader, is_sealed
from wikimem.store.schema import NoIndexError

_FEW_PAGES, _LOOK_SECONDS = 500, 1.0
"""A process that answers many questions looks for changed notes before each, or in a larger vault
once a second: there, a look costs more than an answer."""

_MANY_PAGES = 20_000
"""Beyond this the pause grows with the vault, as the cost of a look does."""


def looks(page_count: Callable[[], int]) -> Iterator[bool]:
    """Say, for each question of many, whether to look for changed notes first."""
    yield True
    try:
        pages = page_count()
    except WikimemError:  # No index yet, so the first question failed.
        pages = 0
    if pages <= _FEW_PAGES:
        yield from repeat(True)
    while True:
        due = time.monotonic() + _LOOK_SECONDS * max(1, pages / _MANY_PAGES)
        yield True
        while time.monotonic() < due:
            yield False


def survey(reader: Reader) -> tuple[Changes, bool]:
    """Compare the index with the disk, and change neither. Also say if a writer has work to do."""
    with reader.snapshot() as index:
        found, changes = compare(index, reader.layout.root, None, embed=False)
        chores = (
            found.dialect != index.header.dialect
            or not is_sealed(index.folder)
            or bool(index.header.identity and index.unembedded())
        )
        return changes, bool(changes) or (chores and os.access(index.folder, os.W_OK))


def catch_up(reader: Reader, encoders: Encoders, progress: Progress) -> frozenset[str]:
    """Index changed notes, within a budget, and report the rest. Give the deleted pages left in."""
    left, due = survey(reader)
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
