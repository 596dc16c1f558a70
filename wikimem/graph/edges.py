"""The edges from a passage to its entities, and the triples that an LLM extracted from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.names import Mentions, group_id, is_name, name_key, spellings
from wikimem.graph.passage_parts import Parts

MAX_TRIPLES = 24
"""The limit for one passage. The ranker has seen few passages with more names than these add."""

_LONGEST_FIELD = 100

REF = np.dtype(
    [("group", "<i8"), ("entity", "<i8"), ("mask", "<u2"), ("flags", "u1"), ("size", "u1")]
)
"""One edge. `group` is the id that `entity` shares with its synonyms, `mask` has a bit for each
part of the passage that holds it, `flags` are those below, and `size` is the name's length.
"""

OWN = 1
"""The passage describes the entity: it is on the entity's own page."""
LINK = 2
"""The passage links to the entity."""
TAG = 4
"""The passage is tagged with the entity."""
PAGE = 8
"""The entity is a page, reached by a written link, and not a name."""
MARKED = 16
"""A strong edge: a proper name or identifier, a page's full title, or a link with a relation."""
WHOLE = 32
"""A mention that is not merely part of a longer name."""
SUBJECT = 64
"""The name opens its page, which is thus about it."""


class Triple(NamedTuple):
    """A statement that relates two named entities."""

    head: str
    relation: str
    tail: str

    @classmethod
    def read(cls, fields: object) -> "Triple | None":
        """Parse a JSON list of three short strings, each put on one line. None if it is not one."""
        if not isinstance(fields, list) or [type(field) for field in fields] != [str] * 3:
            return None
        texts = [" ".join(field.split()) for field in fields]
        return cls(*texts) if all(0 < len(text) <= _LONGEST_FIELD for text in texts) else None

    @property
    def groups(self) -> tuple[int, int]:
        """The synonym group ids of the head and the tail."""
        return group_id(name_key(self.head)), group_id(name_key(self.tail))


@dataclass(frozen=True, slots=True)
class ResolvedLink:
    """A written link, and the page that it leads to, if there is one."""

    name: str
    relation: str
    part: int
    target: str | None
    label: str
    """The words that a reader sees: its anchor text."""


@dataclass(frozen=True, slots=True)
class Refs:
    """A passage's edges, each with a label: the entity's name as written, or a link's relation."""

    array: NDArray[np.void]
    labels: Sequence[str]
    triples: Sequence[Triple] = ()
    """What an LLM said of pairs of these entities."""

    def text(self) -> str:
        """Serialise the labels and then the triples, one a line, with tabs between fields."""
        return "\n".join([*self.labels, *map("\t".join, self.triples)])

    @classmethod
    def load(cls, packed: bytes, text: str) -> "Refs":
        """Read back the array's bytes and the `text`."""
        array, lines = np.frombuffer(packed, REF), text.split("\n")
        triples = [Triple(*line.split("\t")) for line in lines[len(array) :]]
        return cls(array, lines[: len(array)], triples)


def parts_mentioning(parts: Parts, name: str) -> list[int]:
    """List the parts of a passage that mention a name. Numbers and dates do not count as names."""
    key = name_key(name)
    if not is_name(key) or not any(char.isalpha() and char not in "年月日" for char in key):
        return []
    mentions = Mentions(spellings(key))
    return [part for part, text in enumerate(parts.texts()) if mentions.find(name_key(text))]


def supported_triples(triples: Iterable[Triple], parts: Parts) -> tuple[Triple, ...]:
    """Keep the triples whose head and tail are different names that occur in the passage."""
    return tuple(
        triple
        for triple in dict.fromkeys(triples)
        if parts_mentioning(parts, triple.head)
        and parts_mentioning(parts, triple.tail)
        and len(set(triple.groups)) == 2
    )[:MAX_TRIPLES]
