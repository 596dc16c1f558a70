"""The router's classifier: the probability of each relation between a new text and a known fact.

It aligns the words of the two, and runs a small network over the alignment.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from wikimem.encoder.encoding import Encoder
from wikimem.errors import EncoderUnavailableError
from wikimem.memory.router.similarity import Similarity
from wikimem.memory.router.word_features import (
    Lexicon,
    ParsedStatement,
    parse_statement,
    split_words,
)
from wikimem.progress import log
from wikimem.store.layout import write_atomically
from wikimem.text.numbers import HAN_DIGITS

Array = TypeVar("Array")
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Pair = tuple[ParsedStatement, ParsedStatement]
"""A new text and a known fact."""

LAYERS = 3

SHIPPED = Path(__file__).parents[2] / "shipped" / "router.safetensors"
FORMAT = "wikimem-router"
VERSION = 1

_MAX_WORDS = 64
"""The network was trained on sentences. Of a longer text it could miss the part that matters."""
_CACHED_TEXTS = 4096
_GENERATIONS = re.compile(rf"(?<=[a-z] )(?:[IVX]{{2,}}|[JS]r)\b|[{HAN_DIGITS}十]世(?![纪界])")
"""Otto II is not Otto, though to the network the shorter name only says less."""
_RESERVATION = re.compile(
    r"\bprefer\w* (?!to ).+? (?:to|over) |\b(?:instead of|rather than|rarely|seldom|hardly)\b"
    r"|比起|而不是|很少"
)
"""With one of these, a text can hold every word of a fact and still say the opposite."""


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


@dataclass(frozen=True, slots=True)
class PairBatch(Generic[Array]):
    """Pairs, padded to one length. Axis 1 is the text, then the fact."""

    vectors: Array
    """[pairs, 2, words, width]"""
    marks: Array
    """[pairs, 2, words, marks]. Mark 0 is 1 for a word, and mark 1 for content that differs."""
    links: Array
    """[pairs, 2, words, words]: 1 from each word to the most like word of the other statement."""
    overall: Array
    """[pairs, inputs]"""


@dataclass(frozen=True, slots=True)
class RouterModel:
    """The lexicon and the network's weights."""

    lexicon: Lexicon
    weights: Mapping[str, Floats]

    def save(self, path: Path) -> None:
        """Write one safetensors file."""
        keys = np.frombuffer("\n".join(self.lexicon.keys).encode(), np.uint8)
        halved = {name: weight.astype(np.float16) for name, weight in self.weights.items()}
        vectors = np.ascontiguousarray(self.lexicon.vectors)
        tensors: dict[str, NDArray[Any]] = {"keys": keys, "vectors": vectors, **halved}
        write_atomically(path, save(tensors, {"format": FORMAT, "version": str(VERSION)}))


@cache
def load_model(path: Path = SHIPPED) -> RouterModel:
    """Read a model, by default the one in the wheel."""
    tensors = load_file(path)
    lexicon = Lexicon(tensors.pop("keys").tobytes().decode().split("\n"), tensors.pop("vectors"))
    return RouterModel(
        lexicon, {name: weight.astype(np.float32) for name, weight in tensors.items()}
    )


class Classifier:
    """Runs a model over pairs of texts."""

    def __init__(self, model: RouterModel, encoder: Encoder | None) -> None:
        self._weights = model.weights
        self._similarity = None if encoder is None else Similarity(encoder)
        self._split = lru_cache(_CACHED_TEXTS)(split_words)
        self._read = lru_cache(_CACHED_TEXTS)(
            lambda text: parse_statement(self._split(text), model.lexicon)
        )

    def is_copy(self, text: str, fact: str) -> bool:
        """Tell whether two texts differ only in case, punctuation and the spelling of numbers."""
        said, known = ([word.text for word in self._split(own)] for own in (text, fact))
        return said == known if said else text == fact

    def chances(self, text: str, facts: Sequence[str]) -> Floats:
        """Give [facts, relations]. A text that is too long to classify is a copy, or else apart."""
        relations = [Relation.SAME if self.is_copy(text, f) else Relation.APART for f in facts]
        chances = np.eye(len(Relation), dtype=np.float32)[relations]
        places = [
            at
            for at, fact in enumerate(facts)
            if relations[at] == Relation.APART
            and all(0 < len(self._split(own)) <= _MAX_WORDS for own in (text, fact))
        ]
        if places:
            chances[places] = self._infer(text, [facts[at] for at in places])
        return chances

    def _infer(self, text: str, facts: Sequence[str]) -> Floats:
        said, known = self._read(text), [self._read(fact) for fact in facts]
        similarities = self._similarities(
            text, facts, [said.is_chinese + f.is_chinese for f in known]
        )
        scores = logits(np, self._weights, align([(said, fact) for fact in known], similarities))
        odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        for fact, own, row in zip(known, facts, odds, strict=True):
            # Across languages the lexicon cannot tell a translated name from a like one.
            is_sure = said.is_chinese == fact.is_chinese and may_repeat(said, fact)
            if not (is_sure and _is_qualified_alike(text, own)):
                row[Relation.RIVAL] += row[Relation.SAME]
                row[Relation.SAME] = 0
            row /= row.sum()
        return odds

    def _similarities(
        self, text: str, facts: Sequence[str], chinese: list[int]
    ) -> list[float | None]:
        if self._similarity:
            try:
                return self._similarity.of(text, facts, chinese)
            except EncoderUnavailableError as error:
                log.warning("%s The router decides without the encoder.", error)
                self._similarity = None
        return [None] * len(facts)


def _is_qualified_alike(text: str, fact: str) -> bool:
    adds_reservation = _RESERVATION.search(text) and not _RESERVATION.search(fact)
    return not adds_reservation and _GENERATIONS.findall(text) == _GENERATIONS.findall(fact)


