"""A model on disk: the ranker's weights and, after `train`, what it learned of one vault."""

import json
import mmap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wikimem.errors import WikimemError
from wikimem.store import layout
from wikimem.store.feature_names import EDGE_FEATURES, FIRST_RELEASE, NODE_FEATURES
from wikimem.store.layout import write_atomically

FORMAT = "wikimem-checkpoint"
VERSION = 2
"""Format 1 is the same, but never has a tuned question encoder."""

SHIPPED = Path(__file__).parent.parent / "shipped" / "ranker.safetensors"

_RANKER = "ranker."
_BLOCKS = "ranker.blocks."
_FIRST_LAYERS = {
    "ranker.nodes.0.weight": ("node_features", NODE_FEATURES, FIRST_RELEASE[0]),
    "ranker.edges.0.weight": ("edge_features", EDGE_FEATURES, FIRST_RELEASE[1]),
}
"""The weights with a column a feature: the metadata that names them, today's names, the default."""
_QUESTION = "question."
_STATES = ("digests", "corrections", "scales")
_TYPES = {"F32": "<f4", "I64": "<i8", "I8": "i1"}
_ADVICE = "Name another with --checkpoint, or delete it and run `wikimem train` again."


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
class QuestionEncoder:
    """The tuned T(q), as a delta on the vector of the encoder that `States` names.

    `retrieve/tuning.py` has the equations.
    """

    projection: NDArray[np.float32]
    """[width, width]"""
    terms: NDArray[np.int64]
    """[terms]: the hashes of the terms that have a vector, sorted."""
    term_vectors: NDArray[np.int8]
    """[terms, width], each to be multiplied by its scale."""
    term_scales: NDArray[np.float32]
    blend: NDArray[np.float32]
    """[2]: the weights of a page's log share by the base encoder, and by this one."""
    taught: NDArray[np.int64]
    """The hashes of the labelled questions that it was trained on, which can no longer judge it."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """One safetensors file. Without states, it serves any vault and any encoder.

    In memory, the weights always take today's features, in today's order.
    """

    ranker: Mapping[str, NDArray[np.float32]]
    states: States | None = None
    question_encoder: QuestionEncoder | None = None
    """Only beside `states`."""

    def save(self, path: Path) -> None:
        """Write the file, all or nothing."""
        tensors: dict[str, NDArray[np.generic]] = {_RANKER + k: v for k, v in self.ranker.items()}
        metadata = {"format": FORMAT, "version": str(VERSION)}
        metadata |= {key: " ".join(names) for key, names, _ in _FIRST_LAYERS.values()}
        if (states := self.states) is not None:
            tensors |= {name: getattr(states, name) for name in _STATES}
            metadata["encoder"] = states.encoder
        if (tuned := self.question_encoder) is not None:
            tensors |= {_QUESTION + each.name: getattr(tuned, each.name) for each in fields(tuned)}
        write_atomically(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Read a file, or say why it is no checkpoint for this version."""
        if not path.is_file():
            raise WikimemError(f"The checkpoint {path} is not a file. Check the path.")
        try:
            metadata, tensors = _map(path)
        except (SafetensorError, OSError) as error:
            raise WikimemError(f"Cannot read the checkpoint {path} ({error}). {_ADVICE}") from error
        if metadata.get("format") != FORMAT:
            raise WikimemError(f"{path} is not a wikimem checkpoint. {_ADVICE}")
        if (version := metadata.get("version", "")) not in map(str, range(1, VERSION + 1)):
            raise WikimemError(
                f"The checkpoint {path} has format {version}, and this wikimem reads formats up "
                f"to {VERSION}. Upgrade wikimem."
            )
        for layer, (key, wanted, default) in _FIRST_LAYERS.items():
            stored = metadata.get(key, "").split() or default
            if unknown := [name for name in stored if name not in wanted]:
                raise WikimemError(
                    f"The checkpoint {path} needs the feature {unknown[0]!r}, which this wikimem "
                    "does not compute. Upgrade wikimem."
                )
            if layer not in tensors or tensors[layer].shape[1:] != (len(stored),):
                raise WikimemError(f"The checkpoint {path} is damaged. {_ADVICE}")
            tensors[layer] = _arranged(tensors[layer], stored, list(wanted))
        if path != SHIPPED and not _is_sound(tensors, "encoder" in metadata):
            raise WikimemError(f"The checkpoint {path} is damaged. {_ADVICE}")
        if "encoder" not in metadata:
            return cls(_under(_RANKER, tensors))
        states = States(metadata["encoder"], *(tensors[name] for name in _STATES))
        tuned = _under(_QUESTION, tensors)
        return cls(_under(_RANKER, tensors), states, QuestionEncoder(**tuned) if tuned else None)


def _under(prefix: str, tensors: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}


def _map(path: Path) -> tuple[dict[str, str], dict[str, NDArray[Any]]]:
    """Map the tensors, where safetensors would copy them: a question reads few of the states."""
    with safe_open(path, "numpy") as checked, path.open("rb") as file:
        metadata = checked.metadata() or {}
        data = (
            file.read()  # Or no `train` could replace it while a server runs.
            if layout.LOCKS_OPEN_FILES
            else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        )
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {
        name: np.ndarray(entry["shape"], dtype, data, start + entry["data_offsets"][0])
        for name, entry in json.loads(data[8:start]).items()
        if name != "__metadata__" and (dtype := _TYPES.get(entry["dtype"]))
    }
    return metadata, tensors


def _arranged(weight: NDArray[Any], stored: Sequence[str], wanted: Sequence[str]) -> NDArray[Any]:
    """Reorder a layer's columns by name. A feature that it never saw gets weights of zero."""
    arranged = np.zeros((len(weight), len(wanted)), weight.dtype)
    arranged[:, [wanted.index(name) for name in stored]] = weight
    return arranged


def _is_sound(tensors: Mapping[str, NDArray[Any]], has_states: bool) -> bool:
    """Tell whether the tensors are shaped as the shipped ranker's, with its layers or none."""
    wanted = {_RANKER + name: weight for name, weight in Checkpoint.load(SHIPPED).ranker.items()}
    if not any(name.startswith(_BLOCKS) for name in tensors):
        wanted = {name: weight for name, weight in wanted.items() if not name.startswith(_BLOCKS)}
    tuned = _under(_QUESTION, tensors)
    others = {*_STATES, *(_QUESTION + name for name in tuned)} if has_states else set()
    if tensors.keys() != wanted.keys() | others:
        return False
    if has_states:
        digests, corrections, scales = (tensors[name] for name in _STATES)
        if not (
            corrections.ndim == 2 and (0,) < digests.shape == scales.shape == corrections.shape[:1]
        ):
            return False
        if tuned and not _is_sound_encoder(tuned, corrections.shape[1]):
            return False
    return all(
        tensors[name].shape == weight.shape and np.isfinite(tensors[name]).all()
        for name, weight in wanted.items()
    )


def _is_sound_encoder(tensors: Mapping[str, NDArray[Any]], width: int) -> bool:
    terms, taught = (np.size(tensors.get(name, ())) for name in ("terms", "taught"))
    shapes = {
        "projection": (width, width),
        "terms": (terms,),
        "term_vectors": (terms, width),
        "term_scales": (terms,),
        "blend": (2,),
        "taught": (taught,),
    }
    return {name: tensor.shape for name, tensor in tensors.items()} == shapes and all(
        np.isfinite(tensors[name]).all() for name in ("projection", "term_scales", "blend")
    )
