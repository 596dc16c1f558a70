"""Converts BERT, RoBERTa and MPNet from safetensors to an int8 ONNX graph, without torch."""

import itertools
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from wikimem.encoder.local import Network
from wikimem.encoder.model_cache import Prepared
from wikimem.encoder.model_folder import (
    SAFETENSORS,
    UnsupportedModelError,
    first_position,
    read_json,
)

# Without VNNI, x86 adds two u8 x s8 products in 16 bits and saturates. 2 * 255 * 64 still fits,
# so weights within 64 give the same sums on every processor, for 0.001 of cosine.
_WEIGHT_LIMIT = 64
# The embedding table is only looked up, so it can use the whole byte.
_TABLE_LIMIT = 127
_TABLE_ROWS_AT_ONCE = 8192
_FUSED = "com.microsoft"
_FUSED_OPS = {"DynamicQuantizeMatMul", "Gelu", "MultiHeadAttention"}
_WORDS = "embeddings.word_embeddings.weight"
_BERT = ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET = ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_MPNET_BUCKETS = 32  # Of relative position, half for each direction.
_MPNET_EXACT = 8  # Shorter distances have a bucket each.
_MPNET_FAR = 128  # Up to here, buckets widen logarithmically.

_Floats = NDArray[np.float32]

# Patterns for the layers that stay float: none, the last of each block, all. Some models have
# activations there so large that int8 rounds the rest away: all-mpnet-base-v2 falls to 0.91.
_FLOAT_LAYERS = ("", "*[0-9].output.dense", "*")
_MIN_COSINE = 0.98  # The mean, over the probes, between the quantised and the float vectors.


def convert(source: Path, target: Prepared, length: int, probes: list[list[int]]) -> None:
    """Write a graph from `input_ids` [1, n] to token vectors [1, n, width], for n <= `length`.

    Layers are quantised to int8 as far as the vectors of the `probes` (lists of token ids) stay
    close to those of the float model.
    """
    with safe_open(source / SAFETENSORS, "numpy") as tensors:
        builder = _BertBuilder(tensors, read_json(source, "config.json"), length)

        def write_and_run(float_layers: str) -> _Floats:
            target.weights.unlink(missing_ok=True)  # Saving would append to it.
            model = builder.build(float_layers)
            onnx.save(model, target.graph, save_as_external_data=True, location=target.weights.name)
            network = Network(target.graph)
            means = np.array([network.run(ids).mean(axis=0) for ids in probes])
            return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

        exact = write_and_run(_FLOAT_LAYERS[-1])
        for float_layers in _FLOAT_LAYERS:
            if (write_and_run(float_layers) * exact).sum(axis=1).mean() >= _MIN_COSINE:
                break


