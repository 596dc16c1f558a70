"""Text with colours and clickable paths. Notes reach Rich only as `Text`, so never as markup."""

import os
import sys
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.text import Text

from wikimem.cli.console import is_fancy, one_line

MATCHED, PLACE, ROUTE, FAULT = "bold magenta", "green", "cyan", "red"
"""Colours that read on a light background as well as on a dark one."""


def terminal() -> Console:
    """Give a console that knows the width of stdout, and whether it takes colours."""
    return Console(color_system="auto" if is_fancy(sys.stdout) else None, highlight=False)


def write(console: Console, page: Text) -> None:
    """Print a text as it is, with no wrapping."""
    with console.capture() as drawn:  # Rich would take a closed pipe for a failure.
        console.print(page, end="", soft_wrap=True)
    sys.stdout.write(drawn.get())


def words(text: str, style: str | Style = "", cells: int | None = None) -> Text:
    """Put a user's words on one line, cut to a width if one is given."""
    styled = Text(one_line(text), style)
    if cells is not None:
        styled.truncate(cells, overflow="ellipsis")
    return styled


def place(root: Path, path: str, lines: tuple[int, int] | None = None) -> Text:
    """Spell `path:first-last` as a link to the file. It is never cut, so it can be copied."""
    span = "" if lines is None else f":{lines[0]}" + f"-{lines[1]}" * (lines[1] > lines[0])
    # The URI spells every odd byte in percent, so no name can end the escape that holds it.
    # Linux's own console would print that escape, where other terminals obey or drop it.
    uri = None if os.environ.get("TERM") == "linux" else (root / path).as_uri()
    return words(path + span, Style(color=PLACE, link=uri))
