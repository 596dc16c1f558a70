"""Normalises case, accents and width, so that equivalent texts compare equal.

Searching drops the most: `fold` finds "Café" for "cafe". Names of files, pages, tags and people
keep their accents, since "résumé.md" and "resume.md" can lie in one folder.
"""

import re
import unicodedata

from wikimem.text.scripts import COMBINING_ACCENTS

_ACCENTS = re.compile(f"[{COMBINING_ACCENTS}]")
# Normalising a run of combining marks takes quadratic time, so it is done in chunks.
_CHUNK = r"(?s).{1,400}\w{0,99}\W{0,30}"


def fold(text: str) -> str:
    """Drop the differences of case, accent and width, for a search."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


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
