"""Picks the clauses of a turn that will stay true, by tagging its tokens with the memory model."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.deberta import ROOM
from wikimem.text.scripts import is_unspaced

if TYPE_CHECKING:
    from wikimem.encoder.tuned import TunedModel

Category = Literal["fact", "health", "identity", "rule", "secret"]
CATEGORIES: tuple[Category, ...] = get_args(Category)

OUTSIDE, BEGINS, INSIDE = range(3)
PLACE = slice(0, 3)
"""The model's outputs for a token: its place in a clause."""
CATEGORY = slice(3, 3 + len(CATEGORIES))
"""The category of its clause."""
IS_REPLY = CATEGORY.stop
"""Whether the clause means nothing without the turn before."""

CONTEXT = 28
"""The model sees this many of the last tokens of the turn before."""

_SWITCH = 0.5
"""What starting or ending a clause costs, at punctuation."""
_MID_CLAUSE = 4.0
"""What it costs anywhere else."""
_BREAK = re.compile(
    r"[,.;:!?\n—，。；：！？、]|\b(?:and|but|so|because)\b|(?<=[^\0-\x7f]) (?=[^\0-\x7f])"
)
_LEAST_CHANCE = 0.5
"""The mean chance that a clause's tokens must have of being in one."""
_SENTENCE_END = re.compile(r"[.!?](?=\s)|[。！？\n]")

_Floats = NDArray[np.float32]
_Spans = Sequence[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class LastingClause:
    """A stretch of a turn that is worth remembering, word for word."""

    text: str
    category: Category
    is_reply: bool


def lasting_clauses(model: "TunedModel", text: str, before: str) -> list[LastingClause]:
    """Pick the clauses of a turn, given the turn before it."""
    ids, spans = model.split(text)
    context, outputs = model.split(before)[0][-CONTEXT:], []
    for start, end in _windows(text, spans, ROOM - len(context)):
        outputs.append(model.run("extractor", context, ids[start:end])[len(context) + 2 : -1])
        context = ids[:CONTEXT]  # A long turn's opening says if it is a letter or a translation.
    return list(decode(text, spans, np.concatenate(outputs))) if outputs else []


def category_of(model: "TunedModel", fact: str) -> Category:
    """Classify a text that is known to be a fact."""
    outputs = model.run("extractor", [], model.split(fact)[0][:ROOM])
    return _category(outputs[2:-1]) if len(outputs) > 3 else "fact"


def _windows(text: str, spans: _Spans, first_room: int) -> Iterator[tuple[int, int]]:
    """Cut tokens into runs that fit the model, at the ends of sentences where there are any."""
    stops = {found.end() for found in _SENTENCE_END.finditer(text)}
    start = 0
    while start < len(spans):
        end = min(start + ROOM - CONTEXT if start else first_room, len(spans))
        if end < len(spans):
            end = next((at for at in range(end, start, -1) if spans[at - 1][1] in stops), end)
        yield start, end
        start = end


def decode(text: str, spans: _Spans, outputs: _Floats) -> Iterator[LastingClause]:
    """Turn the model's [tokens, outputs] into clauses."""
    scores = outputs[:, PLACE] - np.logaddexp.reduce(outputs[:, PLACE], axis=1, keepdims=True)
    places = [*_viterbi(scores, _switch_costs(text, spans)), OUTSIDE]
    for first in (at for at, place in enumerate(places) if place == BEGINS):
        last = next(at for at in range(first + 1, len(places)) if places[at] != INSIDE)
        said = text[spans[first][0] : spans[last - 1][1]].strip(" \n,;:，；：、.。!！")
        if said and 1 - np.exp(scores[first:last, OUTSIDE]).mean() >= _LEAST_CHANCE:
            own = outputs[first:last]
            yield LastingClause(said, _category(own), bool(own[:, IS_REPLY].mean() > 0))


def _switch_costs(text: str, spans: _Spans) -> Iterator[float]:
    """Yield what it costs to start or end a clause before each token."""
    breaks = {0, *(at for found in _BREAK.finditer(text) for at in found.span())}
    for place, (start, _) in enumerate(spans):
        if place and _is_within_word(text, start):
            yield np.inf
        else:  # A token may start with the space before it.
            yield _MID_CLAUSE if breaks.isdisjoint((start - 1, start, start + 1)) else _SWITCH


def _is_within_word(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return bool(re.fullmatch(r"[\w'’-]{2}", pair)) and not any(map(is_unspaced, pair))


def _viterbi(scores: _Floats, costs: Iterable[float]) -> list[int]:
    """Give the likeliest places of the tokens."""
    never = -np.inf
    best, steps = np.array([0, never, never]), []
    for row, cost in zip(scores, costs, strict=True):
        moves = np.array([[0, -cost, never], [-cost, never, 0], [-cost, -cost, 0]])
        totals = best[:, None] + moves  # [place before, place]
        steps.append(totals.argmax(axis=0))
        best = totals.max(axis=0) + row
    places = [int(best.argmax())]
    for step in reversed(steps[1:]):
        places.append(int(step[places[-1]]))
    return places[::-1]


def _category(outputs: _Floats) -> Category:
    return CATEGORIES[int(outputs[:, CATEGORY].mean(axis=0).argmax())]
