"""The `ask` command."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING, Annotated, Any, TypeGuard

import typer

from wikimem.cli.console import as_json, one_line, say, show
from wikimem.cli.last_answer import save_answer, show_paths
from wikimem.cli.options import (
    AsOf,
    CheckpointFile,
    Json,
    MethodName,
    OnlyPaths,
    Paths,
    Properties,
    Scope,
    Since,
    Tags,
    Until,
    Vaults,
    finder,
    joined,
    written_vault,
)
from wikimem.errors import WikimemError
from wikimem.results import answer_fields, compacted

if TYPE_CHECKING:
    from wikimem.results import Answer, WrittenAnswer
    from wikimem.server.client import Finder


def ask(
    question: Annotated[
        list[str] | None,
        typer.Argument(metavar="QUESTION", help="A question or keywords, in any language."),
    ] = None,
    k: Annotated[
        int, typer.Option("-k", min=1, metavar="N", help="How many pages. Default: 5.")
    ] = 5,
    min_score: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="S", help="Leave out pages that score less, from 0 to 1."
        ),
    ] = None,
    method: Annotated[
        MethodName,
        typer.Option(
            metavar="M",
            help="wfm, the graph model (default), or a baseline: hybrid, bm25, dense or ppr.",
        ),
    ] = MethodName.WFM,
    path: Paths = None,
    tag: Tags = None,
    where: Properties = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    archived: Annotated[
        bool, typer.Option("--archived", help="Also search replaced and faded memories.")
    ] = False,
    answer: Annotated[
        bool, typer.Option("--answer", help="Have your LLM write an answer that cites its pages.")
    ] = False,
    rounds: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="With --answer: the most searches. Default: 4."),
    ] = None,
    own_knowledge: Annotated[
        bool, typer.Option("--open", help="With --answer: let the LLM add what it knows.")
    ] = False,
    remember: Annotated[
        bool, typer.Option("--remember", help="With --answer: keep it, with its evidence.")
    ] = False,
    episode: Annotated[
        str | None, typer.Option(metavar="E", help="Name a run, for `feedback --episode E`.")
    ] = None,
    verbatim: Annotated[
        bool, typer.Option("--verbatim", help="Repair no spelling, and add no earlier question.")
    ] = False,
    batch: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="One question a line (- is stdin), answered as JSON."),
    ] = None,
    no_refresh: Annotated[
        bool, typer.Option("--no-refresh", help="Do not look for changed notes first.")
    ] = False,
    checkpoint: CheckpointFile = None,
    scope: Scope = None,
    compact: Annotated[
        bool, typer.Option("--compact", help="Leave out weak passages, to spare tokens.")
    ] = False,
    paths: OnlyPaths = False,
    vault: Vaults = None,
    json: Json = False,
) -> None:
    """Rank pages for a question, with the route to each.

    \b
    wikimem ask "Where was the designer of the Heron pump born?"
    wikimem ask "pump faults" --tag field-report --since 2026-03
    """
    text = joined(question)
    if bool(text.strip()) == (batch is not None):
        raise typer.BadParameter("Give either a question or --batch FILE.")
    if paths and (answer or batch is not None):
        raise typer.BadParameter("--paths goes with neither --answer nor --batch.")
    if not answer and (rounds or own_knowledge or remember):
        raise typer.BadParameter("--rounds, --open and --remember go with --answer.")
    options: dict[str, Any] = {"k": k, "method": method.value, "min_score": min_score or 0}
    options |= {"episode": episode, "verbatim": verbatim}
    options |= {"path": path or (), "tag": tag or (), "where": where or ()}
    options |= {"since": since, "until": until, "as_of": as_of, "archived": archived}
    if answer:
        from wikimem.cli.render_reports import show_round

        options |= {"own_knowledge": own_knowledge, "remember": remember, "on_round": show_round}
        options |= {"rounds": rounds} if rounds else {}
    with finder(
        vault or ([written_vault(None)] if remember else None), checkpoint, scope=scope
    ) as wiki:
        ask_or_answer: Callable[..., Answer] = partial(wiki.find, "ask")
        if answer or batch is not None:
            ask_or_answer = wiki.local().answer if answer else wiki.local().ask

        def reply(asked: str, *, refresh: bool) -> "Answer":
            full = ask_or_answer(asked, refresh=refresh, **options)
            return compacted(full) if compact else full

        if batch is None:
            save_answer(found := reply(text, refresh=not no_refresh), wiki.root, scope)
            if paths and not json:
                show_paths(found)
            else:
                _print(found, wiki, json, remember, min_score)
            return
        from wikimem.index.freshness import scan_schedule
        from wikimem.vault.line_reader import read_lines

        refreshes = (
            repeat(False) if no_refresh else scan_schedule(lambda: wiki.local().status().pages)
        )
        _answer_batch(read_lines(batch), reply, refreshes)


def _print(
    answer: "Answer", wiki: "Finder", json: bool, remember: bool, min_score: float | None
) -> None:
    if answer.rewritten is not None:
        say(f"Searched for: {one_line(answer.rewritten)}")
    if json:
        show(as_json(answer_fields(answer)))
    elif _is_written(answer):
        from wikimem.cli.render_reports import print_written

        print_written(answer, wiki.root)
    elif answer.results:
        from wikimem.cli.render import print_answer

        print_answer(answer, wiki.root, padding=min_score is not None)
    elif min_score:
        say(f"No page scores {min_score:g} or more.")
    else:
        say("No page matches. Try other words.")
    if _is_written(answer) and answer.error:
        say(f"error: {answer.error}")
        raise typer.Exit(1)
    if _is_written(answer) and remember:
        say(f"Remembered as {answer.remembered}." if answer.remembered else "Nothing was kept.")


def _answer_batch(
    questions: Iterable[str], reply: Callable[..., "Answer"], refreshes: Iterator[bool]
) -> None:
    """Print one line for every line read, a blank or overlong one included."""
    from wikimem.retrieve.question import check_length

    failed = False
    fields: dict[str, object]
    for number, question in enumerate(questions, 1):
        try:
            check_length(question)
        except WikimemError as error:
            fields = {"id": None, "question": question, "found": False, "results": ()}
            fields["error"] = str(error)
        else:
            fields = answer_fields(reply(question, refresh=next(refreshes)))
        if fields.get("error"):
            say(f"error: line {number}: {fields['error']}")
            failed = True
        show(as_json(fields))
    if failed:
        raise typer.Exit(1)


def _is_written(answer: "Answer") -> TypeGuard["WrittenAnswer"]:
    return hasattr(answer, "citations")
