"""Estimates whether a vault holds an answer to a question at all.

The ranker cannot tell: its inputs are relative to the best match, however poor that is. This small
network reads how good the best matches are in absolute terms. `pretraining/answerability.py` fits
it, and it serves with any checkpoint of the ranker.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.retrieve.arrays import Floats, top
from wikimem.retrieve.bm25 import idf
from wikimem.retrieve.classifier import Weights, log_odds
from wikimem.retrieve.matches import Matches
from wikimem.text.scripts import has_unspaced

SHIPPED = Path(__file__).parent.parent / "shipped" / "answerability.safetensors"

FOUND = 0.5
"""From this chance on, a question counts as answered."""

KNOWN_MISSING = 0.1
"""The most chance that is left when the vault lacks the day or identifier that is asked for."""

_BEST = 8
"""The passages that are looked at, the best by the prior and by cosine."""


class WordEvidence(NamedTuple):
    """Shares of the question count its terms by rarity, and one that the vault lacks as rarest."""

    known_share: float
    best_bm25: float
    passage_share: float
    """The most that one passage holds."""
    page_share: float
    leader_share: float
    """What the best passage by the prior holds."""
    log_rarity_held: float
    """The same, counted in terms that only one passage has."""
    mean_rarity: float
    log_terms: float
    log_passages: float
    log_length: float
    """Of the best passage. A short one gets a high cosine more easily."""
    is_unspaced: float


class VectorEvidence(NamedTuple):
    """The first three hold for any encoder. The others need one whose scale is known."""

    has_vector: float = 0
    best_z: float = 0
    leader_z: float = 0
    is_english: float = 0
    is_multilingual: float = 0
    best_cosine: float = 0
    next_cosines: float = 0
    leader_cosine: float = 0
    mean_cosine: float = 0


def answerability(matches: Matches, found: bool | None = None) -> float:
    """Give the chance that some passage which passes the filters answers the question.

    `found` is what a stage of rescoring knows, if anything.
    """
    if found:
        return 1
    odds = log_odds(_shipped(), evidence(matches, matches.index.header.encoder))
    return min(float(1 / (1 + np.exp(-odds))), 1 if found is None else KNOWN_MISSING)


@cache
def _shipped() -> Weights:
    return load_file(SHIPPED)


def evidence(matches: Matches, encoder: str) -> Floats:
    """Describe the best matches. An empty note answers nothing, so it does not count."""
    index, lexical, question = matches.index, matches.lexical, matches.question
    usable = matches.usable
    best = top(np.where(usable, matches.prior, -1), _BEST)
    leader, counts = best[0], usable[best]

    rarest = float(idf(np.ones(1, np.int64), index.passage_count + 1)[0])
    total = max(lexical.rarity + lexical.unknown * len(question.terms) * rarest, 1e-9)
    known = lexical.rarity / total
    shares = lexical.weigh(lexical.held[best]) * counts * known
    page_shares = lexical.weigh(lexical.held_by_page[index.pages.of[best]]) * counts * known
    words = WordEvidence(
        known_share=lexical.weigh(np.bitwise_or.reduce(lexical.held[usable], keepdims=True))[0]
        * known,
        best_bm25=(lexical.passages[best] * counts).max() * known,
        passage_share=shares.max(),
        page_share=page_shares.max(),
        leader_share=shares[0],
        log_rarity_held=np.log1p(shares.max() * total / rarest),
        mean_rarity=lexical.rarity / rarest / max(len(lexical.terms), 1),
        log_terms=np.log1p(len(question.terms)) / 3,
        log_passages=np.log(min(index.passage_count, 20_000)) / 8,
        log_length=np.log1p(float(index.arrays.rows["length"][leader])) / 4,
        is_unspaced=has_unspaced(question.text),
    )
    vectors = VectorEvidence()
    if question.vector is not None:
        cosines = matches.dense.passages * usable
        closest = cosines[index.alive][top(cosines[index.alive], _BEST)]
        live = matches.dense.passages[index.alive]
        mean, spread = live.mean(), live.std() + 0.02
        vectors = VectorEvidence(
            1, *((np.array([closest[0], cosines[leader]]) - mean) / spread / 5)
        )
        if encoder in (ENGLISH, MULTILINGUAL):
            vectors = vectors._replace(
                is_english=encoder == ENGLISH,
                is_multilingual=encoder == MULTILINGUAL,
                best_cosine=closest[0],
                next_cosines=closest.mean(),
                leader_cosine=cosines[leader],
                mean_cosine=mean,
            )
    return np.array([*words, *vectors], np.float32)
