"""Finds damage that no query has run into yet.

Reading a whole index takes seconds, so a writer seals it with the sizes and times of its files.
Only an index that was touched since, as by a sync tool, a copy or a kill, is read through.
"""

from contextlib import suppress
from pathlib import Path

from wikimem.store.arrays import ARRAY_FILES
from wikimem.store.schema import DAMAGED, DATABASE, NoIndexError
from wikimem.store.snapshot import Snapshot

_SEAL = "seal"


def is_sealed(folder: Path) -> bool:
    """Tell whether an index's files are as the last writer left them."""
    try:
        return (folder / _SEAL).read_bytes() == _stamps(folder)
    except OSError:
        return False


def seal(folder: Path) -> None:
    """Vouch for an index that was checked or written just now."""
    with suppress(OSError):  # Without a seal, the index is only checked once more.
        if not is_sealed(folder):
            (folder / _SEAL).write_bytes(_stamps(folder))


def check(index: Snapshot) -> None:
    """Raise `NoIndexError` if an index is neither sealed nor sound."""
    if not (is_sealed(index.folder) or index.is_sound()):
        raise NoIndexError(DAMAGED)


def _stamps(folder: Path) -> bytes:
    statuses = ((folder / name).lstat() for name in (DATABASE, *ARRAY_FILES))
    return " ".join(f"{status.st_size}.{status.st_mtime_ns}" for status in statuses).encode()
