"""The ranker's inputs, defined once for training and for asking.

Each is a scalar relative to the question, never a raw vector, so that one checkpoint serves any
vault, language and encoder. Changing them calls for a new `INPUTS` and a retrained checkpoint.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wikimem.graph.parts import FIRST_SENTENCE, HEADING, PARTS, TITLE
from wikimem.graph.refs import LINK, MARKED, OWN, PAGE
from wikimem.retrieve.adjacency import Adjacency, rarity
from wikimem.retrieve.arrays import Floats, Ints, Records, lookup, places, ranges
from wikimem.retrieve.coverage import Coverage, coverage
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.neighbourhood import neighbourhood
from wikimem.retrieve.pairs import Pairs, pairs
from wikimem.store.checkpoint import States

_FLAG_BITS = np.arange(7, dtype=np.uint8)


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


def subgraph(matches: Matches, states: States | None) -> Subgraph:
    """Find a question's neighbourhood and describe it to the ranker."""
    graph = Adjacency(matches.index)
    near = neighbourhood(matches, graph)
    passages = near.passages
    node, refs = graph.refs(passages)
    joined = pairs(matches, graph, near, node, refs)
    cover = coverage(matches, passages)
    vectors = _unit(matches.index.arrays.vectors.take(passages, axis=0).astype(np.float32))
    rest = _remainder_cosines(matches, cover, vectors)
    nodes = [
        *_match_inputs(matches, passages, states, cover, rest),
        *_coverage_inputs(matches, passages, cover),
        *_name_inputs(matches, passages, node, refs),
        *_question_inputs(matches, passages),
    ]
    each = np.arange(len(passages))
    inputs = Inputs(
        _columns(nodes, len(passages)),
        _edge_inputs(matches, joined, cover, vectors, rest),
        np.concatenate([*joined.ends, each]),
        np.concatenate([*joined.ends[::-1], each]),
        cover.passages,
        cover.weights,
    )
    return Subgraph(passages, joined, inputs)


def _match_inputs(
    matches: Matches, passages: Ints, states: States | None, cover: Coverage, rest: Floats
) -> list[ArrayLike]:
    """BM25 and cosines, of the passage and of its page."""
    index, best = matches.index, matches.best_cosine
    page = index.pages.of[passages]
    first, size = index.pages.first[page], index.pages.size[page]
    siblings, starts = ranges(first, size), size.cumsum() - size
    bm25, cosine = matches.bm25[passages], matches.dense.exact(passages) / best
    state = cosine
    if states is not None and matches.question.vector is not None:
        digests = index.arrays.rows["digest"][passages]
        state = cosine + states.shifts(digests, matches.question.vector) / best
    sibling_cosines = matches.cosine[siblings]
    page_cosine = np.maximum.reduceat(sibling_cosines, starts)
    page_bm25 = np.maximum.reduceat(matches.bm25[siblings], starts)
    by_part = cover.part_cosines / max(float(cover.part_cosines.max()), 0.1)
    ranked = np.stack([bm25, state, matches.page_bm25[page]])
    leads = places(page.astype(np.int64)) == 0
    by_page = np.stack([page_bm25, page_cosine, ranked[2]])
    ahead = (ranked[:2, None, :] > ranked[:2, :, None] + 1e-6).sum(2)
    pages_ahead = (by_page[:, None, leads] > by_page[:, :, None] + 1e-6).sum(2)
    return [
        bm25,
        state,
        cosine,
        (state - state.mean()) / (3 * state.std() + 0.01),
        *(2 / (2 + ahead)),
        *(2 / (2 + pages_ahead)),
        2 / (2 + np.arange(len(passages))),
        matches.page_bm25[page],
        page_bm25,
        page_cosine,
        np.add.reduceat(sibling_cosines, starts) / size,
        np.log1p(np.add.reduceat(np.maximum(sibling_cosines, 0) ** 8, starts)),
        matches.cosine[first],
        by_part[:, TITLE],
        by_part[:, FIRST_SENTENCE:].max(1),
        rest[0],
        np.log1p(index.arrays.rows["length"][passages], dtype=np.float32) / 3 - 1,
        np.log(size) / 3,
        passages == first,
        leads,
    ]


