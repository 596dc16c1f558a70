"""Reads one Markdown file into a page: an ordinary note, a transcript or a memory page.

A transcript is a note that mostly consists of turns such as ``**Ana:** We fly on Friday.``
"""

import logging
import os
import re
import stat
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from bs4 import UnicodeDammit
from bs4.dammit import EncodingDetector

from wikimem.errors import WikimemError
from wikimem.text.dates import absolute_period, date_in_file_name
from wikimem.text.folding import compose, fold
from wikimem.vault import frontmatter
from wikimem.vault.app_settings import journal_format, journal_title
from wikimem.vault.blocks import Block, BodyParser
from wikimem.vault.discovery import NOTE_SUFFIXES, Dialect
from wikimem.vault.entry_format import Entry
from wikimem.vault.formats import READERS, Note, plain_passages, without_boilerplate
from wikimem.vault.frontmatter import Property, read_front_matter
from wikimem.vault.inline import printable
from wikimem.vault.limits import overlong, oversize
from wikimem.vault.links import file_title, is_document
from wikimem.vault.memory_page import MemoryPage, NewerPageError
from wikimem.vault.page import Page, Passage, SkippedFile
from wikimem.vault.passages import Source, entry_passages, passages

# Embedded data, which is cut before parsing.
_DATA_URI = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=%]{40,}+(?:\n[A-Za-z0-9+/=]{40,}+)*+")
# No word is 200 letters long, and no prose has eight lines on end without a space.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+=*")
_WRAPPED_BASE64 = re.compile(
    r"\n(?:[ \t]*+[A-Za-z0-9+/]{60,}+=*\n){8,}+(?:[A-Za-z0-9+/]*+=+$)?", re.M
)
_DRAWING = re.compile(
    r"(?:```(?:compressed-json|excalidraw|tldraw|handdrawn-ink|handwritten-ink)"
    r"|```json(?= !!!_START_OF_TLDRAW|\s{1,9}\{\s{0,9}\"type\": ?\"excalidraw\"))"
    r"(?P<blob>(?:[^`]++|`(?!``))*+)"
)
_SVG = re.compile(r"<svg\s(?:[^<`]++|<(?!/?svg))*+</svg>")

_MEMORY_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*?wikimem:")

_BLOCK_ID = re.compile(r"^[ \t]*(?:- )?id:: ([0-9a-f-]{36})[ \t]*$", re.MULTILINE)
_SECTION = re.compile(
    r"\W*(?:(?:table of )?contents?|notes?|summary|overview|intro(?:duction)?|description|details"
    r"|background|abstract|agenda|attendees|tasks|to ?do|links|references|highlights|metadata|log"
    r"|内容|目录|笔记|摘要|概述|简介|背景|待办|正文)\W*",
    re.IGNORECASE,
)
"""Headings that templates open with."""

_SPEAKER = re.compile(r"(?:[-*+>] +)?\*\*([^*:：\n\[\]]{2,40})(?:[:：]\*\*|\*\*[:：])\s*\S")
_PERSONAL = re.compile(r"\b(?:I|[Mm][ey]|[Ww]e|[Yy]our?)\b|[我你您]")

# What makes a note a transcript. Glossaries and forms also start their items with bold labels.
_MIN_TURNS = 6
_MIN_TURNS_PER_SPEAKER = 3  # A glossary's labels seldom repeat.
_MIN_TURN_SHARE = 0.5  # Of the note's blocks.
_MIN_PERSONAL_SHARE = 0.3  # Of the turns. A form seldom says "I" or "you".

# Silence bs4's warning about an empty or binary file. It names no file, and ours does.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())

# Notes are not saved in these, but a Windows note with few accents is often taken for one.
_OBSOLETE_ENCODINGS = (
    "cp437", "cp775", "cp850", "cp852", "cp857", "cp858", "hp_roman8", "big5hkscs",
    "mac_iceland", "mac_latin2", "macintosh",
)  # fmt: skip
_SNIFFED_CHARACTERS = 8000  # As many as git looks at to tell a binary file.
_EMPTY = Passage((), (1, 1), "", "")


def read_page(root: Path, path: str, dialect: Dialect) -> Page | SkippedFile:
    """Read a note, or say why it cannot be read."""
    note = read_note(root, path)
    if isinstance(note, SkippedFile):
        return note
    is_plain = path.lower().endswith((".pdf", ".txt"))
    text = note.text if is_plain else without_boilerplate(path, _without_blobs(note.text))
    if reason := overlong(text):
        return SkippedFile(path, reason)
    try:
        page = _plain_page(path, note) if is_plain else _page(path, text, dialect)
        if dialect == "logseq" and (title := journal_title(path, journal_format(root))):
            page = replace(page, aliases=(*page.aliases, title))
    except NewerPageError:
        return SkippedFile(path, "a memory page in a newer format; upgrade wikimem")
    except Exception as error:  # Whatever one note does to the parser, the others get indexed.
        return SkippedFile(
            path, f"could not be parsed ({type(error).__name__}); please report this"
        )
    if note.encoding.startswith("utf"):
        return page
    guess = f"not UTF-8, so read as {note.encoding}; if its letters look wrong, save it as UTF-8"
    return replace(page, warnings=(guess, *page.warnings))


