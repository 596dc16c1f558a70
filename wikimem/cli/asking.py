"""The `ask` command."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, say, show
from wikimem.cli.options import CheckpointFile, Json, MethodName, Vault, opened
from wikimem.cli.usage import joined
from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from wikimem.retrieve.answer import Answer, Result
    from wikimem.wiki import Wiki

_FEW_PAGES, _LOOK_SECONDS = 500, 1.0
"""A batch looks for changed notes before every question, or in a larger vault once a second:
there, a look costs more than an answer."""

_MANY_PAGES = 20_000
"""Beyond this the pause grows with the vault, as the cost of a look does."""


def ask(
    question: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUESTION", help="A question or keywords, in any language."),
    ] = None,
    k: Annotated[
        int, typer.Option("-k", min=1, metavar="N", help="How many pages. Default: 5.")
    ] = 5,
    method: Annotated[
        MethodName,
        typer.Option(
            metavar="M",
            help="wfm, the graph model (default), or a baseline: hybrid, bm25, dense or ppr.",
        ),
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
    text = joined(question)
    if bool(text.strip()) == (batch is not None):
        raise typer.BadParameter("Give either a question or --batch FILE.")
    with opened(vault, checkpoint) as wiki:

        def answer(text: str, refresh: bool) -> "Answer":
            return wiki.ask(text, k=k, method=method.value, refresh=refresh)

        if batch is not None:
            from wikimem.vault.lines import read_lines

            _answer_each(read_lines(batch), answer, repeat(False) if no_refresh else _looks(wiki))
            return
        found = answer(text, not no_refresh)
    if json:
        show(as_json(_fields(found)))
    elif found.results:
        from wikimem.cli.render import print_answer

        print_answer(found)
    else:
        say("No page matches. Try other words.")


def _answer_each(
    questions: Iterable[str], answer: Callable[[str, bool], "Answer"], looks: Iterator[bool]
) -> None:
    """Print one line for every line read, a blank or overlong one included."""
    from wikimem.retrieve.question import check_length

    refused = False
    for number, question in enumerate(questions, 1):
        try:
            check_length(question)
        except WikimemError as error:
            say(f"error: line {number}: {error}")
            show(as_json({"id": None, "question": question, "results": (), "error": str(error)}))
            refused = True
        else:
            show(as_json(_fields(answer(question, next(looks)))))
    if refused:
        raise typer.Exit(1)


def _looks(wiki: "Wiki") -> Iterator[bool]:
    """Say, for each question of a batch, whether to look for changed notes first."""
    yield True
    if (pages := wiki.status().pages) <= _FEW_PAGES:
        yield from repeat(True)
    while True:
        due = time.monotonic() + _LOOK_SECONDS * max(1, pages / _MANY_PAGES)
        yield True
        while time.monotonic() < due:
            yield False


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
