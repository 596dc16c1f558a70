"""Reading one note into a page."""

import os
import stat
import unicodedata
from collections import defaultdict
from pathlib import Path

from bs4 import UnicodeDammit

from wikimem.vault import properties
from wikimem.vault.blobs import without_blobs
from wikimem.vault.blocks import Block, Body
from wikimem.vault.discovery import Dialect
from wikimem.vault.frontmatter import read_front_matter
from wikimem.vault.limits import MAX_FILE_BYTES, overlong, oversize
from wikimem.vault.page import Page, Passage, Skipped
from wikimem.vault.passages import Source, passages
from wikimem.vault.resolve import file_title

_NON_BLOCKING = getattr(os, "O_NONBLOCK", 0)  # Opening a named pipe would wait for ever.
_SNIFFED_CHARACTERS = 8000  # As many as git looks at to tell a binary file.


def read_page(root: Path, path: str, dialect: Dialect) -> Page | Skipped:
    """Read a note, or say why it cannot be read."""
    text = read_text(root, path)
    if isinstance(text, Skipped):
        return text
    text = without_blobs(text)
    if reason := overlong(text):
        return Skipped(path, reason)
    return _page(path, text, dialect)


def read_text(root: Path, path: str) -> str | Skipped:
    """Return a note's text, in whatever encoding it was saved, with Unix line ends."""
    try:
        with open(
            root / path, "rb", opener=lambda p, flags: os.open(p, flags | _NON_BLOCKING)
        ) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return Skipped(path, "not a regular file")
            if reason := oversize(status.st_size):
                return Skipped(path, reason)
            data = file.read()[:MAX_FILE_BYTES]
    except OSError as error:
        return Skipped(path, f"cannot be read: {error.strerror}")
    text = UnicodeDammit(data, user_encodings=["utf-8"]).unicode_markup if data else ""
    if text is None or "\0" in text[:_SNIFFED_CHARACTERS]:
        return Skipped(path, "a binary file, or UTF-16 with no byte-order mark; save it as UTF-8")
    return _unix(text)


def parse_page(path: str, text: str, dialect: Dialect) -> Page:
    """Read a note's text. Unlike `read_page`, this takes text of any length."""
    return _page(path, without_blobs(_unix(text)), dialect)


def _unix(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _page(path: str, text: str, dialect: Dialect) -> Page:
    text = unicodedata.normalize("NFC", text)
    matter = read_front_matter(text, text.split("\n"))
    found = matter.properties
    body = Body(text, "dendron" if properties.is_dendron(found) else dialect)
    blocks = body.blocks(matter.body_line)
    title = properties.title_of(found) or _leading_heading(blocks) or _name(path)
    source = Source(text, body.starts)
    pieces = (
        *passages(properties.searchable(found, title, body), title, source),
        *passages(blocks, title, source),
    )
    values = defaultdict(list)
    for item in found:
        if item.key and item.value:
            values[item.key].append(item.value)
    tags = (*properties.tags_of(found), *(tag for piece in pieces for tag in piece.tags))
    return Page(
        path=path,
        title=title,
        aliases=properties.aliases_of(found),
        tags=tuple(dict.fromkeys(tags)),
        properties={key: tuple(texts) for key, texts in values.items()},
        passages=pieces or (Passage((), (1, 1), "", ""),),
        warnings=(f"{path}: {matter.problem}",) if matter.problem else (),
    )


def _leading_heading(blocks: list[Block]) -> str:
    return blocks[0].span.plain if blocks and blocks[0].level == 1 and not blocks[0].depth else ""


def _name(path: str) -> str:
    return unicodedata.normalize("NFC", file_title(path))
