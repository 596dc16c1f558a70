"""Sums, softmaxes and variances over the edges of each node.

torch-scatter does the work when it can be imported, and torch's own operations otherwise.
"""

import torch
from torch import Tensor

try:
    import torch_scatter
except (ImportError, OSError):  # OSError: it was compiled against another torch.
    torch_scatter = None


def scatter_sum(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Add the rows of values [edges, ...] into [size, ...] by index [edges]."""
    if torch_scatter is None:
        return values.new_zeros((size, *values.shape[1:])).index_add_(0, index, values)
    total: Tensor = torch_scatter.scatter_sum(values, index, dim=0, dim_size=size)
    return total


def scatter_softmax(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Take the softmax of values [edges, heads] among the rows that share an index."""
    # The softmax does not depend on the peak, so no gradient need pass through it.
    weights = (values - _peak(values.detach(), index, size).index_select(0, index)).exp()
    return weights / scatter_sum(weights, index, size).index_select(0, index)


def scatter_variance(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Give the population variance [size, heads] of the rows of values that share an index."""
    count = scatter_sum(torch.ones_like(values), index, size).clamp(min=1)
    mean = scatter_sum(values, index, size) / count
    return scatter_sum((values - mean.index_select(0, index)).square(), index, size) / count


def _peak(values: Tensor, index: Tensor, size: int) -> Tensor:
    if torch_scatter is None:
        peak = values.new_full((size, values.shape[1]), -torch.inf)
        return peak.scatter_reduce_(0, index[:, None].expand_as(values), values, "amax")
    highest: Tensor = torch_scatter.scatter_max(values, index, dim=0, dim_size=size)[0]
    return highest
