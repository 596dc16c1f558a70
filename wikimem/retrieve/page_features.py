"""The ranker's features of a whole page: what kind of page it is, and what others say of it.

People ask without having seen the page, and want the guide and not the stub or the index.
"""

import numpy as np
from numpy.typing import ArrayLike

from wikimem.graph.edges import OWN, PAGE
from wikimem.graph.passage_parts import TITLE
from wikimem.retrieve.arrays import Ints, Records, Scores, lookup, ranges
from wikimem.retrieve.matches import Matches
from wikimem.store.schema import ANCHOR, anchor_hash

_SHARPNESS = 4.0
"""Turns priors into weights: a passage that trails the best by 1 counts about a fiftieth."""


def page_features(
    matches: Matches, passages: Ints, node: Ints, refs: Records
) -> dict[str, ArrayLike]:
    """Give arrays [nodes], from all the `refs` of the passages and the `node` of each."""
    pages, leaders, place = np.unique(
        matches.index.pages.of[passages], return_index=True, return_inverse=True
    )
    groups = np.zeros(len(pages), np.int64)
    is_own = refs["flags"] & (OWN | PAGE) == OWN | PAGE
    groups[place[node[is_own]]] = refs["group"][is_own]
    standing = np.exp(_SHARPNESS * (matches.prior[passages[leaders]] - matches.prior[passages[0]]))
    folders = matches.index.arrays.rows["folder"][passages[leaders]]
    neighbours = (folders[:, None] == folders) @ standing - standing
    by_page = {
        **_text_features(matches, pages.astype(np.int64)),
        **_anchor_features(matches, passages[leaders], groups),
        "folder_share": neighbours / (standing.sum() - standing + 0.1),
    }
    return {name: values[place] for name, values in by_page.items()}


def _text_features(matches: Matches, pages: Ints) -> dict[str, Scores]:
    """Give how each page is written, and how much of it is about the question."""
    index, lexical = matches.index, matches.lexical
    size = index.pages.size[pages]
    passages, starts = ranges(index.pages.first[pages], size), size.cumsum() - size
    rows = index.arrays.rows[passages]
    length, stop_words, links = (
        np.add.reduceat(rows[name], starts, dtype=np.float64)
        for name in ("text_length", "stop_words", "links")
    )
    both = matches.bm25[passages] + matches.cosine[passages]
    mass = np.add.reduceat(np.exp(_SHARPNESS * both), starts)
    focus = lexical.focus[pages]
    return {
        "log_page_length": np.log1p(length) / 4 - 1,
        "log_relative_length": np.log(index.lengths.pages[pages] + 0.02, dtype=np.float64) / 2,
        "page_stop_share": 3 * stop_words / (length + 10),
        "page_link_density": np.sqrt(np.minimum(8 * links / (length + 10), 2)),
        "page_mass": np.log(mass / mass.max()) / _SHARPNESS + 1,
        "page_focus": focus / max(float(focus.max()), 1e-9),
        "page_heading_terms": lexical.weigh(lexical.headed_by_page[pages]),
    }


def _anchor_features(matches: Matches, leaders: Ints, groups: Ints) -> dict[str, Scores]:
    """Give how many pages link to each, and how much of the question their labels hold."""
    lexical, stored = matches.lexical, matches.index.anchors(groups.tolist())
    linking, blobs = zip(*(stored.get(group, (0, b"")) for group in groups.tolist()), strict=True)
    anchors = np.frombuffer(b"".join(blobs), ANCHOR)
    owner = np.arange(len(groups)).repeat([len(blob) // ANCHOR.itemsize for blob in blobs])
    asked = np.array([anchor_hash(term) for term in lexical.terms], np.int64)
    at, there = lookup(owner << 32 | anchors["term"], np.arange(len(groups))[:, None] << 32 | asked)
    uses = np.zeros(there.shape)
    uses[there] = anchors["pages"][at[there]]
    in_title = lexical.masks(leaders) >> TITLE & 1
    inlinks = np.log1p(linking) / 3
    return {
        "log_inlinks": inlinks,
        "relative_inlinks": inlinks - inlinks.mean(),
        "anchor_terms": 2 * uses / (uses + 1) @ lexical.weights,
        "anchor_gain": 2 * ((uses > 0) & (in_title == 0)) @ lexical.weights,
    }


def adjacent_terms(matches: Matches, passages: Ints) -> Scores:
    """Give the share of the question's neighbouring terms that stand together in one part."""
    lexical = matches.lexical
    place = {term: at for at, term in enumerate(lexical.terms)}
    order = np.array([place[term] for term in matches.question.terms if term in place], np.int64)
    weights = np.minimum(lexical.weights[order[1:]], lexical.weights[order[:-1]])
    masks = lexical.masks(passages)
    together = masks[:, order[1:]] & masks[:, order[:-1]] > 0
    return np.asarray(together @ weights / max(float(weights.sum()), 1e-9), np.float64)
