"""What the way in which someone writes shows of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import time

from wikimem.memory.upkeep.stock import Held
from wikimem.text.scripts import is_chinese
from wikimem.vault.entries import Entry

_LEAST_TURNS = 3
"""Fewer turns than this show no habit."""
_SHORT, _LONG = 60, 400
"""In bytes, which weigh a Chinese character about as they do its share of an English word."""


@dataclass(frozen=True, slots=True)
class Trait:
    """A habit that is claimed when this share of the turns shows it."""

    english: str
    chinese: str
    share: float
    shows: Callable[[Entry], object]


def _holding(pattern: str) -> Callable[[Entry], object]:
    return lambda turn: re.search(pattern, turn.text, re.IGNORECASE)


def _between(first_hour: int, hours: int) -> Callable[[Entry], object]:
    def shows(turn: Entry) -> bool:
        # Midnight is what a date with no time reads as.
        at = turn.date.time() if turn.date else time.min
        return at != time.min and (at.hour - first_hour) % 24 < hours

    return shows


_TRAITS = (
    Trait("Writes in Chinese.", "用中文交流。", 0.25, lambda turn: is_chinese(turn.text)),
    Trait(
        "Writes in English.", "用英文交流。", 0.25, _holding(r"\b(?:the|I'm|I \w+|my|you|what)\b")
    ),
    Trait("Writes briefly.", "发言简短。", 0.7, lambda turn: len(turn.text.encode()) < _SHORT),
    Trait("Writes at length.", "发言详尽。", 0.4, lambda turn: len(turn.text.encode()) > _LONG),
    Trait("Often asks questions.", "经常提问。", 0.5, _holding("[?？]")),
    Trait("Often shares code.", "经常贴代码。", 0.2, _holding("`")),
    Trait("Is polite.", "措辞礼貌。", 0.3, _holding(r"\b(?:please|thanks?)\b|谢谢|请|麻烦")),
    Trait("Talks mostly in the morning.", "多在上午交流。", 0.6, _between(5, 7)),
    Trait("Talks mostly in the afternoon.", "多在下午交流。", 0.6, _between(12, 6)),
    Trait("Talks mostly in the evening or at night.", "多在晚间交流。", 0.6, _between(18, 11)),
    Trait(
        "Often sounds cheerful.",
        "常表达愉快的心情。",
        0.25,
        _holding(
            r"(?<!not )\b(?:happy|excited|glad|thrilled|grateful)\b|(?<!不)(?:开心|高兴|兴奋)"
        ),
    ),
    Trait(
        "Often speaks of stress or tiredness.",
        "常提到压力或疲惫。",
        0.25,
        _holding(
            r"(?<!not )\b(?:stressed|anxious|worried|tired|exhausted)\b|压力|焦虑|担心|[好很太]累"
        ),
    ),
)


def traits(turns: Sequence[Held]) -> Iterator[tuple[Trait, list[Held]]]:
    """Yield each trait that these turns show, with those that show it."""
    for trait in _TRAITS:
        showing = [turn for turn in turns if trait.shows(turn.entry)]
        if len(showing) >= max(_LEAST_TURNS, trait.share * len(turns)):
            yield trait, showing