def _coverage_inputs(matches: Matches, passages: Ints, cover: Coverage) -> list[ArrayLike]:
    """How much of the question the title, heading, best sentence, passage and page hold."""
    covered, weights, lexical = cover.passages, cover.weights, matches.lexical
    page = matches.index.pages.of[passages]
    by_part = cover.parts @ weights
    before = np.zeros_like(covered)
    np.maximum.accumulate(covered[:-1], out=before[1:])
    order = page.argsort(kind="stable")
    _, starts, place = np.unique(page[order], return_index=True, return_inverse=True)
    by_page = np.empty_like(covered)
    by_page[order] = np.maximum.reduceat(covered[order], starts)[place]
    whole = covered @ weights
    on_page, top_page = lexical.held_by_page[page], lexical.held_by_page[page[0]]
    in_title = cover.parts[:, TITLE, : len(lexical.terms)].sum(1)
    place_in_question = 2 * weights[:, 1].cumsum() - weights[:, 1] - 1
    shares = [
        whole,
        whole / (whole.max(0) + 0.01),
        by_part[:, TITLE],
        by_part[:, HEADING],
        by_part[:, FIRST_SENTENCE:].max(1),
        by_page @ weights,
        2 * np.maximum(covered - covered[0], 0) @ weights,
        2 * np.maximum(covered - before, 0) @ weights,
        2 * np.maximum(covered - by_page[0], 0) @ weights,
        2 * (covered / (covered.sum(0) + 1)) @ weights,
    ]
    return [
        *np.concatenate(shares, axis=1).T,
        lexical.weigh(on_page),
        # Whether it is the start or the end of the question that the passage covers.
        covered**2 @ (weights[:, 1] * place_in_question) / (covered**2 @ weights[:, 1] + 0.01),
        lexical.weigh(on_page & ~top_page),
        in_title / np.maximum(matches.index.arrays.rows["title_length"][passages], 1),
    ]


def _name_inputs(matches: Matches, passages: Ints, node: Ints, refs: Records) -> list[ArrayLike]:
    """Whether the question names the page or what it mentions, and how much the passage links."""
    named, flags = matches.named, refs["flags"]
    at, there = lookup(named.groups, refs["group"])
    at, own, holder = at[there], flags[there] & OWN > 0, node[there]
    share, whole = named.share[at], named.whole[at]
    rare = rarity(named.pages[at], matches.index.page_count)
    titled = flags[there] & MARKED > 0
    signals = [own * share, own * whole * rare, own * whole * titled * rare, ~own * share * rare]
    signals.append(own * whole * named.capitalised[at])
    found = np.zeros((len(signals), len(passages)))
    for row, signal in zip(found, signals, strict=True):
        np.maximum.at(row, holder, signal)
    links = np.bincount(node, (flags & LINK > 0) & (refs["mask"] > 0), len(passages))
    return [*found, np.log1p(links) / 3]


def _question_inputs(matches: Matches, passages: Ints) -> list[ArrayLike]:
    """How far words and vectors can be trusted on this question. The same for every node."""
    bm25, cosine = matches.bm25[passages], matches.cosine[passages]
    return [
        np.log1p(len(matches.question.terms)) / 3,
        matches.lexical.unknown,
        matches.best_bm25,
        matches.best_cosine,
        cosine[bm25.argmax()],
        bm25[cosine.argmax()],
        bm25.mean(),
        cosine.mean(),
        matches.question.vector is not None,
        len(matches.question.words) > 0,
    ]


def _edge_inputs(
    matches: Matches, joined: Pairs, cover: Coverage, vectors: Floats, rest: Floats
) -> Floats:
    """Give [edges, inputs]: what the source says, what the target says, and what they share."""
    ends, refs, weights = joined.ends, joined.refs, cover.weights
    count, nodes = ends.shape[1], len(vectors)
    beyond_title = np.maximum(cover.parts - cover.parts[:, TITLE, None], 0)
    in_part = refs["mask"][..., None] >> np.arange(PARTS, dtype=np.uint16) & 1
    part = (in_part * ((beyond_title @ weights.sum(1))[ends] + 1)).argmax(2)
    here = (refs["mask"] > 0)[..., None]
    context, covered = beyond_title[ends, part] * here, cover.passages[ends]
    other = covered[::-1]
    by_end = np.concatenate(
        [
            refs["flags"][..., None] >> _FLAG_BITS & 1,
            here,
            in_part[..., FIRST_SENTENCE, None],
            np.bitwise_count(refs["mask"])[..., None] / 4,
            cover.part_cosines[ends, part][..., None] * here / matches.best_cosine,
            rest[ends[::-1], ends][..., None],
            2 * context @ weights,
            2 * np.maximum(context - other, 0) @ weights,
            2 * np.maximum(covered - other, 0) @ weights,
        ],
        axis=2,
        dtype=np.float32,
    )
    joint = covered.max(0) @ weights
    _, named = lookup(matches.named.groups, refs["group"][0])
    shared = _columns(
        [
            joined.rarity,
            np.log1p(joined.shared),
            np.minimum(refs["size"].min(0), 40) / 20 * (refs["flags"][0] & PAGE == 0),
            refs["entity"][0] != refs["entity"][1],
            named,
            (vectors @ vectors.T)[ends[0], ends[1]],
            *joint.T,
            *(joint / (joint.max(0, initial=0) + 0.01)).T,
        ],
        count,
    )
    edges = np.zeros((2 * count + nodes, 2 * by_end.shape[2] + shared.shape[1] + 1), np.float32)
    edges[:count, :-1] = np.concatenate([by_end[0], by_end[1], shared], axis=1)
    edges[count : 2 * count, :-1] = np.concatenate([by_end[1], by_end[0], shared], axis=1)
    edges[2 * count :, -1] = 1
    return edges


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


def _columns(columns: list[ArrayLike], rows: int) -> Floats:
    table = np.empty((len(columns), rows), np.float32)
    for place, column in enumerate(columns):
        table[place] = column
    return table.T
