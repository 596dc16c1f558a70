"""The forgetting curve: the days on which each entry was recalled, and what that does to its rank.

Recalls are written to the journal. A cache file holds all but its last lines in packed form, so
that a question need not read them all.
"""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.memory.ids import linked_ids
from wikimem.memory.visibility import LINE_KINDS, stale_conclusions
from wikimem.results import Answer
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.store.entries import StoredEntry, entries
from wikimem.store.journal import Event, Sizes
from wikimem.store.layout import refuse_symlinks, write_atomically
from wikimem.vault.settings import read_settings

FADED_RETENTION = 0.05
"""Retention below this is archived: after three units of time, for a fact that was never used."""

LASTING = ("rule", "health", "identity")
"""The categories of fact that never fade, the most urgent first."""

_SHORT_TERM_PACE = 2
"""A fact that only came up in conversation fades this many times as fast."""

_FADING_PENALTY = 0.5
"""In log-odds. Fading reorders near-equal facts, and cannot sink one below what does not match."""
_STALE_PENALTY = 1.5
"""The log-odds that a conclusion loses when its evidence has changed or gone."""
_REPEAT_PENALTY = {"facts": 2.0, "summary": 6.0, "profile": 6.0}
"""By kind, the log-odds by which an entry is put below the turn or fact that it repeats."""
_WANTS_SUMMARY = re.compile(
    r"\b(?:summar|recap|overview|profile|interests|traits|about me\b|we (?:talk|discuss|chat))"
    r"|总结|摘要|概括|画像|兴趣|[聊谈]了?些?什么",
    re.IGNORECASE,
)
"""Such a question asks for summaries or the profile, so their lines are not lowered."""
_DAY = re.compile(r"\d{4}-\d\d-\d\d")

_LEAST_SCORE = 0.2
"""An entry counts as recalled if its score is at least this high."""
_NEAR_BEST = 0.6
"""It also needs this share of the best passage's score."""
_MOST_RECALLED = 5
"""Only this many of the best passages of an answer can count."""

_CACHE_VERSION = 1
_DAY_BITS = 22
"""Room for the ordinal of any date. The other 42 bits of a key are a hash of the entry's id."""
_DAY_MASK = (1 << _DAY_BITS) - 1
_LONGEST_TAIL = 20_000
"""Bytes of the journal that the cache may lack: about a millisecond of reading."""


@dataclass(frozen=True, slots=True)
class Recalls:
    """The days on which entries were recalled."""

    keys: NDArray[np.uint64]
    """Sorted, one for each entry and day: a hash of the id, with the day in the low bits."""

    @classmethod
    def read(cls, engine: Engine) -> "Recalls":
        """Read the cache, and what the journal has gained since."""
        sizes = engine.shared_journal.sizes("recalls")
        cached, keys = _load_cache(engine, sizes)
        events = engine.shared_journal.read("recalls", cached, sizes)
        if new := [key for event in events for key in _keys(event)]:
            keys = np.sort(np.append(keys, np.array(new, np.uint64)), kind="stable")
            keys = keys[np.append(True, keys[1:] != keys[:-1])]
        if sum(sizes.values()) - sum(cached.values()) > _LONGEST_TAIL:
            _save_cache(engine, sizes, keys)
        return cls(keys)

    def with_days(self, days: Mapping[str, Collection[str]]) -> "Recalls":
        """Add the days on which entries were recalled elsewhere, by their ids."""
        events = ({"day": day, "ids": [name]} for name, own in days.items() for day in own)
        new = np.array([key for event in events for key in _keys(event)], np.uint64)
        return Recalls(np.union1d(self.keys, new))

    def days(self, ids: Iterable[str]) -> set[date]:
        """Give the days on which any of these entries was recalled."""
        found: set[int] = set()
        for first in map(_first_key, ids if len(self.keys) else ()):
            start, end = self.keys.searchsorted(np.array([first, first | _DAY_MASK], np.uint64))
            found.update(self.keys[start:end].tolist())
        return {date.fromordinal(key & _DAY_MASK) for key in found}


class _HasFields(Protocol):
    def get(self, key: str) -> str: ...


@dataclass(frozen=True, slots=True)
class MemoryStrength:
    """What decides how fast a fact fades."""

    learned: date | None
    """None for one that never fades: it is pinned, `LASTING`, or typed with no date."""
    uses: frozenset[date]
    """The days on which it was recalled, repeated or restored."""
    recalled: frozenset[date]
    is_short_term: bool

    @classmethod
    def of(
        cls, fact_id: str, dated: str, fact: _HasFields, recalls: Recalls, today: date
    ) -> "MemoryStrength":
        """Read a fact's fields. A recall of a turn counts for the facts extracted from it."""
        sources = () if fact.get("evidence") else linked_ids(fact.get("from"))
        uses = {*_days(f"{fact.get('seen')} {fact.get('restored')}")}
        # A day of storing that is yet to come means that the caller is playing out the past.
        known = [*_days(dated), *(day for day in _days(fact.get("stored")) if day <= today)]
        lasts = fact.get("pinned").lower() == "true" or fact.get("category") in LASTING
        learned = None if lasts else max(known, default=None)
        recalled = frozenset(recalls.days((fact_id, *sources)))
        return cls(learned, recalled | uses, recalled, fact.get("term") == "short")

    @property
    def last_used(self) -> date:
        """The day on which it was last learned or used."""
        return max((self.learned or date.min, *self.uses))

    def retention(self, today: date, fade_days: int) -> float:
        """Give exp(-t/S): t is the time since `last_used`, and S is 1 plus the days of use."""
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
                odds[row] -= _FADING_PENALTY * (1 - retention)
            evidence = {row: fact.get("evidence") for row, fact in facts.items()}
            for row in stale_conclusions(matches.index, evidence):
                odds[row] -= _STALE_PENALTY
        odds |= dict(_below_sources(found, odds, matches.question.text))
        return candidates.shifted(np.array([odds[row] for row in rows]) - candidates.odds)

    return stage


