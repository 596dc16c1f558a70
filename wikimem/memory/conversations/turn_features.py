"""The turns worth scoring for a question, and the features that they are scored by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.passage_parts import FIRST_SENTENCE
from wikimem.memory.conversations import turn_index
from wikimem.memory.conversations.parsed_query import ParsedQuery
from wikimem.memory.conversations.turn_index import TurnIndex, nearness, unit, unit_vectors
from wikimem.retrieve.arrays import Floats, Ints, Mask, Scores, lookup, run_starts, top, union
from wikimem.retrieve.coverage import coverage
from wikimem.retrieve.matches import Matches
from wikimem.store.entries import plain_texts
from wikimem.text.sentences import split_sentences
from wikimem.text.time_phrases import Days, find_time_phrases
from wikimem.text.words import terms

_SEEDS = 60
"""How many turns the rough score picks. They are scored in full with the turns round them."""

_AROUND = np.arange(-1, 4)
"""What is asked for often follows the turn that has the question's words, and seldom leads it."""

_COSINE = 2.0
"""The weight of the cosine in the rough score that picks the seeds. The topic's terms weigh 1."""
_SPEAKER = 0.3
"""Its weight for a turn by a speaker whom the question is about."""
_TIME = 0.6
"""Its weight for nearness to the question's time."""

_READ_CHARACTERS = 2000
"""The start of a long turn shows its style well enough."""

_SELF = re.compile(r"\b(?:i|my|me|we|our|us)\b|我", re.IGNORECASE)
_OTHER = re.compile(r"\byou|你", re.IGNORECASE)
_SPEAKER_PREFIX = re.compile(r"^[^:：]{1,100}[:：] ?")

_T = TypeVar("_T")

_CHANNELS = np.array([0.2, 0.5, 0.3], np.float32)
"""Weights of `coverage`. People seldom ask in the words that were said, so meaning counts most."""

_WINDOW = (-1, 0.7), (1, 0.5), (-2, 0.5), (2, 0.3)
"""The turns round one, and how much each adds to the vector of their exchange."""

_LEAD = 4
"""A topic still counts for this many turns after it was named."""
_KEPT = 0.85
"""Each of those turns keeps this share of it."""

_SPOKEN_OF = 0.7
"""`by_named` for a turn about the speaker: what another says of Ana is nearly as good as hers."""


@dataclass(frozen=True, slots=True)
class CandidateTurns:
    """Arrays of [turns], in the order in which they were said."""

    places: Ints
    passages: Ints
    days: Ints
    sessions: Ints
    speakers: Ints

    @classmethod
    def of(cls, turns: TurnIndex, places: Ints) -> "CandidateTurns":
        """Take the turns at these sorted places."""
        columns = turns.passages, turns.days, turns.sessions, turns.speakers
        return cls(places, *(column[places] for column in columns))

    def beside(self, step: int) -> Ints:
        """Give the index of the turn `step` after each in its session, or -1 if it is not here."""
        at, there = lookup(self.places, self.places + step)
        return np.where(there & (self.sessions[at] == self.sessions), at, -1)


class TurnFeatures(NamedTuple, Generic[_T]):
    """Arrays of [turns], or their weights. "Covers" is a share of the words of the topic."""

    covers: _T
    """What the turn covers by itself."""
    brings: _T
    """What it covers and the two turns before it do not: it brings the topic up."""
    lead_covers: _T
    """With the turns that lead up to it, the nearer the more."""
    window_covers: _T
    """With two turns on either side."""
    session_covers: _T
    """With all the candidates of its session."""
    cosine: _T
    window_cosine: _T
    """The question's cosine with the turn and those round it."""
    prompt_covers: _T
    """What the last sentence of the turn before covers, if that turn asks something."""
    echoed: _T
    """How well the next turn matches."""
    goes_on: _T
    """How well the turn two before matches, which is mostly the same speaker's."""
    ranker: _T
    """The graph model's log-odds, scaled."""
    by_named: _T
    """Whether it is by, or about, a speaker whom the question names."""
    by_implied: _T
    """Whether it is by the speaker whom the question calls "I" or "you"."""
    length: _T
    asks: _T
    """This and the next three are those of `_TurnStyle`."""
    asking: _T
    of_self: _T
    of_other: _T
    small_talk: _T
    """How near it is to its speaker's mean vector."""
    tells_when: _T
    """Whether it names a time, if the question asks when."""
    said_near: _T
    """How near to the question's time it was said."""
    said_then: _T
    """Whether it was said within that time."""
    speaks_of_then: _T
    """How well a time that it names fits the question's."""


