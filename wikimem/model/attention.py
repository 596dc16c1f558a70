"""WFM's attention layer, which serves both the ranker and the wiki encoder, and its scatter sums.

torch-scatter does the work when it can be imported, and torch's own operations otherwise.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

try:
    import torch_scatter
except (ImportError, OSError):  # OSError: it was compiled against another torch.
    torch_scatter = None


class AttentionLayer(nn.Module):
    """Relation-aware attention with a bi-interaction update.

    For node v, neighbour u and relation r::

        pi(v,r,u) = w_a . tanh(W_r h_u + e_r - W_r h_v)
        alpha     = softmax of pi over all of v's incoming edges
        m_v       = sum of alpha * (W_v h_u + e_r)
        h_v'      = LeakyReLU(W_1 (h_v + m_v)) + LeakyReLU(W_2 (h_v * m_v))

    Each head attends with its own slice of the width. With several relations, `w_r` is their
    matrices one above the other.
    """

    def __init__(
        self,
        width: int,
        heads: int = 1,
        relations: int = 1,
        leaky: Callable[[Tensor], Tensor] = leaky_relu,
    ) -> None:
        super().__init__()
        self.leaky = leaky
        self.w_r = nn.Linear(width, width * relations, bias=False)
        self.w_a = nn.Parameter(torch.randn(heads, width // heads) * (heads / width) ** 0.5)
        self.w_v = nn.Linear(width, width, bias=False)
        self.w_1 = nn.Linear(width, width, bias=False)
        self.w_2 = nn.Linear(width, width, bias=False)

    def forward(
        self,
        h: Tensor,
        source: Tensor,
        target: Tensor,
        e_r: Tensor,
        runs: Sequence[int] | None = None,
        ghosts: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Take h [nodes, width] and e_r [edges, width]; give h' and pi [edges, heads].

        With several relations the edges are sorted by relation, and `runs` counts each one's.
        `ghosts` are the states of other ranks' nodes: sources that are numbered after h's.
        """
        by_head = (len(source), *self.w_a.shape)
        with_ghosts = h if ghosts is None else torch.cat([h, ghosts])
        difference = self._key_difference(with_ghosts, source, target, runs) + e_r
        pi = (torch.tanh(difference).view(by_head) * self.w_a).sum(-1)
        alpha = scatter_softmax(pi, target, len(h))
        values = (self.w_v(with_ghosts).index_select(0, source) + e_r).view(by_head)
        m = scatter_sum((alpha[..., None] * values).flatten(1), target, len(h))
        return self.leaky(self.w_1(h + m)) + self.leaky(self.w_2(h * m)), pi

    def _key_difference(
        self, h: Tensor, source: Tensor, target: Tensor, runs: Sequence[int] | None
    ) -> Tensor:
        """Give W_r h_u - W_r h_v [edges, width]."""
        if runs is None:
            keys: Tensor = self.w_r(h)
            return keys.index_select(0, source) - keys.index_select(0, target)
        # A product per edge costs less than one per node and relation.
        differences = torch.split(h.index_select(0, source) - h.index_select(0, target), list(runs))
        matrices = torch.split(self.w_r.weight, h.shape[1])
        return torch.cat([rows @ w_r.T for rows, w_r in zip(differences, matrices, strict=True)])


def scatter_sum(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Add the rows of values [edges, ...] into [size, ...] by index [edges]."""
    if torch_scatter is None:
        return values.new_zeros((size, *values.shape[1:])).index_add_(0, index, values)
    total: Tensor = torch_scatter.scatter_sum(values, index, dim=0, dim_size=size)
    return total


def scatter_softmax(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Take the softmax of values [edges, heads] among the rows that share an index."""
    # The softmax does not depend on the maximum, so no gradient need pass through it.
    weights = (values - _scatter_max(values.detach(), index, size).index_select(0, index)).exp()
    return weights / scatter_sum(weights, index, size).index_select(0, index)


def scatter_variance(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Give the population variance [size, heads] of the rows of values that share an index."""
    count = scatter_sum(torch.ones_like(values), index, size).clamp(min=1)
    mean = scatter_sum(values, index, size) / count
    return scatter_sum((values - mean.index_select(0, index)).square(), index, size) / count


def _scatter_max(values: Tensor, index: Tensor, size: int) -> Tensor:
    if torch_scatter is None:
        peak = values.new_full((size, values.shape[1]), -torch.inf)
        return peak.scatter_reduce_(0, index[:, None].expand_as(values), values, "amax")
    highest: Tensor = torch_scatter.scatter_max(values, index, dim=0, dim_size=size)[0]
    return highest
