"""The shipped model, and how likely it finds each relation between a text and known facts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from wikimem.encoder.catalog import EncoderUnavailableError
from wikimem.encoder.encoding import Encoder
from wikimem.memory.routing.inputs import Floats, align
from wikimem.memory.routing.lexicon import Lexicon
from wikimem.memory.routing.likeness import Likeness
from wikimem.memory.routing.network import Relation, logits
from wikimem.memory.routing.statement import Statement, read, split
from wikimem.report import log
from wikimem.store.layout import write_atomically
from wikimem.text.numbers import HAN_DIGITS

SHIPPED = Path(__file__).parents[2] / "shipped" / "router.safetensors"
FORMAT, VERSION = "wikimem-router", 1

MOST_WORDS = 64
"""The network was taught on sentences. Of a longer text it could miss the part that matters."""
_KEPT = 4096
_GENERATIONS = re.compile(rf"(?<=[a-z] )(?:[IVX]{{2,}}|[JS]r)\b|[{HAN_DIGITS}十]世(?![纪界])")
"""Otto II is not Otto, though to the network the shorter name only says less."""
_RESERVATION = re.compile(
    r"\bprefer\w* (?!to ).+? (?:to|over) |\b(?:instead of|rather than|rarely|seldom|hardly)\b"
    r"|比起|而不是|很少"
)
"""With one of these, a text can hold every word of a fact and still say the opposite."""


@dataclass(frozen=True, slots=True)
class Model:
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
def load(path: Path = SHIPPED) -> Model:
    """Read a model, by default the one in the wheel."""
    tensors = load_file(path)
    lexicon = Lexicon(tensors.pop("keys").tobytes().decode().split("\n"), tensors.pop("vectors"))
    return Model(lexicon, {name: weight.astype(np.float32) for name, weight in tensors.items()})


class Judge:
    """Runs a model over pairs of texts."""

    def __init__(self, model: Model, encoder: Encoder | None) -> None:
        self._weights = model.weights
        self._likeness = None if encoder is None else Likeness(encoder)
        self._split = lru_cache(_KEPT)(split)
        self._read = lru_cache(_KEPT)(lambda text: read(self._split(text), model.lexicon))

    def is_copy(self, text: str, fact: str) -> bool:
        """Tell whether two texts differ only in case, punctuation and the spelling of numbers."""
        said, known = ([word.text for word in self._split(own)] for own in (text, fact))
        return said == known if said else text == fact

    def chances(self, text: str, facts: Sequence[str]) -> Floats:
        """Give [facts, relations]. A text that is too long to judge is a copy, or else apart."""
        relations = [Relation.SAME if self.is_copy(text, f) else Relation.APART for f in facts]
        chances = np.eye(len(Relation), dtype=np.float32)[relations]
        places = [
            at
            for at, fact in enumerate(facts)
            if relations[at] == Relation.APART
            and all(0 < len(self._split(own)) <= MOST_WORDS for own in (text, fact))
        ]
        if places:
            chances[places] = self._infer(text, [facts[at] for at in places])
        return chances

    def _infer(self, text: str, facts: Sequence[str]) -> Floats:
        said, known = self._read(text), [self._read(fact) for fact in facts]
        likenesses = self._opinion(text, facts, [said.is_chinese + f.is_chinese for f in known])
        scores = logits(np, self._weights, align([(said, fact) for fact in known], likenesses))
        odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        for fact, own, row in zip(known, facts, odds, strict=True):
            # Across languages the lexicon cannot tell a translated name from a like one.
            is_sure = said.is_chinese == fact.is_chinese and may_repeat(said, fact)
            if not (is_sure and _is_qualified_alike(text, own)):
                row[Relation.RIVAL] += row[Relation.SAME]
                row[Relation.SAME] = 0
            row /= row.sum()
        return odds

    def _opinion(self, text: str, facts: Sequence[str], chinese: list[int]) -> list[float | None]:
        if self._likeness:
            try:
                return self._likeness.of(text, facts, chinese)
            except EncoderUnavailableError as error:
                log.warning("%s The router decides without the encoder.", error)
                self._likeness = None
        return [None] * len(facts)


def _is_qualified_alike(text: str, fact: str) -> bool:
    adds_reservation = _RESERVATION.search(text) and not _RESERVATION.search(fact)
    return not adds_reservation and _GENERATIONS.findall(text) == _GENERATIONS.findall(fact)


def may_repeat(text: Statement, fact: Statement) -> bool:
    """Rule out a repeat, whatever the network says, if a number, unit, date or code is new."""
    if text.units - fact.units and fact.units - text.units:
        return False
    said, known = text.literals, fact.literals
    # "One" and 一个 often stand for "a".
    return said <= known or (said - known == {"1"} and known <= said)
