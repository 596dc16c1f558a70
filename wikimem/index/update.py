"""Applies a set of changes to an index."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wikimem.index.changes import Changes, IndexReport
from wikimem.index.embedding import Embedder
from wikimem.index.linking import relink
from wikimem.report import Progress, log
from wikimem.store.writer import Draft, StoredPage, Writer
from wikimem.vault.discovery import Dialect
from wikimem.vault.note import read_page
from wikimem.vault.page import Skipped
from wikimem.vault.resolve import Candidate


@dataclass(frozen=True, slots=True)
class Budget:
    """How much an update may take on. It is counted in work, so a busy machine does the same."""

    files: int
    passages: int
    """To read and link."""
    embeddings: int


class Update:
    """One pass over the changed files, inside the writer's transaction."""

    def __init__(self, root: Path, dialect: Dialect, writer: Writer, embedder: Embedder) -> None:
        self._root, self._dialect, self._writer, self._embedder = root, dialect, writer, embedder
        self._came: Counter[int] = Counter()
        self._went: Counter[int] = Counter()
        self._renamed: set[Candidate] = set()
        self._changed = 0

    def run(self, changes: Changes, progress: Progress, budget: Budget | None) -> IndexReport:
        """Apply the changes, or as many as the budget allows."""
        for path in sorted(changes.gone)[: budget.files if budget else None]:
            self._drop(self._writer.page(path))
            self._writer.stamp(path, None)
        for drafts, sketches in self._embedder.batches(self._drafts(changes, progress, budget)):
            self._writer.add(drafts, sketches)
        relink(self._writer, self._renamed, progress)
        moved = (self._came & self._went).total()
        added, removed = self._came.total() - moved, self._went.total() - moved
        return IndexReport(added, self._changed, moved, removed, self._embedder.embedded)

    def _drafts(
        self, changes: Changes, progress: Progress, budget: Budget | None
    ) -> Iterator[Draft]:
        """Read the files, and yield those whose content is new to the index."""
        paths = sorted(changes.stamps)[: budget.files if budget else None]
        passages = embeddings = 0
        for done, path in enumerate(paths):
            progress("Indexing", done, len(paths))
            old, page = self._writer.page(path), read_page(self._root, path, self._dialect)
            if isinstance(page, Skipped):
                self._drop(old)
                self._writer.stamp(path, changes.stamps[path], page.reason)
                continue
            draft = Draft.of(page)
            if budget is not None:
                passages += len(draft.parts)
                if passages > budget.passages:
                    return
                if embeddings + (cost := self._embedder.unknown(draft)) > budget.embeddings:
                    continue
                embeddings += cost
            self._writer.stamp(path, changes.stamps[path])
            if self._replaces(draft, old):
                for warning in page.warnings:
                    log.warning("%s: %s", path, warning)
                yield draft
        progress("Indexing", len(paths), len(paths))

    def _replaces(self, draft: Draft, old: StoredPage | None) -> bool:
        """Clear the way for a draft, unless the index holds just that already."""
        names = Candidate(draft.page.path, draft.page.title, draft.page.aliases)
        if old is None:
            self._came[draft.fingerprint] += 1
            self._renamed.add(names)
            return True
        same = old.fingerprint == draft.fingerprint and old.names == names
        if same and old.embedded:
            return False
        self._changed += not same
        if old.names != names:
            self._renamed |= {old.names, names}
        self._writer.remove(old)
        return True

    def _drop(self, old: StoredPage | None) -> None:
        if old is not None:
            self._went[old.fingerprint] += 1
            self._renamed.add(old.names)
            self._writer.remove(old)
