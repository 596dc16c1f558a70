"""The commands that measure and train models: `eval`, `train` and `internalize`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, count, one_line, show
from wikimem.cli.options import (
    CheckpointFile,
    Json,
    MethodName,
    Scope,
    Vault,
    WrittenVault,
    opened,
    written_vault,
)

if TYPE_CHECKING:
    from wikimem.results import Method

_QUESTIONS_HELP = 'Lines of {"question": ..., "gold": [path, ...]}'
_MAX_SEED = 2**32 - 1

_IDS_SHOWN = 8
"""`internalize` prints this many ids of each list, and counts the rest."""


def evaluate(
    questions: Annotated[
        str, typer.Argument(metavar="QUESTIONS", help=f"{_QUESTIONS_HELP}; - is stdin.")
    ],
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
        str | None, typer.Option(metavar="FILE", help=f"Your own questions too. {_QUESTIONS_HELP}.")
    ] = None,
    generate: Annotated[
        bool,
        typer.Option("--generate", help="Have your LLM write questions: one call for each note."),
    ] = False,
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

    Learns the vault's words from its links, headings and sentences, and from your feedback. The
    result is kept only if it beats the current model on some of those that are set aside.

    \b
    wikimem train --vault ./notes
    """
    if gpus and workers:
        raise typer.BadParameter("Give --gpus or --workers, not both.")
    with opened(vault, checkpoint) as wiki:
        report = wiki.train(
            questions=questions,
            generate=generate,
            steps=steps,
            seed=seed,
            resume=resume,
            workers=workers,
            gpus=gpus,
        )
    if report is None:
        return
    if json:
        show(as_json(asdict(report)))
        return
    validation = report.validation
    change = f"{validation.before:.1f} before, {validation.after:.1f} after"
    show(f"nDCG@10 on {count(validation.questions, 'question')} set aside: {change}.")
    show("The new model is in use." if report.kept else "That is no gain: the current model stays.")


def internalize(
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="A language model: its Hugging Face name, or a folder."),
    ],
    epochs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="At most this many passes. Default: 30."),
    ] = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Train stable facts into a local language model.

    A fact becomes internal when the model answers questions on it that it was not trained on.
    Every fact stays on its page. It needs the extra `internalize`.

    \b
    wikimem internalize --model HuggingFaceTB/SmolLM2-135M-Instruct
    """
    with opened(written_vault(vault), scope=scope) as wiki:
        report = wiki.internalize(model, epochs=epochs)
    if json:
        show(as_json(asdict(report)))
        return
    general, perplexity = report.forgetting.general, report.forgetting.perplexity
    facts = count(report.facts, "fact")
    show(f"Internal: {report.internal:,} of {facts}. The base model answers {report.base:,}.")
    _show_ids("Not learned", report.unlearned, "Another run trains them further.")
    _show_ids("Internal before, and now back in context", report.regressed)
    for reason in dict.fromkeys(fact.reason for fact in report.skipped):
        _show_ids("Left out", tuple(f.id for f in report.skipped if f.reason == reason), reason)
    show(
        f"Everyday questions: {general.base:.0f}% before, {general.adapted:.0f}% after. "
        f"Perplexity: {perplexity.base:.1f} before, {perplexity.adapted:.1f} after."
    )
    show(f"Adapter: {one_line(str(wiki.root / report.adapter))}")
    show(f"Serve it as {report.served_name}, and set WIKIMEM_LLM_MODEL to that name.")


def _show_ids(label: str, ids: tuple[str, ...], advice: str = "") -> None:
    if ids:
        more = f" and {len(ids) - _IDS_SHOWN:,} more" * (len(ids) > _IDS_SHOWN)
        show(f"{label}: {', '.join(ids[:_IDS_SHOWN])}{more}. {advice}".rstrip())
