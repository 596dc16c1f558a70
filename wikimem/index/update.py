"""Applies a set of changes to an index."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import cast

from wikimem.index.budget import FILES, Budget, worth_reading
from wikimem.index.changes import Changes, IndexReport
from wikimem.index.embedding import Embedder
from wikimem.index.linking import naming, relink
from wikimem.report import Progress, log
from wikimem.store.layout import Layout
from wikimem.store.triples import TripleFile
from wikimem.store.writer import Draft, StoredPage, Writer
from wikimem.vault.discovery import Dialect
from wikimem.vault.note import read_page
from wikimem.vault.page import Skipped
from wikimem.vault.resolve import Candidate


class Update:
    """One pass over the changed files, inside the writer's transaction."""

    def __init__(
        self, root: Path, writer: Writer, embedder: Embedder, budget: Budget | None
    ) -> None:
        self._root, self._writer, self._embedder, self._budget = root, writer, embedder, budget
        self._came: Counter[int] = Counter()
        self._went: Counter[int] = Counter()
        self._renamed: set[Candidate] = set()
        self._done: set[str] = set()
        self._changed = 0
        self._embedding = 0
        """Pages that are read, and wait for their vectors."""

    def run(self, changes: Changes, progress: Progress) -> IndexReport:
        """Apply the changes, or as many as the budget allows."""
        with closing(self._embedder.batches(self._drafts(changes, progress))) as batches:
            for drafts, sketches in batches:
                self._writer.add(drafts, sketches)
                self._embedding -= len(drafts)
                progress("Indexing", len(self._done) - self._embedding, len(changes.stamps))
        progress("Indexing", len(changes.stamps), len(changes.stamps))
        # Removals come last, as answers hide a deleted page even when the budget leaves it in.
        for path in sorted(changes.gone)[: FILES if self._budget else None]:
            if self._drops(path):
                self._record(path, None)
        relink(self._writer, self._renamed, TripleFile(Layout(self._root)), progress)
        moved = (self._came & self._went).total()
        added, removed = self._came.total() - moved, self._went.total() - moved
        return IndexReport(added, self._changed, moved, removed, self._embedder.embedded)

    def left(self, changes: Changes) -> Changes:
        """Give those of the changes that the budget did not cover."""
        stamps = {path: stamp for path, stamp in changes.stamps.items() if path not in self._done}
        return Changes(stamps, changes.gone - self._done)

    def _drafts(self, changes: Changes, progress: Progress) -> Iterator[Draft]:
        """Read the files, and yield those whose content is new to the index.

        Each stamp is older than the reading, so a note that changes meanwhile is read again.
        """
        stamps, dialect = changes.stamps, cast(Dialect, self._writer.header.dialect)
        paths = worth_reading(self._root, stamps) if self._budget else sorted(stamps)
        for path in paths:
            progress("Indexing", len(self._done) - self._embedding, len(stamps))
            page = read_page(self._root, path, dialect)
            if isinstance(page, Skipped):
                if self._drops(path):
                    self._record(path, stamps[path], page.reason)
                continue
            draft, old = Draft.of(page), self._writer.page(path)
            if old is not None and old.embedded and old.holds(draft):
                self._record(path, stamps[path])
            elif self._makes_way(draft, old):
                self._record(path, stamps[path])
                for warning in page.warnings:
                    log.warning("%s: %s", path, warning)
                self._embedding += 1
                yield draft

    def _makes_way(self, draft: Draft, old: StoredPage | None) -> bool:
        """Take out the page that a draft replaces, if the budget covers the draft."""
        renamed = {draft.names} ^ ({old.names} if old else set())
        if self._budget and not self._budget.spend(
            len(draft.parts), self._embedder.unknown(draft), naming(self._writer, renamed)
        ):
            return False
        self._renamed |= renamed
        if old is None:
            self._came[draft.fingerprint] += 1
        else:
            self._changed += not old.holds(draft)
            self._writer.remove(old)
        return True

    def _drops(self, path: str) -> bool:
        """Take out the page at a path, if any. Say whether the budget covered that."""
        if (old := self._writer.page(path)) is None:
            return True
        if self._budget and not self._budget.spend(0, 0, naming(self._writer, [old.names])):
            return False
        self._went[old.fingerprint] += 1
        self._renamed.add(old.names)
        self._writer.remove(old)
        return True

    def _record(self, path: str, stamp: str | None, skipped: str | None = None) -> None:
        self._writer.stamp(path, stamp, skipped)
        self._done.add(path)
