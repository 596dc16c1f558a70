"""What a question says beside its topic: whose words it asks for, when, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from wikimem.memory.conversations.order import Order
from wikimem.memory.conversations.speakers import implied, named_in, subjects
from wikimem.text.time_phrases import Mention, mentions
from wikimem.text.words import STOP_WORDS, stem, terms

_STOPPED = STOP_WORDS | set(map(stem, STOP_WORDS))

_TELLING = re.compile(
    r"\b(?:sa(?:y|ys|id)|t(?:ell|old)|mention(?:ed)?|discuss(?:ed)?|(?:talk|chat)\w*(?= about))\b"
    r"|(?<![小传])[说讲聊][了过]|提到|说的",
    re.IGNORECASE,
)
# Beside other words, any of these may be part of a topic: "her talk", "小说".
_NO_TOPIC = re.compile(
    r"\b(?:talk|chat|sp(?:eak|oke)|conversation|happen|remember|recall|remind|summar|recap|topic"
    r"|anything|everything|things|ask|discuss|c[ao]me\b|up\b|go(?:ing)?\b|went|show|please)\w*"
    r"|[我咱]们|聊天?|讨论|谈[论到]?|发生|记得|总结|一下|对话|话题|内容|事情?|[说讲问做干了过些点啥还跟他她]",
    re.IGNORECASE,
)
_WHEN = re.compile(
    r"^when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b|什么时候|何时|多久|哪[天年]",
    re.IGNORECASE,
)
_ASKING = re.compile(r"\bask|\bquestion|问(?!题)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Cues:
    """Speakers are given by their index among the vault's."""

    topic: frozenset[str]
    """The terms that are left when the words of the other fields are taken out."""
    named: tuple[int, ...]
    """The speakers whom the question is about."""
    implied: tuple[int, ...]
    """Or those whom it calls "I" or "you"."""
    times: Sequence[Mention]
    asks_when: bool
    wants_question: bool
    order: Order | None

    @classmethod
    def of(cls, question: str, speakers: tuple[str, ...], today: date) -> "Cues":
        """Read a question that is asked today."""
        names, times = named_in(question, speakers), mentions(question, today)
        order = Order.of(question, names)
        about = subjects(question, [n for n in names if not order or n != order.speaker])
        spans = [(time.start, time.end) for time in times]
        spans += ((name.start, name.end) for name in about)
        spans += (found.span() for found in _TELLING.finditer(question))
        rest = _without(question, [*spans, *(order.spans if order else ())])
        # A pair of characters that each say nothing says nothing either.
        has_topic = any(
            t.isascii() or set(t) - STOP_WORDS for t in _terms(_NO_TOPIC.sub(" ", rest))
        )
        return cls(
            _terms(rest) if has_topic else frozenset(),
            tuple(speaker for name in about for speaker in name.speakers),
            () if about else implied(question[order.end if order else 0 :], speakers),
            times,
            bool(_WHEN.search(question)),
            bool(_ASKING.search(question)),
            order,
        )


def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - _STOPPED


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)
