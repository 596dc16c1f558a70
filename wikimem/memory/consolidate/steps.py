"""Runs `consolidate`'s steps in order, and holds those that merge, promote, fade and flag facts."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from wikimem.engine import Engine
from wikimem.memory.consolidate import extract_facts
from wikimem.memory.consolidate.derived_pages import DerivedPageEditor
from wikimem.memory.consolidate.llm_extraction import Extraction
from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot
from wikimem.memory.consolidate.reconcile import reconcile_pages, settle_clashes
from wikimem.memory.consolidate.summaries import add_llm_summaries, summarise
from wikimem.memory.facts.records import seen_dates, stale_ids
from wikimem.memory.facts.remember import FactWriter
from wikimem.memory.facts.routed import note_routed, routed_ids
from wikimem.memory.ledger import Ledger
from wikimem.memory.pages import PageTransaction, link, with_archive_fields
from wikimem.memory.profile import PROFILE_LOCATION, User, profile_lines
from wikimem.memory.retention import FADED_RETENTION, MemoryStrength, Recalls
from wikimem.memory.store import MemoryStore
from wikimem.memory.visibility import UNTRUE
from wikimem.reports import Action, Consolidation
from wikimem.text.dates import When, format_time, start_or_now
from wikimem.text.words import topic_terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.settings import read_settings

_MAX_FACTS_PER_TERM = 30
"""Only this many are compared. A duplicate shares the rare terms, which few facts hold."""

_MOST_RECALL_DAYS = 12
"""The days of a fact's recalls that travel with the vault. Twelve keep it for ten years."""

_STALE = "its evidence has changed"

Prune = Callable[[MemoryStore, datetime, bool], list[tuple[str, str]]]
"""Drops the learned edges that are weak and long unused, and lists their pairs of pages."""


def consolidate(
    store: MemoryStore, writer: FactWriter, dry_run: bool, now: When | None, prune: Prune
) -> Consolidation:
    """Extract facts from new turns, with the lock free while an LLM reads them. Then tidy up."""
    run = _ConsolidationRun(store, writer, dry_run, start_or_now(now))
    with store.batch():
        run.reconcile()
        for extractions in run.extract():
            run.store_extractions(extractions)
        run.tidy()
    for one, other in prune(store, run.now, dry_run):
        reason = "the learned edge is weak, and has cooled"
        run.actions.append(Action("prune", None, one, f"{one} - {other}", reason))
    return Consolidation(format_time(run.now), dry_run, tuple(run.actions))


