"""Reads the settings of a published model: a folder in the layout of sentence-transformers."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wikimem.encoder.model_cache import Pooling, Usage

SAFETENSORS = "model.safetensors"
ONNX_FILES = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)
SETTINGS_FILES = (
    "config.json",
    "modules.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
    "tokenizer.json",
)
_CONVERTIBLE = ("bert", "roberta", "xlm-roberta", "mpnet")

# Attention's cost grows with the square of the length, so longer texts go in windows.
_LONGEST = 512
# Exports to ONNX leave out the file that states the length the model was trained for.
_TRAINED_LENGTHS = {"all-MiniLM-L6-v2": 256, "paraphrase-multilingual-MiniLM-L12-v2": 128}
_BGE_QUESTION = "Represent this sentence for searching relevant passages: "
# These families state their prefixes in prose only.
_PREFIXES = (
    (re.compile(r"\be5-(small|base|large)(?!.*instruct)"), "query: ", "passage: "),
    (re.compile(r"\bbge-(small|base|large)-en"), _BGE_QUESTION, ""),
    (re.compile(r"\bbge-(small|base|large)-zh"), "为这个句子生成表示以用于检索相关文章：", ""),
    (re.compile(r"\bnomic-embed-text"), "search_query: ", "search_document: "),
)
_POOLINGS: dict[str, Pooling] = {
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # The same direction, and vectors are normalised.
    "cls": "cls",
    "cls_token": "cls",
    "max": "max",
    "max_tokens": "max",
}


class UnsupportedModelError(Exception):
    """Why a model cannot be used. `prepare` adds its name and the next step."""


def choose_weights(folder: Path, has: Callable[[str], bool]) -> str:
    """Name the file to build from, given the settings in `folder` and which files exist."""
    for needed in ("config.json", "tokenizer.json"):
        if not has(needed):
            raise UnsupportedModelError(f"it has no {needed}")
    for module in read_json(folder, "modules.json"):
        step = module["type"].rpartition(".")[2]
        if step not in {"Transformer", "Pooling", "Normalize"}:
            raise UnsupportedModelError(f"its {step} module is not supported")
    config = read_json(folder, "config.json")
    if any(kind.endswith("Classification") for kind in config.get("architectures") or ()):
        raise UnsupportedModelError("it is a classifier or a reranker")
    convertible = (
        config.get("model_type") in _CONVERTIBLE
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
    for name in (SAFETENSORS, *ONNX_FILES) if convertible else ONNX_FILES:
        if has(name):
            return name
    if convertible:
        raise UnsupportedModelError(f"it has neither {SAFETENSORS} nor an ONNX file")
    raise UnsupportedModelError(f"it is a {config.get('model_type')} model with no ONNX file")


def read_usage(folder: Path, name: str) -> Usage:
    """Read how the model is to be used, with the defaults of sentence-transformers."""
    config = read_json(folder, "config.json")
    sentence = read_json(folder, "sentence_bert_config.json")
    pooling = read_json(folder, "1_Pooling/config.json")
    prompts = read_json(folder, "config_sentence_transformers.json").get("prompts") or {}
    origin = config.get("_name_or_path", "")

    length = (
        sentence.get("max_seq_length")
        or _TRAINED_LENGTHS.get(origin.rpartition("/")[2])
        or read_json(folder, "tokenizer_config.json").get("model_max_length", _LONGEST)
    )
    positions = config.get("max_position_embeddings", _LONGEST) - first_position(config)
    stated = (prompts.get("query", ""), prompts.get("document") or prompts.get("passage", ""))
    question, passage = stated if any(stated) else prefixes(f"{name} {origin}")
    return Usage(
        length=int(min(length, positions, _LONGEST)),
        pooling=_pooling(pooling),
        pools_prefix=pooling.get("include_prompt", True),
        lower_case=sentence.get("do_lower_case", False),
        question_prefix=question,
        passage_prefix=passage,
    )


def prefixes(name: str) -> tuple[str, str]:
    """Give the question and passage prefixes that a model's name implies."""
    for family, question, passage in _PREFIXES:
        if family.search(name.lower()):
            return question, passage
    return "", ""


def first_position(config: Any) -> int:
    """Give the first token's row in the position table. RoBERTa and MPNet skip the padding row."""
    if config.get("model_type") in {"roberta", "xlm-roberta", "mpnet"}:
        return int(config.get("pad_token_id", 1)) + 1
    return 0


def read_json(folder: Path, name: str) -> Any:
    """Read one of the model's JSON files, or give an empty dict if it is absent."""
    path = folder / name
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _pooling(config: Any) -> Pooling:
    flag = "pooling_mode_"
    stated = config.get("pooling_mode") or [
        key.removeprefix(flag) for key, on in config.items() if on and key.startswith(flag)
    ]
    mode = stated if isinstance(stated, str) else "+".join(stated) or "mean"
    if mode not in _POOLINGS:
        raise UnsupportedModelError(f"its {mode} pooling is not supported")
    return _POOLINGS[mode]
