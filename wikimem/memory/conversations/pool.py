"""The turns that are worth scoring for a question: the likely ones, and those round them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikimem.memory.conversations.cues import Cues
from wikimem.memory.conversations.talk import Talk
from wikimem.memory.conversations.timing import nearness
from wikimem.retrieve.arrays import Ints, lookup, top, union
from wikimem.retrieve.matches import Matches
from wikimem.text.calendar import Days

_SEEDS = 60

_AROUND = np.arange(-1, 4)
"""What is asked for often follows the turn that has the question's words, and seldom leads it."""

_COSINE, _SPEAKER, _TIME = 2.0, 0.3, 0.6
"""Beside the share of the topic's terms, in the rough score that picks the seeds."""


@dataclass(frozen=True, slots=True)
class Pool:
    """Arrays of [turns], in the order in which they were said."""

    places: Ints
    passages: Ints
    days: Ints
    sittings: Ints
    speakers: Ints

    @classmethod
    def of(cls, talk: Talk, places: Ints) -> "Pool":
        """Take the turns at these sorted places."""
        columns = talk.passages, talk.days, talk.sittings, talk.speakers
        return cls(places, *(column[places] for column in columns))

    def beside(self, step: int) -> Ints:
        """Find the turn `step` after each in its sitting. Where it is missing, give -1."""
        at, there = lookup(self.places, self.places + step)
        return np.where(there & (self.sittings[at] == self.sittings), at, -1)


def pool_for(matches: Matches, talk: Talk, cues: Cues, spans: Sequence[Days], also: Ints) -> Pool:
    """Pick turns by what is cheap to know of all, and add those at the places `also`."""
    lexical = matches.lexical
    topic = np.array([sum(1 << n for n, t in enumerate(lexical.terms) if t in cues.topic)], "u8")
    rough = _COSINE * matches.dense.passages[talk.passages]
    held = lexical.held[talk.passages] & topic
    holding = held.nonzero()[0]
    rough[holding] += lexical.weigh(held[holding]) / max(float(lexical.weigh(topic)[0]), 1e-9)
    if speakers := [*cues.named, *cues.implied]:
        rough += (_SPEAKER * np.bincount(speakers, minlength=len(talk.names)))[talk.speakers]
    if spans:
        rough += _TIME * nearness(talk.page_days, spans)[talk.pages]
    if matches.is_filtered:
        rough[~matches.allowed[talk.passages]] = -np.inf
    seeds = top(rough + matches.index.ties[talk.passages], _SEEDS)
    return Pool.of(talk, union((seeds[:, None] + _AROUND).clip(0, len(rough) - 1), also))


def taken(values: NDArray[Any], at: Ints) -> NDArray[Any]:
    """Give the rows that `Pool.beside` found, and zeros for the missing ones."""
    rows = values[at]
    rows[at < 0] = 0
    return rows
