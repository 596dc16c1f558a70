"""A training job as plain data: its inputs, stages and output, and the states to resume from.

Nothing here imports torch.
"""

import math
import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wikimem.errors import WikimemError
from wikimem.reports import RankFigures

Schedule = Callable[[int, int], float]
"""Gives the learning rate from the step, counted from 0, and the number of steps."""

_WARM_UP = 0.1
"""The share of a stage over which the rate climbs, while Adam's estimates are still poor."""

_FORMAT = "wikimem-resume-1"
_SUFFIX = ".resume.safetensors"
_START_AFRESH = "Train without --resume to start afresh."


@dataclass(frozen=True)
class WikiGraph:
    """The two-layer graph. Nodes 0..P-1 are passages, and P..P+E-1 entities.

    Edges are directed, and each direction has a relation of its own. Those between two entities
    are the typed triples.
    """

    vectors: NDArray[np.int8]
    """[P, d]. A row, normalised, is the text vector T(d)."""
    entities: int
    entity_keys: NDArray[np.int64]
    """[E]. A hash of each name, which seeds its lookup row."""
    source: NDArray[np.int32]
    target: NDArray[np.int32]
    relation: NDArray[np.int32]
    relations: int
    describes: int
    """The relation from a page's entity to the page's own passages."""

    @property
    def passages(self) -> int:
        """The number of passages, which is also the first entity's node."""
        return len(self.vectors)

    @property
    def nodes(self) -> int:
        """The number of passages and entities."""
        return self.passages + self.entities


@dataclass(frozen=True)
class QuestionPairs:
    """Questions and the passages that answer them. One with two golds is given twice."""

    questions: NDArray[np.float32]
    """[Q, d]"""
    gold: NDArray[np.int32]
    """[Q] passage nodes."""


@dataclass(frozen=True)
class WikiSettings:
    """How the model is fitted. The switches are for ablations."""

    seed: int = 0
    steps: int | None = None
    """A cap on the steps of each phase."""
    wiki_encoder: bool = True
    """Without it, both phases take no step."""
    variance_loss: bool = True
    warm_start: bool = True
    question_encoder: bool = True
    """Without it, T(q) stays the base encoder's."""


@dataclass(frozen=True)
class WorldOptions:
    """Where a job runs. With neither number it runs in this process, on a GPU if there is one."""

    workers: int | None = None
    gpus: int | None = None


@dataclass(frozen=True)
class WikiFit:
    """The fitted wiki encoder's output."""

    states: NDArray[np.float32] | None
    """h_d [P, d] in unit rows on rank 0, and None on the others."""
    losses: tuple[float, ...]
    ranks: tuple[RankFigures, ...]


@dataclass(frozen=True)
class TrainingStage:
    """A run of optimiser steps under one loss."""

    name: str
    """Shown as progress, and the name of the saved state's file."""
    steps: int
    rate: Schedule
    seed: int
    subject: str
    """A fingerprint of the data. A state saved for other data is refused."""
    weight_decay: float = 0.0
    max_norm: float = math.inf
    """The norm to which gradients are clipped."""

    def random(self, step: int) -> np.random.Generator:
        """Give the same numbers for a step on every rank, and again after a resume."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), step, self.seed % 2**64])


@dataclass(frozen=True)
class SavedState:
    """The losses so far, and the weights and Adam's moments by name."""

    losses: NDArray[np.float32]
    tables: Mapping[str, NDArray[np.float32]]


def stage_name(phase: str, without_fold: int | None) -> str:
    """Name a phase, or its run without one fold of the user's questions."""
    return phase if without_fold is None else f"{phase}-{without_fold + 1}"


def one_cycle(peak: float) -> Schedule:
    """Give a schedule with a linear warm-up to `peak`, then a cosine decay towards 0."""

    def rate(step: int, steps: int) -> float:
        warm_up = math.ceil(_WARM_UP * steps)
        if step < warm_up:
            return peak * (step + 1) / warm_up
        return peak * (1 + math.cos(math.pi * (step + 1 - warm_up) / (steps + 1 - warm_up))) / 2

    return rate


def fingerprint(*arrays: NDArray[Any]) -> str:
    """Hash some arrays, so that a saved state can tell what it was trained on."""
    digest = xxhash.xxh3_64()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def has_states(folder: Path) -> bool:
    """Tell whether there is anything to resume."""
    return any(folder.glob(f"*{_SUFFIX}"))


def clear_states(folder: Path) -> None:
    """Delete the states of all stages, and any that a kill left half written."""
    for path in folder.glob(f"*{_SUFFIX}*"):
        path.unlink(missing_ok=True)


def write_state(folder: Path, stage: TrainingStage, saved: SavedState) -> None:
    """Replace the stage's state. A kill at any moment leaves the old one or the new one whole."""
    path = folder / f"{stage.name}{_SUFFIX}"
    draft = path.with_name(f"{path.name}.part")
    metadata = {
        "format": _FORMAT,
        "seed": str(stage.seed),
        "steps": str(stage.steps),
        "subject": stage.subject,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            file.write(save({"losses": saved.losses, **saved.tables}, metadata))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise WikimemError(
            f"Cannot save the state of training in {folder}: {error.strerror}.\n"
            "Make room or make it writable, then train with --resume."
        ) from error


def read_state(
    folder: Path, stage: TrainingStage, shapes: Mapping[str, tuple[int, ...]]
) -> SavedState | None:
    """Give the stage's saved state, if there is one. Its tables must have exactly these shapes."""
    path = folder / f"{stage.name}{_SUFFIX}"
    if not path.exists():
        return None
    try:
        with safe_open(path, "np") as file:
            _check_run(path, file.metadata() or {}, stage)
            tables = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (OSError, SafetensorError) as error:
        raise WikimemError(f"{path} is damaged. {_START_AFRESH}") from error
    losses = tables.pop("losses", None)
    if losses is None or {name: table.shape for name, table in tables.items()} != shapes:
        raise WikimemError(f"{path} was saved for another model. {_START_AFRESH}")
    return SavedState(losses, tables)


def _check_run(path: Path, metadata: Mapping[str, str], stage: TrainingStage) -> None:
    if metadata.get("format") != _FORMAT:
        raise WikimemError(f"{path} was saved by another version of wikimem. {_START_AFRESH}")
    if metadata.get("seed") != str(stage.seed):
        raise WikimemError(
            f"The saved run had --seed {metadata.get('seed')}, not {stage.seed}.\n"
            "Pass that seed, or train without --resume."
        )
    if metadata.get("subject") != stage.subject:
        raise WikimemError(f"The saved run was on other notes or questions. {_START_AFRESH}")
    if metadata.get("steps") != str(stage.steps):
        raise WikimemError(
            f"The saved run had {metadata.get('steps')} steps in its phase '{stage.name}', "
            f"not {stage.steps}.\nPass the same --steps as then, or train without --resume."
        )
