"""Lists the notes of a vault, honouring its ignore files.

A scan runs before every question, so it costs only one `stat` a note.
"""

# ruff: noqa: PTH112, PTH113, PTH123
# A Path object per file would double the time of a scan.

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from wikimem.errors import WikimemError
from wikimem.vault.app_settings import hidden_paths, journal_format
from wikimem.vault.file_names import DiskSpelling, is_link
from wikimem.vault.limits import MAX_FILE_BYTES, oversize
from wikimem.vault.page import SkippedFile
from wikimem.vault.settings import FILE_TYPES, read_settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NOTE_SUFFIXES = (".md", ".markdown")
PAGE_SUFFIXES = (*NOTE_SUFFIXES, *(f".{kind}" for kind in FILE_TYPES))
"""Those of every file that may be a page, if the settings allow it."""

IGNORE_FILES = (".gitignore", ".wikimemignore")
"""Read in this order, so that ``!pattern`` in the second brings back what git leaves out."""

_TOOL_FOLDERS = ("/node_modules", "/site-packages", "/logseq/bak", "/logseq/version-files")

_Specs = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Compiled ignore files, innermost first, each with the folder that it applies to."""

Dialect = Literal["obsidian", "logseq", "dendron"]
"""Whose conventions a vault follows. Foam and plain Markdown read as Obsidian does."""

_MEMORY_FRONT_MATTER = re.compile(rb"(?:\xef\xbb\xbf)?---\s*?\n(?:(?!---).*\n)*?wikimem:")
_HEAD_BYTES = 4096
"""How much of a file is read to tell whether it is a memory page."""

_NOT_UNICODE = "its name is not valid Unicode; rename it"
_FOLDER = "a folder, not a note; any notes in it are indexed"


@dataclass(frozen=True, slots=True)
class Scan:
    """The notes on disk at one moment."""

    stamps: dict[str, str]
    """For each note's path, a string that changes whenever the file does."""
    skipped: tuple[SkippedFile, ...]
    dialect: Dialect
    journal_format: str
    left_out: dict[str, int]
    """The number of files of each kind that is not read, by its ending."""

    @property
    def conventions(self) -> str:
        """The dialect, then any format of journal titles. If they change, all is read again."""
        return f"{self.dialect} {self.journal_format}".strip()


@dataclass(frozen=True, slots=True)
class _IgnoreRules:
    """The ignore files in force in a folder.

    Few patterns can match a note's name. They are kept apart, so that the hundred lines of a
    programmer's ``.gitignore`` are not tried on every note before every question.
    """

    for_folders: _Specs = ()
    for_notes: _Specs = ()
    excludes_all: bool = False
    hidden: Sequence[re.Pattern[str]] = ()
    """What the app's own settings leave out, unless an ignore file says otherwise."""

    def within(self, root: Path, folder: str) -> "_IgnoreRules":
        """Add the ignore files of ``folder``, which is empty or ends in a slash."""
        if self.excludes_all:
            return self
        lines: list[str] = []
        for name in IGNORE_FILES:
            file = root / folder / name
            with suppress(OSError):  # Git, too, goes on without a file that it cannot read.
                if file.is_file():
                    lines += file.read_text("utf-8-sig", errors="replace").splitlines()
        lines = [line.rstrip() for line in lines if line.strip() and line[0] != "#"]
        return _IgnoreRules(
            _push(folder, tuple(line.removesuffix("/") for line in lines), self.for_folders),
            _push(folder, tuple(filter(_could_match_a_note, lines)), self.for_notes),
            hidden=self.hidden,
        )

    def exclude_folder(self, path: str) -> bool:
        """Tell whether a folder is left out, given that its parent is not."""
        is_tool_folder = f"/{path}".endswith(_TOOL_FOLDERS)
        return self.excludes_all or is_tool_folder or self._excluded(path, "/", self.for_folders)

    def exclude_note(self, path: str) -> bool:
        """Tell whether a note is left out, given that its folder is not."""
        if self.for_notes or self.hidden:
            return self._excluded(path, "", self.for_notes)
        return self.excludes_all

    def _excluded(self, path: str, ending: str, specs: _Specs) -> bool:
        for folder, spec in specs:
            ignored = spec.check_file(path[len(folder) :]).include
            if ignored is not None:
                return ignored
        return any(pattern.search(path + ending) for pattern in self.hidden)


_EXCLUDE_ALL = _IgnoreRules(excludes_all=True)
"""The rules inside an ignored folder, which is entered only to reach memory pages."""


