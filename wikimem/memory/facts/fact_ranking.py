"""Rescores facts for `ask`: adds those that the ranker missed, and puts the current value first."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from wikimem.memory.ids import linked_ids
from wikimem.retrieve.arrays import Ints, Scores, top, union
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.store.entries import StoredEntry, entries, field_values, pages_named, passages_by_id
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import format_time

_LOOKED_AT = 48
"""The most similar passages, which are searched for facts. The ranker sees only four a page."""
_WORD_WEIGHT = 0.5
"""What holding all of the question's terms adds to a similarity whose best in meaning is 1."""
_LEAST_SPREAD = 0.05
"""The least gap between the mean cosine and the best, by which cosines are divided."""
_ODDS_PER_SIMILARITY = 10.0
"""The log-odds that a fact loses for each unit by which it trails the most similar passage."""
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me|[Uu]ser)\b|我(?!们)|用户")
_PERSONAL_LEAD = 0.15
"""The similarity that is added to the user's own facts, on a question about the user."""
_NOT_IN_FORCE = 2.0
"""The log-odds that a fact loses if it does not hold when the question is asked."""
_STEP = 0.25
"""In log-odds. Sets a fact just above a rival."""
_LEADERS = 8
"""This many of the best facts have their rivals looked up, and each lifts at most as many."""
_LONGEST_RIVALRY = 200
"""The search for rivals of rivals stops at this many facts."""
_SLACK = 0.1
"""The share of the question's terms, or the cosine, by which a rival may trail and be lifted."""


@dataclass(frozen=True, slots=True)
class _Rivalries:
    """Facts that were kept side by side, as perhaps two values of one thing."""

    neighbours: Mapping[int, set[int]]
    """The passages of each fact's direct rivals."""
    arrival: Mapping[int, int]
    """Higher for the fact that names the other, since that one came later."""

    @classmethod
    def read(cls, index: Snapshot) -> "_Rivalries":
        named = {row: linked_ids(field) for row, field in field_values(index, "rivals")}
        rows = passages_by_id(index, [name for names in named.values() for name in names])
        neighbours: dict[int, set[int]] = defaultdict(set)
        arrival: dict[int, int] = {}
        for row, names in named.items():
            for other in (rows[name] for name in names if name in rows):
                neighbours[row].add(other)
                neighbours[other].add(row)
                arrival[row] = max(arrival.get(row, 0), arrival.get(other, 0) + 1)
        return cls(dict(neighbours), arrival)

    def reached(self, start: int) -> list[int]:
        """List a fact's rivals, and theirs."""
        found = [start]
        for row in found:
            if len(found) < _LONGEST_RIVALRY:
                found += sorted(self.neighbours.get(row, set()).difference(found))
        return found[1:]


def fact_stage(now: datetime) -> Stage:
    """Give the stage that rescores facts, for a question that is asked at `now`."""
    at = format_time(now)

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        if not matches.allowed.any():
            return candidates
        best = top(similarity := _similarity(matches), _LOOKED_AT)
        rows = union(candidates.passages, best[matches.allowed[best]])
        found = entries(matches.index, rows.tolist())
        if not (facts := {row: e for row, e in found.items() if e.kind == "facts" and e.id}):
            return candidates
        rows = np.array(list(facts), np.int64)
        penalties = _NOT_IN_FORCE * np.array([not _holds(fact, at) for fact in facts.values()])
        odds = _odds(matches, candidates, rows, similarity, penalties)
        scored = {row: odd for row, odd in zip(facts, odds.tolist(), strict=True) if odd > -np.inf}
        for leader in sorted(scored, key=scored.__getitem__, reverse=True)[:_LEADERS]:
            for place, rival in enumerate(newer_rivals(matches, leader, facts[leader], at), 1):
                scored[rival] = max(scored.get(rival, -np.inf), scored[leader] + _STEP * place)
        return candidates.with_odds(np.array(list(scored), np.int64), np.array([*scored.values()]))

    return stage


def _similarity(matches: Matches) -> Scores:
    """Give [passages]: the cosine, scaled alike for every encoder, plus the share of terms held."""
    cosines, alive = matches.dense.passages, matches.index.alive
    mean = min(float(cosines[alive].mean()), matches.best_cosine - _LEAST_SPREAD)
    meaning = (cosines - mean) / (matches.best_cosine - mean)
    if matches.question.vector is None:
        meaning = matches.bm25
    # Unlike BM25, the share of the question's terms gives a short text no advantage.
    words = matches.lexical.weigh(matches.lexical.held) * (1 - matches.lexical.unknown)
    return np.where(matches.allowed, meaning + _WORD_WEIGHT * words, -np.inf)


def _odds(
    matches: Matches, candidates: Candidates, rows: Ints, similarity: Scores, penalties: Scores
) -> Scores:
    """Give each fact the ranker's odds or, if higher, those of its similarity to the question.

    The ranker learned from paragraphs. It undervalues one sentence that answers in other words.
    The penalties count before the most similar passage is chosen, so an old value cannot be that.
    """
    ranked = dict(zip(candidates.passages.tolist(), candidates.odds.tolist(), strict=True))
    similarity = similarity.copy()
    similarity[rows] -= penalties / _ODDS_PER_SIMILARITY
    behind = similarity.max() - similarity[rows]
    if _PERSONAL.search(matches.question.text):
        behind -= _PERSONAL_LEAD * np.isin(matches.index.pages.of[rows], _user_pages(matches.index))
    own = candidates.odds.max() + _STEP - _ODDS_PER_SIMILARITY * behind
    odds: Scores = np.maximum(
        own, np.array([ranked.get(row, -np.inf) for row in rows.tolist()]) - penalties
    )
    return odds


def _user_pages(index: Snapshot) -> Ints:
    return index.pages.of[pages_named(index, "facts", "User")].astype(np.int64)


def newer_rivals(matches: Matches, row: int, fact: StoredEntry, at: str) -> list[int]:
    """List, the oldest first, the newest of the rivals that should stand above a fact."""
    index = matches.index
    rivalries = index.cached(_Rivalries.read)
    rivals = [other for other in rivalries.reached(row) if index.alive[other]]
    relevant = (
        entries(index, list(_equally_relevant(matches, row, rivals, rivalries))) if rivals else {}
    )

    def rank(entry: StoredEntry) -> tuple[bool, str, int]:
        dates = entry.date, *map(str.strip, entry.get("seen").split(","))
        last = max((date for date in dates if date <= at), default="")
        return _holds(entry, at), last, rivalries.arrival.get(entry.passage, 0)

    newer = sorted(
        (e for e in relevant.values() if _holds(e, at) and rank(e) > rank(fact)), key=rank
    )
    return [entry.passage for entry in newer[-_LEADERS:]]


def _equally_relevant(
    matches: Matches, row: int, rivals: list[int], rivalries: _Rivalries
) -> Iterator[int]:
    """Yield the rivals that fit the question as well as a fact does.

    A question that names the older value means the older fact.
    """
    held, others = matches.lexical.held, np.array(rivals, np.int64)
    lost = matches.lexical.weigh(held[row] & ~held[others])
    cosines = matches.dense.exact(np.append(others, row))
    for other, share, cosine in zip(rivals, lost, cosines, strict=False):
        is_direct = other in rivalries.neighbours[row]
        if share <= _SLACK and (is_direct or cosine >= cosines[-1] - _SLACK):
            yield other


def _holds(fact: StoredEntry, at: str) -> bool:
    return fact.date <= at and not "" < fact.until <= at
