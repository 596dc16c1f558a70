"""The ranker's loss, and its data-parallel training."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from wikimem.model.torch_ranker import ABSENT, GraphBatch, TorchRanker
from wikimem.train.dataset import Case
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


def fit_ranker(
    ranker: TorchRanker,
    batch_of: Callable[[int], Sequence[Case]],
    stage: TrainingStage,
    world: World,
    folder: Path | None = None,
) -> list[float]:
    """Train in place. `batch_of(step)` gives this rank's part of the step's BATCH cases."""

    def loss_share(step: int) -> Tensor:
        cases = batch_of(step)
        if not cases:
            return torch.zeros((), device=world.device)
        batch = GraphBatch.of([case.inputs for case in cases], world.device)
        pages, marks = np.full(batch.present.shape, -1), np.zeros((2, *batch.present.shape), bool)
        for row, case in enumerate(cases):
            pages[row, : len(case.pages)] = case.pages
            marks[:, row, : len(case.pages)] = case.meant, case.partial
        labels = world.tensor(pages), world.tensor(np.array([case.golds for case in cases]))
        meant, partial = world.tensor(marks)
        scores, own = ranker(batch)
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
