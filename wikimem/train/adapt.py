"""`wikimem train`: makes questions, runs the ranks, and keeps the result if it is better."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from filelock import FileLock, Timeout

from wikimem.encoder.encoding import Encoder
from wikimem.errors import WikimemError
from wikimem.progress import Progress, log
from wikimem.reports import TrainReport, Validation
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import build_dataset
from wikimem.train.job import WikiSettings, WorldOptions, clear_states, has_states
from wikimem.train.launch import check_options, is_leader, launch


@dataclass(frozen=True, slots=True)
class TrainPlan:
    """The options of one run."""

    settings: WikiSettings
    world: WorldOptions
    resume: bool = False


def check_plan(plan: TrainPlan) -> None:
    """Refuse at once what this installation or machine cannot run."""
    if find_spec("torch") is None or find_spec("pymetis") is None:
        raise WikimemError(
            "Training needs the extra `train`, which brings PyTorch.\n"
            'Run `pip install ".[train]"` in a clone of wikimem.'
        )
    if plan.settings.steps is not None and plan.settings.steps < 1:
        raise WikimemError("Give 1 or more steps.")
    check_options(plan.world)


def adapt(
    layout: Layout,
    encoder: Encoder,
    current: Checkpoint,
    own: Sequence[Labelled],
    plan: TrainPlan,
    progress: Progress,
) -> TrainReport | None:
    """Train on a vault whose index is current. Under torchrun, only rank 0 gets the report."""
    lock = FileLock(layout.training_lock)
    try:
        if is_leader():
            _claim(layout, lock, plan.resume)
        with snapshot_of(layout.root) as index:
            material = build_dataset(index, encoder, own, plan.settings.seed, progress)
        from wikimem.train.pipeline import run_pipeline

        outcome = launch(
            run_pipeline, plan.world, layout, material, current, plan.settings, progress=progress
        )
        if outcome is None:
            return None
        kept = outcome.after > outcome.before
        if kept:
            outcome.checkpoint.save(layout.checkpoint)
        shutil.rmtree(layout.training, ignore_errors=True)
    finally:
        lock.release()
    judged = Validation(round(outcome.before, 2), round(outcome.after, 2), len(material.set_aside))
    return TrainReport(len(outcome.ranks), outcome.ranks, outcome.losses, judged, kept)


def _claim(layout: Layout, lock: FileLock, resume: bool) -> None:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise WikimemError("This vault is being trained already. Wait for that run.") from None
    if not resume:
        clear_states(layout.training)
    elif not has_states(layout.training):
        log.info("There is no stopped run to resume. Starting a new one.")
    layout.training.mkdir(exist_ok=True)