def read_note(root: Path, path: str) -> Note | SkippedFile:
    """Read a file in whatever encoding it was saved."""
    try:
        with open(root / path, "rb", opener=_open_at_once) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return SkippedFile(path, "not a regular file")
            if reason := oversize(status.st_size):
                return SkippedFile(path, reason)
            data = file.read()
    except OSError as error:
        return SkippedFile(path, f"cannot be read: {error.strerror}")
    if reader := READERS.get(Path(path).suffix.lower()):
        return SkippedFile(path, read) if isinstance(read := reader(data), str) else read
    note = decode_note(data)
    if not note.encoding.startswith("utf") and _MEMORY_PAGE.match(data):
        note = _decoded_by_line(data)
    text = _unix_newlines(note.text)
    if _is_binary(text[:_SNIFFED_CHARACTERS]):
        return SkippedFile(
            path, "a binary file, or UTF-16 with no byte-order mark; save it as UTF-8"
        )
    return Note(text, note.encoding)


def decode_note(data: bytes) -> Note:
    """Turn a note's bytes into text."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8"], exclude_encodings=_OBSOLETE_ENCODINGS)
    return Note(decoded.unicode_markup or "", decoded.original_encoding or "utf-8")


def _decoded_by_line(data: bytes) -> Note:
    """Read a memory page, where wikimem's lines are UTF-8 whatever an editor saved beside them."""
    lines = data.splitlines(keepends=True)
    ours = {
        raw for raw in lines if not raw.isascii() and raw.decode(errors="ignore").encode() == raw
    }
    encoding = decode_note(b"".join(raw for raw in lines if raw not in ours)).encoding
    texts = (raw.decode("utf-8" if raw in ours else encoding, "replace") for raw in lines)
    return Note("".join(texts), encoding)


def encode_as_on_disk(root: Path, path: str, text: str) -> bytes:
    """Encode a page's new text. Its other lines keep their bytes, and the file its line ends."""
    if not isinstance(note := read_note(root, path), Note):
        return text.encode()
    data, marked = EncodingDetector.strip_byte_order_mark(whole := (root / path).read_bytes())
    wide = marked if marked != "utf-8" else None
    old = (data.decode(wide, "replace").encode() if wide else data).splitlines(keepends=True)
    stored: defaultdict[str, list[bytes]] = defaultdict(list)
    for line, raw in zip(note.text.split("\n"), old, strict=False):
        stored[line].append(raw)
    end = b"\r\n" if old and old[0].endswith(b"\r\n") else b"\n"
    raws = [stored[line].pop(0) if stored[line] else line.encode() for line in text.split("\n")]
    ended = (raw if raw.endswith((b"\n", b"\r")) else raw + end for raw in raws[:-1])
    new = b"".join(ended) + raws[-1].rstrip(b"\r\n")
    return whole[: len(whole) - len(data)] + (new.decode().encode(wide) if wide else new)


def parse_page(path: str, text: str, dialect: Dialect) -> Page:
    """Read a note's text. Unlike `read_page`, this takes text of any length."""
    return _page(path, _without_blobs(_unix_newlines(text)), dialect)


def _is_binary(start: str) -> bool:
    """Look for a NUL among many control characters, which are one in nine of random bytes.

    A stray NUL alone does not make a note binary.
    """
    return "\0" in start and len(printable(start)) < 0.97 * len(start)


