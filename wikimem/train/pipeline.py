"""What each rank of `wikimem train` does: fit both encoders, fit the ranker to them, and judge."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wikimem.encoder.encoding import quantise
from wikimem.model.torch_ranker import TorchRanker
from wikimem.reports import RankFigures
from wikimem.retrieve.arrays import Floats
from wikimem.retrieve.ranker import Ranker
from wikimem.store.checkpoint import Checkpoint, QuestionEncoder, States
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.train.cases import Case, make_case
from wikimem.train.dataset import Dataset, Example
from wikimem.train.distributed import World
from wikimem.train.fit_question_encoder import fit_question_encoder
from wikimem.train.fit_ranker import BATCH, BLEND_RATE, BLEND_STEPS, fit_blend, fit_ranker
from wikimem.train.fit_wiki_encoder import fit_wiki
from wikimem.train.job import (
    QuestionPairs,
    TrainingStage,
    WikiSettings,
    fingerprint,
    one_cycle,
    stage_name,
)
from wikimem.train.judge import without_source

TUNE_EPOCHS = 3
TUNE_RATE = 5e-4
"""The ranker's network learns from the user's questions alone: from pairs it learns their style."""


@dataclass(frozen=True, slots=True)
class TrainedModel:
    """The outcome of a run."""

    models: Mapping[int | None, Checkpoint]
    """Under None, the one to keep. Under each fold, one that was trained without its questions."""
    losses: tuple[float, ...]
    ranks: tuple[RankFigures, ...]


def run_pipeline(
    world: World, layout: Layout, dataset: Dataset, start: Checkpoint, settings: WikiSettings
) -> TrainedModel:
    """Run all phases, from the ranker of `start`.

    The ranker and the judge must meet each of the user's questions as they would a new one. So a
    model is trained without each fold of them, besides the one that is kept.
    """
    folder, examples = layout.training, dataset.for_ranker
    wiki = fit_wiki(dataset.graph, _agreed_pairs(dataset, world), settings, world, folder)
    h_d, losses = world.share(wiki.states)[dataset.is_note], list(wiki.losses)
    encoders: dict[int | None, QuestionEncoder] = {}
    for fold in None, *sorted({each.fold for each in examples if each.fold is not None}):
        encoders[fold], more = fit_question_encoder(dataset, h_d, fold, settings, world, folder)
        losses += more

    states = _quantised_states(dataset, h_d)
    models = {fold: Checkpoint(start.ranker, states, each) for fold, each in encoders.items()}
    with snapshot_of(layout.root) as index:
        cases = dict(_cases(index, examples, models, world))
    subject = fingerprint(dataset.wiki_pairs.gold, dataset.digests, *start.ranker.values())
    steps = min(BLEND_STEPS, settings.steps or BLEND_STEPS)
    stage = TrainingStage("blend", steps, one_cycle(BLEND_RATE), settings.seed, subject)
    weighted = [(case, examples[number].weight) for number, case in cases.items()]
    blend, more = fit_blend(Ranker(start.ranker), weighted, stage, world, folder)
    losses += more

    for fold, encoder in encoders.items():
        taught = [number for number, each in enumerate(examples) if each.fold not in (None, fold)]
        ranker = TorchRanker.from_weights(start.ranker)
        if len(taught) >= BATCH:
            steps = TUNE_EPOCHS * len(taught) // BATCH
            stage = replace(
                stage,
                name=stage_name("tune", fold),
                steps=min(steps, settings.steps or steps),
                rate=one_cycle(TUNE_RATE),
                max_norm=1.0,
            )
            batch_of = partial(_batch, stage, taught, cases)
            losses += fit_ranker(ranker, batch_of, stage, world, folder, blend)
        models[fold] = Checkpoint(ranker.weights(), states, replace(encoder, blend=blend))
    return TrainedModel(models, tuple(losses), wiki.ranks)


def _agreed_pairs(dataset: Dataset, world: World) -> QuestionPairs:
    """Take rank 0's choice among a page's passages, which another processor's rounding can tip."""
    own, first = dataset.wiki_pairs.gold, world.share(dataset.wiki_pairs.gold)
    pages = np.unique(dataset.paths, return_inverse=True)[1][dataset.is_note.cumsum() - 1]
    is_alike = np.array_equal(pages.take(own, mode="clip"), pages.take(first, mode="clip"))
    return replace(dataset.wiki_pairs, gold=first if is_alike else own)


def _cases(
    index: Snapshot,
    examples: Sequence[Example],
    models: Mapping[int | None, Checkpoint],
    world: World,
) -> Iterator[tuple[int, Case]]:
    """Yield this rank's cases by number. Example i belongs to rank i modulo the number of ranks."""
    for number in range(world.rank, len(examples), world.size):
        example = examples[number]
        view = without_source(index, example.pair)
        case = make_case(view, example.question, example.pair.gold, models[example.fold])
        if case.is_trainable:
            yield number, case
        world.progress("rank", min(number + world.size, len(examples)), len(examples))


def _batch(
    stage: TrainingStage, numbers: Sequence[int], cases: Mapping[int, Case], step: int
) -> list[Case]:
    drawn = stage.random(step).choice(numbers, BATCH, replace=False).tolist()
    return [cases[number] for number in drawn if number in cases]


def _quantised_states(dataset: Dataset, states: Floats) -> States:
    """Give the passage states as a checkpoint holds them: int8 differences from T(d), by digest."""
    text = dataset.graph.vectors[dataset.is_note].astype(np.float32)
    text /= np.maximum(np.linalg.norm(text, axis=1, keepdims=True), 1e-9)
    digests, first = np.unique(dataset.digests, return_index=True)
    corrections = (states - text)[first]
    return States(dataset.encoder, digests, quantise(corrections), np.abs(corrections).max(1) / 127)
