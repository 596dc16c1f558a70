"""Notes that are a conversation written down, a paragraph or a bullet for each turn.

**Ana:** We fly on Friday.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from wikimem.errors import WikimemError
from wikimem.text.dates import absolute_period, date_in_file_name
from wikimem.vault.blocks import Block
from wikimem.vault.entries import Entry
from wikimem.vault.frontmatter import Property
from wikimem.vault.page import Passage

_SPEAKER = re.compile(r"(?:[-*+>] +)?\*\*([^*:：\n\[\]]{2,40})(?:[:：]\*\*|\*\*[:：])\s*\S")
_PERSONAL = re.compile(r"\b(?:I|[Mm][ey]|[Ww]e|[Yy]our?)\b|[我你您]")

# Bold labels also head the items of a glossary or a form, but those seldom come back or say "I".
_LEAST_TURNS, _TURNS_A_SPEAKER, _OF_BLOCKS, _SPOKEN = 6, 3, 0.5, 0.3


def speakers(blocks: Sequence[Block], text: str) -> dict[int, str]:
    """Map the place where each turn starts to its speaker. Any other note has none."""
    body = [block for block in blocks if block.kind != "heading"]
    turns = [
        (block, found[1].strip())
        for block in body
        if block.kind == "prose" and (found := _SPEAKER.match(text, block.start))
    ]
    voices = len({name for _, name in turns})
    least = max(_LEAST_TURNS, _TURNS_A_SPEAKER * voices, _OF_BLOCKS * len(body))
    spoken = sum(bool(_PERSONAL.search(block.span.plain)) for block, _ in turns)
    if voices < 2 or len(turns) < least or spoken < _SPOKEN * len(turns):
        return {}
    return {block.start: name for block, name in turns}


def said_on(path: str, properties: Iterable[Property]) -> datetime | None:
    """Date a transcript by its `date` property, or else by its file's name."""
    dates = (item.value for item in properties if item.key.lower() in ("date", "日期"))
    for spelt in (*dates, date_in_file_name(path) or ""):
        with suppress(WikimemError):
            return absolute_period(spelt.strip("[]")).start
    return None


def as_turns(
    passages: Iterable[Passage],
    turns: Mapping[int, str],
    starts: Sequence[int],
    said: datetime | None,
) -> Iterator[Passage]:
    """Give each passage its speaker, who has the word until the next takes it."""
    by_line = {bisect_right(starts, start): name for start, name in turns.items()}
    speaker = ""
    for passage in passages:
        lines = range(passage.lines[0], passage.lines[1] + 1)
        speaker = next((by_line[line] for line in lines if line in by_line), speaker)
        yield (
            replace(passage, entry=Entry("", passage.plain, said, speaker)) if speaker else passage
        )
