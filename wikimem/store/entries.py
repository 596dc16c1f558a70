"""Queries on entries: the items of memory pages, and the turns of transcripts.

What a kind, a field or an archive reason means is up to `wikimem.memory`, which passes them in.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wikimem.store.schema import AMONG, PLAIN
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import format_time
from wikimem.vault.page import Page

_FIELD = "coalesce(json_extract(fields, '$.' || ?), '')"
"""The value of the field whose name is bound, or an empty string."""

_COPIED_ID = "copied_id"
"""Holds `Entry.copied_id` among the fields. No field on a page can have this name."""

_ORDINAL = "coalesce(CAST(julianday(substr({}, 1, 10)) - 1721424.5 AS INT), 0)"
"""A day as `date.toordinal` counts it, or 0 if the text names none."""

_CURRENT = """SELECT passage, entries.id, path FROM entries JOIN passages ON passages.id = passage
              JOIN pages ON pages.id = page WHERE archived = '' AND entries.kind = ?"""
"""Selects an `EntryRef` for each entry of a kind that is not archived."""


@dataclass(frozen=True, slots=True)
class StoredEntry:
    """A row of `entries`. Times are spelt by `dates.spell`, and what is unknown is empty."""

    passage: int
    id: str
    """Empty for prose that a person wrote between the entries."""
    kind: str
    archived: str
    """Why it is in the archive, or empty if it is not."""
    date: str
    until: str
    """When it stopped being true."""
    speaker: str
    fields: str
    """A JSON object."""

    def get(self, key: str) -> str:
        """Give a field's value, or an empty string."""
        return str(json.loads(self.fields).get(key, ""))


@dataclass(frozen=True, slots=True)
class EntryRef:
    """Where an entry is: its passage in the index, its id, and the path of its page."""

    passage: int
    id: str
    path: str


@dataclass(frozen=True, slots=True)
class NamedPage:
    """One of the user's pages, under the key of one of its names."""

    key: str
    path: str
    title: str


def entry_rows(page: Page, first: int) -> Iterator[tuple[int | str, ...]]:
    """Give the rows of a memory page or a transcript whose passages start at `first`."""
    for row, passage in enumerate(page.passages, first):
        if not ((entry := passage.entry) or page.kind):
            continue
        fields = dict(reversed(entry.fields)) if entry else {}
        if entry and entry.copied_id:
            fields[_COPIED_ID] = entry.copied_id
        archived = (fields.get("reason") or "forgotten") if page.archived else ""
        times = format_time(entry.date) if entry and entry.date else "", fields.get("until", "")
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


def has_entries(index: Snapshot) -> bool:
    """Tell whether the vault has any memory page or transcript."""
    return bool(index.select("SELECT 1 FROM entries LIMIT 1"))


def entries(index: Snapshot, passages: Sequence[int]) -> dict[int, StoredEntry]:
    """Look up those of these passages that are on memory pages or in transcripts."""
    rows = index.select(f"SELECT * FROM entries WHERE passage {AMONG}", list(passages))
    return {row[0]: StoredEntry(*row) for row in rows}


def entry_details(index: Snapshot) -> list[tuple[int, str, str, str, str, str]]:
    """List each entry's passage, date and tags, and its page's path, properties and stamp."""
    query = """SELECT passage, date, passages.tags, path, properties, stamp FROM entries
               JOIN passages ON passages.id = passage JOIN pages ON pages.id = page
               JOIN files USING (path)"""
    return index.select(query)


# By id


def passages_by_id(index: Snapshot, ids: Sequence[str]) -> dict[str, int]:
    """Map each of these entry ids that is in the index to its passage."""
    return dict(index.select(f"SELECT id, passage FROM entries WHERE id {AMONG}", list(ids)))


def doubled_ids(index: Snapshot) -> list[tuple[str, str]]:
    """List the ids that several entries outside the archive have, with the path of each."""
    current = "FROM entries WHERE id != '' AND archived = ''"
    return index.select(
        f"""SELECT DISTINCT entries.id, path FROM entries JOIN passages ON passages.id = passage
            JOIN pages ON pages.id = page WHERE archived = ''
            AND entries.id IN (SELECT id {current} GROUP BY id HAVING count(*) > 1)
            UNION SELECT json_extract(fields, '$.{_COPIED_ID}') AS copied, path FROM entries
            JOIN passages ON passages.id = passage JOIN pages ON pages.id = page
            WHERE copied IS NOT NULL ORDER BY 1, 2"""
    )


