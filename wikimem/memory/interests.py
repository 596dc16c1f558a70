"""Breaks ties between notes that match a question about equally, by the user's interests."""

import numpy as np

from wikimem.engine import Engine
from wikimem.retrieve.arrays import Ints, Mask, Scores
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.store.entries import current_field_values, entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import topic_terms

_NEAR_ODDS = 0.7
"""In log-odds. A note ties with the best if it has half its odds."""
_NEAR_MATCH = 0.75
"""So does one with the same terms of the question, and this share of its hybrid score."""
_CLEAR_LEAD = 0.08
"""A note whose cosine with an interest beats the best note's by this much counts as naming it."""
_STEP = 0.25
"""In log-odds. Sets a note just above the best."""


def interest_stage(engine: Engine) -> Stage:
    """Give the stage that lifts the first tied note which is about an interest in the profile.

    Memory's own entries are left in their order, which time decides.
    """

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        index = matches.index
        if not (topics := current_field_values(index, "profile", "topic")):
            return candidates
        if len(tied := _tied_notes(matches, candidates)) < 2:
            return candidates
        passages = candidates.passages[tied]
        liked = _mentions_interest(index, [topic for _, topic in topics], passages)
        if not liked.any():
            near = _interest_cosines(index, [row for row, _ in topics], passages)
            liked = near >= near[0] + _CLEAR_LEAD
        if liked[0] or not liked.any():
            return candidates
        return candidates.with_odds(passages[liked][:1], candidates.odds[tied[:1]] + _STEP)

    return stage


def _tied_notes(matches: Matches, candidates: Candidates) -> Ints:
    """Give the positions, among the candidates, of the best note and those that tie with it.

    The best comes first. The ranker is trained to pick one winner, so its odds alone would hardly
    ever show a tie.
    """
    in_memory = entries(matches.index, candidates.passages.tolist())
    is_note = ~np.isin(candidates.passages, list(in_memory)) & matches.allowed[candidates.passages]
    notes = np.flatnonzero(is_note)
    notes = notes[(-candidates.odds[notes]).argsort(kind="stable")]
    odds, passages = candidates.odds[notes], candidates.passages[notes]
    held, hybrid = matches.lexical.held[passages], matches.hybrid[passages]
    # A best note that is not among the best hybrid matches owes its place to a link.
    is_direct = hybrid[:1] >= _NEAR_MATCH * hybrid.max(initial=0)
    is_alike = is_direct & (held == held[:1]) & (hybrid >= _NEAR_MATCH * hybrid[:1])
    # The page that the question calls by its name is a clear match.
    of, owners = matches.index.pages.of, matches.named.owners
    is_called = np.isin(of[passages], of[np.concatenate([passages[:0], *owners])])
    is_tied: Mask = (is_alike | (odds >= odds[:1] - _NEAR_ODDS)) & (is_called >= is_called[:1])
    return notes[is_tied]


def _mentions_interest(index: Snapshot, topics: list[str], passages: Ints) -> Mask:
    """Mark the passages whose pages hold all the words of an interest."""
    wanted = [topic_terms(topic) for topic in topics]
    postings = index.postings([term for terms in wanted for term in terms])
    pages, named = index.pages.of[passages], np.zeros(len(passages), bool)
    for terms in wanted:
        if terms and all(term in postings for term in terms):
            holding = [np.isin(pages, index.pages.of[postings[t]["passage"]]) for t in terms]
            named |= np.all(holding, axis=0)
    return named


def _interest_cosines(index: Snapshot, lines: list[int], passages: Ints) -> Scores:
    """Give each passage's cosine with the nearest of these lines of the profile."""
    if not (vectors := index.arrays.vectors).shape[1]:
        return np.zeros(len(passages))
    theirs = vectors.take(passages, axis=0)
    return np.asarray(np.max([cosines(vectors[row], theirs) for row in lines], axis=0), np.float64)
