"""The `feedback` command."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.batch import BatchLine, each_line
from wikimem.cli.console import as_json, count, one_line, show
from wikimem.cli.options import Json, Scope, WrittenVault, opened, written_vault

if TYPE_CHECKING:
    from wikimem.reports import Feedback
    from wikimem.wiki import Memory


def feedback(
    ask_id: Annotated[
        str | None, typer.Argument(metavar="ASK_ID", help="The id that `ask --json` gave.")
    ] = None,
    question: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The question itself, in place of its id.")
    ] = None,
    good: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A page, or a fact's id, that helped. Repeatable."),
    ] = None,
    bad: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="One that did not. Repeatable."),
    ] = None,
    episode: Annotated[
        str | None, typer.Option(metavar="E", help="Reward every `ask --episode E`.")
    ] = None,
    reward: Annotated[
        float | None, typer.Option(metavar="R", help="With --episode: from -1 to 1.")
    ] = None,
    batch: Annotated[
        str | None,
        typer.Option(metavar="FILE", help='Lines of {"question", "good", "bad"} (- is stdin).'),
    ] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Drop all that was learned.")] = False,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Say which pages helped, so that later answers are better.

    \b
    wikimem feedback --question "Who makes our cups?" --good "Gannet Seals"
    wikimem feedback 3f9a1c07 --good people/Mira.md --bad Home.md
    wikimem feedback --episode run-12 --reward 1
    """
    forms = [form is not None for form in (ask_id, question, episode, batch)]
    if sum(forms) + reset != 1:
        raise typer.BadParameter("Give one of ASK_ID, --question, --episode, --batch and --reset.")
    if (episode is None) != (reward is None):
        raise typer.BadParameter("--episode and --reward go together.")
    if bool(good or bad) != any(forms[:2]):
        raise typer.BadParameter("ASK_ID or --question goes with a --good or --bad page.")
    with opened(written_vault(vault), scope=scope) as wiki:
        memory = wiki.memory
        if batch is not None:
            each_line(wiki, batch, _record_line)
            return
        if reset:
            report = memory.reset_feedback()
        elif episode is not None and reward is not None:
            report = memory.reward(episode, reward)
        else:
            report = memory.feedback(ask_id, question=question, good=good or (), bad=bad or ())
    show(as_json(asdict(report)) if json else _format_feedback(report))


def _record_line(memory: "Memory", line: BatchLine) -> Mapping[str, object]:
    ask_id = line.optional("id", str) if line.values.get("question") is None else None
    question = line.required("question", str) if ask_id is None else None
    good, bad = line.texts("good"), line.texts("bad")
    return asdict(memory.feedback(ask_id, question=question, good=good, bad=bad))


def _format_feedback(report: "Feedback") -> str:
    if report.action == "reset":
        return f"Dropped what was learned from {count(report.questions, 'question')}."
    sides = ("Good", report.good), ("Bad", report.bad)
    lines = [f"{side}: {one_line(path)}" for side, paths in sides for path in paths]
    if report.action == "rewarded":
        pages = count(len(lines), "page")
        return f"Rewarded {count(report.questions, 'question')}, and the routes to {pages}."
    return "\n".join(lines)
