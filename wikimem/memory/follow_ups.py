"""Gives a short follow-up the context of the questions just before it."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice

from wikimem.retrieve.question import Phrase, Question
from wikimem.store.journal import Event, Journal
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, words

PAUSE = timedelta(minutes=10)
"""After this long, a question starts a new line of thought."""

_TOPIC_WORDS = 3
"""A question with more words of substance stands by itself. Two CJK characters count as one."""

_CONTEXT_CHARACTERS = 300
_LOOKED_AT = 20

_POINTS_BACK = re.compile(
    r"\b(?:[Hh]e|[Ss]he|[Ii]ts?|[Tt]hey|him|[Hh]is|[Hh]ers?|them|[Tt]heirs?)\b"
    r"|\b(?:th(?:at|is|ose|ese|ere|en)(?: ones?)?|next|else)\W*$"
    r"|(?<![其吉])[他她它](?!人)|那[里儿个]|这[里儿个]|然后|后来|接着"
)
_SWAPS_SUBJECT = re.compile(r"^(?:and|what about|how about)\b|呢\W*$", re.IGNORECASE)
_PROPER_NAME = re.compile(r"(?<=\s)(?!I\b)[A-Z]\w|《")


def in_context(
    journal: Journal, index: Snapshot, text: str, typed: str, episode: str | None
) -> str:
    """Append what was asked before, if a question cannot do without it."""
    swaps, points = _SWAPS_SUBJECT.search(text.strip()), _POINTS_BACK.search(text)
    if not (swaps or points) or len(text.strip()) < 3 or _topic_words(text) > _TOPIC_WORDS:
        return text
    has_subject = bool(_page_names(index, text) or _PROPER_NAME.search(text))
    if (has_subject and not swaps) or (last := _last_asked(journal, episode)) is None:
        return text
    before = str(last.get("rewritten") or last.get("question", ""))
    if last.get("question") == typed:
        return str(last.get("rewritten") or text)
    if has_subject and not points:
        # "What about the Cricket probe?" asks the same of another page.
        for name in _page_names(index, before):
            spelling = r"\W*".join(map(re.escape, name.key.split(" ")))
            before = re.sub(spelling, "", before, flags=re.IGNORECASE)
    # In a chain of follow-ups, the first question comes last, and has the subject.
    return f"{text.strip()} {' '.join(before.split())[-_CONTEXT_CHARACTERS:]}"


def _last_asked(journal: Journal, episode: str | None) -> Event | None:
    since = (datetime.now(UTC) - PAUSE).isoformat()
    recent = (event for event in islice(journal.latest("asks"), _LOOKED_AT) if event["at"] > since)
    return next((event for event in recent if event.get("episode") == episode), None)


def _topic_words(text: str) -> float:
    found = [word for word in words(text) if word not in STOP_WORDS]
    return sum(
        sum(char not in STOP_WORDS for char in word) / 2 if is_unspaced(word) else 1
        for word in found
    )


def _page_names(index: Snapshot, text: str) -> list[Phrase]:
    """List the names of pages in a text, the longest first, but no lone word in lower case."""
    phrases = Question.of(text, None).phrases()
    names = (phrases[row[0]] for row in index.entities(list(phrases)) if row[2])
    sure = (n for n in names if n.capitalised or n.end - n.start > 1 + is_unspaced(n.key))
    return sorted(sure, key=lambda name: name.start - name.end)
