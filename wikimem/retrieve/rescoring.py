"""The seam at which memory and feedback rescore passages, between the ranker and the cut to k."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import Hop


@dataclass(frozen=True, slots=True)
class Candidates:
    """Passages, each once and in no order, with the log-odds that each is what was asked for."""

    passages: Ints
    odds: Scores
    route: Callable[[int], Sequence[Hop]]
    """The hops that lead to a passage: none for one that stands by itself, or was added later."""

    def shifted(self, by: Scores) -> "Candidates":
        """Add to the log-odds of each."""
        return replace(self, odds=self.odds + by)

    def with_odds(self, passages: Ints, odds: Scores) -> "Candidates":
        """Set the log-odds of some passages, and add those of them that are new."""
        kept = ~np.isin(self.passages, passages)
        both = np.concatenate([self.passages[kept], passages])
        return replace(self, passages=both, odds=np.concatenate([self.odds[kept], odds]))


Stage = Callable[[Matches, Candidates], Candidates]
"""Rescores candidates, and may add any live passage. Filters are applied afterwards."""


class Guide(Protocol):
    """Steers the walk through the graph, and has the last word on the scores. Feedback is one."""

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        """Give [pages]: how far the walk is drawn to each from these passages, from -1 to 1."""

    def rescore(self, matches: Matches, candidates: Candidates) -> Candidates:
        """Rescore after every `Stage`. It also runs, with no candidates, if nothing matches."""