def _retentions(
    engine: Engine, facts: Mapping[int, StoredEntry], today: date
) -> Iterator[tuple[int, float]]:
    """Yield each fact's passage and retention.

    Rivals are left out: of those the newer comes first, however often the older was used.
    """
    recalls, fade_days = Recalls.read(engine), read_settings(engine.root).fade_days
    rivals = {name for fact in facts.values() for name in linked_ids(fact.get("rivals"))}
    for row, fact in facts.items():
        if not (fact.id in rivals or fact.get("rivals")):
            strength = MemoryStrength.of(fact.id, fact.date, fact, recalls, today)
            yield row, strength.retention(today, fade_days)


def _below_sources(
    found: Mapping[int, StoredEntry], odds: Mapping[int, float], question: str
) -> Iterator[tuple[int, float]]:
    """Yield odds that put a mere repeat of a turn or fact below it, so that it displaces nothing.

    The best fact stays, since it says in brief what holds now.
    """
    by_id = {entry.id: odds[row] for row, entry in found.items()}
    facts = (row for row, entry in found.items() if entry.kind == "facts")
    leader = max(facts, key=odds.__getitem__, default=None)
    repeating = ("facts", *(() if _WANTS_SUMMARY.search(question) else LINE_KINDS))
    for row, entry in found.items():
        sources = () if entry.get("evidence") else linked_ids(entry.get("from"))
        if entry.kind in repeating and sources and row != leader:
            best = max((by_id[name] for name in sources if name in by_id), default=odds[row])
            yield row, min(odds[row], best) - _REPEAT_PENALTY[entry.kind]


def _days(text: str) -> Iterator[date]:
    for day in _DAY.findall(text):
        with suppress(ValueError):
            yield date.fromisoformat(day)


def note_recalls(engine: Engine, answer: Answer) -> None:
    """Record the entries that answered a question. Weak matches go on fading."""
    passages = [passage for result in answer.results for passage in result.passages]
    threshold = max(_LEAST_SCORE, _NEAR_BEST * max(passage.score for passage in passages))
    best = sorted(passages, key=lambda passage: -passage.score)[:_MOST_RECALLED]
    if ids := [p.id for p in best if p.id and p.score >= threshold and not p.archived]:
        record_recalls(engine, ids)


def record_recalls(engine: Engine, ids: Sequence[str]) -> None:
    """Write down that these entries answered a question today."""
    event = {"day": date.today().isoformat(), "ids": ids}
    engine.shared_journal.append("recalls", [event], durable=False)


def erase_recalls(engine: Engine, ids: Collection[str]) -> None:
    """Take entries out of the journal of recalls, and drop its cache."""

    def without(event: Event) -> Event | None:
        kept = [name for name in _ids(event) if name not in ids]
        return {**event, "ids": kept} if kept else None

    engine.shared_journal.rewrite("recalls", without)
    refuse_symlinks(engine.root, engine.layout.cache)
    _cache_file(engine).unlink(missing_ok=True)


def _load_cache(engine: Engine, sizes: Sizes) -> tuple[Sizes, NDArray[np.uint64]]:
    """Give the sizes of the journal that the cache covers, and its keys.

    A cache that is damaged, or ahead of the journal, counts as empty.
    """
    if sizes:
        with suppress(OSError, ValueError, TypeError, AttributeError, WikimemError):
            refuse_symlinks(engine.root, _cache_file(engine))
            head, _, body = _cache_file(engine).read_bytes().partition(b"\n")
            version, cached, checksum = json.loads(head)
            behind = all(size <= sizes.get(name, 0) for name, size in cached.items())
            if behind and (version, checksum) == (_CACHE_VERSION, xxh3_64_intdigest(body)):
                return cached, np.frombuffer(body, "<u8")
    return {}, np.zeros(0, np.uint64)


def _save_cache(engine: Engine, sizes: Sizes, keys: NDArray[np.uint64]) -> None:
    body = keys.astype("<u8").tobytes()
    head = json.dumps([_CACHE_VERSION, sizes, xxh3_64_intdigest(body)]).encode()
    with suppress(OSError, WikimemError):  # A read-only vault reads a longer tail.
        refuse_symlinks(engine.root, _cache_file(engine))
        write_atomically(_cache_file(engine), head + b"\n" + body)


def _cache_file(engine: Engine) -> Path:
    return engine.layout.cache / "recalls"


def _keys(event: Event) -> list[int]:
    try:
        day = date.fromisoformat(str(event.get("day"))).toordinal()
    except ValueError:
        return []
    return [_first_key(name) | day for name in _ids(event)]


def _first_key(entry_id: str) -> int:
    return xxh3_64_intdigest(entry_id.encode(errors="replace")) & ~_DAY_MASK


def _ids(event: Event) -> list[str]:
    ids = event.get("ids")
    return list(map(str, ids)) if isinstance(ids, list) else []
