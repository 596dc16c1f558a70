"""Lifts the facts and summaries of the time that a question names."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from wikimem.memory.conversations.timing import inside
from wikimem.retrieve.arrays import Ints, Mask, top
from wikimem.retrieve.candidates import Candidates
from wikimem.retrieve.matches import Matches
from wikimem.store.snapshot import Snapshot
from wikimem.store.turns import dated_beside_turns
from wikimem.text.calendar import Days

_LIFTED = 24
"""The best matches of that time. A year may hold thousands."""

_FOR_TIME = 3.0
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
        rows = np.array(dated_beside_turns(index), np.int64).reshape(-1, 3)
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
    return candidates.shifted(np.where(np.isin(candidates.passages, passages), _FOR_TIME, 0))
