"""Finds the known pages and subjects that a fact names, and links the pages."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from wikimem.graph.names import MAX_NAME_WORDS, is_name, name_key
from wikimem.memory.places import link
from wikimem.store.facts import NamedPage
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, word_spans
from wikimem.vault.entries import Entry

# Code, links, addresses, paths, tags and identifiers: a link put inside one would break it.
_LITERAL = re.compile(
    r"`[^`]*`|!?\[[^\]]*\]+(?:\([^)]*\))?|[!-~]*[/\\@_#][!-~]*|\w+(?:[.-]\w+)+", re.ASCII
)
_UNLINKABLE = re.compile(r"[#^\[\]|%`]")


@dataclass(frozen=True, slots=True)
class Mention:
    """A stretch of a text that names a subject, and perhaps one page of the user's."""

    start: int
    end: int
    subject: str
    path: str = ""


def find_mentions(
    text: str, pages: Sequence[NamedPage], spelling: Callable[[str], str | None]
) -> list[Mention]:
    """List the longest known names, from the left. `spelling` looks a subject up."""
    by_key: dict[str, list[NamedPage]] = {}
    for named in pages:
        by_key.setdefault(named.key, []).append(named)
    spans = list(_word_spans(text))
    found: list[Mention] = []
    for first, (start, _) in enumerate(spans):
        if found and start < found[-1].end:
            continue
        for _, end in reversed(spans[first : first + MAX_NAME_WORDS]):
            name = text[start:end]
            owners = by_key.get(key := name_key(name), [])
            page = owners[0] if len(owners) == 1 and _is_named(name, owners[0], start) else None
            subject = page.title if page else spelling(name)
            if subject and is_name(key) and not _is_part(text, start, end):
                path = page.path if page else ""
                found.append(Mention(start, end, spelling(subject) or subject, path))
                break
    return found


def linked(text: str, mentions: Sequence[Mention]) -> str:
    """Link the first mention of each page, so that the text still reads as it was given."""
    literals = [found.span() for found in _LITERAL.finditer(text)]
    firsts: dict[str, Mention] = {}
    for mention in mentions:
        cut = any(
            a < mention.end and mention.start < b and not mention.start <= a < b <= mention.end
            for a, b in literals
        )
        if mention.path and not cut and not _UNLINKABLE.search(mention.path):
            firsts.setdefault(mention.path, mention)
    result = text
    for mention in reversed(firsts.values()):
        label = text[mention.start : mention.end]
        is_file_name = mention.path.rpartition("/")[2] == f"{label}.md"
        spelt = f"[[{label}]]" if is_file_name else link(mention.path, label=label)
        result = result[: mention.start] + spelt + result[mention.end :]
    return result if Entry("", result).plain == Entry("", text).plain else text


def _word_spans(text: str) -> Iterator[tuple[int, int]]:
    for start, end in word_spans(text):
        if is_unspaced(text[start]):
            import rjieba  # Its dictionary takes a while to load, and English never needs it.

            yield from pairwise(accumulate(map(len, rjieba.cut(text[start:end])), initial=start))
        else:
            yield start, end


def _is_named(name: str, page: NamedPage, start: int) -> bool:
    """A vault has pages called "Port" and "Will", which a common word does not mean."""
    return " " in page.key or not name.islower() or name == page.title or not start


def _is_part(text: str, start: int, end: int) -> bool:
    """Tell "Mira" in "Mira Jones", who is someone else, from "Mira" by itself."""
    before = re.search(r"\b([A-Z][a-z]+) $", text[max(start - 30, 0) : start])
    joins_before = (
        before is not None and start > len(before[0]) and before[1].lower() not in STOP_WORDS
    )
    joins_after = re.match(r" [A-Z][a-z]|[ -]\d+ ", text[end : end + 12]) is not None
    return text[start].isupper() and (joins_before or joins_after)
