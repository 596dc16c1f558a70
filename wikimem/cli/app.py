"""The program: its commands, and what a failure looks like."""

import gc
import os
import sys
from typing import Annotated

import typer

from wikimem.cli import asking, indexing, training
from wikimem.cli.console import prepare_streams, say
from wikimem.errors import WikimemError

# Rich's help pages take longer to import than a question takes to answer.
app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (indexing.index, asking.ask, indexing.watch, indexing.status, indexing.graph):
    app.command()(command)
app.command("eval")(training.evaluate)
app.command()(training.train)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"wikimem {version('wikimem')}")
        raise typer.Exit


@app.callback()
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


def main() -> None:
    """Run a command. A failure is a line or two on stderr, with no traceback."""
    # wikimem's matrices are small, and a pool of BLAS threads costs more to start than it saves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    prepare_streams()
    try:
        code = app(prog_name="wikimem", standalone_mode=False)
        sys.stdout.flush()
    except WikimemError as error:
        say(f"error: {error}")
        code = 1
    except typer.TyperException as error:
        code = _wrong_usage(error)
    except (typer.Abort, KeyboardInterrupt):
        code = 130
    except BrokenPipeError:
        # Python flushes stdout once more on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 0
    except OSError as error:
        say(f"error: {error}. Check the free space and the permissions, then try again.")
        code = 1
    sys.exit(code)


def _wrong_usage(error: typer.TyperException) -> int:
    context = getattr(error, "ctx", None)
    if context is not None and not sys.argv[1:]:
        say(context.get_help())
    else:
        command = "wikimem" if context is None else context.command_path
        say(f"error: {error.format_message()}\nSee `{command} --help`.")
    return 2
