"""What a page's properties mean: its names and tags, and the values worth searching."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from wikimem.vault import logseq
from wikimem.vault.blocks import Block, Body
from wikimem.vault.discovery import Dialect
from wikimem.vault.frontmatter import Property
from wikimem.vault.inline import printable
from wikimem.vault.limits import MAX_NAME
from wikimem.vault.relations import with_relation
from wikimem.vault.span import Span, join

_ALIAS_KEYS = ("alias", "aliases")
_TAG_KEYS = ("tag", "tags")

# Keys for programs: identifiers, file dates, and the settings of editors and site generators.
_UNSEARCHED_KEY = re.compile(
    r"title|(?:.*[._-])?(?:id|uid|uuid|guid|key|hash|url|slug)|date|time|timestamps?|lastmod"
    r"|(?:date[ _-]?)?(?:created|updated|modified|published)(?:[ _-]?(?:at|on|date|time))?"
    r"|last[ _-].*|permalink|layout|template(?:id)?|css.*|nav_.*|sidebar.*|weight|order|toc|draft"
    r"|publish|color|banner.*|cover|image|(?:pods|config|hide|search)(?:\..*)?|airtableid"
    r"|(?:excalidraw|kanban)-.*|sr-.*|dg-.*"
)
_LOGSEQ_KEY = re.compile(logseq.BOOKKEEPING)
_UNSEARCHED_VALUE = re.compile(
    r"true|false|yes|no|none|\d{9,}|[0-9a-f-]{24,}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.+Z -]*"
    r"|(?:[~.]*/|[\w.-]+/).*\.(?:md|pdf|png|jpe?g|svg|json|ya?ml|txt|html?)"
    r"|[\w.-]+\.(?:md|pdf|png|jpe?g|svg|json|ya?ml|txt|html?)|[~.]*/\S*",
    re.IGNORECASE,
)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]")
_FIGURE = re.compile(r"[\d\s.,:/+-]*")
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{|\$FOAM_")


def title_of(properties: Sequence[Property]) -> str:
    """Return the title that the properties give, or an empty string."""
    titles = (_WIKILINK.sub(r"\1", _one_line(value)) for value in _values(properties, ("title",)))
    return next((title for title in titles if title.strip()), "")


def aliases_of(properties: Sequence[Property]) -> tuple[str, ...]:
    """Return the page's other names. A list's items are whole, and a lone value has commas."""
    values = _values(properties, _ALIAS_KEYS)
    if _is_lone(properties, _ALIAS_KEYS):
        values = logseq.names(values[0])
    names = (_one_line(value.removeprefix("[[").removesuffix("]]")) for value in values)
    return tuple(dict.fromkeys(filter(None, names)))


def tags_of(properties: Sequence[Property], dialect: Dialect) -> tuple[str, ...]:
    """Return the tags, without their ``#``. Outside Logseq, ``tags: a b`` is two of them."""
    values = _values(properties, _TAG_KEYS)
    if dialect != "logseq" and _is_lone(properties, _TAG_KEYS) and not {",", "["} & set(values[0]):
        values = values[0].split()
    names = (name for value in values for name in logseq.names(value))
    return tuple(dict.fromkeys(filter(None, map(_one_line, names))))


def is_dendron(properties: Sequence[Property]) -> bool:
    """Tell a Dendron note by the keys that Dendron gives every note."""
    values = {item.key: item.value for item in properties}
    return "id" in values and "desc" in values and values.get("created", "").isdigit()


def searchable(properties: Sequence[Property], title: str, body: Body) -> list[Block]:
    """Return a ``key: value`` block for each property that a person might search for."""
    blocks = []
    has_words = False
    for (key, first), group in groupby(properties, lambda item: (item.key, item.lines[0])):
        items = list(group)
        values = join(_shown(key.lower(), items, title, body), ", ")
        if values.plain:
            has_words = has_words or bool(values.links) or not _FIGURE.fullmatch(values.plain)
            span = join([Span(_one_line(key)), values], ": ")
            end = body.starts[items[-1].lines[1] + 1] - 1
            blocks.append(Block("prose", span, body.starts[first], end))
    # Figures and dates alone would make a passage that matches nothing well.
    return blocks if has_words else []


def _shown(key: str, items: list[Property], title: str, body: Body) -> Iterator[Span]:
    if key in _ALIAS_KEYS:
        yield from map(Span, aliases_of(items))
    elif key in _TAG_KEYS and body.dialect == "logseq":
        for item in items:
            yield with_relation(body.inline.read(logseq.as_tag_links(item.value)), key)
    elif key != "title":
        hidden = _UNSEARCHED_KEY.fullmatch(key) or (
            body.dialect == "logseq" and _LOGSEQ_KEY.fullmatch(key)
        )
        for item in items:
            span = body.inline.read(item.value.replace("\n", " "))
            if span.links:
                yield with_relation(span, key)
            elif not (hidden or span.plain == title or _is_for_programs(span.plain)):
                yield Span(span.plain)


def _is_for_programs(value: str) -> bool:
    return len(value) <= MAX_NAME and _UNSEARCHED_VALUE.fullmatch(value) is not None


def _values(properties: Sequence[Property], keys: tuple[str, ...]) -> list[str]:
    values = (item.value for item in properties if item.key.lower() in keys)
    return [value for value in values if value and not _PLACEHOLDER.search(value)]


def _is_lone(properties: Sequence[Property], keys: tuple[str, ...]) -> bool:
    in_list = any(item.is_item for item in properties if item.key.lower() in keys)
    return not in_list and len(_values(properties, keys)) == 1


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())[:MAX_NAME].rstrip()
