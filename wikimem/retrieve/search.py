"""From a question to ranked pages, by the graph model or by a baseline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.retrieve.answer import Excerpt, Method, Result, Step
from wikimem.retrieve.arrays import Ints, Scores, places, ranges, top
from wikimem.retrieve.inputs import subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.routes import Hop, Routes, step
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.snapshot import Snapshot

PASSAGES_A_PAGE = 3

TITLE_BONUS = 2
"""For the baselines, a title's words count thrice. The model has the title as an input."""

_NO_MATCH = 1e-6
"""A score that only breaks a tie."""


@dataclass(frozen=True, slots=True)
class Found:
    """A page's best passages with their scores, and the hops that lead to the first."""

    passages: Sequence[int]
    scores: Sequence[float]
    hops: Sequence[Hop] = ()


class Searcher:
    """Ranks with one checkpoint."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.states = checkpoint.states
        self._ranker = Ranker(checkpoint.ranker)
        self._walk: tuple[Snapshot, Callable[[Matches], Scores]] | None = None

    def search(self, index: Snapshot, question: Question, k: int, method: Method) -> list[Found]:
        """Find the k best pages."""
        if not index.passage_count or not question.terms:
            return []
        if method == "wfm":
            return self._by_model(Matches(index, question), k)
        matches = Matches(index, question, TITLE_BONUS)
        if method == "ppr":
            return _flat(matches, self._pagerank(index)(matches), k)
        if method == "hybrid":
            return _flat(matches, matches.hybrid, k)
        return _flat(matches, matches.bm25 if method == "bm25" else matches.dense.passages, k)

    def _by_model(self, matches: Matches, k: int) -> list[Found]:
        if matches.prior.max() < _NO_MATCH:
            return []
        graph = subgraph(matches, self.states)
        ranking = self._ranker(graph.inputs)
        pages = matches.index.pages.of[graph.passages].astype(np.int64)
        chances = 1 / (1 + np.exp(-ranking.scores.astype(np.float64)))
        routes = Routes(graph, ranking, pages)
        found = [
            Found(graph.passages[nodes].tolist(), chances[nodes].tolist(), routes.to(nodes[0]))
            for nodes in _by_page((-ranking.scores).argsort(kind="stable"), pages, k)
        ]
        if len(found) < k:
            # Pages that the ranker never saw follow all that it did, in the order of the prior.
            unseen = ~np.isin(matches.index.pages.of, pages)
            rest = _flat(matches, matches.prior * unseen / matches.prior.max(), k - len(found))
            found += (Found(f.passages, [s * chances.min() for s in f.scores]) for f in rest)
        return found

    def _pagerank(self, index: Snapshot) -> Callable[[Matches], Scores]:
        from wikimem.retrieve.pagerank import PageRank
        from wikimem.retrieve.whole_graph import WholeGraph

        if self._walk is None or self._walk[0] is not index:
            self._walk = index, PageRank(WholeGraph.read(index))
        return self._walk[1]


def results(index: Snapshot, found: Sequence[Found]) -> tuple[Result, ...]:
    """Read the text and the names that a user sees."""
    ids = [row for page in found for row in (*page.passages, *(hop.source for hop in page.hops))]
    stored = index.passages(ids)

    def result(page: Found) -> Result:
        scores = [float(f"{score:.4g}") for score in page.scores]
        passages = [stored[row] for row in page.passages]
        excerpts = tuple(
            Excerpt(p.heading, (p.first_line, p.last_line), p.text, p.plain, score)
            for p, score in zip(passages, scores, strict=True)
        )
        start = stored[page.hops[0].source] if page.hops else passages[0]
        route = Step(start.path, start.title, "match"), *(step(index, h, stored) for h in page.hops)
        return Result(passages[0].path, passages[0].title, scores[0], excerpts, route)

    return tuple(map(result, found))


def _flat(matches: Matches, scores: Scores, k: int) -> list[Found]:
    """Rank pages by their best passage."""
    table, ranked = matches.index.pages, matches.ranked(scores)
    pages = top(np.maximum.reduceat(ranked, table.first), k)
    rows = ranges(table.first[pages], table.size[pages])
    rows = rows[ranked[rows] > _NO_MATCH]
    groups = _by_page((-ranked[rows]).argsort(), table.of[rows].astype(np.int64), k)
    return [Found(rows[group].tolist(), scores[rows[group]].tolist()) for group in groups]


def _by_page(order: Ints, pages: Ints, k: int) -> Iterator[list[int]]:
    """Group items, given best first, by page. Yield the best few of each of the first k pages."""
    order = order[places(pages[order]) < PASSAGES_A_PAGE]
    groups: dict[int, list[int]] = {}
    for item, page in zip(order.tolist(), pages[order].tolist(), strict=True):
        if len(groups) < k or page in groups:
            groups.setdefault(page, []).append(item)
    return iter(groups.values())
