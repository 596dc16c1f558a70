"""The forgetting curve, and what it and derived text do to the rank of an entry."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.ids import linked_ids
from wikimem.memory.recalls import Recalls, record_recalls
from wikimem.retrieve.answer import Answer
from wikimem.retrieve.candidates import Candidates, Stage
from wikimem.retrieve.matches import Matches
from wikimem.store import derived
from wikimem.store.entries import StoredEntry, entries
from wikimem.vault.settings import read_settings

FADED = 0.05
"""Retention below this is archived: after three units of time, for a fact that was never used."""

_SHORT_TERM_PACE = 2
"""A fact that only came up in talk fades this many times as fast."""

# In log-odds. Fading reorders near-equal facts, and cannot sink one below what does not match.
_MOST_LOWERED, _STALE = 0.5, 1.5
_REPEATING = {"facts": 2.0, "summary": 6.0, "profile": 6.0}
_WANTS_SUMMARY = re.compile(
    r"\b(?:summar|recap|overview|profile|interests|traits|about me\b|we (?:talk|discuss|chat))"
    r"|总结|摘要|概括|画像|兴趣|[聊谈]了?些?什么",
    re.IGNORECASE,
)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

_ANSWERS, _NEAR_BEST, _MOST_RECALLED = 0.2, 0.6, 5
"""An entry answered if its score is this high, and this share of the best. At most so many do."""


class _HasFields(Protocol):
    def get(self, key: str) -> str: ...


@dataclass(frozen=True, slots=True)
class Trace:
    """What keeps a fact in memory."""

    learned: date | None
    """None for one that never fades: it is pinned, or a person typed it with no date."""
    uses: frozenset[date]
    """The days on which it was recalled, repeated or restored."""
    is_short_term: bool

    @classmethod
    def of(cls, name: str, dated: str, fact: _HasFields, recalls: Recalls, today: date) -> "Trace":
        """Read a fact's fields. To recall a turn is to recall what was drawn from it."""
        sources = () if fact.get("evidence") else linked_ids(fact.get("from"))
        uses = {*_days(f"{fact.get('seen')} {fact.get('restored')}")}
        # A day of storing that is yet to come means that the caller is playing out the past.
        known = [*_days(dated), *(day for day in _days(fact.get("stored")) if day <= today)]
        learned = None if fact.get("pinned").lower() == "true" else max(known, default=None)
        uses |= recalls.days((name, *sources))
        return cls(learned, frozenset(uses), fact.get("term") == "short")

    @property
    def last_used(self) -> date:
        """When t was last reset."""
        return max((self.learned or date.min, *self.uses))

    def retention(self, today: date, fade_days: int) -> float:
        """Give exp(-t/S), where S is 1 and one more for each day of use."""
        if self.learned is None or not fade_days:
            return 1.0
        pace = _SHORT_TERM_PACE if self.is_short_term and not self.uses else 1
        t = max((today - self.last_used).days, 0) * pace / fade_days
        return math.exp(-t / (1 + len(self.uses)))


def retention_stage(engine: Engine, now: datetime | None) -> Stage:
    """Lower what only repeats a turn or a fact and, given a time, what is fading or stale."""

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        rows = candidates.passages.tolist()
        found = entries(matches.index, rows)
        odds = dict(zip(rows, candidates.odds.tolist(), strict=True))
        if now and (facts := {row: e for row, e in found.items() if e.kind == "facts"}):
            for row, retention in _retentions(engine, facts, now.date()):
                odds[row] -= _MOST_LOWERED * (1 - retention)
            evidence = {row: fact.get("evidence") for row, fact in facts.items()}
            for row in derived.stale(matches.index, evidence):
                odds[row] -= _STALE
        odds |= dict(_below_sources(found, odds, matches.question.text))
        return candidates.shifted(np.array([odds[row] for row in rows]) - candidates.odds)

    return stage


def note_recalls(engine: Engine, answer: Answer) -> None:
    """Record the entries that answered a question. Weak matches go on fading."""
    passages = [passage for result in answer.results for passage in result.passages]
    bar = max(_ANSWERS, _NEAR_BEST * max(passage.score for passage in passages))
    best = sorted(passages, key=lambda passage: -passage.score)[:_MOST_RECALLED]
    if ids := [p.id for p in best if p.id and p.score >= bar and not p.archived]:
        record_recalls(engine, ids)


def _retentions(
    engine: Engine, facts: Mapping[int, StoredEntry], today: date
) -> Iterator[tuple[int, float]]:
    """Rivals are left out: of those the newer comes first, however often the older was used."""
    recalls, fade_days = Recalls.read(engine), read_settings(engine.root).fade_days
    rivals = {name for fact in facts.values() for name in linked_ids(fact.get("rivals"))}
    for row, fact in facts.items():
        if not (fact.id in rivals or fact.get("rivals")):
            yield (
                row,
                Trace.of(fact.id, fact.date, fact, recalls, today).retention(today, fade_days),
            )


def _below_sources(
    found: Mapping[int, StoredEntry], odds: Mapping[int, float], question: str
) -> Iterator[tuple[int, float]]:
    """Put what only repeats a turn or a fact under it, so that it takes no other's place.

    The best fact stays, since it says in brief what holds now.
    """
    by_id = {entry.id: odds[row] for row, entry in found.items()}
    facts = (row for row, entry in found.items() if entry.kind == "facts")
    leader = max(facts, key=odds.__getitem__, default=None)
    repeating = ("facts", *(() if _WANTS_SUMMARY.search(question) else derived.LINE_KINDS))
    for row, entry in found.items():
        sources = () if entry.get("evidence") else linked_ids(entry.get("from"))
        if entry.kind in repeating and sources and row != leader:
            best = max((by_id[name] for name in sources if name in by_id), default=odds[row])
            yield row, min(odds[row], best) - _REPEATING[entry.kind]


def _days(text: str) -> Iterator[date]:
    for day in _DAY.findall(text):
        with suppress(ValueError):
            yield date.fromisoformat(day)
