"""Runs a job in this process, in several on this machine, or as one rank under torchrun.

A job and its reports are pickled, between a process and its own children only.
"""

import os
import pickle
import queue
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from wikimem.config import cores
from wikimem.errors import WikimemError
from wikimem.progress import Progress, log, silent
from wikimem.text.sentences import brief_reason
from wikimem.train.job import WorldOptions

if TYPE_CHECKING:
    from wikimem.train.distributed import World

_MAPPED_BYTES = 1 << 16
"""An array this large is written to a file that all ranks map, and not copied into each."""
_CAUSE_SECONDS = 2.0
"""When a rank has lost its peers, how long to wait for the one at fault to report."""

Result = TypeVar("Result")

_WORKERS_ALWAYS_ALLOWED = 16
"""Allowed however few the cores, to try a layout out. Each loads some 250 MB of torch."""


@dataclass(frozen=True)
class Job:
    """What every rank is to run."""

    function: Callable[..., Any]
    arguments: tuple[object, ...]
    size: int
    on_gpus: bool


@dataclass(frozen=True)
class Report:
    """What a rank tells the process that started it."""

    rank: int
    kind: Literal["progress", "log", "done", "refused", "crashed", "lost", "exited"]
    content: Any = None


def launch(
    function: Callable[..., Result],
    options: WorldOptions,
    *arguments: object,
    progress: Progress = silent,
) -> Result | None:
    """Call `function(world, *arguments)` on every rank, and give rank 0's result.

    `function` is defined at the top of an importable module. Large arrays anywhere in the
    arguments reach local ranks as read-only memory maps. Under torchrun the caller is itself a
    rank, and gets None unless it is rank 0.
    """
    check_options(options)
    size = options.gpus or options.workers or 1
    if size > 1 and not under_torchrun():
        result: Result = run_processes(Job(function, arguments, size, bool(options.gpus)), progress)
        return result
    import torch

    try:
        if under_torchrun():
            return _as_torchrun_rank(function, options, arguments, progress)
        return function(_single_process_world(options, progress), *arguments)
    except torch.OutOfMemoryError as error:
        raise WikimemError(
            "The GPU ran out of memory. Close what else uses it, spread the graph with a higher "
            "--gpus, or train on the CPU with --workers 1."
        ) from error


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
    wanted = options.workers if options.gpus is None else options.gpus
    if wanted is None:
        return
    if wanted < 1:
        raise WikimemError(f"Cannot train in {wanted} processes. Ask for 1 or more.")
    if under_torchrun():
        started = os.environ.get("LOCAL_WORLD_SIZE", os.environ["WORLD_SIZE"])
        if str(wanted) not in (started, os.environ["WORLD_SIZE"]):
            raise WikimemError(
                f"torchrun started {started} processes here, not {wanted}.\n"
                "Leave out --gpus and --workers, or pass the same number."
            )
        wanted = int(started)
    if options.gpus:
        _check_gpus(wanted)
    elif wanted > (most := max(_WORKERS_ALWAYS_ALLOWED, cores())):
        raise WikimemError(
            f"Cannot start {wanted} workers on {cores()} cores. Pass --workers {most} or fewer."
        )


def _check_gpus(wanted: int) -> None:
    import torch

    present = torch.cuda.device_count()
    if wanted > present:
        why = "" if torch.backends.cuda.is_built() else " (this torch was built without CUDA)"  # type: ignore[no-untyped-call]
        fewer = f"Pass --gpus {present}, or" if present else "Pass"
        raise WikimemError(
            f"Asked for {wanted} GPU{'s' * (wanted != 1)}, but this machine has {present}{why}.\n"
            f"{fewer} --workers {wanted} to train on the CPU."
        )
    if not torch.cuda.is_available():
        try:
            torch.cuda.init()  # type: ignore[no-untyped-call]
            cause = "torch gives no reason"
        except (RuntimeError, AssertionError) as error:
            cause = brief_reason(str(error))
        raise WikimemError(
            f"This machine has a GPU that torch cannot use: {cause}.\n"
            f"Update its driver, or pass --workers {wanted} to train on the CPU."
        )
    if wanted > 1 and not torch.distributed.is_nccl_available():
        raise WikimemError("Several GPUs need NCCL, which this torch lacks. Pass --gpus 1.")


def _single_process_world(options: WorldOptions, progress: Progress) -> "World":
    import torch

    from wikimem.train.distributed import World

    gpu = options.workers is None and torch.cuda.is_available()
    return World(device="cuda:0" if gpu else "cpu", progress=progress)


def _as_torchrun_rank(
    function: Callable[..., Result],
    options: WorldOptions,
    arguments: tuple[object, ...],
    progress: Progress,
) -> Result | None:
    import torch

    from wikimem.train.distributed import joined

    gpu = None
    if options.workers is None and torch.cuda.is_available():
        gpu = int(os.environ.get("LOCAL_RANK", 0))
        _check_gpus(int(os.environ.get("LOCAL_WORLD_SIZE", gpu + 1)))
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    with joined(rank, size, gpu, progress) as world:
        result = function(world, *arguments)
    return result if rank == 0 else None


