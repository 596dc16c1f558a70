"""The router's classifier: the probability of each relation between a new text and a known fact.

It is a cross-encoder: the memory model reads both at once.
"""

import re
from enum import IntEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.deberta import ROOM
from wikimem.encoder.tuned import TunedModel
from wikimem.memory.router.normalize import normalize
from wikimem.text.scripts import UNSPACED

Floats = NDArray[np.float32]

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_STOPS = ".,;:!?。，；：！？、\"'“”"
_NAME = r"[A-Za-z]+(?:-(?!\w))?"
_LITERAL = re.compile(r"(?=.*[\d/\\_=+#<>]).+|[A-Z]-?|[IVX]{2,}")
"""A number, a path, an identifier, a grade or a numeral, in which every character counts."""


class Relation(IntEnum):
    """How a new text stands to one known fact."""

    SAME = 0
    """The fact says all that the text says."""
    CHANGED = 1
    """The text corrects or supersedes the fact."""
    RIVAL = 2
    """They may clash, or clash only in part, and the words do not tell."""
    APART = 3
    """Both hold, and the text adds something."""


def relation_chances(model: TunedModel | None, text: str, fact: str) -> Floats:
    """Give [relations]. With no model, or past its length, a text is a copy or else apart."""
    certain: list[Floats] = list(np.eye(len(Relation), dtype=np.float32))
    if is_copy(text, fact):
        return certain[Relation.SAME]
    known, said = (model.split(each)[0] if model else [] for each in (fact, text))
    if not (model and known and said and len(known) + len(said) <= ROOM):
        return certain[Relation.APART]
    [logits] = model.run("router", known, said)
    chances: Floats = np.exp(logits - np.logaddexp.reduce(logits))
    # To skip a text loses it, and a network can overlook one digit or one short name.
    if not _literals(text) <= _literals(fact) | {"1"} or _has_new_name(text, fact):
        chances[Relation.RIVAL] += chances[Relation.SAME]
        chances[Relation.SAME] = 0
    return chances


def is_copy(text: str, fact: str) -> bool:
    """Tell whether two texts differ only in case, punctuation and the spelling of numbers."""
    return _words(text) == _words(fact) if _words(text) else text == fact


@lru_cache(maxsize=1 << 12)
def _words(text: str) -> tuple[str, ...]:
    words = filter(None, (word.strip(_STOPS) for word in _TOKEN.findall(normalize(text))))
    return tuple(word if _LITERAL.fullmatch(word) and word[1:] else word.lower() for word in words)


def _has_new_name(text: str, fact: str) -> bool:
    """Tell whether a text has a word with a capital, within a sentence, that the fact lacks."""
    known = {"i", "user", *re.findall(_NAME, fact.lower())}
    names = re.findall(rf"(?<=[a-z,] )(?=[A-Z]){_NAME}", text)
    return any(name.lower() not in known for name in names)


def _literals(text: str) -> set[str]:
    """Give the numbers of a text, and the parts of its paths that have a capital."""
    return {
        *re.findall(
            r"(?:(?<![\w.])-)?\d+(?:\.\d+)*|(?<=/)\w+|(?<=\w)[+#]+|(?<= )(?:[IVX]{2,}\b|[<>])",
            normalize(text),
        )
    }
