"""How the files on disk differ from those that the index was made from."""

from collections.abc import Mapping
from dataclasses import dataclass

from wikimem.vault.page import Skipped


@dataclass(frozen=True, slots=True)
class Changes:
    """The work of one update."""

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

    def __len__(self) -> int:
        return len(self.stamps) + len(self.gone)


@dataclass(frozen=True, slots=True)
class IndexReport:
    """What an update did. `embedded` counts passages, and the other counts pages."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    removed: int = 0
    embedded: int = 0
    pages: int = 0
    """In the index now."""
    skipped: tuple[Skipped, ...] = ()
    """All the files that look like notes and are not in the index."""
