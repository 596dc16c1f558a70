"""Cuts a page into passages: a note section by section, and a memory page entry by entry."""

import math
import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from wikimem.text.folding import differ_only_in_case
from wikimem.text.scripts import CJK_TOKENS
from wikimem.text.sentences import CLAUSE_ENDS, SENTENCE_END
from wikimem.vault.blocks import Block, BodyParser
from wikimem.vault.entry_format import Entry, markdown
from wikimem.vault.inline import InlineParser
from wikimem.vault.memory_page import MemoryPage
from wikimem.vault.page import Link, Passage, Span, join

_TARGET_TOKENS = 150
"""Small blocks are merged up to here: one topic, with enough words to embed well."""
_MAX_TOKENS = 230
"""A block is kept whole up to here, which leaves room for its title in the encoder's 256."""

_CJK_RUN = re.compile(f"[{CJK_TOKENS}]+")
_WORD = re.compile(rf"[{CJK_TOKENS}]|[^\W_{CJK_TOKENS}]{{1,40}}")
_BOUNDARIES = tuple(map(re.compile, (SENTENCE_END, *CLAUSE_ENDS, " ")))
_SOURCE_GAP = re.compile(r"\s+|[。！？；：，、][”’」』）]*")
_LOOKAHEAD = 2000
"""How much markup, mostly addresses, may lie between two words in the source."""

_MIN_TOKENS = 30
"""A shorter passage says too little alone, so it joins a neighbour even past the target size."""


@dataclass(frozen=True, slots=True)
class Source:
    """A page's text, with the place where each line starts."""

    text: str
    starts: Sequence[int]


@dataclass(slots=True)
class _BlockGroup:
    """Blocks that will stay together."""

    blocks: list[Block]
    size: float


def passages(
    blocks: Sequence[Block], title: str, source: Source, turns: Container[int] = ()
) -> Iterator[Passage]:
    """Group blocks into passages. None crosses a heading, or an offset in `turns`."""
    for trail, opening, body in _sections(blocks):
        heading = tuple(block.span.plain for block in trail if not _is_title(block, title))
        # A heading's words repeat in the text only where a link must point at them, or where
        # there is no other text.
        shown = [
            block.span
            if block.span.links or (not body and block is opening[-1] and heading)
            else Span(tags=block.span.tags)
            for block in opening
        ]
        pieces = [piece for block in body for piece in _split_block(block, source.text)]
        cuts = [at for at, piece in enumerate(pieces) if not at or piece.start in turns]
        groups = (pieces[start:end] for start, end in pairwise([*cuts, len(pieces)]))
        runs = [run for group in groups for run in _pack(_outline_groups(group))]
        for run in runs or [_BlockGroup([], 0)]:
            held = [*opening, *run.blocks]
            span = join([*shown, *(block.span for block in run.blocks)], "\n")
            yield _passage(heading, span, held[0].start, held[-1].end, source)
            opening, shown = [], []


def _is_title(heading: Block, title: str) -> bool:
    return heading.level == 1 and differ_only_in_case(heading.span.plain, title)


def _sections(blocks: Sequence[Block]) -> Iterator[tuple[list[Block], list[Block], list[Block]]]:
    """Yield each section's trail of headings, the headings that open it, and its body."""
    trail: list[Block] = []
    opening: list[Block] = []
    body: list[Block] = []
    for block in blocks:
        if block.kind == "heading":
            above = [heading for heading in trail if heading.level < block.level]
        elif trail and block.depth < trail[-1].depth:
            # A heading in an outline governs no more than its own branch.
            above = [heading for heading in trail if heading.depth <= block.depth]
        else:
            body.append(block)
            continue
        if body or (opening and len(above) < len(trail)):
            yield trail, opening, body
            opening = []
        if block.kind == "heading":
            trail, opening, body = [*above, block], [*opening, block], []
        else:
            trail, body = above, [block]
    if opening or body:
        yield trail, opening, body


def _split_block(block: Block, text: str) -> Iterator[Block]:
    """Split a block into even parts at line or sentence ends. ``text`` is the page's source."""
    if _estimate_tokens(block) <= _MAX_TOKENS:
        yield block
        return
    parts = list(_halve(block))
    start = block.start
    for part, following in pairwise(parts):
        end = _source_offset(part.span, following.span, text, start, block.end)
        yield replace(part, start=start, end=end)
        start = end
    yield replace(parts[-1], start=start)


