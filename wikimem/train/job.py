"""What a training job is given and what it gives back, as plain arrays. No torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray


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
class Pairs:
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
class RankFigures:
    """One rank's part of the graph."""

    nodes: int
    ghosts: int
    bytes_per_step: int
    """What its boundary exchanges send to other ranks in a step of phase II, padding included."""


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
