"""The paper's network over the whole graph, the passage states that it yields, and its losses.

Each loss is a sum over the terms that one rank holds, so the ranks' values add up to the whole.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, rms_norm, softplus

from wikimem.model.attention import AttentionLayer, scatter_sum, scatter_variance

WIDTH = 32
"""A step's time and memory grow with edges x width. Text passes at its full width regardless."""
LAYERS = 3
"""Rounds of message passing."""
MAX_GAIN = 4.0
"""The upper bound of a gate. A mean of many passages is much shorter than any one of them."""
MAX_TURN = 0.25
"""The tangent of the largest angle between a passage's state and T(d), 14 degrees.

Unbounded, texts that copy their page drive it to over twice that, which loses recall on real
questions.
"""

MARGIN = 0.5
"""The margin gamma of L_topo, for states of unit length, which lie at most 2 apart."""
VARIANCE_FLOOR = 0.05
"""The epsilon of L_var: attention logits that vary less than this are penalised."""


@dataclass(frozen=True)
class Edges:
    """The edges into one rank's nodes, sorted by relation. A source may be another rank's node."""

    source: Tensor
    target: Tensor
    relation: Tensor
    runs: tuple[int, ...]
    """The number of edges of each relation."""


class WikiEncoder(nn.Module):
    """One rank's part of the network: its own entities' lookup rows, and a copy of the rest."""

    def __init__(self, text_width: int, relations: int, lookup: Tensor) -> None:
        super().__init__()
        self.w_p = nn.Linear(text_width, WIDTH, bias=False)
        self.lookup = nn.Parameter(lookup)
        self.e_r = nn.Parameter(torch.randn(relations, WIDTH) * 0.3)
        self.layers = nn.ModuleList(
            AttentionLayer(WIDTH, 1, relations, rounded_leaky_relu) for _ in range(LAYERS)
        )
        self.w_g = nn.Parameter(torch.zeros(WIDTH))
        self.gain = nn.Parameter(torch.zeros(1))

    def start(self, text: Tensor) -> Tensor:
        """Give h(0) [nodes, WIDTH]: W_p T(d) for each passage, then each entity's lookup row."""
        return _rescale(torch.cat([self.w_p(text), self.lookup]))

    def forward(
        self, h: Tensor, edges: Edges, fetch_ghosts: Callable[[Tensor], Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """Take h(0); give h(L) [nodes, WIDTH] and each layer's pi [edges, 1]."""
        e_r = self.e_r.index_select(0, edges.relation)
        logits = []
        for layer in self.layers:
            h, pi = layer(h, edges.source, edges.target, e_r, edges.runs, fetch_ghosts(h))
            h = _rescale(h)
            logits.append(pi)
        return h, logits

    def gate(self, h: Tensor) -> Tensor:
        """Take passages' h(L); give the weight of each one's context [passages, 1], at first 0."""
        openness = torch.sigmoid(h @ self.w_g / WIDTH**0.5)
        return (MAX_GAIN * torch.tanh(self.gain) * openness)[:, None]


def corrected(text: Tensor, context: Tensor, common: Tensor) -> Tensor:
    """Rotate each T(d) [passages, d] towards its context, and give h_d, of the same length.

    The part along `common` stays as it is, so a passage's mean cosine with the questions does
    too, and a passage written later, at plain T(d), is at no disadvantage. The context counts only
    where it differs from the passage, which would otherwise get its own text back via its entities.
    """
    projected = project_out(text, common)
    direction = normalize(projected)
    added = project_out(context, common)
    added = added - (added * direction).sum(1, keepdim=True) * direction
    length: Tensor = torch.linalg.vector_norm(projected, dim=1, keepdim=True)
    slope = added / (length + 1e-6)
    slope = slope * torch.rsqrt(1 + slope.square().sum(1, keepdim=True) / MAX_TURN**2)
    return text - projected + length * normalize(direction + slope)


def project_out(vectors: Tensor, common: Tensor) -> Tensor:
    """Remove from vectors [n, d] their part along the orthonormal directions `common` [k, d]."""
    return vectors - vectors @ common.T @ common


def l_topo(head: Tensor, e_r: Tensor, tail: Tensor, corrupt: Tensor) -> Tensor:
    """Sum [gamma + |h_e + e_r - h_e'| - |h_e + e_r - h_e''|]+ over rows [triples, width]."""
    true: Tensor = torch.linalg.vector_norm(head + e_r - tail, dim=1)
    false: Tensor = torch.linalg.vector_norm(head + e_r - corrupt, dim=1)
    return _hinge(MARGIN + true - false).sum()


def l_var(pi: Tensor, target: Tensor, nodes: int) -> Tensor:
    """Sum [epsilon - Var(pi)]+ over the nodes that have two or more edges to choose from."""
    has_choice = scatter_sum(torch.ones_like(pi), target, nodes) > 1
    return (_hinge(VARIANCE_FLOOR - scatter_variance(pi, target, nodes)) * has_choice).sum()


def info_nce(
    queries: Tensor,
    keys: Tensor,
    positive: Tensor,
    ignored: Tensor,
    temperature: float,
    across_ranks: Callable[[Tensor], Tensor] = lambda sums: sums,
) -> Tensor:
    """Sum -log softmax(cos / temperature) at each query's positive: L_align and the question loss.

    Every rank has all queries [batch, width] and its own keys [keys, width]. The masks are
    [batch, keys]: `positive` marks one key a query, on one rank, and `ignored` marks keys that
    are no fair negatives. Only the softmax's denominators [batch] cross ranks.
    """
    # A cosine is at most 1, so subtracting 1 spares the ranks from agreeing on a maximum.
    logits = (normalize(queries) @ normalize(keys).T - 1) / temperature
    totals = across_ranks((logits.exp() * (positive | ~ignored)).sum(1))
    return (totals.log() * positive.any(1)).sum() - (logits * positive).sum()


def rounded_leaky_relu(x: Tensor) -> Tensor:
    """Give LeakyReLU with its corner rounded, by at most 0.014.

    At a sharp corner a rounding error flips a gradient, and Adam magnifies that, so that runs on
    different numbers of ranks drift apart: by 6e-3 of the loss in 80 steps, against 1e-6.
    """
    return 0.01 * x + 0.99 * softplus(x, beta=50)


def _rescale(h: Tensor) -> Tensor:
    """Scale rows to a root mean square of 1, or training would meet the margin by growing them."""
    return rms_norm(h, [WIDTH], eps=1e-6)


def _hinge(x: Tensor) -> Tensor:
    """Give [x]+ with its corner rounded by at most 0.004, for the reason that LeakyReLU's is."""
    return softplus(x, beta=200)
