"""Scores turns by what was said round them, by whom and when, and dated memories by their day.

The graph model says how well the conversations answer, beside the notes and facts. This stage
shares that chance out among the turns, so that their scores compare with those of any passage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from weakref import WeakKeyDictionary

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.conversations import turn_index
from wikimem.memory.conversations.parsed_query import ParsedQuery
from wikimem.memory.conversations.turn_features import (
    WEIGHTS,
    CandidateTurns,
    TurnFeatures,
    candidate_turns,
    turn_features,
)
from wikimem.memory.conversations.turn_index import TurnIndex, inside, turn_index_of
from wikimem.retrieve.arrays import Ints, Mask, Scores, lookup, top
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.retrieve.routes import Hop
from wikimem.store.entries import entry_days
from wikimem.store.snapshot import Snapshot
from wikimem.text.time_phrases import Days

_LIFTED = 24
"""The best matches of that time. A year may hold thousands."""

_DATED_BONUS = 3.0
"""Added to the log-odds: enough to choose among like facts, and too little for an unlike one."""

_NO_MATCH, _BEST_MATCH = -9.0, 0.0
"""The range of log-odds, by the flat score, for one that the graph model did not see."""

_FACT, _SUMMARY = 1.0, 3.0
"""The log-odds, if the question gives only a time. The turns of that time lie between."""


@dataclass(frozen=True, slots=True)
class Dated:
    """The facts and the lines of summaries that have a day."""

    passages: Ints
    days: Ints
    is_summary: Mask


_DATED: WeakKeyDictionary[Snapshot, Dated] = WeakKeyDictionary()


def dated_of(index: Snapshot) -> Dated:
    """Read them, once for each state of the index."""
    if index not in _DATED:
        page_kinds = "facts", "summary", "archive"
        found = entry_days(index, page_kinds, except_kind="conversation", flag_kind="summary")
        rows = np.array(found, np.int64).reshape(-1, 3)
        passages, days, is_summary = rows[index.alive[rows[:, 0]]].T
        _DATED[index] = Dated(passages, days, is_summary > 0)
    return _DATED[index]


def by_day(
    matches: Matches, candidates: Candidates, dated: Dated, spans: Sequence[Days], has_topic: bool
) -> Candidates:
    """Raise those of these times, and add any that the graph model did not see."""
    then = np.flatnonzero(inside(dated.days, spans))
    if not has_topic:
        then = then[top(dated.is_summary[then] + matches.hybrid[dated.passages[then]], _LIFTED)]
        odds = np.where(dated.is_summary[then], _SUMMARY, _FACT)
        return candidates.with_odds(dated.passages[then], odds)
    passages = dated.passages[then]
    unseen = passages[~np.isin(passages, candidates.passages)]
    unseen = unseen[top(matches.hybrid[unseen], _LIFTED)]
    flat = _NO_MATCH + (_BEST_MATCH - _NO_MATCH) * matches.hybrid[unseen]
    candidates = candidates.with_odds(unseen, flat)
    return candidates.shifted(np.where(np.isin(candidates.passages, passages), _DATED_BONUS, 0))


UNSEEN = -8.0
"""The log-odds of a turn that the graph model did not see, or thinks nothing of."""

_FOR_SPEAKER, _FOR_TIME, _FOR_ORDER = 1.0, 2.0, 3.0
"""Added to the log-odds of the conversations, for the cues that the graph model cannot read."""

_THAT_DAY, _LEVELLED = 2.0, 4
"""If a question gives only a time: the log-odds of its best turn, and how near the rest stay."""

_FRAME, _LONG = 6, 60
"""In terms. A reader has a budget, so a turn's chance is divided by its length, up to `_LONG`."""

_DESCRIBED = 4.0
"""The turn to go on from is described by its own words, which get this much more weight."""


