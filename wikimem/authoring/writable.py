"""Decides which files the page commands may change."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from wikimem.config import writable_folders
from wikimem.errors import WikimemError
from wikimem.store.layout import Layout, refuse_symlinks, write_union_file
from wikimem.text.folding import compose, fold_case, fold_width
from wikimem.vault.discovery import NOTE_SUFFIXES
from wikimem.vault.file_names import DiskSpelling, file_name
from wikimem.vault.settings import read_settings

DEFAULT = ("wiki",)
VERSION = "version 1"
"""The first line of the list of pages that the commands made."""

_INSTRUCTIONS = re.compile(
    r"(?:claude|agents?|gemini|qwen|warp|crush|skill|copilot-instructions)(?:\.local|\.override)?"
    r"|.*\.(?:instructions|prompt|agent|chatmode)"
)
"""The files that agents obey, without their ending. A disk may ignore case, so this does too."""


@dataclass(frozen=True, slots=True)
class Writable:
    """One scope's right to change pages."""

    layout: Layout
    folders: tuple[str, ...]
    made: frozenset[str] | None
    """The only pages that may be changed, or None if the user has named the folders."""
    memory_folder: str

    @classmethod
    def of(cls, layout: Layout, named: Sequence[str] | None) -> "Writable":
        """Take the folders that the caller names, else the user's config, else the default."""
        named = writable_folders() if named is None else named
        memory = read_settings(layout.root).memory_folder
        if named is None:
            return cls(layout, DEFAULT, frozenset(made_pages(layout)), memory)
        return cls(layout, tuple(map(_folder, named)), None, memory)

    def path(self, written: str) -> str:
        """Give a page's path in full, or say why nothing may be written there."""
        path = compose(written.strip()).replace("\\", "/").removeprefix("./")
        if path.startswith(root := f"{self.layout.root.as_posix()}/"):
            path = path.removeprefix(root)
        path += ".md" * (not path.lower().endswith(NOTE_SUFFIXES))
        if refusal := self._refusal(path):
            raise WikimemError(f"Cannot write “{written[:300]}”: {refusal}")
        refuse_symlinks(self.layout.root, self.layout.root / path)
        return path

    def check_own(self, path: str) -> None:
        """Refuse a page that is there and is a person's."""
        if self.made is not None and path not in self.made:
            raise WikimemError(
                f"“{path}” was not made by the page commands, so they leave it alone. Write "
                "another page, or have the user name its folder in `writable` or with --writable."
            )

    def allows(self, path: str) -> bool:
        """Tell whether a page that is there may be changed."""
        try:
            self.check_own(path)
            return self.path(path) == path
        except WikimemError:
            return False

    def check_spelling(self, path: str, but: str = "") -> None:
        """Refuse a path that macOS or Windows would take for another, `but` for one."""
        if (there := DiskSpelling(self.layout.root)(path)) not in (path, but):
            raise WikimemError(f"“{path}” differs only in case from “{there}”. Spell it so.")

    def _refusal(self, path: str) -> str:
        parts, stem = path.split("/"), PurePosixPath(path).stem
        if any(not part or part[0] == "." for part in parts):
            return "give a path from the vault's root, with no `..` and nothing hidden."
        if not any(path.startswith(folder) for folder in map(_prefix, self.folders)):
            listed = ", ".join(f"“{_prefix(folder) or '.'}”" for folder in self.folders) or "none"
            return f"it is outside the writable folders, which are: {listed}."
        if _folded(path).startswith(_folded(_prefix(self.memory_folder))):
            return "memory pages are written only by `remember` and `log`."
        if any(os.path.isfile(self.layout.root / up) for up in PurePosixPath(path).parents):  # noqa: PTH113
            return "one of its folders is a file."
        if _INSTRUCTIONS.fullmatch(_folded(stem)):
            return f"agents take a file of that name for instructions. Try “{stem} (topic).md”."
        if unsafe := [part for part in (*parts[:-1], stem) if file_name(part) != part]:
            return f"not every system or link can spell that name. Try “{file_name(unsafe[0])}”."
        return ""


def note_made(layout: Layout, made: Iterable[str], gone: Iterable[str]) -> None:
    """Update the list of pages that the commands made. It travels with the vault."""
    old = made_pages(layout)
    if (new := old.difference(gone).union(made)) != old:
        write_union_file(_list_file(layout), [VERSION, *sorted(new)])


def made_pages(layout: Layout) -> set[str]:
    """Give the paths of the pages that the commands made."""
    refuse_symlinks(layout.root, file := _list_file(layout))
    lines = file.read_text("utf-8-sig", "replace").splitlines() if file.exists() else []
    if any(re.fullmatch(r"version \d+", line) and line != VERSION for line in lines):
        raise WikimemError(f"{file} has a newer format than this one. Upgrade wikimem.")
    return {line for line in lines if line.lower().endswith(NOTE_SUFFIXES)}


def _list_file(layout: Layout) -> Path:
    return layout.scoped(layout.home / "ledger.pages.txt")


def _folder(named: str) -> str:
    folder = PureWindowsPath(compose(named))  # It takes both kinds of slash.
    if not named or folder.anchor or any(part[0] == "." for part in folder.parts):
        raise WikimemError(f"“{named}” cannot be writable. Name a visible folder in the vault.")
    return folder.as_posix()


def _prefix(folder: str) -> str:
    return "" if folder == "." else f"{folder}/"


def _folded(name: str) -> str:
    return fold_case(fold_width(compose(name)))
