"""The kinds of file other than Markdown, and the reader of each. Every one gives text in lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from wikimem.text.folding import compose
from wikimem.vault.blocks import Block
from wikimem.vault.inline import printable
from wikimem.vault.page import Passage, Span
from wikimem.vault.passages import Source, passages

_MDX_CODE = re.compile(
    r"(?P<fence>^```(?s:.*?)^```)|^(?:import|export) .*(?:\n(?:[ \t]+\S|[)}\]]).*)*"
    r"|\{/\*[^*]*\*/\}",
    re.MULTILINE,
)
_EXCALIDRAW = re.compile(
    r"^(?:==⚠ +Switch to EXCALIDRAW VIEW.*|#{1,2} (?:Excalidraw Data|Text Elements|Element Links"
    r"|Embedded [Ff]iles|Drawing) *|tags: \[excalidraw\]|%%)$|^[0-9a-f]{40}: ",
    re.MULTILINE,
)
_PARAGRAPH = re.compile(r"\S.*(?:\n[ \t]*\S.*)*")


@dataclass(frozen=True, slots=True)
class Note:
    """A file's text, with Unix line ends, and the encoding it was saved in."""

    text: str
    encoding: str
    page_starts: tuple[int, ...] = ()
    """For a PDF, where each page starts in the text."""


def read_pdf(data: bytes) -> Note | str:
    """Give a PDF's text, or the reason why it has none."""
    from wikimem.vault.pdf import UnreadablePdfError, page_texts

    try:
        pages = page_texts(data)
    except UnreadablePdfError as error:
        return str(error)
    # PDFium marks a hyphen at a line's end with U+FFFE or U+0002, and leaves out the break.
    valid = (page.replace("\ufffe", "").encode(errors="replace").decode() for page in pages)
    texts = [compose(printable(page)).strip() + "\n\n" for page in valid]
    return Note("".join(texts), "utf-8", (0, *accumulate(map(len, texts[:-1]))))


def read_canvas(data: bytes) -> Note | str:
    """Give a canvas as Markdown, or the reason why it is none."""
    from wikimem.vault.canvas import BrokenCanvasError, as_markdown

    try:
        return Note(
            as_markdown(data.decode("utf-8-sig", "replace")).encode(errors="replace").decode(),
            "utf-8",
        )
    except BrokenCanvasError as error:
        return str(error)


READERS: dict[str, Callable[[bytes], Note | str]] = {".pdf": read_pdf, ".canvas": read_canvas}
"""By suffix. Any other kind of file is text as it stands."""


def without_boilerplate(path: str, text: str) -> str:
    """Blank MDX's imports and Excalidraw's scaffolding. Every line keeps its number."""
    if path.lower().endswith(".mdx"):
        return _MDX_CODE.sub(lambda found: found["fence"] or "\n" * found[0].count("\n"), text)
    return _EXCALIDRAW.sub("", text) if "\nexcalidraw-plugin:" in text[:1000] else text


def plain_passages(note: Note, title: str) -> Iterator[Passage]:
    """Cut a text that has no markup into passages. Those of a PDF are headed by their page."""
    text = note.text
    source = Source(text, [0, *accumulate(len(line) + 1 for line in text.split("\n"))])
    for number, (start, end) in enumerate(pairwise([*(note.page_starts or [0]), len(text)]), 1):
        blocks = [
            Block("prose", Span(" ".join(printable(found[0]).split())), *found.span())
            for found in _PARAGRAPH.finditer(text, start, end)
        ]
        heading = (f"Page {number}",) if note.page_starts else ()
        yield from (replace(each, heading=heading) for each in passages(blocks, title, source))
