"""What `consolidate` has done before, so that it undoes nobody's edit and pays for nothing twice.

It holds ids and no text. It is written after the pages, which show most of the same: if it is
behind them or lost, nothing is stored twice.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.store.layout import Layout, refuse_links, write_atomically

VERSION = 1


@dataclass(slots=True)
class Ledger:
    """Each step of a run adds to it."""

    read: set[str] = field(default_factory=set)
    """The ids of the turns whose facts were drawn."""
    compared: set[str] = field(default_factory=set)
    """The stamps of the facts that were searched for a twin."""
    lines: dict[str, list[str]] = field(default_factory=dict)
    """The key of each derived line that is on a page, and the stamps of its sources."""
    deleted: set[str] = field(default_factory=set)
    """The keys of the lines that a person took away."""

    @classmethod
    def load(cls, layout: Layout) -> "Ledger":
        """Read the vault's ledger, or give an empty one."""
        refuse_links(layout.root, file := _file(layout))
        if not file.exists():
            return cls()
        try:
            stored = json.loads(file.read_bytes())
            if stored["version"] != VERSION:
                raise WikimemError(f"{file} has a newer format than this one. Upgrade wikimem.")
            lines = {key: list(map(str, stamps)) for key, stamps in stored["lines"].items()}
            read, compared, deleted = (
                set(map(str, stored[name])) for name in ("read", "compared", "deleted")
            )
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise WikimemError(
                f"{file} is damaged. Restore it or delete it: no memory is lost, "
                "but facts and lines that you deleted by hand may come back."
            ) from error
        return cls(read, compared, lines, deleted)

    def save(self, layout: Layout) -> None:
        """Write it, if it has changed. Each id has a line, so that git can merge two ledgers."""
        if self != Ledger.load(layout):
            sets = {"read": self.read, "compared": self.compared, "deleted": self.deleted}
            stored = {"version": VERSION, "lines": self.lines} | {
                name: sorted(ids) for name, ids in sets.items()
            }
            write_atomically(_file(layout), json.dumps(stored, indent=0, sort_keys=True).encode())


def _file(layout: Layout) -> Path:
    return layout.home / "consolidated.json"
