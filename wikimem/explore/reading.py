"""The text of a page, as it is on disk."""

import re
import sys
from dataclasses import dataclass

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.naming import find_page
from wikimem.store import catalog
from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import scan_paths
from wikimem.vault.note import read_note
from wikimem.vault.page import Skipped

_SPAN = re.compile(r"([0-9]{0,18})([:-]?)([0-9]{0,18})")


@dataclass(frozen=True, slots=True)
class PageText:
    """A page, or some of its lines."""

    path: str
    title: str
    text: str
    """As written, front matter included, with Unix line ends."""
    lines: tuple[int, int]
    """The first and last line of `text`, counted from 1. An empty page has (1, 0)."""
    total_lines: int


def read(engine: Engine, page: str, lines: tuple[int, int] | None = None) -> PageText:
    """Read an indexed page, and never another file. `lines` may run past its end."""
    if lines is not None and not 1 <= lines[0] <= lines[1]:
        raise WikimemError("Lines count from 1, and the last cannot come before the first.")

    def find(index: Snapshot) -> tuple[str, str]:
        path = find_page(index, page)
        return path, catalog.title(index, path)

    path, title = engine.read(find, refresh=True)
    text = _text(engine, path)
    written = text.removesuffix("\n").split("\n") if text else []
    first, last = lines or (1, len(written))
    if first > max(len(written), 1):
        raise WikimemError(f"“{path}” ends at line {len(written):,}. Ask for earlier lines.")
    ending = "\n" if last < len(written) or text.endswith("\n") else ""
    shown = "\n".join(written[first - 1 : last]) + ending
    return PageText(path, title, shown, (first, min(last, len(written))), len(written))


def span(text: str) -> tuple[int, int]:
    """Read 8:20, 8:, :20 or 8 as a first and a last line."""
    if (found := _SPAN.fullmatch(text.strip())) and found[0]:
        first = int(found[1] or 1)
        last = int(found[3] or sys.maxsize) if found[2] else first
        if 1 <= first <= last:
            return first, last
    raise WikimemError("Give the lines as FIRST:LAST, counted from 1, such as 8:20.")


def _text(engine: Engine, path: str) -> str:
    # The index may be behind the disk, or a stranger's. So the file must pass for a note now, by
    # the rules that found it: not hidden, not ignored, and not reached by a link out of the vault.
    if path not in scan_paths(engine.root, [path]).stamps:
        raise WikimemError(f"“{path}” is no longer a note of this vault. Run `wikimem index`.")
    note = read_note(engine.root, path)
    if isinstance(note, Skipped):
        raise WikimemError(f"Cannot show “{path}”: {note.reason}.")
    return note.text
