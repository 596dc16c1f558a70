"""What a note becomes once it is read: a page of passages, with their links."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from wikimem.vault.entry_format import Entry


@dataclass(frozen=True, slots=True)
class Link:
    """A written link to another note, not yet resolved."""

    target: str
    """The name or path, decoded, without heading, block or label."""
    style: Literal["wiki", "markdown"]
    relation: str
    """``link``, ``embed``, or the key of the property, field or bullet that holds the link."""
    label: str
    """The words that a reader sees."""
    offset: int
    """Where the label starts in the passage's ``plain`` text."""


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of a page that follows its headings and blocks."""

    heading: tuple[str, ...]
    """The trail of headings above it, without the one that is the page's title."""
    lines: tuple[int, int]
    """Its first and last line in the file, counted from 1."""
    text: str
    """Its Markdown, as written."""
    plain: str
    """What a reader sees, without markup, one block a line. This is searched and embedded."""
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()
    entry: "Entry | None" = None
    """On a memory page, the fact, turn or step that it is."""


@dataclass(frozen=True, slots=True)
class Page:
    """One note. It has at least one passage, which may be empty."""

    path: str
    title: str
    aliases: tuple[str, ...]
    tags: tuple[str, ...]
    """The tags of its front matter and of all its passages."""
    properties: Mapping[str, tuple[str, ...]]
    """Its front matter and page properties, with every value as text."""
    passages: tuple[Passage, ...]
    warnings: tuple[str, ...] = ()
    kind: str = ""
    """The kind of memory page. Empty for the user's own notes."""
    archived: bool = False
    loose_lines: tuple[tuple[int, str], ...] = ()
    """The numbered lines of a note that no passage holds, such as a `url` property."""
    scope: str = ""
    """The key of the scope that a memory page belongs to, if any."""


@dataclass(frozen=True, slots=True)
class SkippedFile:
    """A file that looked like a note and was not indexed."""

    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class Span:
    """The visible text of some Markdown, with its links in order and its tags."""

    plain: str = ""
    links: tuple[Link, ...] = ()
    tags: tuple[str, ...] = ()

    def cut(self, start: int, end: int) -> "Span":
        """Return a part, without white space at its ends. Neither end may fall inside a label."""
        part = self.plain[start:end]
        plain = part.strip()
        shift = start + len(part) - len(part.lstrip())
        links = tuple(_moved(link, -shift) for link in self.links if start <= link.offset < end)
        # A tag that does not appear in the text stays with the first part.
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
