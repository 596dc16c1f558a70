"""Applies changed files to an index: parses, embeds and stores the pages, then updates edges.

An update that runs before a question has a budget. It counts work and not time, so a busy machine
gives the same answers as an idle one.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.builder import RefsBuilder, page_names
from wikimem.graph.edges import ResolvedLink, supported_triples
from wikimem.graph.names import Mentions
from wikimem.graph.passage_parts import Parts
from wikimem.index.changes import Changes
from wikimem.index.embedding import Embedder
from wikimem.progress import Progress, log
from wikimem.reports import IndexReport
from wikimem.store.graph_writer import EdgeSource
from wikimem.store.layout import Layout
from wikimem.store.triples import TripleFile
from wikimem.store.writer import PageDraft, StoredPage, Writer, mention_keys
from wikimem.text.words import terms
from wikimem.vault.discovery import Dialect
from wikimem.vault.links import PageNames, is_document, link_keys, page_keys, resolve
from wikimem.vault.markdown import read_page
from wikimem.vault.page import Link, SkippedFile

_FILES = 500
"""The budget of files to read. As many again may be removed."""

BUDGET_BYTES = 2_000_000
"""The budget for the total size of the files read."""

BUDGET_PASSAGES = 2000
"""The budget of passages to store or link, including old ones that name a new page."""

BUDGET_EMBEDDINGS = 300
"""The budget of passages to embed."""

_CHUNK = 500
"""Passages read at a time. Up to one chunk, only the names that it could hold are loaded."""


class Budget:
    """The work that an update may still do while a question waits for it."""

    def __init__(self) -> None:
        self._passages, self._embeddings = BUDGET_PASSAGES, BUDGET_EMBEDDINGS
        self._relinked: set[int] = set()

    def spend(self, passages: int, embeddings: int, relinked: Collection[int]) -> bool:
        """Deduct the cost of one page and return True, or return False if it does not fit."""
        passages += sum(row not in self._relinked for row in relinked)
        if passages > self._passages or embeddings > self._embeddings:
            return False
        self._passages -= passages
        self._embeddings -= embeddings
        self._relinked.update(relinked)
        return True


class Update:
    """One pass over the changed files, inside the writer's transaction."""

    def __init__(
        self, root: Path, writer: Writer, embedder: Embedder, budget: Budget | None
    ) -> None:
        self._root, self._writer, self._embedder, self._budget = root, writer, embedder, budget
        self._added: Counter[int] = Counter()
        self._removed: Counter[int] = Counter()
        self._renamed: set[PageNames] = set()
        self._done: set[str] = set()
        self._changed = 0
        self._awaiting_vectors = 0
        """The number of pages that are parsed but not yet stored."""

    def run(self, changes: Changes, progress: Progress) -> IndexReport:
        """Apply the changes, or as many as the budget allows."""
        with closing(self._embedder.batches(self._drafts(changes, progress))) as batches:
            for drafts, sketches in batches:
                self._writer.add(drafts, sketches)
                self._awaiting_vectors -= len(drafts)
                progress("Indexing", len(self._done) - self._awaiting_vectors, len(changes.stamps))
        progress("Indexing", len(changes.stamps), len(changes.stamps))
        # Removals come last, as answers hide a deleted page even when the budget leaves it in.
        for path in sorted(changes.gone)[: _FILES if self._budget else None]:
            if self._try_remove(path):
                self._record(path, None)
        _relink(self._writer, self._renamed, TripleFile(Layout(self._root)), progress)
        moved = (self._added & self._removed).total()
        added, removed = self._added.total() - moved, self._removed.total() - moved
        return IndexReport(added, self._changed, moved, removed, self._embedder.embedded)

    def left(self, changes: Changes) -> Changes:
        """Give those of the changes that the budget did not cover."""
        stamps = {path: stamp for path, stamp in changes.stamps.items() if path not in self._done}
        return Changes(stamps, changes.gone - self._done)

    def _drafts(self, changes: Changes, progress: Progress) -> Iterator[PageDraft]:
        """Read the files, and yield those whose content is new to the index.

        Each stamp is older than the reading, so a note that changes meanwhile is read again.
        """
        stamps, dialect = changes.stamps, cast(Dialect, self._writer.header.dialect.split()[0])
        paths = _files_within_budget(self._root, stamps) if self._budget else sorted(stamps)
        for path in paths:
            progress("Indexing", len(self._done) - self._awaiting_vectors, len(stamps))
            page = read_page(self._root, path, dialect)
            if isinstance(page, SkippedFile):
                if self._try_remove(path):
                    self._record(path, stamps[path], page.reason)
                continue
            draft, old = PageDraft.of(page), self._writer.page(path)
            if old is not None and old.embedded and old.equals(draft):
                self._record(path, stamps[path])
            elif self._try_replace(draft, old):
                self._record(path, stamps[path])
                for warning in page.warnings:
                    log.warning("%s: %s", path, warning)
                self._awaiting_vectors += 1
                yield draft

    def _try_replace(self, draft: PageDraft, old: StoredPage | None) -> bool:
        """Remove the page that a draft replaces. False if the draft is over the budget."""
        renamed = {draft.names} ^ ({old.names} if old else set())
        if self._budget and not self._budget.spend(
            len(draft.parts),
            self._embedder.count_missing(draft),
            _passages_naming(self._writer, renamed),
        ):
            return False
        self._renamed |= renamed
        if old is None:
            self._added[draft.fingerprint] += 1
        else:
            self._changed += not old.equals(draft)
            self._writer.remove(old)
        return True

    def _try_remove(self, path: str) -> bool:
        """Remove the page at a path, if there is one. False if that is over the budget."""
        if (old := self._writer.page(path)) is None:
            return True
        if self._budget and not self._budget.spend(
            0, 0, _passages_naming(self._writer, [old.names])
        ):
            return False
        self._removed[old.fingerprint] += 1
        self._renamed.add(old.names)
        self._writer.remove(old)
        return True

    def _record(self, path: str, stamp: str | None, skipped: str | None = None) -> None:
        self._writer.stamp(path, stamp, skipped)
        self._done.add(path)