def scan(root: Path) -> Scan:
    """List every note of the vault."""
    walk = _Walk(root)
    walk.descend("", _IgnoreRules(hidden=hidden_paths(root)))
    return walk.result()


def scan_paths(root: Path, paths: Iterable[str]) -> Scan:
    """List what `scan` would, among these files and folders only."""
    wanted = {path.rstrip("/") for path in paths}
    if wanted & {"", "."}:
        return scan(root)
    walk = _Walk(root)
    walk.pick(wanted)
    return walk.result()


class _Walk:
    """One walk over a vault, which collects the notes and the reasons for skipping other files."""

    def __init__(self, root: Path) -> None:
        try:
            os.scandir(root).close()
        except FileNotFoundError:
            raise WikimemError(f"The folder {root} does not exist. Check the path.") from None
        except NotADirectoryError:
            raise WikimemError(f"{root} is a file. Give the folder that holds it.") from None
        except OSError as error:
            raise WikimemError(f"Cannot read the folder {root}: {error.strerror}.") from None
        self.root = root
        self.stamps: dict[str, str] = {}
        self.skipped: set[SkippedFile] = set()
        self.left_out: Counter[str] = Counter()
        self.links: dict[str, str] = {}
        """Symbolic links to files within the vault, and the paths of those files."""

    def result(self) -> Scan:
        if self.links:
            # A link must not open a way to a hidden or ignored file.
            direct = _Walk(self.root)
            direct.pick(set(self.links.values()))
            for path, target in self.links.items():
                if _valid_unicode(path) != path:
                    self._skip(path, _NOT_UNICODE)
                elif target in direct.stamps:
                    self.stamps[path] = direct.stamps[target]
                else:
                    self._skip(path, "a symbolic link to a file that is not indexed")
        skipped = sorted(self.skipped, key=lambda skip: skip.path)
        left_out = dict(sorted(self.left_out.items(), key=lambda kind: (-kind[1], kind[0])))
        return Scan(
            self.stamps, tuple(skipped), _dialect(self.root), journal_format(self.root), left_out
        )

    def descend(self, folder: str, rules: _IgnoreRules) -> None:
        """Collect everything under a folder, whose path is empty or ends in a slash."""
        pending = [(folder, rules)]
        while pending:
            pending += self._list(*pending.pop())

    def pick(self, paths: set[str]) -> None:
        """Collect these paths, reaching each through its parents so that their rules apply."""
        names: defaultdict[str, set[str]] = defaultdict(set)
        for path in paths:
            folder = ""
            for name in path.split("/"):
                names[folder].add(name)
                folder += f"{name}/"
        pending = [("", _IgnoreRules(hidden=hidden_paths(self.root)))]
        while pending:
            parent, inherited = pending.pop()
            for folder, rules in self._list(parent, inherited, names[parent]):
                if folder[:-1] in paths:
                    self.descend(folder, rules)
                else:
                    self.skipped.discard(SkippedFile(folder[:-1], _FOLDER))
                    pending.append((folder, rules))

    def _list(
        self, folder: str, rules: _IgnoreRules, only: Container[str] | None = None
    ) -> list[tuple[str, _IgnoreRules]]:
        """Collect the notes of one folder, and return its subfolders."""
        try:
            with os.scandir(f"{self.root}/{folder}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as error:
            self._fail(folder[:-1], error)
            return []
        if any(name in entries for name in IGNORE_FILES):
            rules = rules.within(self.root, folder)
        folders: list[tuple[str, _IgnoreRules]] = []
        for name, entry in entries.items():
            if name[0] == "." or (only is not None and name not in only):
                continue
            path = folder + name
            try:
                if not entry.is_file(follow_symlinks=False):
                    folders += self._subfolder(entry, path, rules)
                elif not self._is_page(name):
                    self.left_out[_kind(name)] += 1
                elif not rules.exclude_note(path) or self._is_memory(path):
                    self._add_file(path, entry.stat())
            except OSError as error:
                self._fail(path, error)
        return folders

    def _subfolder(
        self, entry: os.DirEntry[str], path: str, rules: _IgnoreRules
    ) -> list[tuple[str, _IgnoreRules]]:
        if self._should_enter(entry, path, rules):
            return [(f"{path}/", rules)]
        holds_memory = entry.is_dir(follow_symlinks=False) and self._leads_to_memory(path)
        return [(f"{path}/", _EXCLUDE_ALL)] * holds_memory

    def _is_page(self, name: str) -> bool:
        name = name.lower()
        return name.endswith(NOTE_SUFFIXES) or (
            name.endswith(PAGE_SUFFIXES) and _kind(name) in self._file_types
        )

    @cached_property
    def _file_types(self) -> list[str]:
        return read_settings(self.root).file_types

    @cached_property
    def _memory_folder(self) -> str:
        return f"{DiskSpelling(self.root)(read_settings(self.root).memory_folder)}/"

    def _leads_to_memory(self, folder: str) -> bool:
        """Tell whether a folder is the memory folder, contains it or lies inside it."""
        return self._memory_folder.startswith(f"{folder}/") or folder.startswith(
            self._memory_folder
        )

    def _is_memory(self, path: str) -> bool:
        """Tell whether wikimem wrote a page. Unlike the user's, those are never ignored."""
        if not path.startswith(self._memory_folder):
            return False
        with open(f"{self.root}/{path}", "rb", buffering=0) as file:
            return _MEMORY_FRONT_MATTER.match(file.read(_HEAD_BYTES)) is not None

    def _should_enter(self, entry: os.DirEntry[str], path: str, rules: _IgnoreRules) -> bool:
        """Deal with anything but a regular file, and tell whether it is a folder to enter."""
        has_note_suffix = self._is_page(path)
        is_junction = os.name == "nt" and is_link(entry.path)
        if entry.is_dir(follow_symlinks=False) and not is_junction:
            enter = not rules.exclude_folder(path)
            if enter and has_note_suffix:
                self._skip(path, _FOLDER)
            return enter
        if entry.is_symlink() or is_junction:
            self._add_symlink(entry.path, path, rules, has_note_suffix)
        elif has_note_suffix and not rules.exclude_note(path):
            self._skip(path, "not a regular file")
        return False

    def _add_symlink(
        self, link: str, path: str, rules: _IgnoreRules, has_note_suffix: bool
    ) -> None:
        is_folder = os.path.isdir(link)
        if not (has_note_suffix or is_folder):
            return
        if rules.exclude_folder(path) if is_folder else rules.exclude_note(path):
            return
        target, root = Path(os.path.realpath(link)), Path(os.path.realpath(self.root))
        if not is_folder and not os.path.isfile(link):
            self._skip(path, "a symbolic link that is dangling or loops")
        elif not target.is_relative_to(root):
            self._skip(path, "a symbolic link that leaves the vault")
        elif is_folder:
            self._skip(path, "a symbolic link to a folder of the vault, which is read only once")
        else:
            self.links[path] = target.relative_to(root).as_posix()

    def _add_file(self, path: str, status: os.stat_result) -> None:
        size = status.st_size
        if size > MAX_FILE_BYTES:
            self._skip(path, oversize(size) or "")
        elif path.isascii() or _valid_unicode(path) == path:
            self.stamps[path] = f"{size}.{status.st_mtime_ns}.{status.st_ctime_ns}"
        else:
            self._skip(path, _NOT_UNICODE)

    def _fail(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # Deleted since it was listed.
            self._skip(path, f"cannot be read: {error.strerror}")

    def _skip(self, path: str, reason: str) -> None:
        self.skipped.add(SkippedFile(_valid_unicode(path), reason))


def _dialect(root: Path) -> Dialect:
    if os.path.isfile(root / "dendron.yml"):
        return "dendron"
    if os.path.isfile(root / "logseq" / "config.edn"):
        return "logseq"
    laid_out = os.path.isdir(root / "pages") and os.path.isdir(root / "journals")
    return "logseq" if laid_out and not os.path.isdir(root / ".obsidian") else "obsidian"


def _valid_unicode(path: str) -> str:
    return path.encode(errors="replace").decode()


def _could_match_a_note(pattern: str) -> bool:
    ending = re.split(r"[*?\]]", pattern)[-1].replace("\\", "").lower()
    return ending.endswith(PAGE_SUFFIXES) or any(s.endswith(ending) for s in PAGE_SUFFIXES)


def _kind(name: str) -> str:
    return _valid_unicode(name.rpartition(".")[2].lower()) if "." in name else "other"


def _push(folder: str, lines: tuple[str, ...], outer: _Specs) -> _Specs:
    return ((folder, _compile(lines)), *outer) if lines else outer


@lru_cache(maxsize=256)
def _compile(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    patterns = []
    for line in lines:
        with suppress(ValueError, re.error):  # Git passes over a malformed line.
            patterns.append(GitIgnoreSpecPattern(line))
    return GitIgnoreSpec(patterns, backend="simple")
