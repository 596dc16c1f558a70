"""Questions for the turn that follows another, or comes before it: "what did she say next"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.memory.conversations.speakers import Name
from wikimem.memory.conversations.talk import Talk

_SAY = r"(?:sa(?:y|id)|ask(?:ed)?|add(?:ed)?|t(?:ell|old) \w+|mention(?:ed)?|wr[io]te|came|comes?)"
_SOON = r"(?: right| just| immediately| directly)?"
_NEXT = re.compile(
    rf"\b{_SAY}{_SOON} (?:next(?! (?:week|month|year|time|\w+day))|then|after(?:wards?)?)\b"
    rf"|\bafter \w+(?: \w+)? {_SAY}\b|\bhappened next\b|^(?:and )?then(?: what|\?)"
    r"|(?:接着|接下来|然后|随后|[之以]后|后来)[^，。？?]{0,6}?[说讲问聊呢]了?|下一句",
    re.IGNORECASE,
)
_REPLY = re.compile(
    r"\b(?:did|does) \w+(?: \w+)? (?:reply|respond|answer)\b"
    r"|(?:'s|\bher|\bhis|\btheir|\byour|\bmy) (?:reply|response|answer)\b"
    r"|(?:怎么|如何|怎样)回[答复应]|回[答复]了?什么|的回[答复应]",
    re.IGNORECASE,
)
# "What did I say before about the trip" means "earlier", and names no turn to go back from.
_PREVIOUS = re.compile(
    rf"\b{_SAY}{_SOON} before\b(?! about| regarding| on\b)|\bbefore \w+(?: \w+)? {_SAY}\b"
    r"|(?:[说讲问]|提到|[那这此])[^，。？?]{0,20}?[之以]前[^。？?]{0,6}?[说讲问聊]了?|[上前]一句",
    re.IGNORECASE,
)
_ORDER_WORDS = re.compile(
    r"next|right|just|afterwards?|repl\w+|respon\w+|answer|ask\w*|add\w*|happened"
    r"|接着|接下来|然后|随后|[之以][前后]|后来|[上下前]一句|回[答复应]",
    re.IGNORECASE,
)
# After a name, these make it that of the speaker who is asked for.
_WANTED = re.compile(
    r"'s (?:re|ans)|\s+(?:say|ask|add|tell|mention|write|reply|respond|answer)\b"
    r"|(?:接着|接下来|然后|随后|后来|[之以][前后]|[又还是的]|怎么|如何|怎样)*"
    r"(?:[说讲问]了?[些的]?(?:什么|啥)|回[答复应])",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\bs?he\b|[他她](?!们)", re.IGNORECASE)
_REACH = 12
"""A speaker's next turn is looked for among this many."""


@dataclass(frozen=True, slots=True)
class Order:
    """The rest of the question describes the turn to start from."""

    step: int
    """1 for the turn after it, and -1 for the one before."""
    speaker: Name | None
    """Whose turn is wanted, if the question says."""
    is_reply: bool
    is_same: bool
    """Whether it says "she" or "he" beside a name, and so likely means the same speaker."""
    spans: tuple[tuple[int, int], ...]
    """Where the words that say all this stand."""
    end: int

    @classmethod
    def of(cls, question: str, names: Sequence[Name]) -> "Order | None":
        """Read the order out of a question, if it asks for one."""
        for step, pattern in ((-1, _PREVIOUS), (1, _REPLY), (1, _NEXT)):
            if cue := pattern.search(question):
                # A whole follow-up has the question before it appended, with a speaker of its own.
                goes_on = re.match("after|before|.*[之以][前后]", cue[0], re.IGNORECASE)
                near = (name for name in names if goes_on or name.start <= cue.end())
                who = next((name for name in near if _WANTED.match(question, name.end)), None)
                spans = [word.span() for word in _ORDER_WORDS.finditer(question, *cue.span())]
                spans += [(who.start, who.end)] if who else []
                is_same = bool(names and _PRONOUN.search(question, 0, cue.end()))
                return cls(step, who, pattern is _REPLY, is_same, tuple(spans), cue.end())
        return None

    def turns(self, talk: Talk, start: int) -> list[int]:
        """Give the places of the turns that may be meant, from the one that is described.

        A name tells no gender, so "she" gets both the next turn and the same speaker's next.
        """
        places = start + self.step * np.arange(1, _REACH)
        places = places[(places >= 0) & (places < len(talk.speakers))]
        speakers = talk.speakers[places]
        is_same = speakers == talk.speakers[start]
        if self.speaker:
            return [*places[np.isin(speakers, self.speaker.speakers)][:1].tolist()]
        if self.is_reply:
            return [*places[~is_same][:1].tolist()]
        either = [*places[:1].tolist(), *places[is_same][:1].tolist()]
        return list(dict.fromkeys(either[::-1] if self.is_same else either))
