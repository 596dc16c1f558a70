"""The commands that show a vault: `read`, `links`, `doctor` and `graph`."""

import re
import sys
from dataclasses import asdict
from enum import StrEnum
from json import loads
from pathlib import Path
from typing import Annotated

import typer

from wikimem.cli.completion import page_names
from wikimem.cli.console import as_json, printable, say, show
from wikimem.cli.options import Json, Scope, Vault, joined, opened
from wikimem.errors import WikimemError

Page = Annotated[
    list[str],
    typer.Argument(
        metavar="PAGE", help="A path, a title, an alias or a [[link]].", autocompletion=page_names
    ),
]

PATH_WITH_LINES = re.compile(
    r"(.*\.(?:mdx?|qmd|markdown|txt|pdf|canvas)):([0-9]+(?:-[0-9]+)?)", re.IGNORECASE | re.DOTALL
)
"""A path with its lines, as `ask` prints it."""


class GraphFormat(StrEnum):
    """The values of --format."""

    JSON = "json"
    GRAPHML = "graphml"
    HTML = "html"


_SUFFIXES = {f".{form}": form for form in GraphFormat} | {".htm": GraphFormat.HTML}


def read(
    page: Page,
    lines: Annotated[
        str | None,
        typer.Option(metavar="A:B", help="Only these lines, counted from 1: 8:20, 8: or :20."),
    ] = None,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Print an indexed page.

    \b
    wikimem read "Mira Holt" --lines 11:13
    wikimem read "Mira Holt#Early life"
    """
    name = joined(page)
    if place := PATH_WITH_LINES.fullmatch(name):
        name, lines = place[1], place[2] if lines is None else lines
    span = None if lines is None else _parse_lines(lines)
    with opened(vault, scope=scope) as wiki:
        found = wiki.read(name, lines=span)
    if json:
        show(as_json(asdict(found)))
        return
    text = "\t".join(map(printable, found.text.split("\t")))  # Tabs shape lists and code.
    sys.stdout.write(text + "\n" * (sys.stdout.isatty() and not text.endswith("\n")))


def links(page: Page, scope: Scope = None, vault: Vault = None, json: Json = False) -> None:
    """List a page's links, backlinks and unlinked mentions.

    \b
    wikimem links "Heron pump"
    """
    with opened(vault, scope=scope) as wiki:
        found = wiki.links(joined(page))
    if json:
        show(as_json(asdict(found)))
    else:
        from wikimem.cli.render_reports import print_links

        print_links(found, wiki.root)


def doctor(
    whole: Annotated[
        bool, typer.Option("--all", help="List every finding, not the first few of each kind.")
    ] = False,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Find what is wrong with a vault, and say what to do.

    Checks the index, and looks for skipped files, bad front matter, broken links, duplicate names
    and orphans. No note is touched.

    \b
    wikimem doctor --vault ./notes
    """
    with opened(vault, scope=scope) as wiki:
        checkup = wiki.doctor()
    if json:
        show(as_json(asdict(checkup)))
    else:
        from wikimem.cli.render_reports import print_checkup

        print_checkup(checkup, wiki.root, whole=whole)


def graph(
    form: Annotated[
        GraphFormat | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="json, graphml, or html: a picture that works offline. "
            "Default: the ending of FILE, else json.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout."),
    ] = None,
    ask: Annotated[
        str | None, typer.Option(metavar="QUESTION", help="Light up the routes to its answer.")
    ] = None,
    scope: Scope = None,
    vault: Vault = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Draw or export the pages and the links between them.

    \b
    wikimem graph -o graph.html --ask "Where was the designer of the Heron pump born?"
    """
    output = None if str(output) == "-" else output
    form = form or _SUFFIXES.get(output.suffix.lower() if output else "", GraphFormat.JSON)
    if form is GraphFormat.HTML and output is None and sys.stdout.isatty():
        raise typer.BadParameter("The picture is for a browser. Add -o graph.html.")
    with opened(vault, scope=scope) as wiki:
        text = wiki.export(form.value, ask=ask)
    if form is GraphFormat.JSON:
        text = f"{as_json(loads(text))}\n"
    if output is None:
        sys.stdout.write(text)
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise WikimemError(f"Cannot write {output}: {error.strerror}. Check the path.") from error
    if form is GraphFormat.HTML:
        say(f"Open {output.absolute().as_uri()} in a browser.")


def _parse_lines(text: str) -> tuple[int, int]:
    from wikimem.explore.read import span

    try:
        return span(text)
    except WikimemError as error:
        raise typer.BadParameter(str(error)) from None
