"""How the files on disk differ from those that the index was made from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import Scan, scan, scan_paths

_READ_ERROR = "cannot be read"
"""The start of the reason for a skip that an I/O error caused, and not the note's content."""


@dataclass(frozen=True, slots=True)
class Changes:
    """The files that an update has to read or remove."""

    stamps: Mapping[str, str]
    """The new and changed files, each with its stamp."""
    gone: frozenset[str]

    @classmethod
    def between(cls, indexed: Mapping[str, str], on_disk: Mapping[str, str]) -> "Changes":
        """Compare two sets of stamps."""
        if indexed == on_disk:
            return cls({}, frozenset())
        stamps = {path: stamp for path, stamp in on_disk.items() if indexed.get(path) != stamp}
        return cls(stamps, frozenset(indexed.keys() - on_disk.keys()))

    @property
    def paths(self) -> list[str]:
        """All the files concerned."""
        return [*self.stamps, *self.gone]

    def __len__(self) -> int:
        return len(self.stamps) + len(self.gone)


def find_changes(
    index: Snapshot, root: Path, paths: Collection[str] | None, *, embed: bool
) -> tuple[Scan, Changes]:
    """Find what has changed at or under `paths`, or with None in the whole vault.

    Work that earlier updates left counts as changed too: files that have become readable and, with
    `embed`, pages that lack vectors.
    """
    failed = (file.path for file in index.skipped() if file.reason.startswith(_READ_ERROR))
    retry = [path for path in failed if _is_readable(root / path)]
    if embed:
        retry += index.unembedded()
    found = scan(root) if paths is None else scan_paths(root, [*paths, *retry])
    if found.conventions != index.header.dialect:
        found = found if paths is None else scan(root)
        return found, Changes.between(dict.fromkeys(index.stamps, ""), found.stamps)
    indexed = index.stamps if paths is None else index.stamps_under(paths)
    if retry:
        indexed = indexed | dict.fromkeys(retry, "")
    return found, Changes.between(indexed, found.stamps)


def _is_readable(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as opened:
            opened.read(1)
    except OSError:
        return False
    return True
