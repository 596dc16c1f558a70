"""Fits the router's network to labelled pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cache
from random import Random

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from pretraining.router.pairs import Example
from wikimem.encoder.catalog import load_encoder
from wikimem.memory.router.classifier import (
    LAYERS,
    Floats,
    Pair,
    PairBatch,
    Relation,
    RouterModel,
    align,
    logits,
    may_repeat,
)
from wikimem.memory.router.similarity import Similarity
from wikimem.memory.router.word_features import Lexicon, parse_statement, split_words

BATCH, RATE, WARM_UP, WEIGHT_DECAY = 128, 5e-3, 50, 0.05
MEANING, WIDTH = 48, 64
WORD_DROPOUT = 0.08
"""The share of words that lose their vector, as a word outside the lexicon does."""
NOISE = 0.035
"""Added to each vector, so that what is learned of a word holds for its neighbours."""
SMOOTHING = 0.02

Lesson = tuple[Pair, float | None, Relation]


def lessons(examples: Sequence[Example], lexicon: Lexicon, encoder: str | None) -> list[Lesson]:
    """Work out the network's inputs, with or without an encoder's opinion."""
    opinion = Similarity(load_encoder(encoder, fetch=True)) if encoder else None
    statement = cache(lambda text: parse_statement(split_words(text), lexicon))
    found = []
    for example in examples:
        text, fact = statement(example.text), statement(example.fact)
        if example.relation == Relation.SAME and not may_repeat(text, fact):
            continue  # The two languages were given different digits.
        chinese = [text.is_chinese + fact.is_chinese]
        [likeness] = opinion.of(example.text, [example.fact], chinese) if opinion else [None]
        found.append(((text, fact), likeness, example.relation))
    return found


def fit(taught: Sequence[Lesson], lexicon: Lexicon, epochs: int) -> RouterModel:
    """Train a network from nothing."""
    torch.manual_seed(0)
    random = Random(0)
    start = _start(align([taught[0][0]], [None]))
    weights = {name: torch.tensor(weight, requires_grad=True) for name, weight in start.items()}
    # Muon reaches a given loss in far fewer steps than Adam, but takes only matrices.
    matrices, biases = ([w for w in weights.values() if w.ndim == ndim] for ndim in (2, 1))
    optimisers = (
        torch.optim.Muon(matrices, RATE, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam(biases, RATE),
    )
    batches = [batch for _ in range(epochs) for batch in _batches(taught, random)]
    for step, batch in enumerate(batches):
        pairs, likenesses, relations = zip(*batch, strict=True)
        scores = logits(torch, weights, _blurred(align(pairs, likenesses)))
        cross_entropy(scores, torch.tensor(relations), label_smoothing=SMOOTHING).backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(step / WARM_UP, 1 - step / len(batches))
            optimiser.step()
            optimiser.zero_grad()
    return RouterModel(lexicon, {name: weight.detach().numpy() for name, weight in weights.items()})


def _start(batch: PairBatch[Floats]) -> dict[str, Floats]:
    shapes = {
        "meaning": (batch.vectors.shape[-1], MEANING),
        "word": (2 * MEANING + batch.marks.shape[-1], WIDTH),
        **{f"near{layer}": (4 * WIDTH, WIDTH) for layer in range(LAYERS)},
        **{f"whole{layer}": (WIDTH, WIDTH) for layer in range(LAYERS)},
        "pair": (6 * WIDTH + batch.overall.shape[-1], 2 * WIDTH),
        "verdict": (2 * WIDTH, len(Relation)),
    }
    weights = {}
    for name, (inputs, outputs) in shapes.items():
        # A word's vector has length 1, where other inputs have about that size each.
        scale = 0.7 if name == "meaning" else 0.7 / np.sqrt(inputs)
        weights[name] = (scale * torch.randn(inputs, outputs)).numpy()
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return weights


def _batches(taught: Sequence[Lesson], random: Random) -> Iterator[list[Lesson]]:
    """Deal batches of about one length, since padding costs as much as words."""

    def length(lesson: Lesson) -> float:
        return max(len(statement.tags) for statement in lesson[0]) + 2 * random.random()

    ordered = sorted(taught, key=length)
    starts = range(0, len(ordered), BATCH)
    return (ordered[start : start + BATCH] for start in random.sample(starts, len(starts)))


def _blurred(batch: PairBatch[Floats]) -> PairBatch[torch.Tensor]:
    vectors, *rest = (torch.from_numpy(getattr(batch, field.name)) for field in fields(batch))
    kept = torch.rand(*vectors.shape[:-1], 1) > WORD_DROPOUT
    noisy = vectors + NOISE * torch.randn_like(vectors) * (vectors != 0)
    return PairBatch(noisy * kept, *rest)