def turn_stage(engine: Engine, now: datetime) -> Stage:
    """Give the stage, for a question that is asked at `now`."""

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        talk = turn_index_of(matches.index)
        cues = ParsedQuery.of(matches.question.text, talk.names, now.date())
        spans: list[Days] = []
        if cues.times:
            dated = dated_of(matches.index)
            spans = turn_index.meant(cues.times, np.concatenate([talk.page_days, dated.days]))
            candidates = by_day(matches, candidates, dated, spans, bool(cues.topic))
        return _with_turns(matches, candidates, talk, cues, spans)

    return stage


def ranker_odds(candidates: Candidates, talk: TurnIndex, pool: CandidateTurns) -> Scores:
    """Give what the graph model thinks of each turn of a pool."""
    odds = np.full(len(pool.places), UNSEEN)
    at, there = lookup(pool.places, talk.places[candidates.passages])
    odds[at[there]] = np.maximum(candidates.odds[there], UNSEEN)
    return odds


def _with_turns(
    matches: Matches,
    candidates: Candidates,
    talk: TurnIndex,
    cues: ParsedQuery,
    spans: Sequence[Days],
) -> Candidates:
    places = talk.places[candidates.passages]
    seen = places[(places >= 0) & (candidates.odds > UNSEEN)]
    if not len(talk.passages) or not (len(seen) or spans or cues.named or matches.is_filtered):
        return candidates
    pool = candidate_turns(matches, talk, cues, spans, seen)
    old = ranker_odds(candidates, talk, pool)
    found = turn_features(matches, talk, pool, cues, spans, old)
    scores = np.array(WEIGHTS) @ np.array(found) + _DESCRIBED * found.covers * bool(cues.order)
    lengths = matches.index.arrays.rows["length"][pool.passages]
    scores -= np.log(lengths.clip(max=_LONG) + _FRAME)
    passages, odds = pool.passages, _odds(scores, found, old, cues)
    if cues.order and (cues.topic or spans):
        following = cues.order.turns(talk, int(pool.places[odds.argmax()]))
        above = odds.max() + _FOR_ORDER / np.arange(1, len(following) + 1)
        ordered = Candidates(passages, odds, candidates.route)
        ordered = ordered.with_odds(talk.passages[following], above)
        passages, odds = ordered.passages, ordered.odds
    return _merged(candidates, talk, passages, odds)


def _odds(scores: Scores, found: TurnFeatures[Scores], old: Scores, cues: ParsedQuery) -> Scores:
    """Turn scores, which only compare with each other, into log-odds."""
    best = scores.argmax()
    then = np.maximum(found.said_then, found.speaks_of_then)
    if not cues.topic and found.said_then.any():
        # All of that time is asked for, so its turns do not compete.
        apart = scores - scores[found.said_then > 0].max()
        inside, outside = _THAT_DAY + apart / _LEVELLED, np.minimum(apart, 0) - _THAT_DAY
        return np.asarray(np.where(found.said_then > 0, inside, outside), np.float64)
    level = old.max() + _FOR_SPEAKER * found.by_named[best] + _FOR_TIME * then[best]
    return np.asarray(level + scores - np.logaddexp.reduce(scores), np.float64)


def _merged(candidates: Candidates, talk: TurnIndex, passages: Ints, odds: Scores) -> Candidates:
    """A turn that the graph reached from a note keeps its odds and route. Others lose both."""
    is_turn = talk.places[candidates.passages] >= 0
    merged = candidates.shifted(np.where(is_turn, UNSEEN, 0)).with_odds(passages, odds)
    likely = np.flatnonzero(is_turn & (candidates.odds > 0))
    routes = {at: candidates.route(int(candidates.passages[at])) for at in likely.tolist()}
    reached = [at for at, hops in routes.items() if hops and talk.places[hops[0].source] < 0]
    kept = candidates.passages[reached]

    def route(passage: int) -> Sequence[Hop]:
        return candidates.route(passage) if talk.places[passage] < 0 or passage in kept else ()

    return replace(merged.with_odds(kept, candidates.odds[reached]), route=route)
