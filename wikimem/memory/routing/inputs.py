"""The network's inputs, for training and for routing: two statements, aligned word by word."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from wikimem.memory.routing.statement import Statement

Array = TypeVar("Array")
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Pair = tuple[Statement, Statement]
"""A new text and a known fact."""


@dataclass(frozen=True, slots=True)
class Batch(Generic[Array]):
    """Pairs, padded to one length. Axis 1 is the text, then the fact."""

    vectors: Array
    """[pairs, 2, words, width]"""
    marks: Array
    """[pairs, 2, words, marks]. Mark 0 is 1 for a word, and mark 1 for content that differs."""
    links: Array
    """[pairs, 2, words, words]: 1 from each word to the most like word of the other statement."""
    overall: Array
    """[pairs, inputs]"""


def align(pairs: Sequence[Pair], likenesses: Sequence[float | None]) -> Batch[Floats]:
    """Find what statements share, and describe the rest. A likeness is the encoder's opinion."""
    statements = [statement for pair in pairs for statement in pair]
    vectors = _padded([statement.vectors for statement in statements])
    traits = _padded([statement.traits for statement in statements])
    marks, links = _mark(_padded([statement.tags for statement in statements]), vectors)
    differs = marks[..., 1]
    rests = (differs[..., None] * vectors).sum(axis=2)
    rests /= np.maximum(np.linalg.norm(rests, axis=2, keepdims=True), 1e-6)
    overall = np.column_stack(
        [
            [text.is_chinese != fact.is_chinese for text, fact in pairs],
            [text.is_denial != fact.is_denial for text, fact in pairs],
            [text.is_denial and fact.is_denial for text, fact in pairs],
            rests.prod(axis=1).sum(axis=1),
            np.minimum(differs.sum(axis=2), 6) / 3,
            ~differs.any(axis=2),
            [(0, 0) if likeness is None else (1, likeness) for likeness in likenesses],
        ]
    )
    return Batch(vectors, np.concatenate([marks, traits], 3), links, overall.astype(np.float32))


def _mark(tags: NDArray[Any], vectors: Floats) -> tuple[Floats, Floats]:
    """Say whether, how well and where the other statement has each word.

    Tables of word against word are [pairs, 2, own words, other words].
    """
    present, content = tags["kind"] > 0, tags["content"]
    both = present[..., None] & _across(present)
    equal, kindred, copied = (
        both & (tags[tag][..., None] == _across(tags[tag])) for tag in ("key", "kind", "text")
    )
    shared = equal.any(axis=3)
    spare = _across(content & ~shared)
    cosines = vectors @ vectors[:, ::-1].swapaxes(2, 3)
    spelt, scattered = _spelling(tags["pieces"])
    sizes = present.sum(axis=2, keepdims=True)
    places = np.arange(present.shape[2]) / sizes
    shifts = _across(places) - places[..., None]
    before, after = _neighbours(equal, places + 1.5 / sizes > 1)
    # Of two equal words, the one whose neighbours agree too is the partner.
    fit = 4 * equal + spare + cosines + spelt + 0.2 * (1.0 * before + after + kindred - abs(shifts))
    partners = np.where(both, fit, -np.inf).argmax(axis=3, keepdims=True)
    links = both & (partners == np.arange(present.shape[2]))
    offsets = (sizes[:, ::-1] - sizes)[..., None]
    ends = np.arange(present.shape[2]) - np.arange(present.shape[2])[:, None] == offsets
    marks = (
        present,
        content & ~shared,
        shared,
        copied.any(axis=3),
        scattered,
        np.where(shared, 1, (links * cosines).sum(axis=3)),
        np.where(shared, 1, cosines.max(axis=3)),
        ~shared * (spelt * spare).max(axis=3),
        ~shared & (kindred & spare).any(axis=3),
        (links & before).any(axis=3),
        (links & after).any(axis=3),
        (links * shifts).sum(axis=3),
        abs(links * shifts).sum(axis=3),
        _from_start(equal.diagonal(axis1=2, axis2=3)),
        _from_end((equal & ends).any(axis=3) | ~present),
        _from_start(~(content & shared)),
        _from_end(~(content & shared)),
        content.cumsum(axis=2) == 1,
        places,
    )
    return np.stack(marks, 3, dtype=np.float32) * present[..., None], links.astype(np.float32)


def _spelling(pieces: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Give the share of a word's pieces that each other word has, and that any of them has."""
    equal = pieces[:, :, :, None, :, None] == pieces[:, ::-1, None, :, None, :]
    found = equal.any(axis=5) & (pieces != 0)[:, :, :, None]
    counts = np.maximum((pieces != 0).sum(axis=3), 1)
    longer = np.maximum(counts[..., None], _across(counts))
    return found.sum(axis=4) / longer, found.any(axis=3).sum(axis=3) / counts


def _neighbours(equal: Flags, last: Flags) -> tuple[Flags, Flags]:
    """Tell whether the words before two words are equal, and those after. Two edges are."""
    before, after = np.zeros_like(equal), last[..., None] & _across(last)
    before[:, :, 0, 0] = True
    before[:, :, 1:, 1:] = equal[:, :, :-1, :-1]
    after[:, :, :-1, :-1] |= equal[:, :, 1:, 1:]
    return before, after


def _from_start(flags: Flags) -> Flags:
    return np.logical_and.accumulate(flags, axis=2)


def _from_end(flags: Flags) -> Flags:
    return _from_start(flags[..., ::-1])[..., ::-1]


def _across(values: NDArray[Any]) -> NDArray[Any]:
    """Lay the other statement's words along a table's last axis."""
    return values[:, ::-1, None, :]


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    shape = (max(map(len, arrays)), *arrays[0].shape[1:])
    padded = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded.reshape(-1, 2, *shape)
