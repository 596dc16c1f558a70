"""Parses a question for what it says beside its topic: whose words, when, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import pairwise

import numpy as np

from wikimem.memory.conversations.turn_index import TurnIndex
from wikimem.text.scripts import is_unspaced
from wikimem.text.time_phrases import TimePhrase, find_time_phrases
from wikimem.text.words import STOP_WORDS, stem, terms, words

_USERS = frozenset({"user", "human", "me", "我", "用户"})
_ASSISTANTS = frozenset({"assistant", "ai", "bot", "agent", "助手", "助理", "机器人"})

_ADDRESS = re.compile(
    r"\byou (?:remember|recall|know|tell me|remind)\b|你还?(?:记得|知道)", re.IGNORECASE
)
_PERSON = re.compile(r"(?P<you>\byou\b|你(?!们))|\bi\b|我(?![们的])", re.IGNORECASE)
_OWNER = re.compile(r"(?P<you>\byour\b)|\bmy\b|我的", re.IGNORECASE)
_JOINED = re.compile(r"(?:['’]s)?\s*(?:,|,? ?and|or|&|[和与跟、])\s*", re.IGNORECASE)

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

_STOPPED = STOP_WORDS | set(map(stem, STOP_WORDS))
"""The stop words, and their stems."""

_SPEECH_VERBS = re.compile(
    r"\b(?:sa(?:y|ys|id)|t(?:ell|old)|mention(?:ed)?|discuss(?:ed)?|(?:talk|chat)\w*(?= about))\b"
    r"|(?<![小传])[说讲聊][了过]|提到|说的",
    re.IGNORECASE,
)
"""These say that a turn is asked for, and are no part of its topic."""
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
class SpeakerName:
    """Words of a question that name a speaker, or several who share that part of their names."""

    start: int
    end: int
    speakers: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TurnOrder:
    """A request for the turn after or before another, which the rest of the question describes."""

    step: int
    """1 for the turn after it, and -1 for the one before."""
    speaker: SpeakerName | None
    """Whose turn is wanted, if the question says."""
    is_reply: bool
    is_same: bool
    """Whether it says "she" or "he" beside a name, and so likely means the same speaker."""
    spans: tuple[tuple[int, int], ...]
    """Where the words that say all this stand."""
    end: int
    """Where the phrase that asks for it ends."""

    @classmethod
    def of(cls, question: str, names: Sequence[SpeakerName]) -> "TurnOrder | None":
        """Read the order out of a question, if it asks for one."""
        for step, pattern in ((-1, _PREVIOUS), (1, _REPLY), (1, _NEXT)):
            if phrase := pattern.search(question):
                # A whole follow-up has the question before it appended, with a speaker of its own.
                goes_on = re.match("after|before|.*[之以][前后]", phrase[0], re.IGNORECASE)
                near = (name for name in names if goes_on or name.start <= phrase.end())
                who = next((name for name in near if _WANTED.match(question, name.end)), None)
                spans = [word.span() for word in _ORDER_WORDS.finditer(question, *phrase.span())]
                spans += [(who.start, who.end)] if who else []
                is_same = bool(names and _PRONOUN.search(question, 0, phrase.end()))
                return cls(step, who, pattern is _REPLY, is_same, tuple(spans), phrase.end())
        return None

    def wanted_places(self, turns: TurnIndex, start: int) -> list[int]:
        """Give the places of the turns that may be meant, from the one that is described.

        A name tells no gender, so "she" gets both the next turn and the same speaker's next.
        """
        places = start + self.step * np.arange(1, _REACH)
        places = places[(places >= 0) & (places < len(turns.speakers))]
        speakers = turns.speakers[places]
        is_same = speakers == turns.speakers[start]
        if self.speaker:
            return [*places[np.isin(speakers, self.speaker.speakers)][:1].tolist()]
        if self.is_reply:
            return [*places[~is_same][:1].tolist()]
        either = [*places[:1].tolist(), *places[is_same][:1].tolist()]
        return list(dict.fromkeys(either[::-1] if self.is_same else either))


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    """A question, split into its topic and the rest. Speakers index `TurnIndex.names`."""

    topic: frozenset[str]
    """The terms that are left when the words of the other fields are taken out."""
    named: tuple[int, ...]
    """The speakers whom the question is about."""
    implied: tuple[int, ...]
    """If it names nobody, those whom it calls "I" or "you"."""
    times: Sequence[TimePhrase]
    asks_when: bool
    wants_question: bool
    """Whether it asks for a turn that is itself a question."""
    order: TurnOrder | None

    @classmethod
    def of(cls, question: str, speakers: tuple[str, ...], today: date) -> "ParsedQuery":
        """Read a question that is asked today."""
        names, times = _speaker_names(question, speakers), find_time_phrases(question, today)
        order = TurnOrder.of(question, names)
        about = _subject_names(question, [n for n in names if not order or n != order.speaker])
        spans = [(time.start, time.end) for time in times]
        spans += ((name.start, name.end) for name in about)
        spans += (found.span() for found in _SPEECH_VERBS.finditer(question))
        rest = _without(question, [*spans, *(order.spans if order else ())])
        # A pair of characters that each say nothing says nothing either.
        has_topic = any(
            t.isascii() or set(t) - STOP_WORDS for t in _terms(_NO_TOPIC.sub(" ", rest))
        )
        return cls(
            _terms(rest) if has_topic else frozenset(),
            tuple(speaker for name in about for speaker in name.speakers),
            () if about else _implied_speakers(question[order.end if order else 0 :], speakers),
            times,
            bool(_WHEN.search(question)),
            bool(_ASKING.search(question)),
            order,
        )


def _speaker_names(question: str, speakers: tuple[str, ...]) -> list[SpeakerName]:
    """Find the speakers that a question names, in whole or by one word of the name."""
    pattern, owners = _spellings(speakers)
    return [
        SpeakerName(*found.span(), owners[name])
        for found in (pattern.finditer(question) if owners else ())
        if (name := found[0].lower()) in owners and (name not in STOP_WORDS or found[0].istitle())
    ]


@lru_cache(maxsize=4)
def _spellings(speakers: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, tuple[int, ...]]]:
    """Give a pattern for the speakers' names and their words, and who has each spelling."""
    owners: dict[str, tuple[int, ...]] = {}
    for number, name in enumerate(speakers):
        for spelling in {name.lower(), *name.lower().split()} - {"me"}:
            if len(spelling) > 1 and words(spelling):
                owners[spelling] = (*owners.get(spelling, ()), number)
    spelt = (
        re.escape(one) if is_unspaced(one) else rf"(?<![a-z0-9]){re.escape(one)}(?![a-z0-9])"
        for one in sorted(owners, key=len, reverse=True)
    )
    return re.compile("|".join(spelt), re.IGNORECASE), owners


def _subject_names(question: str, names: Sequence[SpeakerName]) -> Sequence[SpeakerName]:
    """Keep the first name, as in "What did Ana tell Ben", and any that "and" joins to it."""
    for count, (one, following) in enumerate(pairwise(names), 1):
        if not _JOINED.fullmatch(question, one.end, following.start):
            return names[:count]
    return names


def _implied_speakers(question: str, speakers: Sequence[str]) -> tuple[int, ...]:
    """Take "I" for the user and "you" for the assistant, where a name tells which is which."""
    text = _ADDRESS.sub(" ", question)
    if not (found := _PERSON.search(text) or _OWNER.search(text)):
        return ()
    own, other = (_ASSISTANTS, _USERS) if found["you"] else (_USERS, _ASSISTANTS)
    if certain := tuple(at for at, name in enumerate(speakers) if name.lower() in own):
        return certain
    rest = tuple(at for at, name in enumerate(speakers) if name.lower() not in other)
    return rest if len(rest) < len(speakers) else ()


def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - _STOPPED


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Blank out these spans of a text."""
    letters = list(text)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    return "".join(letters)
