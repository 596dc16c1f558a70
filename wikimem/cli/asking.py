"""The `ask` command."""

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, say
from wikimem.cli.options import CheckpointFile, Json, MethodName, Vault, opened
from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from wikimem.retrieve.answer import Answer, Result

_SCAN_SHARE = 0.1
"""A batch looks for changed notes as often as it can within this share of its time."""


def ask(
    question: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION", help="A question or keywords.")
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many pages.")] = 5,
    method: Annotated[
        MethodName, typer.Option(help="The graph model, or a baseline.")
    ] = MethodName.WFM,
    batch: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="One question a line (- is stdin), answered as JSON."),
    ] = None,
    no_refresh: Annotated[
        bool, typer.Option("--no-refresh", help="Do not look for changed notes first.")
    ] = False,
    checkpoint: CheckpointFile = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Rank pages for a question, with the route to each.

    \b
    wikimem ask "Where was the designer of the Heron pump born?"
    """
    text = " ".join(question or ())
    if bool(text.strip()) == (batch is not None):
        raise typer.BadParameter("give a question, or else --batch FILE.")
    with opened(vault, checkpoint) as wiki:

        def answer(text: str, refresh: bool) -> "Answer":
            return wiki.ask(text, k=k, method=method.value, refresh=refresh)

        if batch is not None:
            from wikimem.vault.lines import read_lines

            _answer_each(read_lines(batch), answer, refresh=not no_refresh)
            return
        found = answer(text, not no_refresh)
    if json:
        print(as_json(_fields(found)))
    elif found.results:
        from wikimem.cli.render import print_answer

        print_answer(found)
    else:
        say("No page matches. Try other words.")


def _answer_each(
    questions: Iterable[str], answer: Callable[[str, bool], "Answer"], refresh: bool
) -> None:
    """Print one line for every line read, a blank or overlong one included."""
    from wikimem.retrieve.question import check_length

    due, refused = 0.0, False
    for number, question in enumerate(questions, 1):
        try:
            check_length(question)
        except WikimemError as error:
            say(f"error: line {number}: {error}")
            refusal = {"id": None, "question": question, "results": (), "error": str(error)}
            print(as_json(refusal), flush=True)
            refused = True
            continue
        if refresh and (began := time.monotonic()) >= due:
            answer("", True)
            due = began + min((time.monotonic() - began) / _SCAN_SHARE, 1.0 if number == 1 else 10)
        print(as_json(_fields(answer(question, False))), flush=True)
    if refused:
        raise typer.Exit(1)


def _fields(answer: "Answer") -> dict[str, object]:
    results = [_result_fields(result) for result in answer.results]
    return {"id": answer.id, "question": answer.question, "results": results}


def _result_fields(result: "Result") -> dict[str, object]:
    passages = [
        {"heading": p.heading, "lines": p.lines, "text": p.text, "score": p.score}
        for p in result.passages
    ]
    names = ("path", "title", "via", "entity", "relation")
    route = [{n: v for n in names if (v := getattr(step, n)) is not None} for step in result.route]
    page = {"path": result.path, "title": result.title, "score": result.score}
    return page | {"passages": passages, "route": route}
