"""From a question to ranked pages, by the graph model or by a baseline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wikimem.retrieve.answer import Excerpt, Method, Result, Step
from wikimem.retrieve.arrays import Ints, Mask, Scores, places, ranges, top
from wikimem.retrieve.candidates import Candidates, Guide, Stage
from wikimem.retrieve.inputs import subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.routes import Hop, Routes, step
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.entries import StoredEntry, entries
from wikimem.store.snapshot import Snapshot, StoredPassage

PASSAGES_A_PAGE, ENTRIES_A_PAGE = 3, 12
"""The entries of a memory page are a sentence each, so it gives more of them, or else k."""

TITLE_BONUS = 2
"""For the baselines, a title's words count thrice. The model has the title as an input."""

_NO_MATCH = 1e-6
"""A score that only breaks a tie."""

_SEEN = -1
"""The score of a page that has been ranked already."""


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

    def search(
        self,
        index: Snapshot,
        question: Question,
        k: int,
        method: Method,
        allowed: Mask | None = None,
        stages: Sequence[Stage] = (),
        guide: Guide | None = None,
    ) -> list[Found]:
        """Find the k best pages, among those with an `allowed` passage."""
        if not index.passage_count or not question.terms:
            return []
        if method == "wfm":
            return self._by_model(Matches(index, question, allowed=allowed), k, stages, guide)
        matches = Matches(index, question, TITLE_BONUS, allowed)
        if method == "ppr":
            return _flat(matches, self._pagerank(index)(matches), k)
        if method == "hybrid":
            return _flat(matches, matches.hybrid, k)
        return _flat(matches, matches.bm25 if method == "bm25" else matches.dense.passages, k)

    def _by_model(
        self, matches: Matches, k: int, stages: Sequence[Stage], guide: Guide | None
    ) -> list[Found]:
        candidates = Candidates(np.zeros(0, np.int64), np.zeros(0), lambda _: ())
        if is_matched := matches.prior.max() >= _NO_MATCH:
            candidates = self._candidates(matches, guide)
            for stage in stages:
                candidates = stage(matches, candidates)
        if guide is not None:
            candidates = guide.rescore(matches, candidates)
        kept = matches.allowed[candidates.passages]
        passages, odds = candidates.passages[kept], candidates.odds[kept]
        chances = 1 / (1 + np.exp(-odds))
        found = [
            Found(passages[at].tolist(), chances[at].tolist(), candidates.route(passages[at[0]]))
            for at in _by_page(matches.index, passages, (-odds).argsort(kind="stable"), k)
        ]
        if len(found) < k:
            # Pages that the ranker never saw follow all that it did, in the order of the prior.
            of = matches.index.pages.of
            prior = matches.prior / matches.prior.max() if is_matched else matches.hybrid
            prior = np.where(np.isin(of, of[passages]), _SEEN, prior)
            rest, last = _flat(matches, prior, k - len(found)), chances.min(initial=1)
            found += (Found(f.passages, [score * last for score in f.scores]) for f in rest)
        return found

    def _candidates(self, matches: Matches, guide: Guide | None = None) -> Candidates:
        graph = subgraph(matches, self.states, None if guide is None else guide.pull)
        ranking = self._ranker(graph.inputs)
        routes = Routes(graph, ranking, matches.index.pages.of[graph.passages].astype(np.int64))
        nodes = {passage: node for node, passage in enumerate(graph.passages.tolist())}

        def route(passage: int) -> Sequence[Hop]:
            return routes.to(nodes[passage]) if passage in nodes else ()

        return Candidates(graph.passages, ranking.scores.astype(np.float64), route)

    def _pagerank(self, index: Snapshot) -> Callable[[Matches], Scores]:
        from wikimem.retrieve.pagerank import PageRank
        from wikimem.retrieve.whole_graph import WholeGraph

        if self._walk is None or self._walk[0] is not index:
            self._walk = index, PageRank(WholeGraph.read(index))
        return self._walk[1]


def results(index: Snapshot, found: Sequence[Found]) -> tuple[Result, ...]:
    """Read the text and the names that a user sees."""
    ids = [row for page in found for row in (*page.passages, *(hop.source for hop in page.hops))]
    stored, in_memory = index.passages(ids), entries(index, ids)
    outdated = _stale(index, in_memory)

    def excerpt(row: int, score: float) -> Excerpt:
        found = _excerpt(stored[row], in_memory.get(row), score)
        return replace(found, stale=True) if row in outdated else found

    def result(page: Found) -> Result:
        scores = [float(f"{score:.4g}") for score in page.scores]
        passages = [stored[row] for row in page.passages]
        excerpts = tuple(map(excerpt, page.passages, scores))
        start = stored[page.hops[0].source] if page.hops else passages[0]
        route = Step(start.path, start.title, "match"), *(step(index, h, stored) for h in page.hops)
        return Result(passages[0].path, passages[0].title, scores[0], excerpts, route)

    return tuple(map(result, found))


def _stale(index: Snapshot, in_memory: Mapping[int, StoredEntry]) -> set[int]:
    """Pick the conclusions whose evidence has changed."""
    if not in_memory:
        return set()
    from wikimem.store.derived import stale

    return stale(index, {row: entry.get("evidence") for row, entry in in_memory.items()})


def _excerpt(passage: StoredPassage, entry: StoredEntry | None, score: float) -> Excerpt:
    lines = passage.first_line, passage.last_line
    about = () if entry is None else (entry.id or None, entry.date or None, entry.archived or None)
    return Excerpt(passage.heading, lines, passage.text, passage.plain, score, *about)


def _flat(matches: Matches, scores: Scores, k: int) -> list[Found]:
    """Rank pages by their best passage. What passes a filter counts, even if no word matches."""
    table, ranked = matches.index.pages, matches.ranked(scores)
    if matches.is_filtered:
        least = matches.ranked(np.maximum(scores, 2 * _NO_MATCH))
        ranked = np.where(matches.allowed & (scores > _SEEN), least, -1)
    pages = top(np.maximum.reduceat(ranked, table.first), k)
    rows = ranges(table.first[pages], table.size[pages])
    rows = rows[ranked[rows] > _NO_MATCH]
    groups = _by_page(matches.index, rows, (-ranked[rows]).argsort(), k)
    return [Found(rows[group].tolist(), scores[rows[group]].tolist()) for group in groups]


def _by_page(index: Snapshot, passages: Ints, order: Ints, k: int) -> list[list[int]]:
    """Group places in `passages`, given best first, by page: the best few of the first k pages."""
    pages = index.pages.of[passages[order]].astype(np.int64)
    few = places(pages) < max(ENTRIES_A_PAGE, k)
    groups: dict[int, list[int]] = {}
    for item, page in zip(order[few].tolist(), pages[few].tolist(), strict=True):
        if len(groups) < k or page in groups:
            groups.setdefault(page, []).append(item)
    best = [int(passages[group[0]]) for group in groups.values()]
    in_memory = entries(index, best)
    return [
        group if row in in_memory else group[:PASSAGES_A_PAGE]
        for row, group in zip(best, groups.values(), strict=True)
    ]
