"""The passages of a memory page: one for each entry."""

from collections.abc import Iterator
from dataclasses import replace

from wikimem.vault.blocks import Body
from wikimem.vault.entries import Entry, markdown
from wikimem.vault.inline import Inline
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.page import Link, Passage
from wikimem.vault.passages import Source, passages


def entry_passages(page: MemoryPage, title: str) -> list[Passage]:
    """Give the entries, and any prose between them, in the order of the page."""
    text = "\n".join(page.prose())
    body = Body(text, "obsidian")
    found = [_passage(entry, body.inline) for entry in page.entries]
    if text.strip():
        found += passages(body.blocks(0), title, Source(text, body.starts))
    return sorted(found, key=lambda passage: passage.lines)


def _passage(entry: Entry, inline: Inline) -> Passage:
    text = markdown(entry)
    span = inline.read(text)
    links = (*_field_links(entry, inline), *span.links)
    heading = (entry.heading,) if entry.heading else ()
    return Passage(heading, entry.lines, text, span.plain or entry.plain, links, span.tags, entry)


def _field_links(entry: Entry, inline: Inline) -> Iterator[Link]:
    """A field's words are bookkeeping, but its links join the entry to its sources."""
    for key, value in entry.fields:
        if "[[" in value:
            for link in inline.read(value).links:
                yield replace(link, relation=key, label="", offset=0)
