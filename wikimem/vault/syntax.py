"""The inline syntax of note-taking tools, as rules for markdown-it.

Since they are rules of the parser, code spans, maths and escapes hide them as they hide any markup.
"""

import re
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from wikimem.text.scripts import CJK_PUNCTUATION

_HTML_NAMES = (
    "a|abbr|article|aside|audio|b|big|blockquote|br|button|caption|center|cite|code|dd|del|details"
    "|div|dl|dt|em|figcaption|figure|font|footer|h[1-6]|header|hr|i|iframe|img|ins|kbd|li|mark|nav"
    "|ol|p|picture|pre|s|samp|section|small|span|strike|strong|sub|summary|sup|table|tbody|td"
    "|tfoot|th|thead|tr|tt|u|ul|var|video|wbr"
)
_UUID = r"\(\([0-9a-f-]{36}\)\)"
_WIKI = r"\[\[(?P<inside>(?:[^\[\]\n]|\[[^\[\]\n]{1,99}\]){1,600}+)\]\]"
_TAG = rf"[^\s!-,.:-@\[-^`{{-~\u2000-\u200b\u2010-\u206f{CJK_PUNCTUATION}]"
_URL = r"(?:https?|ftp|file)://(?:[!#-'*-;=?-Z^_a-z~]|\([!-'*-~]{0,99}\))*(?<![.,;:!?*_'])"

# For each character that can start one, the token types and their patterns. Every repeat is
# bounded or stops at the next opener, so that unclosed markup cannot cost quadratic time.
_PATTERNS = {
    "[": (
        ("wikilink", _WIKI + r"(?!\((?:https?:|#|[^()\s]{1,300}\.md[#)]))"),
        ("wikilink", r"\[(?P<label>[^\[\]\n]{0,600})\]\(" + _WIKI + r"\)"),
        ("hidden", r"\[\^[^\[\]\s]{1,99}\](?:(?<![^\n]\[\^.\]):(?= ))?"),
        ("hidden", r"(?<![^\n])\[![\w-]{1,40}(?:\|[^\]\n]{0,40})?\][+-]?|\[(?:TOC|#[ABC])\]"),
        # The commonest link, which markdown-it's own rule would read a character at a time.
        ("simple_link", r"\[(?P<label>[^\[\]\\`*_<&$~\n]*+)\]\((?P<to>[^\s()<\\&]++)\)"),
        ("literal", r"\[+(?=\[\[\[)"),
    ),
    "!": (("wikilink", "!" + _WIKI),),
    "#": (
        ("wikilink", r"(?<!\S)#" + _WIKI),
        ("hidden", r"#\+(?:BEGIN|END)_\w+"),
        ("hashtag", rf"(?<![^\s*~，。、；：！？])#(?P<name>{_TAG}++(?:\.{_TAG}++)*+)"),
    ),
    "{": (
        ("wikilink", r"\{\{embed +" + _WIKI + r" *\}\}"),
        ("shown", r"\{\{cloze (?P<shown>[^{}]{1,600})\}\}"),
        (
            "hidden",
            r"\{\{[^{}\n]{0,600}\}\}|\{%[^{}\n]{0,600}%\}|\{(?:[:#]|:?height)[^{}\n]{1,99}\}",
        ),
    ),
    "(": (("hidden", _UUID),),
    "^": (("hidden", r"\^\^|(?<!\S)\^[A-Za-z0-9-]++(?= *(?:\n|\Z))"), ("space", r"\^(?=\[)")),
    "=": (("hidden", r"(?:(?<![!-~])|(?<=[*_(\[]))==(?=[^\s=])|(?<=[^\s=])==(?![=A-Za-z0-9\"'])"),),
    "%": (("hidden", r"%%(?s:.*?)%%"), ("open_comment", r"%%(?s:.*)")),
    "$": (
        ("shown", r"\$\$(?P<shown>[^$]++)\$\$"),
        ("shown", r"\$(?![\s\d])(?P<shown>[^$\n`，。]++)(?<![\s\\])\$(?![A-Za-z0-9])"),
        ("literal", r"\$\d[^$\n`，。]*+(?<![\s\\])\$(?![A-Za-z0-9])"),
    ),
    "<": (
        ("hidden", r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|<%(?:[^<%]++|<(?!%)|%(?!>))*+%>"),
        ("hidden", r"<(?:https?|ftp|file)://[^\s<>]*+>"),
        # A bare unknown name, as in Vec<T> or <your key>, is text that the writer meant to show.
        ("html", rf"<(?:(?:{_HTML_NAMES}|BR)(?:\s[^<>]*+)?/?|/[A-Za-z][\w:-]*+\s*)>"),
        ("html", r"<[A-Za-z][\w:-]*+(?:\s+[\w:-]++=[\"'{][^<>]*+|\s*/)>"),
    ),
    "h": (("hidden", _URL),),
    "f": (("hidden", _URL),),
}
_RULES = {
    start: [(kind, re.compile(pattern)) for kind, pattern in patterns]
    for start, patterns in _PATTERNS.items()
}

MARKUP = re.compile(r"[\[\]\\`*_<&$#^{]|!\[|~~|==|%%|\(\(|https?://|ftp://|file://")
"""Where any rule could start. Text with no match needs no parsing."""

_MAX_BRACKET_DEPTH = 8


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """Keep a destination as written: encoding it for HTML is slow, and we would decode it."""
        return url

    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Accept any destination, since none is ever followed or rendered."""
        return True


def new_parser(max_nesting: int) -> MarkdownIt:
    """Return a CommonMark parser that leaves destinations alone."""
    return _Parser("commonmark", {"maxNesting": max_nesting})


@cache
def inline_parser() -> MarkdownIt:
    """Return the parser for the inside of a block. Our tokens carry ``meta["match"]``."""
    parser = new_parser(_MAX_BRACKET_DEPTH).enable("strikethrough")
    parser.disable(["newline", "html_inline"])
    rule: Callable[[StateInline, bool], bool] = _text_or_note_syntax
    parser.inline.ruler.at("text", rule)
    return parser


def _text_or_note_syntax(state: StateInline, silent: bool) -> bool:
    source, start, limit = state.src, state.pos, state.posMax
    markup = MARKUP.search(source, start, limit)
    end = markup.start() if markup else limit
    if end > start:
        if not silent:
            state.push("text", "", 0).content = source[start:end]
        state.pos = end
        return True
    for kind, pattern in _RULES.get(source[start], ()):
        if found := pattern.match(source, start, limit):
            # While markdown-it looks for the end of a label, what starts with "[" is a link in it.
            if silent and source[start] == "[" and kind != "literal":
                return False
            if not silent:
                state.push(kind, "", 0).meta["match"] = found
            state.pos = found.end()
            return True
    return False
