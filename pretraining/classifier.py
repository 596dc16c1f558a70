"""Fits the network of `wikimem.retrieve.classifier`."""

from collections.abc import Sequence

import torch
from torch import nn

from wikimem.retrieve.arrays import Floats

STEPS, RATE = 400, 0.03


def fit_classifier(
    rows: Floats, labels: Sequence[bool], *, hidden: int, penalty: float
) -> dict[str, Floats]:
    """Give the weights for features [rows, features]. `penalty` weighs their squares."""
    inputs, wanted = torch.tensor(rows), torch.tensor(labels, dtype=torch.float32)
    torch.manual_seed(0)
    first, last = nn.Linear(rows.shape[1], hidden), nn.Linear(hidden, 1)
    network = nn.Sequential(first, nn.Tanh(), last)
    optimiser = torch.optim.Adam(network.parameters(), RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        loss = nn.functional.binary_cross_entropy_with_logits(network(inputs)[:, 0], wanted)
        (loss + penalty * (first.weight.square().sum() + last.weight.square().sum())).backward()
        optimiser.step()
        schedule.step()
    return {name: value.numpy() for name, value in network.state_dict().items()}
