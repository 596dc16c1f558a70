"""Commits changes to pages, and keeps each so that it can be finished after a kill, or undone."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from wikimem.authoring.writable import Writable, note_made
from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.reports import PageAction
from wikimem.store.layout import Layout, refuse_symlinks, sync_folder, write_atomically

VERSION = 1
_KEPT = 200
"""This many changes can be undone. A deleted page is kept for good."""
_BYTES = "utf-8", "surrogateescape"
"""Spells any bytes as JSON text, and back."""


@dataclass(frozen=True, slots=True)
class FileChange:
    """A file's bytes before and after. None is no file."""

    path: str
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True, slots=True)
class Change:
    """What one command does, in the order in which it is written.

    A move makes the new page first and removes the old one last, so no link ever leads nowhere.
    """

    action: PageAction
    files: tuple[FileChange, ...]
    is_own: bool
    """Whether the commands made the page. A person's stays theirs, moved or brought back."""

    def reversed(self) -> "Change":
        """Give the change that takes this one back."""
        files = (FileChange(each.path, each.after, each.before) for each in self.files[::-1])
        return Change("undo", tuple(files), self.is_own)


class History:
    """One scope's changes to pages."""

    def __init__(self, writable: Writable) -> None:
        self._writable, self._layout = writable, writable.layout
        self._folder = self._layout.history / self._layout.scope

    def commit(self, change: Change) -> None:
        """Write a change, and record it."""
        refuse_symlinks(self._layout.root, self._folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        if not (ignore := self._layout.history / ".gitignore").exists():
            write_atomically(ignore, b"*\n")
        _save(self._layout.unfinished_pages, change)
        try:
            self._apply(change)
        except (WikimemError, OSError):
            if any(bytes_on_disk(self._layout, f.path) != f.before for f in change.files):
                self._record(change)  # So that the part that was written can be undone.
            self._layout.unfinished_pages.unlink(missing_ok=True)
            raise
        self._record(change)

    def finish(self) -> None:
        """Complete the change of a command that was killed, if there is one."""
        if (file := self._layout.unfinished_pages).exists():
            change = _load(file)
            try:
                self._apply(change)
            except (WikimemError, OSError) as error:
                log.warning("A `page %s` was cut short, and stays so. %s", change.action, error)
            self._record(change)

    def undo(self, path: str | None) -> Change:
        """Take back the last change, or the last that concerns a page, and give what was done."""
        for file in reversed(self._records()):
            change = _load(file).reversed()
            if path in (None, *(each.path for each in change.files)):
                for each in change.files:
                    self._is_due(each)  # Refuses before anything is written.
                self.commit(change)
                file.unlink()
                return change
        raise WikimemError(f"There is no change{f' to “{path}”' if path else ''} to take back.")

    def _apply(self, change: Change) -> None:
        root, files = self._layout.root, change.files
        gone = [each.path for each in files if each.after is None]
        made = (each.path for each in files if each.before is None and change.is_own)
        note_made(self._layout, made, ())
        for each in files:
            if not self._is_due(each):
                continue
            if each.after is None:
                (root / each.path).unlink()
            else:
                (root / each.path).parent.mkdir(parents=True, exist_ok=True)
                is_moved = gone and each.before is None
                write_atomically(root / each.path, each.after, root / gone[0] if is_moved else None)
            sync_folder((root / each.path).parent)
        note_made(self._layout, (), gone)

    def _is_due(self, change: FileChange) -> bool:
        """Tell whether a file has yet to be written. The record may be a stranger's, or stale."""
        if self._writable.path(change.path) != change.path:
            raise WikimemError(f"“{change.path}” is no page that may be written.")
        if (now := bytes_on_disk(self._layout, change.path)) == change.after:
            return False
        if now != change.before:
            raise WikimemError(f"“{change.path}” has been changed since, and is left as it is.")
        if now is not None:
            self._writable.check_own(change.path)
        return True

    def _record(self, change: Change) -> None:
        unfinished, records = self._layout.unfinished_pages, self._records()
        if change.action == "undo":
            unfinished.unlink()
            return
        number = int(records[-1].name[:9]) + 1 if records else 1
        unfinished.replace(self._folder / f"{number:09}-{change.action}.json")
        for old in records[:-_KEPT]:
            if not old.stem.endswith("delete"):
                old.unlink()

    def _records(self) -> list[Path]:
        refuse_symlinks(self._layout.root, self._folder)
        return sorted(self._folder.glob("[0-9]" * 9 + "-*.json"))


@contextmanager
def locked(layout: Layout) -> Iterator[None]:
    """Keep every other writer of pages waiting."""
    try:
        layout.make_cache()
        with FileLock(layout.pages_lock):
            yield
    except OSError as error:
        raise WikimemError(
            f"Cannot write pages in {layout.root}: {error.strerror or error}. "
            "Check the free space and the permissions there, then try again."
        ) from error


def bytes_on_disk(layout: Layout, path: str) -> bytes | None:
    """Read a file, if there is one."""
    if (file := layout.root / path).exists() and not file.is_file():
        raise WikimemError(f"“{path}” is not a file. Give the page another name.")
    return file.read_bytes() if file.exists() else None


def _save(file: Path, change: Change) -> None:
    def text(data: bytes | None) -> str | None:
        return None if data is None else data.decode(*_BYTES)

    files = [(each.path, text(each.before), text(each.after)) for each in change.files]
    stored = {"version": VERSION, "action": change.action, "own": change.is_own, "files": files}
    write_atomically(file, json.dumps(stored).encode())
    sync_folder(file.parent)


def _load(file: Path) -> Change:
    def data(text: str | None) -> bytes | None:
        return None if text is None else text.encode(*_BYTES)

    with suppress(ValueError, TypeError, LookupError, AttributeError):
        stored = json.loads(file.read_bytes())
        files = tuple(FileChange(str(p), data(old), data(new)) for p, old, new in stored["files"])
        if stored["version"] == VERSION and stored["action"].isalpha() and files:
            return Change(stored["action"], files, bool(stored.get("own")))
    raise WikimemError(f"{file} is not a change that this wikimem can read. Move it away.")
