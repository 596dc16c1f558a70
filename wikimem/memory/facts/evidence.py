"""Whether what a conclusion rests on still stands."""

from collections.abc import Iterable

from wikimem.engine import Engine
from wikimem.store import derived
from wikimem.vault.entries import Entry


def stale_ids(engine: Engine, entries: Iterable[Entry]) -> set[str]:
    """Pick the conclusions whose evidence has changed or gone."""
    evidence = {entry.id: field for entry in entries if (field := entry.get("evidence"))}
    if not evidence:
        return set()
    engine.ensure_index()
    return engine.read(lambda index: derived.stale(index, evidence), refresh=True)