def _halve(block: Block) -> Iterator[Block]:
    """Split a block in two, recursively, until each part fits a passage."""
    size = _estimate_tokens(block)
    cut = _find_cut(block.span, math.ceil(size / _TARGET_TOKENS)) if size > _MAX_TOKENS else None
    if cut is None:
        yield block
        return
    for start, end in ((0, cut), (cut, len(block.span.plain))):
        yield from _halve(replace(block, span=block.span.cut(start, end)))


def _find_cut(span: Span, parts: int) -> int | None:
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


def _source_offset(head: Span, tail: Span, text: str, start: int, end: int) -> int:
    """Find where ``tail`` begins in the source, by following the words of ``head`` through it."""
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


def _outline_groups(blocks: Sequence[Block]) -> Iterator[_BlockGroup]:
    """Keep a list item with its sub-items, wherever together they fit a passage."""
    sizes = [_estimate_tokens(block) for block in blocks]
    start = 0
    while start < len(blocks):
        depth, end, size = blocks[start].depth, start + 1, sizes[start]
        while depth and end < len(blocks) and blocks[end].depth > depth and size <= _MAX_TOKENS:
            size += sizes[end]
            end += 1
        if size > _MAX_TOKENS:
            end, size = start + 1, sizes[start]
        yield _BlockGroup(list(blocks[start:end]), size)
        start = end


def _pack(runs: Iterator[_BlockGroup]) -> list[_BlockGroup]:
    """Merge neighbouring groups up to the target size.

    A very short group joins a neighbour, and a lead-in moves to the group that it introduces.
    """
    packed: list[_BlockGroup] = []
    for run in runs:
        last = packed[-1] if packed else None
        if last and last.size + run.size <= (
            _MAX_TOKENS if last.size < _MIN_TOKENS else _TARGET_TOKENS
        ):
            last.blocks += run.blocks
            last.size += run.size
            continue
        if last and _introduces(last.blocks[-1], run.blocks[0]):
            size = _estimate_tokens(last.blocks[-1])
            if last.size - size >= _MIN_TOKENS and run.size + size <= _MAX_TOKENS:
                run = _BlockGroup([last.blocks.pop(), *run.blocks], run.size + size)
                last.size -= size
        packed.append(run)
    if len(packed) > 1 and packed[-1].size < _MIN_TOKENS:
        *rest, last, remainder = packed
        if last.size + remainder.size <= _MAX_TOKENS:
            return [*rest, replace(last, blocks=last.blocks + remainder.blocks)]
    return packed


def _introduces(block: Block, following: Block) -> bool:
    return block.span.plain.endswith((":", "：")) or 0 < block.depth < following.depth


def _estimate_tokens(block: Block) -> float:
    """Estimate the encoder's tokens. No tokenizer is used, so cuts never depend on the encoder."""
    text = block.span.plain
    spaced = text if text.isascii() else _CJK_RUN.sub("", text)
    words = spaced.count(" ") + spaced.count("\n") + 1
    characters_per_token = 3 if block.kind == "code" else 5
    return len(text) - len(spaced) + max(1.3 * words, len(spaced) / characters_per_token)


def _passage(heading: tuple[str, ...], span: Span, start: int, end: int, source: Source) -> Passage:
    written = source.text[start:end].rstrip()
    text = written.lstrip("\n")
    start += len(written) - len(text)
    first = bisect_right(source.starts, start)
    return Passage(
        heading, (first, first + text.count("\n")), text, span.plain, span.links, span.tags
    )


def entry_passages(page: MemoryPage, title: str) -> list[Passage]:
    """Give the entries, and any prose between them, in the order of the page."""
    text = "\n".join(page.prose())
    body = BodyParser(text, "obsidian")
    found = [_entry_passage(entry, body.inline) for entry in page.entries]
    if text.strip():
        found += passages(body.blocks(0), title, Source(text, body.starts))
    return sorted(found, key=lambda passage: passage.lines)


def _entry_passage(entry: Entry, inline: InlineParser) -> Passage:
    text = markdown(entry)
    span = inline.read(text)
    links = (*_field_links(entry, inline), *span.links)
    heading = (entry.heading,) if entry.heading else ()
    return Passage(heading, entry.lines, text, span.plain or entry.plain, links, span.tags, entry)


def _field_links(entry: Entry, inline: InlineParser) -> Iterator[Link]:
    """Yield the links in an entry's fields, which cite its sources. The words are not indexed."""
    for key, value in entry.fields:
        if "[[" in value:
            for link in inline.read(value).links:
                yield replace(link, relation=key, label="", offset=0)
