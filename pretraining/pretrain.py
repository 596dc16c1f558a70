"""Trains the ranker that ships in the wheel.

python -m pretraining.pretrain DATA              # all training questions; writes the checkpoint
python -m pretraining.pretrain DATA --validate   # holds some out, and prints recall on them
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from pretraining.corpus import SOURCES, Lesson, lessons
from wikimem.cli.console import progress_bar
from wikimem.model.torch_ranker import LAYERS, TorchRanker
from wikimem.retrieve import ranker as numpy_ranker
from wikimem.retrieve.evaluation import recall
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.train.dataset import Case, ranked_pages
from wikimem.train.fit_ranker import BATCH, fit_ranker
from wikimem.train.job import TrainingStage, one_cycle
from wikimem.train.world import World

STEPS, RATE, WEIGHT_DECAY = 3400, 5e-3, 0.1

UNSEEN_VAULTS = ("dendron-docs", "playbook-en")
"""Validation holds these out whole, to stand for a stranger's vault."""


def weight(lesson: Lesson) -> float:
    """Say how often a lesson is drawn, against a public question's 1."""
    if lesson.kind.startswith("synthetic"):
        return 0.5
    if lesson.vault == "musique-train" and lesson.kind.startswith("public"):
        return 2.5  # Our only long chains that were not written from the passages' own words.
    return 1.3 if lesson.kind.startswith("written") else 1.0


def held_out(lesson: Lesson) -> bool:
    """Tell whether a lesson is for validation."""
    return lesson.vault in UNSEEN_VAULTS or zlib.crc32(lesson.gold.encode()) % 5 == 0


def pretrain(taught: Sequence[Lesson], layers: int = LAYERS, seed: int = 0) -> Checkpoint:
    """Train a ranker from nothing."""
    taught = [lesson for lesson in taught if lesson.case.is_trainable]
    chances = np.array([weight(lesson) for lesson in taught])
    chances /= chances.sum()
    torch.manual_seed(seed)
    inputs = taught[0].case.inputs
    ranker = TorchRanker(inputs.nodes.shape[1], inputs.edges.shape[1], layers=layers)
    stage = TrainingStage("pretrain", STEPS, one_cycle(RATE), seed, "", WEIGHT_DECAY, max_norm=1.0)

    def batch_of(step: int) -> list[Case]:
        return [taught[i].case for i in stage.random(step).choice(len(taught), BATCH, p=chances)]

    with progress_bar() as progress:
        fit_ranker(ranker, batch_of, stage, World(progress=progress))
    return Checkpoint(ranker.weights())


def report(checkpoint: Checkpoint, validation: Sequence[Lesson]) -> None:
    """Print recall at 5 for each vault and kind of question."""
    ranker, recalls = numpy_ranker.Ranker(checkpoint.ranker), defaultdict(list)
    for lesson in validation:
        found = recall(ranked_pages(ranker, lesson.case), range(lesson.case.golds), 5)
        recalls[lesson.vault, lesson.kind].append(found)
    for (vault, kind), found in sorted(recalls.items()):
        print(f"{vault:16} {kind:20} {len(found):5} questions  R@5 {100 * fmean(found):5.1f}")


def main() -> None:
    """Index the training vaults, make the cases and train."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--layers", type=int, default=LAYERS, help="0 gives the ablation")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    options = parser.parse_args()
    found = []
    for source in SOURCES:
        print(f"Reading {source.name}", flush=True)
        found += lessons(options.data, source)
    if options.validate:
        checkpoint = pretrain([lesson for lesson in found if not held_out(lesson)], options.layers)
        report(checkpoint, [lesson for lesson in found if held_out(lesson)])
    else:
        pretrain(found, options.layers).save(options.output)
        print(f"Wrote {options.output}, from {len(found):,} questions.")


if __name__ == "__main__":
    main()
