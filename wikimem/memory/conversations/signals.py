"""What a turn is scored by. The weights are fitted by `python -m pretraining.conversations`."""

import re
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from wikimem.graph.parts import FIRST_SENTENCE
from wikimem.memory.conversations import timing
from wikimem.memory.conversations.cues import Cues
from wikimem.memory.conversations.pool import Pool, taken
from wikimem.memory.conversations.remarks import remark
from wikimem.memory.conversations.talk import Talk, unit, unit_vectors
from wikimem.retrieve.arrays import Floats, Mask, Scores, run_starts
from wikimem.retrieve.coverage import coverage
from wikimem.retrieve.matches import Matches
from wikimem.store.turns import plain_texts
from wikimem.text.calendar import Days
from wikimem.text.words import terms

_T = TypeVar("_T")

_CHANNELS = np.array([0.2, 0.5, 0.3], np.float32)
"""Of `coverage`. People seldom ask in the words that were said, so sense counts most."""

_WINDOW = (-1, 0.7), (1, 0.5), (-2, 0.5), (2, 0.3)
"""The turns round one, and how much each adds to the vector of their exchange."""

_LEAD, _KEPT = 4, 0.85
"""A topic stays in the air for so many turns, and each keeps this share of it."""

_SPOKEN_OF = 0.7
"""What another says of Ana counts nearly as what she says."""


class Signals(NamedTuple, Generic[_T]):
    """Arrays of [turns], or their weights. "Covers" is a share of the words of the topic."""

    covers: _T
    brings: _T
    """What it covers and the two turns before it do not: it brings the topic up."""
    lead_covers: _T
    """With the turns that lead up to it, the nearer the more."""
    window_covers: _T
    """With two turns on either side."""
    sitting_covers: _T
    cosine: _T
    window_cosine: _T
    prompt_covers: _T
    """What the last sentence of the turn before covers, if that turn asks something."""
    echoed: _T
    """How well the next turn matches."""
    goes_on: _T
    """How well the turn two before matches, which is mostly the same speaker's."""
    ranker: _T
    by_named: _T
    by_implied: _T
    length: _T
    asks: _T
    asking: _T
    of_self: _T
    of_other: _T
    small_talk: _T
    tells_when: _T
    said_near: _T
    said_then: _T
    speaks_of_then: _T


WEIGHTS = Signals(
    covers=0.0,
    brings=1.3,
    lead_covers=3.0,
    window_covers=1.5,
    sitting_covers=1.5,
    cosine=2.4,
    window_cosine=2.8,
    prompt_covers=3.3,
    echoed=0.6,
    goes_on=1.2,
    ranker=0.1,
    by_named=4.3,
    by_implied=1.8,
    length=1.4,
    asks=-0.6,
    asking=-1.4,
    of_self=0.7,
    of_other=-0.6,
    small_talk=-1.5,
    tells_when=2.5,
    said_near=2.9,
    said_then=1.4,
    speaks_of_then=2.8,
)


def signals(
    matches: Matches, talk: Talk, pool: Pool, cues: Cues, spans: Sequence[Days], odds: Scores
) -> Signals[Scores]:
    """Describe each turn of a pool. `odds` are the ranker's."""
    before, after, second = pool.beside(-1), pool.beside(1), pool.beside(-2)
    texts = plain_texts(matches.index, pool.passages.tolist())
    plains = [texts[row] for row in pool.passages.tolist()]
    remarks = list(map(remark, plains, pool.days.tolist()))
    manners = np.array([(r.asks, r.asking, r.of_self, r.of_other) for r in remarks])
    asks, asking, of_self, of_other = manners.T
    words = matches.question.words
    on_topic = np.array([not cues.topic.isdisjoint(terms(word)) for word in words], bool)
    covers, brings, lead, window, sitting, ending = _covering(matches, pool, cues, on_topic)
    cosine, window_cosine, small_talk = _meaning(matches, talk, pool, on_topic)
    match, penalised = covers + cosine, not cues.wants_question
    lengths = matches.index.arrays.rows["length"][pool.passages]
    return Signals(
        covers=covers,
        brings=brings,
        lead_covers=lead,
        window_covers=window,
        sitting_covers=sitting,
        cosine=cosine * bool(cues.topic),
        window_cosine=window_cosine * bool(cues.topic),
        prompt_covers=taken(ending * asks, before) * penalised,
        echoed=taken(match, after),
        goes_on=taken(match, second),
        ranker=odds / 8 * bool(cues.topic),
        by_named=_by_or_of(cues.named, talk, pool, plains),
        by_implied=np.isin(pool.speakers, cues.implied).astype(np.float64),
        length=np.log(lengths.clip(5, 60)) / 2,
        asks=asks * penalised,
        asking=asking * penalised,
        of_self=of_self,
        of_other=of_other,
        small_talk=small_talk,
        tells_when=np.array([cues.asks_when and bool(r.times) for r in remarks], float),
        said_near=timing.nearness(pool.days, spans),
        said_then=timing.inside(pool.days, spans),
        speaks_of_then=np.array([timing.overlap(r.times, spans) for r in remarks]),
    )


