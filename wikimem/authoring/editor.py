"""The page commands: write, append, edit, move, delete, undo and list."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice

from rapidfuzz import fuzz

from wikimem.authoring.advice import with_advice
from wikimem.authoring.history import Change, FileChange, History, bytes_on_disk, locked
from wikimem.authoring.relink import PageMove, mended
from wikimem.authoring.writable import Writable, made_pages
from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.explore.read import NoSectionError, section_lines, version_of
from wikimem.progress import log
from wikimem.reports import DeadLink, ListedPage, PageAction, PageChange, PageList
from wikimem.search import current_view
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import format_time
from wikimem.text.folding import compose
from wikimem.text.sentences import one_line, truncate
from wikimem.vault.discovery import NOTE_SUFFIXES, Dialect, scan_paths
from wikimem.vault.formats import Note
from wikimem.vault.limits import overlong
from wikimem.vault.links import PageNames, link_keys, page_keys
from wikimem.vault.markdown import encode_as_on_disk, read_note
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.page import Link

_QUOTED = 300
"""Characters of a page that an error quotes."""
_PLACES = 5
"""The most places of a text that an error lists."""


@dataclass(frozen=True, slots=True)
class Editor:
    """Changes one vault's pages, as one scope."""

    engine: Engine
    folders: Sequence[str] | None
    """The writable ones, if the caller names them."""
    advises: bool = True

    def write(self, path: str, text: str, *, overwrite: bool, version: str | None) -> PageChange:
        """Make a page, or replace all of its text."""
        with self._writing() as writable:
            writable.check_spelling(path := writable.path(path))
            if bytes_on_disk(self.engine.layout, path) is not None or version:
                self._text(writable, path, version)
                if not (overwrite or version):
                    raise WikimemError(f"“{path}” is there. Edit it, append to it, or overwrite.")
            self._commit(writable, "write", self._rewrite(path, _ended(_given(text))))
        return self._report("write", path, [path])

    def append(self, path: str, text: str, heading: str | None, version: str | None) -> PageChange:
        """Add text at the end of a page or a section. A missing section is made."""
        dialect = self._dialect()
        with self._writing() as writable:
            old = self._text(writable, path := self._find(writable, path), version)
            lines, added = old.rstrip("\n").split("\n"), _given(text).strip("\n")
            end = len(lines)
            if name := one_line(heading or "").lstrip("# "):
                try:
                    end = section_lines(Note(old, "utf-8"), name, dialect)[1]
                except NoSectionError:
                    log.info("The page had no section “%s”, so one was added.", name)
                    added = f"## {name}\n\n{added}"
            gap = [] if _goes_on(lines[end - 1], added) else [""]
            rest = [""] * bool(lines[end:] and lines[end].strip()) + lines[end:]
            new = "\n".join([*lines[:end], *gap, added, *rest, ""])
            self._commit(writable, "append", self._rewrite(path, new))
        return self._report("append", path, [path])

    def edit(self, path: str, old: str, new: str, version: str | None) -> PageChange:
        """Replace a text that occurs once."""
        with self._writing() as writable:
            text = self._text(writable, path := self._find(writable, path), version)
            start = _only_place(text, old := _unix(old))
            edited = text[:start] + _unix(new) + text[start + len(old) :]
            self._commit(writable, "edit", self._rewrite(path, edited))
        return self._report("edit", path, [path])

    def delete(self, path: str, version: str | None) -> PageChange:
        """Take a page out, and list the links that then lead nowhere."""
        with self._writing() as writable:
            self._text(writable, path := self._find(writable, path), version)
            back = self.engine.read(lambda index: page_queries.links_to(index, path), refresh=True)
            before = bytes_on_disk(self.engine.layout, path)
            self._commit(writable, "delete", FileChange(path, before, None))
        broken = tuple(DeadLink(link.source, link.line, link.name) for link in back)
        return replace(self._report("delete", path, [path]), broken=broken)

    def move(self, path: str, to: str, version: str | None) -> PageChange:
        """Rename a page, and mend the links to it and in it."""
        with self._writing() as writable:
            self._text(writable, old := self._find(writable, path), version)
            folder, _, name = old.rpartition("/")
            if to.endswith("/"):
                to += name
            elif "/" not in to and folder:
                to = f"{folder}/{to}"
            writable.check_spelling(new := writable.path(to), but=old)
            if bytes_on_disk(self.engine.layout, new) is not None:
                raise WikimemError(f"“{new}” is there. Choose another name, or delete that page.")
            self.engine.indexer().index()  # A question's budget might leave a link unseen.
            texts = self.engine.read(lambda index: self._mend(index, old, new), refresh=False)
            before = bytes_on_disk(self.engine.layout, old)
            moved = FileChange(new, None, self._rewrite(old, texts.pop(old)[0]).after)
            edits = [self._rewrite(p, t) for p, (t, _) in texts.items() if self._may(writable, p)]
            self._commit(writable, "move", moved, *edits, FileChange(old, before, None))
        done = tuple(edit.path for edit in edits)
        left = (DeadLink(p, n, old, new) for p in texts if p not in done for n in texts[p][1])
        report = self._report("move", new, [old, new, *done])
        return replace(report, mended=done, unmended=tuple(left))

    def undo(self, path: str | None) -> PageChange:
        """Take back the last change, or the last one to a page."""
        with self._writing() as writable:
            change = History(writable).undo(writable.path(path) if path else None)
        paths = [each.path for each in change.files]
        return replace(self._report("undo", paths[0], paths), mended=tuple(paths[1:-1]))

    def listing(self, folder: str, k: int) -> PageList:
        """List the notes in and under a folder, the last changed first."""
        if k < 1:
            raise WikimemError("Give a k of 1 or more.")
        writable = Writable.of(self.engine.layout, self.folders)
        prefix = f"{compose(folder).strip('/')}/".removeprefix("./").lstrip("/")

        def pages(index: Snapshot) -> list[tuple[int, PageNames]]:
            notes = (page for page in page_queries.every_page(index) if not page.kind)
            inside = (page for page in notes if page.path.startswith(prefix))
            return [(int(index.stamps[page.path].split(".")[1]), page) for page in inside]

        self.engine.ensure_index()
        found = sorted(self.engine.read(pages, refresh=True), key=lambda p: (-p[0], p[1].path))
        listed = (
            ListedPage(page.path, page.title, _time(changed), writable.allows(page.path))
            for changed, page in found[:k]
        )
        dead = self.engine.read(page_queries.broken_links, refresh=False)
        inside = (
            DeadLink(link.source, link.line, link.name)
            for link in dead
            if link.source.startswith(prefix)
        )
        return PageList(tuple(listed), len(found), writable.folders, tuple(islice(inside, k)))

    def finish(self) -> None:
        """Complete a change that was killed, if the vault can be written to."""
        with suppress(WikimemError), self._writing():
            pass

    @contextmanager
    def _writing(self) -> Iterator[Writable]:
        layout = self.engine.layout
        with locked(layout):
            History(Writable.of(layout, self.folders)).finish()
            yield Writable.of(layout, self.folders)

    def _commit(self, writable: Writable, action: PageAction, *files: FileChange) -> None:
        if changed := tuple(each for each in files if each.before != each.after):
            is_own = changed[-1].before is None or changed[-1].path in made_pages(writable.layout)
            History(writable).commit(Change(action, changed, is_own))

    def _dialect(self) -> Dialect:
        return scan_paths(self.engine.root, ()).dialect

    def _find(self, writable: Writable, name: str) -> str:
        """Give the path of a page that is there, which may be named by its title."""
        self.engine.ensure_index()
        if "/" not in name.replace("\\", "/"):
            name = self.engine.read(lambda index: find_page(index, name), refresh=True)
        writable.check_spelling(path := writable.path(name))
        return path

    def _text(self, writable: Writable, path: str, version: str | None) -> str:
        """Read a page that is about to be changed, or say why it may not be."""
        if bytes_on_disk(self.engine.layout, path) is None:
            raise WikimemError(f"There is no page “{path}”. `page list` shows what there is.")
        writable.check_own(path)
        if not isinstance(note := read_note(self.engine.root, path), Note):
            raise WikimemError(f"Cannot change “{path}”: {note.reason}.")
        if not note.encoding.startswith("utf"):
            raise WikimemError(f"“{path}” is not UTF-8, and would be garbled. Save it as UTF-8.")
        if MemoryPage.of(path, note.text):
            raise WikimemError(f"“{path}” is a memory page. Use `remember` and `forget` on it.")
        if version and version != (now := version_of(note.text)):
            raise WikimemError(f"“{path}” has changed, and is now version {now}. Read it again.")
        return note.text

    def _may(self, writable: Writable, path: str) -> bool:
        with suppress(WikimemError):
            return writable.allows(path) and bool(self._text(writable, path, None))
        return False

    def _rewrite(self, path: str, text: str) -> FileChange:
        if reason := overlong(text):
            raise WikimemError(f"Nothing was written: {reason}.")
        if re.search("[\0\ud800-\udfff]", text):
            raise WikimemError("The text is binary, or not valid Unicode. Give it as UTF-8.")
        if MemoryPage.of(path, text):
            raise WikimemError("The property `wikimem` marks memory pages. Leave it out.")
        before = bytes_on_disk(self.engine.layout, path)
        return FileChange(path, before, encode_as_on_disk(self.engine.root, path, text))

    def _mend(self, index: Snapshot, old: str, new: str) -> dict[str, tuple[str, list[int]]]:
        """Give the new text and the changed lines of the moved page, and of each that needs it."""

        def namesakes(link: Link, source: str) -> list[PageNames]:
            return page_queries.pages_with_keys(index, link_keys(link, source))

        move = PageMove(self.engine.root, old, new, self._dialect(), namesakes)
        # The new name may capture links that lead to another page of that name.
        goals = {
            old,
            *(p.path for p in page_queries.pages_with_keys(index, page_keys(new, "", ()))),
        }
        back = [link for goal in goals for link in page_queries.links_to(index, goal)]
        texts = {}
        for source in sorted({old, *(link.source for link in back)}):
            note = read_note(self.engine.root, source)
            if isinstance(note, Note) and source.lower().endswith(NOTE_SUFFIXES):
                texts[source] = mended(note.text, source, move)
            else:
                texts[source] = "", [k.line for k in back if (k.source, k.target) == (source, old)]
        return {source: each for source, each in texts.items() if each[1] or source == old}

    def _report(self, action: PageAction, path: str, paths: Sequence[str]) -> PageChange:
        """Index what was written, and describe it. A failure only warns: the page is saved."""
        note = read_note(self.engine.root, path)
        change = PageChange(action, path, version_of(note.text) if isinstance(note, Note) else None)

        def advised(index: Snapshot) -> PageChange:
            if not index.page_ids([path]):
                log.warning("“%s” is saved, but an ignore file keeps it out of the index.", path)
                return change
            return with_advice(self.engine, current_view(index, self.engine.root), change)

        try:
            self.engine.indexer().index(paths=paths)
            if self.advises and change.version:
                return self.engine.read(advised, refresh=True)
        except WikimemError as error:
            log.warning("The page is saved, but not yet in the index. %s", error)
        return change


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _given(text: str) -> str:
    if not text.strip():
        raise WikimemError("The text is empty, so nothing was written.")
    return _unix(text).removeprefix("\ufeff")


