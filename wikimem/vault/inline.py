"""Parses the Markdown inside a block into the words, links and tags that a reader sees.

Wikilinks, tags and comments are added to markdown-it as rules, so code spans, maths and escapes
hide them as they hide any other markup.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

from wikimem.text.scripts import CJK_PROSE, CJK_PUNCTUATION
from wikimem.vault.discovery import Dialect
from wikimem.vault.limits import MAX_NAME, MAX_TAGS
from wikimem.vault.links import is_attachment, markdown_target, wiki_target
from wikimem.vault.page import Link, Span

_HTML_NAMES = (
    "a|abbr|article|aside|audio|b|big|blockquote|br|button|caption|center|cite|code|dd|del|details"
    "|div|dl|dt|em|figcaption|figure|font|footer|h[1-6]|header|hr|i|iframe|img|ins|kbd|li|mark|nav"
    "|ol|p|picture|pre|s|samp|section|small|span|strike|strong|sub|summary|sup|table|tbody|td"
    "|tfoot|th|thead|tr|tt|u|ul|var|video|wbr"
)
_UUID = r"\(\([0-9a-f-]{36}\)\)"
_HUGO_REF = (
    r"\{\{[<%] *(?:rel)?ref +(?:path=)?[\"'`]?/?(?P<to>[^\"'`<>%{}\n]{1,300}?)[\"'`]? *[>%]\}\}"
)
_WIKI = r"\[\[(?P<inside>(?:[^\[\]\n]|\[[^\[\]\n]{1,99}\]){1,600}+)\]\]"
_TAG = rf"[^\s!-,.:-@\[-^`{{-~\u2000-\u200b\u2010-\u206f{CJK_PUNCTUATION}]"
_BARE_URL = r"(?:https?|ftp|file)://(?:[!#-'*-;=?-Z^_a-z~]|\([!-'*-~]{0,99}\))*(?<![.,;:!?*_'])"

# For each character that can start one, the token types and their patterns. Every repeat is
# bounded or stops at the next opener, so that unclosed markup cannot cost quadratic time.
_PATTERNS = {
    "[": (
        ("wikilink", _WIKI + r"(?!\((?:https?:|#|[^()\s]{1,300}\.md[#)]))"),
        ("wikilink", r"\[(?P<label>[^\[\]\n]{0,600})\]\(" + _WIKI + r"\)"),
        ("hidden", r"\[\^[^\[\]\s]{1,99}\](?:(?<![^\n]\[\^.\]):(?= ))?"),
        ("hidden", r"(?<![^\n])\[![\w-]{1,40}(?:\|[^\]\n]{0,40})?\][+-]?|\[(?:TOC|#[ABC])\]"),
        ("block_link", rf"\[(?P<label>[^\[\]\n]{{0,600}})\]\((?P<block>{_UUID})\)"),
        ("hugo_link", rf"\[(?P<label>[^\[\]\n]{{0,600}})\]\({_HUGO_REF}\)"),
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
        ("block_link", rf"\{{\{{embed +(?P<block>{_UUID}) *\}}\}}"),
        ("shown", r"\{\{cloze (?P<shown>[^{}]{1,600})\}\}"),
        (
            "hidden",
            r"\{\{[^{}\n]{0,600}\}\}|\{%[^{}\n]{0,600}%\}|\{(?:[:#]|:?height)[^{}\n]{1,99}\}",
        ),
    ),
    "(": (("block_link", f"(?P<block>{_UUID})"),),
    "^": (("hidden", r"\^\^|(?<!\S)\^[A-Za-z0-9-]++(?= *(?:\n|\Z))"), ("space", r"\^(?=\[)")),
    "=": (("hidden", r"(?:(?<![!-~])|(?<=[*_(\[]))==(?=[^\s=])|(?<=[^\s=])==(?![=A-Za-z0-9\"'])"),),
    "%": (("hidden", r"%%(?s:.*?)%%"), ("open_comment", r"%%(?s:.*)")),
    "$": (
        ("shown", r"\$\$(?P<shown>[^$]++)\$\$"),
        ("shown", r"\$(?![\s\d])(?P<shown>[^$\n`，。]++)(?<![\s\\])\$(?![A-Za-z0-9])"),
        ("literal", r"\$\d(?:[^$\n`，。\[]|\[(?!\[))*+(?<![\s\\])\$(?![A-Za-z0-9])"),
    ),
    "<": (
        ("hidden", r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->|<%(?:[^<%]++|<(?!%)|%(?!>))*+%>"),
        ("hidden", r"<(?:https?|ftp|file)://[^\s<>]*+>"),
        # A bare unknown name, as in Vec<T> or <your key>, is text that the writer meant to show.
        ("html", rf"<(?:(?:{_HTML_NAMES}|BR)(?:\s[^<>]*+)?/?|/[A-Za-z][\w:-]*+\s*)>"),
        ("html", r"<[A-Za-z][\w:-]*+(?:\s+[\w:-]++=[\"'{][^<>]*+|\s*/)>"),
    ),
    "h": (("hidden", _BARE_URL),),
    "f": (("hidden", _BARE_URL),),
}
_RULES = {
    start: [(kind, re.compile(pattern)) for kind, pattern in patterns]
    for start, patterns in _PATTERNS.items()
}

_MARKUP = re.compile(r"[\[\]\\`*_<&$#^{]|!\[|~~|==|%%|\(\(|https?://|ftp://|file://")
"""Where any rule could start. Text with no match needs no parsing."""

_MAX_BRACKET_DEPTH = 8

# These bracket each link's label, so that its offset is known after white space is normalised.
_OPEN = "\x01"
_CLOSE = "\x02"
_LABEL = re.compile(f"{_OPEN}([^{_CLOSE}]*){_CLOSE}")
_CONTROL = re.compile(r"\x1b\[[0-9;]{0,30}m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u200b\u00ad]")
_BREAKING_TAG = re.compile(r"</?(?:br|BR|p|div|li|t[dhr]|h[1-6]|summary|d[dt]|img|hr)\b")
_HREF = re.compile(r"""<a\s(?:[^>]*?\s)?href=["']([^"']*)""")
_COLOUR = re.compile(r"(?=.*\d)(?:[0-9a-fA-F]{6}|[0-9a-fA-F]{8})|[\d./-]+")
_URL = re.compile(r"https?://\S+")
_EMPTY_BRACKETS = re.compile(r" \(\)|（）")
# CommonMark keeps the stars in 是**粗体（x）**的 as text, because no spaces surround them.
_UNSPACED = re.compile(f"[{CJK_PROSE}]")
_FIELD_LINE = re.compile(r"[^:\n]{1,60}::(?: |$)")
_WRAP_WIDTH = 60
"""A line break after a line this long is taken for an editor's hard wrap, and removed."""


@dataclass(frozen=True, slots=True)
class _Target:
    name: str
    style: Literal["wiki", "markdown"]
    relation: str = "link"


class InlineParser:
    """Parses the inline Markdown of one page's blocks, which must be given in order."""

    def __init__(self, dialect: Dialect, env: EnvType) -> None:
        self.dialect = dialect
        self.env = env
        self.comment_open = False
        """Whether the last block ended inside a ``%%`` comment."""
        self.destinations: list[str] = []
        """Of every link so far as it is written, those to attachments too."""
        self._parts: list[str] = []
        self._targets: list[_Target] = []
        self._tags: list[str] = []

    def read(self, source: str, *, comment_closes: bool = False) -> Span:
        """Read one block. ``comment_closes`` says that a later block holds a ``%%``."""
        source = printable(source)
        self.comment_open = False
        if not _MARKUP.search(source):
            return Span(_normalise_space(source))
        self._parts, self._targets, self._tags = [], [], []
        parser = _inline_parser()
        tokens = parser.inline.parse(source, parser, self.env, [])
        if tokens and tokens[-1].type == "open_comment":
            if not comment_closes:
                return self.read(_escape_at(source, tokens[-1].meta["match"].start()))
            self.comment_open = True
        self._write(tokens, "**" in source and _UNSPACED.search(source) is not None)
        return self._finish(_normalise_space(_EMPTY_BRACKETS.sub("", "".join(self._parts))))

    def _write(self, tokens: list[Token], unspaced: bool) -> None:
        parts = self._parts
        opened: tuple[int, int, str] | None = None
        for token in tokens:
            kind = token.type
            if kind == "text" and unspaced:
                parts.append(token.content.replace("**", ""))
            elif kind in ("text", "text_special", "code_inline"):
                parts.append(token.content)
            elif kind == "link_open" or (kind == "html" and _HREF.match(token.meta["match"][0])):
                opened = len(parts), len(self._targets), _destination(token)
            elif opened and (kind == "link_close" or _closes_anchor(token)):
                start, known, destination = opened
                if len(self._targets) == known:  # Otherwise a link inside the label has won.
                    label = "".join(parts[start:])
                    del parts[start:]
                    self._markdown_link(destination, label)
                opened = None
            elif kind == "image":
                alt = "".join(child.content for child in token.children or ())
                self._markdown_link(_destination(token), "" if is_attachment(alt) else alt, "embed")
            elif token.meta:
                self._write_note_syntax(kind, token.meta["match"])

    def _write_note_syntax(self, kind: str, found: re.Match[str]) -> None:
        if kind == "wikilink":
            self._wikilink(found)
        elif kind == "block_link":
            self._block_link(found)
        elif kind in ("simple_link", "hugo_link"):
            self._markdown_link(found["to"], _URL.sub("", found["label"]))
        elif kind == "hashtag":
            self._hashtag(found["name"])
        elif kind == "shown":
            self._parts.append(found["shown"])
        elif kind == "literal":
            self._parts.append(found[0])
        elif kind == "space" or (kind == "html" and _BREAKING_TAG.match(found[0])):
            self._parts.append(" ")

    def _wikilink(self, found: re.Match[str]) -> None:
        name, label = wiki_target(found["inside"], self.dialect)
        label = found.groupdict().get("label") or label
        self.destinations.append(re.split(r"\\?\|", found["inside"])[0].strip())
        relation = "embed" if found[0][0] in "!{" else "link"
        if found[0][0] == "#" and name:
            self._tags.append(name)
        # Foam writes a definition for each wikilink, and papers cite as [[1]] with a definition.
        references = self.env.get("references")
        if references and (defined := references.get(normalizeReference(found["inside"]))):
            self._markdown_link(defined["href"], label, relation)
        elif name:
            self._link(_Target(name, "wiki", relation), label)
        elif relation == "link":
            self._parts.append(label)

    def _block_link(self, found: re.Match[str]) -> None:
        """Link to the page that holds a Logseq block. An arrow stands for that block's words."""
        label, relation = found.groupdict().get("label"), "embed" if found[0][0] == "{" else "link"
        if self.dialect == "logseq":
            self._link(_Target(found["block"], "wiki", relation), label or "↪")
        else:
            self._parts.append(label or "")

    def _markdown_link(self, destination: str, label: str, relation: str = "link") -> None:
        self.destinations.append(destination)
        if name := markdown_target(destination):
            self._link(_Target(name, "markdown", relation), label)
        else:
            self._parts.append(label)

    def _hashtag(self, written: str) -> None:
        # Only Dendron and Logseq allow dots in a tag.
        name = written.partition(".")[0] if self.dialect == "obsidian" else written
        if len(name) > MAX_NAME or _COLOUR.fullmatch(name):
            self._parts.append(f"#{written}")
            return
        self._tags.append(name)
        if self.dialect == "obsidian":
            self._parts.append(written)
        else:
            self._link(_Target(name if self.dialect == "logseq" else f"tags.{name}", "wiki"), name)

    def _link(self, target: _Target, label: str) -> None:
        words = " ".join(label.split()) or " ".join(printable(target.name).split())
        if words:
            before, after = " " * label[:1].isspace(), " " * label[-1:].isspace()
            self._targets.append(target)
            self._parts.append(f"{before}{_OPEN}{words}{_CLOSE}{after}")

    def _finish(self, marked: str) -> Span:
        tags = tuple(dict.fromkeys(self._tags))[:MAX_TAGS]
        if not self._targets:
            return Span(marked, (), tags)
        labels = zip(self._targets, _LABEL.finditer(marked), strict=True)
        links = tuple(
            Link(target.name, target.style, target.relation, label[1], label.start() - 2 * earlier)
            for earlier, (target, label) in enumerate(labels)
        )
        return Span(marked.replace(_OPEN, "").replace(_CLOSE, ""), links, tags)


def printable(text: str) -> str:
    """Drop colour codes, controls and invisible marks, which would split or hide words."""
    return _CONTROL.sub("", text)


def _destination(token: Token) -> str:
    if token.meta and (anchor := _HREF.match(token.meta["match"][0])):
        return anchor[1]
    return str(token.attrs.get("href") or token.attrs.get("src") or "")


def _closes_anchor(token: Token) -> bool:
    return token.type == "html" and token.meta["match"][0] == "</a>"


def _escape_at(source: str, start: int) -> str:
    """Make text of a ``%%`` that nothing closes, as in "100%% sure"."""
    return source[:start] + source[start:].replace("%", "&#37;")


def _normalise_space(text: str) -> str:
    """Collapse white space, and join hard-wrapped lines."""
    if "\n" not in text:
        return " ".join(text.split())
    parts: list[str] = []
    above = ""
    for line in filter(None, (" ".join(line.split()) for line in text.split("\n"))):
        if above:
            wrapped = len(above) >= _WRAP_WIDTH or line[0].islower()
            is_field = "::" in line + above and (
                _FIELD_LINE.match(line) or _FIELD_LINE.match(above)
            )
            parts.append(" " if wrapped and not is_field else "\n")
        parts.append(above := line)
    return "".join(parts)


@cache
def _inline_parser() -> MarkdownIt:
    """Return the parser for the inside of a block. Our tokens carry ``meta["match"]``."""
    parser = new_parser(_MAX_BRACKET_DEPTH).enable("strikethrough")
    parser.disable(["newline", "html_inline"])
    rule: Callable[[StateInline, bool], bool] = _text_or_note_syntax
    parser.inline.ruler.at("text", rule)
    return parser


def _text_or_note_syntax(state: StateInline, silent: bool) -> bool:
    """Replace markdown-it's text rule: consume plain text, or else one match of `_RULES`."""
    source, start, limit = state.src, state.pos, state.posMax
    markup = _MARKUP.search(source, start, limit)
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


def new_parser(max_nesting: int) -> MarkdownIt:
    """Return a CommonMark parser that leaves destinations alone."""
    return _Parser("commonmark", {"maxNesting": max_nesting})


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """Keep a destination as written: encoding it for HTML is slow, and we would decode it."""
        return url

    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Accept any destination, since none is ever followed or rendered."""
        return True
