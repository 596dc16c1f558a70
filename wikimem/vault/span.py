"""Plain text together with the links that point into it."""

from collections.abc import Iterable
from dataclasses import dataclass

from wikimem.vault.page import Link


@dataclass(frozen=True, slots=True)
class Span:
    """What a reader sees of some Markdown. Its links are in order."""

    plain: str = ""
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()

    def cut(self, start: int, end: int) -> "Span":
        """Return a part, without white space at its ends. Neither end may fall inside a label."""
        part = self.plain[start:end]
        plain = part.strip()
        shift = start + len(part) - len(part.lstrip())
        links = tuple(_moved(link, -shift) for link in self.links if start <= link.offset < end)
        # A tag that the whole does not spell out stays with its first part.
        tags = (tag for tag in self.tags if tag in plain or (not start and tag not in self.plain))
        return Span(plain, links, tuple(tags))


def join(spans: Iterable[Span], separator: str) -> Span:
    """Put spans end to end, leaving out the empty ones."""
    parts: list[str] = []
    links: list[Link] = []
    tags: list[str] = []
    offset = 0
    for span in spans:
        tags += span.tags
        if span.plain:
            links += (_moved(link, offset) for link in span.links) if offset else span.links
            parts.append(span.plain)
            offset += len(span.plain) + len(separator)
    return Span(separator.join(parts), tuple(links), tuple(dict.fromkeys(tags)))


def _moved(link: Link, by: int) -> Link:
    return Link(link.target, link.style, link.relation, link.label, link.offset + by)
