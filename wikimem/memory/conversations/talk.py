"""All the turns of an index in the order in which they were said, as arrays."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from wikimem.retrieve.arrays import Floats, Ints, ranges
from wikimem.store import turns
from wikimem.store.snapshot import Snapshot

_SAMPLE = 512
"""Turns enough to tell what a speaker's turns have in common."""

_FEW = 8
"""What fewer turns than this have in common is their topic, and it must not be taken out."""


@dataclass(frozen=True, slots=True)
class Talk:
    """A turn's `place` is its index in these arrays."""

    passages: Ints
    days: Ints
    """As `date.toordinal` counts them."""
    sittings: Ints
    """Equal for the turns of one logged day, or of one transcript."""
    page_days: Ints
    pages: Ints
    """The day of each page, and each turn's index there: time is weighed once a page."""
    speakers: Ints
    """Indices into `names`."""
    names: tuple[str, ...]
    places: Ints
    """[passages of the index]: -1 for one that is no turn."""
    manners: Floats
    """[names, width]: the mean vector of each speaker: their name, and their small talk."""


_TALKS: WeakKeyDictionary[Snapshot, Talk] = WeakKeyDictionary()


def talk_of(index: Snapshot) -> Talk:
    """Read the turns, once for each state of the index."""
    if index not in _TALKS:
        _TALKS[index] = _read(index)
    return _TALKS[index]


def unit_vectors(index: Snapshot, passages: Ints) -> Floats:
    """Give [passages, width]. One that was not embedded is all zeros."""
    return unit(index.arrays.vectors.take(passages, axis=0).astype(np.float32))


def unit(vectors: Floats) -> Floats:
    """Scale vectors [..., width] to length 1."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), np.float32)


def _read(index: Snapshot) -> Talk:
    rows = np.array(turns.conversation_pages(index), np.int64).reshape(-1, 4)
    first, size, day, sitting = rows.T
    spoken = {name: np.fromstring(own, np.int64, sep=",") for name, own in turns.speakers(index)}
    speakers, places = np.full((2, len(index.alive)), -1)
    for number, own in enumerate(spoken.values()):
        speakers[own] = number
    passages, pages = ranges(first, size), np.arange(len(size)).repeat(size)
    is_turn = index.alive[passages] & (speakers[passages] >= 0)
    passages, pages = passages[is_turn], pages[is_turn]
    places[passages] = np.arange(len(passages))
    manners = np.zeros((len(spoken), index.header.width), np.float32)
    for number, own in enumerate(spoken.values()):
        sample = own[np.argsort(places[own])][:: len(own) // _SAMPLE + 1]
        manners[number] = unit_vectors(index, sample).sum(0) / (len(sample) + _FEW)
    columns = day[pages], sitting[pages], day, pages, speakers[passages]
    return Talk(passages, *columns, tuple(spoken), places, manners)
