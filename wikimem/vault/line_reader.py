"""Reads questions a line at a time: from a file in any encoding, or from a pipe as they come."""

import codecs
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from wikimem.errors import WikimemError
from wikimem.progress import log

MAX_BYTES = 64_000_000
"""The limit for a file, or for one line from a pipe: some 300,000 questions with their answers."""


def read_lines(file: str | os.PathLike[str]) -> Iterator[str]:
    """Yield lines without their ends. `-` is standard input."""
    is_stdin = os.fspath(file) == "-"
    name = "Standard input" if is_stdin else os.fspath(file)
    try:
        with nullcontext(sys.stdin.buffer) if is_stdin else Path(file).open("rb") as source:
            is_file = stat.S_ISREG(os.fstat(source.fileno()).st_mode)
            yield from (_file_lines if is_file else _piped_lines)(source, name)
    except OSError as error:
        raise WikimemError(f"Cannot read {file}: {error.strerror}. Check the path.") from error


def _file_lines(source: BinaryIO, name: str) -> Iterator[str]:
    from bs4 import UnicodeDammit

    if not (data := source.read(MAX_BYTES + 1)):
        return
    if len(data) > MAX_BYTES:
        raise WikimemError(f"{name} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
    decoded = UnicodeDammit(data, user_encodings=["utf-8"])
    text, encoding = decoded.unicode_markup, decoded.original_encoding or "utf-8"
    if text is None or "\0" in text:
        raise WikimemError(
            f"{name} is binary, or UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    if not encoding.startswith("utf"):
        log.warning("%s was read as %s. If that is wrong, save it as UTF-8.", name, encoding)
    yield from text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def _piped_lines(source: BinaryIO, name: str) -> Iterator[str]:
    """Yield lines as they arrive, as UTF-8: one line is too little to detect an encoding from."""
    for number, line in enumerate(iter(lambda: source.readline(MAX_BYTES + 1), b""), 1):
        place = f"{name}, line {number}"
        if len(line) > MAX_BYTES:
            raise WikimemError(f"{place} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise WikimemError(f"{name} is UTF-16. Pipe UTF-8, or name the file instead.")
        text = line.decode("utf-8-sig", "replace").rstrip("\r\n")
        if "\ufffd" in text:
            log.warning("%s is not valid UTF-8. Pipe UTF-8, or name the file instead.", place)
        yield text
