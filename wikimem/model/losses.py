"""The wiki encoder's losses, named as in the paper.

Each gives a sum over the terms that one rank holds, so the ranks' values add up to the whole.
"""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from wikimem.model.scatter import scatter_sum, scatter_variance

MARGIN = 0.5
"""gamma, for states of unit length, which lie at most 2 apart."""
VARIANCE_FLOOR = 0.05
"""epsilon."""


def l_topo(head: Tensor, e_r: Tensor, tail: Tensor, corrupt: Tensor) -> Tensor:
    """Sum [gamma + |h_e + e_r - h_e'| - |h_e + e_r - h_e''|]+ over rows [triples, width]."""
    true: Tensor = torch.linalg.vector_norm(head + e_r - tail, dim=1)
    false: Tensor = torch.linalg.vector_norm(head + e_r - corrupt, dim=1)
    return _hinge(MARGIN + true - false).sum()


def l_var(pi: Tensor, target: Tensor, nodes: int) -> Tensor:
    """Sum [epsilon - Var(pi)]+ over the nodes that have two or more edges to choose from."""
    choosing = scatter_sum(torch.ones_like(pi), target, nodes) > 1
    return (_hinge(VARIANCE_FLOOR - scatter_variance(pi, target, nodes)) * choosing).sum()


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
    # A cosine is at most 1, which stands in for the peak that ranks would have to agree on.
    logits = (normalize(queries) @ normalize(keys).T - 1) / temperature
    totals = across_ranks((logits.exp() * (positive | ~ignored)).sum(1))
    return (totals.log() * positive.any(1)).sum() - (logits * positive).sum()


def _hinge(x: Tensor) -> Tensor:
    """Give [x]+ with its corner rounded by at most 0.004, for the reason that LeakyReLU's is."""
    return softplus(x, beta=200)
