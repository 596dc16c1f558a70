"""Who said each turn and when, for the whole index at once."""

from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot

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
