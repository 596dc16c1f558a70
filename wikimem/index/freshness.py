"""What happens between a question and its answer so that the answer shows the disk as it is."""

from wikimem.errors import WikimemError
from wikimem.index.changes import Changes
from wikimem.index.encoders import Encoders
from wikimem.report import Progress, log
from wikimem.store.reader import Reader
from wikimem.store.schema import NoIndexError
from wikimem.vault.discovery import scan


def stale(reader: Reader) -> Changes:
    """Compare the index with the disk, and change neither."""
    on_disk = scan(reader.layout.root).stamps
    with reader.snapshot() as index:
        return Changes.between(index.stamps, on_disk)


def catch_up(reader: Reader, encoders: Encoders, progress: Progress) -> frozenset[str]:
    """Index changed notes, within a budget, and report the rest. Give the deleted pages left in."""
    if not (changes := stale(reader)):
        return frozenset()
    from wikimem.index.indexer import Indexer  # The parser and the writer are slow to import.

    try:
        Indexer(reader.layout, encoders, progress).catch_up([*changes.stamps, *changes.gone])
        advice = "Run `wikimem index` to take them in."
    except NoIndexError:
        raise
    except WikimemError as error:
        advice = str(error)
    with reader.snapshot() as index:
        stamps = {path: s for path, s in changes.stamps.items() if index.stamps.get(path) != s}
        left = Changes(stamps, frozenset(path for path in changes.gone if path in index.stamps))
    if left:
        notes = "1 changed note is" if len(left) == 1 else f"{len(left):,} changed notes are"
        log.warning("%s not in the index yet. %s", notes, advice)
    return left.gone