def may_repeat(text: ParsedStatement, fact: ParsedStatement) -> bool:
    """Rule out a repeat, whatever the network says, if a number, unit, date or code is new."""
    if text.units - fact.units and fact.units - text.units:
        return False
    said, known = text.literals, fact.literals
    # "One" and 一个 often stand for "a".
    return said <= known or (said - known == {"1"} and known <= said)


def logits(xp: ModuleType, weights: Mapping[str, Any], batch: PairBatch[Any]) -> Any:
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


def align(pairs: Sequence[Pair], similarities: Sequence[float | None]) -> PairBatch[Floats]:
    """Find what statements share, and describe the rest. Similarities are the encoder's."""
    statements = [statement for pair in pairs for statement in pair]
    vectors = _padded([statement.vectors for statement in statements])
    traits = _padded([statement.traits for statement in statements])
    marks, links = _match_features(_padded([statement.tags for statement in statements]), vectors)
    differs = marks[..., 1]
    rests = (differs[..., None] * vectors).sum(axis=2)
    rests /= np.maximum(np.linalg.norm(rests, axis=2, keepdims=True), 1e-6)
    overall = np.column_stack(
        [
            [text.is_chinese != fact.is_chinese for text, fact in pairs],
            [text.is_denial != fact.is_denial for text, fact in pairs],
            [text.is_denial and fact.is_denial for text, fact in pairs],
            rests.prod(axis=1).sum(axis=1),
            np.minimum(differs.sum(axis=2), 6) / 3,
            ~differs.any(axis=2),
            [(0, 0) if similarity is None else (1, similarity) for similarity in similarities],
        ]
    )
    return PairBatch(vectors, np.concatenate([marks, traits], 3), links, overall.astype(np.float32))


def _match_features(tags: NDArray[Any], vectors: Floats) -> tuple[Floats, Floats]:
    """Say whether, how well and where the other statement has each word.

    Tables of word against word are [pairs, 2, own words, other words].
    """
    present, content = tags["kind"] > 0, tags["content"]
    both = present[..., None] & _across(present)
    equal, kindred, copied = (
        both & (tags[tag][..., None] == _across(tags[tag])) for tag in ("key", "kind", "text")
    )
    shared = equal.any(axis=3)
    spare = _across(content & ~shared)
    cosines = vectors @ vectors[:, ::-1].swapaxes(2, 3)
    spelt, scattered = _spelling(tags["pieces"])
    sizes = present.sum(axis=2, keepdims=True)
    places = np.arange(present.shape[2]) / sizes
    shifts = _across(places) - places[..., None]
    before, after = _neighbours(equal, places + 1.5 / sizes > 1)
    # Of two equal words, the one whose neighbours agree too is the partner.
    fit = 4 * equal + spare + cosines + spelt + 0.2 * (1.0 * before + after + kindred - abs(shifts))
    partners = np.where(both, fit, -np.inf).argmax(axis=3, keepdims=True)
    links = both & (partners == np.arange(present.shape[2]))
    offsets = (sizes[:, ::-1] - sizes)[..., None]
    ends = np.arange(present.shape[2]) - np.arange(present.shape[2])[:, None] == offsets
    marks = (
        present,
        content & ~shared,
        shared,
        copied.any(axis=3),
        scattered,
        np.where(shared, 1, (links * cosines).sum(axis=3)),
        np.where(shared, 1, cosines.max(axis=3)),
        ~shared * (spelt * spare).max(axis=3),
        ~shared & (kindred & spare).any(axis=3),
        (links & before).any(axis=3),
        (links & after).any(axis=3),
        (links * shifts).sum(axis=3),
        abs(links * shifts).sum(axis=3),
        _from_start(equal.diagonal(axis1=2, axis2=3)),
        _from_end((equal & ends).any(axis=3) | ~present),
        _from_start(~(content & shared)),
        _from_end(~(content & shared)),
        content.cumsum(axis=2) == 1,
        places,
    )
    return np.stack(marks, 3, dtype=np.float32) * present[..., None], links.astype(np.float32)


def _spelling(pieces: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """Give the share of a word's pieces that each other word has, and that any of them has."""
    equal = pieces[:, :, :, None, :, None] == pieces[:, ::-1, None, :, None, :]
    found = equal.any(axis=5) & (pieces != 0)[:, :, :, None]
    counts = np.maximum((pieces != 0).sum(axis=3), 1)
    longer = np.maximum(counts[..., None], _across(counts))
    return found.sum(axis=4) / longer, found.any(axis=3).sum(axis=3) / counts


def _neighbours(equal: Flags, last: Flags) -> tuple[Flags, Flags]:
    """Tell whether the words before two words are equal, and those after. Two edges are."""
    before, after = np.zeros_like(equal), last[..., None] & _across(last)
    before[:, :, 0, 0] = True
    before[:, :, 1:, 1:] = equal[:, :, :-1, :-1]
    after[:, :, :-1, :-1] |= equal[:, :, 1:, 1:]
    return before, after


def _from_end(flags: Flags) -> Flags:
    return _from_start(flags[..., ::-1])[..., ::-1]


def _from_start(flags: Flags) -> Flags:
    return np.logical_and.accumulate(flags, axis=2)


def _across(values: NDArray[Any]) -> NDArray[Any]:
    """Lay the other statement's words along a table's last axis."""
    return values[:, ::-1, None, :]


def _padded(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    shape = (max(map(len, arrays)), *arrays[0].shape[1:])
    padded = np.zeros((len(arrays), *shape), arrays[0].dtype)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded.reshape(-1, 2, *shape)
