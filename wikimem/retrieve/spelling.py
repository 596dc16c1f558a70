"""Repairs the misspelt words of a question from the vault's own words."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from string import ascii_lowercase

import numpy as np

from wikimem.retrieve.arrays import Records, union
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold
from wikimem.text.scripts import ACCENTED
from wikimem.text.words import STOP_WORDS, stem, topic_terms, word_spans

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
