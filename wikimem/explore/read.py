"""`read` and `links`: the text of one page, and the links from and to it."""

import re
import sys

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.reports import BrokenLink, LinkedPage, PageLinks, PageText
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import scan_paths
from wikimem.vault.markdown import read_note
from wikimem.vault.page import SkippedFile

_SPAN = re.compile(r"([0-9]{0,18})([:-]?)([0-9]{0,18})")


def read(engine: Engine, page: str, lines: tuple[int, int] | None = None) -> PageText:
    """Read an indexed page, and never another file. `lines` may run past its end."""
    if lines is not None and not 1 <= lines[0] <= lines[1]:
        raise WikimemError("Lines count from 1, and the last cannot come before the first.")

    def find(index: Snapshot) -> tuple[str, str]:
        path = find_page(index, page)
        return path, page_queries.title(index, path)

    path, title = engine.read(find, refresh=True)
    text = _read_text(engine, path)
    all_lines = text.removesuffix("\n").split("\n") if text else []
    first, last = lines or (1, len(all_lines))
    if first > max(len(all_lines), 1):
        raise WikimemError(f"“{path}” ends at line {len(all_lines):,}. Ask for earlier lines.")
    ending = "\n" if last < len(all_lines) or text.endswith("\n") else ""
    shown = "\n".join(all_lines[first - 1 : last]) + ending
    return PageText(path, title, shown, (first, min(last, len(all_lines))), len(all_lines))


def _read_text(engine: Engine, path: str) -> str:
    # The index may be behind the disk, or a stranger's. So the file must pass for a note now, by
    # the rules that found it: not hidden, not ignored, and not reached by a link out of the vault.
    if path not in scan_paths(engine.root, [path]).stamps:
        raise WikimemError(f"“{path}” is no longer a note of this vault. Run `wikimem index`.")
    note = read_note(engine.root, path)
    if isinstance(note, SkippedFile):
        raise WikimemError(f"Cannot show “{path}”: {note.reason}.")
    return note.text


def span(text: str) -> tuple[int, int]:
    """Parse 8:20, 8:, :20 or 8 into a first and a last line."""
    if (found := _SPAN.fullmatch(text.strip())) and found[0]:
        first = int(found[1] or 1)
        last = int(found[3] or sys.maxsize) if found[2] else first
        if 1 <= first <= last:
            return first, last
    raise WikimemError("Give the lines as FIRST:LAST, counted from 1, such as 8:20.")


def links(engine: Engine, page: str) -> PageLinks:
    """List what a page links to, and what links to it."""
    return engine.read(lambda index: _links(index, find_page(index, page)), refresh=True)


def _links(index: Snapshot, path: str) -> PageLinks:
    out, back = page_queries.links_from(index, path), page_queries.links_to(index, path)
    return PageLinks(
        path,
        page_queries.title(index, path),
        tuple(
            LinkedPage(link.target, link.target_title, link.relation, link.line)
            for link in out
            if link.target
        ),
        tuple(
            LinkedPage(link.source, link.source_title, link.relation, link.line) for link in back
        ),
        tuple(BrokenLink(link.name, link.relation, link.line) for link in out if not link.target),
    )
