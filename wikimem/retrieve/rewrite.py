"""Rewrites a question: repairs its spelling, and gives a follow-up the context that it lacks."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from string import ascii_lowercase

import numpy as np

from wikimem.index.encoders import Encoders
from wikimem.retrieve.arrays import Records, union
from wikimem.retrieve.question import MAX_QUESTION_CHARS, Phrase, Question
from wikimem.store.journal import Event, Journal
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold
from wikimem.text.scripts import ACCENTED, is_unspaced
from wikimem.text.words import STOP_WORDS, stem, topic_terms, word_spans, words

_WORD = re.compile(
    rf"(?<![\w{ACCENTED}/\\.@`-])[A-Za-z][a-z]{{3,19}}"
    rf"(?![A-Za-z{ACCENTED}0-9_/\\@`]|[.-]\w|['’][^s])"
)
"""Shorter words have too many neighbours. Identifiers, paths, acronyms and words with accents are
meant as typed."""

_MOST_WORDS = 4
"""A question with more unknown words than this is in another language, or on another subject."""

_SAMPLE = 3
"""The passages that are read to learn how a term is spelt."""


def repaired(index: Snapshot, text: str, is_word: Callable[[str], bool]) -> str:
    """Replace each word that the vault lacks by one that it has, a single slip away.

    The replacement must share a page with another word of the question, if there is one. A word
    that `is_word` knows is merely absent from the vault, and stays.
    """
    typed = {word.lower() for word in _WORD.findall(text)} - STOP_WORDS
    known = index.postings(topic_terms(text)) if typed else {}
    unknown = [word for word in typed if stem(word) not in known]
    if not 0 < len(unknown) <= _MOST_WORDS:
        return text
    repairs = {word: _repair(index, word, known, is_word) for word in unknown}
    repairs = {word: fix for word, fix in repairs.items() if fix and not is_word(word)}
    return _WORD.sub(lambda word: repairs.get(word[0].lower(), word[0]), text)


def _repair(
    index: Snapshot, word: str, known: Mapping[str, Records], is_word: Callable[[str], bool]
) -> str:
    slips = set(_slips(word)) - STOP_WORDS
    near = index.postings(list({stem(slip) for slip in slips}))
    company = np.zeros(len(index.pages.first))
    for entries in known.values() if near else ():
        pages = union(index.pages.of[entries["passage"]])
        company[pages] += 1 / np.sqrt(len(pages))

    def support(term: str) -> tuple[float, int, str]:
        return company[index.pages.of[near[term]["passage"]]].max(), len(near[term]), term

    for term in sorted(near, key=support, reverse=True):
        if known and not support(term)[0]:
            break
        # Swapped letters are the likeliest slip, and then a dropped one.
        fits = [slip for slip in sorted(slips) if stem(slip) == term]
        fits.sort(key=lambda slip: (sorted(slip) != sorted(word), -len(slip)))
        spellings = _spellings(index, near[term], term)
        if spelt := next((s for slip in fits for s in spellings if fold(s) == slip), None):
            return spelt
        # The vault has another form of the word. A slip in the ending would be no repair.
        is_in_stem = len(term) > len(word) // 2 + 1 and not word.startswith(term[:-1])
        if is_in_stem and (spelt := next(filter(is_word, fits), None)):
            return spelt
    return ""


def _slips(word: str) -> Iterator[str]:
    """Yield what is one swapped, dropped, added or changed letter away. The first only swaps."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        if at:
            yield head + tail[1:]
            yield from (head + letter + tail for letter in ascii_lowercase)
            yield from (head + letter + tail[1:] for letter in ascii_lowercase)


def _spellings(index: Snapshot, entries: Records, term: str) -> list[str]:
    """List the words that give a term, in lower case if the vault ever has them so."""
    sample = entries["passage"][entries["count"].argsort(kind="stable")[-_SAMPLE:]]
    text = "\n".join(f"{p.title}\n{p.plain}" for p in index.passages(sample.tolist()).values())
    found = Counter(text[start:end] for start, end in word_spans(text))
    spelt = [word for word in found if stem(fold(word)) == term]
    return sorted(spelt, key=lambda word: (not word.islower(), -found[word], word))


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


def respelt(encoders: Encoders, index: Snapshot, text: str) -> str:
    """Repair a question's spelling. The encoder's vocabulary serves as the dictionary."""

    def is_word(word: str) -> bool:
        encoding = encoders.encode_question(index.header, word)
        return encoding is not None and len(encoding.spans) == 1

    return repaired(index, text, is_word)[:MAX_QUESTION_CHARS]
