"""Reads JSON lines for the commands that write. A bad line is reported, and the rest still run."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

import typer

from wikimem.cli.console import as_json, discard, say, show
from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from wikimem.wiki import Memory, Wiki

_T = TypeVar("_T")
_TYPE_NAMES = {str: "text in quotes", bool: "true or false", list: "a list in brackets"}


@dataclass(frozen=True, slots=True)
class BatchLine:
    """One JSON object. Keys that the command does not ask for are ignored."""

    values: Mapping[str, Any]

    def required(self, key: str, kind: type[_T]) -> _T:
        """Give a value that must be there."""
        if (value := self.optional(key, kind)) is None:
            raise WikimemError(f'"{key}" is missing or empty.')
        return value

    def optional(self, key: str, kind: type[_T]) -> _T | None:
        """Give a value, or None if it is left out, null or an empty text."""
        if (value := self.values.get(key)) is None or value == "":
            return None
        if not isinstance(value, kind):
            raise WikimemError(f'"{key}" must be {_TYPE_NAMES[cast(Any, kind)]}.')
        return value

    def texts(self, key: str) -> list[str]:
        """Give a value that is one text, a list of them, or left out."""
        texts = [one] if isinstance(one := self.values.get(key), str) else self.optional(key, list)
        if not all(isinstance(text, str) for text in texts or ()):
            raise WikimemError(f'"{key}" must be a list of texts, each in quotes.')
        return texts or []

    def within(self, wiki: "Wiki") -> "Wiki":
        """Give the vault as the line's `scope` sees it. An empty name is refused."""
        if self.values.get("scope") is None:
            return wiki
        return wiki.within(self.optional("scope", str) or "")


def each_line(
    wiki: "Wiki", file: str, handle: Callable[["Memory", BatchLine], Mapping[str, object]]
) -> None:
    """Print, as JSON, one result for each line that is not blank. Exit 1 if any line failed.

    Each line is handled in the memory of its `scope`, and all are indexed at the end.
    """
    from wikimem.vault.line_reader import read_lines

    failed = False
    with ExitStack() as batches:
        begin = cache(lambda memory: batches.enter_context(memory.batch()))
        for number, text in enumerate(read_lines(file), 1):
            try:
                if text.strip():
                    line = _parse(text)
                    begin(memory := line.within(wiki).memory)
                    _report(handle(memory, line))
            except WikimemError as error:
                say(f"error: line {number}: {error}")
                _report({"line": number, "error": str(error)})
                failed = True
    if failed:
        raise typer.Exit(1)


def _report(result: Mapping[str, object]) -> None:
    try:
        show(as_json(result))
    except BrokenPipeError:
        discard(sys.stdout)  # The reader has left, and the other lines are still to be stored.


def _parse(text: str) -> BatchLine:
    try:
        values = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply")
        raise WikimemError(f"Not valid JSON ({cause}). Write one object on each line.") from None
    if not isinstance(values, dict):
        raise WikimemError("Not a JSON object. Write one, in braces, on each line.")
    return BatchLine(values)
