"""Finds the pictures and other files that notes point to, and that are not there."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from wikimem.text.folding import fold_case
from wikimem.vault.blocks import BodyParser
from wikimem.vault.discovery import Dialect
from wikimem.vault.links import is_attachment

_MAY_HOLD_ONE = re.compile(r"\.(?!md\b)\w{2,6}(?:[)\]|#?>\\]| \")")
_NO_FILE = re.compile(r"^(?:[a-z][a-z0-9+.-]*:|//|www\.)|\{\{|<%|\$\{|\{%", re.IGNORECASE)


class Attachments:
    """The files of one vault, ignored ones too."""

    def __init__(self, root: Path, dialect: Dialect) -> None:
        self._root, self._dialect = root, dialect

    def missing(self, path: str, text: str, first_line: int) -> Iterator[tuple[str, int]]:
        """Yield the name and line of each attachment of a note that no file of the vault can be."""
        if not _MAY_HOLD_ONE.search(text):
            return
        (body := BodyParser(text, self._dialect)).blocks(first_line)
        for written in dict.fromkeys(body.inline.destinations):
            name = re.split("[#?]", written)[0].strip()
            if is_attachment(name) and not _NO_FILE.search(name) and not self._has(path, name):
                yield unquote(name), text.count("\n", 0, max(text.find(name), 0)) + 1

    def _has(self, source: str, name: str) -> bool:
        """Look from the note, and then as Obsidian and site generators do, by a path's end."""
        for spelt in (name, unquote(name).replace("\\", "/")):
            near = posixpath.normpath(posixpath.join(posixpath.dirname(source), spelt))
            if near.startswith("../"):
                return True  # What lies outside the vault is not looked for.
            ending = fold_case("/" + re.sub(r"^(?:\.{0,2}/)+", "", spelt))
            paths = self._by_name.get(ending.rpartition("/")[2], ())
            if any(path.endswith((ending, fold_case(f"/{near}"))) for path in paths):
                return True
        return False

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for parent, folders, files in os.walk(self._root):
            folders[:] = (
                n for n in folders if n not in (".git", ".trash", ".wikimem", "node_modules")
            )
            for name in files:
                found.setdefault(fold_case(name), []).append(
                    fold_case(Path(parent, name).as_posix())
                )
        return found
