"""The stored facts, held in memory and searched for those that a new one could repeat or change.

It starts from the index, reads the pages that differ from it, and keeps nothing on disk.
"""

import time
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Encoder, quantise
from wikimem.engine import Engine
from wikimem.graph.names import name_key
from wikimem.graph.parts import Parts
from wikimem.memory.facts.records import SUFFIX, FactRecord
from wikimem.memory.facts.subject_match import SubjectMatch, match_subjects
from wikimem.memory.facts.subjects import names, subject_key, with_subject
from wikimem.memory.ids import linked_ids
from wikimem.memory.pages import PageTransaction
from wikimem.retrieve.arrays import Mask, Scores, top
from wikimem.retrieve.bm25 import idf
from wikimem.retrieve.dense import cosines
from wikimem.store.entries import entries_on_pages
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import topic_terms
from wikimem.vault.discovery import scan_paths

_COLUMNS = "alive", "subject", "start", "end", "length"
_ROW = np.dtype([(name, "=i8") for name in _COLUMNS])

_OF_THE_SUBJECT, _BY_BOTH, _BY_WORDS, _BY_MEANING = 4, 6, 3, 3
"""How many of the nearest facts the router sees. The lists mostly overlap."""
_SAME_SUBJECT = 0.25
"""Added to a likeness of 0 to 2, so that a value shared with another subject counts for less."""


@dataclass(frozen=True, slots=True)
class FactQuery:
    """A new fact, as the search sees it."""

    text: str
    subject: str
    vector: NDArray[np.int8]
    at: datetime

    @property
    def sentence(self) -> str:
        """The text, with its subject put in if it has none."""
        return with_subject(self.text, self.subject)

    def kinship(self, card: FactRecord) -> SubjectMatch:
        """Say what it may do to a stored fact. One that names no subject stays on its own page."""
        is_own = subject_key(card.subject) == subject_key(self.subject)
        if not (names(self.text, self.subject) and names(card.plain, card.subject)):
            return SubjectMatch.CLOSE if is_own else SubjectMatch.NONE
        found = match_subjects(self.text, card.plain)
        if is_own:  # Sharing a page counts for one step.
            return SubjectMatch.UNSURE if found == SubjectMatch.NONE else SubjectMatch.CLOSE
        return found


class NearestFacts:
    """Cards in arrays that only grow, so that a search is a few passes of NumPy."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._cards: list[FactRecord] = []
        self._rows, self._vectors = array("q"), bytearray()
        self._live: dict[FactRecord, int] = {}
        self._texts: dict[tuple[str, str], int] = {}
        self._words: list[str] = []
        self._postings: dict[str, tuple[int, array[int]]] = {}
        """For each term that was ever looked up, how many rows were searched, and its holders."""
        self._replaced_by: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, card: FactRecord, plain: str, vector: NDArray[np.int8]) -> None:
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

    def remove(self, card: FactRecord) -> None:
        """Take a fact out. Its vector stays, since it has most likely only moved."""
        self._rows[self._live.pop(card) * len(_COLUMNS)] = 0

    def vector(self, card: FactRecord) -> NDArray[np.int8] | None:
        """Give the vector of a text that was ever taken in."""
        if (row := self._texts.get((card.subject, card.line))) is None:
            return None
        return np.frombuffer(self._vectors[row * self._width : (row + 1) * self._width], np.int8)

    def around(self, probe: FactQuery) -> tuple[list[FactRecord], list[FactRecord]]:
        """Give the nearest of the facts that held at the probe's time, and of the later ones."""
        rows, at = np.frombuffer(self._rows.tobytes(), _ROW), _seconds(probe.at)
        own = rows["subject"] == hash(subject_key(probe.subject))
        words, meaning = self._by_words(probe, rows), self._by_meaning(probe)
        both = words + meaning + _SAME_SUBJECT * own
        usable = (rows["alive"] > 0) & (rows["end"] > rows["start"])

        def best(scores: Scores, among: Mask, count: int) -> list[int]:
            places = np.flatnonzero(among & (scores > 0))
            ranked = places[top(scores[places], count)].tolist()
            return [r for r in ranked if probe.kinship(self._cards[r]) != SubjectMatch.NONE]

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

    def ended(self, now: datetime) -> list[FactRecord]:
        """List the facts outside the archive whose replacement has come into force."""
        rows = np.frombuffer(self._rows.tobytes(), _ROW)
        over = np.flatnonzero((rows["alive"] > 0) & (rows["end"] <= _seconds(now)))
        return [card for card in self._listed(over.tolist()) if not card.archived]

    def _by_words(self, probe: FactQuery, rows: NDArray[np.void]) -> Scores:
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

    def _by_meaning(self, probe: FactQuery) -> Scores:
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

    def _listed(self, rows: Iterable[int]) -> list[FactRecord]:
        return [self._cards[row] for row in dict.fromkeys(rows)]


def _seconds(at: datetime) -> int:
    return (at - datetime.min) // timedelta(seconds=1)


_FEW_PAGES = 300
"""A memory of up to this many pages is looked over before every write."""
_REST = 20
"""A larger one rests this many times as long as the last look took, unless a folder changed."""


