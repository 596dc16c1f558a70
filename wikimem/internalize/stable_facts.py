"""Selects the facts that are stable enough to train on, and gives the reason for each other."""

from collections.abc import Iterator
from dataclasses import dataclass

from wikimem.memory.cloze import gaps
from wikimem.memory.facts.forget import list_facts
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.store import MemoryStore
from wikimem.reports import Fact, SkippedFact

_MAX_CHARACTERS = 300
"""In characters. A longer text is a note and not a fact, and no one question asks for it."""
_RIVALLED = (
    "A later fact may replace it. `wikimem forget` the wrong one or, if both hold, delete the "
    "later one's `rivals::` line."
)
_SKIPPED_STATES = {
    "upcoming": "Its date has not come. Run again from that day on.",
    "stale": "Its evidence has changed. Ask again with `--answer --remember`.",
}


@dataclass(frozen=True, slots=True)
class StableFact:
    """A fact that is trained on."""

    id: str
    text: str
    statement: str
    """The text on one line, naming its subject."""


def split_by_stability(store: MemoryStore) -> Iterator[StableFact | SkippedFact]:
    """Yield each fact that is not archived, as stable or as skipped."""
    found = {fact.id: fact for fact in list_facts(store, None, archived=False)}
    pairs = [(f, found[rival]) for f in found.values() for rival in f.rivals if rival in found]
    # Rivals of one day are both kept: nothing says that either is out of date.
    outdated = {min(pair, key=_day).id for pair in pairs if _day(pair[0]) != _day(pair[1])}
    for fact in found.values():
        statement = with_subject(" ".join(fact.text.split()) or "-", fact.about)
        reason = _RIVALLED if fact.id in outdated else _skip_reason(fact, statement)
        yield SkippedFact(fact.id, reason) if reason else StableFact(fact.id, fact.text, statement)


def _day(fact: Fact) -> str:
    return (fact.date or "")[: len("2026-01-31")]


def _skip_reason(fact: Fact, statement: str) -> str:
    if fact.state in _SKIPPED_STATES:
        return _SKIPPED_STATES[fact.state]
    if fact.term == "short" and not fact.pinned:
        return "It was drawn from a conversation, and is still short-term. `wikimem remember` it."
    if len(fact.text) > _MAX_CHARACTERS:
        return f"It is longer than {_MAX_CHARACTERS} characters. Store it as several facts."
    return "" if gaps(statement) else "No question can be made of it. Store a whole sentence."
