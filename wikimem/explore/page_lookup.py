"""Finds a page by what a user calls it. Only the index is read, so no other file is revealed."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from wikimem.errors import WikimemError
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold
from wikimem.text.scripts import is_unspaced
from wikimem.text.time_phrases import MONTHS
from wikimem.vault.links import PageNames, best_matches, file_title, link_keys, wiki_target
from wikimem.vault.page import Link

_SEPARATORS = re.compile(r"[\W_]+")
_NUMBER = re.compile(rf"\d+|\b(?:{'|'.join(month[:3] for month in MONTHS)})(?=[a-z]* \d)")
"""A number, or the month of a date."""

_MIN_SIMILARITY = 70
"""How similar, out of 100, a name must be to be suggested."""
_MIN_SIMILARITY_UNSPACED = 50
"""Lower for Chinese, where one wrong character is often half of a name."""

_LETTERS_PER_EDIT = 5
"""A name still counts as a typo with one edit for so many letters."""
_CHARACTERS_PER_EDIT = 3
"""The same for Chinese characters."""
_MAX_EDITS = 2
"""The most edits in a typo, however long the name."""

_MAX_NAME_LENGTH = 4096
"""Characters in a name. No system has longer paths."""

_SUGGESTED = 3
"""Pages to suggest for a name that matches none."""
_LISTED = 8
"""Pages to list for a name that matches several."""


def find_page(index: Snapshot, name: str) -> str:
    """Give the path of the page with this path, title, alias or [[link]], or say why none is."""
    if not name.strip() or len(name) > _MAX_NAME_LENGTH:
        raise WikimemError(
            f"Name a page by its path or title, in 1 to {_MAX_NAME_LENGTH:,} characters."
        )
    name = name.encode(errors="replace").decode()  # An argument need not be valid Unicode.
    path = _from_root(index, name)
    for exact in (path, f"{path}.md") if path else ():
        if index.page_ids([exact]):
            return exact
    name = " ".join(name.split())  # Links ignore spacing, and a refusal stays on one line.
    for target in _targets(name, path):
        link = Link(target, "wiki", "link", "", 0)
        if found := best_matches(
            link, "", page_queries.pages_with_keys(index, link_keys(link, ""))
        ):
            return _single_match(name, sorted(found))
    if documents := page_queries.titled(index, name):  # No link finds a PDF by its title.
        return _single_match(name, documents)
    if path is None:
        raise WikimemError(f"“{name}” is outside the vault. Give a page's path or its title.")
    raise WikimemError(_not_found_message(index, name, path))


def _from_root(index: Snapshot, name: str) -> str | None:
    """Turn a name into a path from the vault's root, or None if it leads out of the vault."""
    if Path(name).is_absolute() and "\0" not in name:
        root = index.folder.parents[2]  # The index lies in ROOT/.wikimem/cache/.
        file = Path(os.path.realpath(Path(name).parent), Path(name).name)
        return file.relative_to(root).as_posix() if file.is_relative_to(root) else None
    path = posixpath.normpath(name)
    return None if path.split("/")[0] == ".." else path


def _targets(name: str, path: str | None) -> list[str]:
    """Give the name as it is, as a title may hold "#" or "|", and then as the inside of a link."""
    if path is None:
        return []
    inside = name.strip().removeprefix("!").removeprefix("[[").removesuffix("]]")
    linked, _ = wiki_target(inside, "obsidian")
    written = path if Path(name).is_absolute() else name.replace("\\", "/")
    return [target for target in (name, written, inside, linked) if target and target.strip()]


def _single_match(name: str, paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    more = f" and {len(paths) - _LISTED:,} more" * (len(paths) > _LISTED)
    listed = ", ".join(f"“{path}”" for path in paths[:_LISTED])
    raise WikimemError(f"{len(paths):,} pages are called “{name}”. Give one path: {listed}{more}.")


def _not_found_message(index: Snapshot, name: str, path: str) -> str:
    for file in index.skipped():
        if file.path in (path, f"{path}.md"):
            return f"“{file.path}” is not indexed: {file.reason}."
    near = Spellings(page_queries.every_page(index)).near(path, _SUGGESTED)
    choices = " or ".join(f"“{each}”" for each in near)
    advice = f"Did you mean {choices}?" if near else "`wikimem ask` finds a page by its words."
    return f"No indexed page is called “{name}”. {advice}"


class Spellings:
    """Fuzzy look-up of pages by file name, title or alias, ignoring case and punctuation."""

    def __init__(self, pages: Iterable[PageNames]) -> None:
        self._paths: dict[str, str] = {}
        for page in sorted(pages, key=lambda page: bool(page.kind)):
            for name in (file_title(page.path), page.title, *page.names):
                self._paths.setdefault(_normalise(name), page.path)
        self._paths.pop("", None)
        self._names = list(self._paths)

    def __len__(self) -> int:
        return len(self._names)

    def near(self, name: str, limit: int) -> list[str]:
        """Suggest pages whose name is similar to this one, or contains it."""
        if not (wanted := _normalise(file_title(name))):
            return []
        cutoff = _MIN_SIMILARITY_UNSPACED if is_unspaced(wanted[-1]) else _MIN_SIMILARITY
        similar = process.extract(wanted, self._names, scorer=fuzz.ratio, score_cutoff=cutoff)
        containing = sorted((each for each in self._names if wanted in each), key=len)
        names = [*self._typos(wanted), *containing[:limit], *(each for each, _, _ in similar)]
        return list(dict.fromkeys(self._paths[each] for each in names))[:limit]

    def likely(self, name: str) -> str | None:
        """Give the page of which this name is a typo, or that has moved from this path."""
        return next((self._paths[each] for each in self._typos(_normalise(file_title(name)))), None)

    def _typos(self, wanted: str) -> list[str]:
        characters = sum(map(is_unspaced, wanted))
        room = characters / _CHARACTERS_PER_EDIT + (len(wanted) - characters) / _LETTERS_PER_EDIT
        edits = min(int(room), _MAX_EDITS)
        close = process.extract(wanted, self._names, scorer=OSA.distance, score_cutoff=edits)
        # Another number makes another page: "2024-03-02" is no typo of "2024-03-01".
        return [name for name, _, _ in close if _NUMBER.findall(name) == _NUMBER.findall(wanted)]


def _normalise(name: str) -> str:
    return _SEPARATORS.sub(" ", fold(name)).strip()
