"""The two streams: results on stdout, and notices and progress bars on stderr."""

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

from wikimem.progress import Progress, log, silent

if TYPE_CHECKING:
    import rich.progress

# Control characters, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")

_BAR_DELAY = 0.4
"""Seconds. Work that ends sooner shows no bar."""

_TRAINING_STAGES = {
    "align": "Aligning entities",
    "propagate": "Fitting the wiki encoder",
    "questions": "Tuning the question encoder",
    "rank": "Ranking held-out pairs",
    "blend": "Fitting the blend",
    "tune": "Tuning the ranker",
    "judge": "Judging the model",
}


def prepare_streams() -> None:
    """Write UTF-8 whatever the locale, and send the library's notices to stderr."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller. No file may take its descriptor.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.addHandler(_NoticeHandler())
    log.setLevel(logging.INFO)
    log.propagate = False


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def say(text: str) -> None:
    """Print a notice on stderr."""
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)  # A notice that nobody reads must not stop the work.


def show(text: str) -> None:
    """Print a result on stdout."""
    print(printable(text), flush=True)


def discard(stream: TextIO) -> None:
    """Point a failed stream at /dev/null, or Python would try to flush it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def printable(text: str) -> str:
    """Make the control characters of a text visible, so that a terminal does not obey them."""
    return _UNSAFE.sub(lambda match: " " if match[0] == "\t" else ascii(match[0])[1:-1], text)


def one_line(name: str) -> str:
    """Make a name printable on one line: a file's name can hold a line break."""
    return printable(name).replace("\n", "\\n")


def is_fancy(stream: TextIO) -> bool:
    """Tell whether a stream takes colours and progress bars."""
    return stream.isatty() and not os.environ.get("NO_COLOR")


def as_json(value: object) -> str:
    """Give one line of JSON, with CJK as it is and control characters escaped."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def count(number: int, noun: str) -> str:
    """Give "1 page" or "1,200 pages"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a callback that draws a bar on stderr, if that is a terminal."""
    bar = _Bar()
    try:
        yield bar.update if is_fancy(sys.stderr) else silent
    finally:
        bar.stop()


class _Bar:
    """A progress bar for the current stage, which disappears when that is done."""

    def __init__(self) -> None:
        self._stage, self._began = "", 0.0
        self._live: rich.progress.Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done >= total:
            self.stop()
            self._stage, self._began = "" if done >= total else stage, time.monotonic()
        elif self._live is not None:
            self._live.update(self._live.task_ids[0], completed=done, total=total)
        elif time.monotonic() > self._began + _BAR_DELAY:
            self._start(done, total)

    def stop(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _start(self, done: int, total: int) -> None:
        from rich import console, progress

        self._live = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(30, complete_style="cyan"),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("left", "dim"),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        phase, _, fold = self._stage.partition("-")
        label = _TRAINING_STAGES.get(phase, self._stage)
        label += f", without fold {fold}" * (fold.isdigit() and phase in _TRAINING_STAGES)
        self._live.add_task(label, completed=done, total=total)
        self._live.start()
