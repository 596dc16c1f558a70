"""A network of two layers that answers yes or no. `pretraining/classifier.py` fits it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wikimem.retrieve.arrays import Floats

Weights = Mapping[str, NDArray[Any]]


def log_odds(weights: Weights, rows: Floats) -> Floats:
    """Give the log-odds [...] of a yes for features [..., features]."""
    hidden = np.tanh(rows @ weights["0.weight"].T + weights["0.bias"])
    return np.asarray(hidden @ weights["2.weight"][0] + weights["2.bias"][0], np.float32)
