"""Reading one note into a page."""

import logging
import os
import stat
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from bs4 import UnicodeDammit

from wikimem.text.folding import compose
from wikimem.vault import properties, transcript
from wikimem.vault.blobs import without_blobs
from wikimem.vault.blocks import Block, Body
from wikimem.vault.discovery import Dialect
from wikimem.vault.entry_passages import entry_passages
from wikimem.vault.frontmatter import FrontMatter, read_front_matter
from wikimem.vault.inline import printable
from wikimem.vault.limits import overlong, oversize
from wikimem.vault.memory_page import MemoryPage, NewerPageError
from wikimem.vault.page import Page, Passage, Skipped
from wikimem.vault.passages import Source, passages
from wikimem.vault.resolve import file_title

# Its complaint about an empty or binary file names no file. Ours do.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())

# Notes are not saved in these, but a Windows note with few accents is often taken for one.
_BYGONE_ENCODINGS = (
    "cp437", "cp775", "cp850", "cp852", "cp857", "cp858", "hp_roman8", "big5hkscs",
    "mac_iceland", "mac_latin2", "macintosh",
)  # fmt: skip
_SNIFFED_CHARACTERS = 8000  # As many as git looks at to tell a binary file.
_EMPTY = Passage((), (1, 1), "", "")


@dataclass(frozen=True, slots=True)
class Note:
    """A file's text, with Unix line ends, and the encoding that it was read in."""

    text: str
    encoding: str


def read_page(root: Path, path: str, dialect: Dialect) -> Page | Skipped:
    """Read a note, or say why it cannot be read."""
    note = read_note(root, path)
    if isinstance(note, Skipped):
        return note
    text = without_blobs(note.text)
    if reason := overlong(text):
        return Skipped(path, reason)
    try:
        page = _page(path, text, dialect)
    except NewerPageError:
        return Skipped(path, "a memory page in a newer format; upgrade wikimem")
    except Exception as error:  # Whatever one note does to the parser, the others get indexed.
        return Skipped(path, f"could not be parsed ({type(error).__name__}); please report this")
    if note.encoding.startswith("utf"):
        return page
    guess = f"not UTF-8, so read as {note.encoding}; if its letters look wrong, save it as UTF-8"
    return replace(page, warnings=(guess, *page.warnings))


def read_note(root: Path, path: str) -> Note | Skipped:
    """Read a file in whatever encoding it was saved."""
    try:
        with open(root / path, "rb", opener=_open_at_once) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return Skipped(path, "not a regular file")
            if reason := oversize(status.st_size):
                return Skipped(path, reason)
            data = file.read()
    except OSError as error:
        return Skipped(path, f"cannot be read: {error.strerror}")
    decoded = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_BYGONE_ENCODINGS)
    text = _unix(decoded.unicode_markup or "")
    if _is_binary(text[:_SNIFFED_CHARACTERS]):
        return Skipped(path, "a binary file, or UTF-16 with no byte-order mark; save it as UTF-8")
    return Note(text, decoded.original_encoding or "utf-8")


def parse_page(path: str, text: str, dialect: Dialect) -> Page:
    """Read a note's text. Unlike `read_page`, this takes text of any length."""
    return _page(path, without_blobs(_unix(text)), dialect)


def _is_binary(start: str) -> bool:
    """A stray NUL does not make a note binary. Among random bytes, one in nine is a control."""
    return "\0" in start and len(printable(start)) < 0.97 * len(start)


def _open_at_once(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _unix(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _page(path: str, text: str, dialect: Dialect) -> Page:
    text = compose(text)
    matter = read_front_matter(text, text.split("\n"))
    found = matter.properties
    if memory := MemoryPage.of(path, text, matter):
        title = properties.title_of(found) or _name(path)
        pieces = tuple(entry_passages(memory, title))
    else:
        title, pieces = _title_and_passages(path, text, matter, dialect)
    values = defaultdict(list)
    for item in found:
        if item.key and item.value:
            values[item.key].append(item.value)
    tags = (*properties.tags_of(found, dialect), *(tag for piece in pieces for tag in piece.tags))
    return Page(
        path=path,
        title=title,
        aliases=properties.aliases_of(found),
        tags=tuple(dict.fromkeys(tags)),
        properties={key: tuple(texts) for key, texts in values.items()},
        passages=tuple(piece for piece in pieces if piece.plain) or pieces[:1] or (_EMPTY,),
        warnings=(matter.problem,) if matter.problem else (),
        kind=memory.kind if memory else "",
        archived=memory is not None and memory.archived,
    )


def _title_and_passages(
    path: str, text: str, matter: FrontMatter, dialect: Dialect
) -> tuple[str, tuple[Passage, ...]]:
    found = matter.properties
    body = Body(text, "dendron" if properties.is_dendron(found) else dialect)
    blocks = body.blocks(matter.body_line)
    # Logseq names a page by its file, so a heading under its properties is only the first section.
    heading = "" if dialect == "logseq" and found else _leading_heading(blocks)
    title = properties.title_of(found) or heading or _name(path)
    source = Source(text, body.starts)
    turns = transcript.speakers(blocks, text)
    pieces = passages(blocks, title, source, turns)
    if turns:
        pieces = transcript.as_turns(pieces, turns, body.starts, transcript.said_on(path, found))
    return title, (*passages(properties.searchable(found, title, body), title, source), *pieces)


def _leading_heading(blocks: list[Block]) -> str:
    return blocks[0].span.plain if blocks and blocks[0].level == 1 and not blocks[0].depth else ""


def _name(path: str) -> str:
    return compose(file_title(path))
