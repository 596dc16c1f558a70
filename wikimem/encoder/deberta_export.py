"""Converts DeBERTa-v3, with the deltas of both jobs merged in, to one int8 ONNX graph."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import safe_open

from wikimem.encoder.deberta import DELTAS, EPSILON, HEADS, LONGEST, Job
from wikimem.encoder.model_cache import Prepared
from wikimem.encoder.model_folder import SAFETENSORS
from wikimem.encoder.onnx_export import GraphBuilder, model_of

_Floats = NDArray[np.float32]


def convert(source: Path, target: Prepared) -> None:
    """Write a graph from `input_ids` [1, n] and `is_router` to one job's logits.

    The router gives [1, relations], and the extractor [n, outputs]. They share the word table.
    """
    with safe_open(source / SAFETENSORS, "numpy") as tensors:
        model = _DebertaBuilder(tensors, {"layer_norm_eps": EPSILON}).build()
    onnx.save(model, target.graph, save_as_external_data=True, location=target.weights.name)


class _DebertaBuilder(GraphBuilder):
    def build(self) -> onnx.ModelProto:
        self._delta: dict[str, _Floats] = {}
        self._positions: dict[str, str] = {}
        count = self._op("Shape", "input_ids", start=1)
        states = self._normalise(
            self._op("Gather", self._words(), np.array(0)), "embeddings.LayerNorm"
        )
        # With n tokens, i - j runs from 1 - n to n - 1: the middle of the table of positions.
        self._used = (
            self._op("Sub", np.array([LONGEST]), count),
            self._op("Add", np.array([LONGEST - 1]), count),
        )
        places = self._op("Range", np.array(0), last := self._op("Squeeze", count), np.array(1))
        offsets = self._op("Sub", self._op("Unsqueeze", places, np.array([1])), places)
        offsets = self._op("Add", offsets, self._op("Sub", last, np.array(1)))
        self._offsets = self._op("Expand", offsets, np.array([HEADS, 1, 1]))
        branches = {
            "then_branch": self._branch(states, "router"),
            "else_branch": self._branch(states, "extractor"),
        }
        logits = self._op("If", "is_router", **branches)
        inputs = [
            helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "n"]),
            helper.make_tensor_value_info("is_router", TensorProto.BOOL, []),
        ]
        return model_of(
            helper.make_graph(self._nodes, "memory", inputs, [_output(logits)], self._constants)
        )

    def _branch(self, states: str, job: Job) -> onnx.GraphProto:
        with safe_open(DELTAS[job], "numpy") as file:
            depth = int(file.metadata()["layers"])
            self._delta = {key: file.get_tensor(key).astype(np.float32) for key in file.keys()}  # noqa: SIM118
        outer, self._nodes = self._nodes, []
        for layer in (f"encoder.layer.{number}" for number in range(depth)):
            states = self._feed_forward(self._attend(states, f"{layer}.attention"), layer)
        if job == "router":
            first = self._op("Gather", states, np.array([0]))
            states = self._op("Gelu", self._linear(first, "pooler.dense"))
        product = self._op("MatMul", states, self._delta["head.weight"].T)
        logits = self._op("Add", product, self._delta["head.bias"])
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(nodes, job, [], [_output(logits)])

    def _attend(self, states: str, name: str) -> str:
        """Score (q_i k_j + q_i K[i - j] + k_j Q[i - j]) / sqrt(3 d), as [heads, i, j]."""
        query, key, value = (f"{name}.self.{part}_proj" for part in ("query", "key", "value"))
        size = len(self._tensor(f"{query}.bias")) // HEADS
        mixed = self._op(
            "Reshape", self._linear(states, query, key, value), np.array([0, 3, HEADS, size])
        )
        mixed = self._op("Transpose", mixed, perm=[1, 2, 0, 3])
        q, k, v = (self._op("Gather", mixed, np.array(at)) for at in range(3))
        k = self._op("Transpose", k, perm=[0, 2, 1])
        keys = self._op("Transpose", self._projected_positions(key), perm=[0, 2, 1])
        to_position = self._op("GatherElements", self._op("MatMul", q, keys), self._offsets, axis=2)
        queries = self._op("MatMul", self._projected_positions(query), k)
        from_position = self._op("GatherElements", queries, self._offsets, axis=1)
        scores = self._op("Sum", self._op("MatMul", q, k), to_position, from_position)
        attention = self._op(
            "Softmax", self._op("Mul", scores, np.array((3 * size) ** -0.5, np.float32))
        )
        mixed = self._op("Transpose", self._op("MatMul", attention, v), perm=[1, 0, 2])
        update = self._linear(self._op("Flatten", mixed), f"{name}.output.dense")
        return self._add_and_normalise(update, states, f"{name}.output.LayerNorm")

    def _projected_positions(self, name: str) -> str:
        """Give [heads, 2n - 1, d]. The deltas leave these alone, so both jobs share them."""
        if name not in self._positions:
            table = self._tensor("encoder.rel_embeddings.weight")
            near = table[len(table) // 2 - LONGEST + 1 :][: 2 * LONGEST - 1]
            near = (near - near.mean(1, keepdims=True)) / np.sqrt(
                near.var(1, keepdims=True) + EPSILON
            )
            near = near * self._tensor("encoder.LayerNorm.weight") + self._tensor(
                "encoder.LayerNorm.bias"
            )
            projected = near @ super()._tensor(f"{name}.weight").T + self._tensor(f"{name}.bias")
            self._positions[name] = self._constant(
                projected.reshape(len(near), HEADS, -1).swapaxes(0, 1)
            )
        return self._op("Slice", self._positions[name], *self._used, np.array([1]))

    def _linear(self, states: str, *names: str) -> str:
        """Scale each token by its own peak. A few are so large that int8 would lose the others."""
        peaks = self._op("ReduceMax", self._op("Abs", states), axes=[1])
        integers, scales, bias = self._quantised(*names)
        product = self._op(
            "DynamicQuantizeMatMul", self._op("Div", states, peaks), integers, scales
        )
        return self._op("Add", self._op("Mul", product, peaks), bias)

    def _tensor(self, name: str) -> _Floats:
        layer, tensor = name.removesuffix(".weight"), super()._tensor(name)
        if f"{layer}.up" in self._delta:
            return tensor + self._delta[f"{layer}.up"] @ self._delta[f"{layer}.down"]
        return tensor


def _output(name: str) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])
