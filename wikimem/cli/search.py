"""The commands that list pages and lead to them: `search`, `related` and `open`."""

import shlex
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from wikimem.cli.console import as_json, count, one_line, say, show
from wikimem.cli.explore import PATH_WITH_LINES, Page
from wikimem.cli.last_answer import numbered, save_answer, show_paths
from wikimem.cli.options import (
    AsOf,
    Json,
    OnlyPaths,
    Paths,
    Properties,
    Scope,
    Since,
    Tags,
    Until,
    Vault,
    Vaults,
    finder,
    joined,
    opened,
)
from wikimem.results import Listing, answer_fields

_SHOWN = 20
"""The pages that `search` draws, unless -k says otherwise. JSON and --paths give all."""


class Order(StrEnum):
    """The values of --sort."""

    RELEVANCE = "relevance"
    DATE = "date"
    PATH = "path"


class TaskState(StrEnum):
    """The values of --tasks."""

    OPEN = "open"
    DONE = "done"


class App(StrEnum):
    """The values of --with."""

    OBSIDIAN = "obsidian"
    EDITOR = "editor"


def search(
    query: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="QUERY",
            help='a b, "a phrase", a OR b, -a, ( ), pre*, tag:, path:, file:, [key:value]',
        ),
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", min=1, metavar="N", help="The most pages. Default: 20 drawn, else all."),
    ] = None,
    sort: Annotated[
        Order, typer.Option(metavar="BY", help="relevance (default), date or path.")
    ] = Order.RELEVANCE,
    tasks: Annotated[
        TaskState | None,
        typer.Option(metavar="STATE", help="Only pages with open, or done, tasks."),
    ] = None,
    path: Paths = None,
    tag: Tags = None,
    where: Properties = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    archived: Annotated[
        bool, typer.Option("--archived", help="Also search replaced and faded memories.")
    ] = False,
    paths: OnlyPaths = False,
    scope: Scope = None,
    vault: Vaults = None,
    json: Json = False,
) -> None:
    """List every page that meets a query in Obsidian's syntax.

    \b
    wikimem search '"relief valve" -boiler tag:plumbing'
    wikimem search --since "last week" --sort date
    wikimem search --tasks open
    """
    with finder(vault, scope=scope) as wiki:
        found = wiki.find(
            "search",
            joined(query),
            k=k or (None if json or paths else _SHOWN),
            sort=sort.value,
            tasks=tasks.value if tasks else None,
            path=path or (),
            tag=tag or (),
            where=where or (),
            since=since,
            until=until,
            as_of=as_of,
            archived=archived,
        )
    assert isinstance(found, Listing)
    save_answer(found, wiki.root, scope)
    if json:
        show(as_json(answer_fields(found)))
    elif paths:
        show_paths(found)
    elif found.results:
        from wikimem.cli.render import print_listing

        print_listing(found, wiki.root, whole=tasks is not None)
        more = f", of which the first {len(found.results):,} are shown. -k shows more" * (
            found.total > len(found.results)
        )
        say(f"\n{count(found.total, 'page')}{more}.")
    else:
        say(
            "No page meets the query. End a word with * for its longer forms, or try `wikimem ask`."
        )


def related(
    page: Page,
    k: Annotated[
        int, typer.Option("-k", min=1, metavar="N", help="How many pages. Default: 10.")
    ] = 10,
    paths: OnlyPaths = False,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """List the pages near one, and mark those not yet linked.

    \b
    wikimem related "Heron pump"
    """
    with finder([vault] if vault else None, scope=scope) as wiki:
        found = wiki.find("related", joined(page), k=k)
    save_answer(found, wiki.root, scope)
    if json:
        show(as_json(answer_fields(found)))
    elif paths:
        show_paths(found)
    elif found.results:
        from wikimem.cli.render import print_answer

        print_answer(found, wiki.root, padding=True)
    else:
        say("The vault has no other page with text.")


def open_page(
    page: Page,
    app: Annotated[
        App | None,
        typer.Option(
            "--with", metavar="APP", help="obsidian or editor. Default: Obsidian in its own vaults."
        ),
    ] = None,
    only_print: Annotated[
        bool, typer.Option("--print", help="Give the URL or the command, and start nothing.")
    ] = False,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Open a page, or a result of the last answer by its number.

    \b
    wikimem open "Mira Holt"
    wikimem open 2 --with editor
    """
    name, line = joined(page), 1
    if name.isascii() and name.isdigit() and len(name) < 4:
        vault, name, line = numbered(int(name), vault, scope)
    elif place := PATH_WITH_LINES.fullmatch(name):
        name, line = place[1], int(place[2].partition("-")[0])
    with opened(vault, scope=scope) as wiki:
        done = wiki.open(name, line=line, app=app.value if app else None, start=not only_print)
    if json:
        show(as_json(asdict(done)))
    elif only_print:
        show(done.url or one_line(shlex.join(done.command or ())))
