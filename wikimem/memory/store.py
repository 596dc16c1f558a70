"""Commits edits to memory pages: one writer at a time, all or none, and then to the index."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from pathlib import Path

from filelock import FileLock

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.memory.pages import SCOPES, Edit, PageTransaction, text_on_disk
from wikimem.progress import log
from wikimem.reports import Profile
from wikimem.store.entries import memory_paths
from wikimem.store.layout import Layout, refuse_symlinks, sync_folder, write_atomically
from wikimem.vault.markdown import encode_as_on_disk
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.settings import read_settings

_UNFINISHED_VERSION = 1
"""The format of the write-ahead file, from which a transaction that was killed is finished."""


class MemoryStore:
    """One vault's memory folder. Threads may share it."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.layout = engine, engine.layout
        self.thread_lock, self._lock = threading.RLock(), FileLock(engine.layout.memory_lock)
        self._unindexed: set[str] = set()
        self._deferred: set[Callable[[Engine], object]] = set()
        self._batches = 0
        self.last_profile: tuple[dict[str, str], Profile] | None = None
        """The stamps of the memory pages when `profile` last read them, and what it found."""

    def read(self) -> PageTransaction:
        """Give the pages for reading or a dry run. It takes no lock, and edits are never saved."""
        root, scope = self.engine.root, self.layout.scope
        folder = read_settings(root).memory_folder
        # Within a batch, only the first transaction looks for pages that were moved.
        pages: PageTransaction = PageTransaction(
            root,
            folder,
            scope,
            lambda: moved_pages(self.engine, pages, refresh=not self._unindexed),
        )
        refuse_symlinks(root, root / pages.folder)
        return pages

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other writer of memory waiting. It may be nested."""
        try:
            with self.thread_lock:
                if not self._lock.is_locked:
                    self.layout.make_cache()
                with self._lock:
                    self._recover()
                    yield
        except OSError as error:
            raise WikimemError(
                f"Cannot write memory in {self.engine.root}: {error.strerror or error}. "
                "Check the free space and the permissions there, then try again."
            ) from error

    @contextmanager
    def transaction(self) -> Iterator[PageTransaction]:
        """Open a transaction. Its edits are on the disk when the block ends, unless it fails."""
        with self.batch(), self.locked():
            yield (pages := self.read())
            self._save(pages.edits(), pages.like)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Put off indexing what is written until the outermost of these blocks ends."""
        with self.thread_lock:
            self._batches += 1
        try:
            yield
        except KeyboardInterrupt:
            self._unindexed, self._deferred = set(), set()  # The next question catches up.
            raise
        finally:
            with self.thread_lock:
                self._batches -= 1
            if not self._batches:
                self.index()

    def defer(self, work: Callable[[Engine], object]) -> None:
        """Have some work on the cache done once, when the outermost `batch` ends."""
        with self.thread_lock:
            self._deferred.add(work)

    def index(self) -> None:
        """Index the pages that were written. A failure only warns, since the pages are saved."""
        with self.thread_lock:
            paths, self._unindexed = self._unindexed, set()
            deferred, self._deferred = self._deferred, set()
        try:
            if paths:
                self.engine.indexer().index(paths=paths)
            for work in deferred:
                work(self.engine)
        except WikimemError as error:
            log.warning("The memory is saved, but not yet in the index. %s", error)

    def _save(self, edits: Sequence[Edit], like: Mapping[str, str]) -> None:
        """Write edits to the disk. Several are logged first, so that a crash cannot split them."""
        for edit in edits:
            refuse_symlinks(self.engine.root, self.engine.root / edit.path)
            if text_on_disk(self.engine.root, edit.path) != edit.before:
                raise WikimemError(
                    f"{edit.path} was edited just now, so nothing was written. Try again."
                )
        if len(edits) > 1:
            plan = {"version": _UNFINISHED_VERSION, "edits": list(map(astuple, edits))}
            write_atomically(self.layout.unfinished, json.dumps(plan, ensure_ascii=False).encode())
            sync_folder(self.layout.home)
        # What grows is written first, so an entry on the move is never on no page.
        for edit in sorted(edits, key=lambda e: len(e.before or "") - len(e.after or "")):
            self._write(edit.path, edit.after, like.get(edit.path, edit.path))
        self.layout.unfinished.unlink(missing_ok=True)

    def _write(self, path: str, text: str | None, like: str = "") -> None:
        """Write or delete a page. A new one takes the permissions of the page `like`."""
        file = self.engine.root / path
        self._unindexed.add(path)
        if text is None:
            file.unlink(missing_ok=True)
        else:
            _make_folder(file.parent)
            model = self.engine.root / like if like and not file.exists() else None
            write_atomically(file, encode_as_on_disk(self.engine.root, path, text), model)
        sync_folder(file.parent)

    def _recover(self) -> None:
        """Finish the transaction of a writer that was killed, if there is one.

        A page that a person has edited since is left as it is, and ours is put beside it.
        """
        if not self.layout.unfinished.exists():
            return
        for edit in self._unfinished_edits():
            now = text_on_disk(self.engine.root, edit.path)
            if now == edit.before:
                self._write(edit.path, edit.after)
            elif edit.after not in (None, now):
                beside = f"{edit.path.rpartition('.')[0]} (recovered).md"
                log.warning("A write to %s was cut short. It is now in %s.", edit.path, beside)
                self._write(beside, edit.after)
        self.layout.unfinished.unlink()

    def _unfinished_edits(self) -> list[Edit]:
        """Read the write-ahead file. It may be a stranger's, so it can name only memory pages."""
        file, root = self.layout.unfinished, self.engine.root
        try:
            plan = json.loads(file.read_bytes())
            edits = [Edit(*edit) for edit in plan["edits"]]
            if plan["version"] == _UNFINISHED_VERSION and all(map(self._is_memory_edit, edits)):
                for edit in edits:
                    refuse_symlinks(root, root / edit.path)
                return edits
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise WikimemError(f"{file} is not a change that this wikimem can finish. Move it away.")

    def _is_memory_edit(self, edit: Edit) -> bool:
        texts = (text for text in (edit.before, edit.after) if text is not None)
        path, root = Path(edit.path), self.engine.root
        if path.anchor or path.suffix != ".md" or any(part[0] == "." for part in path.parts):
            return False
        if not edit.path.startswith(f"{self.read().shared_folder}/"):
            now = text_on_disk(root, edit.path)
            if not (MemoryPage.of(edit.path, now) if now else edit.after is None):
                return False
        return all(MemoryPage.of(edit.path, text) for text in texts)


def moved_pages(engine: Engine, pages: PageTransaction, *, refresh: bool) -> list[str]:
    """List a scope's pages outside its folder, but for those of a vault within this one."""
    if not engine.layout.current.exists():
        return []
    folders = pages.folder, f"{pages.folder}/{SCOPES}"
    paths = engine.read(lambda index: memory_paths(index, pages.scope, *folders), refresh)
    inner = ((Layout(engine.root / up).home for up in Path(path).parents[:-1]) for path in paths)
    return [
        path for path, homes in zip(paths, inner, strict=True) if not any(map(Path.is_dir, homes))
    ]


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        sync_folder(folder.parent)
