"""Trains the ranker that ships in the wheel, and the network behind `found`.

python -m pretraining.pretrain DATA              # all training questions; writes both
python -m pretraining.pretrain DATA --validate   # holds some out, and prints the scores on them
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from pretraining import answerability
from pretraining.corpus import Lesson, lessons, training_vaults
from wikimem.cli.console import progress_bar
from wikimem.model.torch_ranker import LAYERS, TorchRanker
from wikimem.retrieve import ranker as numpy_ranker
from wikimem.retrieve.answerability import SHIPPED as ANSWERABILITY
from wikimem.retrieve.evaluation import ndcg, recall
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.train.cases import Case, ranked_pages
from wikimem.train.distributed import World
from wikimem.train.fit_ranker import BATCH, fit_ranker
from wikimem.train.job import TrainingStage, one_cycle

STEPS, RATE, WEIGHT_DECAY = 3400, 5e-3, 0.1

WEIGHTS = {"synthetic": 0.4, "written": 1.2, "asked": 1.6}
FAQ_WEIGHT = 2.5
"""The sites' own questions are few, and people wrote them."""
PUBLIC_WEIGHTS = {
    "hotpotqa-train": 1.0,
    "2wiki-train": 1.0,
    "musique-train": 3.0,  # Our only long chains that were not written from the passages' words.
    "cmrc2018-train": 0.4,
    "stard-zh": 0.7,
}

UNSEEN_VAULTS = ("dendron-docs", "csc-docs", "nuget-docs", "azure-aks")
"""Validation holds these out whole, to stand for a stranger's vault."""


def weight(lesson: Lesson) -> float:
    """Say how often a lesson is drawn, against one of HotpotQA's 1."""
    kind = lesson.kind.removesuffix("-degraded")
    return PUBLIC_WEIGHTS.get(lesson.vault, FAQ_WEIGHT) if kind == "public" else WEIGHTS[kind]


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
    """Print recall at 5 and nDCG at 10 for each vault and kind of question."""
    ranker, scores = numpy_ranker.Ranker(checkpoint.ranker), defaultdict(list)
    for lesson in validation:
        ranking = ranked_pages(ranker, lesson.case), range(lesson.case.golds)
        scores[lesson.vault, lesson.kind].append((recall(*ranking, 5), ndcg(*ranking)))
    for (vault, kind), rows in sorted(scores.items()):
        found, gain = 100 * np.mean(rows, axis=0)
        print(
            f"{vault:20} {kind:20} {len(rows):5} questions  R@5 {found:5.1f}  nDCG@10 {gain:5.1f}"
        )


def main() -> None:
    """Index the training vaults, make the cases and train."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--validate", action="store_true")
    parser.add_argument("--layers", type=int, default=LAYERS, help="0 gives the ablation")
    parser.add_argument("--output", type=Path, default=SHIPPED)
    options = parser.parse_args()
    vaults = list(training_vaults(options.data))
    found = [lesson for vault in vaults for lesson in lessons(vault)]
    trials = [trial for vault in vaults for trial in answerability.trials(vault, vaults)]
    if options.validate:
        checkpoint = pretrain([lesson for lesson in found if not held_out(lesson)], options.layers)
        report(checkpoint, [lesson for lesson in found if held_out(lesson)])
        weights = answerability.fit([trial for trial in trials if trial.vault not in UNSEEN_VAULTS])
        unseen = [trial for trial in trials if trial.vault in UNSEEN_VAULTS]
        answerability.report(weights, unseen)
        return
    pretrain(found, options.layers).save(options.output)
    print(f"Wrote {options.output}, from {len(found):,} questions.")
    if options.output == SHIPPED:
        save_file(answerability.fit(trials), ANSWERABILITY)
        print(f"Wrote {ANSWERABILITY}, from {len(trials):,} questions.")


if __name__ == "__main__":
    main()
