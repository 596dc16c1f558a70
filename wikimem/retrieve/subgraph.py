"""Picks the subgraph that the ranker sees: seeds, three hops out, and the edges among them.

The *promise* of a passage is a linear score of how likely it is to be needed, given the edge that
reached it. It only decides what the ranker gets to see.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.edges import LINK, MARKED, OWN, PAGE, REF, SUBJECT, WHOLE
from wikimem.graph.passage_parts import PARTS, TITLE
from wikimem.retrieve.arrays import Ints, Records, Scores, places, ranges, run_starts, top
from wikimem.retrieve.matches import Matches
from wikimem.store.snapshot import Snapshot

SEEDS = 32
"""The passages with the best prior."""
SEEDS_A_PAGE = 4
"""At most this many of those come from one page."""
SEED_PAGES = 24
"""The best passage of each of this many pages is a seed too."""

SEEDS_BY_SENSE = 16
"""Pages by cosine alone, for a question that shares no word with its answer."""

HOPS = ((8, 44), (8, 22), (5, 10))
"""For each hop: the passages that it starts from, and the new ones that it adds."""

_LAST_FRONTIER = 3
"""The passages of the last hop whose edges are still followed, to join them to the others."""
_A_PAGE = 2
"""The most passages that one hop takes from one page."""
_AN_ENTITY = 8
"""The most that it takes through one entity."""
_A_SOURCE = 24
"""The most that it takes from one source passage."""

_CONSIDERED = 400
"""The best candidates, among which those limits are applied."""

_PROMISE_DECAY = 0.15
"""How fast a passage's weight as a source falls with its distance from the hop's best."""

_ALLOWED_BONUS = 3.0
"""Under a filter, a hop prefers what could be a result to what could only lead to one."""

_PULL_BONUS = 6.0
"""What a guide's full pull adds to a page's promise."""
_PULLED = 6
"""The pages that a hop adds for their pull alone."""

Pull = Callable[[Matches, Ints, Scores], Scores]
"""See `Guide.pull`."""

_PART_NUMBERS = np.arange(PARTS, dtype=np.uint16)


_EDGES_PER_SOURCE = 10
"""A passage that the walk went on from keeps this many of its strongest edges."""
_EDGES_PER_TARGET = 2
"""Every passage keeps this many of the strongest edges that reach it."""
_COMMON = 0.35
"""An entity less rare than this joins two passages only if it is the subject of one."""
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


@dataclass(frozen=True, slots=True)
class Members:
    """The passages of some entities: for each entity a run of own pages, and a run of others."""

    owners: Ints
    owner_counts: Ints
    others: Ints
    other_counts: Ints


class Adjacency:
    """The edges of passages and the members of entities, as arrays."""

    def __init__(self, index: Snapshot) -> None:
        self._index = index
        self._refs: dict[int, bytes] = {}
        self._page_links: dict[int, bytes] = {}
        self._entities: dict[int, tuple[int, int, bytes, bytes]] = {}

    def refs(self, passages: Ints) -> tuple[Ints, Records]:
        """Give the edges of passages, and for each edge the place of its passage in the list.

        The first passage listed of each page also stands for the page: it carries the links that
        the rest of the page holds, with an empty mask.
        """
        ids, table = passages.tolist(), self._index.pages
        pages = table.first[table.of[passages]].tolist()
        long = (table.size[table.of[passages]] > 1).tolist()
        if missing := [row for row in ids if row not in self._refs]:
            self._refs |= self._index.refs(missing)
        leads: dict[int, int] = {}
        for row, page, is_long in zip(ids, pages, long, strict=True):
            if is_long:
                leads.setdefault(page, row)
        if missing := [page for page in leads if page not in self._page_links]:
            self._page_links |= dict.fromkeys(missing, b"") | self._index.page_links(missing)
        blobs = [
            self._refs[row] + self._page_links[page] if leads.get(page) == row else self._refs[row]
            for row, page in zip(ids, pages, strict=True)
        ]
        sizes = _lengths(blobs) // REF.itemsize
        return np.arange(len(ids)).repeat(sizes), np.frombuffer(b"".join(blobs), REF)

    def rarity(self, groups: Ints) -> Scores:
        """Give 1 for an entity that joins just two pages, falling to 0 for one on every page."""
        pages = np.array([row[1] for row in self._rows(groups)], np.int64)
        return rarity(pages, self._index.page_count)

    def members(self, groups: Ints) -> Members:
        """Give the members of entities. Hubs list only their own pages."""
        rows = self._rows(groups)
        owners, others = [row[2] for row in rows], [row[3] for row in rows]
        return Members(_ids(owners), _lengths(owners) // 4, _ids(others), _lengths(others) // 4)

    def _rows(self, groups: Ints) -> list[tuple[int, int, bytes, bytes]]:
        ids, known = groups.tolist(), self._entities
        if missing := set(ids) - known.keys():
            known.update({row[0]: row for row in self._index.entities(list(missing))})
        return [known[group] for group in ids]


def rarity(pages: Ints, total: int) -> Scores:
    """Scale the number of pages that hold an entity to [0, 1], the rarest highest."""
    others = np.clip(pages - 1, 1, total + 2)  # Hidden pages count in `pages`, and not in `total`.
    return np.asarray(1 - np.log(others) / np.log(total + 2), np.float64)


def _lengths(blobs: Sequence[bytes]) -> Ints:
    return np.fromiter(map(len, blobs), np.int64, len(blobs))


def _ids(blobs: Sequence[bytes]) -> Ints:
    return np.frombuffer(b"".join(blobs), np.uint32).astype(np.int64)


@dataclass(frozen=True, slots=True)
class Neighbourhood:
    """The ranker's nodes, in falling order of the prior."""

    passages: Ints
    sources: NDArray[np.bool_]
    """The nodes whose edges are followed. Others only meet edges that start at these."""


