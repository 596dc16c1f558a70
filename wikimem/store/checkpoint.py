"""A model on disk: the ranker's weights and, after `train`, the states of a vault's passages."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wikimem.errors import WikimemError
from wikimem.store.layout import write_atomically

FORMAT, VERSION = "wikimem-checkpoint", 1

SHIPPED = Path(__file__).parent.parent / "shipped" / "ranker.safetensors"

_RANKER = "ranker."


@dataclass(frozen=True, slots=True)
class States:
    """What the wiki encoder adds to each text vector: h_d = T(d) + scale * correction.

    States are keyed by the digest of a passage's text, so they outlive the cache. A passage that
    was written or changed since has none, and keeps h_d = T(d).
    """

    encoder: str
    """The identity of the encoder that gave T."""
    digests: NDArray[np.int64]
    """[passages], sorted."""
    corrections: NDArray[np.int8]
    """[passages, width]"""
    scales: NDArray[np.float32]

    def shifts(
        self, digests: NDArray[np.int64], question: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        """Give cos(T(q), h_d) - cos(T(q), T(d)) for these passages."""
        at = np.minimum(self.digests.searchsorted(digests), len(self.digests) - 1)
        shifts: NDArray[np.float32] = self.corrections[at] @ question * self.scales[at]
        return np.asarray(shifts * (self.digests[at] == digests), np.float32)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """One safetensors file. Without states, it serves any vault and any encoder."""

    ranker: Mapping[str, NDArray[np.float32]]
    states: States | None = None

    def save(self, path: Path) -> None:
        """Write the file, all or nothing."""
        tensors: dict[str, NDArray[np.generic]] = {_RANKER + k: v for k, v in self.ranker.items()}
        metadata = {"format": FORMAT, "version": str(VERSION)}
        if (states := self.states) is not None:
            tensors |= {name: getattr(states, name) for name in _STATE_ARRAYS}
            metadata["encoder"] = states.encoder
        write_atomically(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Read a file, or say why it is no checkpoint for this version."""
        advice = "Name another with --checkpoint, or delete it and run `wikimem train` again."
        if not path.is_file():
            raise WikimemError(f"The checkpoint {path} is not a file. Check the path.")
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if metadata.get("format") != FORMAT:
                    raise WikimemError(f"{path} is not a wikimem checkpoint. {advice}")
                if (version := metadata.get("version")) != str(VERSION):
                    raise WikimemError(
                        f"The checkpoint {path} has format {version}, and this wikimem reads "
                        f"format {VERSION}. Upgrade wikimem."
                    )
                names = [name for name in file.keys() if name.startswith(_RANKER)]  # noqa: SIM118
                ranker = {name.removeprefix(_RANKER): file.get_tensor(name) for name in names}
                if "encoder" not in metadata:
                    return cls(ranker)
                return cls(
                    ranker, States(metadata["encoder"], *map(file.get_tensor, _STATE_ARRAYS))
                )
        except (SafetensorError, OSError) as error:
            raise WikimemError(f"Cannot read the checkpoint {path} ({error}). {advice}") from error


_STATE_ARRAYS = ("digests", "corrections", "scales")
