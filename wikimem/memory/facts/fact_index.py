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
from wikimem.graph.names import name_key, stable_key
from wikimem.graph.passage_parts import Parts
from wikimem.memory.facts.records import FACTS_SUFFIX, FactRecord
from wikimem.memory.facts.subjects import USER, names_subject, subject_key, with_subject
from wikimem.memory.ids import linked_ids
from wikimem.memory.pages import PageTransaction
from wikimem.memory.store import moved_pages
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

_LOOKED_AT = 24
"""The nearest facts, by words and meaning together, from which the router's are picked."""
_RELATED = 4
"""The router reads this many of the same subject, or whose subject either text names."""
_UNRELATED = 1
"""And this many others, since a post can go from one subject to another."""
_LEAST_SIMILARITY = 0.2
"""On a scale of 0 to 2. Each pair costs a pass of the model, and those below never clash."""
_SAME_SUBJECT = 0.25
"""Added to a similarity of 0 to 2, so that a value shared with another subject counts for less."""

_FEW_PAGES = 300
"""A memory of up to this many pages is scanned for edits before every write."""
_REST = 20
"""A larger one waits this many times as long as the last scan took, unless a folder changed."""


@dataclass(frozen=True, slots=True)
class FactQuery:
    """A new fact, as the search sees it."""

    text: str
    subject: str
    vector: NDArray[np.int8]
    at: datetime

    @property
    def sentence(self) -> str:
        """The text for the router, to which a text with no subject is about the user."""
        return self.text if self.subject == USER else with_subject(self.text, self.subject)

    def may_concern(self, record: FactRecord) -> bool:
        """Tell whether the router may compare it with a stored fact.

        A fact that does not name its subject is compared only with those of that subject.
        """
        if subject_key(record.subject) == subject_key(self.subject):
            return True
        if stable_key(record.subject) == stable_key(self.subject):
            return False  # Two ids that differ only in case or punctuation.
        pairs = (self.text, self.subject), (record.plain, record.subject)
        return all(subject == USER or names_subject(text, subject) for text, subject in pairs)

    def is_related(self, record: FactRecord) -> bool:
        """Tell whether it has a stored fact's subject, or either text names the other's."""
        pairs = (self.text, record.subject), (record.plain, self.subject)
        return subject_key(record.subject) == subject_key(self.subject) or any(
            subject == USER or names_subject(text, subject) for text, subject in pairs
        )


