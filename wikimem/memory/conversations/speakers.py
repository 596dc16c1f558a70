"""Finds whom a question is about, among those who have spoken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, words

_USERS = frozenset({"user", "human", "me", "我", "用户"})
_ASSISTANTS = frozenset({"assistant", "ai", "bot", "agent", "助手", "助理", "机器人"})

_ADDRESS = re.compile(
    r"\byou (?:remember|recall|know|tell me|remind)\b|你还?(?:记得|知道)", re.IGNORECASE
)
_PERSON = re.compile(r"(?P<you>\byou\b|你(?!们))|\bi\b|我(?![们的])", re.IGNORECASE)
_OWNER = re.compile(r"(?P<you>\byour\b)|\bmy\b|我的", re.IGNORECASE)
_JOINED = re.compile(r"(?:['’]s)?\s*(?:,|,? ?and|or|&|[和与跟、])\s*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Name:
    """Words of a question that name a speaker, or several who share that part of their names."""

    start: int
    end: int
    speakers: tuple[int, ...]


def named_in(question: str, speakers: tuple[str, ...]) -> list[Name]:
    """Find the speakers that a question names, in whole or by one word of the name."""
    pattern, owners = _spellings(speakers)
    return [
        Name(*found.span(), owners[name])
        for found in (pattern.finditer(question) if owners else ())
        if (name := found[0].lower()) in owners and (name not in STOP_WORDS or found[0].istitle())
    ]


def subjects(question: str, names: Sequence[Name]) -> Sequence[Name]:
    """Keep the first name, as in "What did Ana tell Ben", and any that "and" joins to it."""
    for count, (one, following) in enumerate(pairwise(names), 1):
        if not _JOINED.fullmatch(question, one.end, following.start):
            return names[:count]
    return names


def implied(question: str, speakers: Sequence[str]) -> tuple[int, ...]:
    """Take "I" for the user and "you" for the assistant, where a name tells which is which."""
    text = _ADDRESS.sub(" ", question)
    if not (found := _PERSON.search(text) or _OWNER.search(text)):
        return ()
    own, other = (_ASSISTANTS, _USERS) if found["you"] else (_USERS, _ASSISTANTS)
    if certain := tuple(at for at, name in enumerate(speakers) if name.lower() in own):
        return certain
    rest = tuple(at for at, name in enumerate(speakers) if name.lower() not in other)
    return rest if len(rest) < len(speakers) else ()


@lru_cache(maxsize=4)
def _spellings(speakers: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, tuple[int, ...]]]:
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
