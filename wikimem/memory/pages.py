"""Where memory pages go, and the transaction that holds edits to them until all can be written.

Only the lines of the entry concerned are touched, so whatever else a person wrote stays.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, cached_property, lru_cache
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from wikimem.errors import WikimemError
from wikimem.memory.ids import is_identifier, new_id
from wikimem.text.folding import fold_case
from wikimem.text.sentences import one_line
from wikimem.vault.conflicts import CONFLICT_MARKER, original_path
from wikimem.vault.discovery import NOTE_SUFFIXES
from wikimem.vault.entry_format import FORMAT, Entry, format_edited_entry, format_entry
from wikimem.vault.file_names import DiskSpelling, file_name
from wikimem.vault.formats import Note
from wikimem.vault.markdown import read_note
from wikimem.vault.memory_page import SCOPED_FORMAT, Kind, MemoryPage

_FOLDERS: dict[Kind, str] = {
    "facts": "facts/",
    "conversation": "conversations/",
    "summary": "summaries/",
    "profile": "",
    "episode": "episodes/",
    "insights": "insights/",
}
SCOPES = "scopes"
"""The folder, in the memory folder, in which each scope has one of its own."""
_STATED = ("facts", "conversation")
"""The kinds of page that two clones may both add to, and that cannot be made again."""
_KEPT_PROPERTIES = ("about", "date", "conversation")
"""The page properties that go with an entry to the archive and back."""
_OUR_PROPERTY = re.compile(r"(?:wikimem(?:-format|-scope)?|archive|title|about|date|conversation):")
"""Starts a line of the front matter that wikimem writes."""

Reason = Literal["replaced", "merged", "faded", "forgotten"]
"""Why an entry is in the archive."""

PAGE_ENTRIES = 100
"""A full page is continued on another, since each write indexes its whole page again."""
PAGE_CHARACTERS = 100_000
"""A page with more text than this is full too."""

_parse_page = lru_cache(maxsize=64)(MemoryPage.of)
"""Cached, since a write parses its page several times, and the next write often the same page."""


@dataclass(frozen=True, slots=True)
class PageLocation:
    """A page, and the numbered ones that continue it when it is full or its name is taken."""

    kind: Kind
    name: str
    """The name of the file. Any text will do, since `file_name` makes it safe."""
    title: str
    properties: tuple[tuple[str, str], ...] = ()
    archived: bool = False

    @classmethod
    def of(cls, page: MemoryPage) -> "PageLocation":
        """Give a page's location or, for an archive page, the one that its entries came from."""
        stem = original_path(page.path).rpartition("/")[2].rpartition(".")[0]
        name = re.sub(r"(?: \(archive\))?(?: \d{1,3})?$", "", stem)
        kept = (item for item in page.matter.properties if item.key in _KEPT_PROPERTIES)
        properties = tuple((item.key, item.value) for item in kept)
        return cls(page.kind, name, page.get("title") or name, properties)

    def paths(self, memory_folder: str) -> Iterator[str]:
        """Yield the paths that its pages have, in order and without end."""
        folder = "archive/" if self.archived else _FOLDERS[self.kind]
        stem = f"{memory_folder}/{folder}{file_name(self.name)}{' (archive)' * self.archived}"
        return (f"{stem} {number}.md" if number > 1 else f"{stem}.md" for number in count(1))

    def front_matter(self, scope: str = "") -> list[str]:
        """Give the first lines of a new page, perhaps of the scope with this key."""
        # A JSON string is also a YAML one.
        values = (("title", self.title), *self.properties)
        quoted = (
            f"{key}: {json.dumps(one_line(text), ensure_ascii=False)}" for key, text in values
        )
        marks = [f"wikimem: {self.kind}", f"wikimem-format: {SCOPED_FORMAT if scope else FORMAT}"]
        marks += [f'wikimem-scope: "{scope}"'] * bool(scope)
        return ["---", *marks, *["archive: true"] * self.archived, *quoted, "---"]