class _ConsolidationRun:
    """One run. A dry run takes the same steps, on one copy of the pages that is never saved."""

    def __init__(
        self, store: MemoryStore, writer: FactWriter, dry_run: bool, now: datetime
    ) -> None:
        self._store, self._writer, self._dry_run = store, writer, dry_run
        self._scratch = store.read(), Ledger.load(store.layout)
        self.now = now
        self.actions: list[Action] = []
        self._arrived: set[str] = set()

    def reconcile(self) -> None:
        """Mend what a merge has left, and route the facts that came from other machines."""
        layout = self._store.layout
        if self._scratch[0].pages("facts", "conversation"):
            self._writer.load_model()
        with self._step() as (transaction, ledger):
            self.actions += reconcile_pages(transaction, ledger, self.now)
            facts, routed = MemorySnapshot.of(transaction).facts, routed_ids(layout)
            self._arrived = {fact.entry.id for fact in facts if self._writer.model} - routed
            arrived = [fact for fact in facts if fact.entry.id in self._arrived]
            _categorise(transaction, self._writer, arrived)
            self.actions += settle_clashes(transaction, self._writer, arrived, self.now)
        if not self._dry_run:
            self._scratch = self._store.read(), ledger

    def extract(self) -> Iterator[list[Extraction]]:
        """Read the turns that no run has processed."""
        snapshot, ledger = MemorySnapshot.of(self._scratch[0]), self._scratch[1]
        unread, progress = extract_facts.unread_turns(snapshot, ledger), self._store.engine.progress
        return extract_facts.extract_in_batches(snapshot, unread, self._writer.model, progress)

    def store_extractions(self, extractions: Sequence[Extraction]) -> None:
        """Save the facts and the LLM's summaries of one batch of turns."""
        with self._step() as (transaction, ledger):
            snapshot = MemorySnapshot.of(transaction)
            # While the LLM read, another run may have processed a turn, or a purge erased it.
            unread = {turn.entry for turn in extract_facts.unread_turns(snapshot, ledger)}
            extractions = [each for each in extractions if unread.issuperset(each.turns)]
            facts = [fact for extraction in extractions for fact in extraction.facts]
            self.actions += extract_facts.store_facts(
                transaction, self._writer, snapshot, facts, self.now
            )
            ledger.read.update(turn.id for extraction in extractions for turn in extraction.turns)
            if any(extraction.summary for extraction in extractions):
                editor = DerivedPageEditor(transaction, MemorySnapshot.of(transaction), ledger)
                self.actions += add_llm_summaries(editor, extractions)

    def tidy(self) -> None:
        """Withdraw, merge, promote and fade facts, update the derived pages, flag conclusions."""
        engine, now = self._store.engine, self.now
        with self._step() as (transaction, ledger):
            snapshot = MemorySnapshot.of(transaction)
            self.actions += extract_facts.withdraw(transaction, snapshot, ledger, now)
            snapshot = MemorySnapshot.of(transaction)
            self.actions += _merge_duplicates(
                transaction, self._writer, snapshot, ledger, self._arrived, now
            )
            repeated = {each.id for each in self.actions if each.id and each.action == "repeat"}
            self.actions += _promote_and_fade(engine, transaction, ledger, repeated, now)
            snapshot = MemorySnapshot.of(transaction)
            editor = DerivedPageEditor(transaction, snapshot, ledger)
            editor.note_forgotten()
            self.actions += summarise(editor)
            user = User.of(transaction, snapshot)
            self.actions += editor.update(PROFILE_LOCATION, list(profile_lines(snapshot, user)))
            self.actions += _flag_stale(engine, transaction)
            ledger.read = (ledger.read | snapshot.facts_by_turn.keys()) & snapshot.by_id.keys()
            ledger.drawn = (ledger.drawn | snapshot.facts_by_turn.keys()) & ledger.read
            ledger.compared &= {fact.stamp for fact in snapshot.facts}
        if self._writer.model and not self._dry_run:
            stored = (each.id for each in self.actions if each.action in ("draw", "update"))
            note_routed(self._store.layout, [*self._arrived, *filter(None, stored)])

    @contextmanager
    def _step(self) -> Iterator[tuple[PageTransaction, Ledger]]:
        """Give the pages and the ledger under the write lock, and save both afterwards."""
        if self._dry_run:
            yield self._scratch
            return
        with self._store.locked():
            ledger = Ledger.load(self._store.layout)
            with self._store.transaction() as transaction:
                yield transaction, ledger
            ledger.save(self._store.layout)


def _categorise(
    transaction: PageTransaction, writer: FactWriter, facts: Sequence[LocatedEntry]
) -> None:
    """Classify the facts that were typed, or stored without the memory model."""
    for fact in facts:
        if not fact.entry.get("category") and (category := writer.category(fact.entry.plain)):
            transaction.put(fact.path, fact.entry.with_fields(category=category))


def _merge_duplicates(
    transaction: PageTransaction,
    writer: FactWriter,
    snapshot: MemorySnapshot,
    ledger: Ledger,
    arrived: Container[str],
    now: datetime,
) -> Iterator[Action]:
    """Check each fact that was stored verbatim or elsewhere, once. Archive the newer duplicate."""
    current = {fact.entry.id: fact for fact in snapshot.facts if not fact.entry.get("until")}
    given = [fact for fact in current.values() if not fact.sources]
    unseen = [fact for fact in given if fact.stamp not in ledger.compared]
    unseen += [fact for name, fact in current.items() if name in arrived]
    ledger.compared = {fact.stamp for fact in given}
    places = {name: at for at, name in enumerate(current)}
    unseen.sort(key=lambda fact: (fact.time, places[fact.entry.id]))
    for name in reversed(_duplicate_candidates(unseen, snapshot.facts)):
        fact = current[name]
        if fact.entry.get("restored"):
            continue
        duplicates = writer.twins(transaction, fact.about, fact.entry)
        if kept := next((current[other] for other in duplicates if other in current), None):
            del current[name]
            current[kept.entry.id] = LocatedEntry(
                kept.path, _merged(kept.entry, fact.entry), kept.about
            )
            transaction.put(kept.path, current[kept.entry.id].entry)
            gone = fact.entry.with_fields(by=link(kept.path, kept.entry.id))
            path = transaction.archive(fact.path, gone, "merged", now)
            yield Action("merge", name, path, fact.entry.plain, f"{kept.entry.id} says the same")


