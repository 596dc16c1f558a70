"""The `experience` commands."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.batch import BatchLine, each_line
from wikimem.cli.console import as_json, say, show
from wikimem.cli.options import Json, Scope, Vault, WrittenVault, joined, opened, written_vault

if TYPE_CHECKING:
    from wikimem.wiki import Memory


def add(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="One attempt a line, as JSON (- is stdin).")
    ],
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Keep attempts at tasks, with their steps and insights.

    \b
    A line is {"task", "success", "steps": [{"role", "text", "after"?}], "insights"?: [text]}.
    "after" lists the steps that prompted this one, counted from 0. Default: the one before.

    \b
    wikimem experience add attempts.jsonl
    """
    with opened(written_vault(vault), scope=scope) as wiki:

        def add_line(memory: "Memory", line: BatchLine) -> dict[str, object]:
            task, success = line.required("task", str), line.required("success", bool)
            steps, insights = line.required("steps", list), line.optional("insights", list) or ()
            added = memory.add_experience(task, success=success, steps=steps, insights=insights)
            return asdict(added)

        each_line(wiki, file, add_line)


def recall(
    task: Annotated[list[str], typer.Argument(metavar="TASK", help="The task that lies ahead.")],
    role: Annotated[
        str | None, typer.Option(metavar="R", help="Prefer the steps that this role took.")
    ] = None,
    budget: Annotated[
        int, typer.Option(min=1, metavar="CHARS", help="The most characters. Default: 4000.")
    ] = 4000,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Show the insights and deciding steps of like tasks.

    \b
    wikimem experience recall "Deploy the API to staging" --role tester
    """
    with opened(vault, scope=scope) as wiki:
        found = wiki.memory.recall_experience(joined(task), role=role, budget=budget)
    if json:
        show(as_json(asdict(found)))
    elif found.episodes:
        show(str(found).removesuffix("\n"))
    else:
        say("No stored task is like this one, or none fits the budget.")