def current_and_archived(index: Snapshot) -> list[tuple[StoredEntry, StoredEntry]]:
    """Pair the entries that have one id, of which only the second is in the archive."""
    query = """SELECT current.*, old.* FROM entries AS old CROSS JOIN entries AS current USING (id)
               WHERE old.archived != '' AND current.archived = '' AND old.id != ''"""
    rows = ((row[: len(row) // 2], row[len(row) // 2 :]) for row in index.select(query))
    return [(StoredEntry(*current), StoredEntry(*old)) for current, old in rows]


def memory_paths(index: Snapshot, scope: str, outside: str, inside: str) -> list[str]:
    """List a scope's memory pages that are outside one folder, or inside another."""
    query = """SELECT path FROM pages WHERE kind != '' AND scope = ?
               AND (instr(path, ?) != 1 OR instr(path, ?) = 1)"""
    return [path for (path,) in index.select(query, scope, f"{outside}/", f"{inside}/")]


def entries_by_id(index: Snapshot, ids: Sequence[str]) -> dict[str, StoredEntry]:
    """Look entries up by their ids."""
    found = entries(index, list(passages_by_id(index, ids).values()))
    return {entry.id: entry for entry in found.values()}


def current_by_id(index: Snapshot, kind: str, entry_id: str) -> EntryRef | None:
    """Find the entry of a kind that has this id, unless it is archived."""
    rows = index.select(f"{_CURRENT} AND entries.id = ?", kind, entry_id)
    return EntryRef(*rows[0]) if rows else None


# By kind


def entry_texts(index: Snapshot, kinds: Sequence[str]) -> list[tuple[int, str, str, str]]:
    """List the passage, id, fields (as JSON) and Markdown of each entry of these kinds."""
    query = f"""SELECT passage, entries.id, fields, text FROM entries
                JOIN passages ON passages.id = passage WHERE kind {_one_of(kinds)}"""
    return index.select(query, *kinds)


def entries_on_pages(
    index: Snapshot, paths: Sequence[str], kind: str, *, label: str, field: str, without: str
) -> list[tuple[int, str, str, str, str, str, str, str, str, str]]:
    """List the entries of a kind on these pages, except those that have the field `without`.

    A row is (passage, plain, path, id, label, Markdown, date, until, archived, field). Its label
    is the page's property of that name, or else the page's title.
    """
    query = f"""SELECT passage, {PLAIN}, path, entries.id,
                coalesce(json_extract(properties, ?), title), text, date, until,
                archived, {_FIELD} FROM pages
                JOIN entries ON passage BETWEEN pages.id AND pages.id + size - 1
                JOIN passages ON passages.id = passage
                WHERE path {AMONG} AND entries.kind = ? AND entries.id != '' AND {_FIELD} = ''"""
    return index.select(query, f"$.{label}[0]", field, list(paths), kind, without)


def speakers(index: Snapshot, kinds: Sequence[str]) -> list[tuple[str, str]]:
    """List each speaker in entries of these kinds, with their passages joined by commas.

    A row for each passage would be 3 times slower.
    """
    query = f"""SELECT speaker, group_concat(passage) FROM entries WHERE kind {_one_of(kinds)}
                GROUP BY speaker"""
    return index.select(query, *kinds)


# By field


def field_values(index: Snapshot, field: str) -> list[tuple[int, str]]:
    """List the passage and value of each entry that has a field, archived or not, in order."""
    query = f"SELECT passage, {_FIELD} FROM entries WHERE instr(fields, ?) ORDER BY passage"
    return index.select(query, field, json.dumps(field))


def current_field_values(index: Snapshot, kind: str, field: str) -> list[tuple[int, str]]:
    """List the passage and value of each unarchived entry of a kind that has a field."""
    query = """SELECT passage, json_extract(fields, ?) AS value FROM entries
               WHERE kind = ? AND archived = '' AND value IS NOT NULL"""
    return index.select(query, f"$.{field}", kind)


def current_with_values(index: Snapshot, kind: str, field: str, values: Sequence[str]) -> list[int]:
    """List the unarchived entries of a kind with one of these values in a field, newest first."""
    query = f"""SELECT passage FROM entries WHERE instr(fields, ?) AND kind = ? AND archived = ''
                AND lower({_FIELD}) {AMONG} ORDER BY date DESC, passage DESC"""
    return [row for (row,) in index.select(query, json.dumps(field), kind, field, list(values))]


def current_with_field(index: Snapshot, kind: str, field: str) -> list[EntryRef]:
    """List the unarchived entries of a kind that have a field, in the order of their paths."""
    query = f"{_CURRENT} AND json_extract(fields, ?) IS NOT NULL ORDER BY path"
    return [EntryRef(*row) for row in index.select(query, kind, f"$.{field}")]


def current_linking_to(index: Snapshot, kind: str, entry_id: str) -> list[EntryRef]:
    """List the unarchived entries of a kind whose fields link to an id that starts like this."""
    query = f"{_CURRENT} AND instr(fields, ?)"
    return [EntryRef(*row) for row in index.select(query, kind, f"#^{entry_id}")]


# By archive reason and date


def archived_passages(index: Snapshot) -> list[int]:
    """List the passages of the archive."""
    return [row for (row,) in index.select("SELECT passage FROM entries WHERE archived != ''")]


def ids_archived_for(index: Snapshot, reasons: Sequence[str]) -> set[str]:
    """Give the ids of the entries that were archived for one of these reasons."""
    query = f"SELECT id FROM entries WHERE archived {AMONG}"
    return {entry_id for (entry_id,) in index.select(query, list(reasons))}


def passages_not_in_force(index: Snapshot, time: str, reasons: Sequence[str] | None) -> list[int]:
    """List the entries that start at `time` or later, or that ended before it.

    With `reasons`, also list what was archived for any other reason. A transcript is one of the
    user's notes, so it is never listed for being later.
    """
    query = f"""SELECT passage FROM entries WHERE (date >= ?1 AND kind != 'transcript')
                OR (until != '' AND until < ?1)
                OR (?2 AND archived != '' AND archived NOT {AMONG})"""
    return [row for (row,) in index.select(query, time, reasons is not None, list(reasons or ()))]


def entry_days(
    index: Snapshot, page_kinds: Sequence[str], *, except_kind: str, flag_kind: str
) -> list[tuple[int, int, bool]]:
    """List the dated entries on pages of these kinds: passage, ordinal day, and if of `flag_kind`.

    Every archive page has the kind "archive", while its entries keep their own.
    """
    query = f"""SELECT passage, {_ORDINAL.format("date")}, entries.kind = ?
                FROM pages JOIN entries ON passage BETWEEN pages.id AND pages.id + size - 1
                WHERE pages.kind {_one_of(page_kinds)} AND date != '' AND entries.kind != ?"""
    return index.select(query, flag_kind, *page_kinds, except_kind)


def pages_by_day(index: Snapshot, kinds: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """List the unarchived pages that end in an entry of these kinds, in the order of their days.

    A row is (id, size, ordinal day, session). A note is dated by its last entry, and a memory page
    by its title. A session is a note, or a day of one conversation. Its pages are in their order.
    """
    day = _ORDINAL.format("iif(pages.kind = '', date, substr(title, 1, 10))")
    own = "iif(pages.kind = '', path, json_extract(properties, '$.conversation[0]'))"
    query = f"""SELECT pages.id, size, {day} AS day, dense_rank() OVER (ORDER BY {day}, {own})
                FROM pages CROSS JOIN entries ON passage = pages.id + size - 1
                WHERE entries.kind {AMONG} AND pages.kind != 'archive'
                ORDER BY day, pages.kind, iif(pages.kind = '', '', {own}), length(path), path"""
    return index.select(query, list(kinds))


# By digest


def passage_digest(index: Snapshot, path: str, text: str) -> int | None:
    """Give the digest of the passage of a page that has this Markdown, if there is one."""
    query = """SELECT digest FROM pages JOIN passages
               ON passages.id BETWEEN pages.id AND pages.id + size - 1
               WHERE path = ? AND text = ? LIMIT 1"""
    return next((digest for (digest,) in index.select(query, path, text)), None)


def archive_reasons(index: Snapshot, digests: Sequence[int]) -> list[tuple[int, str]]:
    """List each passage with one of these digests, as its digest and why it is archived, if so."""
    query = f"""SELECT digest, coalesce(archived, '') FROM passages
                LEFT JOIN entries ON passage = passages.id WHERE digest {AMONG}"""
    return index.select(query, list(digests))


# Pages and their text


def notes_named(index: Snapshot, terms: Sequence[str]) -> list[NamedPage]:
    """List the user's pages that a text with these terms may name."""
    query = f"""SELECT key, path, title FROM names JOIN pages ON pages.id = page
                WHERE term {AMONG} AND kind = '' ORDER BY path"""
    return [NamedPage(*row) for row in index.select(query, list(terms))]


def pages_named(index: Snapshot, kind: str, name: str) -> list[int]:
    """List the ids of the pages of a kind that have a name, which must be one plain word."""
    query = """SELECT id FROM names JOIN pages ON pages.id = page
               WHERE term = ?1 AND key = ?1 AND kind = ?2"""
    return [row for (row,) in index.select(query, name.lower(), kind)]


def plain_texts(index: Snapshot, passages: list[int]) -> dict[int, str]:
    """Give the text of these passages, without markup."""
    return dict(index.select(f"SELECT id, {PLAIN} FROM passages WHERE id {AMONG}", passages))


def page_texts(index: Snapshot, kind: str) -> list[tuple[int, str, str]]:
    """List the passage, path and plain text of all that is on the pages of a kind, in order."""
    query = f"""SELECT passages.id, path, {PLAIN} FROM pages JOIN passages
               ON passages.id BETWEEN pages.id AND pages.id + size - 1
               WHERE kind = ? AND length(packed_plain) > 0 ORDER BY passages.id"""
    return index.select(query, kind)


def _one_of(values: Sequence[str]) -> str:
    """Spell `IN (?, ?)`. In a scan of many entries, `AMONG` takes up to twice as long."""
    return f"IN ({', '.join('?' * len(values))})"
