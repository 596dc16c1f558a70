"""The block syntax of note-taking tools, as changes to markdown-it's rules."""

import re
from functools import cache

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock

from wikimem.vault.limits import MAX_NESTING
from wikimem.vault.syntax import new_parser

_RAW_HTML = re.compile(r"<(?:!--|script\b|style\b|pre\b)", re.IGNORECASE)
_ORG_CODE = re.compile(r"#\+(?:BEGIN|END)_(?:SRC|EXAMPLE|QUERY)\b.*", re.IGNORECASE)
_TABLE_RULE = re.compile(r"(?!- )\|?+(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*")
_INTERRUPTS = ["paragraph", "reference", "blockquote"]
_MAX_MATH_LINES = 200
_LEVELS = 2 * MAX_NESTING  # A list and its item are a level each.


@cache
def block_parser(outline: bool) -> MarkdownIt:
    """Return the parser of a page's blocks. In a Logseq ``outline``, indentation is never code."""
    parser = new_parser(_LEVELS + 4)
    ruler = parser.block.ruler
    ruler.before("code", "too_deep", _too_deep)
    ruler.before("code", "rows", _rows, {"alt": ["paragraph", "reference"]})
    ruler.before("fence", "math", _math, {"alt": _INTERRUPTS})
    ruler.at("reference", _reference)
    ruler.at("html_block", _raw_html, {"alt": _INTERRUPTS})
    ruler.at("lheading", _underlined_heading)
    if outline:
        parser.disable(["code", "lheading"])
    return parser


def with_org_fences(text: str) -> str:
    """Rewrite Logseq's ``#+BEGIN_SRC`` blocks as fences, line for line."""
    return _ORG_CODE.sub("~~~~~~", text)


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """At its own limit markdown-it would drop the rest of the page, so stop nesting before."""
    return state.level >= _LEVELS and rules_block.paragraph(state, start, end, silent)


def _rows(state: StateBlock, start: int, end: int, silent: bool) -> bool:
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


def _math(state: StateBlock, start: int, end: int, silent: bool) -> bool:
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
    """Read on as Markdown inside ``<div>`` and ``<details>``, as their writers expect."""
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
