"""The settings by which agents' programs start wikimem, and how to merge them into their files."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

import tomlkit
from platformdirs import user_config_path

from wikimem.agents.hooks import EVENTS
from wikimem.errors import WikimemError
from wikimem.store.layout import write_atomically

Client = Literal["claude-code", "claude-desktop", "cursor", "codex"]

_HOOK_SECONDS = 30
"""Claude Code ends a hook after this long. At its exit it would wait only 1.5 s by itself."""


@dataclass(frozen=True, slots=True)
class SettingsFile:
    """What one file of a client should hold, beside what it has."""

    path: Path
    settings: Mapping[str, Mapping[str, Any]]

    def text(self, settings: Mapping[str, Any]) -> str:
        """Spell settings in the file's format."""
        if self.path.suffix == ".toml":
            return tomlkit.dumps(settings)
        return json.dumps(settings, indent=2, ensure_ascii=False) + "\n"

    def merge(self) -> None:
        """Add the settings to the file, in place of wikimem's earlier ones. Keep a copy of it."""
        file = Path(os.path.realpath(self.path))  # People link these files from a repository.
        try:
            old = file.read_text(encoding="utf-8-sig") if file.exists() else ""
            stored = tomlkit.parse(old) if self.path.suffix == ".toml" else json.loads(old or "{}")
            for table, ours in self.settings.items():
                _merge(stored.setdefault(table, {}), ours)
        except (ValueError, TypeError, AttributeError) as error:
            raise WikimemError(
                f"{file} cannot be read ({error}), and is left as it is. Add the settings by hand."
            ) from error
        if (new := self.text(stored)) != old:
            file.parent.mkdir(parents=True, exist_ok=True)
            if old:
                copies = (file.with_name(f"{file.name}.bak{n or ''}") for n in count())
                write_atomically(
                    next(each for each in copies if not each.exists()), file.read_bytes(), file
                )
            write_atomically(file, new.encode())


def settings_files(
    client: Client, root: Path, scope: str | None, tool_sets: Sequence[str]
) -> list[SettingsFile]:
    """List what a client needs in order to use a vault."""
    home, options = Path.home(), ["--vault", str(root), *([f"--scope={scope}"] if scope else [])]
    program, *first = _program()
    tools = [f"--tools={name}" for name in tool_sets]
    server = {"wikimem": {"command": program, "args": [*first, "mcp", *options, *tools]}}
    if client == "codex":
        folder = Path(os.environ.get("CODEX_HOME") or home / ".codex")
        return [SettingsFile(folder / "config.toml", {"mcp_servers": server})]
    if client == "cursor":
        return [SettingsFile(home / ".cursor/mcp.json", {"mcpServers": server})]
    if client == "claude-desktop":
        folder = user_config_path("Claude", appauthor=False, roaming=True)
        return [SettingsFile(folder / "claude_desktop_config.json", {"mcpServers": server})]
    command = shlex.join([program, *first, "hook", *options])
    hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS}
    hooks = {
        name: [{"hooks": [hook | ({"async": True} if name == "Stop" else {})]}] for name in EVENTS
    }
    named = os.environ.get("CLAUDE_CONFIG_DIR")
    return [
        SettingsFile(Path(named or home / ".claude") / "settings.json", {"hooks": hooks}),
        SettingsFile(Path(named or home) / ".claude.json", {"mcpServers": server}),
    ]


def _program() -> Sequence[str]:
    """Name this wikimem in full: a client has its own PATH, and may be in a stranger's folder."""
    script = shutil.which("wikimem", path=Path(sys.executable).parent)
    return [script] if script else [sys.executable, "-P", "-m", "wikimem"]


def _merge(table: MutableMapping[str, Any], ours: Mapping[str, Any]) -> None:
    for name, value in ours.items():
        if not isinstance(value, list):
            table.setdefault(name, {}).update(value)
            continue
        groups = [
            group | {"hooks": others}
            for group in table.get(name, [])
            if (others := [hook for hook in group.get("hooks", []) if not _is_ours(hook)])
        ]
        table[name] = groups + value


def _is_ours(hook: Mapping[str, Any]) -> bool:
    return bool(re.search(r"""wikimem(?:\.exe)?['"]? hook\b""", hook.get("command", ""), re.I))
