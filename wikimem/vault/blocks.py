"""Parses a page's body into its headings, paragraphs, list items, table rows and code."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate
from typing import Literal

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.utils import EnvType

from wikimem.vault.discovery import Dialect
from wikimem.vault.inline import InlineParser, new_parser, printable
from wikimem.vault.limits import MAX_NAME, MAX_NESTING
from wikimem.vault.links import with_bullet_key, with_fields
from wikimem.vault.logseq import with_tag_links, without_bookkeeping
from wikimem.vault.page import Span, join

_RAW_HTML = re.compile(r"<(?:!--|script\b|style\b|pre\b)", re.IGNORECASE)
_ORG_CODE = re.compile(r"#\+(?:BEGIN|END)_(?:SRC|EXAMPLE|QUERY)\b.*", re.IGNORECASE)
_TABLE_RULE = re.compile(r"(?!- )\|?+(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*")
_INTERRUPTS = ["paragraph", "reference", "blockquote"]
_MAX_MATH_LINES = 200
_LEVELS = 2 * MAX_NESTING  # A list and its item are a level each.

_TASK_BOX = re.compile(r"\[[^\]\n]\] +")
_EMPTY_BULLET = re.compile(r"\n[ \t]*+-$", re.MULTILINE)
_CELL = re.compile(r"(?:\[\[[^\[\]]*+\]\]|`[^`]*+`|\\.|[^|])++")
_ADMONITION = re.compile(r"^(?:(?:!!!|\?\?\?\+?|:::+) ?[\w-]*|=== (?=\"))", re.MULTILINE)
_HOLDS_INDENTED_PROSE = re.compile(r"!!!|\?\?\?|=== |\[\^|<[a-z]")
_INDENTED_PROSE = re.compile(r"\s*(?:[-*+] |<[a-z/])")
_HIDDEN_HTML = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.S | re.I)
_TAG = re.compile(r"</?[a-z][^<>]*>")
_LEAVES = ("paragraph_open", "heading_open", "row", "fence", "code_block", "html_block")
_MAX_REPARSES = 4
_YEAR_DIGITS = 4  # "1984. We moved." is a list to CommonMark, and a date to its writer.


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, paragraph, table row or piece of code: the unit that passages are built from."""

    kind: Literal["heading", "prose", "row", "code"]
    span: Span
    start: int
    end: int
    """`start` and `end` are the character offsets of its source in the page's text."""
    depth: int = 0
    """How many lists it is in."""
    level: int = 0
    """A heading's level."""


