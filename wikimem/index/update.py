"""Applies a set of changes to an index: reads and stores the pages, and then mends the edges.

It is counted in work and not in time, so a busy machine gives the same answers as an idle one.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import cast

from wikimem.graph.builder import RefsBuilder, page_names
from wikimem.graph.edges import ResolvedLink, borne_out
from wikimem.graph.names import Mentions
from wikimem.graph.parts import Parts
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
from wikimem.vault.links import PageNames, link_keys, page_keys, resolve
from wikimem.vault.markdown import read_page
from wikimem.vault.page import Link, SkippedFile

FILES, BYTES = 500, 2_000_000
"""To read. As many files again may be removed."""

PASSAGES = 2000
"""To store or link, old ones that name a new page included."""

EMBEDDINGS = 300


class Budget:
    """What one question has left to spend."""

    def __init__(self) -> None:
        self._passages, self._embeddings = PASSAGES, EMBEDDINGS
        self._relinked: set[int] = set()

    def spend(self, passages: int, embeddings: int, relinked: Collection[int]) -> bool:
        """Pay for one page, if what is left covers all of it."""
        passages += sum(row not in self._relinked for row in relinked)
        if passages > self._passages or embeddings > self._embeddings:
            return False
        self._passages -= passages
        self._embeddings -= embeddings
        self._relinked.update(relinked)
        return True


def worth_reading(root: Path, paths: Iterable[str]) -> list[str]:
    """Pick the files to read, smallest first, so that no large one keeps the others waiting."""
    sizes = dict.fromkeys(sorted(paths), 0)
    for path in sizes:
        with suppress(OSError):  # Reading it will say what is wrong.
            sizes[path] = (root / path).stat().st_size
    smallest = sorted(sizes, key=sizes.__getitem__)[:FILES]
    totals = accumulate(sizes[path] for path in smallest)
    return [path for path, total in zip(smallest, totals, strict=True) if total <= BYTES]


_CHUNK = 500
"""Passages read at a time. Up to one chunk, only the names that it could hold are loaded."""


def relink(
    writer: Writer, renamed: Collection[PageNames], triples: TripleFile, progress: Progress
) -> None:
    """Bring the graph up to date. `renamed` has the names that pages lost, and those they got."""
    writer.postings.flush()
    added = writer.added_passages
    old = sorted(naming(writer, renamed) | _with_other_triples(writer, triples))
    passages = [*old, *added]
    linker = _Linker(writer, passages, triples)
    for start in range(0, len(passages), _CHUNK):
        for source in writer.edges.sources(passages[start : start + _CHUNK]):
            if source.id < added.start:
                writer.edges.remove(source.id, source.id)
            linker.link(source)
        progress("Linking", min(start + _CHUNK, len(passages)), len(passages))


def naming(writer: Writer, pages: Collection[PageNames]) -> set[int]:
    """Find every old passage whose links or mentions could lead to one of these pages."""
    if not (first_new := writer.added_passages.start):
        return set()
    keys = {key for page in pages for key in page_keys(page.path, page.title, page.aliases)}
    found = set(writer.edges.linking(keys))
    for name in {name for page in pages for name in mention_keys(page)}:
        found.update(writer.postings.holding_all(terms(name)))
    return {row for row in found if row < first_new and writer.is_alive(row)}


def _with_other_triples(writer: Writer, file: TripleFile) -> set[int]:
    """Find the old passages whose triples in the graph are not those in the file."""
    if writer.header.triples == writer.before.triples:
        return set()
    records, held = file.read(), writer.edges.triples()
    digests = writer.edges.with_digests(records)
    due = {row: records[digest].triples for row, digest in digests.items()}
    old = (row for row in due.keys() | held.keys() if row < writer.added_passages.start)
    return {row for row in old if due.get(row, ()) != held.get(row, ())}


class _Linker:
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
        refs.describe(page.path, page_names(page))
        for name, style, relation, part in source.links:
            link = Link(name, style, relation, "", 0)
            near = {each for key in link_keys(link, page.path) for each in self._candidates(key)}
            if (target := resolve(link, page.path, near)) != page.path:
                links.append(ResolvedLink(name, relation, part, target))
                refs.link(links[-1])
        for tag in source.tags:
            refs.tag(tag)
        parts = _parts(source)
        refs.mention(parts, self._mentions, opens_page=source.id == source.page)
        if extracted := self._extracted.get(source.digest):
            # The file may be a stranger's, so its triples are tested again.
            refs.state(borne_out(extracted.triples, parts), parts)
        self._edges.add(source, refs.build(), links)


def _parts(source: EdgeSource) -> Parts:
    return Parts.of(source.names.title, source.heading, source.plain)


class Update:
    """One pass over the changed files, inside the writer's transaction."""

    def __init__(
        self, root: Path, writer: Writer, embedder: Embedder, budget: Budget | None
    ) -> None:
        self._root, self._writer, self._embedder, self._budget = root, writer, embedder, budget
        self._came: Counter[int] = Counter()
        self._went: Counter[int] = Counter()
        self._renamed: set[PageNames] = set()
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

    def _drafts(self, changes: Changes, progress: Progress) -> Iterator[PageDraft]:
        """Read the files, and yield those whose content is new to the index.

        Each stamp is older than the reading, so a note that changes meanwhile is read again.
        """
        stamps, dialect = changes.stamps, cast(Dialect, self._writer.header.dialect)
        paths = worth_reading(self._root, stamps) if self._budget else sorted(stamps)
        for path in paths:
            progress("Indexing", len(self._done) - self._embedding, len(stamps))
            page = read_page(self._root, path, dialect)
            if isinstance(page, SkippedFile):
                if self._drops(path):
                    self._record(path, stamps[path], page.reason)
                continue
            draft, old = PageDraft.of(page), self._writer.page(path)
            if old is not None and old.embedded and old.holds(draft):
                self._record(path, stamps[path])
            elif self._makes_way(draft, old):
                self._record(path, stamps[path])
                for warning in page.warnings:
                    log.warning("%s: %s", path, warning)
                self._embedding += 1
                yield draft

    def _makes_way(self, draft: PageDraft, old: StoredPage | None) -> bool:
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
