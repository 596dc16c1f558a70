"""`search`: every page that meets a query, by a scan of the text in the index."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from heapq import nlargest
from pathlib import Path
from typing import Literal, TypeVar, get_args

import numpy as np

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.query import Condition, Subject, parse_query, tasks_of
from wikimem.results import Excerpt, Listing, Result, Step
from wikimem.retrieve.arrays import Mask
from wikimem.retrieve.filters import page_date
from wikimem.retrieve.question import check_length
from wikimem.retrieve.scoring import PASSAGES_A_PAGE, excerpt_of
from wikimem.store import page_queries
from wikimem.store.entries import entries
from wikimem.store.journal import question_id
from wikimem.store.page_queries import PageSource
from wikimem.store.snapshot import Snapshot, StoredPassage

Order = Literal["relevance", "date", "path"]
TaskState = Literal["open", "done"]

_T = TypeVar("_T")
_View = Callable[[Path, Snapshot], tuple[Snapshot, Mask | None]]
"""Gives the part of a vault's index that is searched, and the passages that pass the filters."""

_IN_TITLE = 2.0
"""What a term in the title adds to a page's score. Its occurrences in the text add less than 1."""
_USUAL_LENGTH = 2000
"""Characters. In a page this long, one occurrence gives half of what any number can."""


@dataclass(frozen=True, slots=True)
class _Hit:
    page: PageSource
    score: float

    def date(self) -> datetime:
        return page_date(self.page.path, self.page.properties, self.page.stamp).start


def listing(
    engines: Sequence[Engine],
    view: _View,
    query: str,
    k: int | None,
    sort: Order,
    tasks: TaskState | None,
) -> Listing:
    """List the first k of the pages that meet a query, among those that pass the filters."""
    check_length(query)
    if k is not None and k < 1:
        raise WikimemError("Give a k of 1 or more.")
    if sort not in get_args(Order) or tasks not in (None, *get_args(TaskState)):
        raise WikimemError("Sort by relevance, date or path, and ask for open or done tasks.")
    condition = parse_query(query)

    def in_vault(engine: Engine, index: Snapshot) -> tuple[int, list[tuple[_Hit, Result]]]:
        index, passing = view(engine.root, index)
        allowed = index.alive if passing is None else passing
        found = _hits(index, allowed, condition, tasks)
        hits = [hit for hit in found if hit.page.path not in engine.deleted]
        first = _first(hits, lambda hit: hit, sort, k)
        read = _pages(index, allowed, [hit.page.id for hit in first], with_text=True)
        whole = {page.id: page for page in read}
        first = [replace(hit, page=whole[hit.page.id]) for hit in first]
        shown = _results(index, first, list(condition.sought()), tasks)
        vault = str(engine.root) if len(engines) > 1 else None
        return len(hits), [
            (hit, replace(r, vault=vault)) for hit, r in zip(first, shown, strict=True)
        ]

    vaults = [engine.read(partial(in_vault, engine), refresh=True) for engine in engines]
    merged = _first([pair for _, own in vaults for pair in own], lambda pair: pair[0], sort, k)
    results, total = tuple(result for _, result in merged), sum(count for count, _ in vaults)
    return Listing(question_id(query), query, results, found=total > 0, total=total)


def _first(items: list[_T], hit: Callable[[_T], _Hit], sort: Order, k: int | None) -> list[_T]:
    """Give the first k by path, or with the best or the newest first."""
    if sort == "relevance" and k and k < len(items):  # Only those that may stay need a date.
        least = nlargest(k, (hit(item).score for item in items))[-1]
        items = [item for item in items if hit(item).score >= least]
    items = sorted(items, key=lambda item: hit(item).page.path)
    if sort != "path":
        items.sort(
            key=lambda item: (hit(item).score * (sort == "relevance"), hit(item).date()),
            reverse=True,
        )
    return items[:k]


def _hits(
    index: Snapshot, allowed: Mask, condition: Condition, tasks: str | None
) -> Iterator[_Hit]:
    pages = index.pages.first[np.logical_or.reduceat(allowed, index.pages.first)].tolist()
    if (clues := condition.clues()) is not None:
        pages = sorted(page_queries.pages_holding(index, clues).intersection(pages))
    patterns = list(condition.sought())
    for page in _pages(index, allowed, pages, with_text=bool(tasks) or condition.reads_text()):
        subject = Subject(page)
        if condition.holds(subject) and (tasks is None or tasks_of(subject.lines, tasks)):
            yield _Hit(page, _score(subject, patterns))


def _pages(
    index: Snapshot, allowed: Mask, pages: Sequence[int], *, with_text: bool
) -> Iterator[PageSource]:
    """Read pages without the passages that do not pass."""
    is_allowed = allowed.tolist()
    for page in page_queries.sources(index, pages, with_text=with_text):
        kept = [each for each in page.passages if is_allowed[each[0]]]
        yield page if len(kept) == len(page.passages) else replace(page, passages=kept)


def _score(subject: Subject, patterns: Sequence[re.Pattern[str]]) -> float:
    """Give 0 to 1. With nothing to look for, all pages are alike."""
    if not patterns:
        return 1.0
    names = f"{subject.page.title}\0{subject.name}"
    damping = math.sqrt(max(len(subject.text) / _USUAL_LENGTH, 0.1))
    counts = (len(pattern.findall(subject.text)) for pattern in patterns)
    in_title = sum(bool(pattern.search(names)) for pattern in patterns)
    total = sum(count / (count + damping) for count in counts) + _IN_TITLE * in_title
    return round(total / (1 + _IN_TITLE) / len(patterns), 4)


def _results(
    index: Snapshot, hits: Sequence[_Hit], patterns: Sequence[re.Pattern[str]], tasks: str | None
) -> tuple[Result, ...]:
    def count(text: str) -> int:
        return sum(bool(pattern.search(text)) for pattern in patterns)

    def shown(hit: _Hit) -> list[int]:
        ranked = sorted(hit.page.passages, key=lambda each: -count(each[2]))
        holding = [row for row, _, text in ranked[:PASSAGES_A_PAGE] if count(text)]
        return [row for row, *_ in hit.page.passages] if tasks else holding or [ranked[0][0]]

    rows = [shown(hit) for hit in hits]
    every = [row for own in rows for row in own]
    stored, in_memory = index.passages(every), entries(index, every)

    def result(hit: _Hit, own: list[int]) -> Result:
        passages = [stored[row] for row in own]
        if tasks:
            lines = ((task.number, task.line) for task in tasks_of(hit.page.lines(), tasks))
            ranked = sorted(lines, key=lambda line: -count(line[1]))
            excerpts = [_line_excerpt(passages, *line, hit.score) for line in ranked]
        else:
            excerpts = [excerpt_of(each, in_memory.get(each.id), hit.score) for each in passages]
            if not count(excerpts[0].plain):  # It is in a property, an address or a comment.
                holding = [line for line in hit.page.lines() if count(line[1])][:1]
                excerpts = [
                    _line_excerpt(passages, *line, hit.score) for line in holding
                ] or excerpts
        path, title = hit.page.path, hit.page.title
        return Result(path, title, hit.score, tuple(excerpts), (Step(path, title, "match"),))

    return tuple(map(result, hits, rows))


def _line_excerpt(
    passages: Sequence[StoredPassage], number: int, line: str, score: float
) -> Excerpt:
    heading = next((p.heading for p in passages if p.first_line <= number <= p.last_line), "")
    return Excerpt(heading, (number, number), line, line.strip().lstrip("-*+> \t"), score)
