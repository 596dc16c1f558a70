"""Gathers the passages of all rounds, and picks those that fit the budget."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from heapq import merge
from itertools import chain, zip_longest

from wikimem.answer.written import Evidence
from wikimem.llm.replies import quoted
from wikimem.retrieve.answer import Result

BUDGET = 12_000
"""Bytes of JSON: about 3,000 tokens in English or Chinese, which fits a context of 4,096."""

_LONGEST_PASSAGE = 1_500
"""Characters. Only addresses, comments and pasted data make a passage's Markdown longer."""

Shown = Mapping[str, Evidence]
"""The passages of one call, by the ids that the model cites."""


class Gathered:
    """What the rounds have retrieved so far. A passage keeps its id from round to round."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self._passages: dict[str, Evidence] = {}
        self._rounds: list[list[str]] = []
        self._pages: dict[str, Result] = {}

    def add(self, results: Sequence[Result]) -> None:
        """Take in one round's pages: the best passage of each, then the rest by score."""
        for page in results:
            self._pages.setdefault(page.path, page)
        # A conclusion whose evidence has changed would only repeat what may no longer hold.
        found = [[Evidence(r.path, r.title, p) for p in r.passages if not p.stale] for r in results]
        best = [each for page in found for each in page[:1]]
        rest = sorted((e for page in found for e in page[1:]), key=lambda e: -e.passage.score)
        self._rounds.append([self._id(each) for each in best + rest])

    def shown(self, useful: Iterable[Evidence]) -> Shown:
        """Fill the budget with what the model found useful, then from each round in turn."""
        in_turn = filter(None, chain.from_iterable(zip_longest(*reversed(self._rounds))))
        chosen, room = set(), BUDGET
        for name in dict.fromkeys(chain(map(self._id, useful), in_turn)):
            size = len(quoted([quotation(name, self._passages[name])]).encode())
            if size <= room:
                chosen.add(name)
                room -= size
        return {name: each for name, each in self._passages.items() if name in chosen}

    def ranked(self, first: Sequence[Result], cited: Sequence[Evidence]) -> tuple[Result, ...]:
        """Give the first round's pages, whose weakest make way for cited pages found later."""
        paths = list(dict.fromkeys(each.path for each in cited))
        in_first = {page.path for page in first}
        later = [self._pages[path] for path in paths if path not in in_first]
        later.sort(key=lambda page: -page.score)
        uncited = [page.path for page in first if page.path not in paths]
        kept = {*paths, *uncited[: max(len(uncited) - len(later), 0)]}
        pages = merge(first, later, key=lambda page: -page.score)
        return tuple(_with_passages(page, cited) for page in pages if page.path in kept)

    def _id(self, evidence: Evidence) -> str:
        name = self._ids.setdefault(
            (evidence.path, evidence.passage.text), f"E{len(self._ids) + 1}"
        )
        self._passages.setdefault(name, evidence)
        return name


def quotation(name: str, evidence: Evidence) -> dict[str, str]:
    """Spell one passage for the model."""
    passage = evidence.passage
    text = passage.text if len(passage.text) <= _LONGEST_PASSAGE else passage.plain
    found = {
        "id": name,
        "path": evidence.path,
        "title": evidence.title,
        "heading": passage.heading,
        "date": passage.date,
        "archived": passage.archived,
        "text": text[:_LONGEST_PASSAGE],
    }
    return {field: str(value) for field, value in found.items() if value}


def _with_passages(page: Result, cited: Sequence[Evidence]) -> Result:
    held = {passage.text for passage in page.passages}
    more = [e.passage for e in cited if e.path == page.path and e.passage.text not in held]
    return replace(page, passages=(*page.passages, *more))
