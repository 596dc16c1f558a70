"""The edges from a passage to its entities, and the triples that an LLM found among those."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.names import Mentions, group_id, is_name, name_key, spellings
from wikimem.graph.parts import Parts

MAX_TRIPLES = 24
"""Of one passage. The ranker has seen few passages with more names than these add."""

_LONGEST_FIELD = 100


class Triple(NamedTuple):
    """Two names, and what the first is to the second."""

    head: str
    relation: str
    tail: str

    @classmethod
    def read(cls, fields: object) -> "Triple | None":
        """Take a list of three short texts, and make each one line with no tab."""
        if not isinstance(fields, list) or [type(field) for field in fields] != [str] * 3:
            return None
        texts = [" ".join(field.split()) for field in fields]
        return cls(*texts) if all(0 < len(text) <= _LONGEST_FIELD for text in texts) else None

    @property
    def groups(self) -> tuple[int, int]:
        """The entities of the head and the tail, taking synonyms as one."""
        return group_id(name_key(self.head)), group_id(name_key(self.tail))


def holding(parts: Parts, name: str) -> list[int]:
    """List the parts of a passage in which a name stands. A number or a date is no name."""
    key = name_key(name)
    if not is_name(key) or not any(char.isalpha() and char not in "年月日" for char in key):
        return []
    mentions = Mentions(spellings(key))
    return [part for part, text in enumerate(parts.texts()) if mentions.find(name_key(text))]


def borne_out(triples: Iterable[Triple], parts: Parts) -> tuple[Triple, ...]:
    """Keep the triples that join two different names of the passage."""
    return tuple(
        triple
        for triple in dict.fromkeys(triples)
        if holding(parts, triple.head)
        and holding(parts, triple.tail)
        and len(set(triple.groups)) == 2
    )[:MAX_TRIPLES]


REF = np.dtype(
    [("group", "<i8"), ("entity", "<i8"), ("mask", "<u2"), ("flags", "u1"), ("size", "u1")]
)
"""One edge. `mask` has the parts of the passage that hold it; `size` is the name's length."""

OWN = 1
"""The passage describes the entity: it is on the entity's own page."""
LINK = 2
TAG = 4
PAGE = 8
"""The entity is a page, reached by a written link, and not a name."""
MARKED = 16
"""A name written as one, a page's full title, or a link with a relation of its own."""
WHOLE = 32
"""A mention that is not merely part of a longer name."""
SUBJECT = 64
"""The name opens its page, which is thus about it."""


@dataclass(frozen=True, slots=True)
class ResolvedLink:
    """A written link, and the page that it leads to, if there is one."""

    name: str
    relation: str
    part: int
    target: str | None


@dataclass(frozen=True, slots=True)
class Refs:
    """A passage's edges, with the spelling of each entity, or for a link its relation."""

    array: NDArray[np.void]
    labels: Sequence[str]
    triples: Sequence[Triple] = ()
    """What an LLM said of pairs of these entities."""

    def text(self) -> str:
        """Spell a line for each label, then one for each triple."""
        return "\n".join([*self.labels, *map("\t".join, self.triples)])

    @classmethod
    def load(cls, packed: bytes, text: str) -> "Refs":
        """Read back the array's bytes and the `text`."""
        array, lines = np.frombuffer(packed, REF), text.split("\n")
        triples = [Triple(*line.split("\t")) for line in lines[len(array) :]]
        return cls(array, lines[: len(array)], triples)