@dataclass(frozen=True, slots=True)
class _StoredTexts:
    rows: NDArray[np.void]
    parts: Sequence[Parts]
    digests: Sequence[int]


def add_vectors(
    writer: Writer, rows: NDArray[np.void], embedder: Embedder, done: Callable[[int], None]
) -> None:
    """Embed the passages of a new index that was stored without vectors. `rows` are its ROWs."""

    def stored() -> Iterator[_StoredTexts]:
        for start in range(0, len(rows), _CHUNK // 2):
            own = rows[start : start + _CHUNK // 2]
            found = writer.edges.sources(list(range(start, start + len(own))))
            parts = [_parts(source) for source in sorted(found, key=lambda source: source.id)]
            yield _StoredTexts(own, parts, own["digest"].tolist())

    with closing(embedder.batches(stored())) as batches:
        for batch, sketches in batches:
            writer.add_vectors(np.concatenate([each.rows for each in batch]), sketches)
            done(writer.added_passages.stop)


def _files_within_budget(root: Path, paths: Iterable[str]) -> list[str]:
    """Pick the files to read, smallest first, so that no large one keeps the others waiting."""
    sizes = dict.fromkeys(sorted(paths), 0)
    for path in sizes:
        with suppress(OSError):  # Reading it will say what is wrong.
            sizes[path] = (root / path).stat().st_size
    smallest = sorted(sizes, key=sizes.__getitem__)[:_FILES]
    totals = accumulate(sizes[path] for path in smallest)
    return [path for path, total in zip(smallest, totals, strict=True) if total <= BUDGET_BYTES]


def _relink(
    writer: Writer, renamed: Collection[PageNames], triples: TripleFile, progress: Progress
) -> None:
    """Build the edges of new passages, and rebuild those of old ones that the update affects.

    `renamed` has the names that pages lost, and those that they gained.
    """
    writer.postings.flush()
    added = writer.added_passages
    old = sorted(_passages_naming(writer, renamed) | _passages_with_stale_triples(writer, triples))
    passages = [*old, *added]
    linker = _Linker(writer, passages, triples)
    for start in range(0, len(passages), _CHUNK):
        for source in writer.edges.sources(passages[start : start + _CHUNK]):
            if source.id < added.start:
                writer.edges.remove(source.id, source.id)
            linker.link(source)
        progress("Linking", min(start + _CHUNK, len(passages)), len(passages))


def _passages_naming(writer: Writer, pages: Collection[PageNames]) -> set[int]:
    """Find every old passage whose links or mentions could lead to one of these pages."""
    if not (first_new := writer.added_passages.start):
        return set()
    keys = {key for page in pages for key in page_keys(page.path, page.title, page.aliases)}
    found = set(writer.edges.passages_linking(keys))
    for name in {name for page in pages for name in mention_keys(page)}:
        found.update(writer.postings.passages_with_all(terms(name)))
    return {row for row in found if row < first_new and writer.is_alive(row)}


def _passages_with_stale_triples(writer: Writer, file: TripleFile) -> set[int]:
    """Find the old passages whose triples in the graph are not those in the file."""
    if writer.header.triples == writer.before.triples:
        return set()
    records, held = file.read(), writer.edges.triples()
    digests = writer.edges.with_digests(records)
    due = {row: records[digest].triples for row, digest in digests.items()}
    old = (row for row in due.keys() | held.keys() if row < writer.added_passages.start)
    return {row for row in old if due.get(row, ()) != held.get(row, ())}


class _Linker:
    """Resolves the links and finds the mentions of passages, and writes their edges."""

    def __init__(self, writer: Writer, passages: Sequence[int], triples: TripleFile) -> None:
        self._edges = writer.edges
        self._candidates = lru_cache(maxsize=1 << 17)(writer.edges.candidates)
        held = digests = None
        if len(passages) <= _CHUNK:
            sources = writer.edges.sources(passages)
            held = {term for source in sources for term in _parts(source).term_counts()}
            digests = [source.digest for source in sources]
        self._extracted = triples.read(digests)
        self._mentions = Mentions(writer.edges.names(held))

    def link(self, source: EdgeSource) -> None:
        page, refs, links = source.names, RefsBuilder(), []
        refs.add_own_page(page.path, page_names(page))
        for name, style, relation, part, label in source.links:
            link = Link(name, style, relation, "", 0)
            candidates = {
                each for key in link_keys(link, page.path) for each in self._candidates(key)
            }
            target = resolve(link, page.path, candidates)
            # A document that is no page is an attachment, and not a page that is yet to be written.
            if target != page.path and (target or not is_document(name)):
                links.append(ResolvedLink(name, relation, part, target, label))
                refs.add_link(links[-1])
        for tag in source.tags:
            refs.add_tag(tag)
        parts = _parts(source)
        refs.add_mentions(parts, self._mentions, opens_page=source.id == source.page)
        if extracted := self._extracted.get(source.digest):
            # The file may be a stranger's, so its triples are tested again.
            refs.add_triples(supported_triples(extracted.triples, parts), parts)
        self._edges.add(source, refs.build(), links)


def _parts(source: EdgeSource) -> Parts:
    return Parts.of(source.names.title, source.heading, source.plain)
