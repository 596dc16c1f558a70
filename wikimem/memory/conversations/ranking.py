"""Scores turns by what was said round them, by whom and when, and dated memories by their day.

The graph model says how well the conversations answer, beside the notes and facts. This stage
shares that chance out among the turns, so that their scores compare with those of any passage.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.conversations import timing
from wikimem.memory.conversations.cues import Cues
from wikimem.memory.conversations.dated import by_day, dated_of
from wikimem.memory.conversations.pool import Pool, pool_for
from wikimem.memory.conversations.signals import WEIGHTS, Signals, signals
from wikimem.memory.conversations.talk import Talk, talk_of
from wikimem.retrieve.arrays import Ints, Scores, lookup
from wikimem.retrieve.candidates import Candidates, Stage
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import Hop
from wikimem.text.calendar import Days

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
        talk = talk_of(matches.index)
        cues = Cues.of(matches.question.text, talk.names, now.date())
        spans: list[Days] = []
        if cues.times:
            dated = dated_of(matches.index)
            spans = timing.meant(cues.times, np.concatenate([talk.page_days, dated.days]))
            candidates = by_day(matches, candidates, dated, spans, bool(cues.topic))
        return _with_turns(matches, candidates, talk, cues, spans)

    return stage


def ranker_odds(candidates: Candidates, talk: Talk, pool: Pool) -> Scores:
    """Give what the graph model thinks of each turn of a pool."""
    odds = np.full(len(pool.places), UNSEEN)
    at, there = lookup(pool.places, talk.places[candidates.passages])
    odds[at[there]] = np.maximum(candidates.odds[there], UNSEEN)
    return odds


def _with_turns(
    matches: Matches, candidates: Candidates, talk: Talk, cues: Cues, spans: Sequence[Days]
) -> Candidates:
    places = talk.places[candidates.passages]
    seen = places[(places >= 0) & (candidates.odds > UNSEEN)]
    if not len(talk.passages) or not (len(seen) or spans or cues.named or matches.is_filtered):
        return candidates
    pool = pool_for(matches, talk, cues, spans, seen)
    old = ranker_odds(candidates, talk, pool)
    found = signals(matches, talk, pool, cues, spans, old)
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


def _odds(scores: Scores, found: Signals[Scores], old: Scores, cues: Cues) -> Scores:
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


def _merged(candidates: Candidates, talk: Talk, passages: Ints, odds: Scores) -> Candidates:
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