class FactIndex:
    """The stored facts, kept in step with their pages.

    It is valid for one encoder, and the caller makes threads take turns.
    """

    def __init__(self, engine: Engine, encoder: Encoder | None) -> None:
        self._engine, self._encoder = engine, encoder
        self.nearest = _NearestFacts(encoder.width if encoder else 0)
        self.vector = lru_cache(maxsize=64)(self._embed)
        """Give the vector of a subject and a text. A new fact is embedded once, not twice."""
        self._pages: dict[str, set[FactRecord]] = {}
        self._stamps: dict[str, str] = {}
        self._subjects: dict[str, dict[str, str]] = {}
        self._transaction: PageTransaction | None = None
        self._unsaved: set[str] = set()
        """Pages as a transaction had them, which may never have reached the disk."""
        self._folders: Sequence[int] = ()
        self._next_scan = 0.0

    def sync(self, transaction: PageTransaction) -> None:
        """Catch up with the disk, the first time that a transaction is seen."""
        if transaction is self._transaction:
            return
        self._transaction, unsaved, self._unsaved = transaction, self._unsaved, set()
        is_due = len(self._stamps) <= _FEW_PAGES or time.monotonic() > self._next_scan
        if is_due or self._folders != _folder_times(transaction):
            self._scan(transaction)
        for path in unsaved:
            self._load_page(transaction, path)
        self.reread(transaction, [edit.path for edit in transaction.edits()])

    def reread(self, transaction: PageTransaction, paths: Iterable[str]) -> None:
        """Read these pages again, as the transaction has them."""
        for path in paths:
            self._unsaved.add(path)
            self._load_page(transaction, path)

    def saved(self, transaction: PageTransaction) -> None:
        """Note, still under the lock, that our own write is what changed the folders' times."""
        self._unsaved.clear()
        self._folders = _folder_times(transaction)

    def spelling(self, name: str) -> str | None:
        """Give the subject that has this name, as its pages spell it."""
        return next(iter(self._subjects.get(subject_key(name), {}).values()), None)

    def _scan(self, transaction: PageTransaction) -> None:
        """Load the pages whose files changed since the last scan, and drop those that are gone."""
        began, self._folders = time.monotonic(), _folder_times(transaction)
        stamps = self._read_stamps(transaction, refresh=False)
        if self._stamps.keys() - stamps.keys():  # A page may have been moved just now.
            stamps = self._read_stamps(transaction, refresh=True)
        changed = {path: stamp for path, stamp in stamps.items() if self._stamps.get(path) != stamp}
        gone = self._pages.keys() - stamps.keys()
        self._next_scan = time.monotonic() + _REST * (time.monotonic() - began)
        for path in gone:
            self._set_page(path, {})
        indexed = self._engine.read(lambda index: self._load_indexed(index, changed), refresh=False)
        for path in changed.keys() - indexed:
            self._load_page(transaction, path)
        self._stamps = stamps

    def _read_stamps(self, pages: PageTransaction, *, refresh: bool) -> dict[str, str]:
        """Give the stamps of the scope's own pages, and of the facts that have no scope."""
        moved = moved_pages(self._engine, pages, refresh=refresh)
        folders = pages.folder, f"{pages.shared_folder}/facts"
        return scan_paths(pages.root, [*folders, *moved]).stamps

    def _load_indexed(self, index: Snapshot, stamps: dict[str, str]) -> Collection[str]:
        """Load from the search index the pages that it has up to date, and give their paths."""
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
            record = FactRecord(*columns)
            pages[record.path][record] = plain, vectors[row]
        for path, records in pages.items():
            self._set_page(path, records)
        return pages.keys()

    def _load_page(self, transaction: PageTransaction, path: str) -> None:
        page = transaction.page(path)
        if page is None or page.kind != "facts" or page.scope not in ("", transaction.scope):
            self._set_page(path, {})
        else:
            # Where a person has copied a line with its id, an edit would reach only the first.
            firsts = {entry.id: entry for entry in reversed(page.entries)}.values()
            facts = (entry for entry in reversed(firsts) if not entry.get("evidence"))
            self._set_page(
                path, {FactRecord.of(page, entry): (entry.plain, None) for entry in facts}
            )

    def _set_page(
        self, path: str, records: dict[FactRecord, tuple[str, NDArray[np.int8] | None]]
    ) -> None:
        old = self._pages.setdefault(path, set())
        for record in [record for record in old if record not in records]:
            old.remove(record)
            self.nearest.remove(record)
            self._subjects[subject_key(record.subject)].pop(path, None)
        for record, (plain, vector) in records.items():
            if record not in old and record.is_comparable:
                if vector is None and (vector := self.nearest.vector(record)) is None:
                    vector = self.vector(record.subject, plain)
                self.nearest.add(record, plain, vector)
                old.add(record)
        if first := next(iter(records), None):
            self._subjects.setdefault(subject_key(first.subject), {})[path] = first.subject

    def _embed(self, subject: str, plain: str) -> NDArray[np.int8]:
        """Embed a fact as the index will, so that the two kinds of vector can be compared."""
        if self._encoder is None:
            return np.zeros(0, np.int8)
        text = Parts.of(subject + FACTS_SUFFIX, "", plain).text
        return quantise(self._encoder.encode([text], "passage")[0].vector)


def _folder_times(transaction: PageTransaction) -> list[int]:
    """Give the folders' modification times. Each write of ours renames a file, which sets one."""
    folders = (transaction.root / transaction.folder / name for name in ("facts", "archive"))
    return [folder.stat().st_mtime_ns if folder.is_dir() else 0 for folder in folders]