def _duplicate_candidates(
    unseen: Sequence[LocatedEntry], facts: Sequence[LocatedEntry]
) -> list[str]:
    """List the facts worth routing: another fact has half of their terms, and all their numbers."""
    terms = {fact.entry.id: set(topic_terms(fact.entry.plain)) for fact in facts} if unseen else {}
    postings = defaultdict(list)
    for name, own in terms.items():
        for term in own:
            postings[term].append(name)

    def has_similar(name: str) -> bool:
        own = terms[name]
        numbers = {term for term in own if any(map(str.isdigit, term))}
        rarest = sorted(numbers or own, key=lambda term: (len(postings[term]), term))
        probes = rarest[: 1 if numbers else len(own) // 2 + 1]
        others = (
            terms[o] for term in probes for o in postings[term][:_MAX_FACTS_PER_TERM] if o != name
        )
        return any(numbers <= other and 2 * len(own & other) >= len(own) for other in others)

    return list(filter(has_similar, dict.fromkeys(fact.entry.id for fact in unseen)))


def _merged(kept: Entry, duplicate: Entry) -> Entry:
    """Give a fact its duplicate's dates, and its pin or long-term status."""
    dates = {
        *seen_dates(kept.get("seen")),
        *seen_dates(duplicate.get("seen")),
        *filter(None, [duplicate.date]),
    }
    return kept.with_fields(
        seen=", ".join(format_time(date) for date in sorted(dates) if date != kept.date),
        pinned=kept.get("pinned") or duplicate.get("pinned"),
        term=kept.get("term") and duplicate.get("term"),
        stored=max(kept.get("stored"), duplicate.get("stored")),
    )


def _promote_and_fade(
    engine: Engine,
    transaction: PageTransaction,
    ledger: Ledger,
    repeated: Container[str],
    now: datetime,
) -> Iterator[Action]:
    """Make the short-term facts that were used long-term, and archive those that have faded."""
    recalls, today = Recalls.read(engine).with_days(ledger.recalled), now.date()
    ledger.recalled = {}
    fade_days = read_settings(engine.root).fade_days
    for page in transaction.pages("facts"):
        revised: dict[str, Entry | None] = {}
        faded: list[tuple[Entry, str]] = []
        for fact in page.entries:
            located = LocatedEntry(page.path, fact)
            strength = MemoryStrength.of(fact.id, located.day, fact, recalls, today)
            if strength.recalled:
                days = sorted(strength.recalled)[-_MOST_RECALL_DAYS:]
                ledger.recalled[fact.id] = {day.isoformat() for day in days}
            if strength.is_short_term and (strength.uses or fact.id in repeated):
                fact = revised[fact.id] = fact.with_fields(term="")
                strength = replace(strength, is_short_term=False)
                yield Action("promote", fact.id, page.path, fact.plain, "it was used or repeated")
            if (retention := strength.retention(today, fade_days)) < FADED_RETENTION:
                revised[fact.id] = None
                faded.append(
                    (fact, f"unused since {strength.last_used}: retention {retention:.3f}")
                )
        transaction.revise(page.path, revised)
        yield from _archive_faded(transaction, page, faded, now)


def _archive_faded(
    transaction: PageTransaction,
    page: MemoryPage,
    faded: Sequence[tuple[Entry, str]],
    now: datetime,
) -> Iterator[Action]:
    if faded:
        entries = [with_archive_fields(fact, "faded", now) for fact, _ in faded]
        path = transaction.add_to_archive(page, entries)
        yield from (Action("fade", fact.id, path, fact.plain, why) for fact, why in faded)


def _flag_stale(engine: Engine, transaction: PageTransaction) -> Iterator[Action]:
    """Mark each conclusion whose evidence has changed, in the index or in this transaction."""
    pages = transaction.pages(archived=None)
    found = [
        LocatedEntry(page.path, entry)
        for page in pages
        if page.kind == "facts" and not page.archived
        for entry in page.entries
        if entry.get("evidence")
    ]
    stale = stale_ids(engine, [located.entry for located in found])
    true = {e.id for page in pages for e in page.entries if e.get("reason") not in UNTRUE}
    for located in found:
        entry = located.entry
        is_stale = entry.id in stale or not true.issuperset(located.sources)
        if is_stale != bool(entry.get("stale")):
            transaction.put(located.path, entry.with_fields(stale=_STALE * is_stale))
            why = _STALE if is_stale else "its evidence is as it was"
            yield Action("flag" if is_stale else "unflag", entry.id, located.path, entry.plain, why)
