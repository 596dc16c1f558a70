"""The seam at which memory and feedback rescore passages, between the ranker and the cut to k."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from wikimem.retrieve.arrays import Ints, Scores, lookup
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import Hop

_UNSEEN = -12.0
"""The log-odds of a passage that the ranker did not see, before its hybrid score is added."""
_LEAD = 0.2
"""The least by which a lifted passage leads."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """Passages, each once and in no order, with the log-odds that each is what was asked for."""

    passages: Ints
    odds: Scores
    route: Callable[[int], Sequence[Hop]]
    """The hops that lead to a passage: none for one that stands by itself, or was added later."""
    found: bool | None = None
    """Whether what was asked for is there, if a stage knows better than the words' match shows."""

    def shifted(self, by: Scores) -> "Candidates":
        """Add to the log-odds of each."""
        return replace(self, odds=self.odds + by)

    def with_odds(self, passages: Ints, odds: Scores) -> "Candidates":
        """Set the log-odds of some passages, and add those of them that are new."""
        kept = ~np.isin(self.passages, passages)
        both = np.concatenate([self.passages[kept], passages])
        return replace(self, passages=both, odds=np.concatenate([self.odds[kept], odds]))

    def odds_of(self, passages: Ints, unseen: Scores) -> Scores:
        """Give the log-odds of some passages, or `unseen` for those that are no candidates."""
        order = self.passages.argsort()
        at, there = lookup(self.passages[order], passages)
        return np.where(there, self.odds[order][at], unseen) if there.any() else unseen

    def lifted(self, passages: Ints, hybrid: Scores) -> "Candidates":
        """Put some passages before all others, as direct matches. They keep their own order."""
        odds = self.odds_of(passages, _UNSEEN + hybrid)
        least = self.odds[~np.isin(self.passages, passages)].max(initial=0) + _LEAD
        raised = set(passages[odds < least].tolist())

        def route(passage: int) -> Sequence[Hop]:
            return () if passage in raised else self.route(passage)

        # The gaps shrink, so that the order holds and no score turns into 1.
        squeezed = np.maximum(odds, least + 1 / (1 + np.maximum(least + 1 - odds, 0)))
        return replace(self.with_odds(passages, squeezed), route=route)


Stage = Callable[[Matches, Candidates], Candidates]
"""Rescores candidates, and may add any live passage. Filters are applied afterwards."""


class Guide(Protocol):
    """Steers the walk through the graph, and has the last word on the scores. Feedback is one."""

    def knows(self, question: str) -> bool:
        """Tell whether there is guidance for these very words."""

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        """Give [pages]: how far the walk is drawn to each from these passages, from -1 to 1."""

    def rescore(self, matches: Matches, candidates: Candidates) -> Candidates:
        """Rescore after every `Stage`. It also runs, with no candidates, if nothing matches."""
