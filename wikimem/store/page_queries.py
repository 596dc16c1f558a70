"""Queries on pages by name and links by place, for the commands that explore a vault."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter
from urllib.parse import unquote

from wikimem.store.schema import AMONG, PLAIN
from wikimem.store.snapshot import Snapshot
from wikimem.text.sentences import sentence_starts
from wikimem.vault.links import PageNames

_PAGES_AT_ONCE = 500
_PAGES = "SELECT path, title, aliases, kind FROM pages"
_LINKS = f"""SELECT origin.path, origin.title, name, relation, goal.path, goal.title,
            first_line, last_line, text, {PLAIN}, passages.links FROM links
            JOIN pages origin ON origin.id = links.page JOIN passages ON passages.id = passage
            LEFT JOIN pages goal ON goal.path = target"""


@dataclass(frozen=True, slots=True)
class PlacedLink:
    """A link, with the page and line that hold it. A broken link has no target."""

    source: str
    source_title: str
    name: str
    relation: str
    target: str | None
    target_title: str
    line: int
    sentence: str
    """The one that holds it, without markup."""


@dataclass(frozen=True, slots=True)
class PageSource:
    """A page's text as it was written, in pieces. Its tags, properties and loose lines are JSON."""

    id: int
    path: str
    title: str
    tags: str
    properties: str
    loose_lines: str
    stamp: str
    passages: Sequence[tuple[int, int, str]]
    """The id, first line and Markdown of each."""

    def lines(self) -> list[tuple[int, str]]:
        """Give the page's lines with their numbers."""
        runs = self._runs()
        return [each for first, text in runs for each in enumerate(text.split("\n"), first)]

    def text(self) -> str:
        """Give those lines as one text."""
        return "\n".join([text for _, text in self._runs()])

    def _runs(self) -> list[tuple[int, str]]:
        """Give runs of whole lines, each with its first. Several passages may share a line."""
        pieces = [(first, text) for _, first, text in self.passages]
        pieces += map(tuple, json.loads(self.loose_lines))
        runs: list[tuple[int, str]] = []
        last = 0
        for first, text in sorted(pieces, key=itemgetter(0)):
            if runs and first <= last:
                start, before = runs.pop()
                # A passage lost the space at its end, unless it was cut after Chinese.
                runs.append((start, before + " " * before[-1:].isascii() + text))
            else:
                runs.append((first, text))
            last = first + text.count("\n")
        return runs


def sources(index: Snapshot, pages: Sequence[int], *, with_text: bool) -> Iterator[PageSource]:
    """Read pages, some at a time. Without their text, they have no passages."""
    heads = f"""SELECT id, path, title, tags, properties, loose_lines, stamp FROM pages
                JOIN files USING (path) WHERE id {AMONG}"""
    texts = f"""SELECT page, passages.id, first_line, text FROM pages JOIN passages
                ON passages.id BETWEEN pages.id AND pages.id + size - 1 WHERE pages.id {AMONG}"""
    for start in range(0, len(pages), _PAGES_AT_ONCE):
        some, passages = list(pages[start : start + _PAGES_AT_ONCE]), defaultdict(list)
        for page, row, line, text in index.select(texts, some) if with_text else ():
            passages[page].append((row, line, text))
        for page, path, name, tags, properties, loose, stamp in index.select(heads, some):
            own = sorted(passages[page])
            yield PageSource(page, path, name, tags, properties, loose, stamp, own)


def pages_holding(index: Snapshot, alternatives: Sequence[Sequence[str]]) -> set[int]:
    """Find the pages whose text or path holds all texts of an alternative, in any ASCII case."""
    query = """SELECT page FROM passages WHERE text LIKE ?1
               UNION SELECT id FROM pages WHERE loose_lines LIKE ?1 OR path LIKE ?1"""

    def holding(text: str) -> set[int]:
        return {page for (page,) in index.select(query, f"%{text}%")}

    return set().union(*(set.intersection(*map(holding, texts)) for texts in alternatives))


def passages_holding(index: Snapshot, text: str) -> list[int]:
    """Find the passages in which a reader sees a text, whatever the case of its ASCII letters."""
    query = f"""SELECT id FROM passages
                WHERE instr(lower(text), lower(?)) AND instr(lower({PLAIN}), lower(?))"""
    rows = index.select(query, max(text.split(), key=len, default=""), text)
    return [row for (row,) in rows]


