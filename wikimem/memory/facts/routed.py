"""The ids of the facts that this machine has compared with its others. The rest came by a merge.

The list is in the cache. If it is lost, `consolidate` compares every fact once more.
"""

from collections.abc import Iterable
from pathlib import Path

from wikimem.store.layout import Layout


def routed_ids(layout: Layout) -> set[str]:
    """Read the ids."""
    file = _file(layout)
    return set(file.read_text(encoding="ascii", errors="replace").split() if file.exists() else ())


def note_routed(layout: Layout, ids: Iterable[str]) -> None:
    """Add ids. The caller has made the cache, by taking the lock on memory."""
    with _file(layout).open("a", encoding="ascii") as file:
        file.writelines(f"{name}\n" for name in ids)


def _file(layout: Layout) -> Path:
    return layout.scoped(layout.cache / "routed.txt")
