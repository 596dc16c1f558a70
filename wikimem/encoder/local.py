"""Tokenises text and runs a prepared model on ONNX Runtime.

Loading XLM-R's 250,000 Unigram pieces into `tokenizers` costs 0.8 s and 250 MB. But Unigram can
only choose pieces that occur in the text. So the vocabulary stays on disk, sorted by hash, and
each text gets a tokenizer of its own few hundred pieces, which splits it as the whole would.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers
from xxhash import xxh3_64_intdigest

from wikimem.encoder.encoding import Encoding, Role
from wikimem.encoder.model_cache import Manifest, Prepared

# SentencePiece's default bound on a piece. A vocabulary with longer ones is loaded whole.
_LONGEST_PIECE = 16

_Tokens = tuple[list[int], list[tuple[int, int]]]
"""Ids, and where each token starts and ends in the text."""

_FATAL_ONLY = 4  # Failures arrive as exceptions; the runtime's own log would repeat them.


class LocalEncoder:
    """An encoder that runs on this machine."""

    def __init__(self, prepared: Prepared) -> None:
        self._manifest = Manifest.read(prepared.manifest)
        self._tokeniser = Tokeniser(prepared)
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
        ids, spans = self._tokeniser.split(prefix + text.encode(errors="replace").decode())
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


class Network:
    """Runs a prepared ONNX graph, from token ids to token vectors."""

    def __init__(self, graph: Path) -> None:
        self._session = open_session(graph)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def run(self, ids: list[int]) -> NDArray[np.float32]:
        """Give [tokens, width] for one text. In a batch, shared int8 scales would change it."""
        row = np.array([ids], np.int64)
        values = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.zeros_like(row),
        }
        [states] = self._session.run(self._outputs, {name: values[name] for name in self._inputs})
        return np.asarray(states[0], np.float32)


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    """Load a graph that needs no optimising."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # It would keep a plan for every length of text.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def session_options() -> onnxruntime.SessionOptions:
    """Give options for a session that runs on the caller's thread and prints nothing."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    return options


class Tokeniser:
    """Splits text into tokens, adding no special ones. Threads may share it."""

    def __init__(self, prepared: Prepared) -> None:
        self._tokenizer = Tokenizer.from_file(str(prepared.tokenizer))
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text.
        self._table: NDArray[np.uint64] | None = None
        if prepared.pieces.exists():
            self._table = np.asarray(np.load(prepared.pieces, mmap_mode="r"))

    def split(self, text: str) -> _Tokens:
        """Give the ids and spans of the text's tokens."""
        if self._table is not None:
            return self._split_by_table(text, self._table)
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        return tokens.ids, tokens.offsets

    def _split_by_table(self, text: str, table: NDArray[np.uint64]) -> _Tokens:
        """Tokenise with a small Unigram model of only the pieces that occur in the text."""
        normalizer, pre_tokenizer = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        words = {word for word, _ in pre_tokenizer.pre_tokenize_str(normalizer.normalize_str(text))}
        substrings = list(
            {
                word[start:end]
                for word in words
                for start in range(len(word))
                for end in range(start + 1, min(start + _LONGEST_PIECE, len(word)) + 1)
            }
        )
        keys, ids, scores = table[0], table[1], table[2].view(np.float64)
        wanted = _hashes(substrings)
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        found = np.flatnonzero(keys[places] == wanted)
        rows = np.concatenate([[0], places[found]])
        # A space is in no word, so the unknown piece's name can never be matched.
        pieces = [" unknown", *(substrings[place] for place in found.tolist())]

        vocabulary = list(zip(pieces, scores[rows].tolist(), strict=True))
        tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=0, byte_fallback=False))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
        tokens = tokenizer.encode(text, add_special_tokens=False)
        return ids[rows[tokens.ids]].tolist(), tokens.offsets


def prepare_tokenizer(source: Path, target: Prepared, *, lower_case: bool) -> tuple[list[int], ...]:
    """Write the tokenizer, and return the special ids that go before and after a text."""
    tokenizer = Tokenizer.from_file(str(source / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if lower_case:
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    probe = tokenizer.encode("a")
    own = [place for place, sequence in enumerate(probe.sequence_ids) if sequence is not None]

    description = json.loads(tokenizer.to_str())
    model, added = description["model"], description["added_tokens"]
    if (
        model["type"] == "Unigram"
        and not model["byte_fallback"]
        and all(description[step] for step in ("normalizer", "pre_tokenizer"))
        and all(token["special"] for token in added)
        and all(len(piece) <= _LONGEST_PIECE for piece, _ in model["vocab"])
    ):
        special = {token["id"] for token in added}
        np.save(target.pieces, _piece_table(model["vocab"], special, model["unk_id"]))
        model |= {"vocab": [model["vocab"][model["unk_id"]]], "unk_id": 0}
        description |= {"added_tokens": [], "post_processor": None}
    target.tokenizer.write_text(json.dumps(description), encoding="utf-8")
    return probe.ids[: own[0]], probe.ids[own[-1] + 1 :]


def _piece_table(
    vocabulary: list[tuple[str, float]], special: set[int], unknown: int
) -> NDArray[np.uint64]:
    """Build a [3, pieces] table of hash, id and score bits, sorted by hash with "unknown" first."""
    ids = [unknown, *(index for index in range(len(vocabulary)) if index not in special)]
    keys = _hashes(vocabulary[index][0] for index in ids)
    scores = np.array([vocabulary[index][1] for index in ids], np.float64)
    # Unigram scores unknown text by its lowest score, so every small vocabulary must hold that.
    keys[0], scores[0] = 0, scores.min()
    table = np.stack([keys, np.array(ids, np.uint64), scores.view(np.uint64)])
    return np.ascontiguousarray(table[:, np.argsort(keys)])


def _hashes(pieces: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, pieces)), np.uint64)
