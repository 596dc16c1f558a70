"""Tells which capitalised words are names, and which are capitalised only by where they stand."""

import re
from collections.abc import Container

from wikimem.graph.names import name_key
from wikimem.text.language import is_foreign_function_word
from wikimem.text.ordinary_words import CALENDAR_WORDS, is_date, usage
from wikimem.text.words import STOP_WORDS

_TASK_MARKERS = frozenset(
    {"TODO", "DOING", "DONE", "NOW", "LATER", "WAITING", "CANCELED", "CANCELLED", "FIXME"}
)
_CONTINUES = re.compile(r"(?:[^\W\d]\w*|(?<![\d:])\d+|[,;&]|[^\W\d]{2}[)\"”]) *\Z")
"""The end of what stands before a word in mid-sentence. A bullet, colon or clock time is not."""
_LOOK_BACK = 24
_ENDS_A_LABEL = re.compile(r" *(?:$|[:：|\t\n]|[-–—] )")
_QUOTES = frozenset({'""', "“”", "‘’", "''", "()", "«»"})
_BESIDE_A_NUMBER = re.compile(r"\d(?:st|nd|rd|th|\.)?(?: of)? $|^\.?,? \d")


def name_in(match: re.Match[str], known: Container[str], is_heading: bool) -> str:
    """Give the name in a run of capitalised words, or "" if it has none.

    `known` has the keys of the pages' names. A page is evidence that ordinary words are a name.
    """
    span, text = match[0], match.string
    before, after = text[max(match.start() - _LOOK_BACK, 0) : match.start()], text[match.end() :]
    key, words = name_key(span), span.split(" ")
    if is_date(key):
        in_date = any(map(_BESIDE_A_NUMBER.search, (before, after[:4])))
        return span if key in known and not in_date else ""
    is_quoted = before[-1:] + after[:1] in _QUOTES
    opens = not is_quoted and not _CONTINUES.search(before)
    if opens and len(words) == 1:
        # If a page has this name, the word still mentions it, as it would in lower case.
        return "" if _is_ordinary(span) or _may_be_any_word(span, match.start()) else span
    if key in known:
        return span
    is_title_case = is_heading or (opens and _ENDS_A_LABEL.match(after) is not None)
    if span in _TASK_MARKERS or (is_title_case and all(map(_is_ordinary, words))):
        return ""
    if opens and (rest := _without_opening(words)) != words:
        words = rest
        if (key := name_key(" ".join(words))) in known:
            return " ".join(words)
    return "" if is_date(key) or _is_common_word(words) else " ".join(words)


def can_stand_alone(piece: str, known: Container[str]) -> bool:
    """Tell whether a piece of a name is one itself: "England" of "Bank of England", not "Bank"."""
    key = name_key(piece)
    return not is_date(key) and (key in known or not _is_common_word(piece.split(" ")))


def _is_ordinary(word: str) -> bool:
    return word in _TASK_MARKERS or word.lower() in CALENDAR_WORDS or usage(word) is not None


def _may_be_any_word(word: str, start: int) -> bool:
    """Doubt an opening word that is on no list, since the sentence may be in another language."""
    return word[1:].islower() and (not start or is_foreign_function_word(word.lower()))


def _without_opening(words: list[str]) -> list[str]:
    """Drop "Try" from "Try Docker" and "TODO Call" from "TODO Call Mira", but keep "Green Day"."""
    first, *rest = words
    if first in _TASK_MARKERS:
        if len(rest) > 1:
            return _without_opening(rest)
        return [] if _is_ordinary(rest[0]) else rest
    used = usage(first)
    is_word = used is not None and not used.starts_names and not first[1:].isupper()
    is_day = first.lower() in CALENDAR_WORDS and first.lower().endswith(("day", "morrow", "night"))
    if not (is_word or is_day or first.lower() in STOP_WORDS):
        return words
    while rest and (rest[0].islower() or rest[0] == "&"):
        rest.pop(0)
    return rest


def _is_common_word(words: list[str]) -> bool:
    """Tell "click Save" from "the Heron pump" and "a REST call"."""
    used = usage(words[0]) if len(words) == 1 and not words[0].isupper() else None
    return used is not None and used.is_common
