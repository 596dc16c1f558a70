"""Running a prepared model on ONNX Runtime."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from wikimem.encoder.encoding import Encoding, Role
from wikimem.encoder.prepared import Manifest, Prepared
from wikimem.encoder.tokens import Splitter

_FATAL_ONLY = 4  # Failures arrive as exceptions; the runtime's own log would repeat them.


def session_options() -> onnxruntime.SessionOptions:
    """Give options for a session that runs on the caller's thread and prints nothing."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return options


class Network:
    """A prepared graph, from token ids to token vectors."""

    def __init__(self, graph: Path) -> None:
        options = session_options()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # It would keep a plan for every length of text.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def run(self, ids: list[int]) -> NDArray[np.float32]:
        """Give [tokens, width]. One text a call: int8 scales would let batch mates change it."""
        row = np.array([ids], np.int64)
        values = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.zeros_like(row),
        }
        [states] = self._session.run(self._outputs, {name: values[name] for name in self._inputs})
        return np.asarray(states[0], np.float32)


class LocalEncoder:
    """An encoder that runs on this machine."""

    def __init__(self, prepared: Prepared) -> None:
        self._manifest = Manifest.read(prepared.manifest)
        self._splitter = Splitter(prepared)
        self._network = Network(prepared.graph)

    @property
    def identity(self) -> str:
        """The model's name, and a digest of its weights and of how it is used."""
        return self._manifest.identity

    @property
    def width(self) -> int:
        """The number of dimensions."""
        return self._manifest.width

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        """Encode on the calling thread. Several threads may call this at once."""
        usage = self._manifest.usage
        prefix = usage.question_prefix if role == "question" else usage.passage_prefix
        return [self._encode(prefix, text) for text in texts]

    def _encode(self, prefix: str, text: str) -> Encoding:
        # Undecodable bytes in an argument arrive as lone surrogates, which the tokenizer refuses.
        ids, spans = self._splitter.split(prefix + text.encode(errors="replace").decode())
        opening, closing = self._manifest.opening, self._manifest.closing
        if prefix:
            shift = len(prefix)
            lead = sum(end <= shift for _, end in spans)
            opening, ids = opening + ids[:lead], ids[lead:]
            spans = [(max(start - shift, 0), end - shift) for start, end in spans[lead:]]

        room = self._manifest.usage.length - len(opening) - len(closing)
        windows = max(1, -(-len(ids) // room))
        cuts = [len(ids) * window // windows for window in range(windows + 1)]
        vector, tokens = np.zeros(self.width, np.float32), []
        for start, end in pairwise(cuts):
            states = self._network.run(opening + ids[start:end] + closing)
            vector += len(states) * self._pool(states, len(opening) if prefix else 0)
            tokens.append(states[len(opening) :][: end - start])
        vector /= np.linalg.norm(vector)
        return Encoding(vector, np.concatenate(tokens), spans)

    def _pool(self, states: NDArray[np.float32], prefix_end: int) -> NDArray[np.float32]:
        usage = self._manifest.usage
        if usage.pooling == "cls":
            states = states[:1]
        elif not usage.pools_prefix:
            states = states[prefix_end:]
        return np.asarray(states.max(axis=0) if usage.pooling == "max" else states.mean(axis=0))
