"""The two streams: results on stdout, notices and progress on stderr."""

import io
import json
import logging
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

from wikimem.report import Progress, log, silent

if TYPE_CHECKING:
    import rich.progress

_QUICK = 0.4
"""Seconds. Work that ends sooner shows no bar."""

# Control characters, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Make the control characters of a text visible, so that a terminal does not obey them."""
    return _UNSAFE.sub(lambda match: " " if match[0] == "\t" else ascii(match[0])[1:-1], text)


def is_fancy(stream: TextIO) -> bool:
    """Tell whether a stream takes colours and progress bars."""
    return stream.isatty() and not os.environ.get("NO_COLOR")


def say(text: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """Print a result."""
    print(printable(text), flush=True)


def as_json(value: object) -> str:
    """Spell a value on one line, with CJK as it is and nothing that a terminal would obey."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def count(number: int, noun: str) -> str:
    """Spell "1 page" or "1,200 pages"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def prepare_streams() -> None:
    """Write UTF-8 whatever the locale, and send the library's notices to stderr."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a callback that draws a bar on stderr, if that is a terminal."""
    bar = _Bar()
    try:
        yield bar.update if is_fancy(sys.stderr) else silent
    finally:
        bar.stop()


class _Bar:
    """Shows the stage at hand, and goes away when that is done."""

    def __init__(self) -> None:
        self._stage, self._began = "", 0.0
        self._live: rich.progress.Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done >= total:
            self.stop()
            self._stage, self._began = "" if done >= total else stage, time.monotonic()
        elif self._live is not None:
            self._live.update(self._live.task_ids[0], completed=done, total=total)
        elif time.monotonic() > self._began + _QUICK:
            self._start(done, total)

    def stop(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _start(self, done: int, total: int) -> None:
        from rich import console, progress

        self._live = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._live.add_task(self._stage[:1].upper() + self._stage[1:], completed=done, total=total)
        self._live.start()
