"""What a lesson adds to the edges between pages, and the weight that comes of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from wikimem.store.learned import UNIT, Evidence, Uses

TRACE_DECAY = 0.7
"""Gamma times lambda: the share of a reward that passes one more step back."""

_AGAINST_ORDER = 0.75
"""An edge that runs against the order of use starts with this share of the weight."""

_UNSEEN_USES = 50
"""PMI counts these too, or the first two pages ever used would seem to meet by chance."""

_COMPANIONS = 12
"""The latest good pages of a question that are joined. Pairs grow with the square of this."""


class Said(NamedTuple):
    """A verdict as the digest holds it: pages by id, and the reward in units."""

    reward: int
    turn: int
    route: Sequence[int]
    after: int
    """0 for none."""


def evidence_of(said: Mapping[int, Said], is_chosen: bool) -> Iterator[tuple[int, int, Evidence]]:
    """Yield the source, target and evidence of each edge that a lesson bears on."""
    for page, verdict in said.items():
        hops = list(pairwise([*verdict.route, page])) if verdict.reward else []
        for back, (source, target) in enumerate(reversed(hops)):
            trace = TRACE_DECAY**back
            yield source, target, Evidence(0, 0, round(UNIT * trace), round(verdict.reward * trace))
    for first, second, amount in _used_together(said, is_chosen):
        yield first, second, Evidence(amount, amount)
        yield second, first, Evidence(amount)


def weight(edge: Evidence, uses: Uses) -> float:
    """Give an edge's weight, from -1 to 1.

    It starts from co-use and its order. Each reward r then moves it by `w += a e (r - w)`, for the
    trace e and a step `a` of 1 over all the evidence so far. That comes to this mean, which does
    not depend on the order of the rewards, so that any of them can be taken back.
    """
    start = 0.0
    if edge.together > 0:
        ends = max(uses.source, edge.together), max(uses.target, edge.together)
        order = _AGAINST_ORDER + (1 - _AGAINST_ORDER) * edge.ahead / edge.together
        start = order * max(npmi(edge.together, *ends, max(uses.total, *ends)), 0)
    return (edge.together * start + edge.reward) / (edge.together + edge.trace + UNIT)


def npmi(together: int, one: int, other: int, total: int) -> float:
    """Normalised pointwise mutual information: 1 for pages never used apart, 0 for chance."""
    total += _UNSEEN_USES * UNIT
    return math.log(together * total / (one * other)) / math.log(total / together)


def _used_together(said: Mapping[int, Said], is_chosen: bool) -> list[tuple[int, int, int]]:
    """Pair the pages chosen for one question, or those that an episode found one after another."""
    good = sorted((page for page in said if said[page].reward > 0), key=lambda p: said[p].turn)
    if is_chosen:
        return [(first, second, UNIT) for first, second in combinations(good[-_COMPANIONS:], 2)]
    return [(said[page].after, page, said[page].reward) for page in good if said[page].after]
