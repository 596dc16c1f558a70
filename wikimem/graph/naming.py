"""Where names come from: those that a page goes by, and those found in running text."""

import re
from collections.abc import Iterator

from wikimem.graph.names import is_name, name_key
from wikimem.text.scripts import CAPITALS, UNSPACED, has_han, has_unspaced
from wikimem.text.words import STOP_WORDS
from wikimem.vault.resolve import Candidate

_BRACKETED = re.compile(r"(.+?)\s*[(（]([^()（）]+)[)）]\s*")
_LETTER = rf"[^\W_{UNSPACED}]"
_CAPITALISED = rf"(?:[A-Z]\.|St\.|[{CAPITALS}]{_LETTER}*(?:[-'’](?!s\b){_LETTER}+)*)"
_JOINER = r" (?:of the|of|the|de la|de|del|da|di|du|la|le|van der|van|von|der|al|bin|for|&) "
_SPAN = re.compile(rf"(?<!{_LETTER}){_CAPITALISED}(?:(?:{_JOINER}| ){_CAPITALISED})*")
_IDENTIFIER = re.compile(r"\b[a-z]{2,}(?:(?:_[a-z0-9]{2,})+|(?:[A-Z][a-z0-9]+)+)\b", re.ASCII)
_BOOK_TITLE = re.compile("《([^《》]{2,30})》")
_PROPER_NOUNS = frozenset({"nr", "nrt", "nrfg", "ns", "nt", "nz"})
"""jieba's tags for people, places, organisations and other proper nouns."""


def page_names(page: Candidate) -> dict[str, str]:
    """Map the key of each name that a page goes by to its spelling, the title first."""
    if page.kind not in ("", "facts"):
        return {}  # A note that says "profile" does not mean wikimem's page of that name.
    stem = page.path.rpartition("/")[2].rpartition(".")[0]
    names: dict[str, str] = {}
    for name in (page.title, *page.aliases, *_short_titles(page.title), stem):
        if is_name(key := name_key(name)):
            names.setdefault(key, name.strip())
    return names


def _short_titles(title: str) -> Iterator[str]:
    """Yield "Oak" for "Oak (tree)" and "Oak, Kent", and both halves of "Oak (橡树)"."""
    if bracketed := _BRACKETED.fullmatch(title):
        title, inner = bracketed.groups()
        yield title
        if inner.isupper() or has_unspaced(inner) != has_unspaced(title):
            yield inner
    for mark in (", ", ": ", "："):
        if mark in title:
            yield title.partition(mark)[0]
    left, _, right = title.partition("/")
    if right and has_unspaced(left) != has_unspaced(right):
        yield from (left, right)


def found_names(sentence: str) -> Iterator[tuple[str, bool]]:
    """Yield what looks like a name in a sentence, and whether it is only part of a longer one."""
    for match in _SPAN.finditer(sentence):
        span = match[0]
        first, _, rest = span.partition(" ")
        if not match.start():
            # Any word is capitalised at the start of a sentence.
            if not rest and (first[1:].islower() or first.lower() in STOP_WORDS):
                continue
            if first.lower() in STOP_WORDS:
                span = rest.lstrip("abcdefghijklmnopqrstuvwxyz& ")
        yield span, False
        if len(pieces := re.split(_JOINER, span)) > 1:
            yield from ((piece, True) for piece in pieces)
    yield from ((name, False) for name in _IDENTIFIER.findall(sentence))
    if has_han(sentence):
        yield from ((name, False) for name in _chinese_names(sentence))


def _chinese_names(sentence: str) -> list[str]:
    import rjieba  # Its dictionary takes a while to load, and most questions never need it.

    tagged = [word for word, tag in rjieba.tag(sentence) if tag in _PROPER_NOUNS]
    return tagged + _BOOK_TITLE.findall(sentence)
