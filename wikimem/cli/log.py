"""The commands for an agent in conversation: `log`, `import` and `context`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.batch import BatchLine, each_line
from wikimem.cli.console import as_json, count, one_line, say, show
from wikimem.cli.options import (
    AsOf,
    Json,
    Paths,
    Properties,
    Scope,
    Since,
    Tags,
    Until,
    Vault,
    WrittenVault,
    joined,
    joined_or_stdin,
    opened,
    written_vault,
)

if TYPE_CHECKING:
    from wikimem.wiki import Memory


def log(
    text: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="What was said; - is stdin.")
    ] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="Who said it.")] = None,
    date: Annotated[
        str | None, typer.Option(metavar="D", help="When, perhaps with a time. Default: now.")
    ] = None,
    batch: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help='One turn a line (- is stdin): {"text", "speaker", "date"?}. Results are JSON.',
        ),
    ] = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Append a turn of a conversation to the page of its day.

    \b
    wikimem log "We fly to Lisbon on Friday." --speaker Ana
    wikimem log --batch chat.jsonl
    """
    said = joined_or_stdin(text)
    if bool(said.strip()) == (batch is not None):
        raise typer.BadParameter("Give either what was said or --batch FILE.")
    if batch is None and speaker is None:
        raise typer.BadParameter("Say who spoke, with --speaker NAME.")
    with opened(written_vault(vault), scope=scope) as wiki:

        def log_line(memory: "Memory", line: BatchLine) -> dict[str, object]:
            who = line.optional("speaker", str) or speaker or line.required("speaker", str)
            when = line.optional("date", str) or date
            return asdict(memory.log(line.required("text", str), speaker=who, date=when))

        if batch is not None:
            each_line(wiki, batch, log_line)
            return
        logged = wiki.memory.log(said, speaker=speaker or "", date=date)
        show(as_json(asdict(logged)) if json else f"Logged {logged.id} in {one_line(logged.path)}")


def import_chats(
    file: Annotated[
        str,
        typer.Argument(metavar="FILE", help="A zip, a JSON or JSONL file, or a folder of them."),
    ],
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Read a chat export into conversations.

    It takes the exports of ChatGPT and Claude, Claude Code's transcripts, and lists of
    OpenAI-style messages. Turns that are stored already are left out, and keys are masked.

    \b
    wikimem import chatgpt-export.zip
    wikimem import ~/.claude/projects
    """
    with opened(written_vault(vault), scope=scope) as wiki:
        done = wiki.memory.import_chats(file)
    if json:
        show(as_json(asdict(done)))
        return
    rest = f", {done.known:,} known" * bool(done.known) + f", {done.skipped:,} skipped" * bool(
        done.skipped
    )
    show(
        f"Read {count(done.conversations, 'conversation')}: {count(done.turns, 'new turn')}{rest}."
    )
    if done.turns:
        say("`wikimem consolidate` draws facts from them.")


def context(
    question: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="QUESTION", help="What the prompt is about. Default: what always holds."
        ),
    ] = None,
    budget: Annotated[
        int, typer.Option(min=0, metavar="CHARS", help="The most characters. Default: 4000.")
    ] = 4000,
    path: Paths = None,
    tag: Tags = None,
    where: Properties = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Gather what bears on a question into a block for a prompt.

    \b
    wikimem context "Where is Ana flying?" --budget 2000
    """
    with opened(vault, scope=scope) as wiki:
        found = wiki.memory.context(
            joined(question),
            budget=budget,
            path=path or (),
            tag=tag or (),
            where=where or (),
            since=since,
            until=until,
            as_of=as_of,
        )
    if json:
        show(as_json(asdict(found)))
    elif found.context:
        show(found.context)