def _covering(matches: Matches, pool: Pool, cues: Cues, on_topic: Mask) -> Scores:
    """Give [6, turns]: the first five signals, and what each turn's last sentence covers."""
    found = coverage(matches, pool.passages)
    wanted = np.array([*(term in cues.topic for term in matches.lexical.terms), *on_topic], bool)
    weights = found.weights[wanted]
    mix = _CHANNELS * weights.any(0)
    weights = weights / np.maximum(weights.sum(0), 1e-9) @ (mix / max(mix.sum(), 1e-9))
    sentences = found.parts[:, FIRST_SENTENCE:, wanted]
    alone = sentences.max(1)
    near = {step: taken(alone, pool.beside(step)) for step in range(-_LEAD, 3)}
    brings = np.maximum(alone - np.maximum(near[-1], near[-2]), 0)
    lead = np.maximum.reduce([near[-back] * _KEPT**back for back in range(_LEAD + 1)])
    window = np.maximum.reduce([near[step] for step in range(-2, 3)])
    starts = run_starts(pool.sittings)
    sitting = np.maximum.reduceat(alone, starts).repeat(np.diff(starts, append=len(alone)), axis=0)
    last = (found.part_cosines[:, FIRST_SENTENCE:] != 0).sum(1).clip(1) - 1
    ending = sentences[np.arange(len(last)), last]
    return np.asarray(
        np.stack([alone, brings, lead, window, sitting, ending]) @ weights, np.float64
    )


def _meaning(matches: Matches, talk: Talk, pool: Pool, on_topic: Mask) -> Scores:
    """Give [3, turns]: the cosines of each and of its window, and how much it is small talk.

    A name pulls a question towards every greeting, so what a speaker always says is taken out.
    """
    question = matches.question
    if question.vector is None:
        return np.zeros((3, len(pool.places)))
    asked = unit(question.vector)
    if on_topic.any():
        asked = asked + unit(question.word_vectors[on_topic].sum(0))
    vectors, manners = unit_vectors(matches.index, pool.passages), talk.manners[pool.speakers]
    asked = _apart_from(asked, talk.manners[np.bincount(pool.speakers).argsort()[-2:]])
    own = unit(vectors - manners)
    window = own + sum(share * taken(own, pool.beside(step)) for step, share in _WINDOW)
    small_talk = np.einsum("ij,ij->i", vectors, manners)
    return np.array([own @ asked, unit(window) @ asked, small_talk], np.float64)


def _apart_from(vector: Floats, manners: Floats) -> Floats:
    """Take the directions of [n, width] out of a vector, as far as enough turns vouch for them."""
    ridge = 0.01 * np.eye(len(manners), dtype=np.float32)
    shares = np.linalg.solve(manners @ manners.T + ridge, manners @ vector)
    return unit(vector - shares.astype(np.float32) @ manners)


def _by_or_of(named: Sequence[int], talk: Talk, pool: Pool, plains: Sequence[str]) -> Scores:
    """Give 1 for the turns of these speakers, and less for one that speaks of them, not to them."""
    own = np.isin(pool.speakers, named).astype(np.float64)
    if firsts := "|".join(re.escape(talk.names[one].split()[0]) for one in named):
        spoken_of = re.compile(rf"(?:{firsts})(?:['’]s| (?:is|was|has|had|\w+ed)\b|[的是在有])")
        own[[bool(spoken_of.search(plain)) for plain in plains] & (own == 0)] = _SPOKEN_OF
    return own
