"""Scores pages, by the graph model or by a baseline, and turns the best into results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wikimem.results import Excerpt, Method, Result, Step
from wikimem.retrieve.arrays import Ints, Scores, places, ranges, top
from wikimem.retrieve.exact_match import ExactMatch, showing
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.rescoring import Candidates, Guide
from wikimem.retrieve.routes import Hop, Routes, step
from wikimem.retrieve.tuning import blended, tuned_subgraph
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.entries import StoredEntry, entries
from wikimem.store.snapshot import Snapshot, StoredPassage

PASSAGES_A_PAGE = 3
"""The most passages that a result shows."""
ENTRIES_A_PAGE = 12
"""The entries of a memory page are a sentence each, so it gives more of them, or else k."""

TITLE_BONUS = 2
"""For the baselines, a title's words count thrice. The model has the title as an input."""

_NO_MATCH = 1e-6
"""A score that only breaks a tie."""

_EMPTY_NOTE = -1.5
"""The most log-odds that a note with no text gets, however well its title matches."""

_SEEN = -1
"""The score of a page that has been ranked already."""


@dataclass(frozen=True, slots=True)
class ScoredPage:
    """A page's best passages with their scores, and the hops that lead to the first."""

    passages: Sequence[int]
    scores: Sequence[float]
    hops: Sequence[Hop] = ()

    def scaled(self, factor: float) -> "ScoredPage":
        """Multiply the scores."""
        return replace(self, scores=[score * factor for score in self.scores])


class Scorer:
    """Scores passages with one checkpoint of the graph model."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._ranker = checkpoint, Ranker(checkpoint.ranker)

    def candidates(self, matches: Matches, guide: Guide | None = None) -> Candidates:
        """Run the ranker on the question's subgraph. There are none if nothing matches."""
        if matches.prior.max() < _NO_MATCH:
            return Candidates(np.zeros(0, np.int64), np.zeros(0), lambda _: ())
        graph, shares = tuned_subgraph(matches, self._checkpoint, guide.pull if guide else None)
        ranking = self._ranker(graph.inputs)
        pages = matches.index.pages.of[graph.passages].astype(np.int64)
        routes = Routes(graph, ranking, self._ranker.without_edges(graph.inputs), pages)
        nodes = {passage: node for node, passage in enumerate(graph.passages.tolist())}

        def route(passage: int) -> Sequence[Hop]:
            return routes.to(nodes[passage]) if passage in nodes else ()

        odds = ranking.scores.astype(np.float64)
        if (tuned := self._checkpoint.question_encoder) is not None:
            odds = blended(matches.index, graph.passages, odds, shares @ tuned.blend)
        is_empty = matches.index.arrays.rows["text_length"][graph.passages] == 0
        odds[is_empty] = _EMPTY_NOTE - np.logaddexp(0, -odds[is_empty])
        return Candidates(graph.passages, odds, route)


def best_pages(matches: Matches, candidates: Candidates, k: int) -> list[ScoredPage]:
    """Give the k best pages that pass the filters. A page scores what its best passage does."""
    kept = matches.allowed[candidates.passages]
    passages, odds = candidates.passages[kept], candidates.odds[kept]
    chances = 1 / (1 + np.exp(-odds))
    found = [
        ScoredPage(passages[at].tolist(), chances[at].tolist(), candidates.route(passages[at[0]]))
        for at in _by_page(matches.index, passages, (-odds).argsort(kind="stable"), k)
    ]
    if len(found) < k:
        # Pages that the ranker never saw follow all that it did, in the order of the prior.
        of, best = matches.index.pages.of, matches.prior.max()
        prior = matches.prior / best if best >= _NO_MATCH else matches.hybrid
        prior = np.where(np.isin(of, of[passages]), _SEEN, prior)
        rest, last = _flat(matches, prior, k - len(found)), chances.min(initial=1)
        found += (page.scaled(last) for page in rest)
    return found


def baseline_pages(matches: Matches, method: Method, k: int) -> list[ScoredPage]:
    """Give the k best pages by a method that has no trained model."""
    if method == "ppr":
        from wikimem.retrieve.pagerank import PageRank

        return _flat(matches, matches.index.cached(PageRank.of)(matches), k)
    if method == "hybrid":
        return _flat(matches, matches.hybrid, k)
    return _flat(matches, matches.bm25 if method == "bm25" else matches.dense.passages, k)


def results(
    index: Snapshot, found: Sequence[ScoredPage], exact: ExactMatch | None
) -> tuple[Result, ...]:
    """Read the text and the names that a user sees."""
    ids = [row for page in found for row in (*page.passages, *(hop.source for hop in page.hops))]
    stored, in_memory = index.passages(ids), entries(index, ids)

    def excerpt(row: int, score: float) -> Excerpt:
        shown = excerpt_of(stored[row], in_memory.get(row), score)
        if (
            exact is None
            or exact.literal.kind == "title"
            or row not in exact.passages
            or row in in_memory
        ):
            return shown
        return showing(index, row, shown, exact.literal.text)

    def result(page: ScoredPage) -> Result:
        scores = [float(f"{score:.4g}") for score in page.scores]
        passages = [stored[row] for row in page.passages]
        excerpts = tuple(map(excerpt, page.passages, scores))
        start = stored[page.hops[0].source] if page.hops else passages[0]
        route = Step(start.path, start.title, "match"), *(step(index, h, stored) for h in page.hops)
        return Result(passages[0].path, passages[0].title, scores[0], excerpts, route)

    return tuple(map(result, found))


def excerpt_of(passage: StoredPassage, entry: StoredEntry | None, score: float) -> Excerpt:
    """Give a passage as results show it."""
    lines = passage.first_line, passage.last_line
    about = () if entry is None else (entry.id or None, entry.date or None, entry.archived or None)
    shown = Excerpt(passage.heading, lines, passage.text, passage.plain, score, *about)
    is_pdf = passage.heading and passage.path.lower().endswith(".pdf")
    return replace(shown, page=int(passage.heading.split()[-1])) if is_pdf else shown


def _flat(matches: Matches, scores: Scores, k: int) -> list[ScoredPage]:
    """Rank pages by their best passage. What passes a filter counts, even if no word matches."""
    table, ranked = matches.index.pages, matches.ranked(scores)
    if matches.is_filtered:
        least = matches.ranked(np.maximum(scores, 2 * _NO_MATCH))
        ranked = np.where(matches.allowed & (scores > _SEEN), least, -1)
    pages = top(np.maximum.reduceat(ranked, table.first), k)
    rows = ranges(table.first[pages], table.size[pages])
    rows = rows[ranked[rows] > _NO_MATCH]
    groups = _by_page(matches.index, rows, (-ranked[rows]).argsort(), k)
    return [ScoredPage(rows[group].tolist(), scores[rows[group]].tolist()) for group in groups]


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
