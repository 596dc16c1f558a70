"""Reads routes off the ranker's attention, and names each of their steps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wikimem.graph.refs import OWN, PAGE, Refs
from wikimem.retrieve.answer import Step
from wikimem.retrieve.arrays import Floats, Ints, places
from wikimem.retrieve.inputs import Subgraph
from wikimem.retrieve.ranker import Ranking
from wikimem.store.snapshot import Snapshot, StoredPassage

MAX_HOPS = 3
"""One a layer: no message travels further."""

MIN_LIFT = 0.7
"""In log-odds: edges must double a passage's odds, against a typical one's, to earn it a hop."""


@dataclass(frozen=True, slots=True)
class Hop:
    """An edge between two passages, with each end's REF to the entity that joins them."""

    source: int
    target: int
    refs: tuple[np.void, np.void]


class Routes:
    """Finds, for a passage that owes its rank to the graph, the edges that it owes it to."""

    def __init__(self, graph: Subgraph, ranking: Ranking, pages: Ints) -> None:
        self._graph, self._pages = graph, pages
        scores, own = ranking.scores, ranking.own
        lift = scores - own
        rose = _page_ranks(scores, pages) < _page_ranks(own, pages)
        lifted = rose & (lift - np.median(lift) > MIN_LIFT)
        # A message counts by the attention that it got, and by how good its sender turned out.
        count = 2 * graph.pairs.ends.shape[1]
        source, target = graph.inputs.source[:count], graph.inputs.target[:count]
        weight = np.log(ranking.attention[:count] + 1e-9) + np.maximum(scores, own)[source] / 2
        self._senders: dict[int, list[tuple[int, int]]] = {}
        edges = (-weight).argsort(kind="stable")
        edges = edges[lifted[target[edges]] & (ranking.attention[edges] > 0)]
        edges = edges[places(target[edges]) < MAX_HOPS]
        for edge, u, v in zip(
            *(a.tolist() for a in (edges, source[edges], target[edges])), strict=True
        ):
            self._senders.setdefault(v, []).append((edge, u))

    def to(self, node: int) -> list[Hop]:
        """Give the hops that lead to a node of the graph: none if it stands by itself."""
        passages, refs = self._graph.passages, self._graph.pairs.refs
        hops: list[Hop] = []
        visited = {self._pages[node]}
        while len(hops) < MAX_HOPS:
            senders = (s for s in self._senders.get(node, ()) if self._pages[s[1]] not in visited)
            if (sender := next(senders, None)) is None:
                break
            (backwards, pair), source = divmod(sender[0], refs.shape[1]), sender[1]
            ends = refs[backwards, pair], refs[1 - backwards, pair]
            hops.append(Hop(int(passages[source]), int(passages[node]), ends))
            node = source
            visited.add(self._pages[node])
        return hops[::-1]


def step(index: Snapshot, hop: Hop, passages: Mapping[int, StoredPassage]) -> Step:
    """Say in the user's terms what joins the two pages of a hop."""
    source, target = passages[hop.source], passages[hop.target]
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
    if leaving["entity"] != arriving["entity"]:
        return Step(target.path, target.title, "synonym", name)
    # A name that was found by its key has lost its capitals, so prefer the other end's spelling.
    other = _label(refs[hop.target], arriving)
    return Step(target.path, target.title, "mention", other if name.islower() else name)


def _label(refs: Refs, ref: np.void) -> str:
    return refs.labels[int((refs.array["group"] == ref["group"]).argmax())]


def _page_ranks(scores: Floats, pages: Ints) -> Ints:
    """Give each node the rank that its page has under these scores."""
    order = (-scores).argsort(kind="stable")
    _, first, page = np.unique(pages[order], return_index=True, return_inverse=True)
    ranks = np.empty(len(scores), np.int64)
    ranks[order] = first.argsort().argsort()[page]
    return ranks
