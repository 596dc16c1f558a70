"""Picks the stretch of a passage to show, the words to mark in it, and where its lines break."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len

from wikimem.retrieve.answer import Excerpt
from wikimem.text.folding import fold
from wikimem.text.scripts import cell_width, is_unspaced
from wikimem.text.sentences import sentence_starts
from wikimem.text.words import terms, word_spans

Span = tuple[int, int]

_PROPERTY = re.compile(r"[\w -]{1,30}: .*")

# A line of Chinese may break between any two characters, but punctuation keeps to its word.
_OPENING, _CLOSING = "（「『《【“", "，。、；：！？）」』》】”"
_UNBROKEN = re.compile(rf"[{_OPENING}]*(?:字|[^ 字{_OPENING}{_CLOSING}]+)[{_CLOSING},.;:!?)]*|[^ ]")


def most_telling(passages: Sequence[Excerpt], wanted: Collection[str]) -> Excerpt:
    """Give the best passage, unless it is a list of properties and some prose matches as fully."""
    best = passages[0]
    if not _is_properties(best):
        return best
    held = _held(best, wanted)
    return next((p for p in passages if not _is_properties(p) and held <= _held(p, wanted)), best)


def line_breaks(text: str, width: int) -> list[int]:
    """Find where each line after the first starts, for lines of this many cells."""
    breaks = [0]
    # One character stands for all of its kind, since a class of them is slow to compile.
    for word in _UNBROKEN.finditer("".join("字" if is_unspaced(c) else c for c in text)):
        # A word that no line could hold, such as a URL, is broken where it stands.
        whole = cell_len(text[word.start() : word.end()]) <= width
        for start, end in [word.span()] if whole else pairwise(range(word.start(), word.end() + 1)):
            if cell_len(text[breaks[-1] : end]) > width:
                breaks.append(start)
    return breaks[1:]


def marks(text: str, wanted: Collection[str]) -> list[Span]:
    """Find the words of a text that hold one of the question's terms."""
    return [span for span, _ in _matches(text, wanted)]


def snippet(plain: str, wanted: Collection[str], room: int) -> str:
    """Give the passage from where `room` cells hold most of the question's terms, on one line."""
    matches = list(_matches(plain, wanted))
    if not plain.isascii():
        room = room * len(plain) // cell_width(plain)

    def worth(start: int) -> int:
        return len({term for (at, end), term in matches if start <= at and end <= start + room})

    # A sentence that is longer than the room may have to be entered in the middle.
    inside = [plain.rfind(" ", 0, max(at - room // 4, 0)) + 1 for (at, _), _ in matches]
    inside += [max(at - room // 4, 0) for (at, _), term in matches if is_unspaced(term)]
    start = max([*sentence_starts(plain), *inside], key=worth) if len(plain) > room else 0
    shown = plain[start : start + 2 * room]
    lines = [" ".join(line.split()) for line in shown.split("\n") if line.strip()]
    joined = " ".join(line if line[-1] in ".!?:;,。！？：；" else f"{line} ·" for line in lines)
    before, after = "… " * (start > 0), " …" * (start + len(shown) < len(plain))
    return before + joined.removesuffix(" ·") + after


def _is_properties(passage: Excerpt) -> bool:
    return not passage.heading and all(map(_PROPERTY.fullmatch, passage.plain.splitlines()))


def _held(passage: Excerpt, wanted: Collection[str]) -> set[str]:
    return {term for _, term in _matches(passage.plain, wanted)}


def _matches(text: str, wanted: Collection[str]) -> Iterator[tuple[Span, str]]:
    # Lone CJK characters would light up all over a text, so they count only if they stand alone.
    step = 2 if any(len(term) == 2 and is_unspaced(term) for term in wanted) else 1
    for start, end in word_spans(text):
        if is_unspaced(text[start]):
            for at in range(start, end - step + 1):
                if (term := fold(text[at : at + step])) in wanted:
                    yield (at, at + step), term
        elif found := [term for term in terms(text[start:end]) if term in wanted]:
            yield (start, end), found[0]
