"""Parses a memory page: one that wikimem wrote, and that a person may have edited since."""

from dataclasses import dataclass
from typing import Literal, cast, get_args

from wikimem.errors import WikimemError
from wikimem.vault.conflicts import CONFLICT_MARKER
from wikimem.vault.entry_format import FORMAT, Entry, read_entries
from wikimem.vault.frontmatter import FrontMatter, read_front_matter

Kind = Literal["facts", "conversation", "summary", "profile", "episode", "insights"]

SCOPED_FORMAT = 2
"""Format 1 with a `wikimem-scope`. A release that knows no scopes passes such a page over."""


class NewerPageError(WikimemError):
    """A later wikimem wrote this page, in a format that this one must not guess at."""


@dataclass(frozen=True, slots=True)
class MemoryPage:
    """A memory page's lines as they are on disk, with its parsed front matter and entries."""

    path: str
    kind: Kind
    matter: FrontMatter
    lines: tuple[str, ...]
    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, path: str, text: str, matter: FrontMatter | None = None) -> "MemoryPage | None":
        """Read a note, if its front matter says that it is wikimem's."""
        lines = text.split("\n")
        matter = matter or read_front_matter(text, lines)
        values = {item.key: item.value for item in matter.properties}
        formats = str(FORMAT), str(SCOPED_FORMAT if "wikimem-scope" in values else FORMAT)
        if "wikimem" in values and values.get("wikimem-format", str(FORMAT)) not in formats:
            raise NewerPageError(f"{path} has a newer format than this one. Upgrade wikimem.")
        if (kind := values.get("wikimem")) not in get_args(Kind):
            return None
        entries = tuple(read_entries(lines, matter.body_line, path))
        return cls(path, cast(Kind, kind), matter, tuple(lines), entries)

    @property
    def archived(self) -> bool:
        """Whether it holds what was replaced, merged, faded or forgotten."""
        return self.get("archive").lower() == "true"

    @property
    def scope(self) -> str:
        """The key of its scope, or an empty string."""
        return self.get("wikimem-scope")

    @property
    def text(self) -> str:
        """The whole page."""
        return "\n".join(self.lines)

    def get(self, key: str) -> str:
        """Give a property's value, or an empty string."""
        return next((item.value for item in self.matter.properties if item.key == key), "")

    def prose(self) -> list[str]:
        """Give the page's lines with front matter, headings, conflict markers and entries blank."""
        lines = ["" if line.startswith("#") and " " in line[:7] else line for line in self.lines]
        lines = [CONFLICT_MARKER.sub("", line) for line in lines]
        for first, last in ((1, self.matter.body_line), *(entry.lines for entry in self.entries)):
            lines[first - 1 : last] = [""] * (last - first + 1)
        return lines
