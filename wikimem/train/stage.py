"""A stage of training: its length, its schedule and its random numbers. No torch."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Schedule = Callable[[int, int], float]
"""Gives the learning rate from the step, counted from 0, and the number of steps."""

WARM_UP = 0.1
"""The share of a stage over which the rate climbs, while Adam's estimates are still poor."""


@dataclass(frozen=True)
class Stage:
    """A run of optimiser steps under one loss."""

    name: str
    """Shown as progress, and the name of the saved state's file."""
    steps: int
    rate: Schedule
    seed: int
    subject: str
    """A fingerprint of the data. A state saved for other data is refused."""
    weight_decay: float = 0.0
    max_norm: float = math.inf
    """A longer gradient is scaled down to this."""

    def random(self, step: int) -> np.random.Generator:
        """Give the same numbers for a step on every rank, and again after a resume."""
        return np.random.default_rng([zlib.crc32(self.name.encode()), step, self.seed % 2**64])


def one_cycle(peak: float) -> Schedule:
    """Climb to the peak in a straight line, then fall towards 0 along a cosine."""

    def rate(step: int, steps: int) -> float:
        climb = math.ceil(WARM_UP * steps)
        if step < climb:
            return peak * (step + 1) / climb
        return peak * (1 + math.cos(math.pi * (step + 1 - climb) / (steps + 1 - climb))) / 2

    return rate
