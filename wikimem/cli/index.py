"""The commands that make and describe the index: `index`, `watch` and `status`."""

import signal
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, count, one_line, say, show
from wikimem.cli.options import (
    Json,
    Vault,
    current_vault,
    opened,
    save_last_vault,
)

if TYPE_CHECKING:
    from wikimem.reports import ExtractReport, IndexReport
    from wikimem.vault.page import SkippedFile

Folder = Annotated[
    str | None,
    typer.Argument(
        metavar="DIR",
        help="The folder of notes. Default: $WIKIMEM_VAULT, else the vault you are in.",
    ),
]

_KINDS_NAMED = 8


def index(
    folder: Folder = None,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A Hugging Face model, its folder, or endpoint:MODEL. The vault keeps the choice.",
        ),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Read and embed every note again.")
    ] = False,
    extract: Annotated[
        bool,
        typer.Option(
            "--extract", help="Have your LLM add typed triples: one call for each new passage."
        ),
    ] = False,
    vault: Annotated[str | None, typer.Option(hidden=True)] = None,
    json: Json = False,
) -> None:
    """Bring a folder's index up to date.

    Only what changed is read and embedded. The index lives in DIR/.wikimem; no note is touched.

    \b
    wikimem index ./notes
    """
    began = time.monotonic()
    with opened(_folder(folder or vault)) as wiki:
        report = wiki.index(encoder=encoder, rebuild=rebuild)
        save_last_vault(wiki.root)
    _warn_skipped(report.skipped)
    if not report.pages:
        say(f"warning: {wiki.root} holds no Markdown notes (.md or .markdown) to index.")
    if not json:
        took = f"{time.monotonic() - began:.1f} s"
        show(f"{count(report.pages, 'page')} in the index: {_format_changes(report)} ({took}).")
    if report.left_out and not json:
        say(f"Left out, by their endings: {_format_left_out(report.left_out)}.")
    more = {"extraction": asdict(_extract(str(wiki.root), json))} if extract else {}
    if json:
        show(as_json(asdict(report) | more))


def _extract(vault: str, json: bool) -> "ExtractReport":
    with opened(vault) as wiki:
        report = wiki.extract()
    if report.failed:
        failed = count(report.failed, "passage")
        say(f"warning: the LLM gave no usable reply for {failed}. The next run asks again.")
    if not json:
        added, read = count(report.triples, "triple"), count(report.extracted, "passage")
        show(f"{added} added from {read}; {report.cached:,} done before.")
    return report


def watch(
    folder: Folder = None,
    vault: Annotated[str | None, typer.Option(hidden=True)] = None,
    json: Json = False,
) -> None:
    """Keep a folder's index current until stopped.

    Prints a line for each update. Ctrl-C or SIGTERM stops it.

    \b
    wikimem watch ./notes
    """
    warned: set[SkippedFile] | None = None

    def updated(report: "IndexReport") -> None:
        nonlocal warned
        if warned is None:
            save_last_vault(wiki.root)
            say(f"Watching {count(report.pages, 'page')} in {wiki.root}. Ctrl-C stops.")
        if report.added or report.changed or report.moved or report.removed or report.embedded:
            show(
                as_json(asdict(report))
                if json
                else f"{time.strftime('%X')} {_format_changes(report)}"
            )
        warned = warned or set()
        _warn_skipped(tuple(file for file in report.skipped if file not in warned))
        warned.update(report.skipped)

    # An update that is cut short is rolled back, so there is no need to let it finish.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with opened(_folder(folder or vault)) as wiki:
            wiki.watch(updated)
    except KeyboardInterrupt:
        say("Stopped.")


def status(vault: Vault = None, json: Json = False) -> None:
    """Show the index's size, model and freshness.

    \b
    wikimem status --vault ./notes
    """
    with opened(vault) as wiki:
        fields = asdict(wiki.status())
    if json:
        show(as_json(fields))
        return
    changed = f"{count(fields['stale'], 'file')} changed; `wikimem index` takes changes in"
    fields["stale"] = changed if fields["stale"] else "nothing"
    fields["encoder"] = fields["encoder"] or "none yet: keywords and links only"
    fields["left out"] = _format_left_out(fields.pop("left_out")) or "nothing"
    for name, value in fields.items():
        show(f"{name:<12}" + (f"{value:,}" if isinstance(value, int) else one_line(value)))


def _folder(named: str | None) -> str:
    if (folder := named or current_vault()) is None:
        raise typer.BadParameter("Name the folder of notes, as in `wikimem index ./notes`.")
    return folder


def _format_left_out(kinds: dict[str, int]) -> str:
    named = [f"{number:,} {one_line(kind)}" for kind, number in list(kinds.items())[:_KINDS_NAMED]]
    rest = sum(list(kinds.values())[_KINDS_NAMED:])
    return ", ".join(named) + f" and {rest:,} more" * bool(rest)


def _format_changes(report: "IndexReport") -> str:
    kinds = ("added", "changed", "moved", "removed")
    parts = [f"{number:,} {kind}" for kind in kinds if (number := getattr(report, kind))]
    if report.embedded:
        parts.append(f"{count(report.embedded, 'passage')} embedded")
    return ", ".join(parts) or "nothing changed"


def _warn_skipped(skipped: tuple["SkippedFile", ...]) -> None:
    for file in skipped:
        say(f"warning: skipped {one_line(file.path)}: {file.reason}")
