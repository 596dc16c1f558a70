"""The `mcp` command."""

from typing import Annotated

import typer

from wikimem.cli.options import WrittenVault, written_vault


def mcp(
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer no tool that writes memory.")
    ] = False,
    vault: WrittenVault = None,
) -> None:
    """Serve a vault to agents, over MCP on stdio.

    An MCP client starts this command. The vault is indexed if need be, and kept up to date.

    \b
    wikimem mcp --vault ./notes
    """
    folder = written_vault(vault)
    from wikimem.server.app import serve

    serve(folder, read_only=read_only)
