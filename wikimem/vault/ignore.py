"""Which files and folders of a vault are left out."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

NOTE_SUFFIXES = (".md", ".markdown")

IGNORE_FILES = (".gitignore", ".wikimemignore")
"""Read in this order, so that ``!pattern`` in the second brings back what git leaves out."""

_TOOL_FOLDERS = ("/node_modules", "/site-packages", "/logseq/bak", "/logseq/version-files")

_Specs = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""Innermost first, each with the folder that it governs."""


@dataclass(frozen=True, slots=True)
class Rules:
    """The ignore files in force in a folder.

    Few patterns can match a note's name. They are kept apart, so that the hundred lines of a
    programmer's ``.gitignore`` are not tried on every note before every question.
    """

    for_folders: _Specs = ()
    for_notes: _Specs = ()
    excludes_all: bool = False

    def within(self, root: Path, folder: str) -> "Rules":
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
        return Rules(
            _stack(folder, tuple(line.removesuffix("/") for line in lines), self.for_folders),
            _stack(folder, tuple(filter(_may_name_a_note, lines)), self.for_notes),
        )

    def exclude_folder(self, path: str) -> bool:
        """Tell whether a folder is left out, given that its parent is not."""
        is_a_tools = f"/{path}".endswith(_TOOL_FOLDERS)
        return self.excludes_all or is_a_tools or _excluded(path, self.for_folders)

    def exclude_note(self, path: str) -> bool:
        """Tell whether a note is left out, given that its folder is not."""
        return _excluded(path, self.for_notes) if self.for_notes else self.excludes_all


NOTHING = Rules(excludes_all=True)
"""In force inside a folder that is left out."""


def _may_name_a_note(pattern: str) -> bool:
    ending = re.split(r"[*?\]]", pattern)[-1].replace("\\", "").lower()
    return ending.endswith(NOTE_SUFFIXES) or any(s.endswith(ending) for s in NOTE_SUFFIXES)


def _excluded(path: str, specs: _Specs) -> bool:
    for folder, spec in specs:
        verdict = spec.check_file(path[len(folder) :]).include
        if verdict is not None:
            return verdict
    return False


def _stack(folder: str, lines: tuple[str, ...], outer: _Specs) -> _Specs:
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
