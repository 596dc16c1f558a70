"""Computes the ranker's features, for training and for asking alike.

Each is a scalar relative to the question, never a raw vector, so that one checkpoint serves any
vault, language and encoder. `store/feature_names.py` says what each one means.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wikimem.graph.edges import LINK, MARKED, OWN, PAGE, SUBJECT, TAG, WHOLE
from wikimem.graph.passage_parts import FIRST_SENTENCE, HEADING, PARTS, TITLE
from wikimem.retrieve.arrays import Floats, Ints, Records, Scores, columns, lookup, places, ranges
from wikimem.retrieve.coverage import Coverage, coverage
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.page_features import adjacent_terms, page_features
from wikimem.retrieve.subgraph import Adjacency, PassagePairs, Pull, neighbourhood, pairs, rarity
from wikimem.store.checkpoint import States
from wikimem.store.feature_names import CHANNELS, EDGE_FEATURES, NODE_FEATURES
from wikimem.text.words import STOP_WORDS, words

Columns = dict[str, ArrayLike]
"""Features by name: a value for each node or edge, or one number for all."""

_TIE = 1e-6
"""Scores closer than this share a rank."""

_LARGE_VAULT = 200
"""In pages. The ranker is told that a vault is tiny, and not which large one it is."""


@dataclass(frozen=True, slots=True)
class Inputs:
    """One question's graph. Edges are each pair forwards, each pair backwards, then self-loops."""

    nodes: Floats
    """[nodes, NODE_FEATURES]"""
    edges: Floats
    """[edges, EDGE_FEATURES]"""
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
    pairs: PassagePairs
    inputs: Inputs


def build_subgraph(
    matches: Matches, states: States | None, pull: Pull | None = None, tuned: Scores | None = None
) -> Subgraph:
    """Find a question's neighbourhood and compute the features of its nodes and edges."""
    graph = Adjacency(matches.index)
    near = neighbourhood(matches, graph, pull, tuned)
    passages = near.passages
    node, refs = graph.refs(passages)
    joined = pairs(matches, graph, near, node, refs)
    cover = coverage(matches, passages)
    vectors = _unit(matches.index.arrays.vectors.take(passages, axis=0).astype(np.float32))
    remainders = _remainder_cosines(matches, cover, vectors)
    nodes = {
        **_match_features(matches, passages, states, cover),
        "remainder_cosine": remainders[0],
        **_coverage_features(matches, passages, cover),
        **_name_features(matches, passages, node, refs),
        **_question_features(matches, passages),
        **page_features(matches, passages, node, refs),
        **_text_features(matches, passages, cover),
        **_contrast_features(matches, passages, cover, vectors),
    }
    by_end = _end_features(matches, joined, cover, remainders)
    shared = _pair_features(matches, joined, cover, vectors)
    each = np.arange(len(passages))
    inputs = Inputs(
        columns([nodes[name] for name in NODE_FEATURES], len(passages)),
        _edge_table(by_end, shared, joined.ends.shape[1], len(passages)),
        np.concatenate([*joined.ends, each]),
        np.concatenate([*joined.ends[::-1], each]),
        cover.passages,
        cover.weights,
    )
    return Subgraph(passages, joined, inputs)