@dataclass(frozen=True, slots=True)
class Edit:
    """A page's text before and after. None is no file."""

    path: str
    before: str | None
    after: str | None


class PageTransaction:
    """One scope's memory pages, with edits not yet saved. Each is read when first needed."""

    def __init__(
        self, root: Path, folder: str, scope: str = "", moved: Callable[[], Sequence[str]] = tuple
    ) -> None:
        self._spelt = DiskSpelling(root)
        self.root, self.scope, self.shared_folder = root, scope, self._spelt(folder)
        self.folder = self._spelt(f"{folder}/{SCOPES}/{scope}" if scope else folder)
        self._moved = cache(moved)
        """Lists the scope's pages that are outside its folder."""
        self.like: dict[str, str] = {}
        """For a new page of the archive, the page whose permissions it takes."""
        self._before: dict[str, str | None] = {}
        self._pages: dict[str, MemoryPage | None] = {}
        self._touched: set[str] = set()
        self._written: dict[str, str] = {}
        """The touched paths, by their lower case."""

    def page(self, path: str) -> MemoryPage | None:
        """Give a page, if it is there and is wikimem's."""
        if path not in self._pages:
            text = self._before[path] = text_on_disk(self.root, path)
            self._pages[path] = None if text is None else _parse_page(path, text)
        return self._pages[path]

    def pages(self, *kinds: Kind, archived: bool | None = False) -> list[MemoryPage]:
        """List the pages of some kinds, or of all. With `archived` None, the archive's too."""
        found = filter(
            None, map(self.page, sorted({*self._on_disk(), *self._moved(), *self._pages}))
        )
        own = (page for page in found if page.scope == self.scope)
        wanted = (page for page in own if not kinds or page.kind in kinds)
        return [page for page in wanted if archived in (None, page.archived)]

    def find(self, entry_id: str) -> tuple[MemoryPage, Entry]:
        """Look an entry up by its id, wherever it is."""
        return self.copies(entry_id)[0]

    def copies(self, entry_id: str) -> list[tuple[MemoryPage, Entry]]:
        """List the entries with an id: one, or several that a merge has left."""
        wanted, pages = entry_id.strip().removeprefix("^"), self.pages(archived=None)
        if found := [(page, e) for page in pages for e in page.entries if e.id == wanted]:
            return found
        own = " of this scope's own" * bool(self.scope)
        raise WikimemError(
            f"No memory{own} has the id {wanted!r}. `wikimem memories` lists the ids."
        )

    def path_with(self, location: PageLocation, entry_id: str) -> str | None:
        """Give the path of the page at a location that has this entry, if any has."""
        pages = filter(None, map(self.page, takewhile(self._exists, self._paths(location))))
        return next((p.path for p in pages if any(e.id == entry_id for e in p.entries)), None)

    def ids_at(self, location: PageLocation) -> set[str]:
        """Give the ids of the entries at a location."""
        pages = map(self.page, takewhile(self._exists, self._paths(location)))
        return {entry.id for page in pages if page for entry in page.entries}

    def add(self, location: PageLocation, entries: Sequence[Entry]) -> str:
        """Append entries at a location, each under its `heading` if any. Give the path."""
        taken = list(takewhile(self._exists, self._paths(location)))
        entries = [self._closed(entry, location.kind) for entry in entries]
        own = (
            page for page in map(self.page, reversed(taken)) if page and page.scope == self.scope
        )
        last = next((page for page in own if _is_at(page, location)), None)
        if last is None or len(last.entries) >= PAGE_ENTRIES or len(last.text) > PAGE_CHARACTERS:
            return self.create(location, entries)
        heading = last.entries[-1].heading if last.entries else ""
        lines = last.text.rstrip("\n").split("\n")
        if not last.entries or last.entries[-1].lines[1] != len(lines):
            lines += ["```"] * (sum(line.startswith("```") for line in lines) % 2) + [""]
        self.rewrite(last.path, [*lines, *_entry_lines(entries, heading), ""])
        return last.path

    def create(self, location: PageLocation, entries: Sequence[Entry]) -> str:
        """Start a new page under the first free name of a location, and give its path."""
        path = next(path for path in self._paths(location) if not self._exists(path))
        self.page(path)
        self.rewrite(path, [*location.front_matter(self.scope), *_entry_lines(entries, ""), ""])
        return path

    def put(self, path: str, entry: Entry) -> None:
        """Change the entry that has this one's id."""
        self.revise(path, {entry.id: entry})

    def remove(self, path: str, entry_id: str) -> None:
        """Take an entry out."""
        self.revise(path, {entry_id: None})

    def revise(self, path: str, entries: Mapping[str, Entry | None]) -> None:
        """Change or take out entries by their ids, and their page too if nothing else is on it."""
        if found := [self._locate(path, entry_id) for entry_id in entries]:
            self.revise_at(found[0][0], {old.lines: entries[old.id] for _, old in found})

    def revise_at(self, page: MemoryPage, entries: Mapping[tuple[int, int], Entry | None]) -> None:
        """Do as `revise`, for entries that are given by their lines, since an id may be doubled."""
        lines = list(page.lines)
        ids = {old.copied_id or old.id for old in page.entries if old.lines in entries}
        ids &= {old.copied_id for old in page.entries}
        for old in reversed(page.entries):
            # Before either goes, a changed copy gets its own id, and the original its own fields.
            if old.lines in entries or (old.copied_id or old.id) in ids:
                at, new = slice(old.lines[0] - 1, old.lines[1]), entries.get(old.lines, old)
                markers = list(filter(CONFLICT_MARKER.match, lines[at]))
                own = [line for line in lines[at] if line not in markers]
                lines[at] = [*(() if new is None else format_edited_entry(own, old, new)), *markers]
        self.rewrite(page.path, lines)
        # Git would take a deleted page for renamed, and merge a clone's new entries into another.
        stays = page.kind in _STATED and self._is_in_git
        if (left := self.page(page.path)) and not (left.entries or stays or _has_own_text(left)):
            self.rewrite(page.path, None)

    def owns(self, path: str) -> bool:
        """Tell whether a page is the scope's own, and so may be changed."""
        return (page := self.page(path)) is not None and page.scope == self.scope

    def new_id(self, seed: str) -> str:
        """Make an id that is the same for the same seed, within one scope."""
        return new_id(self.scope + seed)

    def rewrite(self, path: str, lines: Sequence[str] | None) -> None:
        """Set all the lines of a page that was read or created, or with None delete it."""
        self._touched.add(path)
        self._written[path.lower()] = path
        self._pages[path] = None if lines is None else _parse_page(path, "\n".join(lines))

    def archive(self, path: str, entry: Entry, reason: Reason, on: datetime) -> str:
        """Move an entry to the archive, with any fields that it has gained. Give its new path."""
        page, _ = self._locate(path, entry.id)
        self.remove(path, entry.id)
        return self.add_to_archive(page, [with_archive_fields(entry, reason, on)])

    def add_to_archive(self, source: MemoryPage, entries: Sequence[Entry]) -> str:
        """Append entries to a page's archive, which if it is new is as private as that page."""
        path = self.add(replace(PageLocation.of(source), archived=True), entries)
        self.like.setdefault(path, source.path)
        return path

    def edits(self) -> list[Edit]:
        """List what differs from the pages as they were read."""
        pages = ((path, self._pages[path]) for path in sorted(self._touched))
        edits = (
            Edit(path, self._before[path], page.text if page else None) for path, page in pages
        )
        return [edit for edit in edits if edit.before != edit.after]

    def _closed(self, entry: Entry, kind: Kind) -> Entry:
        """Under git, end an entry's fields with a line that no other entry has.

        If two clones append lines that end alike, git keeps that end once, and one entry loses it.
        """
        entry = entry.with_fields(end="")
        is_open = kind in _STATED and entry.fields and self._is_in_git
        return entry.with_fields(end=entry.id) if is_open else entry

    @cached_property
    def _is_in_git(self) -> bool:
        return is_in_git(self.root)

    def _locate(self, path: str, entry_id: str) -> tuple[MemoryPage, Entry]:
        page = self.page(path)
        entry = next((e for e in page.entries if e.id == entry_id), None) if page else None
        if page is None or entry is None:
            raise WikimemError(f"{path} was edited just now, so nothing was written. Try again.")
        return page, entry

    def _paths(self, location: PageLocation) -> Iterator[str]:
        """Yield a location's paths, as spelt on the disk or earlier in this transaction."""
        for path in map(self._spelt, location.paths(self.folder)):
            yield path if path in self._touched else self._written.get(path.lower(), path)

    def _exists(self, path: str) -> bool:
        if path in self._touched:
            return self._pages[path] is not None
        return os.path.lexists(f"{self.root}/{path}")

    def _on_disk(self) -> Iterator[str]:
        for parent, folders, files in os.walk(self.root / self.folder):
            folder = Path(parent).relative_to(self.root).as_posix()
            folders[:] = (
                n for n in folders if n[0] != "." and (folder, n) != (self.folder, SCOPES)
            )
            notes = (n for n in files if n[0] != "." and n.lower().endswith(NOTE_SUFFIXES))
            yield from (f"{folder}/{name}" for name in notes)


