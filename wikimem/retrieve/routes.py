"""Reads routes off the ranker's attention, and names each of their steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.graph.edges import OWN, PAGE, Refs, Triple
from wikimem.results import Step
from wikimem.retrieve.arrays import Floats, Ints, places
from wikimem.retrieve.features import Subgraph
from wikimem.retrieve.ranker import Ranking
from wikimem.store.snapshot import Snapshot, StoredPassage

MAX_HOPS = 3
"""One a layer: no message travels further."""

MIN_LIFT = 0.7
"""In log-odds, a doubling. A smaller gain from the edges is not why a page ranks where it does."""

_SENDERS = 4
"""The strongest messages into a passage among which its route is sought."""


@dataclass(frozen=True, slots=True)
class Hop:
    """An edge between two passages, with each end's REF to the entity that joins them."""

    source: int
    target: int
    refs: tuple[np.void, np.void] | None = None
    """A learned edge has none."""


class Routes:
    """Finds, for a passage that owes its rank to the graph, the edges that it owes it to.

    `own` is what each passage scores without edges, and `pages` the page that it is on.
    """

    def __init__(self, graph: Subgraph, ranking: Ranking, own: Floats, pages: Ints) -> None:
        self._graph, self._pages = graph, pages.tolist()
        scores = ranking.scores
        own_ranks, own_bests = _by_page(own, pages)
        self._scores, self._own_ranks = scores.tolist(), own_ranks.tolist()
        # How far a page, by itself, falls short of the rank that it got.
        shortfall = own_bests[_by_page(scores, pages)[0]] - own_bests[own_ranks]
        lift = scores - own
        usual = np.sort(lift)[len(lift) // 2]
        climbed = (shortfall > MIN_LIFT) & (lift - usual > MIN_LIFT) & (own < 0)
        # Among few pages, one that owes its score to a link may have no rank to gain.
        lifted = climbed | ((scores > 0) & (lift > MIN_LIFT))
        # A message counts by the attention that it got, and by how good its sender turned out.
        count = 2 * graph.pairs.ends.shape[1]
        source, target = graph.inputs.source[:count], graph.inputs.target[:count]
        attention = ranking.attention[:count]
        edges = (lifted[target] & (attention > 0)).nonzero()[0]
        weight = np.log(attention[edges]) + np.maximum(scores, own)[source[edges]] / 2
        edges = edges[(-weight).argsort(kind="stable")]
        edges = edges[places(target[edges]) < _SENDERS]
        self._senders: dict[int, list[tuple[int, int]]] = {}
        for edge, u, v in np.stack([edges, source[edges], target[edges]], axis=1).tolist():
            self._senders.setdefault(v, []).append((edge, u))

    def to(self, node: int) -> list[Hop]:
        """Give the hops that lead to a node of the graph: none if it stands by itself."""
        return self._back(node, {self._pages[node]}, self._own_ranks[node], MAX_HOPS)

    def _back(self, node: int, visited: set[int], rank: int, room: int) -> list[Hop]:
        """Follow the strongest message that comes, in the end, from a better match than `rank`.

        That is the best rank, without edges, of the pages that the route has visited.
        """
        for edge, sender in self._senders.get(node, ()) if room else ():
            if self._pages[sender] in visited:
                continue
            better = self._own_ranks[sender] < rank
            # A sender that matches better and ends no higher needs no reason of its own.
            needs_reason = not better or self._scores[sender] > self._scores[node]
            onward = visited | {self._pages[sender]}, min(rank, self._own_ranks[sender])
            before = self._back(sender, *onward, room - 1) if needs_reason else []
            if better or before:
                passages, refs = self._graph.passages, self._graph.pairs.refs
                backwards, pair = divmod(edge, refs.shape[1])
                ends = refs[backwards, pair], refs[1 - backwards, pair]
                return [*before, Hop(int(passages[sender]), int(passages[node]), ends)]
        return []


def step(index: Snapshot, hop: Hop, passages: Mapping[int, StoredPassage]) -> Step:
    """Say in the user's terms what joins the two pages of a hop."""
    source, target = passages[hop.source], passages[hop.target]
    if hop.refs is None:
        return Step(target.path, target.title, "learned")
    leaving, arriving = hop.refs
    if leaving["flags"] & PAGE:
        if arriving["flags"] & OWN:
            relation = index.relation(source.page, target.path)
            return Step(target.path, target.title, "link", target.title, relation)
        if leaving["flags"] & OWN:
            relation = index.relation(target.page, source.path)
            return Step(target.path, target.title, "backlink", source.title, relation)
        linked = index.linked_title(source.page, int(leaving["group"]))
        return Step(target.path, target.title, "mention", linked)
    refs = index.labelled_refs([hop.source, hop.target])
    name = _label(refs[hop.source], leaving)
    stated = _stated([*refs[hop.source].triples, *refs[hop.target].triples], int(leaving["group"]))
    if leaving["entity"] != arriving["entity"]:
        return Step(target.path, target.title, "synonym", name, stated)
    # A name that was found by its key has lost its capitals, so prefer the other end's spelling.
    other = _label(refs[hop.target], arriving)
    return Step(target.path, target.title, "mention", other if name.islower() else name, stated)


def _stated(triples: Sequence[Triple], group: int) -> str | None:
    """Give the relation of a triple that leads to an entity, or else of one that leads from it."""
    return next((t.relation for end in (1, 0) for t in triples if t.groups[end] == group), None)


def _label(refs: Refs, ref: np.void) -> str:
    return refs.labels[int((refs.array["group"] == ref["group"]).argmax())]


def _by_page(scores: Floats, pages: Ints) -> tuple[Ints, Floats]:
    """Give the rank of each node's page under these scores, and the score at each rank."""
    order = (-scores).argsort(kind="stable")
    _, first, page = np.unique(pages[order], return_index=True, return_inverse=True)
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = first.argsort().argsort()[page]
    return ranks, scores[order[np.sort(first)]]