@dataclass(frozen=True, slots=True)
class _Frontier:
    passages: Ints
    promise: Scores
    """From 0 to about 1."""
    covered: NDArray[np.uint64]
    """The question's terms that the way to each passage holds, its own included."""


def neighbourhood(
    matches: Matches, graph: Adjacency, pull: Pull | None = None, tuned: Scores | None = None
) -> Neighbourhood:
    """Gather the passages that a question could need. `tuned` has a tuned encoder's cosines."""
    prior = matches.prior
    seeds = _seeds(matches)
    if tuned is not None:
        seeds = _with_closest(matches, seeds, tuned)
    starts = seeds[places(matches.index.pages.of[seeds].astype(np.int64)) < 2][: HOPS[0][0]]
    frontier = _Frontier(starts, prior[starts] / prior[seeds[0]], matches.lexical.held[starts])
    nodes, sources = _with_allowed(matches, seeds), starts
    next_sizes = [size for size, _ in HOPS[1:]] + [_LAST_FRONTIER]
    for (_, additions), next_size in zip(HOPS, next_sizes, strict=True):
        pulls = None if pull is None else pull(matches, frontier.passages, frontier.promise)
        reached = _hop(matches, graph, frontier, pulls)
        new = reached.passages[~_among(reached.passages, nodes)][:additions]
        nodes = _with_pulled(matches, np.concatenate([nodes, new]), pulls)
        fresh = _among(reached.passages, nodes) & ~_among(reached.passages, sources)
        kept = fresh.nonzero()[0][:next_size]
        if not len(kept):
            break
        frontier = _Frontier(reached.passages[kept], reached.promise[kept], reached.covered[kept])
        sources = np.concatenate([sources, frontier.passages])
    nodes = nodes[(-prior[nodes]).argsort()]
    return Neighbourhood(nodes, _among(nodes, sources))


def _seeds(matches: Matches) -> Ints:
    best = top(matches.prior, _CONSIDERED)
    best = best[(matches.prior[best] > 1e-6) | (np.arange(len(best)) == 0)]
    place = places(matches.index.pages.of[best].astype(np.int64))
    allowed, leads = place < SEEDS_A_PAGE, place == 0
    seeds = best[allowed & (allowed.cumsum() <= SEEDS) | leads & (leads.cumsum() <= SEED_PAGES)]
    if matches.question.vector is None:
        return np.asarray(seeds, np.int64)
    return _with_closest(matches, seeds, matches.cosine)


def _with_closest(matches: Matches, seeds: Ints, cosines: Scores) -> Ints:
    """Add the best passage of each of the closest pages."""
    alike = top(matches.ranked(cosines), 4 * SEEDS_BY_SENSE)
    alike = alike[matches.index.alive[alike]]
    alike = alike[places(matches.index.pages.of[alike].astype(np.int64)) == 0][:SEEDS_BY_SENSE]
    return np.concatenate([seeds, alike[~_among(alike, seeds)]])


def _with_allowed(matches: Matches, seeds: Ints) -> Ints:
    """Add the best passages that a filter lets through, however far down they stand."""
    if not matches.is_filtered:
        return seeds
    rows = np.flatnonzero(matches.allowed)
    best = rows[top(matches.prior[rows], _CONSIDERED)]
    best = best[places(matches.index.pages.of[best].astype(np.int64)) < _A_PAGE][:SEEDS]
    return np.concatenate([seeds, best[~_among(best, seeds)]])


