"""What each rank of `wikimem train` does: fit the wiki encoder, tune the ranker, validate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from wikimem.encoder.encoding import quantise
from wikimem.model.torch_ranker import TorchRanker
from wikimem.reports import RankFigures
from wikimem.retrieve.arrays import Floats, Scores
from wikimem.retrieve.ranker import Ranker
from wikimem.store.checkpoint import Checkpoint, States
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.train.dataset import Case, Dataset, EncodedQuestion, case_ndcg, make_case
from wikimem.train.distributed import World
from wikimem.train.fit_ranker import BATCH, fit_ranker
from wikimem.train.fit_wiki_encoder import fit_wiki
from wikimem.train.job import TrainingStage, WikiSettings, fingerprint, one_cycle

TUNE_STEPS = 100
TUNE_RATE = 4e-5
"""The ranker's learning rate on synthetic questions alone.

Those must move it little: at 2e-4 it learned their style, and lost two to three points of recall on
questions written in full.
"""
USER_RATE = 6e-4
"""The rate rises from `TUNE_RATE` towards this with the share of the user's questions."""

USER_WEIGHT = 8.0
"""A question that the user wrote counts as this many synthetic ones, in tuning and validation."""


@dataclass(frozen=True, slots=True)
class TrainedModel:
    """The trained model, and the validation nDCG of the old model and of the new."""

    checkpoint: Checkpoint
    losses: tuple[float, ...]
    ranks: tuple[RankFigures, ...]
    before: float
    after: float


def run_pipeline(
    world: World, layout: Layout, dataset: Dataset, current: Checkpoint, settings: WikiSettings
) -> TrainedModel:
    """Run all phases. Question i belongs to rank i modulo the number of ranks."""
    fit = fit_wiki(dataset.graph, dataset.pairs, settings, world, layout.training)
    states = _quantised_states(dataset, world.share(fit.states))
    ranker = TorchRanker.from_weights(current.ranker)
    steps = min(TUNE_STEPS, settings.steps or TUNE_STEPS)
    subject = fingerprint(dataset.pairs.gold, dataset.digests, *current.ranker.values())
    chances = _question_weights(dataset.training)
    user_share = float(chances @ [not example.passages for example in dataset.training])
    rate = one_cycle(TUNE_RATE + user_share * (USER_RATE - TUNE_RATE))
    stage = TrainingStage("tune", steps, rate, settings.seed, subject, max_norm=1.0)

    with snapshot_of(layout.root) as index:
        cases: dict[int, Case] = {}

        def batch_of(step: int) -> list[Case]:
            drawn = stage.random(step).choice(len(chances), BATCH, p=chances).tolist()
            mine = [number for number in drawn if number % world.size == world.rank]
            for number in set(mine) - cases.keys():
                example = dataset.training[number]
                cases[number] = make_case(
                    index, example.question, example.gold, states, example.passages
                )
            return [cases[number] for number in mine if cases[number].is_trainable]

        losses = fit_ranker(ranker, batch_of, stage, world, layout.training)
        trained = Checkpoint(ranker.weights(), states)
        before, after = _validate(index, dataset.validation, (current, trained), world)
    return TrainedModel(trained, (*fit.losses, *losses), fit.ranks, before, after)


def _quantised_states(dataset: Dataset, states: Floats) -> States:
    """Give the passage states as a checkpoint holds them: int8 differences from T(d), by digest."""
    text = dataset.graph.vectors.astype(np.float32)
    text /= np.maximum(np.linalg.norm(text, axis=1, keepdims=True), 1e-9)
    digests, first = np.unique(dataset.digests, return_index=True)
    corrections = (states - text)[first]
    return States(dataset.encoder, digests, quantise(corrections), np.abs(corrections).max(1) / 127)


def _validate(
    index: Snapshot,
    questions: Sequence[EncodedQuestion],
    models: Sequence[Checkpoint],
    world: World,
) -> list[float]:
    """Give each model's nDCG, in percent, by the code that `ask` runs."""
    rankers = [Ranker(model.ranker) for model in models]
    weights, totals = _question_weights(questions), np.zeros(len(models))
    for number in range(world.rank, len(questions), world.size):
        example = questions[number]
        for place, (model, ranker) in enumerate(zip(models, rankers, strict=True)):
            case = make_case(index, example.question, example.gold, model.states)
            totals[place] += 100 * weights[number] * case_ndcg(ranker, case)
        world.progress("judge", number, len(questions))
    world.progress("judge", len(questions), len(questions))
    return list(world.add_up(torch.tensor(totals, device=world.device)).tolist())


def _question_weights(questions: Sequence[EncodedQuestion]) -> Scores:
    weights = np.array([1.0 if example.passages else USER_WEIGHT for example in questions])
    return np.asarray(weights / float(weights.sum()), np.float64)
