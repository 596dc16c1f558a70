"""A training job as plain data: its inputs, stages, saved states and output. No torch."""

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
    """How the wiki encoder is fitted."""

    seed: int = 0
    steps: int | None = None
    """A cap on the steps of each phase."""
    wiki_encoder: bool = True
    """Without it, both phases take no step."""
    variance_loss: bool = True
    warm_start: bool = True
    hidden_wording: float = 0.5
    """The share of a question's likeness to its gold passage that the question loss takes out.

    Synthetic questions copy their passage's words. Left whole, they teach that T(d) is enough.
    """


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


def fingerprint(*arrays: NDArray[Any]) -> str:
    """Name the contents of some arrays, so that a saved state can tell what it was trained on."""
    digest = xxhash.xxh3_64()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


Schedule = Callable[[int, int], float]
"""Gives the learning rate from the step, counted from 0, and the number of steps."""

WARM_UP = 0.1
"""The share of a stage over which the rate climbs, while Adam's estimates are still poor."""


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
    """A longer gradient is scaled down to this."""

    def random(self, step: int) -> np.random.Generator:
        """Give the same numbers for a step on every rank, and again after a resume."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), step, self.seed % 2**64])


def one_cycle(peak: float) -> Schedule:
    """Climb to the peak in a straight line, then fall towards 0 along a cosine."""

    def rate(step: int, steps: int) -> float:
        climb = math.ceil(WARM_UP * steps)
        if step < climb:
            return peak * (step + 1) / climb
        return peak * (1 + math.cos(math.pi * (step + 1 - climb) / (steps + 1 - climb))) / 2

    return rate


FORMAT = "wikimem-resume-1"
SUFFIX = ".resume.safetensors"
START_AFRESH = "Train without --resume to start afresh."


@dataclass(frozen=True)
class Saved:
    """The losses of the steps taken, and by name the weights and Adam's moments after them."""

    losses: NDArray[np.float32]
    tables: Mapping[str, NDArray[np.float32]]


def has_states(folder: Path) -> bool:
    """Tell whether there is anything to resume."""
    return any(folder.glob(f"*{SUFFIX}"))


def clear_states(folder: Path) -> None:
    """Delete the states of all stages, and any that a kill left half written."""
    for path in folder.glob(f"*{SUFFIX}*"):
        path.unlink(missing_ok=True)


def write_state(folder: Path, stage: TrainingStage, saved: Saved) -> None:
    """Replace the stage's state. A kill at any moment leaves the old one or the new one whole."""
    path = folder / f"{stage.name}{SUFFIX}"
    draft = path.with_name(f"{path.name}.part")
    about = {
        "format": FORMAT,
        "seed": str(stage.seed),
        "steps": str(stage.steps),
        "subject": stage.subject,
    }
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with draft.open("xb") as file:
            file.write(save({"losses": saved.losses, **saved.tables}, about))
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
) -> Saved | None:
    """Give the stage's state if there is one. It must hold tables of just these shapes."""
    path = folder / f"{stage.name}{SUFFIX}"
    if not path.exists():
        return None
    try:
        with safe_open(path, "np") as file:
            _check_run(path, file.metadata() or {}, stage)
            tables = file.get_tensors()
    except (OSError, SafetensorError) as error:
        raise WikimemError(f"{path} is damaged. {START_AFRESH}") from error
    losses = tables.pop("losses", None)
    if losses is None or {name: table.shape for name, table in tables.items()} != shapes:
        raise WikimemError(f"{path} was saved for another model. {START_AFRESH}")
    return Saved(losses, tables)


def _check_run(path: Path, about: Mapping[str, str], stage: TrainingStage) -> None:
    if about.get("format") != FORMAT:
        raise WikimemError(f"{path} was saved by another version of wikimem. {START_AFRESH}")
    if about.get("seed") != str(stage.seed):
        raise WikimemError(
            f"The saved run had --seed {about.get('seed')}, not {stage.seed}.\n"
            "Pass that seed, or train without --resume."
        )
    if about.get("subject") != stage.subject:
        raise WikimemError(f"The saved run was on other notes or questions. {START_AFRESH}")
    if about.get("steps") != str(stage.steps):
        raise WikimemError(
            f"The saved run had {about.get('steps')} steps in its phase '{stage.name}', "
            f"not {stage.steps}.\nPass the same --steps as then, or train without --resume."
        )
