"""Updates the derived pages, which are the summaries and the profile, without undoing an edit.

A line's id is a *key*, which says what the line is for, and then a checksum of its text, which
shows whether a person has edited it. A ledger of earlier runs shows which lines they deleted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import takewhile

from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot
from wikimem.memory.ids import seal
from wikimem.memory.ledger import Ledger
from wikimem.memory.pages import PageLocation, PageTransaction
from wikimem.reports import Action
from wikimem.text.secrets import holds_secret
from wikimem.text.sentences import one_line
from wikimem.vault.entry_format import Entry, format_entry, markdown
from wikimem.vault.memory_page import MemoryPage


@dataclass(frozen=True, slots=True)
class DerivedLine:
    """A line that a summary or the profile should have."""

    purpose: str
    """Identifies the line from run to run, however its text changes."""
    text: str
    sources: Sequence[LocatedEntry]
    heading: str = ""
    fields: tuple[tuple[str, str], ...] = ()

    def entry(self, pages: PageTransaction, place: PageLocation) -> Entry:
        """Convert it to an entry of a page, dated by its newest source."""
        dates = [located.entry.date for located in self.sources if located.entry.date]
        day = datetime.combine(max(dates), time.min) if dates else None
        links = " ".join(dict.fromkeys(located.link for located in self.sources))
        text = one_line(self.text)
        name = pages.new_id(f"{place.name}\n{self.purpose}") + seal(markdown(Entry("", text)))
        verbatim = [("verbatim", "true")] * (Entry("", text).plain != text)
        return Entry(name, text, day, "", (*self.fields, *verbatim, ("from", links)), self.heading)


@dataclass(frozen=True, slots=True)
class DerivedPageEditor:
    """Edits derived pages within one transaction."""

    transaction: PageTransaction
    snapshot: MemorySnapshot
    ledger: Ledger

    def update(self, place: PageLocation, lines: Sequence[DerivedLine]) -> Iterator[Action]:
        """Make a page hold these lines, but leave what a person has edited or deleted."""
        page = page_at(self.transaction, place)
        present = {line_key(entry.id): entry for entry in page.entries} if page else {}
        wanted = {}
        for line in (each for each in lines if not holds_secret(each.text)):
            key = line_key((entry := line.entry(self.transaction, place)).id)
            if key in present or not self._was_deleted(key, is_page_there=page is not None):
                wanted[key] = entry
                self.ledger.lines[key] = [located.stamp for located in line.sources]
        new = [entry for key, entry in wanted.items() if key not in present]
        path = page.path if page else self.transaction.create(place, new) if new else ""
        if page and new:
            self.transaction.rewrite(path, _with_entries(page, new))
        yield from (Action("write", e.id, path, e.plain, f"new in the {place.kind}") for e in new)
        revised: dict[str, Entry | None] = {}
        for key, old in present.items():
            if is_unedited(old) and old != wanted.get(key) and not self.is_valid_llm_line(old):
                revised[old.id] = wanted.get(key)
                yield self._revision(path, old, wanted.get(key))
        self.transaction.revise(path, revised)

    def note_forgotten(self) -> None:
        """Count the lines that `forget` moved to the archive as deleted."""
        for page in self.transaction.pages("summary", "profile", archived=True):
            self.ledger.deleted.update(line_key(entry.id) for entry in page.entries)

    def _was_deleted(self, key: str, *, is_page_there: bool) -> bool:
        """Tell whether a person deleted a line, rather than its whole page or a source."""
        if (stamps := self.ledger.lines.pop(key, None)) is not None and is_page_there:
            sources = (self.snapshot.by_id.get(line_key(stamp)) for stamp in stamps)
            if [located and located.stamp for located in sources] == stamps:
                self.ledger.deleted.add(key)
        return key in self.ledger.deleted

    def is_valid_llm_line(self, entry: Entry) -> bool:
        """Tell whether an LLM wrote a line whose sources hold. It cannot be remade, so it stays."""
        return bool(entry.get("model")) and self._has_valid_sources(entry)

    def _has_valid_sources(self, entry: Entry) -> bool:
        return all(map(self.snapshot.is_valid, LocatedEntry("", entry).sources))

    def _revision(self, path: str, old: Entry, new: Entry | None) -> Action:
        if new is not None:
            return Action("write", new.id, path, new.plain, "its sources changed")
        self.ledger.lines.pop(line_key(old.id), None)
        why = (
            "other lines say more"
            if self._has_valid_sources(old)
            else "its source is replaced or gone"
        )
        return Action("remove", old.id, path, old.plain, why)


def page_at(transaction: PageTransaction, place: PageLocation) -> MemoryPage | None:
    """Find the derived page at a location. A note of the user's may have taken its first name."""

    def is_taken(path: str) -> bool:
        return transaction.page(path) is not None or (transaction.root / path).exists()

    pages = map(transaction.page, takewhile(is_taken, place.paths(transaction.folder)))
    return next((page for page in pages if page and page.kind == place.kind), None)


def is_unedited(entry: Entry) -> bool:
    """Tell whether an entry is a derived line that nobody has edited."""
    return bool(entry.get("from")) and entry.id.endswith(seal(markdown(entry)))


def line_key(line_id: str) -> str:
    """Strip the checksum from a line's id or a stamp."""
    return line_id.rpartition("-")[0] or line_id


def _with_entries(page: MemoryPage, entries: Sequence[Entry]) -> list[str]:
    """Put each entry at the end of its heading's list."""
    ends = {line[3:].strip(): at + 2 for at, line in enumerate(page.lines) if line[:3] == "## "}
    ends |= {entry.heading: entry.lines[1] for entry in page.entries}
    lines, last = list(page.lines), []
    groups: dict[str, list[str]] = {}
    for entry in entries:
        groups.setdefault(entry.heading, []).extend(format_entry(entry))
    for heading in [heading for heading in groups if heading not in ends]:
        last += ["", *([f"## {heading}", ""] if heading else []), *groups.pop(heading)]
    for heading in sorted(groups, key=ends.__getitem__, reverse=True):
        lines[ends[heading] : ends[heading]] = groups[heading]
    return ["\n".join(lines).rstrip("\n"), *last, ""]
