"""What `ask` returns, and its JSON. The results of all other commands are in `reports.py`."""

import re
from dataclasses import dataclass, replace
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
    outdated: bool = False
    """Whether it is a turn that states something which was replaced since."""
    page: int | None = None
    """The page of a PDF, counted from 1."""


@dataclass(frozen=True, slots=True)
class Result:
    """A page, its best passages first, and the route from the question to it."""

    path: str
    title: str
    score: float
    passages: tuple[Excerpt, ...]
    route: tuple[Step, ...]
    linked: bool | None = None
    """From `related`: whether either page links to the other."""
    vault: str | None = None
    """The folder of its vault, where several were asked."""


@dataclass(frozen=True, slots=True)
class Answer:
    """The ranked pages for one question."""

    id: str
    question: str
    results: tuple[Result, ...]
    rewritten: str | None = None
    """What was searched for instead, after a repair of the spelling or for a follow-up."""
    found: bool = True
    """False if no result is likely to answer."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listing(Answer):
    """The pages that meet a query."""

    total: int
    """How many do, those past `k` included."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """A passage that the LLM was shown, and its page."""

    path: str
    title: str
    passage: Excerpt


@dataclass(frozen=True, slots=True, kw_only=True)
class WrittenAnswer(Answer):
    """Ranked pages, with every cited one among them, and what an LLM made of them."""

    answer: str | None = None
    """From the notes, or None if they hold none. In it, ``[1]`` is the first of `citations`."""
    citations: tuple[str, ...] = ()
    """Paths."""
    evidence: tuple[Evidence, ...] = ()
    """The cited passages."""
    own_knowledge: str | None = None
    """What the model added by itself, if it was allowed to. No note vouches for it."""
    rounds: tuple[str, ...] = ()
    """The queries used, the question first."""
    remembered: str | None = None
    """The id of the conclusion that was kept, if that was asked for."""
    error: str | None = None
    """Why there is no answer, if the LLM is not set or failed."""


_WRITTEN = ("answer", "citations", "rounds", "own_knowledge", "remembered", "error", "total")
_PASSAGE = (
    "heading",
    "lines",
    "text",
    "score",
    "id",
    "date",
    "archived",
    "stale",
    "outdated",
    "page",
)
_STEP = ("path", "title", "via", "entity", "relation")


_WEAK = 0.1
"""A compact answer drops a further passage that scores less than this share of the best."""
_NOTHING = 0.01
"""And a whole page that scores less than this share."""
_COMPACT_PASSAGES = 2
"""The most that it keeps of a note. A memory page keeps twice as many, as they are short."""


def is_properties(passage: Excerpt) -> bool:
    """Tell whether a passage is only a page's properties, which make a poor excerpt."""
    lines = passage.plain.splitlines()
    return not passage.heading and all(re.fullmatch(r"[\w -]{1,30}: .*", line) for line in lines)


def compacted(answer: Answer) -> Answer:
    """Keep each page's first passage, a few more that score well, and the routes with steps.

    Pages that score next to nothing go, unless a written answer cites them.
    """
    best = max((result.score for result in answer.results), default=0)
    least, cited = _WEAK * best, getattr(answer, "citations", ())
    kept = (r for r in answer.results if r.score >= min(_NOTHING * best, best) or r.path in cited)

    def short(result: Result) -> Result:
        most = _COMPACT_PASSAGES * (2 if any(each.id for each in result.passages) else 1)
        more = (
            each for each in result.passages[1:most] if each.score >= max(least, result.score / 2)
        )
        passages = (*result.passages[:1], *more)
        return replace(result, passages=passages, route=result.route * (len(result.route) > 1))

    return replace(answer, results=tuple(map(short, kept)))


def answer_fields(answer: Answer) -> dict[str, object]:
    """Leave out what does not apply, but for the fields that a written answer adds."""
    results = [_result_fields(result) for result in answer.results]
    written = {name: getattr(answer, name) for name in _WRITTEN if hasattr(answer, name)}
    asked = _present(answer, "id", "question", "rewritten")
    return asked | written | {"found": answer.found, "results": results}


def _result_fields(result: Result) -> dict[str, object]:
    passages = [_present(passage, *_PASSAGE) for passage in result.passages]
    route = [_present(step, *_STEP) for step in result.route]
    linked = {} if result.linked is None else {"linked": result.linked}
    return (
        _present(result, "path", "title", "score", "vault")
        | linked
        | {"passages": passages, "route": route}
    )


def _present(record: object, *names: str) -> dict[str, object]:
    values = ((name, getattr(record, name)) for name in names)
    return {name: value for name, value in values if value is not None and value is not False}
