"""The record of a stored fact, and readers for the fields of its entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.memory.facts.subjects import USER, with_subject
from wikimem.memory.visibility import precedence, stale_conclusions
from wikimem.text.dates import format_time, start_or_now
from wikimem.vault.entry_format import Entry, markdown, read_entries
from wikimem.vault.memory_page import MemoryPage

FACTS_SUFFIX = " (facts)"
"""Ends the name and the title of a subject's page, so that neither shadows a page of the user's."""


@dataclass(frozen=True, slots=True)
class FactRecord:
    """A stored fact. Times and links are spelt as on the page, and what is unknown is empty."""

    path: str
    id: str
    subject: str
    line: str
    """The text as Markdown."""
    date: str
    until: str
    archived: str
    """Why it is in the archive, if it is."""
    by: str
    """A link to the fact that replaced it."""

    @classmethod
    def of(cls, page: MemoryPage, entry: Entry) -> "FactRecord":
        """Make the record of an entry on a page. It equals the one that is read from the index."""
        times = format_time(entry.date) if entry.date else "", entry.get("until")
        named = page.path, entry.id, subject_of(page), markdown(entry)
        return cls(*named, *times, why_archived(page, entry), entry.get("by"))

    @property
    def plain(self) -> str:
        """The text as it was given."""
        return _plain(self.line)

    @property
    def sentence(self) -> str:
        """The text, with its subject put in if it has none."""
        return with_subject(self.plain, self.subject)

    @property
    def statement(self) -> str:
        """The text for the router, to which a text with no subject is about the user."""
        return self.plain if self.subject == USER else self.sentence

    @property
    def start(self) -> datetime:
        """When it became true. A fact that a person typed with no date always was."""
        return read_moment(self.date) or datetime.min

    @property
    def end(self) -> datetime:
        """When it stops being true."""
        return read_moment(self.until) or datetime.max

    @property
    def is_comparable(self) -> bool:
        """Whether a new fact can repeat or change it. The forgotten and merged are left alone."""
        return self.archived in ("", "faded") or (self.archived == "replaced" and bool(self.until))


@lru_cache(maxsize=1 << 12)
def _plain(line: str) -> str:
    """Strip a line's markup. It is given an id, or a text that ends like one would lose its end."""
    return next(read_entries([f"- {line} ^id"], 0, "")).plain


def subject_of(page: MemoryPage) -> str:
    """Say what a page of facts is about."""
    stem = page.path.rpartition("/")[2].rpartition(".")[0]
    return page.get("about") or page.get("title") or stem


def why_archived(page: MemoryPage, entry: Entry) -> str:
    """Give the reason why an entry is in the archive, or an empty string."""
    return (entry.get("reason") or "forgotten") if page.archived else ""


def version_rank(copy: tuple[MemoryPage, Entry]) -> tuple[tuple[int, int], float, int]:
    """Rank the versions of one entry: by their state, the earlier end, and the longer text."""
    page, entry = copy
    left = datetime.max - (read_moment(entry.get("until")) or datetime.max)
    state = precedence(entry.get("restored"), why_archived(page, entry))
    return state, left.total_seconds(), len(entry.text)


@lru_cache(maxsize=1 << 12)
def read_moment(text: str) -> datetime | None:
    """Read the time in a field, which a person may have edited into anything."""
    try:
        return start_or_now(text) if text.strip() else None
    except WikimemError:
        return None


def seen_dates(seen: str) -> list[datetime]:
    """Read the field `seen`: the times at which a fact was stated again, in order."""
    return sorted(filter(None, map(read_moment, seen.split(","))))


def stale_ids(engine: Engine, entries: Iterable[Entry]) -> set[str]:
    """Pick the conclusions whose evidence has changed or gone."""
    evidence = {entry.id: field for entry in entries if (field := entry.get("evidence"))}
    if not evidence:
        return set()
    engine.ensure_index()
    return engine.read(lambda index: stale_conclusions(index, evidence), refresh=True)
