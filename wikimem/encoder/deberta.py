"""The shape of the memory model and of its input, which tuning, converting and running share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

HEADS = 12
EPSILON = 1e-7
LONGEST = 128
"""The most tokens in one pass. Up to here, each distance has a position vector of its own."""
ROOM = LONGEST - 3
"""What the special tokens leave for two texts."""

Job = Literal["router", "extractor"]
_SHIPPED = Path(__file__).parents[1] / "shipped"
DELTAS: dict[Job, Path] = {
    "router": _SHIPPED / "router.safetensors",
    "extractor": _SHIPPED / "extractor.safetensors",
}


def pair_ids(first: Sequence[int], second: Sequence[int]) -> list[int]:
    """Give [CLS] first [SEP] second [SEP]."""
    return [1, *first, 2, *second, 2]
