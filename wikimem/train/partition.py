"""Which rank owns each node, and what each must send to the others. No torch."""

from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from wikimem.train.job import WikiGraph

Ids = NDArray[np.int64]

MIN_NODES_PER_PART = 8
"""Asked for parts much smaller than this, METIS prints complaints and leaves some empty."""


@dataclass(frozen=True)
class Boundary:
    """The nodes whose states one rank sends to or receives from each other, in ascending order."""

    sent: tuple[Ids, ...]
    """For each rank, the nodes of this one that it reads."""
    received: tuple[Ids, ...]
    """For each rank, the nodes of that rank that this one reads."""

    @property
    def ghosts(self) -> Ids:
        """The other ranks' nodes that this one reads, in the order of their slots."""
        return np.concatenate(self.received)

    @property
    def longest(self) -> int:
        """The most rows that any one peer is sent."""
        return max(map(len, self.sent))


def partition(graph: WikiGraph, parts: int) -> NDArray[np.int32]:
    """Give each node's owner: parts with few edges between them and about as many edges each."""
    load = np.bincount(graph.target, minlength=graph.nodes) + 1
    # METIS also fails when a part's share is less than one node, such as the hub of a star.
    load = np.minimum(load, max(1, load.sum() // (2 * parts)))
    # pymetis has no wheel for Windows, or for Linux on ARM.
    if parts == 1 or graph.nodes < MIN_NODES_PER_PART * parts or not find_spec("pymetis"):
        return np.asarray((np.cumsum(load) - load) * parts // load.sum(), np.int32)
    import pymetis

    # METIS takes an undirected graph with no loops and no parallel edges.
    source, target = graph.source.astype(np.int64), graph.target.astype(np.int64)
    both = np.concatenate([source * graph.nodes + target, target * graph.nodes + source])
    pairs, weights = np.unique(both[np.tile(source != target, 2)], return_counts=True)
    starts = np.searchsorted(pairs, np.arange(graph.nodes + 1) * graph.nodes)
    cut = pymetis.part_graph(
        parts,
        pymetis.CSRAdjacency(starts, pairs % graph.nodes),
        vweights=load,
        eweights=weights if len(weights) else None,
        recursive=False,
        options=pymetis.Options(seed=0),
    )
    return np.asarray(cut.vertex_part, np.int32)


def boundary(
    source: NDArray[np.int32],
    target: NDArray[np.int32],
    owner: NDArray[np.int32],
    rank: int,
    size: int,
) -> Boundary:
    """Find what crosses a rank's border when each edge is held by the owner of its target."""
    sender, reader = owner[source], owner[target]

    def by_peer(crossing: NDArray[np.bool_], peer: NDArray[np.int32]) -> tuple[Ids, ...]:
        keys = np.unique(peer[crossing].astype(np.int64) * len(owner) + source[crossing])
        ends = np.searchsorted(keys, np.arange(1, size) * len(owner))
        return tuple(np.split(keys % len(owner), ends))

    return Boundary(
        sent=by_peer((sender == rank) & (reader != rank), reader),
        received=by_peer((reader == rank) & (sender != rank), sender),
    )


def slots(nodes: int, *held: Ids) -> Ids:
    """Map each of the graph's nodes to its place among those held, in order, or else to -1."""
    order = np.concatenate(held)
    place = np.full(nodes, -1, np.int64)
    place[order] = np.arange(len(order))
    return place
