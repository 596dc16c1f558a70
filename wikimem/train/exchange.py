"""The paper's boundary exchange: fixed indices, fixed buffers and one all-to-all."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wikimem.train.partition import Boundary, Ids
from wikimem.train.world import World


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
        ghosts: Tensor = _Crossing.apply(h, self)  # type: ignore[no-untyped-call]
        return ghosts

    def fetch(self, h: Tensor) -> Tensor:
        """Gather the border's rows, trade them, and copy out all but the padding."""
        for block, rows in zip(self.sent, self.border, strict=True):
            torch.index_select(h, 0, rows, out=block[: len(rows)])
        self.world.all_to_all(self.received, self.sent, "ghosts")
        blocks = zip(self.received, self.ghost_counts, strict=True)
        return torch.cat([block[:count] for block, count in blocks])

    def give_back(self, gradient: Tensor, own: int) -> Tensor:
        """Send the ghosts' gradients home, and add up those that come for this rank's nodes."""
        for block, rows in zip(self.sent, torch.split(gradient, self.ghost_counts), strict=True):
            block[: len(rows)] = rows
        self.world.all_to_all(self.received, self.sent, "ghosts back")
        total = gradient.new_zeros((own, gradient.shape[1]))
        for block, rows in zip(self.received, self.border, strict=True):
            total.index_add_(0, rows, block[: len(rows)])
        return total


class _Crossing(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, h: Tensor, exchange: Exchange) -> Tensor:
        ctx.exchange, ctx.own = exchange, len(h)
        return exchange.fetch(h)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.exchange.give_back(gradient, ctx.own), None
