"""`wikimem train`: builds the dataset, launches the ranks, and keeps the model if it is better."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import numpy as np
from filelock import FileLock, Timeout

from wikimem.encoder.built_in import ENDPOINT
from wikimem.engine import Engine
from wikimem.errors import WikimemError, missing_extra
from wikimem.feedback.labelled import labelled_by_feedback
from wikimem.llm.generate_questions import generated_questions
from wikimem.progress import log
from wikimem.reports import TrainReport
from wikimem.retrieve.evaluation import Labelled
from wikimem.retrieve.question import check_length
from wikimem.retrieve.tuning import text_hashes
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import build_dataset
from wikimem.train.job import WikiSettings, WorldOptions, clear_states, has_states
from wikimem.train.judge import judge
from wikimem.train.launch import check_options, is_leader, launch, under_torchrun
from wikimem.train.pairs import Pair


@dataclass(frozen=True, slots=True)
class TrainPlan:
    """The options of one run."""

    settings: WikiSettings
    world: WorldOptions
    resume: bool = False
    generate: bool = False


def check_plan(plan: TrainPlan) -> None:
    """Fail early if this installation or machine cannot run the plan."""
    if find_spec("torch") is None:
        raise WikimemError(missing_extra("Training", "train"))
    if plan.settings.steps is not None and plan.settings.steps < 1:
        raise WikimemError("Give 1 or more steps.")
    check_options(plan.world)


def adapt(engine: Engine, questions: Sequence[Labelled], plan: TrainPlan) -> TrainReport | None:
    """Train on a vault whose index is current. Under torchrun, only rank 0 gets the report."""
    layout, progress = engine.layout, engine.progress
    header = engine.read(lambda index: index.header, refresh=False)
    encoder = engine.encoders.require(header.encoder, fetch=False)
    in_use = engine.models.path(header.identity)
    current = Checkpoint.load(in_use)
    # A ranker that is tuned again and again on the same questions would learn them by heart.
    start = Checkpoint.load(SHIPPED) if in_use == layout.checkpoint else current
    lock = FileLock(layout.training_lock)
    try:
        if is_leader():
            _lock_and_prepare(layout, lock, plan.resume)
            _announce(header.encoder)
        given = _given_pairs(engine, questions, plan)
        _warn_of_missing(current, given)
        with snapshot_of(layout.root) as index:
            dataset = build_dataset(index, encoder, given, plan.settings.seed, progress)
        from wikimem.train.pipeline import run_pipeline

        trained = launch(
            run_pipeline, plan.world, layout, dataset, start, plan.settings, progress=progress
        )
        if trained is None:
            return None
        with snapshot_of(layout.root) as index:
            validation = judge(index, dataset.for_judge, current, trained.models, progress)
        if kept := validation.after > validation.before:
            trained.models[None].save(layout.checkpoint)
        shutil.rmtree(layout.training, ignore_errors=True)
    finally:
        lock.release()
    return TrainReport(len(trained.ranks), trained.ranks, trained.losses, validation, kept)


def _announce(encoder: str) -> None:
    if encoder.startswith(ENDPOINT):
        log.info(
            "The encoder is an endpoint, so its own weights cannot be tuned. Training sends it "
            "sentences of the notes, and fits a layer on its vectors."
        )


def _given_pairs(engine: Engine, questions: Sequence[Labelled], plan: TrainPlan) -> list[Pair]:
    """Gather the questions of the user's file, of the journal and, if asked for, of the LLM."""
    for each in questions:
        check_length(each.question)
    helped = engine.read(partial(labelled_by_feedback, engine), refresh=False)
    if helped and is_leader():
        log.info("Questions with feedback to learn from: %s.", f"{len(helped):,}")
    pairs = [Pair("labelled", each.question, each.gold) for each in (*questions, *helped)]
    if plan.generate:
        # Under torchrun, each rank would get other questions.
        written = generated_questions(engine, ask=not under_torchrun())
        pairs += (Pair("generated", each.question, each.gold) for each in written)
    return pairs


def _warn_of_missing(current: Checkpoint, given: Sequence[Pair]) -> None:
    if current.question_encoder is None or not is_leader():
        return
    at_hand = text_hashes([pair.text for pair in given])
    if missing := len(np.setdiff1d(current.question_encoder.taught, at_hand)):
        log.warning(
            "This run lacks %s of the questions that the current model learned from, and a new "
            "model will not know them. Pass them again with --questions.",
            f"{missing:,}",
        )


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
