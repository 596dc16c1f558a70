"""Joins the neighbourhood's passages through the entities that they share."""

from dataclasses import dataclass

import numpy as np

from wikimem.graph.refs import LINK, MARKED, OWN, PAGE, SUBJECT, WHOLE
from wikimem.retrieve.adjacency import Adjacency
from wikimem.retrieve.arrays import Ints, Records, Scores, places, ranges, run_starts
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.neighbourhood import Neighbourhood

_A_SOURCE, _A_TARGET = 10, 2
"""A source keeps its strongest edges, and every passage keeps the strongest that reach it."""

_COMMON = 0.35
"""An entity less rare than this joins two passages only if it is the subject of one."""


@dataclass(frozen=True, slots=True)
class Pairs:
    """Passage-entity-passage, folded into one undirected edge through the strongest entity."""

    ends: Ints
    """[2, pairs]: places in the neighbourhood. The two are on different pages."""
    refs: Records
    """[2, pairs]: each end's REF to the entity."""
    rarity: Scores
    shared: Scores
    """The summed rarity of all the entities that the two share."""


def pairs(
    matches: Matches, graph: Adjacency, near: Neighbourhood, node: Ints, refs: Records
) -> Pairs:
    """Join passages, given all their `refs` and the `node` that each belongs to."""
    groups, flags = refs["group"], refs["flags"]
    order = groups.argsort(kind="stable")
    ordered = groups[order]
    outgoing = near.sources[node].nonzero()[0]
    first = ordered.searchsorted(groups[outgoing])
    sizes = ordered.searchsorted(groups[outgoing], side="right") - first
    outgoing, first, sizes = outgoing[sizes > 1], first[sizes > 1], sizes[sizes > 1]
    left, right = outgoing.repeat(sizes), order[ranges(first, sizes)]
    rarity = graph.rarity(groups[outgoing]).repeat(sizes)

    page = matches.index.pages.of[near.passages][node]
    own, here = flags & OWN > 0, refs["mask"] > 0
    valid = (own[left] | own[right]) | (rarity > _COMMON) & here[left] & here[right]
    valid &= page[left] != page[right]
    left, right, rarity = left[valid], right[valid], rarity[valid]

    salience = _SALIENCE[flags] + 0.2 * here
    written = (flags[left] & PAGE > 0) & (own[left] | own[right])
    strength = rarity + salience[left] + salience[right] + 1.0 * written
    key = node[left] << 16 | node[right]
    by_pair = np.lexsort((-strength, key))
    starts = run_starts(key[by_pair])
    shared = np.add.reduceat(rarity[by_pair], starts)
    best = by_pair[starts]

    source, target = node[left[best]], node[right[best]]
    prior = matches.prior[near.passages]
    by_worth = (-strength[best] - 0.4 * (prior[source] + prior[target])).argsort(kind="stable")
    source, target = source[by_worth], target[by_worth]
    strong = (places(source) < _A_SOURCE) | (places(target) < _A_TARGET)
    unordered = np.minimum(source, target) << 16 | np.maximum(source, target)
    kept = by_worth[strong][places(unordered[strong]) == 0]
    ends = np.stack([left[best[kept]], right[best[kept]]])
    return Pairs(node[ends], refs[ends], rarity[best[kept]], shared[kept])


_SALIENCE: Scores = np.array(
    [
        0.5 * bool(flags & OWN)
        + 0.3 * bool(flags & SUBJECT)
        + 0.2 * bool(flags & WHOLE)
        + 0.15 * bool(flags & MARKED)
        + 0.1 * bool(flags & LINK)
        for flags in range(256)
    ]
)
"""How much an entity matters to a passage, by the flags of the edge between them."""
