"""The tuned question encoder in torch, and its loss. `retrieve/tuning.py` is its twin in NumPy."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from wikimem.retrieve.tuning import SCALE

TERM_GAIN = 3.0
"""A term is in few batches and counts for a part of its text, so its vector must move faster."""


class TorchQuestionEncoder(nn.Module):
    """A delta on the base encoder's vector. The terms' vectors start as given [terms, width]."""

    def __init__(self, term_vectors: Tensor) -> None:
        super().__init__()
        width = term_vectors.shape[1]
        self.projection = nn.Parameter(torch.zeros(width, width))
        self.terms = nn.Parameter(term_vectors / TERM_GAIN)

    def forward(self, base: Tensor, terms: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
        """Take base vectors [B, width] and their runs of weighted terms; give T(q) [B, width]."""
        added = embedding_bag(terms, self.terms, starts, mode="sum", per_sample_weights=weights)
        return normalize(base + base @ self.projection + TERM_GAIN * added)


def page_loss(cosines: Tensor, pages: Tensor, gold: Tensor, ignored: Tensor) -> Tensor:
    """Give -log of the gold pages' share [B], from cosines [passages, B] and masks [pages, B].

    `pages` [passages] numbers each passage's page. The softmax runs over every passage, so the
    hardest negatives are always among them.
    """
    masses = cosines.new_zeros(gold.shape).index_add_(0, pages, torch.exp(SCALE * (cosines - 1)))
    return (masses * ~ignored).sum(0).log() - (masses * gold).sum(0).log()


def drift(tuned: Tensor, base: Tensor) -> Tensor:
    """Give 1 - cos [B]: how far tuning has turned each question."""
    return 1 - (tuned * base).sum(1)
