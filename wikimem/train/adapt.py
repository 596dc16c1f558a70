"""`wikimem train`: builds the dataset, launches the ranks, and keeps the model if it is better."""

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
    """Fail early if this installation or machine cannot run the plan."""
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
    user_questions: Sequence[Labelled],
    plan: TrainPlan,
    progress: Progress,
) -> TrainReport | None:
    """Train on a vault whose index is current. Under torchrun, only rank 0 gets the report."""
    lock = FileLock(layout.training_lock)
    try:
        if is_leader():
            _lock_and_prepare(layout, lock, plan.resume)
        with snapshot_of(layout.root) as index:
            dataset = build_dataset(index, encoder, user_questions, plan.settings.seed, progress)
        from wikimem.train.pipeline import run_pipeline

        trained = launch(
            run_pipeline, plan.world, layout, dataset, current, plan.settings, progress=progress
        )
        if trained is None:
            return None
        kept = trained.after > trained.before
        if kept:
            trained.checkpoint.save(layout.checkpoint)
        shutil.rmtree(layout.training, ignore_errors=True)
    finally:
        lock.release()
    validation = Validation(
        round(trained.before, 2), round(trained.after, 2), len(dataset.validation)
    )
    return TrainReport(len(trained.ranks), trained.ranks, trained.losses, validation, kept)


def _lock_and_prepare(layout: Layout, lock: FileLock, resume: bool) -> None:
    """Take the training lock, and clear the states of an earlier run unless it is resumed."""
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise WikimemError("This vault is being trained already. Wait for that run.") from None
    if not resume:
        clear_states(layout.training)
    elif not has_states(layout.training):
        log.info("There is no stopped run to resume. Starting a new one.")
    layout.training.mkdir(exist_ok=True)
