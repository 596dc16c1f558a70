"""Merges a fact into another that says all that it says."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

from wikimem.memory.change import Change
from wikimem.memory.facts.cards import repeats
from wikimem.memory.facts.remembering import Rememberer
from wikimem.memory.places import link
from wikimem.memory.upkeep.actions import Action
from wikimem.memory.upkeep.ledger import Ledger
from wikimem.memory.upkeep.stock import Held, Stock
from wikimem.text.dates import spell
from wikimem.text.words import topic_terms
from wikimem.vault.entries import Entry

_LOOKED_AT = 30
"""Of the facts that hold a term. A twin shares the rare terms, which fewer hold."""


def merge(
    change: Change, rememberer: Rememberer, stock: Stock, ledger: Ledger, now: datetime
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
            standing[kept.entry.id] = Held(kept.path, _joined(kept.entry, fact.entry), kept.about)
            change.put(kept.path, standing[kept.entry.id].entry)
            gone = fact.entry.with_fields(by=link(kept.path, kept.entry.id))
            path = change.archive(fact.path, gone, "merged", now)
            yield Action("merge", name, path, fact.entry.plain, f"{kept.entry.id} says the same")


def _suspects(unseen: Sequence[Held], facts: Sequence[Held]) -> list[str]:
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
