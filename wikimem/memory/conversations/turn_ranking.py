"""Scores turns by what was said round them, by whom and when, and dated memories by their day.

The graph model says how well the conversations answer, beside the notes and facts. This stage
shares that chance out among the turns, so that their scores compare with those of any passage.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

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
"""The limit on dated memories that are added for a time. A year may hold thousands."""

_DATED_BONUS = 3.0
"""Added to the log-odds: enough to choose among like facts, and too little for an unlike one."""

_NO_MATCH = -9.0
"""The log-odds of a dated memory that the graph model did not see, at a hybrid score of 0."""
_BEST_MATCH = 0.0
"""Its log-odds at a hybrid score of 1."""

_FACT = 1.0
"""The log-odds of a fact of that time, if the question gives only a time."""
_SUMMARY = 3.0
"""Those of a line of its summary. The turns of that time lie between the two."""

_UNSEEN = -8.0
"""The log-odds of a turn that the graph model did not see, or thinks nothing of."""

_FOR_SPEAKER = 1.0
"""Log-odds for a best turn that is by the question's speaker, which the graph model cannot tell."""
_FOR_TIME = 2.0
"""Likewise for one that fits the question's time."""
_FOR_ORDER = 3.0
"""The lead in log-odds of the turn that is asked for as the next or the previous one."""

_THAT_DAY = 2.0
"""The log-odds of the best turn of a time, if the question gives only that time."""
_LEVELLED = 4
"""The others of that time trail it by their gap in score divided by this."""

_LENGTH_OFFSET = 6
"""A reader has a budget, so a turn's chance is divided by its length in terms, plus this."""
_LONG = 60
"""The most terms that count towards that length."""

_ANCHOR_WEIGHT = 4.0
"""Extra weight for `covers` in "What came after ...?", which quotes the turn to start from."""


@dataclass(frozen=True, slots=True)
class _DatedMemories:
    """The facts and the lines of summaries that have a day."""

    passages: Ints
    days: Ints
    is_summary: Mask


def turn_stage(engine: Engine, now: datetime) -> Stage:
    """Give the stage that rescores turns and dated memories, for a question asked at `now`."""

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        turns = turn_index_of(matches.index)
        parsed = ParsedQuery.of(matches.question.text, turns.names, now.date())
        spans: list[Days] = []
        if parsed.times:
            dated = matches.index.cached(_read_dated)
            spans = turn_index.resolve_times(
                parsed.times, np.concatenate([turns.page_days, dated.days])
            )
            candidates = _with_dated(matches, candidates, dated, spans, bool(parsed.topic))
            is_kept = inside(np.concatenate([turns.page_days, dated.days]), spans).any()
            if is_kept and not parsed.topic:
                candidates = replace(candidates, found=True)  # All of that time is asked for.
            elif is_kept:  # No note may be of that time, but turns or facts are.
                candidates = replace(candidates, found=candidates.found or None)
        return _with_turns(matches, candidates, turns, parsed, spans)

    return stage


def _read_dated(index: Snapshot) -> _DatedMemories:
    page_kinds = "facts", "summary", "archive"
    found = entry_days(index, page_kinds, except_kind="conversation", flag_kind="summary")
    rows = np.array(found, np.int64).reshape(-1, 3)
    passages, days, is_summary = rows[index.alive[rows[:, 0]]].T
    return _DatedMemories(passages, days, is_summary > 0)


def _with_dated(
    matches: Matches,
    candidates: Candidates,
    dated: _DatedMemories,
    spans: Sequence[Days],
    has_topic: bool,
) -> Candidates:
    """Raise the dated memories of these periods, and add any that the graph model did not see."""
    then = np.flatnonzero(inside(dated.days, spans))
    if not has_topic:
        then = then[top(dated.is_summary[then] + matches.hybrid[dated.passages[then]], _LIFTED)]
        odds = np.where(dated.is_summary[then], _SUMMARY, _FACT)
        return candidates.with_odds(dated.passages[then], odds)
    passages = dated.passages[then]
    unseen = passages[~np.isin(passages, candidates.passages)]
    unseen = unseen[top(matches.hybrid[unseen], _LIFTED)]
    odds = _NO_MATCH + (_BEST_MATCH - _NO_MATCH) * matches.hybrid[unseen]
    candidates = candidates.with_odds(unseen, odds)
    return candidates.shifted(np.where(np.isin(candidates.passages, passages), _DATED_BONUS, 0))


