"""One rank's part of the graph on its device, and the paper's boundary exchange between ranks.

A ghost is another rank's node that has an edge into one of this rank's.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from wikimem.model.attention import scatter_softmax
from wikimem.model.wiki_encoder import LAYERS, WIDTH, Edges
from wikimem.reports import RankFigures
from wikimem.train.distributed import World
from wikimem.train.job import WikiGraph
from wikimem.train.partition import Boundary, Ids, boundary, slots


class Shard:
    """A rank's own nodes (passages first), the edges into them, and its ghosts' exchanges."""

    def __init__(self, graph: WikiGraph, owner: NDArray[np.int32], world: World) -> None:
        self.world = world
        self.nodes = np.flatnonzero(owner == world.rank)
        self.passages = self.nodes[self.nodes < graph.passages]
        self.entities = self.nodes[self.nodes >= graph.passages]
        self.place = slots(graph.nodes, self.nodes)
        border = boundary(graph.source, graph.target, owner, world.rank, world.size)
        self.ghosts = border.ghosts
        self.exchange = Exchange(border, self.nodes, WIDTH, world)

        incoming = np.flatnonzero(owner[graph.target] == world.rank)
        incoming = incoming[np.lexsort((graph.target[incoming], graph.relation[incoming]))]
        source, target, relation = (
            graph.source[incoming],
            graph.target[incoming],
            graph.relation[incoming],
        )
        self.edges = Edges(
            source=world.tensor(slots(graph.nodes, self.nodes, self.ghosts)[source]),
            target=world.tensor(self.place[target]),
            relation=world.tensor(relation.astype(np.int64)),
            runs=tuple(np.bincount(relation, minlength=graph.relations).tolist()),
        )

        # Text vectors never change, so those of ghosts are read once and not exchanged.
        read = np.concatenate([self.passages, self.ghosts[self.ghosts < graph.passages]])
        self._all_text = world.tensor(graph.vectors[read]).float()
        normalize(self._all_text, out=self._all_text)
        self.text = self._all_text[: len(self.passages)]
        """T(d) of the rank's own passages."""

        downward = (graph.source >= graph.passages) & (graph.target < graph.passages)
        down = boundary(
            graph.source[downward], graph.target[downward], owner, world.rank, world.size
        )
        self.text_exchange = Exchange(down, self.entities, graph.vectors.shape[1], world)
        reader = slots(graph.nodes, self.entities)[target]
        self._up = _Hop(slots(graph.nodes, read)[source], reader, len(self.entities), world)
        writer = slots(graph.nodes, self.entities, down.ghosts)[source]
        self._down = _Hop(writer, slots(graph.nodes, self.passages)[target], len(self.text), world)

    def figures(self) -> tuple[RankFigures, ...]:
        """Give each rank's number of nodes, number of ghosts, and bytes sent in a step."""
        sent = LAYERS * self.exchange.bytes_sent + self.text_exchange.bytes_sent
        table = self.world.each(len(self.nodes), len(self.ghosts), sent)
        return tuple(RankFigures(*row) for row in table.tolist())

    def find_owned(self, nodes: Ids) -> tuple[Ids, Ids]:
        """Give the positions in `nodes` of those that this rank owns, and their places here."""
        positions = np.flatnonzero(self.place[nodes] >= 0)
        return positions, self.place[nodes[positions]]

    def rows(self, h: Tensor, nodes: Ids) -> Tensor:
        """Gather the states of any nodes, whoever owns them. All ranks must pass the same nodes."""
        positions, places = map(self.world.tensor, self.find_owned(nodes))
        mine = h.new_zeros((len(nodes), h.shape[1]))
        return self.world.total(mine.index_copy(0, positions, h.index_select(0, places)))

    def entity_text(self, pi: Tensor) -> Tensor:
        """Give each entity, own and ghost, the mean of its passages' T(d) under attention pi."""
        text = self._up.mean(self._all_text, pi, np.arange(len(self.entities)))
        ghosts = self.text_exchange(text)
        return torch.cat([text, ghosts]) if self.world.size > 1 else text

    def context(self, entity_text: Tensor, pi: Tensor, places: Ids) -> Tensor:
        """Give some of the rank's passages the mean of their entities' text under attention pi."""
        return self._down.mean(entity_text, pi, places)


