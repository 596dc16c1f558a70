"""What the commands share: common options, the choice of vault, argument parsing and help."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

from wikimem.cli.console import one_line, progress_bar, say
from wikimem.config import state_file
from wikimem.errors import WikimemError
from wikimem.store.layout import write_atomically
from wikimem.vault.settings import HOME

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

    from wikimem.server.client import Finder
    from wikimem.wiki import Wiki

_OPTION = re.compile(r"--|--?[A-Za-z][A-Za-z0-9_-]*(=.*)?", re.DOTALL)

_OPTION_OF_SEARCH = re.compile(r"--.*|-h|-k\d*", re.DOTALL)
"""In `search`, -word leaves a word out."""

_DASH_GUARD = "\0"
"""A prefix that hides a leading dash from the parser. No real argument can hold it."""

# Some of Typer's phrases are written for programmers.
_REWORDINGS = (
    (r"'[^']*' is not a valid int.*", "give a whole number"),
    (r"\S+ is not in the range x>=(\d+)", r"give \1 or more"),
    (r" \(Possible options: (.*)\)", r". Did you mean \1?"),
    (r"^Invalid value: ", ""),
)

Vault = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The vault. Default: $WIKIMEM_VAULT, else the one you are in, else the one "
        "indexed last.",
    ),
]
Vaults = Annotated[
    list[str] | None,
    typer.Option(
        metavar="DIR",
        help="The vault; repeat it for several. Default: $WIKIMEM_VAULT, else the one you are in, "
        "else the one indexed last.",
    ),
]
OnlyPaths = Annotated[bool, typer.Option("--paths", help="Print one path a line, for a pipe.")]
WrittenVault = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="The vault. Default: $WIKIMEM_VAULT, else the one you are in."
    ),
]
Scope = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        envvar="WIKIMEM_SCOPE",
        help="The user or project whose memory it is. Default: $WIKIMEM_SCOPE, else none.",
    ),
]
WritableFolders = Annotated[
    list[str] | None,
    typer.Option(
        metavar="DIR",
        help="A folder in which any page may be changed; repeat it for several. Default: "
        "`writable` in your config, else the pages in wiki/ that these commands made.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Paths = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Only pages at such a path. Repeat it for any of several."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(metavar="T", help="Only pages with this tag. Repeat it for all of several."),
]
Properties = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only pages with this property.")
]
Since = Annotated[str | None, typer.Option(metavar="D", help="Only what is dated then or later.")]
Until = Annotated[str | None, typer.Option(metavar="D", help="Only what is dated then or earlier.")]
AsOf = Annotated[
    str | None, typer.Option(metavar="D", help="Search the memories that held on that day.")
]
CheckpointFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Use this model instead of the vault's.")
]


class MethodName(StrEnum):
    """The values of --method."""

    WFM = "wfm"
    HYBRID = "hybrid"
    BM25 = "bm25"
    DENSE = "dense"
    PPR = "ppr"


@contextmanager
def opened(
    vault: str | None,
    checkpoint: str | None = None,
    *,
    scope: str | None = None,
    beside: Sequence[str] = (),
    writable: Sequence[str] | None = None,
) -> Iterator["Wiki"]:
    """Open the named vault, or else the default one, with a progress bar."""
    folder = chosen_vault(vault)
    from wikimem.wiki import Wiki

    with (
        progress_bar() as progress,
        Wiki(
            folder,
            checkpoint=checkpoint,
            progress=progress,
            scope=scope,
            beside=beside,
            writable=writable,
        ) as wiki,
    ):
        yield wiki


@contextmanager
def finder(
    vaults: Sequence[str] | None, checkpoint: str | None = None, *, scope: str | None
) -> Iterator["Finder"]:
    """Give what answers `ask`, `search` and `related`: a running server, or else this process."""
    from wikimem.server.client import Finder

    first, *beside = vaults or [""]
    folder = chosen_vault(first)
    with ExitStack() as stack:
        local = cache(
            lambda: stack.enter_context(opened(folder, checkpoint, scope=scope, beside=beside))
        )
        root = Path(os.path.realpath(Path(folder).expanduser()))
        yield Finder(root, scope, local, uses_server=not (beside or checkpoint))


def chosen_vault(vault: str | None) -> str:
    """Give the vault to read: the named one, the current one, or the one indexed last."""
    return vault or current_vault() or _last_vault()


def written_vault(vault: str | None) -> str:
    """Give the vault to write to: never the one indexed last, which may be the wrong one."""
    if (folder := vault or current_vault()) is None:
        raise WikimemError(
            "No vault is named, and this folder is in none.\n"
            "Give --vault DIR or set WIKIMEM_VAULT: this command does not guess."
        )
    return folder


def current_vault() -> str | None:
    """Give the vault that the environment names, or the one that holds the working directory."""
    if named := os.environ.get("WIKIMEM_VAULT"):
        return named
    try:
        here = Path.cwd()
    except FileNotFoundError:  # The shell stands in a folder that was deleted.
        return None
    return next((str(up) for up in (here, *here.parents) if (up / HOME).is_dir()), None)


def save_last_vault(root: Path) -> None:
    """Record the vault indexed last. It is only a convenience, so a read-only home is fine."""
    with suppress(OSError):
        state_file("last-vault").parent.mkdir(parents=True, exist_ok=True)
        write_atomically(state_file("last-vault"), os.fsencode(root))


def _last_vault() -> str:
    try:
        folder = os.fsdecode(state_file("last-vault").read_bytes())
    except OSError:
        raise WikimemError(
            "No vault is indexed yet.\nRun `wikimem index ./notes`, or name one with --vault."
        ) from None
    if not Path(folder).is_dir():
        raise WikimemError(
            f"The vault indexed last, {folder}, is gone.\n"
            "Run `wikimem index` on its new place, or name a vault with --vault."
        )
    say(f"Vault: {one_line(folder)}")
    return folder


class Command(TyperCommand):
    """A command whose help shows no Python types."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        """Refuse a second vault where it would be dropped."""
        options = args[: args.index("--")] if "--" in args else args
        takes_one = any("--vault" in param.opts and not param.multiple for param in self.params)
        if takes_one and sum(arg.partition("=")[0] == "--vault" for arg in options) > 1:
            raise typer.BadParameter("Name one vault. Only `ask` and `search` take several.", ctx)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: "Context") -> list[str]:
        """List the arguments for the usage line."""
        arguments = (p for p in self.params if isinstance(p, TyperArgument))
        return [
            *(f"{p.metavar}" if p.required else f"[{p.metavar}]" for p in arguments),
            "[OPTIONS]",
        ]

    def format_options(self, ctx: "Context", formatter: "HelpFormatter") -> None:
        """List the arguments and the options in one table."""
        rows = []
        for param in self.get_params(ctx):
            if isinstance(param, TyperArgument | TyperOption) and not param.hidden:
                flags = sorted(param.opts, key=len) if isinstance(param, TyperOption) else []
                rows.append((f"{', '.join(flags)} {param.metavar or ''}".strip(), param.help or ""))
        with formatter.section("Options"):
            formatter.write_dl(rows)


class TextCommand(Command):
    """A command whose arguments are the user's words, which may start with a dash."""

    def parse_args(self, ctx: "Context", args: list[str]) -> list[str]:
        """Take whatever cannot be an option, such as "-h flag" or "-20°C", as text."""
        option = _OPTION_OF_SEARCH if self.name == "search" else _OPTION
        guarded = [
            _DASH_GUARD + a if a.startswith("-") and not option.fullmatch(a) else a for a in args
        ]
        takes_value = {
            flag
            for param in self.params
            if isinstance(param, TyperOption) and not param.is_flag
            for flag in param.opts
        }
        for at, arg in enumerate(args[:-1]):
            if arg in takes_value:
                guarded[at + 1] = args[at + 1]
        return super().parse_args(ctx, guarded)


def joined(words: list[str] | None) -> str:
    """Give the arguments of a `TextCommand` as one text."""
    return " ".join(word.removeprefix(_DASH_GUARD) for word in words or ())


def joined_or_stdin(words: list[str] | None) -> str:
    """Do as `joined`, but read standard input for a lone dash."""
    if (text := joined(words)) != "-":
        return text
    from wikimem.vault.line_reader import read_lines

    return "\n".join(read_lines("-"))


def usage_message(error: typer.TyperException) -> str:
    """Explain a usage error: its cause and, on a second line, the next step."""
    cause = error.format_message()
    for phrase, plainer in _REWORDINGS:
        cause = re.sub(phrase, plainer, cause)
    cause += "" if cause.endswith((".", "?")) else "."
    context: Context | None = getattr(error, "ctx", None)
    advice = f"See `{context.command_path if context else 'wikimem COMMAND'} --help`."
    if context and cause.startswith("No such option"):
        if context.parent is None:
            advice += " Options go after the command."
        elif isinstance(context.command, TextCommand):
            advice += " To search for such a word, put -- before it."
    elif "extra argument" in cause:
        advice += " A name with spaces needs quotes."
    return f"{cause}\n{advice}"
