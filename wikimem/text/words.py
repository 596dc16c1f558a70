"""Text to words and search terms. Notes and questions are split by the same code."""

import re
from functools import cache, lru_cache

import Stemmer

from wikimem.text.folding import fold, fold_accents
from wikimem.text.scripts import EMOJI, INDIC, OPTIONAL_MARKS, UNSPACED, is_european, is_unspaced

_TAIL = r"(?:\.\d+)*(?:\+\+|#(?!\w))?"
"""Keeps v2.1, C++ and C# whole."""

_ASCII_WORD = re.compile(f"[A-Za-z0-9]+{_TAIL}")
_SPACED_WORD = re.compile(rf"[^\W_]+{_TAIL}")
_CAMEL = re.compile(r"\b[A-Za-z][a-z]+(?:[A-Z][a-z]+)+\b")
_CAMEL_PART = re.compile(r"[A-Za-z][a-z]+")
_VERSION = re.compile(r"v(\d+(?:\.\d+)+)")
_OPTIONAL_MARK = re.compile(f"[{OPTIONAL_MARKS}]")

_STOP_WORDS = """
a about after all also am an and any are as at be because been before being both but by can could
did do does doing for from had has have having he her hers him his how i if in into is it its me
my no nor not of on or our ours s she should so some such t than that the their theirs them then
there these they this those to us was we were what when where which while who whom whose why will
with would you your
的 了 是 在 和 与 或 有 个 吗 呢 吧 这 那 哪 什 么 谁 我 你 它 被 把 之 其 也 都 就
什么 哪个 哪些 哪里 怎么 怎样 如何 多少 是什 为什 一个 这个 那个
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
"""Words that say nothing of a topic. They are indexed, for questions that hold nothing else."""


def words(text: str) -> list[str]:
    """Split into folded words. A run of unspaced script stays one word."""
    folded = fold(text)
    return _word_pattern(folded).findall(folded)


def stable_words(text: str) -> list[str]:
    """Split into words for an id that is stored. Unlike in `words`, ø is not o, nor 張 张."""
    folded = fold_accents(text)
    return _word_pattern(folded).findall(folded)


def word_spans(text: str) -> list[tuple[int, int]]:
    """Find where the words of a text start and end."""
    if not text.isascii():
        text = _OPTIONAL_MARK.sub("x", text)  # To `re`, a mark would end its word.
    return [match.span() for match in _word_pattern(text).finditer(text)]


@lru_cache(maxsize=1 << 17)
def stem(word: str) -> str:
    """Stem a word as English."""
    # A stemmer is cheap to make and not safe to share between threads.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def terms(text: str) -> list[str]:
    """List a text's search terms: stems, parts of camelCase, and CJK unigrams and bigrams.

    A version such as v2.3.1 also gives its number.
    """
    found: list[str] = []
    for word in words(text):
        if word.isascii() or not is_unspaced(word):
            found.append(stem(word))
            if "." in word and (version := _VERSION.fullmatch(word)):
                found.append(version[1])
        else:
            found += word
            found += map(str.__add__, word, word[1:])
    for name in _CAMEL.findall(text):
        found += (stem(part.lower()) for part in _CAMEL_PART.findall(name))
    return found


def topic_terms(text: str) -> list[str]:
    """List a question's distinct terms, without the stop words if anything else is left."""
    found = list(dict.fromkeys(terms(text)))
    stopped = {stem(word) for word in words(text) if word in STOP_WORDS} | STOP_WORDS
    return [term for term in found if term not in stopped] or found


def _word_pattern(text: str) -> re.Pattern[str]:
    """Pick the cheapest pattern that finds the same words as `_any_word` in this text."""
    if text.isascii():
        return _ASCII_WORD
    return _SPACED_WORD if is_european(text) else _any_word()


@cache
def _any_word() -> re.Pattern[str]:
    """Compile this only when needed: its ranges take as long as answering a question."""
    # People name and mark notes with emoji.
    spaced = rf"(?:[^\W_{UNSPACED}]+|[{INDIC}])+{_TAIL}"
    return re.compile(f"[{UNSPACED}]+|{spaced}|[{EMOJI}]")
