"""`wikimem train`: makes questions, runs the ranks, and keeps the result if it is better."""

import shutil
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec

from filelock import FileLock, Timeout

from wikimem.encoder.encoding import Encoder
from wikimem.errors import WikimemError
from wikimem.report import Progress, log
from wikimem.retrieve.evaluation import Labelled
from wikimem.retrieve.question import Question, check_length
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader
from wikimem.store.snapshot import Snapshot
from wikimem.train.job import RankFigures, WikiSettings, WorldOptions
from wikimem.train.launch import check_options, is_leader, launch
from wikimem.train.material import Asked, Material, pairs, wiki_graph
from wikimem.train.synthetic import Synthesiser

MIN_PAGES, MIN_QUESTIONS = 10, 40
"""With less, the questions set aside could not tell a better model from a worse."""

QUESTIONS_A_PAGE, MAX_QUESTIONS = 6, 2000
SET_ASIDE = 4
"""One question in this many only judges the result."""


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
            'Run `pip install "wikimem[train]"`, or in a clone `pip install ".[train]"`.'
        )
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
        with closing(Reader(layout)) as reader, reader.snapshot() as index:
            material = _material(index, encoder, own, plan.settings.seed, progress)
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
        shutil.rmtree(layout.training, ignore_errors=True)
    elif not any(layout.training.glob("*.safetensors")):
        log.info("There is no stopped run to resume. Starting a new one.")
    layout.training.mkdir(exist_ok=True)


def _material(
    index: Snapshot, encoder: Encoder, own: Sequence[Labelled], seed: int, progress: Progress
) -> Material:
    wanted = min(QUESTIONS_A_PAGE * index.page_count, MAX_QUESTIONS)
    examples = Synthesiser(index, seed).draw(wanted) if index.page_count >= MIN_PAGES else []
    if len(examples) < MIN_QUESTIONS:
        raise WikimemError(
            f"This vault is too small to learn from: training needs {MIN_PAGES} pages with a few "
            "sentences each.\nThe current model stays, and needs no training."
        )
    sources = [(e.labelled, tuple(passage.id for passage in e.gold)) for e in examples]
    taught: list[Asked] = []
    set_aside: list[Asked] = []
    for labelled, passages in [*sources, *((each, ()) for each in own)]:
        check_length(labelled.question)
        [encoding] = encoder.encode([labelled.question], "question")
        asked = Asked(Question.of(labelled.question, encoding), labelled.gold, passages)
        # Split by page, so that a model which only learns its questions by heart gains nothing.
        aside = zlib.crc32(f"{seed} {labelled.gold[-1]}".encode()) % SET_ASIDE == 0
        (set_aside if aside else taught).append(asked)
        progress("Making questions", len(taught) + len(set_aside), len(sources) + len(own))
    if not (taught and set_aside):
        taught, set_aside = [*taught, *set_aside][1::2], [*taught, *set_aside][::2]
    graph, nodes = wiki_graph(index)
    digests, matched = index.arrays.rows["digest"][nodes], pairs(index, nodes, taught)
    return Material(graph, matched, digests, encoder.identity, taught, set_aside)