class _Hop:
    """The edges from one layer of the graph to the other, grouped by target."""

    def __init__(self, source: Ids, target: Ids, targets: int, world: World) -> None:
        """Take both ends of all the rank's edges, with -1 for an end in the wrong layer."""
        self.world = world
        edges = np.flatnonzero((source >= 0) & (target >= 0))
        edges = edges[np.argsort(target[edges], kind="stable")]
        self.edges, self.source = world.tensor(edges), world.tensor(source[edges])
        self.starts = np.searchsorted(target[edges], np.arange(targets + 1))

    def mean(self, table: Tensor, pi: Tensor, targets: Ids) -> Tensor:
        """Give [targets, d]: rows of the table, weighted by the softmax of pi over these edges."""
        counts = self.starts[targets + 1] - self.starts[targets]
        offsets = np.cumsum(counts) - counts
        bag = np.repeat(np.arange(len(targets)), counts)
        picked = self.world.tensor((self.starts[targets] - offsets)[bag] + np.arange(len(bag)))
        logits = pi.index_select(0, self.edges[picked])
        alpha = scatter_softmax(logits, self.world.tensor(bag), len(targets))[:, 0]
        if not len(bag):
            # Nothing to add, but backward must still reach the exchanges, as on the other ranks.
            return table.new_zeros((len(targets), table.shape[1])) + table[:0].sum() + alpha.sum()
        # A scatter would first build [edges, d], which is larger than all else in the step.
        starts = self.world.tensor(offsets)
        return embedding_bag(
            self.source[picked], table, starts, mode="sum", per_sample_weights=alpha
        )


class Exchange:
    """Fetches the states of a rank's ghosts, and in backward returns their gradients.

    Every pair of ranks trades a block of the same shape, padded to the longest that any pair needs.
    """

    def __init__(self, boundary: Boundary, own: Ids, width: int, world: World) -> None:
        """Lay out the buffers for states [len(own), width] of the nodes `own`, which ascend."""
        self.world = world
        rows = int(world.each(boundary.longest).max())
        self.sent = torch.zeros((world.size, rows, width), device=world.device)
        self.received = torch.zeros_like(self.sent)
        self.border = [world.tensor(np.searchsorted(own, nodes)) for nodes in boundary.sent]
        self.ghost_counts = [len(nodes) for nodes in boundary.received]

    @property
    def bytes_sent(self) -> int:
        """What one call and its backward pass send to other ranks, padding included."""
        return 2 * (self.world.size - 1) * self.sent[0].nbytes

    def __call__(self, h: Tensor) -> Tensor:
        """Take this rank's states [own, width]; give its ghosts' [ghosts, width]."""
        # All ranks agree on the buffers' shape, so either all skip the collective or none does.
        if not self.sent.numel():
            return h.new_empty((0, h.shape[1]))
        ghosts: Tensor = _ExchangeFunction.apply(h, self)  # type: ignore[no-untyped-call]
        return ghosts

    def fetch(self, h: Tensor) -> Tensor:
        """Gather the border's rows, trade them, and copy out all but the padding."""
        for block, rows in zip(self.sent, self.border, strict=True):
            torch.index_select(h, 0, rows, out=block[: len(rows)])
        self.world.all_to_all(self.received, self.sent, "ghosts")
        blocks = zip(self.received, self.ghost_counts, strict=True)
        return torch.cat([block[:count] for block, count in blocks])

    def give_back(self, gradient: Tensor, own: int) -> Tensor:
        """Send the ghosts' gradients to their owners, and sum those for this rank's nodes."""
        for block, rows in zip(self.sent, torch.split(gradient, self.ghost_counts), strict=True):
            block[: len(rows)] = rows
        self.world.all_to_all(self.received, self.sent, "ghosts back")
        total = gradient.new_zeros((own, gradient.shape[1]))
        for block, rows in zip(self.received, self.border, strict=True):
            total.index_add_(0, rows, block[: len(rows)])
        return total


class _ExchangeFunction(torch.autograd.Function):
    """An exchange as an operation of autograd."""

    @staticmethod
    def forward(ctx: Any, h: Tensor, exchange: Exchange) -> Tensor:
        ctx.exchange, ctx.own = exchange, len(h)
        return exchange.fetch(h)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.exchange.give_back(gradient, ctx.own), None
