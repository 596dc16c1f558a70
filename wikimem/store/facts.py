"""What the index knows of facts, and of the pages that a fact may name."""

from collections.abc import Sequence
from dataclasses import dataclass

from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot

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
