"""Queries on the entries of memory pages: facts, turns, episodes, summaries and conclusions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from xxhash import xxh32_hexdigest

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


def entry_details(index: Snapshot) -> list[tuple[int, str, str, str, str, str]]:
    """List each entry's passage, date and tags, and its page's path, properties and stamp."""
    query = """SELECT passage, date, passages.tags, path, properties, stamp FROM entries
               JOIN passages ON passages.id = passage JOIN pages ON pages.id = page
               JOIN files USING (path)"""
    return index.select(query)


def has_entries(index: Snapshot) -> bool:
    """Tell whether the vault has any memory page or transcript."""
    return bool(index.select("SELECT 1 FROM entries LIMIT 1"))


_FIELD = "coalesce(json_extract(fields, '$.{}'), '')".format


@dataclass(frozen=True, slots=True)
class NamedPage:
    """One of the user's pages, under the key of one of its names."""

    key: str
    path: str
    title: str


def fact_rows(
    index: Snapshot, paths: Sequence[str]
) -> list[tuple[int, str, str, str, str, str, str, str, str, str]]:
    """Give the facts of these pages, but for conclusions.

    A row is (passage, plain, path, id, subject, Markdown, date, until, archived, by).
    """
    query = f"""SELECT passage, plain, path, entries.id,
                coalesce(json_extract(properties, '$.about[0]'), title), text, date, until,
                archived, {_FIELD("by")} FROM pages
                JOIN entries ON passage BETWEEN pages.id AND pages.id + size - 1
                JOIN passages ON passages.id = passage
                WHERE path {AMONG} AND entries.kind = 'facts' AND entries.id != ''
                AND {_FIELD("evidence")} = ''"""
    return index.select(query, list(paths))


def pages_named(index: Snapshot, terms: Sequence[str]) -> list[NamedPage]:
    """List the user's pages that a text with these terms may name."""
    query = f"""SELECT key, path, title FROM names JOIN pages ON pages.id = page
                WHERE term {AMONG} AND kind = '' ORDER BY path"""
    return [NamedPage(*row) for row in index.select(query, list(terms))]


def pages_about(index: Snapshot, subject: str) -> list[int]:
    """List the current pages of facts about a subject, whose name must be a plain word."""
    query = """SELECT id FROM names JOIN pages ON pages.id = page
               WHERE term = ?1 AND key = ?1 AND kind = 'facts'"""
    return [row for (row,) in index.select(query, subject.lower())]


def rival_fields(index: Snapshot) -> list[tuple[int, str]]:
    """List the passages that name rivals, with the field that does."""
    query = f"""SELECT passage, {_FIELD("rivals")} FROM entries
                WHERE instr(fields, '"rivals"') ORDER BY passage"""
    return index.select(query)


def passages_of(index: Snapshot, ids: Sequence[str]) -> dict[str, int]:
    """Find entries by their ids."""
    return dict(index.select(f"SELECT id, passage FROM entries WHERE id {AMONG}", list(ids)))


_ORDINAL = "coalesce(CAST(julianday(substr({}, 1, 10)) - 1721424.5 AS INT), 0)"
"""A day as `date.toordinal` counts it, or 0 if the text names none."""

_IS_TURN = "entries.kind IN ('conversation', 'transcript')"


def conversation_pages(index: Snapshot) -> list[tuple[int, int, int, int]]:
    """List the id, size, day and sitting of each. A day's second page follows its first."""
    day = _ORDINAL.format("iif(pages.kind = '', date, title)")
    query = f"""SELECT pages.id, size, {day} AS day, iif(pages.kind = '', -1 - pages.id, {day})
                FROM pages CROSS JOIN entries ON passage = pages.id + size - 1
                WHERE {_IS_TURN} AND pages.kind != 'archive'
                ORDER BY day, pages.kind, length(path), path"""
    return index.select(query)


def speakers(index: Snapshot) -> list[tuple[str, str]]:
    """List each speaker with their passages, joined by commas: a row each is 3 times slower."""
    query = f"SELECT speaker, group_concat(passage) FROM entries WHERE {_IS_TURN} GROUP BY speaker"
    return index.select(query)


