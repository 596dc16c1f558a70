"""Scores every passage against a question, without the graph: BM25, cosine and their hybrid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wikimem.retrieve.arrays import Ints, Mask, Scores, places, ranges
from wikimem.retrieve.bm25 import Bm25
from wikimem.retrieve.dense import Dense
from wikimem.retrieve.question import Question
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import terms

_PAGE_WEIGHT = 0.5
"""In the prior, the weight of a page's BM25 beside a passage's BM25 and cosine."""
_NAMED_BONUS = 0.5
"""The most that the prior adds for a page that the question names."""
_BEST_PRIOR = 2 + _PAGE_WEIGHT + _NAMED_BONUS


@dataclass(frozen=True, slots=True)
class Named:
    """The entities whose names stand in the question, in the order of their ids."""

    groups: Ints
    share: Scores
    """Of the question's terms, by weight, that each name holds."""
    whole: Scores
    """1 for a name that is not just part of a longer name of a page, else 0."""
    capitalised: Scores
    pages: Ints
    """How many pages hold each."""
    owners: list[Ints]


class Matches:
    """One question's flat scores. `bm25`, `cosine` and `page_bm25` are divided by their best."""

    def __init__(
        self, index: Snapshot, question: Question, title_bonus: int = 0, allowed: Mask | None = None
    ) -> None:
        self.index, self.question = index, question
        self.is_filtered = allowed is not None
        self.allowed = index.alive if allowed is None else allowed
        """[passages]: those that may be results. Routes pass through the others too."""
        self.lexical = Bm25(index, question, title_bonus)
        self.dense = Dense(index, question.vector, self.lexical.passages)
        self.best_bm25 = max(float(self.lexical.passages.max()), 1e-9)
        self.best_cosine = max(float(self.dense.passages.max()), 1e-9)

    @cached_property
    def usable(self) -> Mask:
        """[passages]: those that are allowed and have text. An empty note answers nothing."""
        return self.allowed & (self.index.arrays.rows["text_length"] > 0)

    @cached_property
    def bm25(self) -> Scores:
        """[passages]"""
        return self.lexical.passages / self.best_bm25

    @cached_property
    def cosine(self) -> Scores:
        """[passages]"""
        return self.dense.passages / self.best_cosine

    @cached_property
    def hybrid(self) -> Scores:
        """[passages]: all that can be told without the graph, from 0 to 1."""
        return self.prior / _BEST_PRIOR

    @cached_property
    def page_bm25(self) -> Scores:
        """[pages]"""
        return self.lexical.pages / max(float(self.lexical.pages.max()), 1e-9)

    @cached_property
    def named(self) -> Named:
        """The entities that the question names."""
        phrases = self.question.phrases()
        rows = self.index.entities(list(phrases))
        weights = dict(zip(self.lexical.terms, self.lexical.weights.tolist(), strict=True))
        found = [phrases[row[0]] for row in rows]
        titles = [phrase[:2] for phrase, row in zip(found, rows, strict=True) if row[2]]
        share = [
            sum(weights.get(t, 0) for t in dict.fromkeys(terms(key))) for _, _, key, _ in found
        ]
        whole = [
            not any(a <= start and end <= b and b - a > end - start for a, b in titles)
            for start, end, _, _ in found
        ]
        return Named(
            np.array([row[0] for row in rows], np.int64),
            np.array(share, np.float64),
            np.array(whole, np.float64),
            np.array([phrase.capitalised for phrase in found], np.float64),
            np.array([row[1] for row in rows], np.int64),
            [np.frombuffer(row[2], np.uint32).astype(np.int64) for row in rows],
        )

    @cached_property
    def prior(self) -> Scores:
        """[passages]: the score that picks the seeds. It has no ties, and -1 for the removed."""
        named, pages = self.named, self.index.pages
        bonus = np.zeros(len(pages.first))
        sure = np.minimum(2 * named.share + 0.3 * named.capitalised * named.whole, _NAMED_BONUS)
        for owners, strength in zip(named.owners, sure * (1 + named.whole) / 2, strict=True):
            if len(owners):
                np.maximum.at(bonus, pages.of[owners], strength)
        bonus += _PAGE_WEIGHT * self.page_bm25
        prior = self.bm25 + self.cosine
        prior += bonus.take(pages.of)
        return self.ranked(prior)

    def best_of(self, pages: Ints) -> Ints:
        """Give the best allowed passage of each of these pages that has one."""
        table = self.index.pages
        rows = ranges(table.first[pages], table.size[pages])
        rows = rows[self.allowed[rows]]
        rows = rows[(-self.prior[rows]).argsort()]
        return rows.compress(places(table.of[rows].astype(np.int64)) == 0)

    def ranked(self, scores: Scores) -> Scores:
        """Make scores [passages] fit to sort by: break ties, and put removed passages last."""
        scores = scores + self.index.ties
        if self.index.passage_count < len(scores):
            scores[~self.index.alive] = -1
        return scores
