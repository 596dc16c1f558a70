"""Personalised PageRank from the question's entities, as in HippoRAG, over the same graph."""

import numpy as np

from wikimem.retrieve.arrays import Scores, lookup, top
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.whole_graph import DESCRIBES, NAMES, SYNONYM, WholeGraph
from wikimem.store.snapshot import Snapshot

DAMPING = 0.5
"""HippoRAG's chance of following an edge. The error halves with each iteration."""
ITERATIONS = 12

PASSAGE_SHARE = 0.5
"""As in HippoRAG 2, part of each restart goes to passages, so a question needs to name nothing."""
PASSAGE_SEEDS = 10
"""That part goes to this many, the best by hybrid search."""

STRONG = 5.0
"""The weight of an edge from an entity to its own page or its other names, against a mention."""


class PageRank:
    """The walk over one state of the index."""

    def __init__(self, graph: WholeGraph) -> None:
        self._graph = graph
        self._size = len(graph.passages) + len(graph.entities)
        self._source = np.concatenate([graph.source, graph.target])
        self._target = np.concatenate([graph.target, graph.source])
        strong = np.isin(graph.relation, (DESCRIBES, NAMES, SYNONYM))
        weight = np.tile(np.where(strong, STRONG, 1.0), 2)
        self._chance = weight / np.bincount(self._source, weight)[self._source]

    @classmethod
    def of(cls, index: Snapshot) -> "PageRank":
        """Read the whole graph of an index."""
        return cls(WholeGraph.read(index))

    def __call__(self, matches: Matches) -> Scores:
        """Give each passage of the index its share of the walk, the best scaled to 1."""
        restart = self.restart(matches)
        rank = restart
        for _ in range(ITERATIONS):
            moved = np.bincount(self._target, rank[self._source] * self._chance, self._size)
            rank = DAMPING * moved + (1 - DAMPING) * restart
        scores = np.zeros(len(matches.index.alive))
        scores[self._graph.passages] = rank[: len(self._graph.passages)]
        return np.sqrt(scores / max(scores.max(), 1e-12))

    def restart(self, matches: Matches) -> Scores:
        """Weigh an entity by its rarity: one over the number of pages that hold it."""
        named, graph = matches.named, self._graph
        at, there = lookup(named.groups, graph.groups)
        entities = np.zeros(len(graph.entities))
        entities[there] = (named.share * (0.2 + named.whole) / named.pages)[at[there]]
        hybrid = matches.hybrid[graph.passages]
        best = top(hybrid, PASSAGE_SEEDS)
        passages = np.zeros(len(hybrid))
        passages[best] = (hybrid[best] > 1e-6) * hybrid[best] ** 8
        return np.concatenate(
            [
                PASSAGE_SHARE * passages / max(passages.sum(), 1e-12),
                (1 - PASSAGE_SHARE) * entities / max(entities.sum(), 1e-12),
            ]
        )