WEIGHTS = TurnFeatures(
    covers=0.0,
    brings=1.3,
    lead_covers=3.0,
    window_covers=1.5,
    session_covers=1.5,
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
"""Fitted by `python -m pretraining.conversations`."""


@dataclass(frozen=True, slots=True)
class _TurnStyle:
    """How a turn is worded, whatever the question. The numbers are from 0 to 1."""

    asks: float
    """Whether it holds a question, which the next turn may answer in other words."""
    asking: float
    """The share of it that is questions."""
    of_self: float
    """How much the speaker says "I"."""
    of_other: float
    """How much they say "you"."""
    times: tuple[Days, ...]
    """The periods that it speaks of."""


def candidate_turns(
    matches: Matches, turns: TurnIndex, parsed: ParsedQuery, spans: Sequence[Days], also: Ints
) -> CandidateTurns:
    """Pick the turns to score, by a rough score that is cheap for all. Add the places `also`."""
    lexical = matches.lexical
    topic = np.array([sum(1 << n for n, t in enumerate(lexical.terms) if t in parsed.topic)], "u8")
    rough = _COSINE * matches.dense.passages[turns.passages]
    held = lexical.held[turns.passages] & topic
    holding = held.nonzero()[0]
    rough[holding] += lexical.weigh(held[holding]) / max(float(lexical.weigh(topic)[0]), 1e-9)
    if speakers := [*parsed.named, *parsed.implied]:
        rough += (_SPEAKER * np.bincount(speakers, minlength=len(turns.names)))[turns.speakers]
    if spans:
        rough += _TIME * nearness(turns.page_days, spans)[turns.pages]
    if matches.is_filtered:
        rough[~matches.allowed[turns.passages]] = -np.inf
    seeds = top(rough + matches.index.ties[turns.passages], _SEEDS)
    return CandidateTurns.of(turns, union((seeds[:, None] + _AROUND).clip(0, len(rough) - 1), also))


def turn_features(
    matches: Matches,
    turns: TurnIndex,
    pool: CandidateTurns,
    parsed: ParsedQuery,
    spans: Sequence[Days],
    odds: Scores,
) -> TurnFeatures[Scores]:
    """Compute the features of each turn of a pool. `odds` are the ranker's."""
    before, after, second = pool.beside(-1), pool.beside(1), pool.beside(-2)
    texts = plain_texts(matches.index, pool.passages.tolist())
    plains = [texts[row] for row in pool.passages.tolist()]
    styles = list(map(_turn_style, plains, pool.days.tolist()))
    columns = np.array([(s.asks, s.asking, s.of_self, s.of_other) for s in styles])
    asks, asking, of_self, of_other = columns.T
    words = matches.question.words
    on_topic = np.array([not parsed.topic.isdisjoint(terms(word)) for word in words], bool)
    covers, brings, lead, window, session, ending = _coverage_features(
        matches, pool, parsed, on_topic
    )
    cosine, window_cosine, small_talk = _cosine_features(matches, turns, pool, on_topic)
    match, penalised = covers + cosine, not parsed.wants_question
    lengths = matches.index.arrays.rows["length"][pool.passages]
    return TurnFeatures(
        covers=covers,
        brings=brings,
        lead_covers=lead,
        window_covers=window,
        session_covers=session,
        cosine=cosine * bool(parsed.topic),
        window_cosine=window_cosine * bool(parsed.topic),
        prompt_covers=_rows_or_zeros(ending * asks, before) * penalised,
        echoed=_rows_or_zeros(match, after),
        goes_on=_rows_or_zeros(match, second),
        ranker=odds / 8 * bool(parsed.topic),
        by_named=_by_or_of(parsed.named, turns, pool, plains),
        by_implied=np.isin(pool.speakers, parsed.implied).astype(np.float64),
        length=np.log(lengths.clip(5, 60)) / 2,
        asks=asks * penalised,
        asking=asking * penalised,
        of_self=of_self,
        of_other=of_other,
        small_talk=small_talk,
        tells_when=np.array([parsed.asks_when and bool(s.times) for s in styles], float),
        said_near=turn_index.nearness(pool.days, spans),
        said_then=turn_index.inside(pool.days, spans),
        speaks_of_then=np.array([turn_index.overlap(s.times, spans) for s in styles]),
    )


@lru_cache(maxsize=1 << 14)
def _turn_style(plain: str, day: int) -> _TurnStyle:
    """Read the indexed text of a turn, which starts with its speaker."""
    text = _SPEAKER_PREFIX.sub("", plain[:_READ_CHARACTERS])
    asked = sum(map(len, filter(_asks, split_sentences(text)))) if _asks(text) else 0
    times = find_time_phrases(text, date.fromordinal(day)) if day > 0 else []
    return _TurnStyle(
        float(asked > 0),
        asked / max(len(text), 1),
        min(len(_SELF.findall(text)), 3) / 3,
        min(len(_OTHER.findall(text)), 3) / 3,
        tuple(time.readings[0] for time in times),
    )


def _asks(text: str) -> bool:
    return "?" in text or "？" in text


def _coverage_features(
    matches: Matches, pool: CandidateTurns, parsed: ParsedQuery, on_topic: Mask
) -> Scores:
    """Give [6, turns]: the first five features, and what each turn's last sentence covers."""
    found = coverage(matches, pool.passages)
    wanted = np.array([*(term in parsed.topic for term in matches.lexical.terms), *on_topic], bool)
    weights = found.weights[wanted]
    mix = _CHANNELS * weights.any(0)
    weights = weights / np.maximum(weights.sum(0), 1e-9) @ (mix / max(mix.sum(), 1e-9))
    sentences = found.parts[:, FIRST_SENTENCE:, wanted]
    alone = sentences.max(1)
    near = {step: _rows_or_zeros(alone, pool.beside(step)) for step in range(-_LEAD, 3)}
    brings = np.maximum(alone - np.maximum(near[-1], near[-2]), 0)
    lead = np.maximum.reduce([near[-back] * _KEPT**back for back in range(_LEAD + 1)])
    window = np.maximum.reduce([near[step] for step in range(-2, 3)])
    starts = run_starts(pool.sessions)
    session = np.maximum.reduceat(alone, starts).repeat(np.diff(starts, append=len(alone)), axis=0)
    last = (found.part_cosines[:, FIRST_SENTENCE:] != 0).sum(1).clip(1) - 1
    ending = sentences[np.arange(len(last)), last]
    return np.asarray(
        np.stack([alone, brings, lead, window, session, ending]) @ weights, np.float64
    )


def _cosine_features(
    matches: Matches, turns: TurnIndex, pool: CandidateTurns, on_topic: Mask
) -> Scores:
    """Give [3, turns]: the cosines of each and of its window, and how much it is small talk.

    A name pulls a question towards every greeting, so what a speaker always says is taken out.
    """
    question = matches.question
    if question.vector is None:
        return np.zeros((3, len(pool.places)))
    asked = unit(question.vector)
    if on_topic.any():
        asked = asked + unit(question.word_vectors[on_topic].sum(0))
    vectors = unit_vectors(matches.index, pool.passages)
    speaker_means = turns.speaker_means[pool.speakers]
    asked = _project_out(asked, turns.speaker_means[np.bincount(pool.speakers).argsort()[-2:]])
    own = unit(vectors - speaker_means)
    window = own + sum(share * _rows_or_zeros(own, pool.beside(step)) for step, share in _WINDOW)
    small_talk = np.einsum("ij,ij->i", vectors, speaker_means)
    return np.array([own @ asked, unit(window) @ asked, small_talk], np.float64)


def _project_out(vector: Floats, speaker_means: Floats) -> Floats:
    """Take speakers' means [n, width] out of a vector, the less the fewer turns they rest on."""
    ridge = 0.01 * np.eye(len(speaker_means), dtype=np.float32)
    shares = np.linalg.solve(speaker_means @ speaker_means.T + ridge, speaker_means @ vector)
    return unit(vector - shares.astype(np.float32) @ speaker_means)


def _by_or_of(
    named: Sequence[int], turns: TurnIndex, pool: CandidateTurns, plains: Sequence[str]
) -> Scores:
    """Give 1 for the turns of these speakers, and less for one that speaks of them, not to them."""
    own = np.isin(pool.speakers, named).astype(np.float64)
    if firsts := "|".join(re.escape(turns.names[one].split()[0]) for one in named):
        spoken_of = re.compile(rf"(?:{firsts})(?:['’]s| (?:is|was|has|had|\w+ed)\b|[的是在有])")
        own[[bool(spoken_of.search(plain)) for plain in plains] & (own == 0)] = _SPOKEN_OF
    return own


def _rows_or_zeros(values: NDArray[Any], at: Ints) -> NDArray[Any]:
    """Give the rows that `CandidateTurns.beside` found, and zeros for the missing ones."""
    rows = values[at]
    rows[at < 0] = 0
    return rows
