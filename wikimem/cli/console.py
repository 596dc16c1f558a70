"""The two streams: results on stdout, and notices on stderr."""

import io
import json
import logging
import os
import re
import sys
from typing import TextIO

from wikimem.report import log

# Control characters, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Make the control characters of a text visible, so that a terminal does not obey them."""
    return _UNSAFE.sub(lambda match: " " if match[0] == "\t" else ascii(match[0])[1:-1], text)


def one_line(name: str) -> str:
    """Make a name printable on one line: a file's name can hold a line break."""
    return printable(name).replace("\n", "\\n")


def is_fancy(stream: TextIO) -> bool:
    """Tell whether a stream takes colours and progress bars."""
    return stream.isatty() and not os.environ.get("NO_COLOR")


def say(text: str) -> None:
    """Tell the user something that is not a result."""
    try:
        print(printable(text), file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)  # A notice that nobody reads must not stop the work.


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
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # Closed by the caller. The index must not take its number.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    log.addHandler(_Notices())
    log.setLevel(logging.INFO)
    log.propagate = False


def discard(stream: TextIO) -> None:
    """Drop what a stream could not take, or Python would try it again on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
