"""Picks a vault's encoder, and decides between updating its index and building a new one."""

import json
import re
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import canonical
from wikimem.encoder.encoding import Encoder
from wikimem.index.changes import Changes, find_changes
from wikimem.index.embedding import Embedder, HeadStart
from wikimem.index.encoders import Encoders
from wikimem.index.update import BUDGET_EMBEDDINGS, BUDGET_PASSAGES, Budget, Update, add_vectors
from wikimem.index.write_lock import write_lock
from wikimem.progress import Progress, log, silent
from wikimem.reports import IndexReport
from wikimem.store.layout import Layout, write_atomically
from wikimem.store.pending_vectors import PendingVectors
from wikimem.store.reader import Reader, check, seal
from wikimem.store.schema import Header, NoIndexError
from wikimem.store.snapshot import Snapshot
from wikimem.store.triples import TripleFile
from wikimem.store.writer import rebuilding, updating
from wikimem.text.language import foreign_share
from wikimem.vault.discovery import Scan, scan, scan_paths
from wikimem.vault.markdown import read_page
from wikimem.vault.page import Page
from wikimem.vault.settings import VERSION, read_settings

_ENCODER_LINE = re.compile(r"^[ \t]*encoder[ \t]*=.*\n?", re.MULTILINE)

_MAX_FOREIGN_SHARE = 0.05
"""The English encoder is useless on other languages, so a little of them tips the choice."""

_OUTGROWN = "Run `wikimem index` to get an encoder for the notes not in English."

_SAMPLE_PAGES = 150
"""Pages read to judge the language."""

STAGED_PAGES = 200
"""From this size, a first index takes long enough to be worth answering from before it is done."""
EMBEDDING = "Embedding"
"""The stage of progress in which it does."""

MIN_DEAD = 200
"""The index is compacted when dead passages outnumber both the live ones and this."""