def _with_pulled(matches: Matches, nodes: Ints, pulls: Scores | None) -> Ints:
    """Add the best passages of pages that only a learned edge leads to."""
    if pulls is None:
        return nodes
    pages = np.flatnonzero(pulls > 0)
    pages = pages[~_among(pages, matches.index.pages.of[nodes].astype(np.int64))]
    pages = pages[(-pulls[pages]).argsort(kind="stable")[:_PULLED]]
    return np.concatenate([nodes, matches.best_of(pages)])


def _hop(
    matches: Matches, graph: Adjacency, frontier: _Frontier, pulls: Scores | None
) -> _Frontier:
    """Rank the passages one edge away, each by its most promising edge."""
    pages, lexical = matches.index.pages, matches.lexical
    source, refs = graph.refs(frontier.passages)
    members = graph.members(refs["group"])
    # An entity leads to every passage of its own pages, and to the passages that name it.
    owned = pages.size[pages.of[members.owners]]
    each = np.arange(len(refs))
    ref = np.concatenate(
        [each.repeat(members.owner_counts).repeat(owned), each.repeat(members.other_counts)]
    )
    target = np.concatenate([ranges(members.owners, owned), members.others])
    own = np.arange(len(target)) < owned.sum()
    origin = source[ref]

    covered = frontier.covered[origin]
    # The weights, here and below, are rounded from logistic fits to the training questions.
    promise = (
        _ref_promise(matches, graph, frontier, source, refs)[ref]
        + own * (1.2 + 0.1 * (refs["flags"] & MARKED > 0)[ref])
        + 2.0 * own * (frontier.promise == frontier.promise.max())[origin]
        + 12.0 * lexical.weigh(lexical.held[target] & ~covered)
        + 5.0 * matches.cosine[target]
        - 2.3 * matches.bm25[target]
    )
    # Ties are broken by what does not depend on ids: the target's prior and the entity's name.
    promise += 1e-3 * matches.prior[target] + 1e-31 * refs["group"][ref]
    promise[pages.of[target] == pages.of[frontier.passages][origin]] = -np.inf
    promise[~matches.index.alive[target]] = -np.inf
    if matches.is_filtered:
        promise += _ALLOWED_BONUS * matches.allowed[target]
    if pulls is not None:
        promise += _PULL_BONUS * pulls[pages.of[target]]

    best = top(promise, _CONSIDERED)
    best = best[np.isfinite(promise[best]) & (places(target[best]) == 0)]
    best = best[places(pages.of[target[best]].astype(np.int64)) < _A_PAGE]
    best = best[places(refs["group"][ref[best]]) < _AN_ENTITY]
    best = best[places(origin[best]) < _A_SOURCE]
    strength = np.exp(_PROMISE_DECAY * (promise[best] - promise[best[:1]]))
    return _Frontier(target[best], strength, covered[best] | lexical.held[target[best]])


def _ref_promise(
    matches: Matches, graph: Adjacency, frontier: _Frontier, source: Ints, refs: Records
) -> Scores:
    """Score each edge out of the frontier, wherever it leads."""
    lexical, flags = matches.lexical, refs["flags"]
    masks = lexical.masks(frontier.passages)
    # The title's words are why the passage was found, and not what leads on from it.
    masks = masks * (masks >> TITLE & 1 == 0)
    by_part = (masks[:, None, :] >> _PART_NUMBERS[:, None] & 1) @ lexical.weights
    in_part = refs["mask"][:, None] >> _PART_NUMBERS & 1
    promise: Scores = (
        5.5 * frontier.promise[source]
        + 6.0 * graph.rarity(refs["group"])
        + 3.0 * (by_part[source] * in_part).max(1)
        + 0.5 * (flags & MARKED > 0)
        + 0.7 * (flags & WHOLE > 0)
        + 0.8 * (flags & LINK > 0)
        - 0.3 * (flags & OWN > 0)
        - 1.5 * (refs["mask"] == 0)
        - 1.3 * _among(refs["group"], matches.named.groups)
    )
    return promise


def _among(values: Ints, few: Ints) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = (values[:, None] == few).any(1)
    return found


@dataclass(frozen=True, slots=True)
class PassagePairs:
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
) -> PassagePairs:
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
    strong = (places(source) < _EDGES_PER_SOURCE) | (places(target) < _EDGES_PER_TARGET)
    unordered = np.minimum(source, target) << 16 | np.maximum(source, target)
    kept = by_worth[strong][places(unordered[strong]) == 0]
    ends = np.stack([left[best[kept]], right[best[kept]]])
    return PassagePairs(node[ends], refs[ends], rarity[best[kept]], shared[kept])