def sentence_with(plain: str, start: int) -> str:
    """Give the sentence of a passage that holds an offset."""
    edges = sorted(
        {0, *sentence_starts(plain), *(at.end() for at in re.finditer("\n", plain)), len(plain)}
    )
    at = min(bisect_right(edges, start), len(edges) - 1)
    return plain[edges[at - 1] : edges[at]].strip()


def every_page(index: Snapshot) -> list[PageNames]:
    """List all pages with their names, in the order of the paths."""
    return _pages(index, "ORDER BY path")


def pages_with_keys(index: Snapshot, keys: Iterable[str]) -> list[PageNames]:
    """List the pages that a link with one of these keys may lead to."""
    filed = f"SELECT page FROM page_keys WHERE key {AMONG}"
    return _pages(index, f"WHERE id IN ({filed}) ORDER BY path", list(keys))


def unlinked_pages(index: Snapshot) -> list[str]:
    """List the user's pages that link to no page, and that no page links to."""
    query = """SELECT path FROM pages WHERE kind = '' AND path NOT IN (SELECT target FROM links)
               AND id NOT IN (SELECT page FROM links WHERE target != '') ORDER BY path"""
    return [path for (path,) in index.select(query)]


def titled(index: Snapshot, name: str) -> list[str]:
    """List the pages that have this very title."""
    return [
        page.path for page in _pages(index, "WHERE title = ? COLLATE NOCASE ORDER BY path", name)
    ]


def names_of(index: Snapshot, path: str) -> PageNames:
    """Give a page's title and aliases."""
    return _pages(index, "WHERE path = ?", path)[0]


def title(index: Snapshot, path: str) -> str:
    """Give the title of a page."""
    return names_of(index, path).title


def links_from(index: Snapshot, path: str) -> list[PlacedLink]:
    """List a page's links, in the order in which they are written."""
    inside = "origin.path = ? AND passage BETWEEN origin.id AND origin.id + origin.size - 1"
    return _links(index, inside, path)


def links_to(index: Snapshot, path: str) -> list[PlacedLink]:
    """List the links that lead to a page."""
    return _links(index, "target = ?", path)


def broken_links(index: Snapshot) -> list[PlacedLink]:
    """List the links that lead to no page."""
    return _links(index, "target = ''")


def rows_by_path(index: Snapshot, paths: Iterable[str]) -> dict[str, int]:
    """Give the row of each of these paths that is a page."""
    return dict(index.select(f"SELECT path, id FROM pages WHERE path {AMONG}", list(paths)))


def row_and_fingerprint(index: Snapshot, path: str) -> tuple[int, int]:
    """Give a page's row, and the fingerprint of its content."""
    [(row, fingerprint)] = index.select("SELECT id, fingerprint FROM pages WHERE path = ?", path)
    return row, fingerprint


def every_fingerprint(index: Snapshot) -> list[tuple[int, int]]:
    """List the row and the fingerprint of each page."""
    return index.select("SELECT id, fingerprint FROM pages")


def _pages(index: Snapshot, clauses: str, *values: object) -> list[PageNames]:
    rows = index.select(f"{_PAGES} {clauses}", *values)
    return [PageNames(row[0], row[1], tuple(json.loads(row[2])), row[3]) for row in rows]


def _links(index: Snapshot, condition: str, *values: object) -> list[PlacedLink]:
    """Give each link once, at the first line on which its page holds it."""
    first: dict[tuple[str, str, str], PlacedLink] = {}
    rows = index.select(f"{_LINKS} WHERE {condition} ORDER BY passage", *values)
    for source, source_title, name, relation, target, target_title, *passage in rows:
        top, bottom, text, plain, written = passage
        if (key := (source, target or name, relation)) not in first:
            line = min(top + _lines_before(name, text), bottom)
            ends = source, source_title, name, relation, target, target_title or ""
            first[key] = PlacedLink(*ends, line, _sentence_of_link(name, plain, written))
    return sorted(first.values(), key=lambda link: (link.source, link.line, link.name))


def _sentence_of_link(name: str, plain: str, written: str) -> str:
    label = next((link[-1] for link in json.loads(written) if link[0] == name), "")
    return sentence_with(plain, max(plain.find(label), 0))


def _lines_before(name: str, text: str) -> int:
    """Count the lines above a link in its passage. The index stores only the passage's lines."""
    spellings = (f"[[{name}]", f"[[{name}|", f"[[{name}#", f"]({name}", name)
    for written in (text, unquote(text.replace("%0A", ""))):
        for spelling in spellings:
            if (at := written.find(spelling)) >= 0:
                return written.count("\n", 0, at)
    return 0
