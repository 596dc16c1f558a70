"""Finds tasks: Markdown's boxes, and Logseq's markers."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_TASK = re.compile(
    r"[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[(?P<box>[^\]])\]"
    r"|(?:#+ )?(?P<marker>TODO|DOING|NOW|LATER|WAITING|WAIT|IN-PROGRESS|DONE|CANCELL?ED)) +(?=\S)"
)
_CLOSED = ("DONE", "CANCELED", "CANCELLED")
_FENCE = re.compile(r"[ \t>]*(?:- )?(?:```|~~~)(?!.*```)")


class Checkbox(NamedTuple):
    """A task, on a numbered line."""

    number: int
    line: str
    text: str
    """The line after its box or marker."""
    is_done: bool
    """As in Obsidian, any mark in the box closes a task."""


def find_tasks(lines: Iterable[tuple[int, str]]) -> Iterator[Checkbox]:
    """Yield the tasks among numbered lines, but for those in code."""
    is_code = False
    for number, line in lines:
        if _FENCE.match(line):
            is_code = not is_code
        elif not is_code and (found := _TASK.match(line)):
            is_done = found["marker"] in _CLOSED or found["box"] not in (None, " ")
            yield Checkbox(number, line, line[found.end() :], is_done)
