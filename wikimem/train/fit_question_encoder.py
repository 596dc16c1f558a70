"""Tunes the question encoder against frozen passage states, data-parallel."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wikimem.encoder.encoding import quantise
from wikimem.model.question_encoder import TERM_GAIN, TorchQuestionEncoder, drift, page_loss
from wikimem.retrieve.arrays import Floats, Ints, Scores, lookup
from wikimem.retrieve.tuning import text_hashes
from wikimem.store.checkpoint import QuestionEncoder
from wikimem.train.dataset import Dataset, Example
from wikimem.train.distributed import World
from wikimem.train.job import TrainingStage, WikiSettings, fingerprint, one_cycle, stage_name
from wikimem.train.loop import optimise
from wikimem.train.pairs import SHARES

BATCH = 128
"""Pairs in a step, over all ranks."""
EPOCHS = 2.5
RATE = 7e-4
DRIFT_WEIGHT = 1.0
"""Holds T(q) near the base vector, for the questions and pages that no pair speaks of."""

MAX_WEIGHT = 16
"""The most that one pair outweighs the average, so that a rare kind is not learned by heart."""


def fit_question_encoder(
    dataset: Dataset,
    states: Floats,
    without_fold: int | None,
    settings: WikiSettings,
    world: World,
    folder: Path | None = None,
) -> tuple[QuestionEncoder, list[float]]:
    """Train on the pairs, less one fold of the user's questions. `states` is h_d [notes, width].

    The blend is left at 0, for the ranker's stage to fit.
    """
    examples = [e for e in dataset.training if e.fold is None or e.fold != without_fold]
    batches = _Batches(dataset, examples, world)
    steps = min(math.ceil(EPOCHS * len(examples) / BATCH), settings.steps or math.inf)
    texts = text_hashes([f"{e.pair.text} {e.pair.gold}" for e in examples])
    stage = TrainingStage(
        stage_name("questions", without_fold),
        int(steps * settings.question_encoder),
        one_cycle(RATE),
        settings.seed,
        fingerprint(texts, dataset.digests),
    )
    model = TorchQuestionEncoder(world.tensor(dataset.term_centres * settings.question_encoder))
    keys, chances = world.tensor(states).to(_score_type(world)), _chances(examples)

    def loss_share(step: int) -> Tensor:
        mine = stage.random(step).choice(len(examples), BATCH, p=chances)[world.rank :: world.size]
        if not len(mine):
            return torch.zeros((), device=world.device)
        base, *terms = batches.inputs(mine)
        tuned = model(base, *terms)
        cosines = (keys @ tuned.to(keys.dtype).T).float()
        losses = page_loss(cosines, *batches.labels(mine)) + DRIFT_WEIGHT * drift(tuned, base)
        return losses.sum() / BATCH

    losses = optimise(stage, model.to(world.device).named_parameters(), loss_share, world, folder)
    vectors = TERM_GAIN * model.terms.detach().cpu().numpy()
    tuned = QuestionEncoder(
        model.projection.detach().cpu().numpy(),
        dataset.terms,
        quantise(vectors),
        np.abs(vectors).max(1) / np.float32(127),
        np.zeros(2, np.float32),
        text_hashes([example.pair.text for example in examples if example.fold is not None]),
    )
    return tuned, losses


def _score_type(world: World) -> torch.dtype:
    """Mix precision on a GPU: only the product with all passages, most of a step, is bfloat16."""
    is_fast = world.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
    return torch.bfloat16 if is_fast else torch.float32


def _chances(examples: Sequence[Example]) -> Scores:
    """Give each example's chance of being drawn, so that each kind gets its share."""
    counts = Counter(example.pair.kind for example in examples)
    whole = sum(SHARES[kind] for kind in counts) / len(examples)
    weight = {kind: min(SHARES[kind] / count / whole, MAX_WEIGHT) for kind, count in counts.items()}
    weights = np.array([weight[example.pair.kind] for example in examples])
    return np.asarray(weights / weights.sum(), np.float64)


class _Batches:
    """Turns some of the examples into tensors on the rank's device."""

    def __init__(self, dataset: Dataset, examples: Sequence[Example], world: World) -> None:
        self._examples, self._world = examples, world
        self._numbers = {path: number for number, path in enumerate(dict.fromkeys(dataset.paths))}
        self._pages = world.tensor(np.array([self._numbers[path] for path in dataset.paths]))
        found = (lookup(dataset.terms, text_hashes(e.question.terms)) for e in examples)
        self._terms = [at[is_known] for at, is_known in found]

    def inputs(self, picked: Ints) -> tuple[Tensor, ...]:
        """Give the arguments of `TorchQuestionEncoder`."""
        questions = [self._examples[number].question for number in picked]
        sizes = np.array([len(self._terms[number]) for number in picked])
        weights = np.array([1 / max(len(question.terms), 1) for question in questions], np.float32)
        arrays = (
            np.array([question.vector for question in questions], np.float32),
            np.concatenate([self._terms[number] for number in picked]),
            sizes.cumsum() - sizes,
            weights.repeat(sizes),
        )
        return tuple(map(self._world.tensor, arrays))

    def labels(self, picked: Ints) -> tuple[Tensor, ...]:
        """Give the labels of `page_loss`. The page that holds a link is no fair negative."""
        gold, ignored = np.zeros((2, len(self._numbers), len(picked)), bool)
        for column, pair in enumerate(self._examples[number].pair for number in picked):
            gold[[self._numbers[path] for path in pair.gold], column] = True
            if pair.path and pair.path not in pair.gold:
                ignored[self._numbers[pair.path], column] = True
        return self._pages, self._world.tensor(gold), self._world.tensor(ignored)
