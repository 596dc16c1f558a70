"""Takes an entry out of the memory pages, with all that it came from, led to or is quoted in."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from wikimem.memory.change import Change
from wikimem.memory.facts.cards import SUFFIX
from wikimem.memory.facts.wording import Wording
from wikimem.memory.ids import linked_ids
from wikimem.memory.places import Place
from wikimem.vault.entries import Entry
from wikimem.vault.memory_page import MemoryPage

_LINK = re.compile(r"\[\[([^\[\]|#]*)[^\[\]]*\]\]")
_NAMELESS = "Untitled"


def is_stated(page: MemoryPage, entry: Entry) -> bool:
    """Tell a fact in its own right from a conclusion, a turn or a line of a summary."""
    return page.kind == "facts" and not entry.get("evidence")


def doomed(pages: Sequence[MemoryPage], target: str, wording: Wording) -> set[str]:
    """Give the ids of the entries that have to go with the target, and its own."""
    entries = [(page, entry) for page in pages for entry in page.entries]
    ids = {target} | {entry.id for page, entry in entries if _carries(page, entry, wording)}
    facts = (entry for page, entry in entries if entry.id in ids and is_stated(page, entry))
    sources = {source for entry in facts for source in linked_ids(entry.get("from"))}
    ids |= sources & {entry.id for page, entry in entries if page.kind == "conversation"}
    while True:
        losing = {page.path.removesuffix(".md") for page, entry in entries if entry.id in ids}
        derived = {
            entry.id
            for page, entry in entries
            if entry.id not in ids and _is_derived(page, entry, target, ids, losing, wording)
        }
        if not derived:
            return ids
        ids |= derived


def erase(change: Change, ids: Collection[str], wording: Wording) -> None:
    """Remove these entries, the links to them, and the text wherever else a page has it."""
    for page in change.pages(archived=None):
        for entry in page.entries:
            if entry.id in ids:
                change.remove(page.path, entry.id)
            elif (cleaned := _without_links(entry, ids, wording)) != entry:
                change.put(page.path, cleaned)
    for page in change.pages(archived=None):
        _clean_around_entries(change, page, wording)


def _carries(page: MemoryPage, entry: Entry, wording: Wording) -> bool:
    if is_stated(page, entry):
        return wording.equals(entry.plain) or wording.is_quoted_in(entry.text)
    return wording.is_told_in(f"{entry.speaker}\n{entry.text}")


def _is_derived(
    page: MemoryPage,
    entry: Entry,
    target: str,
    ids: set[str],
    losing: set[str],
    wording: Wording,
) -> bool:
    """Another fact from the same turn says something else, and stays unless that turn is meant."""
    sources = set(linked_ids(entry.get("from")))
    if is_stated(page, entry):
        return sources == {target}
    whole_pages = {found[1] for found in _LINK.finditer(entry.get("from")) if "#^" not in found[0]}
    return bool(sources & ids or (whole_pages & losing and wording.share_in(entry.text)))


def _without_links(entry: Entry, ids: Collection[str], wording: Wording) -> Entry:
    def unlinked(found: re.Match[str]) -> str:
        is_gone = any(name in ids for name in linked_ids(found[0]))
        return "" if is_gone or wording.is_told_in(found[1]) else found[0]

    values = ((key, _LINK.sub(unlinked, value).strip(" ,"), value) for key, value in entry.fields)
    kept = ((key, new) for key, new, old in values if new or not old)
    return replace(entry, fields=tuple(f for f in kept if not wording.is_told_in(f[1])))


def _clean_around_entries(change: Change, page: MemoryPage, wording: Wording) -> None:
    """Drop headings and a person's lines that carry the text. Rename a page whose name does."""
    start = page.matter.body_line
    inside = {line for entry in page.entries for line in range(entry.lines[0], entry.lines[1] + 1)}
    body = [
        line
        for number, line in enumerate(page.lines[start:], start + 1)
        if number in inside or not wording.is_told_in(line)
    ]
    head = list(page.lines[:start])
    if not any(map(wording.is_told_in, (page.path.rpartition("/")[2], *head[1:]))):
        if len(head) + len(body) < len(page.lines):
            change.rewrite(page.path, head + body)
        return
    kept = tuple(
        (item.key, _NAMELESS if wording.is_told_in(item.value) else item.value)
        for item in page.matter.properties
        if item.key not in ("wikimem", "wikimem-format", "archive", "title")
        and not wording.is_told_in(item.key)
    )
    old, nameless = Place.of(page), _NAMELESS + SUFFIX * (page.kind == "facts")
    name, title = (nameless if wording.is_told_in(t) else t for t in (old.name, old.title))
    place = Place(page.kind, name, title, kept, page.archived)
    change.rewrite(page.path, None)
    change.rewrite(change.create(place, []), place.front_matter() + body)
