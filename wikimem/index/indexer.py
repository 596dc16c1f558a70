"""Decides between updating an index and building a new one, and takes turns with other writers."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from wikimem.encoder.catalog import ENGLISH, MULTILINGUAL, canonical
from wikimem.encoder.encoding import Encoder
from wikimem.errors import WikimemError
from wikimem.index.changes import Changes, IndexReport
from wikimem.index.embedding import Embedder
from wikimem.index.encoders import Encoders, by_language
from wikimem.index.update import Budget, Update
from wikimem.report import Progress, log, silent
from wikimem.store.layout import Layout
from wikimem.store.pending import Pending
from wikimem.store.reader import Reader
from wikimem.store.schema import Header, NoIndexError
from wikimem.store.settings import Settings, read_settings, write_settings
from wikimem.store.snapshot import Snapshot
from wikimem.store.writer import rebuilding, updating
from wikimem.vault.discovery import Scan, scan, scan_paths

BEFORE_ASKING = Budget(files=500, passages=2000, embeddings=300)
"""A few seconds' work at most on a laptop, and more than a day's edits by hand."""

MIN_DEAD = 1000
"""The index is compacted when dead passages outnumber both the live ones and this."""

_BUSY = "Another wikimem process is writing the index. Ask again when it is done."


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
        wait: bool = True,
    ) -> IndexReport:
        """Bring the whole index up to date, or only what is at or under `paths`."""
        scan_paths(self.layout.root, ())  # A folder that has gone must not be made anew.
        chosen = None if encoder is None else canonical(encoder)
        if chosen is not None:
            self.encoders.require(chosen, fetch=True)
        with self._turn(wait) as reader:
            if chosen is not None:
                write_settings(self.layout, Settings(chosen))
            try:
                with reader.snapshot() as old:
                    report, found = self._update(old, rebuild, paths)
            except NoIndexError as error:
                if self.layout.current.exists() and not rebuild:
                    log.warning("%s Building it again.", error)
                found = scan(self.layout.root)
                report = self._build(found, self._encoder_name(None, found), None)
            with reader.snapshot() as new:
                if len(new.alive) - new.passage_count > max(new.passage_count, MIN_DEAD):
                    self._build(scan(self.layout.root), new.header.encoder, new)
                skipped = sorted([*found.skipped, *new.skipped()], key=lambda file: file.path)
        return replace(report, pages=new.page_count, skipped=tuple(skipped))

    def catch_up(self, paths: Collection[str]) -> None:
        """Apply what a question can wait for. Never waits for a writer, nor fetches an encoder."""
        with self._turn(wait=False) as reader, reader.snapshot() as old:
            found = scan_paths(self.layout.root, paths)
            if changes := Changes.between(old.stamps_under(paths), found.stamps):
                encoder = self.encoders.get(old.header.encoder) if old.header.identity else None
                self._apply(old, found, changes, encoder, BEFORE_ASKING)

    def _update(
        self, old: Snapshot, rebuild: bool, paths: Collection[str] | None
    ) -> tuple[IndexReport, Scan]:
        root = self.layout.root
        found = scan(root) if paths is None else scan_paths(root, paths)
        indexed = old.stamps if paths is None else old.stamps_under(paths)
        name = self._encoder_name(None if rebuild else old, found)
        encoder = self._encoder(name)
        other = encoder is not None and encoder.identity != old.header.identity
        if rebuild or other or found.dialect != old.header.dialect:
            if other and old.passage_count:
                log.info("Embedding all %s passages anew, with %s.", f"{old.passage_count:,}", name)
            found = found if paths is None else scan(root)
            return self._build(found, name, None if rebuild or other else old), found
        if encoder is not None:
            indexed = indexed | {path: "" for path in old.unembedded() if path in indexed}
        changes = Changes.between(indexed, found.stamps)
        return self._apply(old, found, changes, encoder, None) if changes else IndexReport(), found

    def _apply(
        self,
        old: Snapshot,
        found: Scan,
        changes: Changes,
        encoder: Encoder | None,
        budget: Budget | None,
    ) -> IndexReport:
        if encoder is not None and encoder.identity != old.header.identity:
            encoder = None
        pending = Pending(self.layout.pending, old.header.identity)
        with updating(old.folder) as writer:
            update = Update(
                self.layout.root, found.dialect, writer, Embedder(encoder, old, pending)
            )
            report = update.run(changes, self.progress, budget)
        if budget is None and encoder is not None:
            pending.clear()
        return report

    def _build(self, found: Scan, name: str, old: Snapshot | None) -> IndexReport:
        """Make a new index, taking vectors from the `old` one, which has the same encoder."""
        encoder = self._encoder(name)
        if old is not None:
            header = Header(
                found.dialect, old.header.encoder, old.header.identity, old.header.width
            )
        elif encoder is not None:
            header = Header(found.dialect, name, encoder.identity, encoder.width)
        else:
            header = Header(found.dialect, name, "", 0)
        if encoder is not None and encoder.identity != header.identity:
            encoder = None
        pending = Pending(self.layout.pending, header.identity)
        with rebuilding(self.layout, header) as writer:
            update = Update(
                self.layout.root, found.dialect, writer, Embedder(encoder, old, pending)
            )
            report = update.run(Changes(found.stamps, frozenset()), self.progress, None)
        if encoder is not None:
            pending.clear()
        return report

    def _encoder_name(self, old: Snapshot | None, found: Scan) -> str:
        if (name := read_settings(self.layout).encoder) is not None:
            return canonical(name)
        if old is not None and old.page_count:
            return old.header.encoder
        return by_language(self.layout.root, found)

    def _encoder(self, name: str) -> Encoder | None:
        # Any other name comes from the vault, which may be a stranger's: only --encoder fetches it.
        return self.encoders.get(name, fetch=name in (ENGLISH, MULTILINGUAL))

    @contextmanager
    def _turn(self, wait: bool) -> Iterator[Reader]:
        """Hold the write lock, and give the writer its own view of the index."""
        try:
            self.layout.make_cache()
            lock = FileLock(self.layout.lock)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                if not wait:
                    raise WikimemError(_BUSY) from None
                log.info("Waiting for another wikimem process to finish writing the index.")
                lock.acquire()
            try:
                with closing(Reader(self.layout)) as reader:
                    yield reader
            finally:
                lock.release()
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise WikimemError(
                f"Cannot write the index in {self.layout.cache}: {cause}. "
                "Check the free space and the permissions there, then run `wikimem index` again."
            ) from error
