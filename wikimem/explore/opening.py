"""Opens a page in Obsidian or in the user's editor. No shell ever sees a file's name."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from wikimem.errors import WikimemError

if TYPE_CHECKING:
    from wikimem.reports import Opened

App = Literal["obsidian", "editor"]

_SCHEMES = {"code": "vscode", "codium": "vscodium", "cursor": "cursor", "zed": "zed"}
"""The editors that a link can open at a line."""
_TAKES_GOTO = ("code", "code-insiders", "codium", "cursor")
_TAKES_COLON = ("zed", "subl", "hx")


def how_to_open(root: Path, path: str, line: int, app: App | None) -> "Opened":
    """Choose the app, by default Obsidian in its own vaults. Only an editor can go to a line."""
    from wikimem.reports import Opened  # `ask` draws links, and has no time for that module.

    if app not in (None, "obsidian", "editor"):
        raise WikimemError("Open it with obsidian or editor.")
    if (app or _default_app(root)) == "obsidian":
        return Opened(path, line, _obsidian_url(root / path), None)
    if path.lower().endswith(".pdf") or not (editor := _editor()):
        return Opened(path, line, (root / path).as_uri(), None)
    name, file = Path(editor[0]).stem, str(root / path)  # It is absolute, so it is no option.
    if name in (*_TAKES_GOTO, *_TAKES_COLON):
        place = [*["--goto"] * (name in _TAKES_GOTO), f"{file}:{line}"]
    else:
        place = [f"+{line}"] * (line > 1 and name != "notepad") + [file]
    return Opened(path, line, None, (*editor, *place))


def launch(opened: "Opened") -> None:
    """Start the app, and wait for an editor to end."""
    import subprocess
    import webbrowser

    try:
        if opened.command:
            subprocess.run(opened.command, check=False)
        elif not webbrowser.open(opened.url or ""):
            raise WikimemError(
                f"Nothing here opens {opened.url}. Set EDITOR, and add --with editor."
            )
    except OSError as error:
        raise WikimemError(
            f"Cannot start {error.filename}: {error.strerror}. Check EDITOR."
        ) from error


def hyperlink(root: Path, path: str, line: int) -> str:
    """Give a terminal's link: to Obsidian, to the editor's line, or else to the file."""
    if _default_app(root) == "obsidian":
        return _obsidian_url(root / path)
    name = Path((_editor() or [""])[0]).stem
    scheme, uri = _SCHEMES.get(name), (root / path).as_uri()
    return (
        f"{scheme}://file{uri.removeprefix('file://')}:{line}"
        if scheme and not path.endswith(".pdf")
        else uri
    )


def _default_app(root: Path) -> str:
    is_obsidian = any((folder / ".obsidian").is_dir() for folder in (root, *root.parents))
    return os.environ.get("WIKIMEM_OPEN") or ("obsidian" if is_obsidian else "editor")


def _obsidian_url(file: Path) -> str:
    return f"obsidian://open?path={quote(os.fsencode(file), safe='')}"


def _editor() -> list[str]:
    try:
        return shlex.split(
            os.environ.get("VISUAL") or os.environ.get("EDITOR") or "", posix=os.name != "nt"
        )
    except ValueError as error:
        raise WikimemError(f"VISUAL or EDITOR is no command: {error}. Correct it.") from None
