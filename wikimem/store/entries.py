"""What the index knows of the passages of memory pages, beside their text."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import spell
from wikimem.vault.page import Page


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """A row of `entries`. Times are spelt by `dates.spell`, and what is unknown is empty."""

    passage: int
    id: str
    """Empty for prose that a person wrote between the entries."""
    kind: str
    archived: str
    """Why it is in the archive, if it is: replaced, merged, faded or forgotten."""
    date: str
    until: str
    """When a replaced fact stopped being true."""
    speaker: str
    fields: str

    def get(self, key: str) -> str:
        """Give a field's value, or an empty string."""
        return str(json.loads(self.fields).get(key, ""))


def entry_rows(page: Page, first: int) -> Iterator[tuple[int | str, ...]]:
    """Give the rows of a memory page or a transcript whose passages start at `first`."""
    for row, passage in enumerate(page.passages, first):
        if not ((entry := passage.entry) or page.kind):
            continue
        fields = dict(reversed(entry.fields)) if entry else {}
        archived = (fields.get("reason") or "forgotten") if page.archived else ""
        times = spell(entry.date) if entry and entry.date else "", fields.get("until", "")
        name, speaker = (entry.id, entry.speaker) if entry else ("", "")
        yield (
            row,
            name,
            page.kind or "transcript",
            archived,
            *times,
            speaker,
            json.dumps(fields, ensure_ascii=False),
        )


def entries(index: Snapshot, passages: Sequence[int]) -> dict[int, StoredEntry]:
    """Look up those of these passages that are on memory pages or in transcripts."""
    rows = index.select(f"SELECT * FROM entries WHERE passage {AMONG}", list(passages))
    return {row[0]: StoredEntry(*row) for row in rows}


def archived(index: Snapshot) -> list[int]:
    """List the passages of the archive."""
    return [row for (row,) in index.select("SELECT passage FROM entries WHERE archived != ''")]


def not_holding(index: Snapshot, end: str, with_archive: bool) -> list[int]:
    """List the entries that did not hold just before `end`: the later, and the replaced.

    A faded fact never stopped being true. One that was forgotten or merged stays in the archive.
    """
    query = """SELECT passage FROM entries WHERE (date >= ?1 AND kind != 'transcript')
               OR (until != '' AND until < ?1)
               OR (NOT ?2 AND archived NOT IN ('', 'replaced', 'faded'))"""
    return [row for (row,) in index.select(query, end, with_archive)]


def dated(index: Snapshot) -> list[tuple[int, str]]:
    """List the entries that have a date, with it."""
    return index.select("SELECT passage, date FROM entries WHERE date != ''")


def has_entries(index: Snapshot) -> bool:
    """Tell whether the vault has any memory page or transcript."""
    return bool(index.select("SELECT 1 FROM entries LIMIT 1"))
