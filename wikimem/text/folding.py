"""Normalises case, accents and width, so that equivalent texts compare equal.

Searching drops the most: `fold` finds "Café" for "cafe", "Søren" for "Soren" and 張 for 张. Names
of files, pages, tags and people keep their accents, since "résumé.md" and "resume.md" can lie in
one folder.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from wikimem.text.scripts import COMBINING_ACCENTS, OPTIONAL_MARKS

_ACCENTS = re.compile(f"[{COMBINING_ACCENTS}]")
_OPTIONAL_MARKS = re.compile(f"[{OPTIONAL_MARKS}]")
# Forms of alef, yeh, teh marbuta and kaf that typists and keyboards use for one another.
_ARABIC_VARIANTS = dict(zip("ٱىیةۀک", "اييههك", strict=True))
# Pairs that OpenCC tells apart by context, and that regions write differently.
_HAN_VARIANTS = {"着": "著", "妳": "你", "牠": "它", "薴": "苎"}
# Normalising a run of combining marks takes quadratic time, so it is done in chunks.
_CHUNK = r"(?s).{1,400}\w{0,99}\W{0,30}"


def fold(text: str) -> str:
    """Drop the differences of case, accent, width and spelling, for a search.

    No character's result depends on its neighbours, so a name folds the same in any sentence.
    """
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text))
    return "".join(map(_plain_character, fold_accents(bare)))


def fold_accents(text: str) -> str:
    """Drop the differences of case, accent and width.

    Ids that users have stored are hashed from this, so a change to it would orphan them.
    """
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def simplify(text: str) -> str:
    """Write traditional Chinese characters as simplified ones. Every offset stays the same."""
    return "".join(map(_simplified, text))


@cache
def _plain_character(char: str) -> str:
    """Give the spelling that a folded character shares with its variants."""
    if char.isascii():
        return char
    if char.isdecimal():
        return str(unicodedata.decimal(char))
    if unicodedata.name(char, "").startswith("LATIN"):
        from anyascii import anyascii  # Slow to import, and only letters such as ø and ł need it.

        plain = anyascii(char).lower()
        return plain if plain.isalpha() else char
    simple = _simplified(char)
    return _ARABIC_VARIANTS.get(char) or _HAN_VARIANTS.get(simple, simple)


@cache
def _simplified(char: str) -> str:
    is_han = unicodedata.name(char, "").startswith("CJK UNIFIED")
    # A few simplified characters are the traditional form of yet another.
    return _to_simplified()(_to_simplified()(char)) if is_han else char


@cache
def _to_simplified() -> Callable[[str], str]:
    import opencc  # Only Chinese needs its dictionaries.

    return opencc.OpenCC("t2s", include_tofu_risk_dictionaries=False).convert


def fold_case(text: str) -> str:
    """Drop the differences of case and keep the accents, for a path, a tag or a person's name."""
    return compose(text.casefold())


def fold_link(text: str) -> str:
    """Drop the differences of case and white space, for the name by which a link finds a page."""
    return " ".join(fold_case(text).split())


def fold_width(text: str) -> str:
    """Write full-width letters and digits, and ligatures, as plain ones. Case and accents stay."""
    return unicodedata.normalize("NFKC", text)


def compose(text: str) -> str:
    """Join letters to their accents, which macOS writes apart. The text reads the same."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return re.sub(_CHUNK, lambda chunk: unicodedata.normalize("NFC", chunk[0]), text)


def differ_only_in_case(one: str, other: str) -> bool:
    """Compare two texts ignoring case. They are not composed, so that passages stay as stored."""
    return one.casefold() == other.casefold()
