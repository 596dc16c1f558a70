"""The wiki encoder's batches. Every rank draws the same ones, in the graph's own node numbers."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wikimem.train.job import Pairs, WikiGraph
from wikimem.train.partition import Ids

LINKS = 1024
TRIPLES = 2048
QUESTIONS = 512
NEGATIVES = 2048
"""A step of phase II walks the whole graph, and batches of these sizes add little to that."""
MAX_GOLDS = 4
"""How many of a question's gold pages are kept from being its negatives."""


@dataclass(frozen=True)
class Triples:
    """Typed entity edges, each with a tail that does not fit."""

    head: Ids
    relation: Ids
    tail: Ids
    corrupt: Ids


@dataclass(frozen=True)
class Asked:
    """Questions, and candidates of which the i-th is the i-th question's gold."""

    questions: NDArray[np.float32]
    candidates: Ids
    candidate_pages: Ids
    gold_pages: Ids
    """[questions, 1 + MAX_GOLDS]"""


class Batches:
    """Draws examples from the graph's edges and from the questions."""

    def __init__(self, graph: WikiGraph, pairs: Pairs) -> None:
        self.graph, self.pairs = graph, pairs
        from_entity, to_entity = graph.source >= graph.passages, graph.target >= graph.passages
        self._links = np.flatnonzero(from_entity & ~to_entity).astype(np.int32)
        typed = from_entity & to_entity
        head, tail = graph.source[typed].astype(np.int64), graph.target[typed].astype(np.int64)
        self._triples = np.unique(self._key(head, graph.relation[typed].astype(np.int64), tail))
        own = from_entity & ~to_entity & (graph.relation == graph.describes)
        self._page = np.arange(graph.passages)
        self._page[graph.target[own]] = graph.source[own]
        self._gold_pages = self._pages_by_question()

    def links(self, random: Generator) -> tuple[Ids, Ids]:
        """Give entities, and for each a passage that it is joined to."""
        edges = self._links[_some(random, len(self._links), LINKS)]
        return self.graph.source[edges].astype(np.int64), self.graph.target[edges].astype(np.int64)

    def triples(self, random: Generator) -> Triples:
        """Give triples with random tails beside them, less those where that too is a triple."""
        keys = self._triples[_some(random, len(self._triples), TRIPLES)]
        context, tail = np.divmod(keys, self.graph.nodes)
        head, relation = np.divmod(context, self.graph.relations)
        corrupt = self.graph.passages + random.integers(self.graph.entities, size=len(keys))
        made = self._key(head, relation, corrupt)
        false = self._triples.take(np.searchsorted(self._triples, made), mode="clip") != made
        return Triples(head[false], relation[false], tail[false], corrupt[false])

    def questions(self, random: Generator) -> Asked:
        """Give questions with their golds, and random passages as further negatives."""
        picked = _some(random, len(self.pairs.gold), QUESTIONS)
        others = _some(random, self.graph.passages, NEGATIVES)
        candidates = np.concatenate([self.pairs.gold[picked], others])
        questions = self.pairs.questions[picked]
        return Asked(questions, candidates, self._page[candidates], self._gold_pages[picked])

    def _key(self, head: Ids, relation: Ids, tail: Ids) -> Ids:
        return (head * self.graph.relations + relation) * self.graph.nodes + tail

    def _pages_by_question(self) -> Ids:
        """For each pair give its own gold page, then those of pairs with the same question."""
        same: dict[bytes, list[int]] = {}
        pages = self._page[self.pairs.gold]
        for question, page in zip(self.pairs.questions, pages.tolist(), strict=True):
            same.setdefault(question.tobytes(), []).append(page)
        table = np.repeat(pages[:, None], MAX_GOLDS + 1, axis=1)
        for row, question in zip(table, self.pairs.questions, strict=True):
            found = same[question.tobytes()][:MAX_GOLDS]
            row[1 : 1 + len(found)] = found
        return table


def _some(random: Generator, population: int, most: int) -> Ids:
    return random.choice(population, min(population, most), replace=False)
