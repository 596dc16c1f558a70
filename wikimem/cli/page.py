"""The `page` commands, by which an agent keeps a wiki."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import as_json, count, one_line, say, show
from wikimem.cli.options import (
    Json,
    Scope,
    Vault,
    WritableFolders,
    WrittenVault,
    opened,
    written_vault,
)
from wikimem.errors import WikimemError
from wikimem.vault.limits import MAX_FILE_BYTES, oversize

if TYPE_CHECKING:
    from wikimem.reports import PageChange
    from wikimem.wiki import Pages

PagePath = Annotated[str, typer.Argument(metavar="PATH", help="Such as wiki/Heron pump.md.")]
Version = Annotated[
    str | None,
    typer.Option(
        "--if-version", metavar="V", help="Fail unless the page is as `read --json` gave it."
    ),
]

_DONE = {
    "write": "Wrote",
    "append": "Added to",
    "edit": "Edited",
    "move": "Moved to",
    "delete": "Deleted",
    "undo": "Took back the last change to",
}


def write(
    path: PagePath,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the page.")] = False,
    version: Version = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Make a page from stdin.

    \b
    wikimem page write "wiki/Heron pump.md" < draft.md
    """
    text = _stdin()
    run = _runner(vault, scope, writable, json)
    run(lambda pages: pages.write(path, text, overwrite=overwrite, version=version))


def append(
    path: PagePath,
    heading: Annotated[
        str | None, typer.Option(metavar="H", help="The section. It is made if need be.")
    ] = None,
    version: Version = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Add stdin at the end of a page or a section.

    \b
    wikimem page append "wiki/Heron pump.md" --heading Faults < fault.md
    """
    text = _stdin()
    run = _runner(vault, scope, writable, json)
    run(lambda pages: pages.append(path, text, heading=heading, version=version))


def edit(
    path: PagePath,
    old: Annotated[str, typer.Option(metavar="TEXT", help="A text that the page has once.")],
    new: Annotated[str, typer.Option(metavar="TEXT", help="What takes its place.")],
    version: Version = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Replace a text that occurs once.

    \b
    wikimem page edit "wiki/Heron pump.md" --old "40 m" --new "45 m"
    """
    run = _runner(vault, scope, writable, json)
    run(lambda pages: pages.edit(path, old, new, version=version))


def move(
    path: PagePath,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new path, name or folder/.")],
    version: Version = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Rename a page, and mend the links to it.

    \b
    wikimem page move wiki/Heron.md wiki/pumps/Heron.md
    """
    _runner(vault, scope, writable, json)(lambda pages: pages.move(path, new, version=version))


def delete(
    path: PagePath,
    version: Version = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Take a page out. `page undo PATH` brings it back.

    \b
    wikimem page delete wiki/Draft.md
    """
    _runner(vault, scope, writable, json)(lambda pages: pages.delete(path, version=version))


def undo(
    path: Annotated[
        str | None, typer.Argument(metavar="PATH", help="Only the last change to this page.")
    ] = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Take the last change back. Repeat it to go further.

    \b
    wikimem page undo
    """
    _runner(vault, scope, writable, json)(lambda pages: pages.undo(path))


def list_pages(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="Default: all notes.")] = "",
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many. Default: 50.")] = 50,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: Vault = None,
    json: Json = False,
) -> None:
    """List the pages of a folder, the last changed first.

    \b
    wikimem page list wiki
    """
    with opened(vault, scope=scope, writable=writable) as wiki:
        found = wiki.pages.list(folder, k=k)
    if json:
        show(as_json(asdict(found)))
        return
    for page in found.pages:
        show(f"{page.changed[:16]:16}  {one_line(page.path)}")
    say(
        f"{len(found.pages):,} of {count(found.total, 'page')}."
        + " Some links lead nowhere." * bool(found.broken)
    )


def _stdin() -> str:
    if sys.stdin.isatty():
        say("Type the text, and end it with Ctrl-D.")
    if reason := oversize(len(data := sys.stdin.buffer.read(MAX_FILE_BYTES + 1))):
        raise WikimemError(f"Nothing was written: {reason}.")
    from wikimem.vault.markdown import decode_note

    return decode_note(data).text


def _runner(
    vault: str | None, scope: str | None, writable: list[str] | None, json: bool
) -> Callable[[Callable[["Pages"], "PageChange"]], None]:
    def run(command: Callable[["Pages"], "PageChange"]) -> None:
        with opened(written_vault(vault), scope=scope, writable=writable) as wiki:
            change = command(wiki.pages)
        show(as_json(asdict(change)) if json else _described(change))

    return run


def _described(change: "PageChange") -> str:
    lines = [f"{_DONE[change.action]} {change.path}"]
    lines += (f"  mended the links in {path}" for path in change.mended)
    lines += (f"  not mended: {link.path}:{link.line}" for link in change.unmended)
    lines += (f"  may be a double: {page.path} {page.why}" for page in change.similar)
    lines += (f"  worth a link: {page.path} {page.why}" for page in change.worth_linking)
    for link in change.broken:
        likely = f"; did you mean {link.likely}?" if link.likely else ""
        lines.append(f"  leads nowhere: [[{link.name}]] at {link.path}:{link.line}{likely}")
    return "\n".join(map(one_line, lines))