def dated_beside_turns(index: Snapshot) -> list[tuple[int, int, bool]]:
    """List the facts and lines of summaries that have a day: passage, day, and which it is."""
    query = f"""SELECT passage, {_ORDINAL.format("date")}, entries.kind = 'summary'
                FROM pages JOIN entries ON passage BETWEEN pages.id AND pages.id + size - 1
                WHERE pages.kind IN ('facts', 'summary', 'archive') AND date != ''
                AND entries.kind != 'conversation'"""
    return index.select(query)


def plain_texts(index: Snapshot, passages: list[int]) -> dict[int, str]:
    """Give the text of these passages, without markup."""
    return dict(index.select(f"SELECT id, plain FROM passages WHERE id {AMONG}", passages))


def profile_lines(index: Snapshot) -> list[tuple[int, str, str]]:
    """List the passages of the profile in their order, each with its path and its text."""
    query = """SELECT passages.id, path, plain FROM pages JOIN passages
               ON passages.id BETWEEN pages.id AND pages.id + size - 1
               WHERE kind = 'profile' AND plain != '' ORDER BY passages.id"""
    return index.select(query)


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


_Key = TypeVar("_Key")

UNTRUE = ("replaced", "forgotten")
"""Nothing may repeat what is in the archive for one of these reasons. What faded is still true."""

LINE_KINDS = ("summary", "profile")

_SOURCE = re.compile(r"#\^([A-Za-z0-9-]+)")
_DIGEST = re.compile(r"[0-9a-f]{1,16}")


def seal(markdown: str) -> str:
    """Give the end of a derived line's id, which stops fitting when a person edits the line."""
    return f"-{xxh32_hexdigest(markdown.encode(errors='replace'))[:4]}"


def outdated_lines(index: Snapshot) -> list[int]:
    """List the unedited lines of summaries and the profile that repeat something untrue."""
    query = f"SELECT id FROM entries WHERE archived {AMONG}"
    if not (untrue := {name for (name,) in index.select(query, list(UNTRUE))}):
        return []
    query = f"""SELECT passage, entries.id, fields, text FROM entries
                JOIN passages ON passages.id = passage WHERE kind {AMONG}"""
    return [
        row
        for row, name, fields, text in index.select(query, list(LINE_KINDS))
        if not untrue.isdisjoint(_SOURCE.findall(fields)) and name.endswith(seal(text))
    ]


def profile_topics(index: Snapshot) -> list[tuple[int, str]]:
    """List the lines of the profile that name a topic, with it."""
    query = """SELECT passage, json_extract(fields, '$.topic') AS topic FROM entries
               WHERE kind = 'profile' AND archived = '' AND topic IS NOT NULL"""
    return index.select(query)


def digest(index: Snapshot, path: str, text: str) -> str:
    """Give the digest of the passage of a page that has this Markdown, or an empty string."""
    query = """SELECT digest FROM pages JOIN passages
               ON passages.id BETWEEN pages.id AND pages.id + size - 1
               WHERE path = ? AND text = ? LIMIT 1"""
    return "".join(f"{number:x}" for (number,) in index.select(query, path, text))


def stale(index: Snapshot, evidence: Mapping[_Key, str]) -> set[_Key]:
    """Pick, from `evidence` fields, those that name a passage which has changed or gone."""
    named = {key: _digests(field) for key, field in evidence.items() if field}
    standing = _standing(index, [digest for digests in named.values() for digest in digests])
    return {key for key, digests in named.items() if not standing.issuperset(digests)}


def _digests(field: str) -> Sequence[int]:
    return [int(word, 16) for word in field.split() if _DIGEST.fullmatch(word)]


def _standing(index: Snapshot, digests: Iterable[int]) -> set[int]:
    query = f"""SELECT digest, archived FROM passages LEFT JOIN entries ON passage = passages.id
                WHERE digest {AMONG}"""
    return {digest for digest, why in index.select(query, list(digests)) if why not in UNTRUE}
