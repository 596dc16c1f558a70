"""Picks the stretch of a passage to show, and the words to mark in it."""

from collections.abc import Collection, Iterator

from wikimem.graph.parts import sentence_starts
from wikimem.graph.words import fold, is_unspaced, terms, word_spans

Span = tuple[int, int]


def marks(text: str, wanted: Collection[str]) -> list[Span]:
    """Find the words of a text that hold one of the question's terms."""
    return [span for span, _ in _matches(text, wanted)]


def snippet(plain: str, wanted: Collection[str], room: int) -> str:
    """Give the passage from where `room` cells hold most of the question's terms, on one line."""
    matches = list(_matches(plain, wanted))
    if not plain.isascii():
        room = int(room / (1 + sum(char > "\u2e7f" for char in plain) / len(plain)))

    def worth(start: int) -> int:
        return len({term for (at, end), term in matches if start <= at and end <= start + room})

    # A sentence that is longer than the room may have to be entered in the middle.
    inside = [plain.rfind(" ", 0, max(at - room // 4, 0)) + 1 for (at, _), _ in matches]
    inside += [max(at - room // 4, 0) for (at, _), term in matches if is_unspaced(term)]
    start = max([*sentence_starts(plain), *inside], key=worth)
    lines = [line.strip() for line in plain[start : start + 2 * room].split("\n") if line.strip()]
    joined = " ".join(line if line[-1] in ".!?:;,。！？：；" else f"{line} ·" for line in lines)
    return ("… " if start else "") + joined.removesuffix(" ·")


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
