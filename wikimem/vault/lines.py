"""Reads a file of questions, in whatever encoding it was saved."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from wikimem.errors import WikimemError


def read_lines(file: str | os.PathLike[str]) -> Iterator[str]:
    """Yield lines without their ends. `-` is standard input: UTF-8, read as it arrives."""
    if os.fspath(file) == "-":
        yield from (line.decode("utf-8-sig", "replace").rstrip("\r\n") for line in sys.stdin.buffer)
        return
    from bs4 import UnicodeDammit

    try:
        data = Path(file).read_bytes()
    except OSError as error:
        raise WikimemError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    if not data:
        return
    text = UnicodeDammit(data, user_encodings=["utf-8"]).unicode_markup
    if text is None or "\0" in text:
        raise WikimemError(
            f"{file} is binary, or UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    yield from text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
