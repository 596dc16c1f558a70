"""Text to token ids, with a tokenizer that loads in milliseconds.

Loading XLM-R's 250,000 Unigram pieces into `tokenizers` costs 0.8 s and 250 MB. But Unigram can
only choose pieces that occur in the text. So the vocabulary stays on disk, sorted by hash, and
each text gets a tokenizer of its own few hundred pieces, which splits it as the whole would.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers
from xxhash import xxh3_64_intdigest

from wikimem.encoder.prepared import Prepared

# SentencePiece's default bound on a piece. A vocabulary with longer ones is loaded whole.
_LONGEST_PIECE = 16

Tokens = tuple[list[int], list[tuple[int, int]]]
"""Ids, and where each token starts and ends in the text."""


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


class Splitter:
    """Splits text into tokens, adding no special ones. Threads may share it."""

    def __init__(self, prepared: Prepared) -> None:
        self._tokenizer = Tokenizer.from_file(str(prepared.tokenizer))
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text.
        self._table: NDArray[np.uint64] | None = None
        if prepared.pieces.exists():
            self._table = np.asarray(np.load(prepared.pieces, mmap_mode="r"))

    def split(self, text: str) -> Tokens:
        """Give the ids and spans of the text's tokens."""
        if self._table is not None:
            return self._split_by_table(text, self._table)
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        return tokens.ids, tokens.offsets

    def _split_by_table(self, text: str, table: NDArray[np.uint64]) -> Tokens:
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


def _piece_table(
    vocabulary: list[tuple[str, float]], special: set[int], unknown: int
) -> NDArray[np.uint64]:
    """Lay out [hash, id, bits of the score] x pieces, sorted by hash, the unknown piece first."""
    ids = [unknown, *(index for index in range(len(vocabulary)) if index not in special)]
    keys = _hashes(vocabulary[index][0] for index in ids)
    scores = np.array([vocabulary[index][1] for index in ids], np.float64)
    # Unigram prices unknown text from its lowest score, so every small vocabulary must hold that.
    keys[0], scores[0] = 0, scores.min()
    table = np.stack([keys, np.array(ids, np.uint64), scores.view(np.uint64)])
    return np.ascontiguousarray(table[:, np.argsort(keys)])


def _hashes(pieces: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, pieces)), np.uint64)
