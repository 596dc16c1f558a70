"""The options that commands share, and the vault that they act on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wikimem.cli.console import one_line, say
from wikimem.cli.progress import progress_bar
from wikimem.errors import WikimemError
from wikimem.store.layout import write_atomically
from wikimem.vault.settings import HOME

if TYPE_CHECKING:
    from wikimem.wiki import Wiki

Vault = Annotated[
    str | None,
    typer.Option(
        metavar="DIR",
        help="The vault. Default: $WIKIMEM_VAULT, else the one you are in, else the one "
        "indexed last.",
    ),
]
WrittenVault = Annotated[
    str | None,
    typer.Option(
        metavar="DIR", help="The vault. Default: $WIKIMEM_VAULT, else the one you are in."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
CheckpointFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="Use this model instead of the vault's.")
]


class MethodName(StrEnum):
    """The values of --method."""

    WFM = "wfm"
    HYBRID = "hybrid"
    BM25 = "bm25"
    DENSE = "dense"
    PPR = "ppr"


@contextmanager
def opened(vault: str | None, checkpoint: str | None = None) -> Iterator["Wiki"]:
    """Open the vault that is named, or else the one that the user means."""
    folder = chosen_vault(vault)
    from wikimem.wiki import Wiki

    with progress_bar() as progress, Wiki(folder, checkpoint=checkpoint, progress=progress) as wiki:
        yield wiki


def chosen_vault(vault: str | None) -> str:
    """Give the vault to read."""
    return vault or current_vault() or _last_vault()


def written_vault(vault: str | None) -> str:
    """Give the vault to write to. The one indexed last may not be the one that is meant."""
    if (folder := vault or current_vault()) is None:
        raise WikimemError(
            "No vault is named, and this folder is in none.\n"
            "Give --vault DIR or set WIKIMEM_VAULT: this command does not guess."
        )
    return folder


def current_vault() -> str | None:
    """Give the vault that the environment names, or the one that holds the working directory."""
    if named := os.environ.get("WIKIMEM_VAULT"):
        return named
    try:
        here = Path.cwd()
    except FileNotFoundError:  # The shell stands in a folder that was deleted.
        return None
    return next((str(up) for up in (here, *here.parents) if (up / HOME).is_dir()), None)


def remember_vault(root: Path) -> None:
    """Make this the vault indexed last. It is only a convenience, so a read-only home is fine."""
    with suppress(OSError):
        _last_file().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_last_file(), os.fsencode(root))


def _last_vault() -> str:
    try:
        folder = os.fsdecode(_last_file().read_bytes())
    except OSError:
        raise WikimemError(
            "No vault is indexed yet.\nRun `wikimem index ./notes`, or name one with --vault."
        ) from None
    if not Path(folder).is_dir():
        raise WikimemError(
            f"The vault indexed last, {folder}, is gone.\n"
            "Run `wikimem index` on its new place, or name a vault with --vault."
        )
    say(f"Vault: {one_line(folder)}")
    return folder


def _last_file() -> Path:
    from platformdirs import user_state_path

    return user_state_path("wikimem", appauthor=False) / "last-vault"
