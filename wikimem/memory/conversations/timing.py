"""How well a day fits the time that a question names."""

from collections.abc import Sequence

import numpy as np

from wikimem.retrieve.arrays import Ints, Scores
from wikimem.text.calendar import Days
from wikimem.text.time_phrases import Mention

_TOLD_AFTER, _TOLD_BEFORE = 12, 4
"""Days in which the fit falls by a factor of e. Events are told after them more than before."""

_OUTSIDE = 0.7
"""The fit of the day just after."""


def meant(times: Sequence[Mention], days: Ints) -> list[Days]:
    """Read each time in the likeliest way that holds one of these days, or else the likeliest."""
    return [
        next((one for one in time.readings if inside(days, [one]).any()), time.readings[0])
        for time in times
    ]


def inside(days: Ints, spans: Sequence[Days]) -> Scores:
    """Give 1 for each day in any of the spans, and 0 for the others."""
    found = np.zeros(len(days))
    for first, last in spans:
        found[(first <= days) & (days <= last)] = 1
    return found


def nearness(days: Ints, spans: Sequence[Days]) -> Scores:
    """Give 1 for each day in any of the spans, and less the further it is from them."""
    found = inside(days, spans)
    for first, last in spans:
        away = np.maximum((days - last) / _TOLD_AFTER, (first - days) / _TOLD_BEFORE)
        np.maximum(found, _OUTSIDE * np.exp(-np.clip(away, 0, 20)), out=found)
    return found


def overlap(told: Sequence[Days], asked: Sequence[Days]) -> float:
    """Say how nearly a turn speaks of the time asked for. "Last year" hardly speaks of one day."""
    shares = (
        (min(one.last, other.last) - max(one.first, other.first) + 1) / (one.last - one.first + 1)
        for one in told
        for other in asked
    )
    return float(max([0, *shares]) ** 0.3)