def is_in_git(root: Path) -> bool:
    """Tell whether a vault is inside a git repository."""
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def text_on_disk(root: Path, path: str) -> str | None:
    """Read a page, or give None if there is no file or none that wikimem would read."""
    note = None if (root / path).is_symlink() else read_note(root, path)
    return note.text if isinstance(note, Note) else None


def link(path: str, entry_id: str = "", label: str = "") -> str:
    """Spell a link by the whole path, which no other page can take, perhaps to one entry."""
    block = f"#^{entry_id}" if entry_id else ""
    shown = one_line(re.sub(r"[\[\]|]", " ", label))
    return f"[[{path.removesuffix('.md')}{block}{'|' * bool(shown)}{shown}]]"


def with_archive_fields(entry: Entry, reason: Reason, on: datetime) -> Entry:
    """Give an entry the fields that say when and why it was archived."""
    return entry.with_fields(archived=on.date().isoformat(), reason=reason)


def typed_properties(page: MemoryPage) -> list[str]:
    """Give the lines that a person added to a page's front matter."""
    inside = page.lines[1 : page.matter.body_line - 1]
    return [line for line in inside if line.strip() and not _OUR_PROPERTY.match(line)]


def _has_own_text(page: MemoryPage) -> bool:
    """Tell whether a person has typed on a page. wikimem puts no heading over facts or turns."""
    is_headless = page.kind in ("facts", "conversation", "insights")
    body = page.lines[page.matter.body_line :] if is_headless else page.prose()
    return bool("".join(body).strip() or typed_properties(page))


def _is_at(page: MemoryPage, location: PageLocation) -> bool:
    """Tell whether a page belongs to a location. Titles that give one file name stay apart."""
    spelt = str if is_identifier(dict(location.properties).get("about", "")) else fold_case
    spelt = str if is_identifier(page.get("about")) else spelt
    same_title = spelt(page.get("title")) in ("", spelt(one_line(location.title)))
    return same_title and (page.kind, page.archived) == (location.kind, location.archived)


def _entry_lines(entries: Sequence[Entry], heading: str) -> Iterator[str]:
    """Spell entries as a list that goes on under `heading`, with a new heading where it changes."""
    for entry in entries:
        if entry.heading and entry.heading != heading:
            heading = entry.heading
            yield from ("", f"## {heading}", "")
        yield from format_entry(entry)