def _open_at_once(path: str, flags: int) -> int:
    """Open without blocking, since opening a named pipe would wait for ever."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _unix_newlines(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _without_blobs(text: str) -> str:
    """Cut base64, drawings and inline SVG from a text, keeping its line numbers."""
    text = _DRAWING.sub(lambda found: "```" + _line_breaks(found), text)
    for blob in (_SVG, _DATA_URI, _WRAPPED_BASE64, _BASE64):
        text = blob.sub(_line_breaks, text)
    return text


def _line_breaks(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")


def _plain_page(path: str, note: Note) -> Page:
    title = _title_from_path(path)
    pieces = plain_passages(
        note if note.page_starts else replace(note, text=compose(note.text)), title
    )
    return Page(path, title, (), (), {}, tuple(each for each in pieces if each.plain) or (_EMPTY,))


def _page(path: str, text: str, dialect: Dialect) -> Page:
    text = compose(text)
    matter = read_front_matter(text, text.split("\n"))
    found = matter.properties
    values = defaultdict(list)
    memory = MemoryPage.of(path, text, matter) if path.lower().endswith(NOTE_SUFFIXES) else None
    fields: Iterable[tuple[str, str]] = ()
    if memory:
        title = frontmatter.title_of(found) or _title_from_path(path)
        pieces = tuple(entry_passages(memory, title))
    else:
        body = BodyParser(text, "dendron" if frontmatter.is_dendron(found) else dialect)
        blocks = body.blocks(matter.body_line)
        title, pieces = _title_and_passages(path, text, found, body, blocks)
        fields = frontmatter.inline_fields(blocks, text)
    for key, value in (*((item.key, item.value) for item in found), *fields):
        if key and value:
            values[key].append(value)
    block_ids = _BLOCK_ID.findall(text) if dialect == "logseq" else []
    tags = (*frontmatter.tags_of(found, dialect), *(tag for piece in pieces for tag in piece.tags))
    kept = tuple(piece for piece in pieces if piece.plain) or pieces[:1] or (_EMPTY,)
    return Page(
        path=path,
        title=title,
        aliases=(*frontmatter.aliases_of(found), *(f"(({name}))" for name in block_ids)),
        tags=tuple(dict.fromkeys(tags)),
        properties={key: tuple(texts) for key, texts in values.items()},
        passages=kept,
        warnings=(matter.problem,) if matter.problem else (),
        kind=memory.kind if memory else "",
        archived=memory is not None and memory.archived,
        loose_lines=() if memory else _loose_lines(text, kept),
        scope=memory.scope if memory else "",
    )


def _loose_lines(text: str, pieces: Sequence[Passage]) -> tuple[tuple[int, str], ...]:
    held = {line for piece in pieces for line in range(piece.lines[0], piece.lines[1] + 1)}
    held -= {1} if pieces[0] is _EMPTY else set()
    lines = enumerate(text.split("\n"), 1)
    return tuple((at, line) for at, line in lines if at not in held and line.strip("-+= \t"))


def _title_and_passages(
    path: str, text: str, found: Sequence[Property], body: BodyParser, blocks: list[Block]
) -> tuple[str, tuple[Passage, ...]]:
    # Logseq names a page by its file, so a heading under its properties is only the first section.
    heading = "" if body.dialect == "logseq" and found else _leading_heading(path, blocks)
    title = frontmatter.title_of(found) or heading or _title_from_path(path)
    source = Source(text, body.starts)
    turns = _find_speakers(blocks, text)
    pieces = passages(blocks, title, source, turns)
    if turns:
        pieces = _with_speakers(pieces, turns, body.starts, _transcript_date(path, found))
    return title, (
        *passages(frontmatter.searchable_blocks(found, title, body), title, source),
        *pieces,
    )


def _leading_heading(path: str, blocks: list[Block]) -> str:
    """Give the level-one heading that opens a page, unless it is only the first section's."""
    if not blocks or blocks[0].level != 1 or blocks[0].depth or is_document(path):
        return ""
    heading, name = blocks[0].span.plain, file_title(path)
    if name.lower() in ("index", "_index", "readme") or fold(heading) in fold(name):
        return heading
    has_peers = any(block.level == 1 and not block.depth for block in blocks[1:])
    is_section = _SECTION.fullmatch(heading) or (
        has_peers and " " not in heading and heading.isascii()
    )
    return "" if is_section else heading


def _title_from_path(path: str) -> str:
    return compose(file_title(path))


def _find_speakers(blocks: Sequence[Block], text: str) -> dict[int, str]:
    """Map the offset of each turn to its speaker. Empty if the note is not a transcript."""
    body = [block for block in blocks if block.kind != "heading"]
    turns = [
        (block, found[1].strip())
        for block in body
        if block.kind == "prose" and (found := _SPEAKER.match(text, block.start))
    ]
    speaker_count = len({name for _, name in turns})
    least = max(_MIN_TURNS, _MIN_TURNS_PER_SPEAKER * speaker_count, _MIN_TURN_SHARE * len(body))
    personal = sum(bool(_PERSONAL.search(block.span.plain)) for block, _ in turns)
    if speaker_count < 2 or len(turns) < least or personal < _MIN_PERSONAL_SHARE * len(turns):
        return {}
    return {block.start: name for block, name in turns}


def _transcript_date(path: str, properties: Iterable[Property]) -> datetime | None:
    """Date a transcript by its `date` property, or else by its file's name."""
    dates = (item.value for item in properties if item.key.lower() in ("date", "日期"))
    for text in (*dates, date_in_file_name(path) or ""):
        with suppress(WikimemError):
            return absolute_period(text.strip("[]")).start
    return None


def _with_speakers(
    passages: Iterable[Passage],
    turns: Mapping[int, str],
    starts: Sequence[int],
    said: datetime | None,
) -> Iterator[Passage]:
    """Label each passage with its speaker. A turn lasts until the next one starts."""
    by_line = {bisect_right(starts, start): name for start, name in turns.items()}
    speaker = ""
    for passage in passages:
        lines = range(passage.lines[0], passage.lines[1] + 1)
        speaker = next((by_line[line] for line in lines if line in by_line), speaker)
        yield (
            replace(passage, entry=Entry("", passage.plain, said, speaker)) if speaker else passage
        )
