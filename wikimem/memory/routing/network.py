"""The router's network, written once for NumPy arrays and for the tensors that train it."""

from collections.abc import Mapping
from enum import IntEnum
from types import ModuleType
from typing import Any

from wikimem.memory.routing.inputs import Batch

LAYERS = 3


class Relation(IntEnum):
    """How a new text stands to one known fact."""

    SAME = 0
    """The fact says all that the text says."""
    CHANGED = 1
    """The two cannot hold at once."""
    RIVAL = 2
    """They may clash, or clash only in part, and the words do not tell."""
    APART = 3
    """Both hold, and the text adds something."""


def logits(xp: ModuleType, weights: Mapping[str, Any], batch: Batch[Any]) -> Any:
    """Give [pairs, relations]. `xp` is the library that the arrays are from."""

    def dense(name: str, *parts: Any) -> Any:
        return xp.concatenate(parts, axis=-1) @ weights[name] + weights[f"{name}.bias"]

    def relu(x: Any) -> Any:
        return x.clip(0, None)

    def partner(x: Any) -> Any:
        return batch.links @ x[:, [1, 0]]

    present, differs = batch.marks[..., :1], batch.marks[..., 1:2]
    meaning = xp.tanh(dense("meaning", batch.vectors))
    states = relu(dense("word", meaning, meaning * partner(meaning), batch.marks)) * present
    edge = xp.zeros_like(states[:, :, :1])
    for layer in range(LAYERS):  # states: [pairs, 2, words, width]
        before = xp.concatenate([edge, states[:, :, :-1]], axis=2)
        after = xp.concatenate([states[:, :, 1:], edge], axis=2)
        near = dense(f"near{layer}", before, states, after, partner(states))
        whole = dense(f"whole{layer}", xp.amax(states, axis=2, keepdims=True))
        states = (states + relu(near + whole)) * present
    pooled = xp.concatenate([xp.amax(states * mask, axis=2) for mask in (present, differs)], axis=2)
    text, fact = pooled[:, 0], pooled[:, 1]
    return dense("verdict", relu(dense("pair", text, fact, abs(text - fact), batch.overall)))
