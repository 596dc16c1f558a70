"""The ranker in NumPy, for asking. `model/torch_ranker.py` is its twin in torch, for training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from wikimem.retrieve.arrays import Floats, run_starts
from wikimem.retrieve.features import Inputs
from wikimem.store.feature_names import FROM_LINKS, NODE_FEATURES

PRIOR = 2.0
"""The network corrects hybrid search, whose score is weighted by this."""

SHARPNESS = 6.0
"""How strongly a unit of the question prefers the passages that cover it."""

BY_ITSELF = np.array([name not in FROM_LINKS for name in NODE_FEATURES], np.float32)
"""The mask of the features that say nothing of the links to a page."""


@dataclass(frozen=True, slots=True)
class Ranking:
    """The ranker's output. Scores are log-odds."""

    scores: Floats
    """[nodes]"""
    attention: Floats
    """[edges]: alpha, averaged over heads and layers."""


class Ranker:
    """The forward pass, over weights named as in the torch module."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._w = {
            name: np.ascontiguousarray(value.T) if name.endswith(".weight") else value
            for name, value in weights.items()
        }
        self._layers = sum(name.endswith(".w_a") for name in weights)

    def __call__(self, inputs: Inputs) -> Ranking:
        """Score one question's graph."""
        prior = PRIOR * (inputs.nodes[:, 0] + inputs.nodes[:, 1])
        h = self._mlp("nodes", inputs.nodes)
        # Sorted by target, the edges of a node are one run. Every node has at least its self-loop.
        order = inputs.target.argsort(kind="stable")
        e = _relu(self._mlp("edges", inputs.edges[order]))
        source, target = inputs.source[order], inputs.target[order]
        starts = run_starts(target)
        attention, chain = np.zeros(len(order), np.float32), inputs.covered
        for layer in range(self._layers):
            name = f"blocks.{layer}"
            h = h + self._survey(name, h, prior, inputs)

            w_a = self._w[f"{name}.layer.w_a"]
            by_head = (len(order), *w_a.shape)
            e_r, keys = self._linear(f"{name}.e_r", e), self._linear(f"{name}.layer.w_r", h)
            gap = keys.take(source, axis=0) + e_r - keys.take(target, axis=0)
            pi = np.einsum("ehw,hw->eh", np.tanh(gap).reshape(by_head), w_a)
            alpha = np.exp(pi - np.maximum.reduceat(pi, starts).take(target, axis=0))
            alpha /= np.add.reduceat(alpha, starts).take(target, axis=0)
            values = self._linear(f"{name}.layer.w_v", h).take(source, axis=0) + e_r
            m = np.add.reduceat(alpha.repeat(w_a.shape[1], axis=1) * values, starts)
            update = _leaky_relu(self._linear(f"{name}.layer.w_1", h + m))
            update += _leaky_relu(self._linear(f"{name}.layer.w_2", h * m))

            heard = np.add.reduceat(alpha[:, :1] * chain.take(source, axis=0), starts)
            chain = np.maximum(inputs.covered, heard)
            reach = np.hstack([chain @ inputs.unit_weights, (chain - heard) @ inputs.unit_weights])

            h = self._norm(f"{name}.norm", h + update + self._linear(f"{name}.reach", 3 * reach))
            attention[order] += alpha.mean(1) / self._layers
        return Ranking(self._mlp("output", h)[:, 0] + prior, attention)

    def without_edges(self, inputs: Inputs) -> Floats:
        """Give what the passages would score if nothing joined them, or linked to their pages."""
        loops = slice(-len(inputs.nodes), None)
        apart = replace(
            inputs,
            nodes=inputs.nodes * BY_ITSELF,
            edges=inputs.edges[loops],
            source=inputs.source[loops],
            target=inputs.target[loops],
        )
        return self(apart).scores

    def _survey(self, name: str, h: Floats, prior: Floats, inputs: Inputs) -> Floats:
        """Tell each node of the whole: a pooled state, and how it stands against the others."""
        standing = self._linear(f"{name}.standing", h) + prior[:, None]
        pooled = _softmax(standing[:, 0]) @ h
        claims = _softmax(standing[:, 1:] + SHARPNESS * inputs.covered) * inputs.covered
        shares = np.concatenate([claims @ inputs.unit_weights, _softmax(standing)], axis=1)
        rivalry = np.log(shares + 1e-3) / 4 + 1
        return self._linear(f"{name}.rivalry", rivalry) + self._linear(f"{name}.pooled", pooled)

    def _linear(self, name: str, x: Floats) -> Floats:
        y = x @ self._w[f"{name}.weight"]
        if (bias := self._w.get(f"{name}.bias")) is not None:
            y += bias
        return y

    def _mlp(self, name: str, x: Floats) -> Floats:
        return self._linear(f"{name}.2", _relu(self._linear(f"{name}.0", x)))

    def _norm(self, name: str, x: Floats) -> Floats:
        x = x - x.mean(1, keepdims=True)
        x /= np.sqrt((x * x).mean(1, keepdims=True) + 1e-5)
        return np.asarray(x * self._w[f"{name}.weight"] + self._w[f"{name}.bias"], np.float32)


def _relu(x: Floats) -> Floats:
    return np.maximum(x, 0)


def _leaky_relu(x: Floats) -> Floats:
    return np.asarray(np.maximum(x, 0.01 * x), np.float32)


def _softmax(x: Floats) -> Floats:
    weights = np.exp(x - x.max(0))
    shares: Floats = weights / weights.sum(0)
    return shares
