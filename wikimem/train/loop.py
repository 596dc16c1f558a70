"""The one training loop: AdamW on any number of ranks, resumable on any other number."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wikimem.errors import WikimemError
from wikimem.train.distributed import World
from wikimem.train.job import SavedState, TrainingStage, read_state, write_state
from wikimem.train.partition import Ids

SAVE_SECONDS = 3.0
"""The least time between two saves of the state."""
SAVE_SHARE = 0.05
"""A large model is saved less often, so that saving takes at most this share of the time."""
BETAS = (0.9, 0.999)
EPSILON = 1e-5
"""Adam's usual 1e-8 blows up a gradient's rounding error, which varies with the number of ranks."""


@dataclass(frozen=True)
class ShardedRows:
    """A parameter that is split among the ranks: this one holds rows `ids` of `count`."""

    name: str
    ids: Ids
    count: int


def optimise(
    stage: TrainingStage,
    parameters: Iterable[tuple[str, Tensor]],
    loss_share: Callable[[int], Tensor],
    world: World,
    folder: Path | None = None,
    split: ShardedRows | None = None,
) -> list[float]:
    """Train named parameters in place, and give the loss of each step, restored ones included.

    `loss_share(step)` is this rank's share: the loss is the sum over ranks, and a rank with
    nothing to do gives a plain zero. Every parameter but `split` is a copy of rank 0's.
    Rank 0 saves the state in `folder` every few seconds, and a state found there is resumed.
    """
    optimiser = _AdamW(parameters, split, world)
    losses = optimiser.restore(folder, stage) if folder else []
    world.progress(stage.name, len(losses), stage.steps)
    due = time.monotonic() + SAVE_SECONDS
    for step in range(len(losses), stage.steps):
        share = loss_share(step)
        # Rank 0's clock decides for all, since saving is itself a collective.
        loss, norm, save = optimiser.differentiate(
            share, world.rank == 0 and time.monotonic() > due
        )
        if not math.isfinite(loss + norm):
            raise WikimemError(
                f"Training diverged: the loss or its gradient is not finite at step {step + 1} "
                f"of '{stage.name}'.\nThe current model stays. Try another --seed."
            )
        optimiser.update(stage, step, min(1.0, stage.max_norm / (norm + EPSILON)))
        losses.append(loss)
        if folder and (save or len(losses) == stage.steps):
            began = time.monotonic()
            optimiser.save(folder, stage, losses)
            due = began + max(SAVE_SECONDS, (time.monotonic() - began) / SAVE_SHARE)
        world.progress(stage.name, step + 1, stage.steps)
    return losses


class _AdamW:
    """The weights and Adam's two moments, with gradients summed over ranks.

    It is written out because torch.optim imports the compiler, which costs each rank seconds.
    """

    def __init__(
        self, parameters: Iterable[tuple[str, Tensor]], split: ShardedRows | None, world: World
    ) -> None:
        self.world, self.split = world, split
        self.weights = dict(parameters)
        self.means = {name: torch.zeros_like(weight) for name, weight in self.weights.items()}
        self.squares = {name: torch.zeros_like(weight) for name, weight in self.weights.items()}
        copied = [name for name in self.weights if not (split and name == split.name)]
        # The copies' gradients lie side by side, then four numbers, so one all-reduce serves all.
        sizes = [self.weights[name].numel() for name in copied]
        self.bucket = torch.zeros(sum(sizes) + 4, device=world.device)
        *views, self.numbers = torch.split(self.bucket, [*sizes, 4])
        for weight in self.weights.values():
            weight.grad = torch.zeros_like(weight)
        for name, view in zip(copied, views, strict=True):
            self.weights[name].grad = view.view_as(self.weights[name])
            world.broadcast(self.weights[name].detach())
        self.gradients = {name: w.grad for name, w in self.weights.items() if w.grad is not None}

    def differentiate(self, share: Tensor, save: bool) -> tuple[float, float, bool]:
        """Backpropagate and sum over ranks. Give the loss, gradient norm and whether to save."""
        self.bucket.zero_()
        own = self.gradients[self.split.name].zero_() if self.split else self.bucket[:0]
        if share.requires_grad:
            torch.autograd.backward(share)
        trace = self.world.trace
        for slot, number in zip(
            self.numbers, (share.detach(), own.square().sum(), save, trace), strict=True
        ):
            slot.fill_(number)
        self.world.add_up(self.bucket, "gradients")
        self.numbers[1] += self.bucket[:-4].square().sum()
        loss, square, saves, traces = self.numbers.tolist()
        assert traces == trace * self.world.size, "ranks made their collectives in different orders"
        return loss, math.sqrt(square), saves > 0

    @torch.no_grad()
    def update(self, stage: TrainingStage, step: int, scale: float) -> None:
        rate = stage.rate(step, stage.steps)
        first, second = (1 - beta ** (step + 1) for beta in BETAS)
        for name, weight in self.weights.items():
            gradient = self.gradients[name] * scale
            mean = self.means[name].lerp_(gradient, 1 - BETAS[0])
            square = self.squares[name].lerp_(gradient.square(), 1 - BETAS[1])
            weight.mul_(1 - rate * stage.weight_decay)
            weight.addcdiv_(mean, (square / second).sqrt_().add_(EPSILON), value=-rate / first)

    def save(self, folder: Path, stage: TrainingStage, losses: list[float]) -> None:
        tables = {}
        for key, tensor, rows in self._tables():
            if rows:
                whole = self.world.collect(tensor.__getitem__, rows.ids, _shape(tensor, rows))
            else:
                whole = tensor.cpu().numpy() if self.world.rank == 0 else None
            if whole is not None:
                tables[key] = whole
        if self.world.rank == 0:
            write_state(folder, stage, SavedState(np.array(losses, np.float32), tables))

    def restore(self, folder: Path, stage: TrainingStage) -> list[float]:
        """Load what rank 0 finds in the folder, which other machines may not see."""
        shapes = {key: _shape(tensor, rows) for key, tensor, rows in self._tables()}
        saved = read_state(folder, stage, shapes) if self.world.rank == 0 else None
        losses: list[float] = self.world.share(saved.losses if saved else np.zeros(0)).tolist()
        for key, tensor, rows in self._tables() if losses else ():
            table = saved.tables[key] if saved else None
            if rows:
                self.world.deal(table, rows.ids, rows.count, tensor)
            else:
                tensor.copy_(self.world.tensor(self.world.share(table)).view_as(tensor))
        return losses

    def _tables(self) -> Iterator[tuple[str, Tensor, ShardedRows | None]]:
        for kind, tensors in (
            ("weight", self.weights),
            ("mean", self.means),
            ("square", self.squares),
        ):
            for name, tensor in tensors.items():
                rows = self.split if self.split and name == self.split.name else None
                yield f"{kind}/{name}", tensor.detach(), rows


def _shape(tensor: Tensor, rows: ShardedRows | None) -> tuple[int, ...]:
    """Give the shape of the whole table, of which this rank may hold only some rows."""
    return (rows.count, *tensor.shape[1:]) if rows else tuple(tensor.shape)
