"""The turns worth scoring for a question, and the features that they are scored by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.parts import FIRST_SENTENCE
from wikimem.memory.conversations import turn_index
from wikimem.memory.conversations.parsed_query import ParsedQuery
from wikimem.memory.conversations.turn_index import TurnIndex, nearness, unit, unit_vectors
from wikimem.retrieve.arrays import Floats, Ints, Mask, Scores, lookup, run_starts, top, union
from wikimem.retrieve.coverage import coverage
from wikimem.retrieve.matches import Matches
from wikimem.store.entries import plain_texts
from wikimem.text.sentences import split_sentences
from wikimem.text.time_phrases import Days, mentions
from wikimem.text.words import terms

_SEEDS = 60

_AROUND = np.arange(-1, 4)
"""What is asked for often follows the turn that has the question's words, and seldom leads it."""

_COSINE, _SPEAKER, _TIME = 2.0, 0.3, 0.6
"""Beside the share of the topic's terms, in the rough score that picks the seeds."""


@dataclass(frozen=True, slots=True)
class CandidateTurns:
    """Arrays of [turns], in the order in which they were said."""

    places: Ints
    passages: Ints
    days: Ints
    sittings: Ints
    speakers: Ints

    @classmethod
    def of(cls, talk: TurnIndex, places: Ints) -> "CandidateTurns":
        """Take the turns at these sorted places."""
        columns = talk.passages, talk.days, talk.sittings, talk.speakers
        return cls(places, *(column[places] for column in columns))

    def beside(self, step: int) -> Ints:
        """Find the turn `step` after each in its sitting. Where it is missing, give -1."""
        at, there = lookup(self.places, self.places + step)
        return np.where(there & (self.sittings[at] == self.sittings), at, -1)


def candidate_turns(
    matches: Matches, talk: TurnIndex, cues: ParsedQuery, spans: Sequence[Days], also: Ints
) -> CandidateTurns:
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
    return CandidateTurns.of(talk, union((seeds[:, None] + _AROUND).clip(0, len(rough) - 1), also))


def taken(values: NDArray[Any], at: Ints) -> NDArray[Any]:
    """Give the rows that `Pool.beside` found, and zeros for the missing ones."""
    rows = values[at]
    rows[at < 0] = 0
    return rows


_READ = 2000
"""Characters of a turn. The start of a long one shows its manner well enough."""

_SELF = re.compile(r"\b(?:i|my|me|we|our|us)\b|我", re.IGNORECASE)
_OTHER = re.compile(r"\byou|你", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"^[^:：]{1,100}[:：] ?")


@dataclass(frozen=True, slots=True)
class Remark:
    """The numbers are from 0 to 1."""

    asks: float
    """Whether it holds a question, which the next turn may answer in other words."""
    asking: float
    """The share of it that is questions."""
    of_self: float
    of_other: float
    """How much the speaker says "I", and "you"."""
    times: tuple[Days, ...]


@lru_cache(maxsize=1 << 14)
def remark(plain: str, day: int) -> Remark:
    """Read the indexed text of a turn, which starts with its speaker."""
    text = _FIRST_PERSON.sub("", plain[:_READ])
    asked = sum(map(len, filter(_asks, split_sentences(text)))) if _asks(text) else 0
    times = mentions(text, date.fromordinal(day)) if day > 0 else []
    return Remark(
        float(asked > 0),
        asked / max(len(text), 1),
        min(len(_SELF.findall(text)), 3) / 3,
        min(len(_OTHER.findall(text)), 3) / 3,
        tuple(time.readings[0] for time in times),
    )


def _asks(text: str) -> bool:
    return "?" in text or "？" in text


_T = TypeVar("_T")

_CHANNELS = np.array([0.2, 0.5, 0.3], np.float32)
"""Of `coverage`. People seldom ask in the words that were said, so sense counts most."""

_WINDOW = (-1, 0.7), (1, 0.5), (-2, 0.5), (2, 0.3)
"""The turns round one, and how much each adds to the vector of their exchange."""

_LEAD, _KEPT = 4, 0.85
"""A topic stays in the air for so many turns, and each keeps this share of it."""

_SPOKEN_OF = 0.7
"""What another says of Ana counts nearly as what she says."""


class TurnFeatures(NamedTuple, Generic[_T]):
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


WEIGHTS = TurnFeatures(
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


def turn_features(
    matches: Matches,
    talk: TurnIndex,
    pool: CandidateTurns,
    cues: ParsedQuery,
    spans: Sequence[Days],
    odds: Scores,
) -> TurnFeatures[Scores]:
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
    return TurnFeatures(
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
        said_near=turn_index.nearness(pool.days, spans),
        said_then=turn_index.inside(pool.days, spans),
        speaks_of_then=np.array([turn_index.overlap(r.times, spans) for r in remarks]),
    )


def _covering(matches: Matches, pool: CandidateTurns, cues: ParsedQuery, on_topic: Mask) -> Scores:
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


def _meaning(matches: Matches, talk: TurnIndex, pool: CandidateTurns, on_topic: Mask) -> Scores:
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


def _by_or_of(
    named: Sequence[int], talk: TurnIndex, pool: CandidateTurns, plains: Sequence[str]
) -> Scores:
    """Give 1 for the turns of these speakers, and less for one that speaks of them, not to them."""
    own = np.isin(pool.speakers, named).astype(np.float64)
    if firsts := "|".join(re.escape(talk.names[one].split()[0]) for one in named):
        spoken_of = re.compile(rf"(?:{firsts})(?:['’]s| (?:is|was|has|had|\w+ed)\b|[的是在有])")
        own[[bool(spoken_of.search(plain)) for plain in plains] & (own == 0)] = _SPOKEN_OF
    return own
