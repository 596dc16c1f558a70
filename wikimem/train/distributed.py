"""The ranks of a job, and all communication between them: NCCL on GPUs, Gloo on CPUs."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import Tensor

from wikimem.errors import WikimemError
from wikimem.progress import Progress, silent

WIRE_TYPES = (torch.float32, torch.float64, torch.int64, torch.uint8)
"""The types that NCCL and Gloo both carry and sum alike, which bool and int16 are not."""
BLOCK_ROWS = 4096
"""Tables are sent in blocks of this many rows, so that no device ever holds a whole one."""
TRACE_MODULUS = 4093
"""Small enough for the traces of 4,096 ranks to add up exactly in float32."""
MAX_DIMENSIONS = 6
"""The most dimensions of an array in `World.share`, whose header has a fixed size."""

PATIENCE = timedelta(minutes=30)
"""How long a rank waits in a collective, while rank 0 may be partitioning or validating alone.

A process that dies is noticed at once. Only a machine that falls silent takes this long.
"""


class PeerLostError(WikimemError):
    """A collective failed, as it does on every rank once another has stopped."""


class World:
    """This process's rank and device, and the collectives. All ranks must call them in one order.

    Only tensors are sent, never pickles. With one rank there is no process group and nothing is
    sent.
    """

    def __init__(
        self,
        rank: int = 0,
        size: int = 1,
        device: torch.device | str = "cpu",
        progress: Progress = silent,
    ) -> None:
        self.rank = rank
        self.size = size
        self.device = torch.device(device)
        self.progress = progress if rank == 0 else silent
        self.trace = 0
        """A checksum of the collectives so far, which the training loop compares across ranks."""

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """Copy an array to this rank's device."""
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def add_up(self, tensor: Tensor, label: str = "sum") -> Tensor:
        """Replace a tensor, in place, by its sum over all ranks."""
        self._collective(label, dist.all_reduce, tensor)
        return tensor

    def total(self, share: Tensor) -> Tensor:
        """Give the sum of a tensor over all ranks, with gradients that flow back to every share."""
        return share if self.size == 1 else _Total.apply(share, self)  # type: ignore[no-untyped-call]

    def all_to_all(self, received: Tensor, sent: Tensor, label: str) -> None:
        """Send block p of sent [size, ...] to rank p, and put rank p's block in received[p]."""
        assert received.shape == sent.shape, "blocks have one fixed shape"
        assert received.dtype == sent.dtype, "blocks have one type"
        assert len(sent) == self.size, "there is one block a rank"
        assert received.data_ptr() != sent.data_ptr(), "NCCL's all-to-all does not work in place"
        self._collective(label, dist.all_to_all_single, received, sent)

    def broadcast(self, tensor: Tensor) -> Tensor:
        """Overwrite a tensor with rank 0's."""
        self._collective("broadcast", lambda t: dist.broadcast(t, src=0), tensor)
        return tensor

    def each(self, *numbers: int) -> NDArray[np.int64]:
        """All-gather: give every rank's numbers [size, len(numbers)] to every rank."""
        table = np.zeros((self.size, len(numbers)), np.int64)
        table[self.rank] = numbers
        return self.add_up(self.tensor(table)).cpu().numpy()

    def share(self, array: NDArray[Any] | None) -> NDArray[Any]:
        """Give rank 0's array of numbers to every rank. The others pass None."""
        header = np.zeros(3 + MAX_DIMENSIONS, np.int64)
        if self.rank == 0:
            assert array is not None, "rank 0 has the array"
            if self.size == 1:
                return array
            # A kind and a size name the same type on every platform, which a type code does not.
            form = (ord(array.dtype.kind), array.itemsize, array.ndim, *array.shape)
            header[: len(form)] = form
        kind, itemsize, dimensions, *shape = self.broadcast(self.tensor(header)).tolist()
        shared = np.zeros(shape[:dimensions], f"{chr(kind)}{itemsize}")
        if self.rank == 0:
            shared[...] = array
        if shared.size:
            raw = shared.reshape(-1).view(np.uint8)
            raw[:] = self.broadcast(torch.from_numpy(raw).to(self.device)).cpu().numpy()
        return shared

    def collect(
        self, rows: Callable[[slice], Tensor], ids: NDArray[np.int64], shape: tuple[int, ...]
    ) -> NDArray[np.float32] | None:
        """Assemble a table on rank 0's host. This rank has its rows `ids`, which ascend.

        `rows` gives the rows for a slice of `ids`.
        """
        table = np.empty(shape, np.float32) if self.rank == 0 else None
        for span, mine in _blocks(ids, shape[0]):
            block = torch.zeros((span.stop - span.start, *shape[1:]), device=self.device)
            block[self.tensor(ids[mine] - span.start)] = rows(mine).detach()
            self.add_up(block, "collect")
            if table is not None:
                table[span] = block.cpu().numpy()
        return table

    def deal(
        self, table: NDArray[np.float32] | None, ids: NDArray[np.int64], count: int, into: Tensor
    ) -> None:
        """Scatter rank 0's table of `count` rows: copy this rank's rows `ids` into a tensor."""
        for span, mine in _blocks(ids, count):
            block = self.share(None if table is None else table[span])
            into[mine] = self.tensor(block[ids[mine] - span.start])

    def _collective(self, label: str, call: Callable[..., object], *tensors: Tensor) -> None:
        """Hold every back end to NCCL's rules, so that a run on CPUs finds what a GPU would."""
        for tensor in tensors:
            assert tensor.device == self.device, f"{label}: not on this rank's device"
            assert tensor.layout == torch.strided, f"{label}: not dense"
            assert tensor.is_contiguous(), f"{label}: not contiguous"
            assert tensor.dtype in WIRE_TYPES, f"{label}: of type {tensor.dtype}"
            assert tensor.numel(), f"{label}: empty"
        if self.size == 1:
            return
        signature = f"{label}{tensors[0].dtype}{tuple(tensors[0].shape)}".encode()
        self.trace = zlib.crc32(signature, self.trace) % TRACE_MODULUS
        try:
            call(*tensors)
        except RuntimeError as error:
            raise PeerLostError(
                f"Training process {self.rank} lost touch with the others: {_cause(error)}\n"
                "Run the command again with --resume."
            ) from error


