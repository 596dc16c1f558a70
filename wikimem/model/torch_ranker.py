"""The ranker in torch, for training. `retrieve/ranker.py` is its twin in NumPy, for asking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from wikimem.model.attention import AttentionLayer, scatter_softmax, scatter_sum
from wikimem.retrieve.arrays import Floats
from wikimem.retrieve.features import Inputs
from wikimem.retrieve.ranker import BY_ITSELF, PRIOR, SHARPNESS
from wikimem.store.feature_names import CHANNELS

WIDTH = 48
"""The size of a node's state."""
HEADS = 4
"""Attention heads in a layer."""
LAYERS = 3
"""Rounds of message passing."""

ABSENT = -1e4
"""The score of a padding node: low enough to get no weight in a softmax, yet finite."""


@dataclass(frozen=True, slots=True)
class GraphBatch:
    """Several questions' graphs, padded to [B, N]. Edges index the nodes flattened to [B * N]."""

    nodes: Tensor
    present: Tensor
    edges: Tensor
    source: Tensor
    target: Tensor
    covered: Tensor
    unit_weights: Tensor

    @classmethod
    def of(cls, graphs: Sequence[Inputs], device: torch.device) -> "GraphBatch":
        """Pad the graphs to one size, and stack them on the device."""
        size, units = np.max([graph.covered.shape for graph in graphs], axis=0)
        nodes = np.zeros((len(graphs), size, graphs[0].nodes.shape[1]), np.float32)
        present = np.zeros((len(graphs), size), bool)
        covered = np.zeros((len(graphs), size, units), np.float32)
        weights = np.zeros((len(graphs), units, len(CHANNELS)), np.float32)
        for row, graph in enumerate(graphs):
            n, k = graph.covered.shape
            nodes[row, :n], present[row, :n] = graph.nodes, True
            covered[row, :n, :k], weights[row, :k] = graph.covered, graph.unit_weights
        edges = np.concatenate([graph.edges for graph in graphs], dtype=np.float32)
        source = np.concatenate([graph.source + row * size for row, graph in enumerate(graphs)])
        target = np.concatenate([graph.target + row * size for row, graph in enumerate(graphs)])
        arrays = nodes, present, edges, source, target, covered, weights
        return cls(*(torch.from_numpy(array).to(device) for array in arrays))


class TorchRanker(nn.Module):
    """Scores the passages of a question's subgraph."""

    def __init__(
        self, node_inputs: int, edge_inputs: int, width: int = WIDTH, layers: int = LAYERS
    ) -> None:
        super().__init__()
        self.nodes = _mlp(node_inputs, 2 * width, width)
        self.edges = _mlp(edge_inputs, width, width)
        self.blocks = nn.ModuleList(RankerBlock(width) for _ in range(layers))
        self.own = _mlp(width, width, 1)
        self.output = _mlp(width, width, 1)

    @classmethod
    def from_weights(cls, weights: Mapping[str, Floats]) -> "TorchRanker":
        """Rebuild a ranker from a checkpoint's weights."""
        width, edge_inputs = weights["edges.0.weight"].shape
        layers = sum(name.endswith(".w_a") for name in weights)
        ranker = cls(weights["nodes.0.weight"].shape[1], edge_inputs, width, layers)
        ranker.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
        return ranker

    def weights(self) -> dict[str, Floats]:
        """Give the weights as a checkpoint holds them."""
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def forward(self, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        """Give the final scores [B, N], and auxiliary ones from before any message passing."""
        prior = torch.where(batch.present, PRIOR * batch.nodes[..., :2].sum(2), ABSENT)
        h, e = self.nodes(batch.nodes), self.edges(batch.edges).relu()
        own = self.own(self.nodes(batch.nodes * h.new_tensor(BY_ITSELF)))[..., 0] + prior
        chain = batch.covered
        for block in self.blocks:
            h, chain = block(h, chain, e, prior, batch)
        return self.output(h)[..., 0] + prior, own


class RankerBlock(nn.Module):
    """Global pooling, then WFM's attention layer, with a residual and LayerNorm.

    In the pooling, each unit of the question is divided among the passages that cover it, by a
    softmax of their scores so far (`standing`). A passage thus learns whether it adds something or
    repeats a better one. Coverage also propagates along the first head's attention, so that a
    passage learns how much of the question is covered by the chain of passages that ends in it, and
    what it adds to that chain.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.standing = nn.Linear(width, 2, bias=False)
        self.pooled = nn.Linear(width, width, bias=False)
        self.rivalry = nn.Linear(len(CHANNELS) + 2, width)
        self.e_r = nn.Linear(width, width)
        self.layer = AttentionLayer(width, HEADS)
        self.reach = nn.Linear(2 * len(CHANNELS), width)
        self.norm = nn.LayerNorm(width)

    def forward(
        self, h: Tensor, chain: Tensor, e: Tensor, prior: Tensor, batch: GraphBatch
    ) -> tuple[Tensor, Tensor]:
        """Update h [B, N, width] and chain [B, N, units], by e [edges, width] and prior [B, N]."""
        standing = self.standing(h) + prior[..., None]
        pooled = standing[..., :1].softmax(1).transpose(1, 2) @ h
        claims = (standing[..., 1:] + SHARPNESS * batch.covered).softmax(1) * batch.covered
        shares = torch.cat([claims @ batch.unit_weights, standing.softmax(1)], dim=2)
        h = h + self.rivalry((shares + 1e-3).log() / 4 + 1) + self.pooled(pooled)

        update, pi = self.layer(h.flatten(0, 1), batch.source, batch.target, self.e_r(e))

        alpha = scatter_softmax(pi[:, :1], batch.target, len(update))
        sent = alpha * chain.flatten(0, 1).index_select(0, batch.source)
        received = scatter_sum(sent, batch.target, len(update)).view_as(chain)
        chain = torch.maximum(batch.covered, received)
        reach = torch.cat(
            [chain @ batch.unit_weights, (chain - received) @ batch.unit_weights], dim=2
        )
        return self.norm(h + update.view_as(h) + self.reach(3 * reach)), chain


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))