@dataclass(frozen=True, slots=True)
class Indexer:
    """Keeps one vault's index in step with its files."""

    layout: Layout
    encoders: Encoders
    progress: Progress = silent

    def index(
        self,
        *,
        encoder: str | None = None,
        rebuild: bool = False,
        paths: Collection[str] | None = None,
    ) -> IndexReport:
        """Bring the whole index up to date, or only what is at or under `paths`."""
        scan_paths(self.layout.root, ())  # Raises if the vault is gone, so it is not recreated.
        if paths is None or "" in paths:
            paths = None
            self.encoders.try_again()  # Too slow to do at every save.
        if encoder is not None:
            self.encoders.require(encoder := canonical(encoder), fetch=True)
        with write_lock(self.layout, wait=True) as reader:
            if encoder is not None:
                _save_encoder(self.layout, encoder)
            try:
                report = self._rebuild(fetch=True) if rebuild else self._update(reader, paths)
            except NoIndexError as error:
                if self.layout.indexes() or self.layout.current.exists():
                    log.warning("%s Building it again.", error)
                report = self._rebuild(fetch=True)
            with reader.snapshot() as new:
                skipped = sorted({*report.skipped, *new.skipped()}, key=lambda file: file.path)
                left_out = scan(self.layout.root).left_out if paths is None else {}
                return replace(
                    report, pages=new.page_count, skipped=tuple(skipped), left_out=left_out
                )

    def catch_up(self) -> Changes:
        """Apply the changes that fit a question's `Budget`, and return the rest.

        It never waits for the write lock or downloads an encoder.
        """
        with write_lock(self.layout, wait=False) as reader:
            with reader.snapshot() as old:
                check(old)
                encoder = self.encoders.of_index(old.header)
                found, changes = find_changes(
                    old, self.layout.root, None, embed=encoder is not None
                )
                header = replace(old.header, dialect=found.conventions)
                _, left = self._apply(old, header, encoder, changes, Budget())
            with reader.snapshot() as new:
                if changes and new.page_count <= _SAMPLE_PAGES and self._has_outgrown_english(new):
                    log.info(_OUTGROWN)
                if _needs_compaction(new) and (left or new.passage_count > BUDGET_PASSAGES):
                    log.info("Over half of the index is old text. `wikimem index` reclaims it.")
                elif _needs_compaction(new):
                    self._build(scan(self.layout.root), new.header, encoder, new)
        return left

    def repair(self, fault: NoIndexError) -> None:
        """Build the index that a question found unusable. It never waits or downloads."""
        with write_lock(self.layout, wait=False):
            log.warning("%s Building it again.", fault)
            self._rebuild(fetch=False)

    def compact(self) -> None:
        """Rewrite the index with no trace of removed text, reusing its vectors."""
        with write_lock(self.layout, wait=True) as reader:
            try:
                with reader.snapshot() as old:
                    check(old)
                    encoder = self.encoders.of_index(old.header)
                    self._build(scan(self.layout.root), old.header, encoder, old)
                del old  # Windows deletes no file that is mapped.
            except NoIndexError:
                self._rebuild(fetch=False)
            PendingVectors(self.layout.pending, "").clear()

    def _update(self, reader: Reader, paths: Collection[str] | None) -> IndexReport:
        root = self.layout.root
        with reader.snapshot() as old:
            check(old)
            name = self._configured_encoder() or (
                old.header.encoder if old.page_count else _encoder_by_language(root, scan(root))
            )
            encoder = self.encoders.get(name, old.header.identity, fetch=True)
            if encoder is not None and encoder.identity != old.header.identity:
                return self._reembed(old, name, encoder)
            found, changes = find_changes(old, root, paths, embed=encoder is not None)
            # The same weights may have got a new name, as when their folder is moved.
            name = old.header.encoder if encoder is None else name
            header = replace(old.header, dialect=found.conventions, encoder=name)
            if paths is None:
                header = replace(header, triples=TripleFile(self.layout).stamp())
            report, _ = self._apply(old, header, encoder, changes, None)
        with reader.snapshot() as new:
            # A single write neither downloads a model nor embeds a whole vault again.
            is_due = paths is None or new.passage_count <= BUDGET_EMBEDDINGS
            if (is_due or new.page_count <= _SAMPLE_PAGES) and self._has_outgrown_english(new):
                instead, fetch = "Until then, the index keeps its English encoder.", paths is None
                if not is_due:
                    log.info(_OUTGROWN)
                elif better := self.encoders.get(MULTILINGUAL, "", fetch=fetch, instead=instead):
                    embedded = self._reembed(new, MULTILINGUAL, better).embedded
                    return replace(report, embedded=embedded, skipped=found.skipped)
            if _needs_compaction(new):
                self._build(scan(root), new.header, encoder, new)
        return replace(report, skipped=found.skipped)

    def _apply(
        self,
        old: Snapshot,
        header: Header,
        encoder: Encoder | None,
        changes: Changes,
        budget: Budget | None,
    ) -> tuple[IndexReport, Changes]:
        if not changes and header == old.header:
            return IndexReport(), changes
        pending = PendingVectors(self.layout.pending, header.identity)
        with updating(old.folder, header) as writer:
            update = Update(self.layout.root, writer, Embedder(encoder, old, pending), budget)
            report = update.run(changes, self.progress)
        # What a killed run left is kept for the `index` that will finish its work.
        if not pending.resumed or (budget is None and encoder is not None):
            pending.clear()
        return report, update.left(changes)

    def _rebuild(self, fetch: bool) -> IndexReport:
        found = scan(self.layout.root)
        name = self._configured_encoder() or _encoder_by_language(self.layout.root, found)
        encoder = self.encoders.get(name, "", fetch=fetch)
        identity, width = ("", 0) if encoder is None else (encoder.identity, encoder.width)
        header = Header(found.conventions, name, identity, width)
        is_large_and_new = len(found.stamps) >= STAGED_PAGES and not self.layout.current.exists()
        if encoder is not None and is_large_and_new:
            return self._build_in_stages(found, header, encoder)
        return self._build(found, header, encoder, None)

    def _build_in_stages(self, found: Scan, header: Header, encoder: Encoder) -> IndexReport:
        """Commit keywords and links, so that questions get answers, and then add the vectors."""
        header = replace(header, triples=TripleFile(self.layout).stamp())
        pending = PendingVectors(self.layout.pending, header.identity)
        ahead, embedder = HeadStart(encoder, pending), Embedder(encoder, None, pending)
        try:
            bare = replace(header, identity="", width=0, awaits_vectors=True)
            with rebuilding(self.layout, bare) as writer:
                update = Update(self.layout.root, writer, ahead, None)
                report = update.run(Changes(found.stamps, frozenset()), self.progress)
        finally:
            ahead.stop()
        with closing(Reader(self.layout)) as reader, reader.snapshot() as first:
            rows, folder = first.arrays.rows.copy(), first.folder
            del first
        seal(folder)
        self.progress(EMBEDDING, 0, len(rows))
        with rebuilding(self.layout, header, folder) as writer:
            add_vectors(writer, rows, embedder, lambda n: self.progress(EMBEDDING, n, len(rows)))
        pending.clear()
        return replace(report, embedded=ahead.embedded + embedder.embedded, skipped=found.skipped)

    def _reembed(self, old: Snapshot, name: str, encoder: Encoder) -> IndexReport:
        if old.passage_count:
            log.info("Embedding all %s passages anew, with %s.", f"{old.passage_count:,}", name)
        found = scan(self.layout.root)
        header = Header(found.conventions, name, encoder.identity, encoder.width)
        return self._build(found, header, encoder, None)

    def _build(
        self, found: Scan, like: Header, encoder: Encoder | None, old: Snapshot | None
    ) -> IndexReport:
        """Make a new index, taking vectors from the `old` one, which has the same encoder."""
        header = Header(found.conventions, like.encoder, like.identity, like.width)
        header = replace(header, triples=TripleFile(self.layout).stamp())
        pending = PendingVectors(self.layout.pending, header.identity)
        with rebuilding(self.layout, header) as writer:
            update = Update(self.layout.root, writer, Embedder(encoder, old, pending), None)
            report = update.run(Changes(found.stamps, frozenset()), self.progress)
        if encoder is not None:
            pending.clear()
        return replace(report, skipped=found.skipped)

    def _configured_encoder(self) -> str | None:
        name = read_settings(self.layout.root).encoder
        return canonical(name) if name else None

    def _has_outgrown_english(self, index: Snapshot) -> bool:
        """Tell whether an index that got the English encoder by default now needs another.

        The change goes one way only, or a vault near the limit would be embedded again and again.
        """
        if self._configured_encoder() is not None or index.header.encoder != ENGLISH:
            return False
        return foreign_share(index.plain_texts(_sample(index.stamps))) > _MAX_FOREIGN_SHARE


