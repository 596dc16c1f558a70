"""Sums and softmaxes over the edges of each node."""

import torch
from torch import Tensor


def scatter_sum(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Add the rows of values [edges, ...] into [size, ...] by index [edges]."""
    return values.new_zeros((size, *values.shape[1:])).index_add_(0, index, values)


def scatter_softmax(values: Tensor, index: Tensor, size: int) -> Tensor:
    """Take the softmax of values [edges, heads] among the rows that share an index."""
    peak = values.new_full((size, values.shape[1]), -torch.inf)
    peak.scatter_reduce_(0, index[:, None].expand_as(values), values.detach(), "amax")
    weights = (values - peak.index_select(0, index)).exp()
    return weights / scatter_sum(weights, index, size).index_select(0, index)
