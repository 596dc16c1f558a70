"""The stored facts, held in memory so that a write need not read every page or wait for the index.

It starts from the index, reads the pages that differ from it, and keeps nothing on disk.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Encoder
from wikimem.encoder.sketch import quantise
from wikimem.engine import Engine
from wikimem.graph.parts import Parts
from wikimem.memory.change import Change
from wikimem.memory.facts.cards import SUFFIX, Card
from wikimem.memory.facts.nearest import Nearest
from wikimem.memory.facts.subjects import subject_key
from wikimem.store.facts import fact_rows
from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import scan_paths

_FEW_PAGES = 300
"""A memory of up to this many pages is looked over before every write."""
_REST = 20
"""A larger one rests this many times as long as the last look took, unless a folder changed."""


class Catalogue:
    """Valid for one encoder. The caller makes threads take turns."""

    def __init__(self, engine: Engine, encoder: Encoder | None) -> None:
        self._engine, self._encoder = engine, encoder
        self.nearest = Nearest(encoder.width if encoder else 0)
        self.vector = lru_cache(maxsize=64)(self._embed)
        """Give the vector of a subject and a text. A new fact is embedded once, not twice."""
        self._pages: dict[str, set[Card]] = {}
        self._stamps: dict[str, str] = {}
        self._subjects: dict[str, dict[str, str]] = {}
        self._change: Change | None = None
        self._unsaved: set[str] = set()
        """Pages as a change had them, which may never have reached the disk."""
        self._folders: Sequence[int] = ()
        self._due = 0.0

    def follow(self, change: Change) -> None:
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

    def reread(self, change: Change, paths: Iterable[str]) -> None:
        """Take these pages as the change has them."""
        for path in paths:
            self._unsaved.add(path)
            self._read(change, path)

    def saved(self, change: Change) -> None:
        """Note, still under the lock, that our change is on the disk and explains the folders."""
        self._unsaved.clear()
        self._folders = _folder_times(change)

    def spelling(self, name: str) -> str | None:
        """Give the subject that has this name, as its pages spell it."""
        return next(iter(self._subjects.get(subject_key(name), {}).values()), None)

    def _look(self, change: Change) -> None:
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
        pages: dict[str, dict[Card, tuple[str, NDArray[np.int8] | None]]] = {
            path: {} for path, stamp in stamps.items() if held.get(path) == stamp
        }
        vectors = index.arrays.vectors[:, : self._encoder.width if self._encoder else 0]
        for row, plain, *columns in fact_rows(index, list(pages)):
            card = Card(*columns)
            pages[card.path][card] = plain, vectors[row]
        for path, cards in pages.items():
            self._set(path, cards)
        return pages.keys()

    def _read(self, change: Change, path: str) -> None:
        if (page := change.page(path)) is None or page.kind != "facts":
            self._set(path, {})
        else:
            # Where a person has copied a line with its id, an edit would reach only the first.
            firsts = {entry.id: entry for entry in reversed(page.entries)}.values()
            facts = (entry for entry in reversed(firsts) if not entry.get("evidence"))
            self._set(path, {Card.of(page, entry): (entry.plain, None) for entry in facts})

    def _set(self, path: str, cards: dict[Card, tuple[str, NDArray[np.int8] | None]]) -> None:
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


def _folder_times(change: Change) -> list[int]:
    """Every write of wikimem's renames a file, which shows in the time of its folder."""
    folders = (change.root / change.folder / name for name in ("facts", "archive"))
    return [folder.stat().st_mtime_ns if folder.is_dir() else 0 for folder in folders]
