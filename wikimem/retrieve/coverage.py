"""Which of the question's words each passage of the neighbourhood holds, by letter and by sense.

The *units* of a question are its terms, matched exactly, and then its words, matched by vector.
"""

from dataclasses import dataclass

import numpy as np

from wikimem.encoder.encoding import sign_bits
from wikimem.graph.passage_parts import PARTS
from wikimem.retrieve.arrays import Floats, Ints, ranges, run_starts
from wikimem.retrieve.dense import hamming, sign_cosines
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.store.feature_names import CHANNELS
from wikimem.text.words import terms


@dataclass(frozen=True, slots=True)
class Coverage:
    """From 0 to 1. Any [..., units] times `weights` gives one share of the question a channel."""

    parts: Floats
    """[nodes, PARTS, units]"""
    passages: Floats
    """[nodes, units]"""
    weights: Floats
    """[units, CHANNELS]"""
    part_cosines: Floats
    """[nodes, PARTS]: of the whole question with each part."""


def coverage(matches: Matches, passages: Ints) -> Coverage:
    """Match every unit of the question against every part of these passages."""
    lexical = matches.lexical
    exact = lexical.masks(passages)[:, None, :] >> np.arange(PARTS, dtype=np.uint16)[:, None] & 1
    similar, part_cosines = _word_cosines(matches, passages)
    # A word is covered as far as it is matched better than in a typical passage, which makes the
    # scale the same for every encoder.
    typical = np.sort(similar.max(1), axis=0)[len(passages) // 4]
    similar = np.maximum(similar - typical, 0) / (1.05 - typical)
    parts = np.concatenate([exact, similar], axis=2, dtype=np.float32)
    weights = np.zeros((parts.shape[2], len(CHANNELS)), np.float32)
    weights[: len(lexical.terms), 0] = lexical.weights
    weights[len(lexical.terms) :, 1] = _word_weights(matches)
    weights[len(lexical.terms) :, 2] = _word_stress(matches.question)
    return Coverage(parts, parts.max(1), weights, part_cosines)


def _word_cosines(matches: Matches, passages: Ints) -> tuple[Floats, Floats]:
    """Give each part's best cosine with each word, [nodes, PARTS, words], and the question's."""
    question, arrays = matches.question, matches.index.arrays
    rows = arrays.rows[passages]
    sizes = rows["words"].astype(np.int64)
    best = np.zeros((len(passages), 2, PARTS, len(question.words) + 1), np.float32)
    if question.vector is not None and len(question.words) and sizes.any():
        words = ranges(rows["first_word"], sizes)
        asked = sign_bits(np.concatenate([question.word_vectors, question.vector[None]]))
        distances = hamming(asked, arrays.word_bits.take(words, axis=0))
        slot = (np.arange(len(passages)) * 2 * PARTS).repeat(sizes) + arrays.word_parts[words]
        starts = run_starts(slot)
        nearest = np.minimum.reduceat(distances, starts, axis=1)
        best.reshape(-1, len(asked))[slot[starts]] = sign_cosines(nearest.T, len(question.vector))
    return best[:, 0, :, :-1], best[:, 1, :, -1]


def _word_stress(question: Question) -> Floats:
    """Weigh a word by how much of the question's vector it makes."""
    if question.vector is None:
        return np.zeros(0, np.float32)
    stress = np.maximum(question.word_vectors @ question.vector, 0) ** 2
    return np.asarray(stress / max(float(stress.sum()), 1e-9), np.float32)


def _word_weights(matches: Matches) -> Floats:
    """Weigh a word as its terms. One that the vault lacks can still match by sense."""
    lexical = matches.lexical
    by_term = dict(zip(lexical.terms, lexical.weights.tolist(), strict=True))
    unknown = 1 / max(len(by_term), 1)
    weights = np.array(
        [
            max((by_term.get(term, unknown) for term in terms(word)), default=unknown)
            for word in matches.question.words
        ],
        np.float32,
    )
    return weights / max(float(weights.sum()), 1e-9)
