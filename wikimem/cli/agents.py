"""The commands that tie a vault to an agent: `mcp`, `serve`, `hook` and `setup`."""

import os
import sys
from contextlib import suppress
from enum import StrEnum
from json import loads
from pathlib import Path
from typing import Annotated

import typer

from wikimem.cli.console import as_json, one_line, say, show
from wikimem.cli.options import Json, Scope, WritableFolders, WrittenVault, opened, written_vault
from wikimem.errors import WikimemError

_MOST_CONTEXT = 9000
"""Claude Code puts more than 10,000 characters into a file, and shows only its start."""


class ToolSet(StrEnum):
    """The values of --tools."""

    SEARCH = "search"
    MEMORY = "memory"
    WIKI = "wiki"


class ClientName(StrEnum):
    """The programs that `setup` knows."""

    CLAUDE_CODE = "claude-code"
    CLAUDE_DESKTOP = "claude-desktop"
    CURSOR = "cursor"
    CODEX = "codex"


ReadOnly = Annotated[bool, typer.Option("--read-only", help="Offer no tool that writes.")]
Tools = Annotated[
    list[ToolSet] | None,
    typer.Option(
        metavar="SET",
        help="Offer only the tools for search, memory or wiki, with compact replies. "
        "Repeat it for several.",
    ),
]


def mcp(
    read_only: ReadOnly = False,
    tools: Tools = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
) -> None:
    """Serve a vault to agents, over MCP on stdio.

    An MCP client starts this command. The vault is indexed if need be, and kept up to date.
    With --scope, every call is held to that scope.

    \b
    wikimem mcp --vault ./notes
    """
    folder = written_vault(vault)
    from wikimem.server.mcp_server import Offer, serve_stdio

    serve_stdio(folder, Offer(read_only, scope, tuple(tools or ()), writable))


def serve(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: 8765, or any if that is taken."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Default: 127.0.0.1, this machine alone.")
    ] = "127.0.0.1",
    read_only: ReadOnly = False,
    tools: Tools = None,
    writable: WritableFolders = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Keep a vault loaded: for a web page, MCP and a faster `ask`.

    Open the link that it prints. Agents reach it at /mcp, and scripts at /api/ask.

    \b
    wikimem serve --vault ./notes
    """
    folder = written_vault(vault)
    from wikimem.server.http_server import serve_http
    from wikimem.server.mcp_server import Offer

    def announce(url: str, token: str) -> None:
        show(as_json({"url": url, "token": token}) if json else f"Open {url}/#token={token}")
        if not json:
            say(f"MCP is at {url}/mcp, with that token as a bearer token. Ctrl-C stops it.")

    serve_http(folder, Offer(read_only, scope, tuple(tools or ()), writable), host, port, announce)


def hook(
    budget: Annotated[
        int,
        typer.Option(
            min=0, max=_MOST_CONTEXT, metavar="CHARS", help="The most context. Default: 2500."
        ),
    ] = 2500,
    scope: Scope = None,
    vault: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The vault, by its full path. Default: $WIKIMEM_VAULT."),
    ] = None,
) -> None:
    """Answer one of Claude Code's hooks, given on stdin.

    It gives context at the start and for each prompt, and logs the turns at the end.
    `wikimem setup claude-code` prints the settings that call it.

    \b
    wikimem hook --vault ~/notes < event.json
    """
    event: object = None
    try:
        with suppress(ValueError):
            event = loads(sys.stdin.buffer.read())
        folder = Path(vault or os.environ.get("WIKIMEM_VAULT", "")).expanduser()
        if not folder.is_absolute():
            raise WikimemError("A hook does not guess its vault. Give --vault with a full path.")
        if not isinstance(event, dict):
            raise WikimemError("Give the hook's event as a JSON object on stdin.")
        from wikimem.agents.hooks import respond

        with opened(str(folder), scope=scope) as wiki:
            if reply := respond(wiki, event, budget):
                show(as_json(reply))
    except Exception as error:  # Whatever fails, the agent goes on.
        say(f"error: {error}")
        if isinstance(event, dict) and event.get("hook_event_name") == "SessionStart":
            show(as_json({"systemMessage": f"wikimem gave no memory: {error}"}))


def setup(
    client: Annotated[
        ClientName,
        typer.Argument(metavar="CLIENT", help="claude-code, claude-desktop, cursor or codex."),
    ],
    write: Annotated[
        bool, typer.Option("--write", help="Add them to the client's files, and keep copies.")
    ] = False,
    tools: Tools = None,
    scope: Scope = None,
    vault: WrittenVault = None,
    json: Json = False,
) -> None:
    """Print the settings that give an agent's program this vault.

    \b
    wikimem setup claude-code --vault ./notes
    wikimem setup cursor --vault ./notes --write
    """
    from wikimem.agents.client_settings import settings_files

    with opened(written_vault(vault), scope=scope) as wiki:
        files = settings_files(client.value, wiki.root, scope, [each.value for each in tools or ()])
        if not wiki._engine.layout.current.exists():
            say("warning: The vault has no index yet. Run `wikimem index` on it first.")
    for file in files:
        if write:
            file.merge()
        if json:
            show(as_json({"file": str(file.path), "settings": file.settings, "written": write}))
        elif write:
            show(f"Wrote {one_line(str(file.path))}")
        else:
            say(f"For {one_line(str(file.path))}:")
            show(file.text(file.settings).rstrip())
    say(
        "They take the place of any earlier vault's. Start the program again."
        if write
        else "Nothing was written. --write adds them."
    )
