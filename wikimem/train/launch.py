"""Runs a job in this process, in several on this machine, or as one rank under torchrun."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from wikimem.errors import WikimemError
from wikimem.index.cores import cores
from wikimem.report import Progress, silent
from wikimem.train.job import WorldOptions
from wikimem.train.processes import Job, run_processes

if TYPE_CHECKING:
    from wikimem.train.world import World

Result = TypeVar("Result")

SPARE_WORKERS = 16
"""Allowed on any machine, to try a layout out. Each holds a torch of some 250 MB."""


def launch(
    work: Callable[..., Result],
    options: WorldOptions,
    *arguments: object,
    progress: Progress = silent,
) -> Result | None:
    """Call `work(world, *arguments)` on every rank, and give rank 0's result.

    `work` is a function at the top of an importable module. Large arrays anywhere in the
    arguments reach local ranks as read-only memory maps. Under torchrun the caller is itself a
    rank, and gets None unless it is rank 0.
    """
    check_options(options)
    if under_torchrun():
        return _as_torchrun_rank(work, options, arguments, progress)
    size = options.gpus or options.workers or 1
    if size > 1:
        result: Result = run_processes(Job(work, arguments, size, bool(options.gpus)), progress)
        return result
    return work(_alone(options, progress), *arguments)


def under_torchrun() -> bool:
    """Tell whether a launcher started this process as one rank of a job."""
    return all(name in os.environ for name in ("RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"))


def is_leader() -> bool:
    """Tell whether this process is the one that prints and writes."""
    return not under_torchrun() or int(os.environ["RANK"]) == 0


def check_options(options: WorldOptions) -> None:
    """Refuse what this machine cannot run. Call it before any long preparation."""
    if options.gpus is not None and options.workers is not None:
        raise WikimemError("Pass --gpus or --workers, not both.")
    asked = options.workers if options.gpus is None else options.gpus
    if asked is None:
        return
    if asked < 1:
        raise WikimemError(f"Cannot train in {asked} processes. Ask for 1 or more.")
    if under_torchrun():
        started = os.environ.get("LOCAL_WORLD_SIZE", os.environ["WORLD_SIZE"])
        if str(asked) not in (started, os.environ["WORLD_SIZE"]):
            raise WikimemError(
                f"torchrun started {started} processes here, not {asked}.\n"
                "Leave out --gpus and --workers, or pass the same number."
            )
        asked = int(started)
    if options.gpus:
        _check_gpus(asked)
    elif asked > (most := max(SPARE_WORKERS, cores())):
        raise WikimemError(
            f"Cannot start {asked} workers on {cores()} cores. Pass --workers {most} or fewer."
        )


def _check_gpus(asked: int) -> None:
    import torch

    present = torch.cuda.device_count()
    if asked > present:
        why = "" if torch.backends.cuda.is_built() else " (this torch was built without CUDA)"  # type: ignore[no-untyped-call]
        fewer = f"Pass --gpus {present}, or" if present else "Pass"
        raise WikimemError(
            f"Asked for {asked} GPU{'s' * (asked != 1)}, but this machine has {present}{why}.\n"
            f"{fewer} --workers {asked} to train on the CPU."
        )
    if asked > 1 and not torch.distributed.is_nccl_available():
        raise WikimemError("Several GPUs need NCCL, which this torch lacks. Pass --gpus 1.")


def _alone(options: WorldOptions, progress: Progress) -> "World":
    import torch

    from wikimem.train.world import World

    gpu = options.workers is None and torch.cuda.is_available()
    return World(device="cuda:0" if gpu else "cpu", progress=progress)


def _as_torchrun_rank(
    work: Callable[..., Result],
    options: WorldOptions,
    arguments: tuple[object, ...],
    progress: Progress,
) -> Result | None:
    import torch

    from wikimem.train.group import joined

    gpu = None
    if options.workers is None and torch.cuda.is_available():
        gpu = int(os.environ.get("LOCAL_RANK", 0))
        _check_gpus(int(os.environ.get("LOCAL_WORLD_SIZE", gpu + 1)))
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    with joined(rank, size, gpu, progress) as world:
        result = work(world, *arguments)
    return result if rank == 0 else None
