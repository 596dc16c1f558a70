"""From what a user calls a page to its path. Only the index is asked, so no other file is named."""

import os
import posixpath
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.store import catalog
from wikimem.store.snapshot import Snapshot
from wikimem.vault.page import Link
from wikimem.vault.resolve import link_keys, matching
from wikimem.vault.targets import wiki_target

MAX_LENGTH = 4096
"""Characters in a name. No system has longer paths."""

_SUGGESTED, _LISTED = 3, 8


def find_page(index: Snapshot, name: str) -> str:
    """Give the path of the page with this path, title, alias or [[link]], or say why none is."""
    if not name.strip() or len(name) > MAX_LENGTH:
        raise WikimemError(f"Name a page by its path or title, in 1 to {MAX_LENGTH:,} characters.")
    name = name.encode(errors="replace").decode()  # An argument need not be valid Unicode.
    path = _from_root(index, name)
    for exact in (path, f"{path}.md") if path else ():
        if index.page_ids([exact]):
            return exact
    name = " ".join(name.split())  # Links ignore spacing, and a refusal stays on one line.
    for target in _targets(name, path):
        link = Link(target, "wiki", "link", "", 0)
        if found := matching(link, "", catalog.pages_under(index, link_keys(link, ""))):
            return _only(name, sorted(found))
    if path is None:
        raise WikimemError(f"“{name}” is outside the vault. Give a page's path or its title.")
    raise WikimemError(_why_not(index, name, path))


def _from_root(index: Snapshot, name: str) -> str | None:
    """Spell a name as a path from the vault's root, or give None if it leads out of the vault."""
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


def _only(name: str, paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    more = f" and {len(paths) - _LISTED:,} more" * (len(paths) > _LISTED)
    listed = ", ".join(f"“{path}”" for path in paths[:_LISTED])
    raise WikimemError(f"{len(paths):,} pages are called “{name}”. Give one path: {listed}{more}.")


def _why_not(index: Snapshot, name: str, path: str) -> str:
    from wikimem.explore.likeness import Spellings

    for file in index.skipped():
        if file.path in (path, f"{path}.md"):
            return f"“{file.path}” is not indexed: {file.reason}."
    near = Spellings(catalog.every_page(index)).near(path, _SUGGESTED)
    choices = " or ".join(f"“{each}”" for each in near)
    advice = f"Did you mean {choices}?" if near else "`wikimem ask` finds a page by its words."
    return f"No indexed page is called “{name}”. {advice}"