def _match_features(
    matches: Matches, passages: Ints, states: States | None, cover: Coverage
) -> Columns:
    """Give BM25, cosines and their ranks, of each passage and of its page."""
    index, best = matches.index, matches.best_cosine
    page = index.pages.of[passages]
    first, size = index.pages.first[page], index.pages.size[page]
    siblings, starts = ranges(first, size), size.cumsum() - size
    sibling_cosines = matches.dense.exact(siblings) / best
    bm25, cosine = matches.bm25[passages], sibling_cosines[starts + passages - first]
    state = cosine
    if states is not None and matches.question.vector is not None:
        digests = index.arrays.rows["digest"][passages]
        state = cosine + states.shifts(digests, matches.question.vector) / best
    page_best_cosine = np.maximum.reduceat(sibling_cosines, starts)
    page_best_bm25 = np.maximum.reduceat(matches.bm25[siblings], starts)
    close_passages = np.add.reduceat(np.maximum(sibling_cosines, 0) ** 8, starts)
    part_cosines = cover.part_cosines / max(float(cover.part_cosines.max()), 0.1)
    page_bm25 = matches.page_bm25[page]
    leads = places(page.astype(np.int64)) == 0
    return {
        "bm25": bm25,
        "state_cosine": state,
        "cosine": cosine,
        "state_cosine_z": (state - state.mean()) / (3 * state.std() + 0.01),
        "bm25_rank": _rank(bm25, bm25),
        "state_cosine_rank": _rank(state, state),
        "page_best_bm25_rank": _rank(page_best_bm25, page_best_bm25[leads]),
        "page_best_cosine_rank": _rank(page_best_cosine, page_best_cosine[leads]),
        "page_bm25_rank": _rank(page_bm25, page_bm25[leads]),
        "prior_rank": 2 / (2 + np.arange(len(passages))),
        "page_bm25": page_bm25,
        "page_best_bm25": page_best_bm25,
        "page_best_cosine": page_best_cosine,
        "page_mean_cosine": np.add.reduceat(sibling_cosines, starts) / size,
        "page_close_passages": np.log1p(close_passages),
        "page_first_cosine": sibling_cosines[starts],
        "title_cosine": part_cosines[:, TITLE],
        "best_sentence_cosine": part_cosines[:, FIRST_SENTENCE:].max(1),
        "log_length": np.log1p(index.arrays.rows["length"][passages], dtype=np.float32) / 3 - 1,
        "log_page_size": np.log(size) / 3,
        "is_first_on_page": passages == first,
        "is_best_on_page": leads,
    }


def _coverage_features(matches: Matches, passages: Ints, cover: Coverage) -> Columns:
    """Give how much of the question the title, heading, best sentence, passage and page hold."""
    covered, weights, lexical = cover.passages, cover.weights, matches.lexical
    page = matches.index.pages.of[passages]
    by_part = cover.parts @ weights
    by_better = np.zeros_like(covered)
    np.maximum.accumulate(covered[:-1], out=by_better[1:])
    order = page.argsort(kind="stable")
    _, starts, place = np.unique(page[order], return_index=True, return_inverse=True)
    by_page = np.empty_like(covered)
    by_page[order] = np.maximum.reduceat(covered[order], starts)[place]
    whole = covered @ weights
    on_page, on_best_page = lexical.held_by_page[page], lexical.held_by_page[page[0]]
    in_title = cover.parts[:, TITLE, : len(lexical.terms)].sum(1)
    title_length = np.maximum(matches.index.arrays.rows["title_length"][passages], 1)
    by_word = weights[:, 1]
    word_places = 2 * by_word.cumsum() - by_word - 1
    return {
        **_by_channel(
            coverage=whole,
            relative_coverage=whole / (whole.max(0) + 0.01),
            title_coverage=by_part[:, TITLE],
            heading_coverage=by_part[:, HEADING],
            sentence_coverage=by_part[:, FIRST_SENTENCE:].max(1),
            page_coverage=by_page @ weights,
            gain_over_best=2 * np.maximum(covered - covered[0], 0) @ weights,
            gain_over_better=2 * np.maximum(covered - by_better, 0) @ weights,
            gain_over_best_page=2 * np.maximum(covered - by_page[0], 0) @ weights,
            rare_coverage=2 * (covered / (covered.sum(0) + 1)) @ weights,
        ),
        "whole_page_terms": lexical.weigh(on_page),
        "place_in_question": covered**2 @ (by_word * word_places) / (covered**2 @ by_word + 0.01),
        "whole_page_gain": lexical.weigh(on_page & ~on_best_page),
        "title_share_asked": in_title / title_length,
    }


