"""Where sentences end, in English and Chinese, and how a text is shortened to fit."""

import re
from itertools import pairwise

_ABBREVIATION = r"(?<!\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|Jr|Sr|No|Mt|vs|Nr))(?<!\b(?:Mrs|Abs|Inc))"

SENTENCE_END = rf"\n|(?:{_ABBREVIATION}\.|[!?])[\"'”’)\]]* (?![a-z])|[。！？][”’」』）]*"
"""A line break, or a closing mark with its quotes. A full stop after an initial or a title is none.

Long blocks are cut into passages here. Users' stored data is keyed by the digests of passages, so
a change to this pattern would orphan it. Correct `sentence_starts` instead.
"""

CLAUSE_ENDS = (r"[;:] |[；：]", r", |[，、]")
"""The breaks inside a sentence, the stronger first. Passages are cut at these too."""

# The last letter of "don't" or "Ana's" looks like an initial to `SENTENCE_END`.
_CONTRACTION_END = r"\.(?<=\w['’][A-Za-z]\.)[\"'”’)\]]* (?![a-z])"
# The first part only saves time: it passes over letters with one test.
_START = rf"(?=[\n.!?。！？])(?:{SENTENCE_END}|{_CONTRACTION_END})(?![\n。！？”’」』）]|\Z)"

_LONGEST_REASON = 200


def sentence_starts(text: str) -> list[int]:
    """Find where each sentence of a text starts. A run of marks or line breaks is one end."""
    return [0, *(end.end() for end in re.finditer(_START, text))]


def split_sentences(text: str) -> list[str]:
    """Split a text into its sentences, each with the white space after it."""
    return [text[start:end] for start, end in pairwise([*sentence_starts(text), len(text)])]


def one_line(text: str) -> str:
    """Put a text on one line, with single spaces and nothing unprintable."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def truncate(text: str, length: int) -> str:
    """Shorten a text to a length, between words if it has them, and mark the cut."""
    if len(text) <= length:
        return text
    head = text[:length].rpartition(" ")[0]
    return f"{head if len(head) > 0.7 * length else text[: length - 1]}…"


def brief_reason(reason: str) -> str:
    """Shorten a server's or a model's explanation to one line, to quote in an error message."""
    return one_line(reason)[:_LONGEST_REASON].rstrip(".")
