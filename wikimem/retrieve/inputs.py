"""The ranker's inputs, defined once for training and for asking.

Each is a scalar relative to the question, never a raw vector, so that one checkpoint serves any
vault, language and encoder. Users' checkpoints depend on their meaning and order.
"""

from dataclasses import dataclass

import numpy as np

from wikimem.retrieve import node_inputs
from wikimem.retrieve.adjacency import Adjacency
from wikimem.retrieve.arrays import Floats, Ints, columns
from wikimem.retrieve.coverage import Coverage, coverage
from wikimem.retrieve.edge_inputs import edge_inputs
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.neighbourhood import Pull, neighbourhood
from wikimem.retrieve.pairs import Pairs, pairs
from wikimem.store.checkpoint import States


@dataclass(frozen=True, slots=True)
class Inputs:
    """One question's graph. Edges are each pair forwards, each pair backwards, then self-loops."""

    nodes: Floats
    """[nodes, node inputs]. The first two are BM25 and the cosine."""
    edges: Floats
    """[edges, edge inputs]"""
    source: Ints
    target: Ints
    covered: Floats
    """[nodes, units]: how far each passage covers each unit of the question."""
    unit_weights: Floats
    """[units, channels]"""


@dataclass(frozen=True, slots=True)
class Subgraph:
    """The ranker's inputs, with what its nodes and edges stand for."""

    passages: Ints
    pairs: Pairs
    inputs: Inputs


def subgraph(matches: Matches, states: States | None, pull: Pull | None = None) -> Subgraph:
    """Find a question's neighbourhood and describe it to the ranker."""
    graph = Adjacency(matches.index)
    near = neighbourhood(matches, graph, pull)
    passages = near.passages
    node, refs = graph.refs(passages)
    joined = pairs(matches, graph, near, node, refs)
    cover = coverage(matches, passages)
    vectors = _unit(matches.index.arrays.vectors.take(passages, axis=0).astype(np.float32))
    rest = _remainder_cosines(matches, cover, vectors)
    nodes = [
        *node_inputs.matching(matches, passages, states, cover, rest),
        *node_inputs.covering(matches, passages, cover),
        *node_inputs.naming(matches, passages, node, refs),
        *node_inputs.trust(matches, passages),
    ]
    each = np.arange(len(passages))
    inputs = Inputs(
        columns(nodes, len(passages)),
        edge_inputs(matches, joined, cover, vectors, rest),
        np.concatenate([*joined.ends, each]),
        np.concatenate([*joined.ends[::-1], each]),
        cover.passages,
        cover.weights,
    )
    return Subgraph(passages, joined, inputs)


def _remainder_cosines(matches: Matches, cover: Coverage, vectors: Floats) -> Floats:
    """Give [u, v]: the cosine of passage v with the words of the question that u leaves open.

    This is the query of the next hop, without a second pass of the encoder.
    """
    words = len(matches.question.words)
    if not words:
        return np.zeros((len(vectors), len(vectors)), np.float32)
    left = (1 - cover.passages[:, -words:]) ** 3 * cover.weights[-words:, 1]
    asked = _unit(matches.question.word_vectors)
    norms = np.sqrt(((left @ (asked @ asked.T)) * left).sum(1, keepdims=True)) + 1e-9
    cosines: Floats = (left / norms) @ (asked @ vectors.T) / matches.best_cosine
    return cosines


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None] + 1e-9)
    return unit