def run_processes(job: Job, progress: Progress) -> Any:
    """Run the job in child processes, and give rank 0's result or raise the first failure."""
    reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
    with TemporaryDirectory(prefix="wikimem-ranks-") as name, ExitStack() as running:
        _write_job(job, Path(name))
        for rank in range(job.size):
            process = subprocess.Popen(
                # -P keeps the working folder, which may be a stranger's vault, off the import path.
                [sys.executable, "-P", "-m", "wikimem.train.worker", name, str(rank)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_environment(job.size),
                # Ctrl-C reaches this process alone, which then stops the ranks.
                start_new_session=True,
            )
            listener = threading.Thread(target=_listen, args=(rank, process, reports), daemon=True)
            running.callback(_stop, process, listener)
            listener.start()
        return _await_result(reports, job.size, progress)


def _write_job(job: Job, folder: Path) -> None:
    """Write the job for `read_job`, each large array in a file of its own."""
    mapped: dict[int, tuple[str, object]] = {}

    class Writer(pickle.Pickler):
        def persistent_id(self, obj: object) -> str | None:
            if not isinstance(obj, np.ndarray) or obj.nbytes < _MAPPED_BYTES or obj.dtype.hasobject:
                return None
            if id(obj) not in mapped:
                mapped[id(obj)] = f"{len(mapped)}.npy", obj  # Held, so that its id is not reused.
                np.save(folder / mapped[id(obj)][0], obj)
            return mapped[id(obj)][0]

    try:
        with (folder / "job").open("wb") as file:
            Writer(file).dump(job)
    except OSError as error:
        raise WikimemError(
            f"Cannot write the graph for the training processes in {folder.parent}: {error}.\n"
            "Set TMPDIR to a folder with more room."
        ) from error


def read_job(folder: Path) -> Job:
    """Read the job, with its large arrays memory-mapped."""

    class Reader(pickle.Unpickler):
        def persistent_load(self, pid: str) -> object:
            return np.asarray(np.load(folder / pid, mmap_mode="r"))

    with (folder / "job").open("rb") as file:
        job: Job = Reader(file).load()
    return job


def _environment(size: int) -> dict[str, str]:
    # Left to themselves, Gloo and NCCL listen on the machine's outward address.
    loopback = [name for _, name in socket.if_nameindex() if name in ("lo", "lo0")]
    return {
        "OMP_NUM_THREADS": str(max(1, cores() // size)),
        # glibc keeps freed blocks of up to 32 MB, which can add half again to a rank's memory.
        "MALLOC_MMAP_THRESHOLD_": str(8 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
        **{f"{backend}_SOCKET_IFNAME": name for backend in ("GLOO", "NCCL") for name in loopback},
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }


def _listen(
    rank: int, process: subprocess.Popen[bytes], reports: queue.SimpleQueue[Report]
) -> None:
    assert process.stdout
    pipe: IO[bytes] = process.stdout
    try:
        with pipe, suppress(EOFError, pickle.UnpicklingError):
            while True:
                reports.put(pickle.load(pipe))
    finally:
        reports.put(Report(rank, "exited", process.wait()))


def _stop(process: subprocess.Popen[bytes], listener: threading.Thread) -> None:
    """Kill a rank, which may be stuck in a collective. What it saves is atomic."""
    assert process.stdin
    process.kill()
    process.wait()
    process.stdin.close()
    if listener.is_alive():
        listener.join()


def _await_result(reports: queue.SimpleQueue[Report], size: int, progress: Progress) -> Any:
    """Relay the ranks' progress and logs until all have ended, and give rank 0's result."""
    ended: dict[int, Report] = {}
    deadline = None
    while len(ended) < size:
        try:
            report = reports.get(timeout=deadline and max(0, deadline - time.monotonic()))
        except queue.Empty:
            break
        if report.kind == "progress":
            progress(*report.content)
        elif report.kind == "log":
            level, message = report.content
            log.log(level, "%s", message)
        elif report.kind in ("done", "lost"):
            ended[report.rank] = report
            if report.kind == "lost":
                deadline = deadline or time.monotonic() + _CAUSE_SECONDS
        elif report.rank not in ended:
            raise _failure(report)
    if lost := [report for report in ended.values() if report.kind == "lost"]:
        raise WikimemError(lost[0].content)
    return ended[0].content


def _failure(report: Report) -> Exception:
    if report.kind == "refused":
        return WikimemError(report.content)
    if report.kind == "crashed":
        return RuntimeError(f"Training process {report.rank} failed:\n{report.content}")
    code = report.content
    how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
    return WikimemError(
        f"Training process {report.rank} {how}, so all were stopped.\n"
        "If memory ran out, free some. Then train with --resume."
    )
