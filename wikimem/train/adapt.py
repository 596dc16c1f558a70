"""`wikimem train`: makes questions, runs the ranks, and keeps the result if it is better."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

from filelock import FileLock, Timeout

from wikimem.encoder.encoding import Encoder
from wikimem.errors import WikimemError
from wikimem.report import Progress, log
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.job import RankFigures, WikiSettings, WorldOptions
from wikimem.train.launch import check_options, is_leader, launch
from wikimem.train.material import gather
from wikimem.train.resume import clear_states, has_states


@dataclass(frozen=True, slots=True)
class Plan:
    """The options of one run."""

    settings: WikiSettings
    world: WorldOptions
    resume: bool = False


@dataclass(frozen=True, slots=True)
class Validation:
    """nDCG at 10, in percent, on the questions set aside."""

    before: float
    after: float
    questions: int


@dataclass(frozen=True, slots=True)
class TrainReport:
    """What a run did."""

    world_size: int
    ranks: tuple[RankFigures, ...]
    losses: tuple[float, ...]
    validation: Validation
    kept: bool


def check_plan(plan: Plan) -> None:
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
    plan: Plan,
    progress: Progress,
) -> TrainReport | None:
    """Train on a vault whose index is current. Under torchrun, only rank 0 gets the report."""
    lock = FileLock(layout.training_lock)
    try:
        if is_leader():
            _claim(layout, lock, plan.resume)
        with snapshot_of(layout.root) as index:
            material = gather(index, encoder, own, plan.settings.seed, progress)
        from wikimem.train.work import work

        outcome = launch(
            work, plan.world, layout, material, current, plan.settings, progress=progress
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