class BodyParser:
    """Parses the Markdown below one page's front matter into blocks."""

    def __init__(self, text: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        """Where each line starts in the text."""
        self._env: EnvType = {}
        self.inline = InlineParser(dialect, self._env)
        self._last_comment_mark = text.rfind("%%")
        self._in_comment = False
        self._comment_start = 0
        self._heading = ""
        self._previous_paragraph = ""

    def blocks(self, first_line: int) -> list[Block]:
        """Return the blocks from a line on, counted from 0, leaving out those that show nothing."""
        source = "\n".join(self.lines[first_line:])
        if self.dialect == "logseq":
            source = _with_org_fences(source)
        blocks = list(self._parse(source, first_line, 0))
        if self._in_comment:  # The mark that seemed to close it was in code, so it is no comment.
            self._in_comment, self._last_comment_mark = False, self._comment_start
            blocks = list(self._parse(source, first_line, 0))
        return [block for block in blocks if block.span.plain]

    def _parse(self, source: str, first_line: int, reparses: int) -> Iterator[Block]:
        parser = _block_parser(self.dialect == "logseq")
        tokens: list[Token] = []
        parser.block.parse(source, parser, self._env, tokens)
        depth = 0
        for index, token in enumerate(tokens):
            kind = token.type
            if kind in ("list_item_open", "list_item_close"):
                depth += token.nesting
            elif token.map is None:
                continue
            elif kind == "code_block" and reparses < _MAX_REPARSES and self._is_prose(token):
                yield from self._parse(token.content, first_line + token.map[0], reparses + 1)
            elif kind in _LEAVES:
                first, last = first_line + token.map[0], first_line + token.map[1]
                end = self.starts[min(last, len(self.lines))] - 1
                place = Block("prose", Span(), self.starts[first], end, depth)
                yield self._leaf(tokens, index, place, self.lines[first])

    def _is_prose(self, code: Token) -> bool:
        """Tell an indented outline, admonition or footnote from indented code."""
        return bool(
            _INDENTED_PROSE.match(code.content)
            or _HOLDS_INDENTED_PROSE.match(self._previous_paragraph)
        )

    def _leaf(self, tokens: list[Token], index: int, place: Block, line: str) -> Block:
        """Make the block for the leaf token at `index`. `place` gives its offsets and depth."""
        token = tokens[index]
        starts_item = index > 0 and tokens[index - 1].type == "list_item_open"
        if token.type == "row":
            cells = _CELL.findall(token.content)
            row = join((self._read(cell.replace("\\|", "|"), place) for cell in cells), "; ")
            return replace(place, kind="row", span=row)
        if token.type == "heading_open":
            span = self._read(tokens[index + 1].content, place)
            # Within a quote or a list item, a heading is only emphasis and starts no section.
            is_inset = line.lstrip().startswith(">") or (place.depth and not starts_item)
            if is_inset or len(span.plain) > MAX_NAME:
                return replace(place, span=span)
            self._heading, self._previous_paragraph = span.plain, ""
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
                return replace(place, span=self._read(_HIDDEN_HTML.sub("", source), place))
            source = html.unescape(_TAG.sub("", source))
        lines = (" ".join(line.split()) for line in printable(source).split("\n"))
        code = "" if self._in_comment else "\n".join(filter(None, lines))
        return replace(place, kind="code", span=Span(code))

    def _paragraph(self, source: str, place: Block, starts_item: bool) -> Span:
        self._previous_paragraph = source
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
        """Parse inline Markdown, skipping ``%%`` comments, which may span several blocks."""
        if self._in_comment:
            _, closed, source = source.partition("%%")
            if not closed:
                return Span()
        span = self.inline.read(source, comment_closes=place.end < self._last_comment_mark)
        self._in_comment = self.inline.comment_open
        if self._in_comment:
            self._comment_start = place.start
        return span


def _with_org_fences(text: str) -> str:
    """Rewrite Logseq's ``#+BEGIN_SRC`` blocks as fences, line for line."""
    return _ORG_CODE.sub("~~~~~~", text)


@cache
def _block_parser(outline: bool) -> MarkdownIt:
    """Return the parser of a page's blocks. In a Logseq ``outline``, indentation is never code."""
    parser = new_parser(_LEVELS + 4)
    ruler = parser.block.ruler
    ruler.before("code", "too_deep", _too_deep)
    ruler.before("code", "rows", _table_rows, {"alt": ["paragraph", "reference"]})
    ruler.before("fence", "math", _display_math, {"alt": _INTERRUPTS})
    ruler.at("reference", _reference)
    ruler.at("html_block", _raw_html, {"alt": _INTERRUPTS})
    ruler.at("lheading", _underlined_heading)
    if outline:
        parser.disable(["code", "lheading"])
    return parser


# Block rules for markdown-it. With `silent`, a rule only says whether it matches.


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse deep nesting as a paragraph. At its own limit, markdown-it drops the rest of a page."""
    return state.level >= _LEVELS and rules_block.paragraph(state, start, end, silent)


def _table_rows(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table as whole rows. markdown-it would split ``[[a|b]]`` and drop the extra cell."""
    if start + 1 >= end or not _is_row(state, start):
        return False
    rule = _line(state, start + 1)
    if "|" not in rule or not _TABLE_RULE.fullmatch(rule) or state.is_code_block(start):
        return False
    if state.sCount[start + 1] < state.blkIndent:
        return False
    if not silent:
        after = start + 2
        while after < end and state.sCount[after] >= state.blkIndent and _is_row(state, after):
            after += 1
        for number in (start, *range(start + 2, after)):
            token = state.push("row", "", 0)
            token.content, token.map = _line(state, number), [number, number + 1]
        state.line = after
    return True


def _is_row(state: StateBlock, number: int) -> bool:
    if state.src.find("|", state.bMarks[number], state.eMarks[number]) < 0:
        return False
    return not _line(state, number).startswith(("- ", "* ", "> ", "##"))


def _display_math(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read display maths whole, since its lines may look like lists or underlines."""
    if not state.src.startswith("$$", state.bMarks[start] + state.tShift[start]):
        return False
    if "$$" in _line(state, start)[2:]:
        return False
    for last in range(start + 1, min(end, start + _MAX_MATH_LINES)):
        if "$$" in (line := _line(state, last).rstrip()):
            if not line.endswith("$$"):
                return False
            if not silent:
                token = state.push("fence", "", 0)
                token.content = state.getLines(start, last + 1, 0, False).replace("$$", "")
                token.map = [start, last + 1]
                state.line = last + 1
            return True
    return False


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Leave footnotes as paragraphs: ``[^1]: [[oak]]`` would pass for a link's definition."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and rules_block.reference(state, start, end, silent)


def _raw_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Treat only comments, scripts, styles and ``<pre>`` as raw HTML.

    Writers expect Markdown to work inside ``<div>`` and ``<details>``.
    """
    is_raw = _RAW_HTML.match(state.src, state.bMarks[start] + state.tShift[start])
    return bool(is_raw) and rules_block.html_block(state, start, end, silent)


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Take one underlined line for a heading. Several are a paragraph with a rule under it."""
    if start + 1 >= end:
        return False
    underline = state.bMarks[start + 1] + state.tShift[start + 1]
    # A lone "-" is an empty bullet far more often than an underline.
    if not state.src.startswith(("=", "--"), underline):
        return False
    return rules_block.lheading(state, start, min(end, start + 2), silent)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]