def _name_features(matches: Matches, passages: Ints, node: Ints, refs: Records) -> Columns:
    """Give whether the question names each page or what it mentions, and how much it links."""
    named, flags = matches.named, refs["flags"]
    at, there = lookup(named.groups, refs["group"])
    at, own, holder = at[there], flags[there] & OWN > 0, node[there]
    share, whole = named.share[at], named.whole[at]
    rare = rarity(named.pages[at], matches.index.page_count)
    is_title = flags[there] & MARKED > 0

    def best_by_node(values: ArrayLike) -> ArrayLike:
        best = np.zeros(len(passages))
        np.maximum.at(best, holder, values)
        return best

    links = np.bincount(node, (flags & LINK > 0) & (refs["mask"] > 0), len(passages))
    return {
        "page_name_share": best_by_node(own * share),
        "page_name_rarity": best_by_node(own * whole * rare),
        "page_title_rarity": best_by_node(own * whole * is_title * rare),
        "mention_share": best_by_node(~own * share * rare),
        "page_name_capitalised": best_by_node(own * whole * named.capitalised[at]),
        "log_links": np.log1p(links) / 3,
    }


def _question_features(matches: Matches, passages: Ints) -> Columns:
    """Give how far words and vectors can be trusted on this question."""
    bm25, cosine = matches.bm25[passages], matches.cosine[passages]
    asked, named = words(matches.question.text), matches.named
    is_page = [len(owners) > 0 for owners in named.owners]
    return {
        "log_question_terms": np.log1p(len(matches.question.terms)) / 3,
        "unknown_terms": matches.lexical.unknown,
        "best_bm25": matches.best_bm25,
        "best_cosine": matches.best_cosine,
        "cosine_of_best_bm25": cosine[bm25.argmax()],
        "bm25_of_best_cosine": bm25[cosine.argmax()],
        "mean_bm25": bm25.mean(),
        "mean_cosine": cosine.mean(),
        "has_vector": matches.question.vector is not None,
        "has_word_vectors": len(matches.question.words) > 0,
        "question_stop_share": 2 * sum(word in STOP_WORDS for word in asked) / max(len(asked), 1),
        "log_named_pages": np.log1p(named.whole @ (named.capitalised * is_page)),
        "log_vault_size": np.log(min(matches.index.page_count, _LARGE_VAULT)) / 3 - 1,
    }


def _text_features(matches: Matches, passages: Ints, cover: Coverage) -> Columns:
    """Give how each passage is written, and where on its page it stands."""
    index = matches.index
    rows, page = index.arrays.rows[passages], index.pages.of[passages]
    length = rows["text_length"].astype(np.float32)
    best = max(float(cover.part_cosines.max()), 0.1)
    return {
        "stop_share": 3 * (rows["stop_words"] / (length + 10)),
        "is_empty": length == 0,
        "place_on_page": (passages - index.pages.first[page]) / index.pages.size[page],
        "heading_cosine": cover.part_cosines[:, HEADING] / best,
        "adjacent_terms": adjacent_terms(matches, passages),
    }


def _contrast_features(
    matches: Matches, passages: Ints, cover: Coverage, vectors: Floats
) -> Columns:
    """Give cosines that leave out what all the passages share, such as the vault's subject."""
    question, page = matches.question, matches.index.pages.of[passages]
    weights = np.exp(4 * (matches.prior[passages] - matches.prior[passages[0]]))
    centre = vectors.mean(0)
    centred = _unit(vectors - centre)
    same_page = page[:, None] == page
    others = (centred @ centred.T * ~same_page) @ weights / (~same_page @ weights + 0.1)
    asked = np.zeros((2, vectors.shape[1]), np.float32)
    if question.vector is not None:
        asked[0] = question.vector - centre * (question.vector @ centre) / (centre @ centre + 1e-9)
    if count := len(question.words):
        asked[1] = cover.weights[-count:, 1] @ _unit(question.word_vectors)
    contrast, rare_words = centred @ _unit(asked)[0], vectors @ _unit(asked)[1]
    rare_words /= max(float(rare_words.max()), 0.1)
    return {
        "centred_cosine": 2 * contrast,
        "page_best_centred_cosine": 2 * np.where(same_page, contrast, -1).max(1),
        "rare_words_cosine": rare_words,
        "page_best_rare_words_cosine": np.where(same_page, rare_words, -1).max(1),
        "feedback_cosine": 3 * others,
    }


