"""The list of commands."""

import sys
from typing import Annotated

import typer

from wikimem.cli import asking, indexing, training
from wikimem.cli.console import say, show
from wikimem.cli.usage import Command, TextCommand, complaint

# Rich's help pages take longer to import than a question takes to answer.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=Command)(indexing.index)
app.command(cls=TextCommand)(asking.ask)
app.command(cls=Command)(indexing.watch)
app.command(cls=Command)(indexing.status)
app.command(cls=Command)(indexing.graph)
app.command("eval", cls=Command)(training.evaluate)
app.command(cls=Command)(training.train)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(f"wikimem {version('wikimem')}")
        raise typer.Exit


@app.callback(epilog="`wikimem COMMAND --help` describes a command.")
def _wikimem(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Search a folder of linked Markdown, and see the route to each page.

    \b
    wikimem index ./notes
    wikimem ask "Where was the designer of the Heron pump born?"
    """


def run() -> int:
    """Run the command that the arguments name, and give its exit code."""
    try:
        # Unlike calling the app, this leaves Ctrl-C and a closed pipe to the caller.
        program = typer.main.get_command(app)
        with program.make_context("wikimem", sys.argv[1:]) as context:
            if not sys.argv[1:]:
                say(context.get_help())
                return 2
            program.invoke(context)
    except typer.Exit as early:
        return early.exit_code
    except typer.TyperException as error:
        say(f"error: {complaint(error)}")
        return 2
    return 0
