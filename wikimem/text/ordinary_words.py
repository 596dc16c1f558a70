"""Words that look like names and are none. The lists are read on first use, while indexing.

`pretraining/ordinary_words.py` counts the English one. The Chinese one is model-labelled: of the
words that jieba most often tags as proper nouns, those that are not.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from wikimem.text.words import STOP_WORDS

SHIPPED = Path(__file__).parents[1] / "shipped" / "ordinary_words.txt"
"""One word a line, the commonest first. A "+" follows one that often starts a name."""
_SHIPPED_CHINESE = SHIPPED.with_name("ordinary_words_zh.txt")

_COMMON = 5000
"""The first so many words. A capital on one of them is far more often a label than a name."""

_CALENDAR = """
monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
mondays tuesdays wednesdays thursdays fridays saturdays sundays today tonight tomorrow yesterday
january february march april may june july august september october november december
jan feb mar apr jun jul aug sep sept oct nov dec
montag dienstag mittwoch donnerstag freitag samstag sonntag
januar februar marz mai juni juli oktober dezember
"""
CALENDAR_WORDS = frozenset(_CALENDAR.split())
"""Weekdays and months, in the languages that capitalise them."""
_ROUND_A_DATE = frozenset({"next", "last", "every", "early", "mid", "late", "am", "pm"})
_TIMES_OF_DAY = frozenset({"morning", "afternoon", "evening", "night"})
_CHINESE_TIME = (
    "[上下本这每]?个?(?:周|星期|礼拜)[一二三四五六日天末]?"
    "|[今明昨前后去][天日早晚年]|[一二三四五六七八九十]+月份?"
)


class WordUsage(NamedTuple):
    """How English uses a word that it mostly writes in lower case."""

    is_common: bool
    starts_names: bool


def usage(word: str) -> WordUsage | None:
    """Look up a word in any case, or give None if it is not ordinary.

    "Let's" is judged by its first half, and "Follow-up" by both.
    """
    if word.lower().endswith(("n't", "n’t")):
        return WordUsage(is_common=True, starts_names=False)
    pieces = re.split("['’]", word.lower())[0].split("-")
    found = [_english().get(piece) for piece in pieces]
    if None in found or re.search("['’][A-Z]", word):  # As in "O'Brien".
        return None
    return found[0] if len(found) == 1 else WordUsage(is_common=False, starts_names=False)


def is_date(key: str) -> bool:
    """Tell whether folded words only say when, as "tuesday" and "last friday night" do."""
    found = set(key.split(" "))
    others = found - CALENDAR_WORDS
    return others != found and not others - _ROUND_A_DATE - _TIMES_OF_DAY - STOP_WORDS


def is_ordinary_chinese(word: str) -> bool:
    """Tell whether a word in simplified characters is no name, whatever jieba tags it as."""
    return word in _chinese() or re.fullmatch(_CHINESE_TIME, word) is not None


@cache
def _english() -> dict[str, WordUsage]:
    lines = SHIPPED.read_text(encoding="utf-8").split()
    listed = {
        line.rstrip("+"): WordUsage(rank < _COMMON, line.endswith("+"))
        for rank, line in enumerate(lines)
    }
    return listed | dict.fromkeys(STOP_WORDS, WordUsage(is_common=True, starts_names=False))


@cache
def _chinese() -> frozenset[str]:
    return frozenset(_SHIPPED_CHINESE.read_text(encoding="utf-8").split())
