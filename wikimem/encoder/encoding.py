"""What every encoder takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Role = Literal["question", "passage"]


@dataclass(frozen=True, slots=True)
class Encoding:
    """One text as vectors."""

    vector: NDArray[np.float32]
    """[width], of length 1."""
    tokens: NDArray[np.float32]
    """[tokens, width]: the text's own tokens, in order. An endpoint gives none."""
    spans: Sequence[tuple[int, int]]
    """Where each of those tokens starts and ends in the text."""


class Encoder(Protocol):
    """A model that turns text into vectors."""

    @property
    def identity(self) -> str:
        """Equal for two encoders only if their vectors can be compared."""

    @property
    def width(self) -> int:
        """The number of dimensions."""

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        """Encode on the calling thread. Several threads may call this at once."""