class _NearestFacts:
    """Records in arrays that only grow, so that a search is a few passes of NumPy."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._records: list[FactRecord] = []
        self._rows, self._vectors = array("q"), bytearray()
        self._live: dict[FactRecord, int] = {}
        self._texts: dict[tuple[str, str], int] = {}
        self._words: list[str] = []
        self._postings: dict[str, tuple[int, array[int]]] = {}
        """For each term that was ever looked up, how many rows were searched, and which have it."""
        self._replaced_by: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, record: FactRecord, plain: str, vector: NDArray[np.int8]) -> None:
        """Add a fact, with its plain text and its vector."""
        row = len(self._records)
        self._words.append(f" {name_key(plain)} ")
        self._records.append(record)
        self._live[record] = self._texts[record.subject, record.line] = row
        subject = hash(subject_key(record.subject))
        self._rows.extend((1, subject, _seconds(record.start), _seconds(record.end), len(plain)))
        self._vectors += vector.data
        for name in linked_ids(record.by) if record.by else ():
            self._replaced_by[name].append(row)

    def remove(self, record: FactRecord) -> None:
        """Take a fact out. Its vector stays, since it has most likely only moved."""
        self._rows[self._live.pop(record) * len(_COLUMNS)] = 0

    def vector(self, record: FactRecord) -> NDArray[np.int8] | None:
        """Give the vector of a fact's text, if it was ever added."""
        if (row := self._texts.get((record.subject, record.line))) is None:
            return None
        return np.frombuffer(self._vectors[row * self._width : (row + 1) * self._width], np.int8)

    def around(self, query: FactQuery) -> tuple[list[FactRecord], list[FactRecord]]:
        """Give the nearest of the facts that held at the query's time, and of the later ones."""
        rows, at = np.frombuffer(self._rows.tobytes(), _ROW), _seconds(query.at)
        own = rows["subject"] == hash(subject_key(query.subject))
        words, meaning = self._by_words(query, rows), self._by_meaning(query)
        both = words + meaning + _SAME_SUBJECT * own
        usable = (rows["alive"] > 0) & (rows["end"] > rows["start"])

        def best(among: Mask, count: int) -> list[int]:
            places = np.flatnonzero(among & (both > _LEAST_SIMILARITY))
            ranked = places[top(both[places], count)].tolist()
            return [row for row in ranked if query.may_concern(self._records[row])]

        def nearest(among: Mask) -> list[int]:
            found = best(among, _LOOKED_AT)
            related = [row for row in found if query.is_related(self._records[row])]
            related = list(dict.fromkeys(related + best(among & own, _RELATED)))
            others = [row for row in found[:_RELATED] if row not in related]
            return related[:_RELATED] + others[:_UNRELATED]

        holding = nearest(usable & (rows["start"] <= at) & (at < rows["end"]))
        after = usable & (rows["start"] > at)
        later = nearest(after)
        # Among many like values, the one that matters is the next in time, and not the nearest.
        later += [self._earliest(row, after) for row in later]
        for end in rows["end"][holding] if later else ():
            later += best(after & (rows["start"] == end), 1)
        in_order = sorted(self._records_at(later), key=lambda record: record.start)
        return self._records_at(holding), in_order

    def ended(self, now: datetime) -> list[FactRecord]:
        """List the facts outside the archive whose replacement has come into force."""
        rows = np.frombuffer(self._rows.tobytes(), _ROW)
        over = np.flatnonzero((rows["alive"] > 0) & (rows["end"] <= _seconds(now)))
        return [record for record in self._records_at(over.tolist()) if not record.archived]

    def _by_words(self, query: FactQuery, rows: NDArray[np.void]) -> Scores:
        """Give the share of the query's terms that each fact has, less for a longer fact."""
        shared, total = np.zeros(len(rows)), 1e-9
        for matching in map(np.array, filter(None, map(self._rows_with, topic_terms(query.text)))):
            weight = float(idf(np.array(len(matching)), len(rows)))
            shared[matching] += weight
            total += weight
        brevity = np.minimum(len(query.text) / np.maximum(rows["length"], 1), 1) ** 0.5
        return np.asarray(shared / total * brevity, np.float64)

    def _rows_with(self, term: str) -> "array[int]":
        """Give the rows that have a term.

        A term is searched for when it is first met: to stem every fact would double a cold write.
        """
        searched, matching = self._postings.get(term) or (0, array("q"))
        if is_unspaced(term):
            sought = term
        else:  # A stem starts each form of its word, but for the end of "studi" or "live".
            sought = f" {term.rstrip('ie')}" if term.isalpha() and len(term) > 3 else f" {term} "
        new = enumerate(self._words[searched:], searched)
        matching.extend([row for row, words in new if sought in words])
        self._postings[term] = len(self._words), matching
        return matching

    def _by_meaning(self, query: FactQuery) -> Scores:
        if not (self._width and self._records):
            return np.zeros(len(self._records))
        vectors = np.frombuffer(self._vectors, np.int8).reshape(-1, self._width)
        return cosines(query.vector, vectors).astype(np.float64)

    def _earliest(self, row: int, among: Mask) -> int:
        """Follow a fact back through those that it replaced."""
        reached, waiting = {row}, [row]
        while waiting:
            before = self._replaced_by.get(self._records[waiting.pop()].id, ())
            waiting += (new := {other for other in before if among[other]} - reached)
            reached |= new
        return min(reached, key=lambda other: self._records[other].date)

    def _records_at(self, rows: Iterable[int]) -> list[FactRecord]:
        return [self._records[row] for row in dict.fromkeys(rows)]


def _seconds(at: datetime) -> int:
    return (at - datetime.min) // timedelta(seconds=1)
