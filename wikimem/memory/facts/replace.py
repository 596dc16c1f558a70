"""Decides which stored facts a new one repeats or replaces, and files it at its place in time.

Each entry holds from its date until its `until`. A value that comes back is a new entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from wikimem.memory.adapters import AdaptedModel
from wikimem.memory.facts.fact_index import FactQuery
from wikimem.memory.facts.records import FactRecord, read_moment, seen_dates
from wikimem.memory.ids import linked_ids, new_id
from wikimem.memory.pages import PageLocation, PageTransaction, link, with_archive_fields
from wikimem.memory.router.decide import Router, Routing
from wikimem.reports import Decider
from wikimem.text.dates import format_time
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_MAX_SEEN = 24
"""Dates of repeats that a fact keeps. Beyond it, those closest to their neighbours go."""
_MAX_RIVALS = 4
"""The limit on the rivals that a new fact links to."""


@dataclass(frozen=True, slots=True)
class FactRelations:
    """The stored facts that a new one repeats, changes or may rival."""

    same: tuple[FactRecord, ...]
    changed: tuple[FactRecord, ...]
    doubtful: tuple[FactRecord, ...]
    """Those that it may change. They stay current, and become its rivals."""
    reason: str
    decided_by: Decider

    @property
    def records(self) -> tuple[FactRecord, ...]:
        """All the facts that it names."""
        return self.same + self.changed + self.doubtful

    def keeping(self, records: Sequence[FactRecord]) -> "FactRelations":
        """Keep some of the changed facts current, as rivals."""
        if not records:
            return self
        changed = tuple(record for record in self.changed if record not in records)
        kept = "it clashes with a fact that may hold as well, so both are kept"
        reason = self.reason if self.same or changed else kept
        return replace(self, changed=changed, doubtful=(*records, *self.doubtful), reason=reason)

    def without(self, records: Sequence[FactRecord]) -> "FactRelations":
        """Leave out facts whose relation the caller has settled."""
        ids = {record.id for record in records}
        same, changed, doubtful = (
            tuple(record for record in part if record.id not in ids)
            for part in (self.same, self.changed, self.doubtful)
        )
        return replace(self, same=same, changed=changed, doubtful=doubtful)

    def forced(self) -> "FactRelations":
        """Keep the fact whatever is stored, and hide nothing."""
        return FactRelations((), (), self.changed + self.doubtful, "stored by force", "rule")


@dataclass(frozen=True, slots=True)
class FiledEntry:
    """An entry, and the page that has it."""

    path: str
    entry: Entry

    @property
    def link(self) -> str:
        """A link to it."""
        return link(self.path, self.entry.id)


@dataclass(frozen=True, slots=True)
class Placement:
    """Where a fact went, and what it did."""

    filed: FiledEntry
    is_repeat: bool
    replaces: tuple[str, ...]
    """The ids of the facts that were current, and that it ends."""


@dataclass(frozen=True, slots=True)
class FactComparer:
    """Compares facts by the router and, if the user's LLM has learned them, by asking that."""

    router: Router
    adapted: AdaptedModel | None = None

    def compare(
        self, query: FactQuery, holding: Sequence[FactRecord], later: Sequence[FactRecord]
    ) -> FactRelations:
        """Compare a new fact with stored ones. The `later` ones are in order of time."""
        parts = [self._route(query, holding)]
        if later and not parts[0].same:
            parts.append(self._route(query, later))
            # Once it has found a repeat, the router need not say what else the text changes.
            if parts[1].same and (between := later[: min(map(later.index, parts[1].same))]):
                parts.append(self._route(query, between))
        same = tuple(record for part in parts for record in part.same)
        changed = tuple(record for part in parts for record in part.changed)
        doubtful = tuple(record for part in parts for record in part.doubtful)
        # A value that came just before or after a rival is a rival too.
        chained = tuple(a for a in doubtful if any(_are_chained(a, b) for b in changed))
        doubtful = tuple(record for record in doubtful if record not in chained)
        decisive = next((part for part in parts if part.same or part.changed), parts[0])
        return replace(decisive, same=same, changed=changed + chained, doubtful=doubtful)

    def _route(self, query: FactQuery, records: Sequence[FactRecord]) -> FactRelations:
        text = query.sentence
        others = [at for at, record in enumerate(records) if not query.is_related(record)]
        routing = self.router.route(text, [record.statement for record in records], others)
        if self.adapted and routing.doubtful and not (routing.same or routing.changed):
            recognition = self.adapted.recognise(text, [records[at] for at in routing.doubtful])
            routing = (
                _recognised(routing, recognition.position, recognition.agrees)
                if recognition
                else routing
            )
        same, changed, doubtful = (
            tuple(records[at] for at in positions)
            for positions in (routing.same, routing.changed, routing.doubtful)
        )
        relations = FactRelations(same, changed, doubtful, routing.reason, routing.decided_by)
        if routing.decided_by == "llm":
            return relations
        unrelated = (record for record in changed if not query.is_related(record))
        return relations.keeping([r for r in unrelated if _says_it_of_another(query, r)])


