"""The table of commands, and the Typer program that is built from it and run."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer
from typer.core import TyperGroup

from wikimem.cli.console import say, show
from wikimem.cli.options import Command, TextCommand, usage_message

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

_PAGE_COMMANDS = ("write", "append", "edit", "move", "delete", "undo")
# The sections of --help, with each command's module and function. A module is imported only when
# its command is run.
SECTIONS = {
    "Search": {
        "index": "index.index",
        "ask": "ask.ask",
        "search": "search.search",
        "serve": "agents.serve",
        "watch": "index.watch",
        "status": "index.status",
    },
    "Explore": {
        "read": "explore.read",
        "open": "search.open_page",
        "links": "explore.links",
        "related": "search.related",
        "graph": "explore.graph",
        "doctor": "explore.doctor",
    },
    "Remember": {
        "remember": "remember.remember",
        "memories": "remember.memories",
        "forget": "remember.forget",
        "restore": "remember.restore",
        "log": "log.log",
        "import": "log.import_chats",
        "consolidate": "consolidate.consolidate",
        "profile": "consolidate.profile",
    },
    "Serve agents": {
        "mcp": "agents.mcp",
        "setup": "agents.setup",
        "hook": "agents.hook",
        **{f"page {name}": f"page.{name}" for name in _PAGE_COMMANDS},
        "page list": "page.list_pages",
        "context": "log.context",
        "experience add": "experience.add",
        "experience recall": "experience.recall",
    },
    "Measure and improve": {
        "feedback": "feedback.feedback",
        "eval": "train.evaluate",
        "train": "train.train",
        "internalize": "train.internalize",
    },
}
COMMANDS = {name: location for section in SECTIONS.values() for name, location in section.items()}
_TAKING_TEXT = {
    "ask",
    "search",
    "related",
    "open",
    "read",
    "links",
    "remember",
    "log",
    "context",
    "experience recall",
}
_GROUPS = {
    "experience": "Share what agents learned from their tasks.",
    "page": "Write, move and list whole pages, as an agent's wiki.",
}


def run() -> int:
    """Run the command that the arguments name, and give its exit code."""
    try:
        # Unlike calling the app, this leaves Ctrl-C and a closed pipe to the caller.
        command = typer.main.get_command(program(next(iter(sys.argv[1:]), None)))
        if "_WIKIMEM_COMPLETE" in os.environ:
            from wikimem.cli.completion import complete

            complete(command)
            return 0
        with command.make_context("wikimem", sys.argv[1:]) as context:
            if not sys.argv[1:]:
                say(context.get_help())
                return 2
            command.invoke(context)
    except typer.Exit as early:
        return early.exit_code
    except typer.TyperException as error:
        say(f"error: {usage_message(error)}")
        return 1 if sys.argv[1:2] == ["hook"] else 2  # To Claude Code, 2 means: block the agent.
    return 0


def program(first_word: str | None = None) -> typer.Typer:
    """Build the program: only the commands that start with `first_word`, or else all of them."""
    # Rich's help pages take longer to import than a question takes to answer.
    app = typer.Typer(
        cls=_SectionedGroup,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(epilog="`wikimem COMMAND --help` describes a command.")(_wikimem)
    groups = {"": app}
    for name in [name for name in COMMANDS if name.split()[0] == first_word] or COMMANDS:
        group, _, last = name.rpartition(" ")
        if group not in groups:
            groups[group] = typer.Typer(rich_markup_mode=None, help=_GROUPS[group])
            app.add_typer(groups[group], name=group)
        module, function = COMMANDS[name].split(".")
        command = getattr(import_module(f"wikimem.cli.{module}"), function)
        groups[group].command(last, cls=TextCommand if name in _TAKING_TEXT else Command)(command)
    return app


class _SectionedGroup(TyperGroup):
    """The top-level group, whose help lists the commands in sections."""

    def format_commands(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        """Write one table for each section, all with columns of the same width."""
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            names = dict.fromkeys(name.split()[0] for name in commands)
            room = formatter.width - width - 6
            rows = [(n.ljust(width), self.commands[n].get_short_help_str(room)) for n in names]
            with formatter.section(title):
                formatter.write_dl(rows)


def _show_version(wanted: bool) -> None:
    if wanted:
        from wikimem.version import VERSION

        show(f"wikimem {VERSION}")
        raise typer.Exit


def _completion(wanted: bool, ctx: typer.Context, param: typer.CallbackParam) -> None:
    if wanted and not ctx.resilient_parsing:
        from wikimem.cli.completion import install_script, show_script

        (install_script if param.name == "install_completion" else show_script)()
        raise typer.Exit


def _wikimem(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    install_completion: Annotated[
        bool,
        typer.Option(
            "--install-completion", callback=_completion, help="Set up Tab for bash, zsh or fish."
        ),
    ] = False,
    show_completion: Annotated[
        bool, typer.Option("--show-completion", callback=_completion, help="Print its script.")
    ] = False,
) -> None:
    """Search a folder of linked Markdown, and see the route to each page.

    \b
    wikimem index ./notes
    wikimem ask "Where was the designer of the Heron pump born?"
    """
