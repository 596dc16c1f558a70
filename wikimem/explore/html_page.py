"""Renders a page for the browser. Its own HTML stays text, and it can load or run nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from html import escape
from itertools import groupby
from typing import Literal, cast
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from wikimem.reports import PageText
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_case
from wikimem.vault.discovery import Dialect
from wikimem.vault.frontmatter import read_front_matter
from wikimem.vault.links import link_keys, markdown_target, resolve, wiki_target
from wikimem.vault.page import Link

_MOST = 300_000
"""Characters that are rendered. A browser takes seconds to lay out more."""
_WIKILINK = re.compile(r"!?\[\[([^\[\]\n]{1,600})\]\]")
_OUTSIDE = re.compile(r"(?:https?://|mailto:)", re.IGNORECASE)
_UNSEEN = re.compile(
    r"%%.*?%%|<!--.*?-->| \^[\w-]+$|^\[![\w-]+\][+-]? ?|^#\+(?:BEGIN|END)_\w+"
    r"|^(?:id|collapsed|heading|(?:created|updated)-at|(?:logseq|card|query)[.-][\w.-]+):: .*"
)
"""Comments, a block's id, the kind of a callout, and Logseq's bookkeeping."""
_FIELD = re.compile(r"[\w -]{1,40}:: ")
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}

_Address = Callable[[str | None, Literal["wiki", "markdown"], str], str | None]


def as_html(index: Snapshot, page: PageText) -> str:
    """Give the properties and the body. Blocks have `data-line`, and links lead to `#/page/`."""
    dialect = cast(Dialect, index.header.dialect.split()[0])
    lines = page.text[:_MOST].split("\n") + ["", "…"] * (len(page.text) > _MOST)
    matter = read_front_matter(page.text, lines)

    def address(name: str | None, style: Literal["wiki", "markdown"], anchor: str) -> str | None:
        path = page.path if anchor.startswith("#") else None
        if name:
            link = Link(name, style, "link", "", 0)
            candidates = page_queries.pages_with_keys(index, link_keys(link, page.path))
            path = resolve(link, page.path, candidates)
        heading = quote(unquote(anchor.partition("#")[2].partition("|")[0]), safe="")
        return path and f"#/page/{quote(path, safe='')}" + f"/{heading}" * bool(heading)

    def rendered(tokens: list[Token]) -> str:
        for token in tokens:
            token.attrs.pop("style", None)  # The content security policy allows none.
            if token.map and token.nesting >= 0:
                token.attrs["data-line"] = token.map[0] + 1
            if token.children:
                token.children = list(_inline(token.children, address, dialect))
        return str(_parser().renderer.render(tokens, _parser().options, {}))

    is_plain = page.path.lower().endswith((".pdf", ".txt"))
    body = _parser().parse("\n" * matter.body_line + "\n".join(lines[matter.body_line :]))
    if body and body[0].tag == "h1" and fold_case(body[1].content) == fold_case(page.title):
        body = body[3:]
    shown = (p for p in matter.properties if p.key != "title" and not p.key.startswith("wikimem"))
    rows = "".join(
        f"<dt>{escape(key)}</dt>"
        f"<dd>{rendered(_parser().parseInline(', '.join(item.value for item in items)))}</dd>"
        for key, items in groupby(shown, lambda item: item.key)
    )
    return f"<dl>{rows}</dl>" * bool(rows) + (
        "".join(_plain(lines)) if is_plain else rendered(body)
    )


def _plain(lines: Sequence[str]) -> Iterator[str]:
    return (f'<p data-line="{n}">{escape(line)}</p>' for n, line in enumerate(lines, 1) if line)


def _inline(tokens: Sequence[Token], address: _Address, dialect: Dialect) -> Iterator[Token]:
    """Replace each link, picture and text with HTML that is safe."""
    closer = ""
    for place, token in enumerate(tokens):
        if token.type == "wikilink":
            name, label = wiki_target(token.content, dialect)
            opener, end = _anchor(address(name, "wiki", token.content))
            yield _html(opener + escape(label or token.content) + end)
        elif token.type == "link_open":
            href = str(token.attrs["href"])
            known = (
                href if _OUTSIDE.match(href) else address(markdown_target(href), "markdown", href)
            )
            opener, closer = _anchor(known)
            yield _html(opener)
        elif token.type == "link_close":
            yield _html(closer)
        elif token.type == "image":
            yield _html(f'<span class="picture">{escape(token.content) or "…"}</span>')
        elif token.type == "text":
            text = _UNSEEN.sub("", token.content)
            text = "<br>" * bool(place and _FIELD.match(text)) + text
            text = _BOXES.get(text[:4], text[:4]) + text[4:] if place == 0 else text
            yield _html("<br>".join(map(escape, re.split(r"<br ?/?>", text))))
        else:
            yield token


def _anchor(href: str | None) -> tuple[str, str]:
    if not href:
        return '<span class="unwritten">', "</span>"
    away = ' target="_blank" rel="noopener noreferrer"' * (not href.startswith("#"))
    return f'<a href="{escape(href)}"{away}>', "</a>"


def _html(text: str) -> Token:
    return Token("html_inline", "", 0, content=text)


def _wikilink(state: StateInline, silent: bool) -> bool:
    if silent or not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    state.push("wikilink", "", 0).content, state.pos = found[1], found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"maxNesting": 20})
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    return parser
