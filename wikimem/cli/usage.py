"""How a command reads its arguments, shows its help, and words wrong usage."""

import re
from typing import TYPE_CHECKING

import typer
from typer.core import TyperArgument, TyperCommand, TyperOption

if TYPE_CHECKING:
    from typer._click import Context, HelpFormatter

_OPTION = re.compile(r"--|--?[A-Za-z][A-Za-z0-9_-]*(=.*)?", re.DOTALL)

_SHIELD = "\0"
"""Hides a leading dash from the parser. No real argument can hold it."""

# Some of Typer's phrases are written for programmers.
_PHRASES = (
    (r"'[^']*' is not a valid int.*", "give a whole number"),
    (r"\S+ is not in the range x>=(\d+)", r"give \1 or more"),
    (r" \(Possible options: (.*)\)", r". Did you mean \1?"),
    (r"^Invalid value: ", ""),
)


class Command(TyperCommand):
    """A command whose help shows no Python types."""

    def collect_usage_pieces(self, ctx: "Context") -> list[str]:
        """Spell the arguments for the first line."""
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
        shielded = [
            _SHIELD + a if a.startswith("-") and not _OPTION.fullmatch(a) else a for a in args
        ]
        valued = {
            flag
            for param in self.params
            if isinstance(param, TyperOption) and not param.is_flag
            for flag in param.opts
        }
        for at, arg in enumerate(args[:-1]):
            if arg in valued:
                shielded[at + 1] = args[at + 1]
        return super().parse_args(ctx, shielded)


def joined(words: list[str] | None) -> str:
    """Give the arguments of a `TextCommand` as one text."""
    return " ".join(word.removeprefix(_SHIELD) for word in words or ())


def complaint(error: typer.TyperException) -> str:
    """Give the cause of wrong usage and, on a second line, the next step."""
    cause = error.format_message()
    for phrase, plainer in _PHRASES:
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
