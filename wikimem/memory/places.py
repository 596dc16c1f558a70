"""Where memory pages go, what they are called, and how they link."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from wikimem.text.folding import compose
from wikimem.text.shortening import one_line
from wikimem.vault.entries import FORMAT
from wikimem.vault.memory_page import Kind, MemoryPage

_FOLDERS: dict[Kind, str] = {
    "facts": "facts/",
    "conversation": "conversations/",
    "summary": "summaries/",
    "profile": "",
    "episode": "episodes/",
    "insights": "insights/",
}
_KEPT_PROPERTIES = ("about", "date")
"""Those that go with an entry to the archive and back."""

# What Windows forbids in a file's name, and what would end or split a [[link]] to it.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|#^\[\]%`\u202a-\u202e]+')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_NAME_BYTES = 150
"""File systems stop at 255, and a name may yet gain a number and the mark of the archive."""


@dataclass(frozen=True, slots=True)
class Place:
    """A page, and the numbered ones that continue it when it is full or its name is taken."""

    kind: Kind
    name: str
    """Of the file. Any text will do: it is made harmless."""
    title: str
    properties: tuple[tuple[str, str], ...] = ()
    archived: bool = False

    @classmethod
    def of(cls, page: MemoryPage) -> "Place":
        """Give the place of a page or, for one of the archive, the place that its entries left."""
        stem = page.path.rpartition("/")[2].rpartition(".")[0]
        name = re.sub(r"(?: \(archive\))?(?: \d{1,3})?$", "", stem)
        kept = (item for item in page.matter.properties if item.key in _KEPT_PROPERTIES)
        properties = tuple((item.key, item.value) for item in kept)
        return cls(page.kind, name, page.get("title") or name, properties)

    def paths(self, memory_folder: str) -> Iterator[str]:
        """Yield the paths that its pages have, in order and without end."""
        folder = "archive/" if self.archived else _FOLDERS[self.kind]
        stem = f"{memory_folder}/{folder}{file_name(self.name)}{' (archive)' * self.archived}"
        return (f"{stem} {number}.md" if number > 1 else f"{stem}.md" for number in count(1))

    def front_matter(self) -> list[str]:
        """Give the first lines of a new page."""
        # A JSON string is also a YAML one.
        values = (("title", self.title), *self.properties)
        quoted = (
            f"{key}: {json.dumps(one_line(text), ensure_ascii=False)}" for key, text in values
        )
        marks = [f"wikimem: {self.kind}", f"wikimem-format: {FORMAT}"]
        return ["---", *marks, *["archive: true"] * self.archived, *quoted, "---"]


def file_name(name: str) -> str:
    """Make any text into the name of a visible file in the folder that it is meant for."""
    safe = " ".join(_UNSAFE.sub(" ", compose(name)).split()).lstrip(". ")
    safe = safe.encode()[:_NAME_BYTES].decode(errors="ignore").rstrip(". ")
    return f"_{safe}" if _DEVICE.match(safe) else safe or "Untitled"


def link(path: str, entry_id: str = "", label: str = "") -> str:
    """Spell a link by the whole path, which no other page can take, perhaps to one entry."""
    block = f"#^{entry_id}" if entry_id else ""
    shown = one_line(re.sub(r"[\[\]|]", " ", label))
    return f"[[{path.removesuffix('.md')}{block}{'|' * bool(shown)}{shown}]]"
