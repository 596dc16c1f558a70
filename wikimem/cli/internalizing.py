"""The command that moves facts into a language model."""

from dataclasses import asdict
from typing import Annotated

import typer

from wikimem.cli.console import as_json, count, one_line, show
from wikimem.cli.options import Json, WrittenVault, opened, written_vault

_IDS_SHOWN = 8


def internalize(
    model: Annotated[
        str,
        typer.Option(metavar="NAME", help="A language model: its Hugging Face name, or a folder."),
    ],
    epochs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="At most this many passes. Default: 30."),
    ] = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Train stable facts into a local language model.

    A fact becomes internal when the model answers questions on it that it was not trained on.
    Every fact stays on its page. Needs the extra: pip install ".[internalize]"

    \b
    wikimem internalize --model HuggingFaceTB/SmolLM2-135M-Instruct
    """
    with opened(written_vault(vault)) as wiki:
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
