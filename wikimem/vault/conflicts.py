"""What git and sync tools leave behind when two machines change one file."""

import re
from collections.abc import Sequence

CONFLICT_MARKER = re.compile(r"^(?:<{7,} .*|[|]{7,}(?: .*)?|={7,}|>{7,} .*)$", re.MULTILINE)
"""A line that git leaves round the two sides of a conflict."""

_COPY = re.compile(
    r"\.sync-conflict-\d[\w-]*(?=\.\w+$)| ?\([^()/]*conflicted copy[^()/]*\)(?=[^/]*$)",
    re.IGNORECASE,
)
"""What Syncthing, or Dropbox, Nextcloud and Obsidian Sync, add to the name of the losing side."""


def original_path(path: str) -> str:
    """Give the file of which a path names a conflict copy, or else the path itself."""
    return _COPY.sub("", path)


def without_markers(lines: Sequence[str]) -> list[str]:
    """Keep both sides of each conflict. Outside one, a line of = underlines a heading."""
    kept, is_inside = [], False
    for line in lines:
        if CONFLICT_MARKER.match(line) and (is_inside or line[0] in "<>"):
            is_inside = line[0] != ">"
        else:
            kept.append(line)
    return kept
