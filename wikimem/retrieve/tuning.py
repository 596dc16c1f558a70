"""Applies the question encoder that `train` tuned, in NumPy. `model/question_encoder.py` trains it.

T(q)  = v + v W + the mean of the vectors of the question's terms, with v from the base encoder
share = a page's part of the softmax, over passages, of SCALE * cos(T(q), h_d)
odds  = the ranker's odds + blend @ (log share by the base encoder, log share by the tuned one)
"""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from wikimem.retrieve.arrays import Floats, Ints, Scores, lookup, ranges
from wikimem.retrieve.dense import Dense
from wikimem.retrieve.features import Subgraph, build_subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.subgraph import Pull
from wikimem.store.checkpoint import Checkpoint, QuestionEncoder, States
from wikimem.store.entries import entries
from wikimem.store.snapshot import Snapshot

SCALE = 20.0
"""Turns cosines into logits: the scale at which the text encoders were trained."""


def text_hashes(texts: Sequence[str]) -> Ints:
    """Give the keys under which a checkpoint holds terms and questions."""
    digests = [xxh3_64_intdigest(text.encode(errors="replace")) >> 1 for text in texts]
    return np.array(digests, np.int64)


def tuned_vector(encoder: QuestionEncoder, question: Question) -> Floats:
    """Give T(q) [width], of length 1. A term that training never saw adds nothing."""
    assert question.vector is not None, "the delta needs its base"
    at, is_known = lookup(encoder.terms, text_hashes(question.terms))
    weights = np.array([question.discounts.get(term, 1) for term in question.terms], np.float32)
    weights = weights[is_known] / max(weights.sum(), 1) * encoder.term_scales[at[is_known]]
    vector = question.vector + question.vector @ encoder.projection
    vector += weights @ encoder.term_vectors[at[is_known]]
    return np.asarray(vector / (np.linalg.norm(vector) + 1e-9), np.float32)


def tuned_subgraph(
    matches: Matches, model: Checkpoint, pull: Pull | None = None
) -> tuple[Subgraph, Floats]:
    """Give a question's subgraph, and each node's two log shares [nodes, 2]: 0 with no tuning."""
    if model.question_encoder is None or model.states is None or matches.question.vector is None:
        graph = build_subgraph(matches, model.states, pull)
        return graph, np.zeros((len(graph.passages), 2), np.float32)
    vector = tuned_vector(model.question_encoder, matches.question)
    tuned = Dense(matches.index, vector, matches.lexical.passages)
    graph = build_subgraph(matches, model.states, pull, tuned.passages)
    return graph, _log_shares(matches, graph.passages, tuned, model.states, vector)


def _log_shares(
    matches: Matches, nodes: Ints, tuned: Dense, states: States, vector: Floats
) -> Floats:
    """Share each encoder's probability out among the nodes' pages.

    Training pulls questions towards the passages that it sees. So a passage that was written since
    keeps the probability that the base encoder gives it, and only the rest is dealt out anew.
    """
    index = matches.index
    pages, page_of_node = np.unique(index.pages.of[nodes], return_inverse=True)
    sizes = index.pages.size[pages]
    rows = ranges(index.pages.first[pages], sizes)
    digests = index.arrays.rows["digest"][rows]
    cosines = np.stack([matches.dense.exact(rows), tuned.exact(rows)]).astype(np.float64)
    cosines[1] += states.shifts(digests, vector)
    before, after = masses = np.exp(SCALE * (cosines - 1)) * index.alive[rows]
    is_trained = lookup(states.digests, digests)[1]
    rescale = before[is_trained].sum() / max(after[is_trained].sum(), 1e-30)
    masses[1] = np.where(is_trained, after * rescale, before)
    shares = np.add.reduceat(masses, sizes.cumsum() - sizes, axis=1) / before.sum()
    return np.asarray(np.log(shares + 1e-30).T[page_of_node], np.float32)


def blended(index: Snapshot, passages: Ints, odds: Scores, gains: Floats) -> Scores:
    """Reorder the notes by their gains. The best note's odds stay, and so do those of memory."""
    is_note = ~np.isin(passages, list(entries(index, passages.tolist())))
    if not is_note.any():
        return odds
    moved = odds + gains
    return np.where(is_note, moved - moved[is_note].max() + odds[is_note].max(), odds)