def _end_features(
    matches: Matches, joined: PassagePairs, cover: Coverage, remainders: Floats
) -> Columns:
    """Give arrays [2, pairs]: how each end of an edge holds the entity, and what it adds."""
    ends, weights = joined.ends, cover.weights
    flags, mask = joined.refs["flags"], joined.refs["mask"]
    beyond_title = np.maximum(cover.parts - cover.parts[:, TITLE, None], 0)
    in_part = mask[..., None] >> np.arange(PARTS, dtype=np.uint16) & 1
    # Of the parts that hold the entity, the context is the one that covers most of the question.
    part = (in_part * ((beyond_title @ weights.sum(1))[ends] + 1)).argmax(2)
    here = mask > 0
    context, covered = beyond_title[ends, part] * here[..., None], cover.passages[ends]
    other = covered[::-1]
    return {
        "describes": flags & OWN > 0,
        "links": flags & LINK > 0,
        "is_tagged": flags & TAG > 0,
        "names_page": flags & PAGE > 0,
        "is_marked": flags & MARKED > 0,
        "is_whole": flags & WHOLE > 0,
        "is_subject": flags & SUBJECT > 0,
        "holds_entity": here,
        "in_first_sentence": in_part[..., FIRST_SENTENCE],
        "mention_count": np.bitwise_count(mask) / 4,
        "context_cosine": cover.part_cosines[ends, part] * here / matches.best_cosine,
        "remainder_cosine": remainders[ends[::-1], ends],
        **_by_channel(
            context_coverage=2 * context @ weights,
            context_gain=2 * np.maximum(context - other, 0) @ weights,
            gain=2 * np.maximum(covered - other, 0) @ weights,
        ),
    }


def _pair_features(
    matches: Matches, joined: PassagePairs, cover: Coverage, vectors: Floats
) -> Columns:
    """Give arrays [pairs]: what holds for an edge in both directions."""
    ends, refs = joined.ends, joined.refs
    joint = cover.passages[ends].max(0) @ cover.weights
    return {
        "rarity": joined.rarity,
        "log_shared_rarity": np.log1p(joined.shared),
        "name_length": np.minimum(refs["size"].min(0), 40) / 20 * (refs["flags"][0] & PAGE == 0),
        "is_synonym": refs["entity"][0] != refs["entity"][1],
        "is_named": lookup(matches.named.groups, refs["group"][0])[1],
        "passage_cosine": (vectors @ vectors.T)[ends[0], ends[1]],
        **_by_channel(
            joint_coverage=joint, relative_joint_coverage=joint / (joint.max(0, initial=0) + 0.01)
        ),
    }


def _edge_table(by_end: Columns, shared: Columns, count: int, nodes: int) -> Floats:
    """Lay the features out as [edges, EDGE_FEATURES]."""
    table = np.zeros((len(EDGE_FEATURES), 2 * count + nodes), np.float32)
    row = dict(zip(EDGE_FEATURES, table, strict=True))
    for name, ends in by_end.items():
        row[f"source_{name}"][: 2 * count].reshape(2, count)[:] = ends
        row[f"target_{name}"][: 2 * count].reshape(2, count)[::-1] = ends
    for name, values in shared.items():
        row[name][: 2 * count].reshape(2, count)[:] = values
    row["is_self_loop"][2 * count :] = 1
    return np.ascontiguousarray(table.T)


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


def _by_channel(**shares: Floats) -> Columns:
    """Split arrays [..., channels] into one feature a channel."""
    return {
        f"{name}_{channel}": values[..., place]
        for name, values in shares.items()
        for place, channel in enumerate(CHANNELS)
    }


def _rank(scores: NDArray[np.floating], rivals: NDArray[np.floating]) -> ArrayLike:
    """Give 1 for a score that no rival beats, 2/3 if one does, 1/2 if two do, and so on."""
    ahead = len(rivals) - np.sort(rivals).searchsorted(scores.astype(np.float64) + _TIE, "right")
    return 2 / (2 + ahead)


def _unit(vectors: Floats) -> Floats:
    unit: Floats = vectors / (np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None] + 1e-9)
    return unit
