"""What `ask` returns. The fields are those of the JSON output."""

from dataclasses import dataclass
from typing import Literal

Method = Literal["wfm", "hybrid", "bm25", "dense", "ppr"]
Via = Literal["match", "link", "backlink", "mention", "synonym", "learned"]


@dataclass(frozen=True, slots=True)
class Step:
    """One page of a route, and how it follows from the page before."""

    path: str
    title: str
    via: Via
    entity: str | None = None
    """The page that is linked, or the name that both pages hold."""
    relation: str | None = None
    """Of a link or backlink: ``link``, ``embed``, or the key that holds it.

    Of a mention or a synonym: that of an extracted triple about `entity`, if there is one.
    """


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A passage of a result."""

    heading: str
    lines: tuple[int, int]
    text: str
    """The Markdown, as written."""
    plain: str
    """The same without markup."""
    score: float
    id: str | None = None
    """This and the next two are set only for an entry of a memory page."""
    date: str | None = None
    archived: str | None = None
    """Why it is in the archive, if it is."""
    stale: bool = False
    """Whether it is a kept conclusion whose evidence has changed or gone."""


@dataclass(frozen=True, slots=True)
class Result:
    """A page, its best passages first, and the route from the question to it."""

    path: str
    title: str
    score: float
    passages: tuple[Excerpt, ...]
    route: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Answer:
    """The ranked pages for one question."""

    id: str
    question: str
    results: tuple[Result, ...]
    rewritten: str | None = None
    """What was searched for instead, after a repair of the spelling or for a follow-up."""
