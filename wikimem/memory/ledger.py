"""The ledger: what the memory pages cannot show of the past, as ids with no text.

Its file is a set of lines, so two machines' ledgers merge by union. Conflict markers are passed
over, and a sync tool's conflict copies are read too.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.memory.ids import new_id
from wikimem.store.layout import Layout, refuse_symlinks, write_union_file
from wikimem.vault.conflicts import original_path

VERSION = 2
_FILE = "ledger.txt"
_FIRST_FORMAT = "consolidated.json"
"""Format 1. It is read, and removed at the next save."""
_SETS = ("read", "drawn", "compared", "deleted", "purged")


@dataclass(slots=True)
class Ledger:
    """What earlier runs of `consolidate` and purges did.

    It is written after the pages, which show most of the same, so nothing is stored twice if it
    falls behind them or is lost.
    """

    read: set[str] = field(default_factory=set)
    """The ids of the turns whose facts were extracted."""
    drawn: set[str] = field(default_factory=set)
    """Those of them that gave a fact."""
    compared: set[str] = field(default_factory=set)
    """The stamps of the facts that were checked for a duplicate."""
    deleted: set[str] = field(default_factory=set)
    """The keys of the derived lines that a person deleted."""
    purged: set[str] = field(default_factory=set)
    """The `tombstone` of each purged entry, so that a merge does not bring it back."""
    lines: dict[str, list[str]] = field(default_factory=dict)
    """The key of each derived line that is on a page, and the stamps of its sources."""
    recalled: dict[str, set[str]] = field(default_factory=dict)
    """The days on which each fact was recalled, on any machine."""

    @classmethod
    def load(cls, layout: Layout) -> "Ledger":
        """Read the vault's ledger, or give an empty one."""
        ledger = cls()
        for file in _files(layout):
            refuse_symlinks(layout.root, file)
            (ledger._add_json if file.suffix == ".json" else ledger._add_lines)(file)
        return ledger

    def save(self, layout: Layout) -> None:
        """Write it as one file, if it has changed."""
        rows: list[tuple[str, ...]] = [
            (kind, name) for kind in _SETS for name in getattr(self, kind)
        ]
        rows += [("line", key, *stamps) for key, stamps in self.lines.items()]
        rows += [("recalled", name, day) for name, days in self.recalled.items() for day in days]
        lines = [f"version {VERSION}", *sorted(map(" ".join, rows))]
        file = layout.scoped(layout.home / _FILE)
        if file.read_bytes() != "\n".join([*lines, ""]).encode() if file.exists() else rows:
            write_union_file(file, lines)
        for other in _files(layout):
            if other != file:
                other.unlink()

    def forget(self, ids: set[str]) -> None:
        """Note that these entries were purged, and drop the days of their recalls."""
        self.purged.update(map(tombstone, ids))
        self.recalled = {name: days for name, days in self.recalled.items() if name not in ids}

    def _add_lines(self, file: Path) -> None:
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            match line.split():
                case ["version", version] if version != str(VERSION):
                    raise _newer(file)
                case ["line", key, *stamps]:
                    self.lines[key] = stamps
                case ["recalled", name, day]:
                    self.recalled.setdefault(name, set()).add(day)
                case [kind, name] if kind in _SETS:
                    getattr(self, kind).add(name)

    def _add_json(self, file: Path) -> None:
        try:
            stored = json.loads(file.read_bytes())
            if stored["version"] != 1:
                raise _newer(file)
            self.lines |= {key: list(map(str, stamps)) for key, stamps in stored["lines"].items()}
            for kind in ("read", "compared", "deleted"):
                getattr(self, kind).update(map(str, stored[kind]))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise WikimemError(
                f"{file} is damaged. Restore it or delete it: no memory is lost, "
                "but facts and lines that you deleted by hand may come back."
            ) from error


def tombstone(entry_id: str) -> str:
    """Hash a purged entry's id, so that the id itself is in no file."""
    return new_id(f"purged {entry_id}")


def _files(layout: Layout) -> list[Path]:
    names = [layout.scoped(Path(name)).name for name in (_FILE, _FIRST_FORMAT)]
    return sorted(file for file in layout.home.glob("*") if original_path(file.name) in names)


def _newer(file: Path) -> WikimemError:
    return WikimemError(f"{file} has a newer format than this one. Upgrade wikimem.")
