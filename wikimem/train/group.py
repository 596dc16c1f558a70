"""Joins and leaves the process group: NCCL on GPUs, Gloo on CPUs."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from wikimem.errors import WikimemError
from wikimem.report import Progress
from wikimem.train.world import World

PATIENCE = timedelta(minutes=30)
"""How long a rank waits in a collective, while rank 0 may be partitioning or validating alone.

A process that dies is noticed at once. Only a machine that falls silent takes this long.
"""


@contextmanager
def joined(
    rank: int, size: int, gpu: int | None, progress: Progress, meeting: Path | None = None
) -> Iterator[World]:
    """Meet the other ranks through a file, which takes no port, or else where torchrun says."""
    device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    if gpu is not None:
        torch.cuda.set_device(device)
    try:
        dist.init_process_group(
            "gloo" if gpu is None else "nccl",
            store=dist.FileStore(str(meeting), size) if meeting else None,  # type: ignore[attr-defined]
            rank=rank,
            world_size=size,
            timeout=PATIENCE,
            device_id=None if gpu is None else device,
        )
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise WikimemError(
            f"Training process {rank} could not reach the others: {cause}\n"
            "Name the network interface in GLOO_SOCKET_IFNAME or NCCL_SOCKET_IFNAME."
        ) from error
    world = World(rank, size, device, progress)
    yield world
    # Not reached after an error: leaving politely would wait for ranks that may never come.
    world.each(0)
    dist.destroy_process_group()
