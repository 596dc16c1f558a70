"""Which page a link leads to.

A page answers to a set of handles, and a link asks for handles in order of preference. Keys are
one coarse projection of both, so a link shares a key with every page that it could lead to.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Literal
from urllib.parse import unquote

from wikimem.text.calendar import MONTHS
from wikimem.text.folding import fold_link
from wikimem.vault.page import Link

_Handle = tuple[Literal["path", "folder", "name", "title", "alias", "slug"], str]

_NOTE_SUFFIX = re.compile(r"\.(?:md|markdown)\Z", re.IGNORECASE)
_SITE_SUFFIX = re.compile(r"(?:(?:^|(?<=/))index)?\.html?\Z")
_SEPARATORS = re.compile(r"[\s_-]+")
_JOURNAL = re.compile(r"([0-9]{4})[_-](0[1-9]|1[0-2])[_-]([0-3][0-9])")
_INDEX_NAMES = ("index", "readme", "_index")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A page that a link might lead to."""

    path: str
    title: str
    aliases: tuple[str, ...]
    kind: str = ""
    """Of a memory page, or ``archive``. Empty for the user's own."""


def page_keys(path: str, title: str, aliases: Iterable[str]) -> set[str]:
    """Return the keys under which links look for this page."""
    return {_key(value) for _, value in _offered(path, title, tuple(aliases))}


def link_keys(link: Link, source_path: str) -> set[str]:
    """Return the keys of every page that this link could lead to."""
    return {_key(value) for _, value in _wanted(link, source_path)}


def resolve(link: Link, source_path: str, candidates: Iterable[Candidate]) -> str | None:
    """Return the path that a link leads to, which may be its own page's."""
    if len(matches := matching(link, source_path, candidates)) < 2:
        return next(iter(matches), None)
    folder = posixpath.dirname(source_path)
    spelling = _NOTE_SUFFIX.sub("", posixpath.basename(link.target))

    def preference(path: str) -> tuple[bool, bool, int, bool, str]:
        parent, name = posixpath.split(path)
        exact = _NOTE_SUFFIX.sub("", name) == spelling
        return parent != folder, not exact, path.count("/"), name != "index.md", path

    return min(matches, key=preference)


def matching(link: Link, source_path: str, candidates: Iterable[Candidate]) -> list[str]:
    """Return the paths of all the pages that fit a link best. The user's come before memory's."""
    pages = [(page, _offered(page.path, page.title, tuple(page.aliases))) for page in candidates]
    wanted = _wanted(link, source_path) if pages else []
    for in_memory, handle in product((False, True), wanted):
        if fit := [p.path for p, has in pages if bool(p.kind) == in_memory and handle in has]:
            return fit
    return []


def file_title(path: str) -> str:
    """Return a file's name as a title, undoing Logseq's spelling of slashes and punctuation."""
    return unquote(_NOTE_SUFFIX.sub("", posixpath.basename(path)).replace("___", "/"))


@lru_cache(maxsize=1 << 17)
def _offered(path: str, title: str, aliases: tuple[str, ...]) -> frozenset[_Handle]:
    stem = fold_link(_NOTE_SUFFIX.sub("", path))
    folder, name = posixpath.split(stem)
    handles: set[_Handle] = {("path", f"/{stem}"), ("name", fold_link(file_title(path)))}
    handles.update(("name", ending) for ending in _endings(stem))
    if name in _INDEX_NAMES:
        handles.add(("folder", f"/{folder}"))
        handles.update(("folder", ending) for ending in _endings(folder) if ending)
    handles.add(("title", fold_link(title)))
    handles.update(("alias", fold_link(alias)) for alias in (*aliases, *_journal_names(name)))
    handles.update(("slug", _slug(fold_link(words))) for words in (name, title, *aliases))
    return frozenset(handles)


def _wanted(link: Link, source_path: str) -> list[_Handle]:
    written = fold_link(link.target)
    target = _NOTE_SUFFIX.sub("", written)
    names_file = target != written
    if link.style == "markdown" and not names_file:
        target = _SITE_SUFFIX.sub("", target) or "."
    source = fold_link(_NOTE_SUFFIX.sub("", source_path))
    here = posixpath.dirname(source)
    anchored = target.startswith(("/", "./", "../")) or target in (".", "..")

    if target.startswith("/"):
        bases = [""]
    elif link.style == "markdown":
        # Site generators serve a/b.md as a/b/, so their links climb one folder more.
        bases = [here] + [""] * (not anchored) + [source] * (not names_file)
    else:
        bases = [here] if anchored else ["", here] if "/" in target else []
    places = [place for base in bases if (place := _join(base, target)) is not None]
    kinds: tuple[Literal["path", "folder"], ...] = ("path",) if names_file else ("path", "folder")
    wanted: list[_Handle] = [(kind, place) for place in places for kind in kinds]
    if target.endswith("/") and places:
        wanted.insert(0, ("folder", places[0]))
    if anchored:
        return wanted + [("title", written)] * (link.style == "wiki")
    name = target.rstrip("/")
    if link.style == "markdown":
        return [*wanted, ("name", name)]
    # A page about the file CLAUDE.md is called CLAUDE.md.md.
    wanted += [("name", name), ("name", written), ("title", written), ("alias", written)]
    wanted += [("folder", name), ("slug", _slug(name))]
    return wanted + [("name", name.partition("#")[0])] * ("#" in name[1:])


def _join(base: str, target: str) -> str | None:
    """Return a path from the vault's root, or nothing if it leaves the vault."""
    path = posixpath.normpath(posixpath.join(base, target.lstrip("/")))
    if path == ".." or path.startswith("../"):
        return None
    return "/" if path == "." else f"/{path}"


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _journal_names(name: str) -> tuple[str, ...]:
    """Logseq saves a day as 2024_03_01.md and links to it as [[Mar 1st, 2024]]."""
    if not (date := _JOURNAL.fullmatch(name)):
        return ()
    year, month, day = date[1], MONTHS[int(date[2]) - 1], int(date[3])
    nth = f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
    return (
        f"{month[:3]} {nth}, {year}",
        f"{month} {nth}, {year}",
        f"{nth} {month[:3]} {year}",
        date.expand(r"\1/\2/\3"),
        date.expand(r"\1年\2月\3日"),
    )


def _slug(text: str) -> str:
    return _SEPARATORS.sub(" ", text)


def _key(value: str) -> str:
    """Two levels of a path are enough to tell one README from the others."""
    return _slug("/".join(value.split("/")[-2:]))
