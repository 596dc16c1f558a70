"""What a turn's words say, whatever the question: whether it tells or asks, and of what time."""

import re
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from wikimem.text.calendar import Days
from wikimem.text.sentences import split_sentences
from wikimem.text.time_phrases import mentions

_READ = 2000
"""Characters of a turn. The start of a long one shows its manner well enough."""

_SELF = re.compile(r"\b(?:i|my|me|we|our|us)\b|我", re.IGNORECASE)
_OTHER = re.compile(r"\byou|你", re.IGNORECASE)
_SPEAKER = re.compile(r"^[^:：]{1,100}[:：] ?")


@dataclass(frozen=True, slots=True)
class Remark:
    """The numbers are from 0 to 1."""

    asks: float
    """Whether it holds a question, which the next turn may answer in other words."""
    asking: float
    """The share of it that is questions."""
    of_self: float
    of_other: float
    """How much the speaker says "I", and "you"."""
    times: tuple[Days, ...]


@lru_cache(maxsize=1 << 14)
def remark(plain: str, day: int) -> Remark:
    """Read the indexed text of a turn, which starts with its speaker."""
    text = _SPEAKER.sub("", plain[:_READ])
    asked = sum(map(len, filter(_asks, split_sentences(text)))) if _asks(text) else 0
    times = mentions(text, date.fromordinal(day)) if day > 0 else []
    return Remark(
        float(asked > 0),
        asked / max(len(text), 1),
        min(len(_SELF.findall(text)), 3) / 3,
        min(len(_OTHER.findall(text)), 3) / 3,
        tuple(time.readings[0] for time in times),
    )


def _asks(text: str) -> bool:
    return "?" in text or "？" in text
