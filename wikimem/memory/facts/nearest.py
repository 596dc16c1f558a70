"""Finds the few stored facts that a new one could repeat or change, by words and by meaning."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.names import name_key
from wikimem.memory.facts.cards import Card
from wikimem.memory.facts.kinship import Kinship, kinship
from wikimem.memory.facts.subjects import names, subject_key, with_subject
from wikimem.memory.ids import linked_ids
from wikimem.retrieve.arrays import Mask, Scores, top
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.lexical import idf
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import topic_terms

_COLUMNS = "alive", "subject", "start", "end", "length"
_ROW = np.dtype([(name, "=i8") for name in _COLUMNS])

_OF_THE_SUBJECT, _BY_BOTH, _BY_WORDS, _BY_MEANING = 4, 6, 3, 3
"""How many of the nearest facts the router sees. The lists mostly overlap."""
_SAME_SUBJECT = 0.25
"""Added to a likeness of 0 to 2, so that a value shared with another subject counts for less."""


@dataclass(frozen=True, slots=True)
class Probe:
    """A new fact, as the search sees it."""

    text: str
    subject: str
    vector: NDArray[np.int8]
    at: datetime

    @property
    def sentence(self) -> str:
        """The text, with its subject put in if it has none."""
        return with_subject(self.text, self.subject)

    def kinship(self, card: Card) -> Kinship:
        """Say what it may do to a stored fact. One that names no subject stays on its own page."""
        is_own = subject_key(card.subject) == subject_key(self.subject)
        if not (names(self.text, self.subject) and names(card.plain, card.subject)):
            return Kinship.CLOSE if is_own else Kinship.NONE
        found = kinship(self.text, card.plain)
        if is_own:  # Sharing a page counts for one step.
            return Kinship.UNSURE if found == Kinship.NONE else Kinship.CLOSE
        return found


class Nearest:
    """Cards in arrays that only grow, so that a search is a few passes of NumPy."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._cards: list[Card] = []
        self._rows, self._vectors = array("q"), bytearray()
        self._live: dict[Card, int] = {}
        self._texts: dict[tuple[str, str], int] = {}
        self._words: list[str] = []
        self._postings: dict[str, tuple[int, array[int]]] = {}
        """For each term that was ever looked up, how many rows were searched, and its holders."""
        self._replaced_by: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, card: Card, plain: str, vector: NDArray[np.int8]) -> None:
        """Take a fact in."""
        row = len(self._cards)
        self._words.append(f" {name_key(plain)} ")
        self._cards.append(card)
        self._live[card] = self._texts[card.subject, card.line] = row
        subject = hash(subject_key(card.subject))
        self._rows.extend((1, subject, _seconds(card.start), _seconds(card.end), len(plain)))
        self._vectors += vector.data
        for name in linked_ids(card.by) if card.by else ():
            self._replaced_by[name].append(row)

    def remove(self, card: Card) -> None:
        """Take a fact out. Its vector stays, since it has most likely only moved."""
        self._rows[self._live.pop(card) * len(_COLUMNS)] = 0

    def vector(self, card: Card) -> NDArray[np.int8] | None:
        """Give the vector of a text that was ever taken in."""
        if (row := self._texts.get((card.subject, card.line))) is None:
            return None
        return np.frombuffer(self._vectors[row * self._width : (row + 1) * self._width], np.int8)

    def around(self, probe: Probe) -> tuple[list[Card], list[Card]]:
        """Give the nearest of the facts that held at the probe's time, and of the later ones."""
        rows, at = np.frombuffer(self._rows.tobytes(), _ROW), _seconds(probe.at)
        own = rows["subject"] == hash(subject_key(probe.subject))
        words, meaning = self._by_words(probe, rows), self._by_meaning(probe)
        both = words + meaning + _SAME_SUBJECT * own
        usable = (rows["alive"] > 0) & (rows["end"] > rows["start"])

        def best(scores: Scores, among: Mask, count: int) -> list[int]:
            places = np.flatnonzero(among & (scores > 0))
            ranked = places[top(scores[places], count)].tolist()
            return [r for r in ranked if probe.kinship(self._cards[r]) != Kinship.NONE]

        def nearest(among: Mask) -> list[int]:
            found = best(both, among & own, _OF_THE_SUBJECT) + best(both, among, _BY_BOTH)
            return found + best(words, among, _BY_WORDS) + best(meaning, among, _BY_MEANING)

        holding = nearest(usable & (rows["start"] <= at) & (at < rows["end"]))
        after = usable & (rows["start"] > at)
        later = nearest(after)
        # Among many like values, the one that matters is the next in time, and not the likest.
        later += [self._earliest(row, after) for row in later]
        for end in rows["end"][holding] if later else ():
            later += best(both, after & (rows["start"] == end), 1)
        return self._listed(holding), sorted(self._listed(later), key=lambda card: card.start)

    def ended(self, now: datetime) -> list[Card]:
        """List the facts outside the archive whose replacement has come into force."""
        rows = np.frombuffer(self._rows.tobytes(), _ROW)
        over = np.flatnonzero((rows["alive"] > 0) & (rows["end"] <= _seconds(now)))
        return [card for card in self._listed(over.tolist()) if not card.archived]

    def _by_words(self, probe: Probe, rows: NDArray[np.void]) -> Scores:
        """Give the share of the probe's terms that each fact has, less for a longer fact."""
        shared, total = np.zeros(len(rows)), 1e-9
        for holders in map(np.array, filter(None, map(self._holders, topic_terms(probe.text)))):
            weight = float(idf(np.array(len(holders)), len(rows)))
            shared[holders] += weight
            total += weight
        brevity = np.minimum(len(probe.text) / np.maximum(rows["length"], 1), 1) ** 0.5
        return np.asarray(shared / total * brevity, np.float64)

    def _holders(self, term: str) -> "array[int]":
        """Search for a term when it is first met: to stem every fact would double a cold write."""
        searched, holders = self._postings.get(term) or (0, array("q"))
        if is_unspaced(term):
            sought = term
        else:  # A stem starts each form of its word, but for the end of "studi" or "live".
            sought = f" {term.rstrip('ie')}" if term.isalpha() and len(term) > 3 else f" {term} "
        new = enumerate(self._words[searched:], searched)
        holders.extend([row for row, words in new if sought in words])
        self._postings[term] = len(self._words), holders
        return holders

    def _by_meaning(self, probe: Probe) -> Scores:
        if not (self._width and self._cards):
            return np.zeros(len(self._cards))
        vectors = np.frombuffer(self._vectors, np.int8).reshape(-1, self._width)
        return cosines(probe.vector, vectors).astype(np.float64)

    def _earliest(self, row: int, among: Mask) -> int:
        """Follow a fact back through those that it replaced."""
        reached, waiting = {row}, [row]
        while waiting:
            before = self._replaced_by.get(self._cards[waiting.pop()].id, ())
            waiting += (new := {other for other in before if among[other]} - reached)
            reached |= new
        return min(reached, key=lambda other: self._cards[other].date)

    def _listed(self, rows: Iterable[int]) -> list[Card]:
        return [self._cards[row] for row in dict.fromkeys(rows)]


def _seconds(at: datetime) -> int:
    return (at - datetime.min) // timedelta(seconds=1)