class FactIndex:
    """Valid for one encoder. The caller makes threads take turns."""

    def __init__(self, engine: Engine, encoder: Encoder | None) -> None:
        self._engine, self._encoder = engine, encoder
        self.nearest = NearestFacts(encoder.width if encoder else 0)
        self.vector = lru_cache(maxsize=64)(self._embed)
        """Give the vector of a subject and a text. A new fact is embedded once, not twice."""
        self._pages: dict[str, set[FactRecord]] = {}
        self._stamps: dict[str, str] = {}
        self._subjects: dict[str, dict[str, str]] = {}
        self._change: PageTransaction | None = None
        self._unsaved: set[str] = set()
        """Pages as a change had them, which may never have reached the disk."""
        self._folders: Sequence[int] = ()
        self._due = 0.0

    def follow(self, change: PageTransaction) -> None:
        """Catch up with the disk, when a change is met for the first time."""
        if change is self._change:
            return
        self._change, unsaved, self._unsaved = change, self._unsaved, set()
        is_due = len(self._stamps) <= _FEW_PAGES or time.monotonic() > self._due
        if is_due or self._folders != _folder_times(change):
            self._look(change)
        for path in unsaved:
            self._read(change, path)
        self.reread(change, [edit.path for edit in change.edits()])

    def reread(self, change: PageTransaction, paths: Iterable[str]) -> None:
        """Take these pages as the change has them."""
        for path in paths:
            self._unsaved.add(path)
            self._read(change, path)

    def saved(self, change: PageTransaction) -> None:
        """Note, still under the lock, that our change is on the disk and explains the folders."""
        self._unsaved.clear()
        self._folders = _folder_times(change)

    def spelling(self, name: str) -> str | None:
        """Give the subject that has this name, as its pages spell it."""
        return next(iter(self._subjects.get(subject_key(name), {}).values()), None)

    def _look(self, change: PageTransaction) -> None:
        began, self._folders = time.monotonic(), _folder_times(change)
        stamps = scan_paths(change.root, [change.folder]).stamps
        changed = {path: stamp for path, stamp in stamps.items() if self._stamps.get(path) != stamp}
        gone = self._pages.keys() - stamps.keys()
        self._due = time.monotonic() + _REST * (time.monotonic() - began)
        for path in gone:
            self._set(path, {})
        indexed = self._engine.read(lambda index: self._take(index, changed), refresh=False)
        for path in changed.keys() - indexed:
            self._read(change, path)
        self._stamps = stamps

    def _take(self, index: Snapshot, stamps: dict[str, str]) -> Collection[str]:
        """Take those of these pages that the index has as they are, and name them."""
        if not stamps or (self._encoder and self._encoder.identity != index.header.identity):
            return ()
        held = index.stamps if len(stamps) > _FEW_PAGES else index.stamps_under(stamps)
        pages: dict[str, dict[FactRecord, tuple[str, NDArray[np.int8] | None]]] = {
            path: {} for path, stamp in stamps.items() if held.get(path) == stamp
        }
        vectors = index.arrays.vectors[:, : self._encoder.width if self._encoder else 0]
        # Conclusions, which have `evidence`, are never repeated or replaced by a fact.
        rows = entries_on_pages(
            index, list(pages), "facts", label="about", field="by", without="evidence"
        )
        for row, plain, *columns in rows:
            card = FactRecord(*columns)
            pages[card.path][card] = plain, vectors[row]
        for path, cards in pages.items():
            self._set(path, cards)
        return pages.keys()

    def _read(self, change: PageTransaction, path: str) -> None:
        if (page := change.page(path)) is None or page.kind != "facts":
            self._set(path, {})
        else:
            # Where a person has copied a line with its id, an edit would reach only the first.
            firsts = {entry.id: entry for entry in reversed(page.entries)}.values()
            facts = (entry for entry in reversed(firsts) if not entry.get("evidence"))
            self._set(path, {FactRecord.of(page, entry): (entry.plain, None) for entry in facts})

    def _set(self, path: str, cards: dict[FactRecord, tuple[str, NDArray[np.int8] | None]]) -> None:
        old = self._pages.setdefault(path, set())
        for card in [card for card in old if card not in cards]:
            old.remove(card)
            self.nearest.remove(card)
            self._subjects[subject_key(card.subject)].pop(path, None)
        for card, (plain, vector) in cards.items():
            if card not in old and card.is_in_play:
                if vector is None and (vector := self.nearest.vector(card)) is None:
                    vector = self.vector(card.subject, plain)
                self.nearest.add(card, plain, vector)
                old.add(card)
        if first := next(iter(cards), None):
            self._subjects.setdefault(subject_key(first.subject), {})[path] = first.subject

    def _embed(self, subject: str, plain: str) -> NDArray[np.int8]:
        """Embed a fact as the index will, so that the two kinds of vector can be compared."""
        if self._encoder is None:
            return np.zeros(0, np.int8)
        text = Parts.of(subject + SUFFIX, "", plain).text
        return quantise(self._encoder.encode([text], "passage")[0].vector)


def _folder_times(change: PageTransaction) -> list[int]:
    """Every write of wikimem's renames a file, which shows in the time of its folder."""
    folders = (change.root / change.folder / name for name in ("facts", "archive"))
    return [folder.stat().st_mtime_ns if folder.is_dir() else 0 for folder in folders]
