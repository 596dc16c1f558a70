"""What the ranker is told of each passage, as lists of columns."""

import numpy as np
from numpy.typing import ArrayLike

from wikimem.graph.parts import FIRST_SENTENCE, HEADING, TITLE
from wikimem.graph.refs import LINK, MARKED, OWN
from wikimem.retrieve.adjacency import rarity
from wikimem.retrieve.arrays import Floats, Ints, Records, lookup, places, ranges
from wikimem.retrieve.coverage import Coverage
from wikimem.retrieve.matches import Matches
from wikimem.store.checkpoint import States


def matching(
    matches: Matches, passages: Ints, states: States | None, cover: Coverage, rest: Floats
) -> list[ArrayLike]:
    """BM25 and cosines, of the passage and of its page."""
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
        sibling_cosines[starts],
        by_part[:, TITLE],
        by_part[:, FIRST_SENTENCE:].max(1),
        rest[0],
        np.log1p(index.arrays.rows["length"][passages], dtype=np.float32) / 3 - 1,
        np.log(size) / 3,
        passages == first,
        leads,
    ]


def covering(matches: Matches, passages: Ints, cover: Coverage) -> list[ArrayLike]:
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


def naming(matches: Matches, passages: Ints, node: Ints, refs: Records) -> list[ArrayLike]:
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


def trust(matches: Matches, passages: Ints) -> list[ArrayLike]:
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
