"""Matching by words: BM25 of passages and of whole pages, and where each term stands."""

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.passage_parts import HEADING, TITLE
from wikimem.retrieve.arrays import Ints, Scores, lookup, run_starts
from wikimem.retrieve.question import Question
from wikimem.retrieve.word_forms import postings_of_forms
from wikimem.store.schema import POSTING
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import is_unspaced

K1, B = 1.2, 0.75

MAX_TERMS = 64
"""A longer question keeps its rarest terms. A set of terms then fits one integer."""

_LONE_CHARACTER = 0.5
"""A CJK character also counts in the pairs that it forms, so by itself it counts less."""

_HEADINGS = 1 << TITLE | 1 << HEADING

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


def idf(holding: Ints, total: int) -> Scores:
    """Weigh a term that `holding` out of `total` texts hold."""
    return np.log1p((total - holding + 0.5) / (holding + 0.5))


def saturation(count: NDArray[np.number], relative_length: NDArray[np.floating]) -> Scores:
    """BM25's diminishing return on repeats of a term, from 0 to 1."""
    return np.asarray(
        np.divide(count, count + K1 * (1 - B + B * relative_length), dtype=np.float64), np.float64
    )


class Bm25:
    """One question's terms against the whole index. A term in a title gets extra occurrences."""

    def __init__(self, index: Snapshot, question: Question, title_bonus: int) -> None:
        terms = question.terms
        postings = postings_of_forms(index, terms, question.text)
        known = [term for term in terms if term in postings]
        self.terms = sorted(postings, key=lambda term: len(postings[term]))[:MAX_TERMS]
        self.unknown = 1 - len(known) / max(len(terms), 1)
        """The share of the question's terms that the vault lacks."""

        entries = np.frombuffer(b"".join(postings[term].data for term in self.terms), POSTING)
        holding = np.array([len(postings[term]) for term in self.terms], np.int64)
        term = np.arange(len(holding)).repeat(holding)
        passage, count = entries["passage"].astype(np.int64), entries["count"].astype(np.float32)
        count += title_bonus * (entries["mask"] >> TITLE & 1)
        lone = [len(term) == 1 and bool(is_unspaced(term)) for term in self.terms]
        stress = np.where(lone, _LONE_CHARACTER, 1.0)
        stress *= [question.discounts.get(term, 1) for term in self.terms]

        weights = stress * idf(holding, index.passage_count)
        self.rarity = float(weights.sum())
        """The summed IDF of the terms that the vault has."""
        self.weights: Scores = weights / max(weights.sum(), 1e-9)
        """[terms], summing to 1."""
        lengths, pages = index.lengths, index.pages
        gains = self.weights[term] * saturation(count, lengths.passages[passage])
        self.passages: Scores = np.bincount(passage, gains, len(index.alive)).astype(
            float, copy=False
        )
        """[passages]: BM25, as a share of the most that the question could give."""

        page = pages.of[passage]
        firsts = run_starts(term << 32 | page)
        page, page_term = page[firsts], term[firsts]
        weights = stress * idf(np.bincount(page_term, minlength=len(holding)), index.page_count)
        self.page_idf: Scores = weights
        """[terms]: how rare each is among pages."""
        on_page = np.add.reduceat(count, firsts)
        gains = weights[page_term] * saturation(on_page, lengths.pages[page])
        self.pages: Scores = np.bincount(page, gains, len(pages.first)) / max(weights.sum(), 1e-9)
        """[pages]: the same, with each page as one text."""
        gains = weights[page_term] * np.log1p(on_page / np.sqrt(lengths.pages[page] + 0.5))
        self.focus = np.bincount(page, gains, len(pages.first))
        """[pages]: a score in which repeats go on counting, so that a page about a term wins."""

        self._keys, self._masks = term << 32 | passage, entries["mask"]
        self.held = _sets(passage, term, len(index.alive))
        """[passages]: the terms of each, one bit a term."""
        self.held_by_page = _sets(page, page_term, len(pages.first))
        headed = np.bitwise_or.reduceat(entries["mask"], firsts) & _HEADINGS > 0
        self.headed_by_page = _sets(page[headed], page_term[headed], len(pages.first))
        """[pages]: the terms in the title, the path or any heading."""
        by_byte = np.zeros(max(-(-len(holding) // 8), 1) * 8)
        by_byte[: len(holding)] = self.weights
        self._weight_tables = by_byte.reshape(-1, 8) @ _BITS.T

    def weigh(self, sets: NDArray[np.uint64]) -> Scores:
        """Give the share of the question that each set of terms covers."""
        octets = sets.view(np.uint8).reshape(-1, 8)
        total: Scores = self._weight_tables[0][octets[:, 0]]
        for place, table in enumerate(self._weight_tables[1:], 1):
            total += table[octets[:, place]]
        return total

    def masks(self, passages: Ints) -> NDArray[np.uint16]:
        """Give [passages, terms]: the parts of each passage that hold each term."""
        at, there = lookup(self._keys, np.arange(len(self.terms))[:, None] << 32 | passages)
        return np.ascontiguousarray((self._masks[at] * there).T)


def _sets(owner: NDArray[np.integer], term: Ints, size: int) -> NDArray[np.uint64]:
    sets = np.zeros(size, np.uint64)
    np.add.at(sets, owner, np.uint64(1) << term.view(np.uint64))
    return sets
