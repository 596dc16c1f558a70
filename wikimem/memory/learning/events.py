"""The lines of the journal's feedback stream. Each holds all that is needed to replay it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from wikimem.store.journal import Event


class Verdict(NamedTuple):
    """How far a page helped, from -1 to 1."""

    path: str
    reward: float
    route: Sequence[str] = ()
    """The pages that led to it, if it was among the results."""
    after: str = ""
    """The page that the episode's question before had found."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """Feedback on one question. That of an episode replaces the last, and any other adds to it."""

    question: str
    verdicts: Sequence[Verdict]
    marks: Mapping[str, str]
    """What each page that is named can be recognised by, should it move."""
    episode: str | None = None


class Move(NamedTuple):
    """A page that has another path now, or has changed too much for its mark."""

    old_path: str
    old_mark: str
    path: str
    mark: str


class Pruning(NamedTuple):
    """The learned edge between two pages is dropped, in both directions."""

    one: str
    other: str


class Reset(NamedTuple):
    """All that came before is dropped."""


Happening = Lesson | Move | Pruning | Reset


def spelt(happening: Happening) -> Event:
    """Give the fields of a line."""
    match happening:
        case Lesson(question, verdicts, marks, episode):
            named = {} if episode is None else {"episode": episode}
            said = {"verdicts": verdicts, "pages": list(marks.items())}
            return {"kind": "lesson", "question": question, **named, **said}
        case Move():
            return {"kind": "move", "pages": [happening[:2], happening[2:]]}
        case Pruning():
            return {"kind": "prune", "pages": [(path, "") for path in happening]}
    return {"kind": "reset"}


def parsed(event: Event) -> Happening | None:
    """Read a line. One that a person or a fault has bent out of shape counts for nothing."""
    try:
        pages = [(_text(path), _text(mark)) for path, mark in event.get("pages", ())]
        match event["kind"]:
            case "lesson":
                episode = _text(event["episode"]) if "episode" in event else None
                verdicts = [_verdict(*fields) for fields in event["verdicts"]]
                return Lesson(_text(event["question"]), verdicts, dict(pages), episode)
            case "move":
                return Move(*pages[0], *pages[1])
            case "prune":
                return Pruning(pages[0][0], pages[1][0])
            case "reset":
                return Reset()
    except (LookupError, TypeError, ValueError):
        pass
    return None


def _verdict(path: Any, reward: Any, route: Any, after: Any) -> Verdict:
    if not -1 <= reward <= 1:
        raise ValueError(reward)
    return Verdict(_text(path), reward, list(map(_text, route)), _text(after))


def _text(value: Any) -> str:
    """Fail on anything but a text that can be stored."""
    return str.encode(value).decode()
