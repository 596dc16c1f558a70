"""The edges from a passage to its entities: what it describes, links, mentions and is tagged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wikimem.graph.triples import Triple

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
