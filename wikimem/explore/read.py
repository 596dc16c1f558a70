"""`read`: the text of one page, or of a section of it."""

import re
import sys
from typing import cast
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.progress import log
from wikimem.reports import PageText
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_link
from wikimem.text.words import words
from wikimem.vault.blocks import BodyParser
from wikimem.vault.discovery import Dialect, scan_paths
from wikimem.vault.formats import Note
from wikimem.vault.frontmatter import read_front_matter
from wikimem.vault.links import PageNames
from wikimem.vault.markdown import read_note
from wikimem.vault.page import SkippedFile

_LISTED = 20
"""The most headings that an error names."""
_SPAN = re.compile(r"([0-9]{0,18})([:-]?)([0-9]{0,18})")


class NoSectionError(WikimemError):
    """A page has no such heading."""


def read(engine: Engine, page: str, lines: tuple[int, int] | None = None) -> PageText:
    """Read an indexed page, and never another file. `lines` may run past its end."""
    if lines is not None and not 1 <= lines[0] <= lines[1]:
        raise WikimemError("Lines count from 1, and the last cannot come before the first.")

    def find(index: Snapshot) -> tuple[PageNames, str]:
        return page_queries.names_of(index, find_page(index, page)), index.header.dialect.split()[0]

    names, dialect = engine.read(find, refresh=True)
    path, title, note = names.path, names.title, _read_note(engine, names.path)
    text = note.text
    if lines is None and (anchor := _anchor(page, names)):
        try:
            lines = section_lines(note, anchor, cast(Dialect, dialect))
        except WikimemError as error:  # As in Obsidian, such a link still opens its page.
            log.warning("%s Here is the whole page.", error)
    all_lines = text.removesuffix("\n").split("\n") if text else []
    first, last = lines or (1, len(all_lines))
    if first > max(len(all_lines), 1):
        raise WikimemError(f"“{path}” ends at line {len(all_lines):,}. Ask for earlier lines.")
    ending = "\n" if last < len(all_lines) or text.endswith("\n") else ""
    shown = "\n".join(all_lines[first - 1 : last]) + ending
    return PageText(
        path, title, shown, (first, min(last, len(all_lines))), len(all_lines), version_of(text)
    )


def version_of(text: str) -> str:
    """Give a name for a page's text, by which a writer can tell that it has not changed."""
    return xxh3_64_hexdigest(text.encode(errors="replace"))[:10]


def _anchor(written: str, page: PageNames) -> str:
    """Give what follows the # in "Page#Heading", unless the # is part of the page's name."""
    inside = (
        written.strip().removeprefix("!").removeprefix("[[").removesuffix("]]").partition("|")[0]
    )
    own = (fold_link(name) for name in (page.path, page.title, *page.aliases) if "#" in name)
    return (
        "" if any(fold_link(inside) in name for name in own) else inside.partition("#")[2].strip()
    )


def section_lines(note: Note, anchor: str, dialect: Dialect) -> tuple[int, int]:
    """Give the lines under a heading or a trail of them, of a ^block, or of a PDF's page=N."""

    def line_at(offset: int) -> int:
        return note.text.count("\n", 0, offset) + 1

    if (found := re.fullmatch(r"(?i)page[= ](\d{1,9})", anchor)) and note.page_starts:
        if not 1 <= (number := int(found[1])) <= len(note.page_starts):
            raise WikimemError(
                f"The PDF has {len(note.page_starts):,} pages. Ask for one of those."
            )
        edges = (*note.page_starts, len(note.text))
        return line_at(edges[number - 1]), line_at(edges[number] - 2)
    matter = read_front_matter(note.text, note.text.split("\n"))
    blocks, end = BodyParser(note.text, dialect).blocks(matter.body_line), len(note.text.rstrip())
    for block in blocks if anchor[0] == "^" else ():
        if re.search(rf"{re.escape(anchor)}(?![\w-])", note.text[block.start : block.end]):
            return line_at(block.start), line_at(block.end)
    headings, start = [block for block in blocks if block.kind == "heading"], 0
    for name in filter(None, anchor.split("#")):
        wanted = words(unquote(name)) or [name]
        if not (
            opening := next(
                (h for h in headings if (words(h.span.plain) or [h.span.plain]) == wanted), None
            )
        ):
            listed = ", ".join(f"“{each.span.plain}”" for each in headings[:_LISTED]) or "none"
            raise NoSectionError(f"The page has no section “{name}”. Its headings are: {listed}.")
        start, later = opening.start, [each for each in headings if each.start > opening.start]
        end = next((each.start for each in later if each.level <= opening.level), end)
        headings = [each for each in later if each.start < end]
    return line_at(start), line_at(len(note.text[:end].rstrip()))


def _read_note(engine: Engine, path: str) -> Note:
    # The index may be behind the disk, or a stranger's. So the file must pass for a note now, by
    # the rules that found it: not hidden, not ignored, and not reached by a link out of the vault.
    if path not in scan_paths(engine.root, [path]).stamps:
        raise WikimemError(f"“{path}” is no longer a note of this vault. Run `wikimem index`.")
    note = read_note(engine.root, path)
    if isinstance(note, SkippedFile):
        raise WikimemError(f"Cannot show “{path}”: {note.reason}.")
    return note


def span(text: str) -> tuple[int, int]:
    """Parse 8:20, 8:, :20 or 8 into a first and a last line."""
    if (found := _SPAN.fullmatch(text.strip())) and found[0]:
        first = int(found[1] or 1)
        last = int(found[3] or sys.maxsize) if found[2] else first
        if 1 <= first <= last:
            return first, last
    raise WikimemError("Give the lines as FIRST:LAST, counted from 1, such as 8:20.")
