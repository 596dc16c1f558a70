"""Lets the interests in the profile decide between notes that match a question about equally."""

import numpy as np

from wikimem.engine import Engine
from wikimem.graph.words import topic_terms
from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.candidates import Candidates, Stage
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.matches import Matches
from wikimem.store.derived import profile_topics
from wikimem.store.entries import entries
from wikimem.store.snapshot import Snapshot

_TIE = 0.5
"""In log-odds: the most that an interest adds. A note that leads by more than this stays ahead."""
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
        if len(notes) < 2:
            return candidates
        bonus = np.zeros(len(candidates.passages))
        bonus[notes] = _TIE * _affinity(matches.index, topics, candidates.passages[notes])
        return candidates.shifted(bonus)

    return stage


def _affinity(index: Snapshot, topics: list[tuple[int, str]], passages: Ints) -> Scores:
    """Give 1 to a passage whose page names an interest, and less to one that is near in meaning."""
    vectors = index.arrays.vectors
    theirs = vectors.take(passages, axis=0)
    nearness = np.zeros(len(passages))
    if vectors.shape[1]:
        nearness = np.max([cosines(vectors[row], theirs) for row, _ in topics], axis=0)
    affinity = _BY_MEANING * np.clip((nearness - np.median(nearness)) / _CLEAR_LEAD, 0, 1)
    wanted = [topic_terms(topic) for _, topic in topics]
    postings = index.postings([term for terms in wanted for term in terms])
    pages = index.pages.of[passages]
    for terms in wanted:
        if terms and all(term in postings for term in terms):
            holding = [np.isin(pages, index.pages.of[postings[t]["passage"]]) for t in terms]
            affinity[np.all(holding, axis=0)] = 1
    return np.asarray(affinity, np.float64)
