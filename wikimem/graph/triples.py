"""Typed statements that an LLM found in a passage, and the test that the passage bears them out."""

from collections.abc import Iterable
from typing import NamedTuple

from wikimem.graph.mentions import Mentions, spellings
from wikimem.graph.names import group_id, is_name, name_key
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
