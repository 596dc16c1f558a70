"""All the turns of an index in the order in which they were said, and how their days fit a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.retrieve.arrays import Floats, Ints, Scores, ranges
from wikimem.store import entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.time_phrases import Days, TimePhrase

_TURN_KINDS = ("conversation", "transcript")
"""What `log` wrote, and the user's own notes that record a conversation."""

_SAMPLE = 512
"""How many of a speaker's turns are enough for their mean vector."""

_FEW = 8
"""Shrinks the mean of a speaker with few turns. What those share is a topic, which must stay in."""

_TOLD_AFTER = 12
"""The days after a period in which `nearness` falls by a factor of e."""
_TOLD_BEFORE = 4
"""The same before it, which is shorter: events are told after them more than before."""

_OUTSIDE = 0.7
"""The `nearness` of a day just outside a period."""


@dataclass(frozen=True, slots=True)
class TurnIndex:
    """The turns, as arrays of [turns] unless noted. A turn's "place" is its index in them."""

    passages: Ints
    days: Ints
    """As `date.toordinal` counts them."""
    sessions: Ints
    """Equal for the turns of one day of a conversation, or of one transcript."""
    page_days: Ints
    """[pages]: the day of each page, so that time is weighed once a page."""
    pages: Ints
    """Indices into `page_days`."""
    speakers: Ints
    """Indices into `names`."""
    names: tuple[str, ...]
    places: Ints
    """[passages of the index]: the place of each, or -1 for one that is no turn."""
    speaker_means: Floats
    """[names, width]: the mean vector of each speaker: their name, and their small talk."""


def turn_index_of(index: Snapshot) -> TurnIndex:
    """Read the turns, once for each state of the index."""
    return index.cached(_read)


def _read(index: Snapshot) -> TurnIndex:
    rows = np.array(entries.pages_by_day(index, _TURN_KINDS), np.int64).reshape(-1, 4)
    first, size, day, session = rows.T
    listed = entries.speakers(index, _TURN_KINDS)
    spoken = {name: np.fromstring(own, np.int64, sep=",") for name, own in listed}
    speakers, places = np.full((2, len(index.alive)), -1)
    for number, own in enumerate(spoken.values()):
        speakers[own] = number
    passages, pages = ranges(first, size), np.arange(len(size)).repeat(size)
    is_turn = index.alive[passages] & (speakers[passages] >= 0)
    passages, pages = passages[is_turn], pages[is_turn]
    places[passages] = np.arange(len(passages))
    speaker_means = np.zeros((len(spoken), index.header.width), np.float32)
    for number, own in enumerate(spoken.values()):
        sample = own[np.argsort(places[own])][:: len(own) // _SAMPLE + 1]
        speaker_means[number] = unit_vectors(index, sample).sum(0) / (len(sample) + _FEW)
    columns = day[pages], session[pages], day, pages, speakers[passages]
    return TurnIndex(passages, *columns, tuple(spoken), places, speaker_means)


def unit_vectors(index: Snapshot, passages: Ints) -> Floats:
    """Give [passages, width]. One that was not embedded is all zeros."""
    return unit(index.arrays.vectors.take(passages, axis=0).astype(np.float32))


def unit(vectors: Floats) -> Floats:
    """Scale vectors [..., width] to length 1."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def resolve_times(times: Sequence[TimePhrase], days: Ints) -> list[Days]:
    """Resolve each time phrase to its likeliest reading that holds one of these days, if any does.

    Failing that, it gets its likeliest reading.
    """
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