def _needs_compaction(index: Snapshot) -> bool:
    return len(index.alive) - index.passage_count > max(index.passage_count, MIN_DEAD)


def _encoder_by_language(root: Path, scan: Scan) -> str:
    """Pick the encoder for a new index."""
    pages = (read_page(root, path, scan.dialect) for path in _sample(scan.stamps))
    share = foreign_share(
        p.plain for page in pages if isinstance(page, Page) for p in page.passages
    )
    if share <= _MAX_FOREIGN_SHARE:
        return ENGLISH
    log.info("About %.0f%% of the text is not English: using %s.", 100 * share, MULTILINGUAL)
    return MULTILINGUAL


def _sample(paths: Iterable[str]) -> list[str]:
    ordered = sorted(paths)
    return ordered[:: len(ordered) // _SAMPLE_PAGES + 1]


def _save_encoder(layout: Layout, name: str) -> None:
    """Write the encoder's name to the vault's settings, keeping other settings and comments."""
    read_settings(layout.root)
    file = layout.settings
    text = file.read_text(encoding="utf-8-sig") if file.exists() else f"version = {VERSION}\n"
    line = f"encoder = {json.dumps(name, ensure_ascii=False)}\n"
    write_atomically(file, (line + _ENCODER_LINE.sub("", text)).encode())
