"""Naming a link after the field or bullet that holds it."""

import re
from bisect import bisect_left
from dataclasses import replace

from wikimem.vault.span import Span

_KEY = r"(?P<key>\w[\w ./-]{0,59}?) ?(?P<colons>::)(?=\s|$)"
_FIELD = re.compile(rf"^{_KEY}|(?<=\[){_KEY.replace('?P<', '?P<square_')}"
                    rf"|(?<=\(){_KEY.replace('?P<', '?P<round_')}", re.MULTILINE)  # fmt: skip
_FIELD_ENDS = {"": "\n", "square_": "]", "round_": ")"}

# "- part_of [[x]]", '- "grows near" [[x]]' and "- designer: [[x]]", but not "- prune [[x]]".
_BULLET_KEY = re.compile(
    r'(?:([^\W_]+(?:_[^\W_]+)+):?|"([^"]+)"|(\w[\w-]*(?: [\w-]+){0,2})[:：]) ?'
)
_BULLET_VERB = re.compile(r"(\w[\w-]*(?: [\w-]+){0,2}) ")
_BULLET_TAIL = re.compile(r"[.。]?$| ?[(（—–,，、;]| - | and ")
_MAX_KEY = 60


def with_relation(span: Span, key: str) -> Span:
    """Give every link of a span the relation ``key``."""
    relation = key.strip().lower()[:_MAX_KEY] or "link"
    return replace(span, links=tuple(replace(link, relation=relation) for link in span.links))


def with_fields(span: Span) -> Span:
    """Read ``key:: value`` fields, whole lines and bracketed, and show them as ``key: value``."""
    if "::" not in span.plain:
        return span
    plain, links = span.plain, list(span.links)
    starts = [link.offset for link in links]
    dropped: list[int] = []
    fields = list(_FIELD.finditer(plain))
    for field, following in zip(fields, [*fields[1:], None], strict=False):
        form = (field.lastgroup or "").removesuffix("colons")
        colon = field.end() - 1
        first = bisect_left(starts, colon + 1)
        if first and starts[first - 1] + len(links[first - 1].label) > colon:
            continue
        dropped.append(colon)
        position, limit = colon, following.start() if following else len(plain)
        for index in range(first, bisect_left(starts, limit)):
            if _FIELD_ENDS[form] in plain[position : starts[index]]:
                break
            links[index] = replace(links[index], relation=field[f"{form}key"].lower())
            position = starts[index] + len(links[index].label)
    edges = zip([-1, *dropped], [*dropped, len(plain)], strict=True)
    moved = (
        replace(link, offset=link.offset - bisect_left(dropped, link.offset)) for link in links
    )
    return Span("".join(plain[start + 1 : end] for start, end in edges), tuple(moved), span.tags)


def with_bullet_key(span: Span, heading: str) -> Span:
    """Read a list item that is a key and then links. Under "Relations", any short phrase is one."""
    if not span.links or span.links[0].relation != "link" or span.links[0].offset > _MAX_KEY:
        return span
    first = span.links[0]
    lead = span.plain[: first.offset]
    key = _BULLET_KEY.fullmatch(lead)
    if not key and heading.lower() == "relations":
        key = _BULLET_VERB.fullmatch(lead)
    if not key or not _BULLET_TAIL.match(span.plain, first.offset + len(first.label)):
        return span
    count, end = 0, first.offset
    for link in span.links:
        if span.plain[end : link.offset].strip(" ,，、;") not in ("", "and"):
            break
        count, end = count + 1, link.offset + len(link.label)
    named = with_relation(Span(links=span.links[:count]), key[key.lastindex or 0])
    return replace(span, links=named.links + span.links[count:])
