"""From a page's body to its headings, paragraphs, list items, table rows and code."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from markdown_it.token import Token
from markdown_it.utils import EnvType

from wikimem.vault.discovery import Dialect
from wikimem.vault.inline import Inline, printable
from wikimem.vault.limits import MAX_NAME
from wikimem.vault.logseq import with_tag_links, without_bookkeeping
from wikimem.vault.relations import with_bullet_key, with_fields
from wikimem.vault.span import Span, join
from wikimem.vault.structure import block_parser, with_org_fences

_TASK_BOX = re.compile(r"\[[^\]\n]\] +")
_EMPTY_BULLET = re.compile(r"\n[ \t]*+-$", re.MULTILINE)
_CELL = re.compile(r"(?:\[\[[^\[\]]*+\]\]|`[^`]*+`|\\.|[^|])++")
_ADMONITION = re.compile(r"^(?:(?:!!!|\?\?\?\+?|:::+) ?[\w-]*|=== (?=\"))", re.MULTILINE)
_HOLDS_INDENTED_PROSE = re.compile(r"!!!|\?\?\?|=== |\[\^|<[a-z]")
_INDENTED_PROSE = re.compile(r"\s*(?:[-*+] |<[a-z/])")
_UNSEEN_HTML = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.S | re.I)
_TAG = re.compile(r"</?[a-z][^<>]*>")
_LEAVES = ("paragraph_open", "heading_open", "row", "fence", "code_block", "html_block")
_MAX_REREADS = 4
_YEAR_DIGITS = 4  # "1984. We moved." is a list to CommonMark, and a date to its writer.


@dataclass(frozen=True, slots=True)
class Block:
    """The smallest piece that passages are built from."""

    kind: Literal["heading", "prose", "row", "code"]
    span: Span
    start: int
    end: int
    """With ``start``, where its source lies in the page's text, in characters."""
    depth: int = 0
    """How many lists it is in."""
    level: int = 0
    """A heading's level."""


class Body:
    """Reads the blocks of one page."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        """Where each line starts in the text."""
        self._env: EnvType = {}
        self.inline = Inline(dialect, self._env)
        self._last_comment_mark = text.rfind("%%")
        self._in_comment = False
        self._comment_start = 0
        self._heading = ""
        self._above = ""

    def blocks(self, first_line: int) -> list[Block]:
        """Return the blocks from a line on, counted from 0, leaving out those that show nothing."""
        source = "\n".join(self.lines[first_line:])
        if self.dialect == "logseq":
            source = with_org_fences(source)
        blocks = list(self._parse(source, first_line, 0))
        if self._in_comment:  # The mark that seemed to close it was in code, so it is no comment.
            self._in_comment, self._last_comment_mark = False, self._comment_start
            blocks = list(self._parse(source, first_line, 0))
        return [block for block in blocks if block.span.plain]

    def _parse(self, source: str, first_line: int, rereads: int) -> Iterator[Block]:
        parser = block_parser(self.dialect == "logseq")
        tokens: list[Token] = []
        parser.block.parse(source, parser, self._env, tokens)
        depth = 0
        for index, token in enumerate(tokens):
            kind = token.type
            if kind in ("list_item_open", "list_item_close"):
                depth += token.nesting
            elif token.map is None:
                continue
            elif kind == "code_block" and rereads < _MAX_REREADS and self._is_prose(token):
                yield from self._parse(token.content, first_line + token.map[0], rereads + 1)
            elif kind in _LEAVES:
                first, last = first_line + token.map[0], first_line + token.map[1]
                end = self.starts[min(last, len(self.lines))] - 1
                place = Block("prose", Span(), self.starts[first], end, depth)
                yield self._leaf(tokens, index, place, self.lines[first])

    def _is_prose(self, code: Token) -> bool:
        """Tell an indented outline, admonition or footnote from indented code."""
        return bool(_INDENTED_PROSE.match(code.content) or _HOLDS_INDENTED_PROSE.match(self._above))

    def _leaf(self, tokens: list[Token], index: int, place: Block, line: str) -> Block:
        token = tokens[index]
        starts_item = index > 0 and tokens[index - 1].type == "list_item_open"
        if token.type == "row":
            cells = _CELL.findall(token.content)
            row = join((self._read(cell.replace("\\|", "|"), place) for cell in cells), "; ")
            return replace(place, kind="row", span=row)
        if token.type == "heading_open":
            span = self._read(tokens[index + 1].content, place)
            # Within a quote or a list item, a heading is only large type.
            is_inset = line.lstrip().startswith(">") or (place.depth and not starts_item)
            if is_inset or len(span.plain) > MAX_NAME:
                return replace(place, span=span)
            self._heading, self._above = span.plain, ""
            return replace(place, kind="heading", span=span, level=int(token.tag[1]))
        if token.type == "paragraph_open":
            source = tokens[index + 1].content
            if starts_item and len(number := tokens[index - 1].info) >= _YEAR_DIGITS:
                source = f"{number}. {source}"
            span = self._paragraph(source, place, starts_item)
            return Block("prose", span, place.start, place.end, place.depth)
        source = token.content
        if token.type == "html_block":
            if source.lstrip()[:4].lower() != "<pre":
                return replace(place, span=self._read(_UNSEEN_HTML.sub("", source), place))
            source = html.unescape(_TAG.sub("", source))
        lines = (" ".join(line.split()) for line in printable(source).split("\n"))
        code = "" if self._in_comment else "\n".join(filter(None, lines))
        return replace(place, kind="code", span=Span(code))

    def _paragraph(self, source: str, place: Block, starts_item: bool) -> Span:
        self._above = source
        if starts_item and (box := _TASK_BOX.match(source)):
            source = source[box.end() :]
        if source.startswith(("!!!", "???", ":::", "===")) or source.endswith(":::"):
            source = _ADMONITION.sub("", source)
        if self.dialect == "logseq":
            source = _EMPTY_BULLET.sub("", source)
        if "::" in source or ":LOGBOOK:" in source:
            source = without_bookkeeping(source, self.dialect)
            if self.dialect == "logseq":
                source = with_tag_links(source)
        span = with_fields(self._read(source, place))
        return with_bullet_key(span, self._heading) if starts_item else span

    def _read(self, source: str, place: Block) -> Span:
        """Read inline Markdown, minding ``%%`` comments that run across blocks."""
        if self._in_comment:
            _, closed, source = source.partition("%%")
            if not closed:
                return Span()
        span = self.inline.read(source, comment_closes=place.end < self._last_comment_mark)
        self._in_comment = self.inline.comment_open
        if self._in_comment:
            self._comment_start = place.start
        return span
