"""Candidates, page by page. A page is given by its row: that of its first passage."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from wikimem.retrieve.arrays import Ints
from wikimem.retrieve.candidates import Candidates
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import MIN_LIFT, Hop

UNSEEN = -9.0
"""The log-odds of a page outside the neighbourhood."""


class Standing(NamedTuple):
    """A page's best passage, and its log-odds."""

    odds: float
    passage: int


Standings = Mapping[int, Standing]
"""By page, the best first."""


def pages_of(matches: Matches, passages: Ints | list[int]) -> list[int]:
    """Give the page of each passage."""
    rows: list[int] = matches.index.arrays.rows["page"][passages].tolist()
    return rows


def standings(matches: Matches, candidates: Candidates, *, allowed_only: bool) -> Standings:
    """Rank the pages: those that could be results, or also those that a route may only pass."""
    order = (-candidates.odds).argsort(kind="stable")
    order = order[matches.allowed[candidates.passages[order]]] if allowed_only else order
    passages, odds = candidates.passages[order].tolist(), candidates.odds[order].tolist()
    found: dict[int, Standing] = {}
    for page, value, passage in zip(pages_of(matches, passages), odds, passages, strict=True):
        found.setdefault(page, Standing(value, passage))
    return found


def with_pages(matches: Matches, candidates: Candidates, pages: Collection[int]) -> Candidates:
    """Add a passage of each of these pages that has none which could be a result."""
    there = pages_of(matches, candidates.passages[matches.allowed[candidates.passages]])
    missing = matches.index.pages.of[sorted(set(pages) - set(there))].astype(np.int64)
    added = matches.best_of(missing)
    return candidates.with_odds(added, UNSEEN + matches.hybrid[added])


def rescored(
    matches: Matches,
    candidates: Candidates,
    before: Standings,
    odds: Mapping[int, float],
    senders: Mapping[int, int],
) -> Candidates:
    """Give pages new log-odds. One that owes its rank to that shows the hop from its sender."""
    gains = {page: odds[page] - standing.odds for page, standing in before.items()}
    shifts = np.array([gains.get(page, 0) for page in pages_of(matches, candidates.passages)])
    # As for any hop: by itself the page was more likely wrong than right, and well short of this.
    ranks = zip(sorted(odds, key=odds.__getitem__, reverse=True), before.values(), strict=True)
    risen = {page for page, there in ranks if before[page].odds < min(there.odds - MIN_LIFT, 0)}

    def route(passage: int) -> Sequence[Hop]:
        own, [page] = candidates.route(passage), pages_of(matches, [passage])
        if page not in risen or page not in senders or gains[page] < MIN_LIFT:
            return own
        start = candidates.route(sender := senders[page])
        # An edge of the graph that feedback has only made heavier keeps its name.
        is_written = last_sender(matches, own) == pages_of(matches, [sender])[0]
        if is_written or page in pages_of(matches, [hop.source for hop in start]):
            return own
        return [*start, Hop(sender, passage)]

    return replace(candidates.shifted(shifts), route=route)


def last_sender(matches: Matches, route: Sequence[Hop]) -> int | None:
    """Give the page from which a route makes its last hop, if it makes any."""
    return pages_of(matches, [route[-1].source])[0] if route else None