@contextmanager
def joined(
    rank: int, size: int, gpu: int | None, progress: Progress, rendezvous: Path | None = None
) -> Iterator[World]:
    """Join the process group: by a `rendezvous` file, which takes no port, or as torchrun says."""
    device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
    if gpu is not None:
        torch.cuda.set_device(device)
    try:
        dist.init_process_group(
            "gloo" if gpu is None else "nccl",
            store=dist.FileStore(str(rendezvous), size) if rendezvous else None,  # type: ignore[attr-defined]
            rank=rank,
            world_size=size,
            timeout=PATIENCE,
            device_id=None if gpu is None else device,
        )
    except RuntimeError as error:
        raise WikimemError(
            f"Training process {rank} could not reach the others: {_cause(error)}\n"
            "Name the network interface in GLOO_SOCKET_IFNAME or NCCL_SOCKET_IFNAME."
        ) from error
    world = World(rank, size, device, progress)
    yield world
    # Not reached after an error: a clean shutdown would wait for ranks that may never come.
    world.each(0)
    dist.destroy_process_group()


def _cause(error: RuntimeError) -> str:
    """Give an error's first line and, from NCCL, the line after "Last error:", which says why."""
    first, _, rest = str(error).strip().partition("\n")
    last = rest.partition("Last error:")[2].strip().partition("\n")[0]
    return f"{first} {last}".strip()


class _Total(torch.autograd.Function):
    """A differentiable all-reduce. Every rank's loss uses the sum, so gradients are summed too."""

    @staticmethod
    def forward(ctx: Any, share: Tensor, world: World) -> Tensor:
        ctx.world = world
        return world.add_up(share.clone(memory_format=torch.contiguous_format), "total")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        copy = gradient.clone(memory_format=torch.contiguous_format)
        return ctx.world.add_up(copy, "total back"), None


def _blocks(ids: NDArray[np.int64], count: int) -> Iterator[tuple[slice, slice]]:
    """Yield each block of a table's rows, and the slice of `ids` that falls in it."""
    for start in range(0, count, BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, count)
        yield slice(start, stop), slice(*np.searchsorted(ids, [start, stop]).tolist())
