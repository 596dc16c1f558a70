"""Which characters belong to which script.

Each constant is the inside of a regular expression's character class. Patterns made from the
large ones are compiled on first use, since compiling one takes as long as answering a question.
"""

import re
import unicodedata
from bisect import bisect
from functools import cache

_THAI_AND_LAO = "\u0e00-\u0eff"
_BURMESE_AND_KHMER = "\u1000-\u109f\u1780-\u17ff"
_KANA = "\u3040-\u30ff"
_HANGUL = "\uac00-\ud7a3"

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
"""Chinese characters, the rare ones included."""

UNSPACED = _THAI_AND_LAO + _KANA + _HANGUL + HAN
"""The scripts that are searched by character, as their words cannot be told apart by spaces."""

COUNTED_BY_CHARACTER = _THAI_AND_LAO + _BURMESE_AND_KHMER + _KANA + HAN
"""The scripts in which the number of words has to be estimated from that of characters."""

COUNTED_BY_WORD = "\u0370-\u0dff\u0f00-\u0fff\u10a0-\u139f" + _HANGUL
"""The other scripts beyond Latin: Greek, Cyrillic, Hebrew, Arabic, Indic, Ethiopic and Hangul."""

INDIC = "\u0900-\u0963\u0970-\u0dff"
"""The letters of India's scripts with their vowel signs, which `re` does not count as letters."""

EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"

COMBINING_ACCENTS = "\u0300-\u036f"

OPTIONAL_MARKS = (
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"
    "\u00ad\u02bb\u02be\u02bf"
)
"""What a word may be written with or without: the points of Hebrew, the vowel marks, hamza and
tatweel of Arabic, the soft hyphen, and the glottal stops of "Hawaiʻi" and "Qurʾan".
"""

ACCENTED = "\u00c0-\u036f\u1e00-\u1eff"
"""Latin letters with accents, and the accents by themselves."""

CAPITALS = "A-ZÀ-ÖØ-ÞĀ-ĮŁŚŞŠŹŻŽΑ-ΩА-ЯЁ"
"""The capitals of Latin, Greek and Cyrillic that names start with."""

# The next three decide a passage's text and where it is cut. Users' stored data is keyed by the
# digest of that text, so a change to any of them would orphan it.

CJK_TOKENS = "\u1100-\u11ff\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
"""The letters and marks of Chinese, Japanese and Korean that cost the encoder a token each."""

CJK_PROSE = "\u3000-\u9fff"
"""Common Chinese and Japanese with their punctuation, which put no spaces round Markdown."""

CJK_PUNCTUATION = "\u3000-\u3004\u3008-\u301f\uff01-\uff20"
"""The full-width marks that end a tag."""

_UNSPACED_BOUNDS = sorted(
    bound
    for first, last in zip(UNSPACED[::3], UNSPACED[2::3], strict=True)
    for bound in (first, chr(ord(last) + 1))
)


def is_unspaced(text: str) -> bool:
    """Tell whether a text starts with a character of an unspaced script."""
    return bisect(_UNSPACED_BOUNDS, text[:1]) % 2 == 1


def has_unspaced(text: str) -> bool:
    """Tell whether a text holds a character of an unspaced script."""
    return not text.isascii() and _one_of(UNSPACED).search(text) is not None


def has_han(text: str) -> bool:
    """Tell whether a text holds a Chinese character."""
    return not text.isascii() and _one_of(HAN).search(text) is not None


def is_chinese(text: str) -> bool:
    """Tell Chinese, which may hold English terms, from English that holds a Chinese name."""
    return has_han(text) and len(_one_of(HAN).findall(text)) > len(re.findall("[A-Za-z]+", text))


def is_european(text: str) -> bool:
    """Tell whether a text has no emoji and no Indic or unspaced script."""
    return all(char < "\u0900" or "\u2000" <= char < "\u2600" for char in set(text))


def cell_width(text: str) -> int:
    """Count the cells that a text takes in a terminal, where a Chinese character takes two."""
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(char) in ("W", "F") for char in text)


@cache
def _one_of(characters: str) -> re.Pattern[str]:
    return re.compile(f"[{characters}]")
