"""`related`: the pages near one page, by the graph model with that page as the question.

The model's odds are blended with what predicts a missing link: nearness in meaning, shared
neighbours, and how much a page is linked to.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.results import Answer, Result, Step
from wikimem.retrieve.arrays import Ints, Scores, top
from wikimem.retrieve.bm25 import idf
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.rescoring import Candidates
from wikimem.retrieve.scoring import ScoredPage, results
from wikimem.store import page_queries
from wikimem.store.journal import question_id
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import STOP_WORDS, terms, topic_terms

_TERMS = 24
"""The question has this many of the page's most telling terms."""
_UNSEEN = -10.0
"""The least log-odds from the graph model."""


class Features(NamedTuple):
    """Each is [pages]."""

    odds: Scores
    cosine: Scores
    """Of a page's best passage, in standard deviations from the mean."""
    neighbours: Scores
    """The log of the Adamic-Adar index: shared neighbours, each worth less the more it has."""
    backlinks: Scores
    """The log of their number."""
    same_folder: Scores


WEIGHTS = np.array([0.39, 0.74, 0.35, 0.5, 1.47])
BIAS = -0.9
"""Fitted by `python -m benchmarks.related DATA --fit`, to links taken out of training vaults."""


@dataclass(frozen=True, slots=True)
class _LinkGraph:
    paths: dict[int, str]
    """By the page's place in the index's table of pages."""
    titles: dict[int, str]
    out: dict[int, dict[int, str]]
    """The relation of each link."""
    around: dict[int, set[int]]
    backlinks: Counter[int]

    @classmethod
    def of(cls, index: Snapshot) -> "_LinkGraph":
        rows = [(int(index.pages.of[row]), path, title) for row, path, title in index.titles()]
        places = {path: place for place, path, _ in rows}
        out: dict[int, dict[int, str]] = defaultdict(dict)
        around: dict[int, set[int]] = defaultdict(set)
        for link in index.links():
            if link.target:
                source, target = places[link.source], places[link.target]
                out[source].setdefault(target, link.relation)
                around[source].add(target)
                around[target].add(source)
        backlinks = Counter(target for targets in out.values() for target in targets)
        return cls(
            {p: path for p, path, _ in rows}, {p: t for p, _, t in rows}, out, around, backlinks
        )

    def step(self, start: int, end: int) -> Step:
        """Describe the link between two pages, whichever of them holds it."""
        if end in self.out[start]:
            return Step(
                self.paths[end], self.titles[end], "link", self.titles[end], self.out[start][end]
            )
        return Step(
            self.paths[end], self.titles[end], "backlink", self.titles[start], self.out[end][start]
        )


def related(engine: Engine, index: Snapshot, page: str, k: int) -> Answer:
    """Rank the k pages that are nearest to one."""
    if k < 1:
        raise WikimemError("Give a k of 1 or more.")
    path, graph = find_page(index, page), index.cached(_LinkGraph.of)
    matches, candidates, features = page_features(engine, index, path)
    odds = WEIGHTS @ np.array(features) + BIAS
    is_shown = np.logical_or.reduceat(matches.usable, index.pages.first)
    best = top(np.where(is_shown, odds + index.ties[index.pages.first], -np.inf), k)
    best = best[is_shown[best]]
    own = int(index.pages.of[index.page_ids([path])[0]])

    def result(place: int) -> Result:
        row = int(matches.best_of(np.array([place]))[0])
        scored = ScoredPage([row], [1 / (1 + math.exp(-odds[place]))], candidates.route(row))
        [found] = results(index, [scored], None)
        is_linked = place in graph.around[own]
        return replace(found, linked=is_linked, route=_link_route(graph, own, place) or found.route)

    return Answer(question_id(path), path, tuple(map(result, best.tolist())), found=bool(len(best)))


def page_features(
    engine: Engine, index: Snapshot, path: str
) -> tuple[Matches, Candidates, Features]:
    """Compare every page with one."""
    graph, table = index.cached(_LinkGraph.of), index.pages
    own = int(table.of[index.page_ids([path])[0]])
    matches = Matches(
        index,
        _as_question(index, path, np.flatnonzero(table.of == own)),
        allowed=index.alive & (table.of != own),
    )
    candidates = engine.models.scorer(index.header.identity).candidates(matches)
    odds, shared, backlinks, same_folder = np.zeros((4, len(table.first)))
    odds += _UNSEEN
    np.maximum.at(odds, table.of[candidates.passages], candidates.odds)
    for neighbour in graph.around[own]:
        shared[list(graph.around[neighbour])] += 1 / math.log(1 + len(graph.around[neighbour]))
    backlinks[list(graph.backlinks)] = list(graph.backlinks.values())
    folders = index.arrays.rows["folder"][table.first]
    same_folder += folders == folders[own]
    cosine = np.maximum.reduceat(matches.dense.passages, table.first)
    live = cosine[np.logical_or.reduceat(index.alive, table.first)]
    cosine = (cosine - live.mean()) / max(live.std(), 0.05)
    columns = odds, cosine, np.log1p(shared), np.log1p(backlinks), same_folder
    return matches, candidates, Features(*columns)


def _as_question(index: Snapshot, path: str, rows: Ints) -> Question:
    """Give the page's title, its rarest frequent terms and the mean of its vectors."""
    title = page_queries.title(index, path)
    counts = Counter(
        t for text in index.plain_texts([path]) for t in terms(text) if t not in STOP_WORDS
    )
    held = {
        term: len(found)
        for term, found in index.postings([t for t, _ in counts.most_common(500)]).items()
    }
    weights = {
        t: math.log1p(counts[t]) * float(idf(np.array(n), index.passage_count))
        for t, n in held.items()
        if n > 1
    }
    telling = sorted(weights, key=lambda term: (-weights[term], term))[:_TERMS]
    mean = index.arrays.vectors[rows].astype(np.float32).mean(axis=0)
    vector = mean / np.linalg.norm(mean) if mean.any() else None
    wanted = list(dict.fromkeys([*topic_terms(title), *telling]))
    return Question(title, wanted, vector, [], np.zeros((0, len(mean)), np.float32))


def _link_route(graph: _LinkGraph, start: int, end: int) -> tuple[Step, ...]:
    """Give the way by one link, or by two through the least linked page, if there is one."""
    first = Step(graph.paths[start], graph.titles[start], "match")
    if end in graph.around[start]:
        return first, graph.step(start, end)
    shared = graph.around[start] & graph.around[end]
    between = min(
        shared, key=lambda place: (len(graph.around[place]), graph.paths[place]), default=None
    )
    return () if between is None else (first, graph.step(start, between), graph.step(between, end))
