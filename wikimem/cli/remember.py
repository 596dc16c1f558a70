"""The commands that store, list, forget and restore facts."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.batch import BatchLine, each_line
from wikimem.cli.console import as_json, count, one_line, say, show
from wikimem.cli.options import (
    Json,
    Scope,
    Vault,
    WrittenVault,
    joined_or_stdin,
    opened,
    written_vault,
)
from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from wikimem.reports import Fact, Forgotten, Remembered
    from wikimem.wiki import Memory


MemoryId = Annotated[
    str, typer.Argument(metavar="ID", help="As `remember`, `log` and `memories` print it.")
]


def remember(
    text: Annotated[
        list[str] | None,
        typer.Argument(metavar="TEXT", help="One fact, as a sentence; - is stdin."),
    ] = None,
    about: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Its subject. Default: the one that it opens with."),
    ] = None,
    date: Annotated[
        str | None, typer.Option(metavar="D", help="When it became true. Default: today.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Store it even if it is known, and replace nothing.")
    ] = False,
    pin: Annotated[bool, typer.Option("--pin", help="Never let it fade.")] = False,
    replaces: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A fact that this one ends.")
    ] = None,
    batch: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help='Lines of {"text", "about"?, "date"?}; - is stdin. Prints JSON.'
        ),
    ] = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Store a fact: a new one, a change or a repeat.

    \b
    wikimem remember "Mira Holt lives in Lisbon." --date 2024-05-01
    wikimem remember "Prefers tea to coffee." --about User --pin
    """
    if (batch is None) == (text is None):
        raise typer.BadParameter("Give either a fact or --batch FILE")
    if replaces and batch is not None:
        raise typer.BadParameter('In a batch, give "replaces" on the line itself.')
    with opened(written_vault(vault), scope=scope) as wiki:

        def store(memory: "Memory", line: BatchLine) -> dict[str, object]:
            result = memory.remember(
                line.required("text", str),
                about=line.optional("about", str) or about,
                date=line.optional("date", str) or date,
                force=force,
                pin=line.optional("pin", bool) or pin,
                replaces=line.texts("replaces"),
            )
            return asdict(result)

        if batch is not None:
            each_line(wiki, batch, store)
        else:
            done = wiki.memory.remember(
                joined_or_stdin(text),
                about=about,
                date=date,
                force=force,
                pin=pin,
                replaces=replaces or (),
            )
            show(as_json(asdict(done)) if json else _format_remembered(done))


def memories(
    about: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only the facts of this subject, or that name it."),
    ] = None,
    archived: Annotated[
        bool, typer.Option("--archived", help="Also those replaced, merged, faded or forgotten.")
    ] = False,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """List the facts, with their ids, dates and state.

    \b
    wikimem memories --about "Mira Holt" --archived
    """
    with opened(vault, scope=scope) as wiki:
        facts = wiki.memory.memories(about=about, archived=archived)
    if not facts:
        subject = f" about {one_line(about)}" if about else ""
        say(f"No facts{subject}. `wikimem remember` stores one.")
    for before, fact in zip((None, *facts), facts, strict=False):
        if not json and (before is None or before.about != fact.about):
            show("\n" * (before is not None) + one_line(fact.about))
        show(as_json(asdict(fact)) if json else f"  {_format_fact(fact)}")


def forget(
    memory_id: MemoryId,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase it for good, with what came from it.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --purge: only list what would be erased.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="With --purge: do not ask before erasing more than ID.")
    ] = False,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Move a memory to the archive, or erase it for good.

    \b
    wikimem forget k3v9x2m7q
    wikimem forget k3v9x2m7q --purge --dry-run
    """
    if dry_run and not purge:
        raise typer.BadParameter("--dry-run goes with --purge.")
    with opened(written_vault(vault), scope=scope) as wiki:
        if purge and not (dry_run or yes) and sys.stdin.isatty() and sys.stderr.isatty():
            _confirm(wiki.memory.forget(memory_id, purge=True, dry_run=True))
        done = wiki.memory.forget(memory_id, purge=purge, dry_run=dry_run)
    if json:
        show(as_json(asdict(done)))
    elif dry_run:
        show(_format_plan(done))
    elif done.path is not None:
        show(f"Archived in {one_line(done.path)}. `wikimem restore {done.id}` brings it back.")
    else:
        others = count(len(done.erased) - 1, "other item")
        show(f"Erased {done.id}" + f", and {others}" * (len(done.erased) > 1) + ".")
        show(_format_unreached(done))


def _confirm(plan: "Forgotten") -> None:
    if len(plan.erased) > 1:
        say(f"{_format_plan(plan)}\nErase these {len(plan.erased):,} for good? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise WikimemError("Nothing was erased.")


def _format_plan(plan: "Forgotten") -> str:
    erased = zip(plan.erased, plan.texts, strict=True)
    lines = (f"  {name}  {one_line(text)}" for name, text in erased)
    return "\n".join(["A purge would erase:", *lines, _format_unreached(plan)])


def _format_unreached(done: "Forgotten") -> str:
    return "\n".join(["Out of reach:", *(f"  {one_line(line)}" for line in done.unreached)])


def restore(
    memory_id: MemoryId, scope: Scope = None, vault: WrittenVault = None, json: Json = False
) -> None:
    """Bring a memory back from the archive. A fact that replaced it stays current too.

    \b
    wikimem restore k3v9x2m7q
    """
    with opened(written_vault(vault), scope=scope) as wiki:
        fact = wiki.memory.restore(memory_id)
    show(as_json(asdict(fact)) if json else f"In {one_line(fact.path)}:\n  {_format_fact(fact)}")


def _format_remembered(done: "Remembered") -> str:
    verb = {"new": "Stored as", "update": "Updated, as", "skip": "Already known as"}[done.action]
    replaced = f" It replaces {', '.join(done.replaces)}." * bool(done.replaces)
    lines = [f"{verb} {done.id} in {done.path} ({done.reason}).{replaced}"]
    lines += (
        f"To end “{rival.text}”, repeat this with --replaces {rival.id}." for rival in done.rivals
    )
    return "\n".join(map(one_line, lines))


def _format_fact(fact: "Fact") -> str:
    notes = (
        fact.state * (fact.state != "current"),
        f"until {fact.until}" * bool(fact.until),
        "pinned" * fact.pinned,
        fact.category,
        "short-term" * (fact.term == "short"),
        f"repeated {count(len(fact.seen), 'time')}" * bool(fact.seen),
    )
    noted = ", ".join(filter(None, notes))
    return one_line(
        f"{fact.id}  {(fact.date or '')[:10]:10}  {fact.text}" + f"  ({noted})" * bool(noted)
    )