def _with_turns(
    matches: Matches,
    candidates: Candidates,
    turns: TurnIndex,
    parsed: ParsedQuery,
    spans: Sequence[Days],
) -> Candidates:
    """Score the turns by their features, and put them among the candidates."""
    places = turns.places[candidates.passages]
    seen = places[(places >= 0) & (candidates.odds > _UNSEEN)]
    if not len(turns.passages) or not (len(seen) or spans or parsed.named or matches.is_filtered):
        return candidates
    pool = candidate_turns(matches, turns, parsed, spans, seen)
    ranked = ranker_odds(candidates, turns, pool)
    features = turn_features(matches, turns, pool, parsed, spans, ranked)
    scores = np.array(WEIGHTS) @ np.array(features)
    scores += _ANCHOR_WEIGHT * features.covers * bool(parsed.order)
    lengths = matches.index.arrays.rows["length"][pool.passages]
    scores -= np.log(lengths.clip(max=_LONG) + _LENGTH_OFFSET)
    passages, odds = pool.passages, _odds(scores, features, ranked, parsed)
    if parsed.order and (parsed.topic or spans):
        following = parsed.order.wanted_places(turns, int(pool.places[odds.argmax()]))
        above = odds.max() + _FOR_ORDER / np.arange(1, len(following) + 1)
        ordered = Candidates(passages, odds, candidates.route)
        ordered = ordered.with_odds(turns.passages[following], above)
        passages, odds = ordered.passages, ordered.odds
    return _merged(candidates, turns, passages, odds)


def ranker_odds(candidates: Candidates, turns: TurnIndex, pool: CandidateTurns) -> Scores:
    """Give the graph model's log-odds for each turn of a pool."""
    odds = np.full(len(pool.places), _UNSEEN)
    at, there = lookup(pool.places, turns.places[candidates.passages])
    odds[at[there]] = np.maximum(candidates.odds[there], _UNSEEN)
    return odds


def _odds(
    scores: Scores, features: TurnFeatures[Scores], ranked: Scores, parsed: ParsedQuery
) -> Scores:
    """Turn scores, which only compare with each other, into log-odds."""
    best = scores.argmax()
    then = np.maximum(features.said_then, features.speaks_of_then)
    if not parsed.topic and features.said_then.any():
        # All of that time is asked for, so its turns do not compete.
        apart = scores - scores[features.said_then > 0].max()
        within, outside = _THAT_DAY + apart / _LEVELLED, np.minimum(apart, 0) - _THAT_DAY
        return np.asarray(np.where(features.said_then > 0, within, outside), np.float64)
    level = ranked.max() + _FOR_SPEAKER * features.by_named[best] + _FOR_TIME * then[best]
    return np.asarray(level + scores - np.logaddexp.reduce(scores), np.float64)


def _merged(candidates: Candidates, turns: TurnIndex, passages: Ints, odds: Scores) -> Candidates:
    """Put the rescored turns among the candidates.

    A turn that the graph reached from a note keeps its odds and route. Others lose both.
    """
    is_turn = turns.places[candidates.passages] >= 0
    merged = candidates.shifted(np.where(is_turn, _UNSEEN, 0)).with_odds(passages, odds)
    likely = np.flatnonzero(is_turn & (candidates.odds > 0))
    routes = {at: candidates.route(int(candidates.passages[at])) for at in likely.tolist()}
    reached = [at for at, hops in routes.items() if hops and turns.places[hops[0].source] < 0]
    kept = candidates.passages[reached]

    def route(passage: int) -> Sequence[Hop]:
        return candidates.route(passage) if turns.places[passage] < 0 or passage in kept else ()

    return replace(merged.with_odds(kept, candidates.odds[reached]), route=route)
