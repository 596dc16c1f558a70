"""Which files and folders of a vault are left out."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILES = (".gitignore", ".wikimemignore")
"""Read in this order, so that ``!pattern`` in the second brings back what git leaves out."""

_TOOL_FOLDERS = ("/node_modules/", "/logseq/bak/", "/logseq/version-files/", "/site-packages/")


@dataclass(frozen=True, slots=True)
class Rules:
    """The ignore files in force in a folder, innermost first, each with the folder it governs."""

    specs: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()

    def within(self, root: str, folder: str) -> "Rules":
        """Add the ignore files of ``folder``, which is empty or ends in a slash."""
        lines: list[str] = []
        for name in IGNORE_FILES:
            file = Path(root, folder, name)
            try:
                if file.is_file():
                    lines += file.read_text("utf-8-sig", errors="replace").splitlines()
            except OSError:
                continue  # Git, too, goes on without an ignore file that it cannot read.
        if not lines:
            return self
        from pathspec import GitIgnoreSpec

        spec = GitIgnoreSpec.from_lines(filter(_is_pattern, lines), backend="simple")
        return Rules(((folder, spec), *self.specs))

    def exclude(self, path: str) -> bool:
        """Tell whether a file, or a folder given with its closing slash, is left out."""
        if path[-1] == "/" and f"/{path}".endswith(_TOOL_FOLDERS):
            return True
        for folder, spec in self.specs:
            verdict = spec.check_file(path[len(folder) :]).include
            if verdict is not None:
                return verdict
        return False


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the whole file."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True
