"""Gathering a page's blocks into passages, heading by heading."""

from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from wikimem.text.folding import differ_only_in_case
from wikimem.vault.blocks import Block
from wikimem.vault.page import Passage
from wikimem.vault.span import Span, join
from wikimem.vault.splitting import MAX_TOKENS, TARGET_TOKENS, split, tokens

_MIN_TOKENS = 30
"""Fewer than this say too little alone, so they join a neighbour even past the target."""


@dataclass(frozen=True, slots=True)
class Source:
    """A page's text, with the place where each line starts."""

    text: str
    starts: Sequence[int]


@dataclass(slots=True)
class _Run:
    """Blocks that will stay together."""

    blocks: list[Block]
    size: float


def passages(
    blocks: Sequence[Block], title: str, source: Source, turns: Container[int] = ()
) -> Iterator[Passage]:
    """Return the passages of some blocks. None reaches across a heading, or where a turn starts."""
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
        pieces = [piece for block in body for piece in split(block, source.text)]
        cuts = [at for at, piece in enumerate(pieces) if not at or piece.start in turns]
        groups = (pieces[start:end] for start, end in pairwise([*cuts, len(pieces)]))
        runs = [run for group in groups for run in _pack(_outline_runs(group))]
        for run in runs or [_Run([], 0)]:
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


def _outline_runs(blocks: Sequence[Block]) -> Iterator[_Run]:
    """Keep a list item with its sub-items, wherever together they fit a passage."""
    sizes = [tokens(block) for block in blocks]
    start = 0
    while start < len(blocks):
        depth, end, size = blocks[start].depth, start + 1, sizes[start]
        while depth and end < len(blocks) and blocks[end].depth > depth and size <= MAX_TOKENS:
            size += sizes[end]
            end += 1
        if size > MAX_TOKENS:
            end, size = start + 1, sizes[start]
        yield _Run(list(blocks[start:end]), size)
        start = end


def _pack(runs: Iterator[_Run]) -> list[_Run]:
    """Merge neighbours up to the target, leaving no scrap alone and no lead-in behind."""
    packed: list[_Run] = []
    for run in runs:
        last = packed[-1] if packed else None
        if last and last.size + run.size <= (
            MAX_TOKENS if last.size < _MIN_TOKENS else TARGET_TOKENS
        ):
            last.blocks += run.blocks
            last.size += run.size
            continue
        if last and _introduces(last.blocks[-1], run.blocks[0]):
            size = tokens(last.blocks[-1])
            if last.size - size >= _MIN_TOKENS and run.size + size <= MAX_TOKENS:
                run = _Run([last.blocks.pop(), *run.blocks], run.size + size)
                last.size -= size
        packed.append(run)
    if len(packed) > 1 and packed[-1].size < _MIN_TOKENS:
        *rest, last, scrap = packed
        if last.size + scrap.size <= MAX_TOKENS:
            return [*rest, replace(last, blocks=last.blocks + scrap.blocks)]
    return packed


def _introduces(block: Block, following: Block) -> bool:
    return block.span.plain.endswith((":", "：")) or 0 < block.depth < following.depth


def _passage(heading: tuple[str, ...], span: Span, start: int, end: int, source: Source) -> Passage:
    written = source.text[start:end].rstrip()
    text = written.lstrip("\n")
    start += len(written) - len(text)
    first = bisect_right(source.starts, start)
    return Passage(
        heading, (first, first + text.count("\n")), text, span.plain, span.links, span.tags
    )