def _ended(text: str) -> str:
    return text + "\n" * (not text.endswith("\n"))


def _goes_on(last: str, added: str) -> bool:
    """Tell whether a text continues a list or a table, and so follows with no blank line."""
    kinds = r"\s*(?:[-*+]|\d+[.)]) ", r"\s*\|"
    return any(re.match(kind, last) and re.match(kind, added) for kind in kinds)


def _only_place(text: str, old: str) -> int:
    """Find a text, or refuse with what the page has instead."""
    if not old:
        raise WikimemError("Give the old text. To add to a page, append.")
    if (first := text.find(old)) < 0:
        near = fuzz.partial_ratio_alignment(old[:_QUOTED], text)
        start, end = (near.dest_start, near.dest_end) if near else (0, 0)
        whole = text[text.rfind("\n", 0, start) + 1 : end] + text[end:].partition("\n")[0]
        line = text.count("\n", 0, start) + 1
        raise WikimemError(
            "The old text is not on the page, so nothing was changed. "
            f"The nearest is at line {line}: “{whole[: 2 * _QUOTED]}”"
        )
    if text.find(old, first + 1) < 0:
        return first
    starts = [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]
    lines, numbers = text.split("\n"), [text.count("\n", 0, at) for at in starts[:_PLACES]]
    places = "".join(f"\nline {n + 1}: {truncate(lines[n], _QUOTED)}" for n in numbers)
    raise WikimemError(
        f"The old text occurs {len(starts)} times, so nothing was changed. Give more of it.{places}"
    )


def _time(nanoseconds: int) -> str:
    return format_time(datetime.fromtimestamp(nanoseconds // 10**9))
