"""Decides which stored facts a new one repeats or replaces, and files it at its place in time.

Each entry holds from its date until its `until`. A value that comes back is a new entry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from wikimem.memory.adapters import AdaptedModel
from wikimem.memory.facts.fact_index import FactQuery
from wikimem.memory.facts.records import FactRecord, read_moment, repeats
from wikimem.memory.facts.subject_match import SubjectMatch
from wikimem.memory.ids import linked_ids, new_id
from wikimem.memory.pages import PageLocation, PageTransaction, link, marked
from wikimem.memory.router.decide import Router, Routing
from wikimem.reports import Decider
from wikimem.text.dates import spell
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage


@dataclass(frozen=True, slots=True)
class FactRelations:
    """The stored facts that a new one repeats, changes or may rival."""

    same: tuple[FactRecord, ...]
    changed: tuple[FactRecord, ...]
    doubtful: tuple[FactRecord, ...]
    reason: str
    decided_by: Decider

    @property
    def cards(self) -> tuple[FactRecord, ...]:
        """All that it names."""
        return self.same + self.changed + self.doubtful

    def sparing(self, cards: Sequence[FactRecord]) -> "FactRelations":
        """Keep some of the changed facts, as rivals."""
        if not cards:
            return self
        changed = tuple(card for card in self.changed if card not in cards)
        kept = "it clashes with a fact that may hold as well, so both are kept"
        reason = self.reason if self.same or changed else kept
        return replace(self, changed=changed, doubtful=(*cards, *self.doubtful), reason=reason)

    def forced(self) -> "FactRelations":
        """Keep the fact whatever is stored, and hide nothing."""
        return FactRelations((), (), self.changed + self.doubtful, "stored by force", "rule")


@dataclass(frozen=True, slots=True)
class FactComparer:
    """The router and, where the user's LLM has learned the facts, that model's memory."""

    router: Router
    reader: AdaptedModel | None = None

    def verdict(
        self, probe: FactQuery, holding: Sequence[FactRecord], later: Sequence[FactRecord]
    ) -> FactRelations:
        """Compare a new fact with stored ones. The `later` ones are in order of time."""
        copies = [card for card in holding if card.sentence == probe.sentence]
        parts = [self._compare(probe, copies or holding)]
        if later and not parts[0].same:
            parts.append(self._compare(probe, later))
            # Once it has found a repeat, the router need not say what else the text changes.
            if parts[1].same and (between := later[: min(map(later.index, parts[1].same))]):
                parts.append(self._compare(probe, between))
        same = tuple(card for part in parts for card in part.same)
        changed = tuple(card for part in parts for card in part.changed)
        doubtful = tuple(card for part in parts for card in part.doubtful)
        # A value that came just before or after a rival is a rival too.
        chained = tuple(a for a in doubtful if any(_are_chained(a, b) for b in changed))
        doubtful = tuple(card for card in doubtful if card not in chained)
        telling = next((part for part in parts if part.same or part.changed), parts[0])
        return replace(telling, same=same, changed=changed + chained, doubtful=doubtful)

    def _compare(self, probe: FactQuery, cards: Sequence[FactRecord]) -> FactRelations:
        text = probe.sentence
        routing = self.router.route(text, [card.sentence for card in cards])
        if self.reader and routing.doubtful and not (routing.same or routing.changed):
            seen = self.reader.recognise(text, [cards[at] for at in routing.doubtful])
            routing = _recognised(routing, seen.place, seen.agrees) if seen else routing
        same, changed, doubtful = (
            tuple(cards[at] for at in places)
            for places in (routing.same, routing.changed, routing.doubtful)
        )
        verdict = FactRelations(same, changed, doubtful, routing.reason, routing.decided_by)
        unsure = [card for card in changed if probe.kinship(card) == SubjectMatch.UNSURE]
        return verdict if routing.decided_by == "llm" else verdict.sparing(unsure)


def _recognised(routing: Routing, place: int, agrees: bool) -> Routing:
    """A model that recites another value cannot tell a change from one more value."""
    if agrees:
        same = routing.doubtful[place : place + 1]
        return Routing(same, (), (), "the adapted model already knows it", "llm")
    reason = "the adapted model has another value for it, so both are kept"
    return replace(routing, reason=reason, decided_by="llm")


def _are_chained(one: FactRecord, other: FactRecord) -> bool:
    return f"#^{one.id}" in other.by or f"#^{other.id}" in one.by


MAX_SEEN = 24
"""Dates of repeats that a fact keeps. Beyond it, those closest to their neighbours go."""
_MAX_RIVALS = 4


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


class Timeline:
    """The edits of one new fact."""

    def __init__(self, change: PageTransaction, now: datetime) -> None:
        self._change, self._now = change, now
        self.touched: set[str] = set()

    def find(self, card: FactRecord) -> Entry | None:
        """Read a fact from its page, if it still is as its card says."""
        page = self._change.page(card.path)
        entry = next((e for e in page.entries if e.id == card.id), None) if page else None
        return entry if page and entry and FactRecord.of(page, entry) == card else None

    def insert(
        self, place: PageLocation, entry: Entry, at: datetime, verdict: FactRelations
    ) -> Placement:
        """File a fact that held at a time. Every card of the verdict must be as `find` has it."""
        if holder := next((card for card in verdict.same if card.start <= at), None):
            # A repeat hides nothing: a rival that is there too was kept on purpose.
            return Placement(self._repeat(holder, entry, at), True, ())
        ended = [card for card in verdict.changed if card.start <= at]
        heads, tails = (
            zip(*(self._split(card, at) for card in ended), strict=True) if ended else ((), ())
        )
        later = [card for card in verdict.changed + verdict.same if card.start > at]
        following = [*filter(None, tails), *map(self._filed, later)]
        after = min(following, key=lambda filed: filed.entry.date or at, default=None)
        if again := next((c for c in verdict.same if after and c.id == after.entry.id), None):
            filed = self._repeat(again, entry, at)
        else:
            rivals = " ".join(link(c.path, c.id) for c in verdict.doubtful[:_MAX_RIVALS])
            entry = replace(entry, date=at).with_fields(rivals=rivals)
            filed = self._add(place, _ended(entry, after.entry.date, after) if after else entry)
        for card, head, tail in zip(ended, heads, tails, strict=True):
            if tail:
                self._add(self._place(tail.path), _ended(head, at, filed))
            else:
                self._put(card.path, _ended(head, at, filed))
        current = (card for card, tail in zip(ended, tails, strict=True) if not tail)
        replaces = tuple(card.id for card in current if card.end > self._now)
        return Placement(filed, again is not None, replaces)

    def retire(self, cards: Sequence[FactRecord]) -> None:
        """Archive facts whose replacement was dated in what was then the future."""
        for card in cards:
            if found := self.find(card):
                self._put(card.path, found)

    def _split(self, card: FactRecord, at: datetime) -> tuple[Entry, FiledEntry | None]:
        """Give what is left of a fact before a rival's start, and where it holds again, if it does.

        The later part keeps the id, since it may be the current fact.
        """
        entry = self._filed(card).entry
        seen = repeats(entry.get("seen"))
        if not (again := [date for date in seen if at < date < card.end]):
            return entry, None
        tail = replace(entry, date=again[0]).with_fields(seen=_spelt(again[1:]))
        head = replace(entry, id=new_id(f"{entry.id} {entry.date} {at}"))
        earlier = _spelt([date for date in seen if date <= at])
        return head.with_fields(seen=earlier), self._put(card.path, tail)

    def _repeat(self, card: FactRecord, new: Entry, at: datetime) -> FiledEntry:
        old = self._filed(card).entry
        first, *seen = sorted({*filter(None, [old.date]), *repeats(old.get("seen")), at})
        # A fact that a person typed has no date, and is not given a start that it may not have.
        entry = replace(old, date=first) if old.date else old
        entry = entry.with_fields(
            seen=_spelt(seen if old.date else [first, *seen]),
            pinned=old.get("pinned") or new.get("pinned"),
            term=old.get("term") and new.get("term"),
            stored=new.get("stored") or old.get("stored"),
        )
        if not set(linked_ids(new.get("from"))) <= set(linked_ids(old.get("from"))):
            entry = entry.with_fields(**{"from": f"{old.get('from')} {new.get('from')}".strip()})
        if card.archived != "faded":
            return self._put(card.path, entry)
        place = self._place(card.path)
        self._change.remove(card.path, card.id)
        self.touched.add(card.path)
        return self._add(place, entry.with_fields(archived="", reason=""))

    def _add(self, place: PageLocation, entry: Entry) -> FiledEntry:
        if self._is_over(entry):
            place, entry = replace(place, archived=True), marked(entry, "replaced", self._now)
        self.touched.add(path := self._change.add(place, [replace(entry, heading="")]))
        return FiledEntry(path, entry)

    def _put(self, path: str, entry: Entry) -> FiledEntry:
        page = self._change.page(path)
        self.touched.add(path)
        if not self._is_over(entry):
            self._change.put(path, entry)
        elif page and page.archived:
            self._change.put(path, entry.with_fields(reason="replaced"))
        else:
            self.touched.add(path := self._change.archive(path, entry, "replaced", self._now))
        return FiledEntry(path, entry)

    def _is_over(self, entry: Entry) -> bool:
        return (read_moment(entry.get("until")) or datetime.max) <= self._now

    def _filed(self, card: FactRecord) -> FiledEntry:
        return FiledEntry(
            card.path, next(e for e in self._page(card.path).entries if e.id == card.id)
        )

    def _place(self, path: str) -> PageLocation:
        return PageLocation.of(self._page(path))

    def _page(self, path: str) -> MemoryPage:
        page = self._change.page(path)
        assert page is not None  # `find` has read it.
        return page


def _ended(entry: Entry, at: datetime | None, by: FiledEntry) -> Entry:
    return entry.with_fields(until=spell(at) if at else "", by=by.link)


def _spelt(dates: Sequence[datetime]) -> str:
    kept = list(dates)
    while len(kept) > MAX_SEEN:
        del kept[min(range(1, len(kept) - 1), key=lambda at: kept[at + 1] - kept[at - 1])]
    return ", ".join(map(spell, kept))
