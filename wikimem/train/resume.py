"""A stage's saved state on disk: one safetensors file, the same from any number of ranks."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wikimem.errors import WikimemError
from wikimem.train.stage import Stage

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


def write_state(folder: Path, stage: Stage, saved: Saved) -> None:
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


def read_state(folder: Path, stage: Stage, shapes: Mapping[str, tuple[int, ...]]) -> Saved | None:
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


def _check_run(path: Path, about: Mapping[str, str], stage: Stage) -> None:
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