def _says_it_of_another(query: FactQuery, record: FactRecord) -> bool:
    """Tell whether two subjects are given the same words, none of which is a name.

    Nothing then shows that a post has changed hands: two people can both be the goalkeeper.
    """
    said = query.text.removeprefix(query.subject)
    return said == record.plain.removeprefix(record.subject) and said.islower()


def _recognised(routing: Routing, position: int, agrees: bool) -> Routing:
    """Revise a doubtful routing by the fact that the adapted model recited.

    A model that recites another value cannot tell a change from one more value, so both stay.
    """
    if agrees:
        same = routing.doubtful[position : position + 1]
        return Routing(same, (), (), "the adapted model already knows it", "llm")
    reason = "the adapted model has another value for it, so both are kept"
    return replace(routing, reason=reason, decided_by="llm")


def _are_chained(one: FactRecord, other: FactRecord) -> bool:
    """Tell whether either fact replaced the other."""
    return f"#^{one.id}" in other.by or f"#^{other.id}" in one.by


class Timeline:
    """Edits the pages so that a new fact, and those that it ends, each hold for the right time."""

    def __init__(self, pages: PageTransaction, now: datetime) -> None:
        self._pages, self._now = pages, now
        self.touched: set[str] = set()

    def find(self, record: FactRecord) -> Entry | None:
        """Read a fact from its page, if it still matches its record."""
        page = self._pages.page(record.path)
        entry = next((e for e in page.entries if e.id == record.id), None) if page else None
        return entry if page and entry and FactRecord.of(page, entry) == record else None

    def insert(
        self, location: PageLocation, entry: Entry, at: datetime, relations: FactRelations
    ) -> Placement:
        """File a fact that held at a time. `find` must succeed for each of the related records."""
        if holder := next((record for record in relations.same if record.start <= at), None):
            # A repeat hides nothing: a rival that is there too was kept on purpose.
            return Placement(self._repeat(holder, entry, at), True, ())
        ended = [record for record in relations.changed if record.start <= at]
        heads, tails = (
            zip(*(self._split(record, at) for record in ended), strict=True) if ended else ((), ())
        )
        later = [record for record in relations.changed + relations.same if record.start > at]
        following = [*filter(None, tails), *map(self._filed, later)]
        after = min(following, key=lambda filed: filed.entry.date or at, default=None)
        if again := next((c for c in relations.same if after and c.id == after.entry.id), None):
            filed = self._repeat(again, entry, at)
        else:
            rivals = " ".join(link(c.path, c.id) for c in relations.doubtful[:_MAX_RIVALS])
            entry = replace(entry, date=at).with_fields(rivals=rivals)
            filed = self._add(location, _ended(entry, after.entry.date, after) if after else entry)
        for record, head, tail in zip(ended, heads, tails, strict=True):
            if tail:
                self._add(self._location(tail.path), _ended(head, at, filed))
            else:
                self._put(record.path, _ended(head, at, filed))
        current = (record for record, tail in zip(ended, tails, strict=True) if not tail)
        replaces = tuple(record.id for record in current if record.end > self._now)
        return Placement(filed, again is not None, replaces)

    def end(self, records: Sequence[FactRecord], at: datetime, by: Placement) -> Placement:
        """End facts that the caller names. Those that have ended already stay as they are."""
        ended = [r for r in records if r.archived in ("", "faded") and r.id != by.filed.entry.id]
        for record in ended:
            self._put(
                record.path, _ended(self._filed(record).entry, max(at, record.start), by.filed)
            )
        return replace(by, replaces=(*by.replaces, *(record.id for record in ended)))

    def retire(self, records: Sequence[FactRecord]) -> None:
        """Archive facts whose replacement was dated in what was then the future."""
        for record in records:
            if found := self.find(record):
                self._put(record.path, found)

    def _split(self, record: FactRecord, at: datetime) -> tuple[Entry, FiledEntry | None]:
        """Give what is left of a fact before a rival's start, and where it holds again, if it does.

        The later part keeps the id, since it may be the current fact.
        """
        entry = self._filed(record).entry
        seen = seen_dates(entry.get("seen"))
        if not (again := [date for date in seen if at < date < record.end]):
            return entry, None
        tail = replace(entry, date=again[0]).with_fields(seen=_seen_field(again[1:]))
        head = replace(entry, id=new_id(f"{entry.id} {entry.date} {at}"))
        earlier = _seen_field([date for date in seen if date <= at])
        return head.with_fields(seen=earlier), self._put(record.path, tail)

    def _repeat(self, record: FactRecord, new: Entry, at: datetime) -> FiledEntry:
        """Note on a stored fact that it was stated again. One that had faded becomes current."""
        old = self._filed(record).entry
        first, *seen = sorted({*filter(None, [old.date]), *seen_dates(old.get("seen")), at})
        # A fact that a person typed has no date, and is not given a start that it may not have.
        entry = replace(old, date=first) if old.date else old
        entry = entry.with_fields(
            seen=_seen_field(seen if old.date else [first, *seen]),
            pinned=old.get("pinned") or new.get("pinned"),
            term=old.get("term") and new.get("term"),
            category=old.get("category") or new.get("category"),
            stored=new.get("stored") or old.get("stored"),
        )
        if not set(linked_ids(new.get("from"))) <= set(linked_ids(old.get("from"))):
            entry = entry.with_fields(**{"from": f"{old.get('from')} {new.get('from')}".strip()})
        if record.archived != "faded":
            return self._put(record.path, entry)
        location = self._location(record.path)
        self._pages.remove(record.path, record.id)
        self.touched.add(record.path)
        return self._add(location, entry.with_fields(archived="", reason=""))

    def _add(self, location: PageLocation, entry: Entry) -> FiledEntry:
        """Add an entry, straight to the archive if it has ended."""
        if self._is_over(entry):
            location, entry = (
                replace(location, archived=True),
                with_archive_fields(entry, "replaced", self._now),
            )
        self.touched.add(path := self._pages.add(location, [replace(entry, heading="")]))
        return FiledEntry(path, entry)

    def _put(self, path: str, entry: Entry) -> FiledEntry:
        """Rewrite an entry, and move it to the archive if it has ended."""
        page = self._pages.page(path)
        self.touched.add(path)
        if not self._is_over(entry):
            self._pages.put(path, entry)
        elif page and page.archived:
            self._pages.put(path, entry.with_fields(reason="replaced"))
        else:
            self.touched.add(path := self._pages.archive(path, entry, "replaced", self._now))
        return FiledEntry(path, entry)

    def _is_over(self, entry: Entry) -> bool:
        return (read_moment(entry.get("until")) or datetime.max) <= self._now

    def _filed(self, record: FactRecord) -> FiledEntry:
        return FiledEntry(
            record.path, next(e for e in self._page(record.path).entries if e.id == record.id)
        )

    def _location(self, path: str) -> PageLocation:
        return PageLocation.of(self._page(path))

    def _page(self, path: str) -> MemoryPage:
        page = self._pages.page(path)
        assert page is not None  # `find` has read it.
        return page


def _ended(entry: Entry, at: datetime | None, by: FiledEntry) -> Entry:
    return entry.with_fields(until=format_time(at) if at else "", by=by.link)


def _seen_field(dates: Sequence[datetime]) -> str:
    """Spell the field `seen`, thinned to `_MAX_SEEN` dates."""
    kept = list(dates)
    while len(kept) > _MAX_SEEN:
        del kept[min(range(1, len(kept) - 1), key=lambda at: kept[at + 1] - kept[at - 1])]
    return ", ".join(map(format_time, kept))
