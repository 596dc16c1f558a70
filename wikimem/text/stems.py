"""Stems in languages other than English, which let a question find other forms of its words.

A passage is indexed under the stems of its own language, each marked with that language. A
question may be one word, which shows no language, so it tries the stems of all. Only those of the
vault's languages are then found, and no passage's terms depend on the rest of the vault.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

import Stemmer

from wikimem.text.folding import compose, fold
from wikimem.text.language import LATIN_LANGUAGES
from wikimem.text.words import STOP_WORDS, stem, word_spans

_BY_SCRIPT = {
    "ARABIC": ("arabic", "persian"),
    "ARMENIAN": ("armenian",),
    "CYRILLIC": ("russian",),
    "DEVANAGARI": ("hindi",),
    "GREEK": ("greek",),
    "HEBREW": ("hebrew",),
    "TAMIL": ("tamil",),
}
"""The stemmers for a word, by the first word of its first letter's Unicode name."""

_SHORTEST_LATIN_STEM = 3
"""Shorter ones would join too many words, since a question tries every language."""
_SHORTEST_STEM = 2

_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
"""How these letters are typed on a keyboard that lacks them: "Mueller", "Aarhus"."""
_HAS_DIGRAPH = re.compile("(?i)[äöüøå]")

_HEBREW_PREFIX = re.compile("ו?ש?[בכלמה]?")
_HEBREW_PLURAL = re.compile("(?<=..)(?:ימ|ות)$")
_HEBREW_VOWELS = re.compile("(?<=.)[וי]")
"""Text without points spells some vowels with these letters, and pointed text does not."""


def stems_in(text: str, latin_languages: Collection[str]) -> Iterator[str]:
    """Yield the stems of a passage's words. Those in Latin letters are of the given languages."""
    if latin_languages or not text.isascii():
        languages = tuple(sorted(latin_languages))
        for word in _written_words(text):
            if languages or not word.isascii():
                yield from _stems(word, languages)


def stems_by_term(question: str) -> dict[str, set[str]]:
    """Map the term of each word of a question to the stems that its other forms may have."""
    found: dict[str, set[str]] = {}
    for word in _written_words(question):
        if stems := _stems(word, LATIN_LANGUAGES):
            forms = found.setdefault(stem(fold(word)), set())
            forms.update(stems, [_marked("typed", word)])
            # A stemmer may cut a word further than its other forms: "fiets" and "fietsen".
            forms.update(_marked(each[1:].partition(" ")[0], word) for each in stems)
            if _HAS_DIGRAPH.search(word):
                forms.add(stem(fold(word.translate(_DIGRAPHS))))
    return found


def _written_words(text: str) -> list[str]:
    text = compose(text).lower()
    return [text[start:end] for start, end in word_spans(text)]


@lru_cache(maxsize=1 << 16)
def _stems(word: str, latin_languages: tuple[str, ...]) -> tuple[str, ...]:
    """Stem a word with its accents, which stemmers expect, and without, as people type it."""
    plain = fold(word)
    if len(plain) <= _SHORTEST_STEM or plain in STOP_WORDS or any(map(str.isdigit, plain)):
        return ()
    script = unicodedata.name(plain[0], "").partition(" ")[0]
    languages = latin_languages if script == "LATIN" else _BY_SCRIPT.get(script, ())
    shortest = _SHORTEST_LATIN_STEM if script == "LATIN" else _SHORTEST_STEM
    found = {
        _marked(language, root)
        for language in languages
        for spelling in {word, plain}
        for root in _roots(language, spelling)
        if len(root) >= shortest
    }
    if _HAS_DIGRAPH.search(word):
        found.add(_marked("typed", word.translate(_DIGRAPHS)))
    return tuple(sorted(found))


def _roots(language: str, word: str) -> list[str]:
    if language != "hebrew":
        return [Stemmer.Stemmer(language, 0).stemWord(word)]
    # Snowball has no Hebrew. Whether a first letter is a prefix cannot be told, so both are kept.
    word = fold(word)
    prefix = _HEBREW_PREFIX.match(word)
    starts = range(min(prefix.end() if prefix else 0, len(word) - 3) + 1)
    return [_HEBREW_VOWELS.sub("", _HEBREW_PLURAL.sub("", word[start:])) for start in starts]


def _marked(language: str, root: str) -> str:
    """Spell a stem so that it neither equals nor starts like any term."""
    return f"~{language} {fold(root)}"
