"""Measuring blocks, and splitting those that the encoder could not take whole."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from wikimem.text.scripts import CJK_TOKENS
from wikimem.text.sentences import CLAUSE_ENDS, SENTENCE_END
from wikimem.vault.blocks import Block
from wikimem.vault.span import Span

TARGET_TOKENS = 150
"""Small blocks are merged up to here: one topic, with enough words to embed well."""
MAX_TOKENS = 230
"""A block is kept whole up to here, which leaves room for its title in the encoder's 256."""

_CJK_RUN = re.compile(f"[{CJK_TOKENS}]+")
_WORD = re.compile(rf"[{CJK_TOKENS}]|[^\W_{CJK_TOKENS}]{{1,40}}")
_BOUNDARIES = tuple(map(re.compile, (SENTENCE_END, *CLAUSE_ENDS, " ")))
_SOURCE_GAP = re.compile(r"\s+|[。！？；：，、][”’」』）]*")
_LOOKAHEAD = 2000
"""How much markup, mostly addresses, may lie between two words in the source."""


def tokens(block: Block) -> float:
    """Estimate the encoder's tokens. No tokenizer is used, so cuts never depend on the encoder."""
    text = block.span.plain
    spaced = text if text.isascii() else _CJK_RUN.sub("", text)
    words = spaced.count(" ") + spaced.count("\n") + 1
    characters_per_token = 3 if block.kind == "code" else 5
    return len(text) - len(spaced) + max(1.3 * words, len(spaced) / characters_per_token)


def split(block: Block, text: str) -> Iterator[Block]:
    """Split a block into even parts at line or sentence ends. ``text`` is the page's source."""
    if tokens(block) <= MAX_TOKENS:
        yield block
        return
    parts = list(_halve(block))
    start = block.start
    for part, following in pairwise(parts):
        end = _in_source(part.span, following.span, text, start, block.end)
        yield replace(part, start=start, end=end)
        start = end
    yield replace(parts[-1], start=start)


def _halve(block: Block) -> Iterator[Block]:
    size = tokens(block)
    cut = _cut(block.span, math.ceil(size / TARGET_TOKENS)) if size > MAX_TOKENS else None
    if cut is None:
        yield block
        return
    for start, end in ((0, cut), (cut, len(block.span.plain))):
        yield from _halve(replace(block, span=block.span.cut(start, end)))


def _cut(span: Span, parts: int) -> int | None:
    """Find the best boundary near the middle that is not inside a link's label."""
    length = len(span.plain)
    ideal = length * (parts // 2) // parts
    reach = int(0.6 * length / parts)
    low, high = ideal - reach, ideal + reach
    labels = [
        range(link.offset + 1, link.offset + len(link.label))
        for link in span.links
        if link.offset <= high and link.offset + len(link.label) >= low
    ]
    for boundary in _BOUNDARIES:
        ends = (found.end() for found in boundary.finditer(span.plain, low, high))
        for end in sorted(ends, key=lambda end: abs(end - ideal)):
            if not any(end in label for label in labels):
                return end
    label = next((label for label in labels if ideal in label), None)
    if label is None:
        return ideal
    return next((end for end in (label.start - 1, label.stop) if 0 < end < length), None)


def _in_source(head: Span, tail: Span, text: str, start: int, end: int) -> int:
    """Find where ``tail`` begins in the source, whose words are the plain text's and some more."""
    position = start
    for word in _WORD.findall(head.plain):
        found = text.find(word, position, min(end, position + _LOOKAHEAD))
        if found >= 0:
            position = found + len(word)
    first = _WORD.search(tail.plain)
    following = text.find(first[0], position, min(end, position + _LOOKAHEAD)) if first else -1
    if following < 0:
        return position
    if (line := text.rfind("\n", position, following)) >= 0:
        return line + 1
    gap = _SOURCE_GAP.search(text, position, following)
    return gap.end() if gap else position
