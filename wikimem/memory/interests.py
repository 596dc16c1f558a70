"""Lets the interests in the profile decide between notes that match a question about equally."""

import numpy as np

from wikimem.engine import Engine
from wikimem.graph.words import topic_terms
from wikimem.retrieve.arrays import Ints, Mask, Scores
from wikimem.retrieve.candidates import Candidates, Stage
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.matches import Matches
from wikimem.store.derived import profile_topics
from wikimem.store.entries import entries
from wikimem.store.snapshot import Snapshot

_TIE = 0.7
"""In log-odds: the most that an interest adds. A note with twice the odds stays ahead."""
_BY_MEANING = 0.6
"""The share of that for the note that is nearest to an interest without naming it."""
_CLEAR_LEAD = 0.1
"""A difference of cosines that earns all of that share."""


def interest_stage(engine: Engine) -> Stage:
    """Give the stage. Memory's own entries are left in their order, which time decides."""

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        if not (topics := profile_topics(matches.index)):
            return candidates
        in_memory = entries(matches.index, candidates.passages.tolist())
        notes = np.flatnonzero(~np.isin(candidates.passages, list(in_memory)))
        odds = candidates.odds[notes]
        if len(tied := notes[odds >= odds.max(initial=-np.inf) - _TIE]) < 2:
            return candidates
        named = _is_named(matches.index, [topic for _, topic in topics], candidates.passages[tied])
        near = _nearness(matches.index, [row for row, _ in topics], candidates.passages[tied])
        bonus = np.zeros(len(candidates.passages))
        bonus[tied] = _TIE * np.maximum(named, _BY_MEANING * near)
        return candidates.shifted(bonus)

    return stage


def _nearness(index: Snapshot, lines: list[int], passages: Ints) -> Scores:
    """Say, from 0 to 1, how much nearer to an interest each passage is than the others."""
    if not (vectors := index.arrays.vectors).shape[1]:
        return np.zeros(len(passages))
    theirs = vectors.take(passages, axis=0)
    nearest = np.max([cosines(vectors[row], theirs) for row in lines], axis=0)
    lead = nearest - nearest.min()
    return np.asarray(np.clip(lead / _CLEAR_LEAD, 0, 1), np.float64)


def _is_named(index: Snapshot, topics: list[str], passages: Ints) -> Mask:
    """Tell the passages whose pages hold all the words of an interest."""
    wanted = [topic_terms(topic) for topic in topics]
    postings = index.postings([term for terms in wanted for term in terms])
    pages, named = index.pages.of[passages], np.zeros(len(passages), bool)
    for terms in wanted:
        if terms and all(term in postings for term in terms):
            holding = [np.isin(pages, index.pages.of[postings[t]["passage"]]) for t in terms]
            named |= np.all(holding, axis=0)
    return named
