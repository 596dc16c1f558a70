"""`memories`: the facts, read from their pages."""

from dataclasses import dataclass
from datetime import datetime

from wikimem.memory.facts.cards import Card, repeats
from wikimem.memory.facts.evidence import stale_ids
from wikimem.memory.facts.subjects import names, subject_key
from wikimem.memory.ids import linked_ids
from wikimem.memory.shelf import Shelf
from wikimem.text.dates import spell
from wikimem.vault.entries import Entry
from wikimem.vault.memory_page import MemoryPage


@dataclass(frozen=True, slots=True)
class Fact:
    """A stored fact, or another entry that was forgotten or restored."""

    id: str
    text: str
    about: str
    date: str | None
    state: str
    """`current`, `upcoming` or `stale`, or in the archive `replaced`, `merged`, `faded` or
    `forgotten`."""
    path: str
    until: str | None
    seen: tuple[str, ...]
    """The dates of its repeats."""
    pinned: bool
    term: str
    """`short` for a fact drawn from turns and not yet used, else `long`."""
    rivals: tuple[str, ...]
    """The ids of facts that may be other values of the same thing."""

    @classmethod
    def of(cls, page: MemoryPage, entry: Entry, *, is_stale: bool = False) -> "Fact":
        """Describe an entry as it stands now."""
        card, now = Card.of(page, entry), datetime.now()
        state = "upcoming" if card.start > now else "stale" if is_stale else "current"
        return cls(
            entry.id,
            entry.plain,
            card.subject,
            card.date or None,
            card.archived or ("replaced" if card.end <= now else state),
            page.path,
            card.until or None,
            tuple(map(spell, repeats(entry.get("seen")))),
            entry.get("pinned").lower() == "true",
            entry.get("term") or "long",
            tuple(linked_ids(entry.get("rivals"))),
        )


def facts(shelf: Shelf, about: str | None, archived: bool) -> tuple[Fact, ...]:
    """List facts by subject and date. With `about`, those of that subject or that name it."""
    pages = shelf.look().pages("facts", archived=None if archived else False)
    stale = stale_ids(shelf.engine, (entry for page in pages for entry in page.entries))
    found = (Fact.of(page, e, is_stale=e.id in stale) for page in pages for e in page.entries)
    shown = (fact for fact in found if archived or fact.state != "replaced")
    wanted = (fact for fact in shown if not about or _is_about(fact, about))
    return tuple(sorted(wanted, key=lambda fact: (subject_key(fact.about), fact.date or "")))


def _is_about(fact: Fact, name: str) -> bool:
    if subject_key(fact.about) == subject_key(name):
        return True
    return subject_key(name) != "user" and names(f"{fact.about} {fact.text}", name)
