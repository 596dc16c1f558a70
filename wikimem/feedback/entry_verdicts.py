"""Feedback on single facts and turns, which moves them on questions like the one it was for."""

from itertools import islice

import numpy as np

from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.store.entries import passages_by_id
from wikimem.store.journal import Journal
from wikimem.text.words import topic_terms

_READ = 2000
"""Only this many of the latest verdicts count."""
_LEAST_OVERLAP = 0.5
"""The share of their terms that two questions must have in common."""
_LEAD = 0.5
"""The log-odds by which a good entry leads on the very same question."""
_PENALTY = 6.0
"""The log-odds that a bad one loses there."""


def verdict_stage(journal: Journal) -> Stage:
    """Give the stage that raises the entries that helped, and lowers those that did not."""

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        asked, rewards = set(topic_terms(matches.question.text)), dict[str, float]()
        for event in islice(journal.latest("verdicts"), _READ):
            match event:
                case {"question": str(question), "id": str(name), "reward": int(reward)}:
                    own = set(topic_terms(question))
                    overlap = len(own & asked) / max(len(own | asked), 1)
                    if overlap >= _LEAST_OVERLAP:
                        rewards.setdefault(name, reward * overlap)
        found = passages_by_id(matches.index, list(rewards))
        found = {name: row for name, row in found.items() if matches.allowed[row]}
        rows, by = np.array([*found.values()], np.int64), np.array([rewards[n] for n in found])
        best = candidates.odds.max()
        odds = candidates.odds_of(rows, np.full(len(rows), best - _PENALTY))
        moved = odds + by * np.where(by > 0, best + _LEAD - odds, _PENALTY)
        return candidates.with_odds(rows, moved)

    return stage
