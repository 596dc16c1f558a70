"""The commands that measure the model and adapt it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, count, show
from wikimem.cli.options import CheckpointFile, Json, MethodName, Vault, opened

if TYPE_CHECKING:
    from wikimem.retrieve.answer import Method

_LINES = 'Lines of {"question": ..., "gold": [path, ...]}'
_MAX_SEED = 2**32 - 1


def evaluate(
    questions: Annotated[str, typer.Argument(metavar="QUESTIONS", help=f"{_LINES}; - is stdin.")],
    method: Annotated[
        list[MethodName] | None,
        typer.Option(
            metavar="M", help="wfm, hybrid, bm25, dense or ppr. Repeat it to compare. Default: all."
        ),
    ] = None,
    checkpoint: CheckpointFile = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Compare methods on questions with known answers.

    Prints recall, the share of gold pages among the first k, and nDCG, both in percent.

    \b
    wikimem eval questions.jsonl --method wfm --method hybrid
    """
    methods: list[Method] = [name.value for name in dict.fromkeys(method or MethodName)]
    with opened(vault, checkpoint) as wiki:
        rows = wiki.evaluate(questions, methods)
    figures = [{f"R@{k}": r for k, r in row.recall.items()} | {"nDCG@10": row.ndcg} for row in rows]
    if not json:
        show(f"{count(rows[0].questions, 'question'):<16}" + "".join(f"{n:>9}" for n in figures[0]))
    for row, named in zip(rows, figures, strict=True):
        if json:
            show(as_json({"method": row.method, "questions": row.questions} | named))
        else:
            show(f"{row.method:<16}" + "".join(f"{figure:9.1f}" for figure in named.values()))


def train(
    questions: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"Your own questions too. {_LINES}.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most this many steps a phase.")
    ] = None,
    seed: Annotated[
        int,
        typer.Option(
            min=0,
            max=_MAX_SEED,
            metavar="N",
            help="The same seed gives the same model. Default: 0.",
        ),
    ] = 0,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a run that stopped.")
    ] = False,
    gpus: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train on N GPUs, over NCCL.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train in N CPU processes, over Gloo.")
    ] = None,
    checkpoint: CheckpointFile = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """Adapt the model to a vault. Needs no labels.

    Makes questions from the notes, fits the wiki encoder and tunes the ranker. The result is kept
    only if it beats the current model on questions set aside.

    \b
    wikimem train --vault ./notes
    """
    if gpus and workers:
        raise typer.BadParameter("Give --gpus or --workers, not both.")
    with opened(vault, checkpoint) as wiki:
        report = wiki.train(
            questions=questions, steps=steps, seed=seed, resume=resume, workers=workers, gpus=gpus
        )
    if report is None:
        return
    if json:
        show(as_json(asdict(report)))
        return
    held = report.validation
    change = f"{held.before:.1f} before, {held.after:.1f} after"
    show(f"nDCG@10 on {count(held.questions, 'question')} set aside: {change}.")
    show("The new model is in use." if report.kept else "That is no gain: the current model stays.")
