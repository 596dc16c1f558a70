"""From safetensors to an ONNX graph that is int8 wherever the model can bear it, without torch."""

from pathlib import Path

import numpy as np
import onnx
from safetensors import safe_open

from wikimem.encoder.local import Network
from wikimem.encoder.prepared import Prepared
from wikimem.encoder.source import SAFETENSORS, settings
from wikimem.encoder.transformer import Floats, Transformer

# Patterns for the layers that stay float: none, the last of each block, all. Some models have
# activations there so large that int8 rounds the rest away: all-mpnet-base-v2 falls to 0.91.
_FLOAT_LAYERS = ("", "*[0-9].output.dense", "*")
_FAITHFUL = 0.98


def convert(source: Path, target: Prepared, length: int, probes: list[list[int]]) -> None:
    """Write a graph from `input_ids` [1, n] to token vectors [1, n, width], for n <= `length`.

    As much of it is int8 as leaves the vectors of the `probes`, which are token ids, in place.
    """
    with safe_open(source / SAFETENSORS, "numpy") as tensors:
        transformer = Transformer(tensors, settings(source, "config.json"), length)

        def write_and_run(float_layers: str) -> Floats:
            target.weights.unlink(missing_ok=True)  # Saving would append to it.
            model = transformer.build(float_layers)
            onnx.save(model, target.graph, save_as_external_data=True, location=target.weights.name)
            network = Network(target.graph)
            means = np.array([network.run(ids).mean(axis=0) for ids in probes])
            return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

        exact = write_and_run(_FLOAT_LAYERS[-1])
        for float_layers in _FLOAT_LAYERS:
            if (write_and_run(float_layers) * exact).sum(axis=1).mean() >= _FAITHFUL:
                break
