"""Makes the router's lexicon: the multilingual encoder's vector of each common word, cut down."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

from pretraining.router.values import lines
from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import load_encoder
from wikimem.memory.router.classifier import Floats
from wikimem.memory.router.word_features import LONGEST_PIECE, Lexicon
from wikimem.text.scripts import HAN
from wikimem.text.words import stem

WORDS_PER_LANGUAGE, WIDTH = 9000, 96
_HAN = re.compile(f"[{HAN}]{{1,{LONGEST_PIECE}}}")


def distil() -> Lexicon:
    """Encode each word alone, and keep the directions in which words differ most."""
    groups = [group.split() for line in lines("synonyms.txt") for group in line.split(", ")]
    listed = [word for group in groups for word in group]
    english = _english() | {stem(word): word for word in reversed(listed) if word.isascii()}
    chinese = list(dict.fromkeys(_chinese() + [word for word in listed if not word.isascii()]))
    vectors = np.concatenate([_centred(list(english.values())), _centred(chinese)])
    rows = _merged(dict(zip([*english, *chinese], vectors, strict=True)), groups)
    vectors = np.array(list(rows.values()))
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    vectors = vectors @ axes[:, : -WIDTH - 1 : -1]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    scaled = np.rint(vectors * (127 / np.abs(vectors).max()))
    return Lexicon(list(rows), scaled.astype(np.int8))


def _merged(rows: dict[str, Floats], groups: list[list[str]]) -> dict[str, Floats]:
    """Give each group of synonyms one row. A stem that two groups list is a KeyError."""
    for group in groups:
        keys = dict.fromkeys(map(stem, group))
        rows[" ".join(keys)] = np.mean([rows.pop(key) for key in keys], axis=0)
    return rows


def _centred(words: Sequence[str]) -> Floats:
    """Take away what all words of a language share, which brings translations together."""
    encoder = load_encoder(MULTILINGUAL, fetch=True)
    vectors = np.array([encoding.vector for encoding in encoder.encode(words, "passage")])
    return vectors - vectors.mean(axis=0)


def _english() -> dict[str, str]:
    """Give the commonest stems, each with its commonest word. The vocabulary is in that order."""
    stems: dict[str, str] = {}
    for word in _vocabulary(ENGLISH):
        if word.isascii() and word.isalpha() and len(stems) < WORDS_PER_LANGUAGE:
            stems.setdefault(stem(word), word)
    return stems


def _chinese() -> list[str]:
    pieces = sorted(_vocabulary(MULTILINGUAL), key=lambda entry: -entry[1])
    # GB 2312 holds the simplified characters, which leaves more room for whole words.
    simplified = (piece for piece, _ in pieces if b"?" not in piece.encode("gb2312", "replace"))
    return list(filter(_HAN.fullmatch, simplified))[:WORDS_PER_LANGUAGE]


def _vocabulary(model: str) -> list:
    file = hf_hub_download(f"sentence-transformers/{model}", "tokenizer.json")
    return list(json.loads(Path(file).read_bytes())["model"]["vocab"])
