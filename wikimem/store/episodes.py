"""Finds tasks and insights among the entries of memory pages."""

from dataclasses import dataclass

from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Located:
    """An entry that is not in the archive."""

    passage: int
    id: str
    path: str


_LOCATED = """SELECT passage, entries.id, path FROM entries JOIN passages ON passages.id = passage
              JOIN pages ON pages.id = page WHERE archived = '' AND entries.kind = ?"""


def tasks(index: Snapshot) -> list[Located]:
    """List the entry that opens each episode."""
    query = f"{_LOCATED} AND json_extract(fields, '$.outcome') IS NOT NULL ORDER BY path"
    return [Located(*row) for row in index.select(query, "episode")]


def insights_from(index: Snapshot, task_id: str) -> list[Located]:
    """List the insights that an episode supports."""
    query = f"{_LOCATED} AND instr(fields, ?)"
    return [Located(*row) for row in index.select(query, "insights", f"#^{task_id}")]


def insight(index: Snapshot, entry_id: str) -> Located | None:
    """Look an insight up by its id."""
    rows = index.select(f"{_LOCATED} AND entries.id = ?", "insights", entry_id)
    return Located(*rows[0]) if rows else None
