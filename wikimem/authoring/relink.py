"""Mends a page's links after a move, each in the syntax in which it was written.

A pattern finds what looks like a link's target. The parser then says which of those are links,
and not code or comments: it reads the page with a numbered marker in place of each.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from wikimem.vault.discovery import Dialect
from wikimem.vault.links import PageNames, file_title, markdown_target, resolve
from wikimem.vault.markdown import parse_page
from wikimem.vault.page import Link

_Style = Literal["wiki", "markdown"]

_WIKI_NAME = r" *(?P<name>[^\[\]|#^\n]*?[^\[\]|#^\s\\])(?= *(?:[#^]|\\?\||\]\]))"
_PATH = r"(?:[^\s()<>#?]|\([^\s()]*\))+"
_MARKDOWN = (
    rf"\]\( *(?P<name>(?!\[\[|\{{\{{){_PATH})",
    r"\]\( *<(?P<name>[^<>#?\n]+)",
    rf"(?m)^ {{0,3}}\[[^\[\]\n]+\]: +(?P<name>{_PATH})",
    r"""<a\s[^>]*?href=["'](?P<name>[^"'#?\n]+)""",
    r"""\{\{[<%] *(?:rel)?ref +(?:path=)?["'](?P<name>[^"'#\n]+)""",
)
_WIKI: dict[Dialect, tuple[str, ...]] = {
    "obsidian": (rf"\[\[{_WIKI_NAME}",),
    "logseq": (r"\[\[(?P<name>[^\[\]\n]+)\]\]", r"(?<!\S)#(?P<name>\w[\w/-]*)"),
    "dendron": (rf"\[\[(?:[^\[\]|\n]*\|)?+{_WIKI_NAME}",),
}
_MARKER = re.compile(r"wikimemlink(\d+)x")


@dataclass(frozen=True, slots=True)
class PageMove:
    """A page's old and new path, in its vault."""

    root: Path
    old: str
    new: str
    dialect: Dialect
    namesakes: Callable[[Link, str], Sequence[PageNames]]
    """Lists the pages that a link on a page could lead to before the move."""


@dataclass(frozen=True, slots=True)
class _WrittenTarget:
    start: int
    end: int
    style: _Style


def mended(text: str, source: str, move: PageMove) -> tuple[str, list[int]]:
    """Give a page's text with every link leading where it led, and the lines that changed."""
    lines = []
    for target in reversed(_targets(text, source, move.dialect)):
        written, opener = text[target.start : target.end], text[target.start - 1]
        if (name := _respelt(written, target.style, source, move)) is None:
            continue
        if target.style == "markdown" and (opener not in "<\"'" or "%" in written):
            name = re.sub(r"[ ()]", lambda found: quote(found[0]), name)
        elif opener == "#" and not re.fullmatch(r"\w[\w/-]*", name):
            name = f"[[{name}]]"
        lines.append(text.count("\n", 0, target.start) + 1)
        text = text[: target.start] + name + text[target.end :]
    return text, sorted(lines)


def _targets(text: str, source: str, dialect: Dialect) -> list[_WrittenTarget]:
    patterns: tuple[tuple[_Style, Sequence[str]], ...]
    patterns = ("wiki", _WIKI[dialect]), ("markdown", _MARKDOWN)
    found = [
        _WrittenTarget(*match.span("name"), style)
        for style, own in patterns
        for pattern in own
        for match in re.finditer(pattern, text)
    ]
    apart, pieces, end = list[_WrittenTarget](), list[str](), 0
    for each in sorted(found, key=lambda target: target.start):
        if each.start >= end:
            ending = ".md" * (each.style == "markdown")
            pieces += text[end : each.start], f"wikimemlink{len(apart)}x{ending}"
            apart.append(each)
            end = each.end
    page = parse_page(source, "".join(pieces) + text[end:], dialect)
    names = (link.target for passage in page.passages for link in passage.links)
    real = {int(marker[1]) for name in names if (marker := _MARKER.match(name))}
    return [each for number, each in enumerate(apart) if number in real]


def _respelt(written: str, style: _Style, source: str, move: PageMove) -> str | None:
    """Give what a link must say after the move, or None if it can stay."""
    moved_source = move.new if source == move.old else source
    if (name := written if style == "wiki" else markdown_target(written)) is None:
        return _attachment(unquote(written), source, moved_source, move.root)

    def leads_to(target: str, *, after: bool) -> str | None:
        link, origin = Link(target, style, "link", "", 0), moved_source if after else source
        others = [page for page in move.namesakes(link, origin) if page.path != move.old]
        # Without its title, since Obsidian finds a page by the name of its file alone.
        own = PageNames(move.new if after else move.old, "", ())
        return resolve(link, origin, [*others, own])

    if (goal := leads_to(name, after=False)) is None:
        return _attachment(name, source, moved_source, move.root) if style == "markdown" else None
    old_goal, goal = goal, move.new if goal == move.old else goal
    if leads_to(name, after=True) == goal and not _has_shifted(name, style, source, old_goal, move):
        return None
    spellings = list(_spellings(name, style, moved_source, old_goal, goal))
    return next((each for each in spellings if leads_to(each, after=True) == goal), spellings[-1])


def _has_shifted(name: str, style: _Style, source: str, goal: str, move: PageMove) -> bool:
    """Tell whether a relative path is broken for other programs, which look nowhere else."""
    was_exact = _joined(source, name) in (goal, goal.removesuffix(".md"))
    source, goal = (move.new if path == move.old else path for path in (source, goal))
    is_exact = _joined(source, name) in (goal, goal.removesuffix(".md"))
    return style == "markdown" and was_exact and not is_exact


def _spellings(name: str, style: _Style, source: str, old_goal: str, goal: str) -> Iterator[str]:
    """Yield ways to name a page, first the one that is most like the old name."""
    stem, ending = posixpath.splitext(goal)
    whole = goal if name.lower().endswith(ending.lower()) else stem
    relative = _relative(whole, source)
    if name.startswith("/"):
        yield f"/{whole}"
    elif name.startswith(("./", "../")):
        yield relative if relative.startswith("../") else f"./{relative}"
    elif style == "markdown":
        yield whole if "/" in name and old_goal.startswith(name) else relative
    elif "___" in goal:
        yield file_title(goal)
    elif "/" not in name:
        yield posixpath.basename(whole)
    yield whole if style == "wiki" else _relative(goal, source)


def _attachment(name: str, source: str, moved_source: str, root: Path) -> str | None:
    """Give the new relative path of a file that is no page, such as a picture."""
    file = _joined(source, name)
    if file == _joined(moved_source, name) or file.startswith(("/", "../")):
        return None
    return _relative(file, moved_source) if os.path.isfile(root / file) else None  # noqa: PTH113


def _joined(source: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source), name))


def _relative(path: str, source: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}")
