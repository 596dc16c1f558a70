"""What time and use do to facts: promotion, fading, and the flag on a stale conclusion."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from wikimem.engine import Engine
from wikimem.memory.change import Change, marked
from wikimem.memory.facts.evidence import stale_ids
from wikimem.memory.places import Place
from wikimem.memory.recalls import Recalls
from wikimem.memory.retention import FADED, Trace
from wikimem.memory.upkeep.actions import Action
from wikimem.memory.upkeep.stock import Held
from wikimem.store.derived import UNTRUE
from wikimem.vault.entries import Entry
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.settings import read_settings

_STALE = "its evidence has changed"


def age(
    engine: Engine, change: Change, repeated: Container[str], now: datetime
) -> Iterator[Action]:
    """Make the short-term facts that were used long-term, and archive those that have faded."""
    recalls, today = Recalls.read(engine), now.date()
    fade_days = read_settings(engine.root).fade_days
    for page in change.pages("facts"):
        revised: dict[str, Entry | None] = {}
        faded: list[tuple[Entry, str]] = []
        for fact in _once_each(page):
            held = Held(page.path, fact)
            trace = Trace.of(fact.id, held.day, fact, recalls, today)
            if trace.is_short_term and (trace.uses or fact.id in repeated):
                fact = revised[fact.id] = fact.with_fields(term="")
                trace = replace(trace, is_short_term=False)
                yield Action("promote", fact.id, page.path, fact.plain, "it was used or repeated")
            if (retention := trace.retention(today, fade_days)) < FADED:
                revised[fact.id] = None
                faded.append((fact, f"unused since {trace.last_used}: retention {retention:.3f}"))
        change.revise(page.path, revised)
        yield from _archive(change, page, faded, now)


def flag(engine: Engine, change: Change) -> Iterator[Action]:
    """Mark each conclusion whose evidence has changed, in the index or in this very change."""
    pages = change.pages(archived=None)
    found = [
        Held(page.path, entry)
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
    change: Change, page: MemoryPage, faded: Sequence[tuple[Entry, str]], now: datetime
) -> Iterator[Action]:
    if faded:
        place = replace(Place.of(page), archived=True)
        path = change.add(place, [marked(fact, "faded", now) for fact, _ in faded])
        yield from (Action("fade", fact.id, path, fact.plain, why) for fact, why in faded)
