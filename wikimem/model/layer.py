"""WFM's attention layer, which serves both the ranker and the wiki encoder."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from wikimem.model.scatter import scatter_softmax, scatter_sum


class AttentionLayer(nn.Module):
    """Relation-aware attention with a bi-interaction update.

    For node v, neighbour u and relation r::

        pi(v,r,u) = w_a . tanh(W_r h_u + e_r - W_r h_v)
        alpha     = softmax of pi over all of v's incoming edges
        m_v       = sum of alpha * (W_v h_u + e_r)
        h_v'      = LeakyReLU(W_1 (h_v + m_v)) + LeakyReLU(W_2 (h_v * m_v))

    Each head attends with its own slice of the width.
    """

    def __init__(self, width: int, heads: int = 1) -> None:
        super().__init__()
        self.w_r = nn.Linear(width, width, bias=False)
        self.w_a = nn.Parameter(torch.randn(heads, width // heads) * (heads / width) ** 0.5)
        self.w_v = nn.Linear(width, width, bias=False)
        self.w_1 = nn.Linear(width, width, bias=False)
        self.w_2 = nn.Linear(width, width, bias=False)

    def forward(
        self, h: Tensor, source: Tensor, target: Tensor, e_r: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Take h [nodes, width] and e_r [edges, width]; give h' and pi [edges, heads]."""
        by_head = (len(source), *self.w_a.shape)
        keys = self.w_r(h)
        gap = keys.index_select(0, source) + e_r - keys.index_select(0, target)
        pi = (torch.tanh(gap).view(by_head) * self.w_a).sum(-1)
        alpha = scatter_softmax(pi, target, len(h))
        values = (self.w_v(h).index_select(0, source) + e_r).view(by_head)
        m = scatter_sum((alpha[..., None] * values).flatten(1), target, len(h))
        return leaky_relu(self.w_1(h + m)) + leaky_relu(self.w_2(h * m)), pi
