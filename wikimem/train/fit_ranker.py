"""The ranker's losses, and the data-parallel training of its network and of its blend."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from wikimem.model.torch_ranker import ABSENT, GraphBatch, TorchRanker
from wikimem.retrieve.arrays import Floats, places
from wikimem.retrieve.ranker import Ranker
from wikimem.train.cases import Case
from wikimem.train.distributed import World
from wikimem.train.job import TrainingStage
from wikimem.train.loop import optimise

BATCH = 16
"""Cases in a step, over all ranks."""

OWN_WEIGHT = 0.25
"""The weight of an auxiliary loss, on scores from the node features alone. Asking reads none."""

PASSAGE_WEIGHT = 0.4
"""The weight of `passage_loss`. Page labels leave open which passage the reader is shown."""

PARTIAL_MARGIN = 0.7
"""In log-odds. A page that answers in part counts half as much as a wrong one against the gold."""

PARTIAL_WEIGHT = 0.3
"""The weight of `partial_loss`."""

CALIBRATION_WEIGHT = 0.05
"""Enough binary cross-entropy to make a score read as the log odds that the page is needed."""

BLEND_PRIOR = (-0.5, 0.9)
"""The weights of a page's two log shares that suit the training sites' questions."""
BLEND_SPREAD = 0.3
"""The standard deviation of that prior, which a few dozen of the user's questions outweigh."""
BLEND_STEPS = 100
BLEND_RATE = 0.08
_BLEND_PAGES = 30
"""The ranker's best pages, among which the blend is fitted."""


def fit_blend(
    ranker: Ranker,
    cases: Sequence[tuple[Case, float]],
    stage: TrainingStage,
    world: World,
    folder: Path | None = None,
) -> tuple[Floats, list[float]]:
    """Give the weights [2] of the log shares, and the losses. `cases` are this rank's, weighted.

    A temperature is fitted beside them and dropped, or they would be bent to stand in for it.
    """
    table = np.zeros((len(cases), _BLEND_PAGES, 3), np.float32)
    table[..., 0], is_gold = ABSENT, np.zeros(table.shape[:2], bool)
    for row, (case, _) in enumerate(cases):
        odds = ranker(case.inputs).scores
        order = (-odds).argsort(kind="stable")
        best = order[places(case.pages[order]) == 0][:_BLEND_PAGES]
        table[row, : len(best)] = np.column_stack([odds[best], case.shares[best]])
        is_gold[row, : len(best)] = case.pages[best] < case.golds
    weights = world.tensor(np.array([weight for _, weight in cases], np.float32) * is_gold.any(1))
    columns, gold = world.tensor(table), world.tensor(is_gold)
    prior = world.tensor(np.array(BLEND_PRIOR, np.float32))
    moves = torch.zeros(3, device=world.device, requires_grad=True)
    total = 1 + world.add_up(weights.sum()[None])[0]

    def loss_share(_: int) -> Tensor:
        scores = moves[0].exp() * (columns[..., 0] + columns[..., 1:] @ (prior + moves[1:]))
        losses = scores.logsumexp(1) - torch.where(gold, scores, ABSENT).logsumexp(1)
        penalty = moves.square().sum() / (2 * BLEND_SPREAD**2 * world.size)
        return (losses @ weights + penalty) / total

    losses = optimise(stage, [("moves", moves)], loss_share, world, folder)
    return (prior + moves[1:]).detach().cpu().numpy(), losses


def fit_ranker(
    ranker: TorchRanker,
    batch_of: Callable[[int], Sequence[Case]],
    stage: TrainingStage,
    world: World,
    folder: Path | None = None,
    blend: Floats | None = None,
) -> list[float]:
    """Train in place. `batch_of(step)` gives this rank's part of the step's BATCH cases."""

    def loss_share(step: int) -> Tensor:
        cases = batch_of(step)
        if not cases:
            return torch.zeros((), device=world.device)
        batch = GraphBatch.of([case.inputs for case in cases], world.device)
        pages, marks = np.full(batch.present.shape, -1), np.zeros((2, *batch.present.shape), bool)
        gains = np.zeros(batch.present.shape, np.float32)
        for row, case in enumerate(cases):
            if blend is not None:
                gains[row, : len(case.pages)] = case.shares @ blend
            pages[row, : len(case.pages)] = case.pages
            marks[:, row, : len(case.pages)] = case.meant, case.partial
        labels = world.tensor(pages), world.tensor(np.array([case.golds for case in cases]))
        meant, partial = world.tensor(marks)
        scores, own = ranker(batch)
        moved = scores + world.tensor(gains)
        scores = moved - (moved.amax(1) - scores.amax(1)).detach()[:, None]  # As `blended` does.
        loss = ranking_loss(scores - PARTIAL_MARGIN * partial, *labels)
        loss = loss + OWN_WEIGHT * ranking_loss(own - PARTIAL_MARGIN * partial, *labels)
        loss = loss + PASSAGE_WEIGHT * passage_loss(scores, labels[0], meant)
        loss = loss + PARTIAL_WEIGHT * partial_loss(scores, *labels, partial)
        return loss.sum() / BATCH

    return optimise(stage, ranker.to(world.device).named_parameters(), loss_share, world, folder)


def ranking_loss(scores: Tensor, pages: Tensor, golds: Tensor) -> Tensor:
    """Give each question's loss [B], from scores [B, N], page numbers [B, N] and gold counts [B].

    Each gold page, through any of its passages, competes with the passages of all wrong pages.
    """
    number = torch.arange(int(golds.max()), device=scores.device)[None, :, None]
    on_gold = (pages[:, None, :] == number) & (number < golds[:, None, None])
    found = on_gold.any(2)
    right = torch.where(on_gold, scores[:, None, :], ABSENT).logsumexp(2)
    wrong = torch.where(pages >= golds[:, None], scores, ABSENT)
    contrastive = softplus(wrong.logsumexp(1, keepdim=True) - right)
    calibration = (softplus(-right) * found).sum(1) + softplus(wrong).sum(1)
    return (contrastive * found).sum(1) / found.sum(1).clamp(
        min=1
    ) + CALIBRATION_WEIGHT * calibration


def partial_loss(scores: Tensor, pages: Tensor, golds: Tensor, partial: Tensor) -> Tensor:
    """Give each question's loss [B] for ranking wrong pages above those that answer in part."""
    wrong = torch.where((pages >= golds[:, None]) & ~partial, scores, ABSENT).logsumexp(1)
    return softplus(wrong - torch.where(partial, scores, ABSENT).logsumexp(1)) * partial.any(1)


def passage_loss(scores: Tensor, pages: Tensor, meant: Tensor) -> Tensor:
    """Give each question's loss [B] for not ranking its source passages first in their pages."""
    question, node = meant.nonzero(as_tuple=True)
    siblings = torch.where(pages[question] == pages[question, node, None], scores[question], ABSENT)
    losses = siblings.logsumexp(1) - scores[question, node]
    return scores.new_zeros(len(scores)).index_add(0, question, losses)
