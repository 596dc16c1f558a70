"""`consolidate`: its steps in order, with those that merge, promote, fade and flag facts."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from wikimem.engine import Engine
from wikimem.memory.consolidate import extract_facts
from wikimem.memory.consolidate.derived_pages import DerivedPageEditor, Ledger
from wikimem.memory.consolidate.llm_extraction import Extraction
from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot
from wikimem.memory.consolidate.summaries import add_written, summarise
from wikimem.memory.facts.records import repeats, stale_ids
from wikimem.memory.facts.remember import FactWriter
from wikimem.memory.pages import PageLocation, PageTransaction, link, marked
from wikimem.memory.profile import PLACE, User, profile_lines
from wikimem.memory.retention import FADED, MemoryStrength, Recalls
from wikimem.memory.store import MemoryStore
from wikimem.memory.visibility import UNTRUE
from wikimem.reports import Action, Consolidation
from wikimem.text.dates import When, moment, spell
from wikimem.text.words import topic_terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.settings import read_settings

_LOOKED_AT = 30
"""Of the facts that hold a term. A twin shares the rare terms, which fewer hold."""


def merge(
    change: PageTransaction,
    rememberer: FactWriter,
    stock: MemorySnapshot,
    ledger: Ledger,
    now: datetime,
) -> Iterator[Action]:
    """Look once at each fact that was stored as given. The newer of two equals goes."""
    standing = {fact.entry.id: fact for fact in stock.facts if not fact.entry.get("until")}
    given = [fact for fact in standing.values() if not fact.sources]
    unseen = [fact for fact in given if fact.stamp not in ledger.compared]
    ledger.compared = {fact.stamp for fact in given}
    unseen.sort(key=lambda fact: fact.time)
    for name in reversed(_suspects(unseen, stock.facts)):
        fact = standing[name]
        if fact.entry.get("restored"):
            continue
        twins = rememberer.twins(change, fact.about, fact.entry)
        if kept := next((standing[twin] for twin in twins if twin in standing), None):
            del standing[name]
            standing[kept.entry.id] = LocatedEntry(
                kept.path, _joined(kept.entry, fact.entry), kept.about
            )
            change.put(kept.path, standing[kept.entry.id].entry)
            gone = fact.entry.with_fields(by=link(kept.path, kept.entry.id))
            path = change.archive(fact.path, gone, "merged", now)
            yield Action("merge", name, path, fact.entry.plain, f"{kept.entry.id} says the same")


def _suspects(unseen: Sequence[LocatedEntry], facts: Sequence[LocatedEntry]) -> list[str]:
    """Spare the router all but the facts of which another has half the terms, and every number."""
    terms = {fact.entry.id: set(topic_terms(fact.entry.plain)) for fact in facts} if unseen else {}
    holders = defaultdict(list)
    for name, own in terms.items():
        for term in own:
            holders[term].append(name)

    def has_likeness(name: str) -> bool:
        own = terms[name]
        numbers = {term for term in own if any(map(str.isdigit, term))}
        rarest = sorted(numbers or own, key=lambda term: (len(holders[term]), term))
        probes = rarest[: 1 if numbers else len(own) // 2 + 1]
        others = (terms[o] for term in probes for o in holders[term][:_LOOKED_AT] if o != name)
        return any(numbers <= other and 2 * len(own & other) >= len(own) for other in others)

    return list(filter(has_likeness, dict.fromkeys(fact.entry.id for fact in unseen)))


def _joined(kept: Entry, twin: Entry) -> Entry:
    """Give a fact the dates and the standing of its twin."""
    dates = {*repeats(kept.get("seen")), *repeats(twin.get("seen")), *filter(None, [twin.date])}
    return kept.with_fields(
        seen=", ".join(spell(date) for date in sorted(dates) if date != kept.date),
        pinned=kept.get("pinned") or twin.get("pinned"),
        term=kept.get("term") and twin.get("term"),
        stored=max(kept.get("stored"), twin.get("stored")),
    )


_STALE = "its evidence has changed"


def age(
    engine: Engine, change: PageTransaction, repeated: Container[str], now: datetime
) -> Iterator[Action]:
    """Make the short-term facts that were used long-term, and archive those that have faded."""
    recalls, today = Recalls.read(engine), now.date()
    fade_days = read_settings(engine.root).fade_days
    for page in change.pages("facts"):
        revised: dict[str, Entry | None] = {}
        faded: list[tuple[Entry, str]] = []
        for fact in _once_each(page):
            held = LocatedEntry(page.path, fact)
            trace = MemoryStrength.of(fact.id, held.day, fact, recalls, today)
            if trace.is_short_term and (trace.uses or fact.id in repeated):
                fact = revised[fact.id] = fact.with_fields(term="")
                trace = replace(trace, is_short_term=False)
                yield Action("promote", fact.id, page.path, fact.plain, "it was used or repeated")
            if (retention := trace.retention(today, fade_days)) < FADED:
                revised[fact.id] = None
                faded.append((fact, f"unused since {trace.last_used}: retention {retention:.3f}"))
        change.revise(page.path, revised)
        yield from _archive(change, page, faded, now)


def flag(engine: Engine, change: PageTransaction) -> Iterator[Action]:
    """Mark each conclusion whose evidence has changed, in the index or in this very change."""
    pages = change.pages(archived=None)
    found = [
        LocatedEntry(page.path, entry)
        for page in pages
        if page.kind == "facts" and not page.archived
        for entry in page.entries
        if entry.get("evidence")
    ]
    stale = stale_ids(engine, [held.entry for held in found])
    true = {e.id for page in pages for e in page.entries if e.get("reason") not in UNTRUE}
    for held in found:
        entry = held.entry
        is_stale = entry.id in stale or not true.issuperset(held.sources)
        if is_stale != bool(entry.get("stale")):
            change.put(held.path, entry.with_fields(stale=_STALE * is_stale))
            why = _STALE if is_stale else "its evidence is as it was"
            yield Action("flag" if is_stale else "unflag", entry.id, held.path, entry.plain, why)


def _once_each(page: MemoryPage) -> list[Entry]:
    """Where a person has copied a line with its id, an edit would reach only the first."""
    ids = [entry.id for entry in page.entries]
    return [entry for entry in page.entries if ids.count(entry.id) == 1]


def _archive(
    change: PageTransaction, page: MemoryPage, faded: Sequence[tuple[Entry, str]], now: datetime
) -> Iterator[Action]:
    if faded:
        place = replace(PageLocation.of(page), archived=True)
        path = change.add(place, [marked(fact, "faded", now) for fact, _ in faded])
        yield from (Action("fade", fact.id, path, fact.plain, why) for fact, why in faded)


Prune = Callable[[MemoryStore, datetime, bool], list[tuple[str, str]]]
"""Drops the edges that feedback taught and that have cooled, and lists their pairs of pages."""


def consolidate(
    shelf: MemoryStore, rememberer: FactWriter, dry_run: bool, now: When | None, prune: Prune
) -> Consolidation:
    """Draw facts from new turns, with the lock free while an LLM reads them. Then tidy up."""
    run = _ConsolidationRun(shelf, rememberer, dry_run, moment(now))
    with shelf.batch():
        for readings in extract_facts.steps(run.unread(), shelf.engine.progress):
            run.draw(readings)
        run.tidy()
    for one, other in prune(shelf, run.now, dry_run):
        reason = "the learned edge is weak, and has cooled"
        run.actions.append(Action("prune", None, one, f"{one} - {other}", reason))
    return Consolidation(spell(run.now), dry_run, tuple(run.actions))


class _ConsolidationRun:
    """A dry run takes the same steps, on one copy of the pages that is never saved."""

    def __init__(
        self, shelf: MemoryStore, rememberer: FactWriter, dry_run: bool, now: datetime
    ) -> None:
        self._shelf, self._rememberer, self._dry_run = shelf, rememberer, dry_run
        self._trial = shelf.look(), Ledger.load(shelf.layout)
        self.now = now
        self.actions: list[Action] = []

    def unread(self) -> Sequence[LocatedEntry]:
        change, ledger = self._trial
        return extract_facts.unread_turns(MemorySnapshot.of(change), ledger)

    def draw(self, readings: Sequence[Extraction]) -> None:
        with self._step() as (change, ledger):
            stock = MemorySnapshot.of(change)
            # While the LLM read, another run may have drawn a turn, or a purge erased it.
            unread = {turn.entry for turn in extract_facts.unread_turns(stock, ledger)}
            readings = [each for each in readings if unread.issuperset(each.turns)]
            facts = [fact for reading in readings for fact in reading.facts]
            self.actions += extract_facts.draw(change, self._rememberer, stock, facts, self.now)
            ledger.read.update(turn.id for reading in readings for turn in reading.turns)
            if any(reading.summary for reading in readings):
                self.actions += add_written(
                    DerivedPageEditor(change, MemorySnapshot.of(change), ledger), readings
                )

    def tidy(self) -> None:
        engine, now = self._shelf.engine, self.now
        with self._step() as (change, ledger):
            self.actions += extract_facts.withdraw(change, MemorySnapshot.of(change), now)
            self.actions += merge(change, self._rememberer, MemorySnapshot.of(change), ledger, now)
            repeated = {each.id for each in self.actions if each.id and each.action == "repeat"}
            self.actions += age(engine, change, repeated, now)
            editor = DerivedPageEditor(change, stock := MemorySnapshot.of(change), ledger)
            editor.note_forgotten()
            self.actions += summarise(editor)
            self.actions += editor.update(PLACE, list(profile_lines(stock, User.of(change, stock))))
            self.actions += flag(engine, change)
            ledger.read = (ledger.read | stock.drawn_from.keys()) & stock.by_id.keys()
            ledger.compared &= {fact.stamp for fact in stock.facts}

    @contextmanager
    def _step(self) -> Iterator[tuple[PageTransaction, Ledger]]:
        if self._dry_run:
            yield self._trial
            return
        with self._shelf.locked():
            ledger = Ledger.load(self._shelf.layout)
            with self._shelf.change() as change:
                yield change, ledger
            ledger.save(self._shelf.layout)
