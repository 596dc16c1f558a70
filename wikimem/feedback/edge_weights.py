"""The formulas of learned edges: the evidence that verdicts give an edge, and its weight."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations, pairwise

from wikimem.store.feedback_db import UNIT, EdgeEvidence, StoredReward, Uses

TRACE_DECAY = 0.7
"""Gamma times lambda: the share of a reward that passes one more step back."""

_AGAINST_ORDER = 0.75
"""An edge that runs against the order of use starts with this share of the weight."""

_PRIOR_USES = 50
"""Added to the total in PMI, or the first two pages ever used would seem to meet by chance."""

_MAX_PAIRED = 12
"""Only a question's latest good pages are paired, as pairs grow with the square of this."""


def evidence_of(
    verdicts: Mapping[int, StoredReward], is_direct: bool
) -> Iterator[tuple[int, int, EdgeEvidence]]:
    """Yield the source, target and evidence of each edge that a case's verdicts bear on."""
    for page, verdict in verdicts.items():
        hops = list(pairwise([*verdict.route, page])) if verdict.reward else []
        for back, (source, target) in enumerate(reversed(hops)):
            trace = TRACE_DECAY**back
            evidence = EdgeEvidence(0, 0, round(UNIT * trace), round(verdict.reward * trace))
            yield source, target, evidence
    for first, second, amount in _used_together(verdicts, is_direct):
        yield first, second, EdgeEvidence(amount, amount)
        yield second, first, EdgeEvidence(amount)


def _used_together(
    verdicts: Mapping[int, StoredReward], is_direct: bool
) -> list[tuple[int, int, int]]:
    """Pair the pages chosen for one question, or those that an episode found one after another."""
    good = sorted(
        (page for page in verdicts if verdicts[page].reward > 0), key=lambda p: verdicts[p].turn
    )
    if is_direct:
        return [(first, second, UNIT) for first, second in combinations(good[-_MAX_PAIRED:], 2)]
    return [
        (verdicts[page].after, page, verdicts[page].reward) for page in good if verdicts[page].after
    ]


def weight(edge: EdgeEvidence, uses: Uses) -> float:
    """Give an edge's weight, from -1 to 1.

    It starts from co-use and its order. Each reward r then moves it by `w += a e (r - w)`, for the
    trace e and a step `a` of 1 over all the evidence so far. That comes to this mean, which does
    not depend on the order of the rewards, so that any of them can be taken back.
    """
    start = 0.0
    if edge.together > 0:
        ends = max(uses.source, edge.together), max(uses.target, edge.together)
        order = _AGAINST_ORDER + (1 - _AGAINST_ORDER) * edge.ahead / edge.together
        start = order * max(_npmi(edge.together, *ends, max(uses.total, *ends)), 0)
    return (edge.together * start + edge.reward) / (edge.together + edge.trace + UNIT)


def _npmi(together: int, one: int, other: int, total: int) -> float:
    """Normalised pointwise mutual information: 1 for pages never used apart, 0 for chance."""
    total += _PRIOR_USES * UNIT
    return math.log(together * total / (one * other)) / math.log(total / together)
