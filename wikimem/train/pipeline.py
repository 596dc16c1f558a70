"""What each rank of `wikimem train` does: fit the wiki encoder, tune the ranker, judge both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from wikimem.encoder.encoding import quantise
from wikimem.model.torch_ranker import TorchRanker
from wikimem.reports import RankFigures
from wikimem.retrieve import ranker as numpy_ranker
from wikimem.retrieve.arrays import Floats, Scores
from wikimem.store.checkpoint import Checkpoint, States
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.train.dataset import Case, Dataset, EncodedQuestion, case_ndcg, make_case
from wikimem.train.fit_ranker import BATCH, fit_ranker
from wikimem.train.fit_wiki_encoder import fit_wiki
from wikimem.train.job import TrainingStage, WikiSettings, fingerprint, one_cycle
from wikimem.train.world import World

TUNE_STEPS = 100
TUNE_RATE, OWN_RATE = 4e-5, 6e-4
"""The rate lies between the two, by the share of the user's own questions.

Made-up questions alone must move the ranker little: at 2e-4 it learned their style, and lost two
to three points of recall on questions written in full.
"""

OWN_WEIGHT = 8.0
"""A question that the user wrote counts as this many made-up ones, in tuning and in judging."""


@dataclass(frozen=True, slots=True)
class TrainedModel:
    """The trained model, and the score of the old and of the new on the questions set aside."""

    checkpoint: Checkpoint
    losses: tuple[float, ...]
    ranks: tuple[RankFigures, ...]
    before: float
    after: float


def run_pipeline(
    world: World, layout: Layout, material: Dataset, current: Checkpoint, settings: WikiSettings
) -> TrainedModel:
    """Run all phases. Question i belongs to rank i modulo the number of ranks."""
    fit = fit_wiki(material.graph, material.pairs, settings, world, layout.training)
    states = _states(material, world.share(fit.states))
    ranker = TorchRanker.from_weights(current.ranker)
    steps = min(TUNE_STEPS, settings.steps or TUNE_STEPS)
    subject = fingerprint(material.pairs.gold, material.digests, *current.ranker.values())
    chances = _weights(material.taught)
    own = float(chances @ [not asked.passages for asked in material.taught])
    rate = one_cycle(TUNE_RATE + own * (OWN_RATE - TUNE_RATE))
    stage = TrainingStage("tune", steps, rate, settings.seed, subject, max_norm=1.0)

    with snapshot_of(layout.root) as index:
        cases: dict[int, Case] = {}

        def batch_of(step: int) -> list[Case]:
            drawn = stage.random(step).choice(len(chances), BATCH, p=chances).tolist()
            mine = [number for number in drawn if number % world.size == world.rank]
            for number in set(mine) - cases.keys():
                asked = material.taught[number]
                cases[number] = make_case(index, asked.question, asked.gold, states, asked.passages)
            return [cases[number] for number in mine if cases[number].teaches]

        losses = fit_ranker(ranker, batch_of, stage, world, layout.training)
        trained = Checkpoint(ranker.weights(), states)
        before, after = _judge(index, material.set_aside, (current, trained), world)
    return TrainedModel(trained, (*fit.losses, *losses), fit.ranks, before, after)


def _states(material: Dataset, states: Floats) -> States:
    text = material.graph.vectors.astype(np.float32)
    text /= np.maximum(np.linalg.norm(text, axis=1, keepdims=True), 1e-9)
    digests, first = np.unique(material.digests, return_index=True)
    corrections = (states - text)[first]
    return States(
        material.encoder, digests, quantise(corrections), np.abs(corrections).max(1) / 127
    )


def _judge(
    index: Snapshot,
    questions: Sequence[EncodedQuestion],
    models: Sequence[Checkpoint],
    world: World,
) -> list[float]:
    """Give each model's nDCG, in percent, by the code that `ask` runs."""
    rankers = [numpy_ranker.Ranker(model.ranker) for model in models]
    weights, totals = _weights(questions), np.zeros(len(models))
    for number in range(world.rank, len(questions), world.size):
        asked = questions[number]
        for place, (model, ranker) in enumerate(zip(models, rankers, strict=True)):
            case = make_case(index, asked.question, asked.gold, model.states)
            totals[place] += 100 * weights[number] * case_ndcg(ranker, case)
        world.progress("judge", number, len(questions))
    world.progress("judge", len(questions), len(questions))
    return list(world.add_up(torch.tensor(totals, device=world.device)).tolist())


def _weights(questions: Sequence[EncodedQuestion]) -> Scores:
    weights = np.array([1.0 if asked.passages else OWN_WEIGHT for asked in questions])
    return np.asarray(weights / float(weights.sum()), np.float64)
