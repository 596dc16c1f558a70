"""The `consolidate` and `profile` commands."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, one_line, say, show
from wikimem.cli.options import Json, Scope, Vault, WrittenVault, opened, written_vault

if TYPE_CHECKING:
    from wikimem.reports import Consolidation, Profile


def consolidate(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Report what a run would do, and write nothing.")
    ] = False,
    now: Annotated[
        str | None, typer.Option(metavar="DATE", help="Act as if it were this day.")
    ] = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Draw facts from turns, sum up, merge, promote and fade.

    What is merged or fades moves to the archive, and `restore` brings it back. Your own notes
    and your edits are left alone. A second run changes nothing.

    \b
    wikimem consolidate --dry-run --now 2030-01-01
    """
    with opened(written_vault(vault), scope=scope) as wiki:
        report = wiki.memory.consolidate(dry_run=dry_run, now=now)
    show(as_json(asdict(report)) if json else _format_consolidation(report))


def profile(scope: Scope = None, vault: Vault = None, json: Json = False) -> None:
    """Show what is known of the user: facts, interests and traits.

    \b
    wikimem profile
    """
    with opened(vault, scope=scope) as wiki:
        found = wiki.memory.profile()
    if json:
        show(as_json(asdict(found)))
    elif text := _format_profile(found):
        show(text)
    else:
        say("Nothing is known of the user yet. `wikimem log` and `wikimem remember` add to it.")


def _format_consolidation(report: "Consolidation") -> str:
    if not report.actions:
        return "Nothing to do."
    pages: dict[str, list[str]] = {}
    for each in report.actions:
        # A written line of a summary needs no reason, and nobody types its id.
        named = f"{each.id}: " if each.id else ""
        why = "" if each.action == "write" else f" ({named}{each.reason})"
        pages.setdefault(each.path, []).append(f"  {each.action:<9}{one_line(each.text + why)}")
    lines = [line for path, done in pages.items() for line in (one_line(path), *done)]
    counts = Counter(each.action for each in report.actions)
    total = ", ".join(f"{verb} {number:,}" for verb, number in counts.items())
    return "\n".join(
        [*lines, f"{'Dry run, nothing written' if report.dry_run else 'Done'}: {total}."]
    )


def _format_profile(user_profile: "Profile") -> str:
    from wikimem.memory.profile import HEADINGS

    in_chinese = user_profile.language == "zh"
    parts = {
        names[in_chinese]: [
            line for line in getattr(user_profile, section) if line.window == window
        ]
        for (section, window), names in HEADINGS.items()
    } | {"备注" if in_chinese else "Notes": list(user_profile.notes)}
    blocks = [
        "\n".join([heading, *(f"  {line.date or '':<12}{one_line(line.text)}" for line in lines)])
        for heading, lines in parts.items()
        if lines
    ]
    named = (
        [user_profile.user] if blocks and user_profile.user and user_profile.user != "user" else []
    )
    return "\n\n".join([*named, *blocks])