class GraphBuilder:
    """The parts of a transformer in ONNX. Methods take and return the names of values."""

    def __init__(self, tensors: Any, config: Any) -> None:
        self._tensors, self._config, self._numbers = tensors, config, itertools.count()
        self._float_layers = ""
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        # A model saved with a head has its body under a prefix, and old ones say gamma and beta.
        keys = tensors.keys()
        prefix = next((key.removesuffix(_WORDS) for key in keys if key.endswith(_WORDS)), "")
        self._keys: dict[str, str] = {
            key.removeprefix(prefix).replace(".gamma", ".weight").replace(".beta", ".bias"): key
            for key in keys
        }

    @cached_property
    def _table(self) -> tuple[NDArray[np.int8], _Floats]:
        """The word embeddings, a part at a time: a multilingual table is 400 MB as floats."""
        rows = self._tensors.get_slice(self._key(_WORDS))
        count = rows.get_shape()[0]
        cuts = itertools.pairwise([*range(0, count, _TABLE_ROWS_AT_ONCE), count])
        parts = [
            _quantise_rows(np.array(rows[start:end], np.float32), _TABLE_LIMIT)
            for start, end in cuts
        ]
        integers, scales = zip(*parts, strict=True)
        return np.concatenate(integers), np.concatenate(scales)

    def _words(self) -> str:
        table, scales = self._table
        rows = self._op("Cast", self._op("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        return self._op("Mul", rows, self._op("Gather", scales[:, None], "input_ids"))

    def _feed_forward(self, states: str, name: str) -> str:
        hidden = self._op("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        update = self._linear(hidden, f"{name}.output.dense")
        return self._add_and_normalise(update, states, f"{name}.output.LayerNorm")

    def _linear(self, states: str, *names: str) -> str:
        """Apply several layers to one input as a single product."""
        if fnmatchcase(names[0], self._float_layers):
            product = self._op("MatMul", states, self._stacked(names, "weight").T)
            return self._op("Add", product, self._stacked(names, "bias"))
        integers, scales, bias = self._quantised(*names)
        return self._op("DynamicQuantizeMatMul", states, integers, scales, "", bias)

    def _quantised(self, *names: str) -> tuple[NDArray[np.int8], _Floats, _Floats]:
        integers, scales = _quantise_rows(self._stacked(names, "weight"), _WEIGHT_LIMIT)
        return integers.T, scales, self._stacked(names, "bias")

    def _stacked(self, names: tuple[str, ...], part: str) -> _Floats:
        return np.concatenate([self._tensor(f"{name}.{part}") for name in names])

    def _add_and_normalise(self, update: str, states: str, name: str) -> str:
        # On a CPU these two are faster than the fused SkipLayerNormalization.
        return self._normalise(self._op("Add", update, states), name)

    def _normalise(self, states: str, name: str) -> str:
        return self._op(
            "LayerNormalization",
            states,
            self._tensor(f"{name}.weight"),
            self._tensor(f"{name}.bias"),
            epsilon=float(self._config.get("layer_norm_eps", 1e-12)),
        )

    def _tensor(self, name: str) -> _Floats:
        return np.asarray(self._tensors.get_tensor(self._key(name)), np.float32)

    def _key(self, name: str) -> str:
        if name not in self._keys:
            raise UnsupportedModelError(f"its weights lack {name}")
        return self._keys[name]

    def _op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}:{next(self._numbers)}"
        domain = _FUSED if kind in _FUSED_OPS else None
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant:{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name


class _BertBuilder(GraphBuilder):
    def __init__(self, tensors: Any, config: Any, length: int) -> None:
        super().__init__(tensors, config)
        self._length = length

    def build(self, float_layers: str) -> onnx.ModelProto:
        """Make the graph, in int8 but for the linear layers whose names match `float_layers`."""
        self._float_layers, self._nodes, self._constants = float_layers, [], []
        count = self._op("Shape", "input_ids", start=1)
        states = self._embed(count)
        bias = self._relative_bias(count) if self._config["model_type"] == "mpnet" else None
        for layer in range(self._config["num_hidden_layers"]):
            states = self._attend(states, f"encoder.layer.{layer}.attention", bias)
            states = self._feed_forward(states, f"encoder.layer.{layer}")
        shape: list[int | str] = [1, "n", self._config["hidden_size"]]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("input_ids", TensorProto.INT64, shape[:2])],
            [helper.make_tensor_value_info(states, TensorProto.FLOAT, shape)],
            self._constants,
        )
        return model_of(graph)

    def _embed(self, count: str) -> str:
        first = first_position(self._config)
        positions = self._tensor("embeddings.position_embeddings.weight")[first:][: self._length]
        if (types := "embeddings.token_type_embeddings.weight") in self._keys:
            positions += self._tensor(types)[0]
        used = self._op("Slice", positions, np.array([0], np.int64), count)
        return self._add_and_normalise(self._words(), used, "embeddings.LayerNorm")

    def _relative_bias(self, count: str) -> str:
        """MPNet adds to each attention score a number for the distance: [1, heads, n, n]."""
        offsets = np.arange(self._length) - np.arange(self._length)[:, None]
        distances, side = np.abs(offsets), _MPNET_BUCKETS // 2
        spread = np.log2(np.maximum(distances, 1) / _MPNET_EXACT) / np.log2(
            _MPNET_FAR / _MPNET_EXACT
        )
        far = np.minimum(_MPNET_EXACT + (spread * (side - _MPNET_EXACT)).astype(int), side - 1)
        buckets = np.where(distances < _MPNET_EXACT, distances, far) + side * (offsets > 0)
        corner = self._op("Concat", count, count, axis=0)
        used = self._op("Slice", buckets.astype(np.int32), np.array([0, 0], np.int64), corner)
        table = self._tensor("encoder.relative_attention_bias.weight")
        return self._op("Gather", table.T[None], used, axis=2)

    def _attend(self, states: str, name: str, bias: str | None) -> str:
        *inputs, output, norm = (f"{name}.{part}" for part in (_MPNET if bias else _BERT))
        thirds = [f"{name}:{part}" for part in "qkv"]
        self._nodes.append(
            helper.make_node("Split", [self._linear(states, *inputs)], thirds, axis=2)
        )
        optional = ("", "", bias) if bias else ()
        heads = self._config["num_attention_heads"]
        mixed = self._op("MultiHeadAttention", *thirds, *optional, num_heads=heads)
        return self._add_and_normalise(self._linear(mixed, output), states, norm)


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    """Wrap a graph, with the sets of operators that it may use."""
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)


def _quantise_rows(rows: _Floats, limit: int) -> tuple[NDArray[np.int8], _Floats]:
    """Round each row to integers within `limit`, and give its scale. Overwrites `rows`."""
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    scales = np.where(peaks > 0, peaks / limit, 1).astype(np.float32)
    rows /= scales[:, None]
    return np.rint(rows, out=rows).astype(np.int8), scales
