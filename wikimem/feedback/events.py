"""The events of the journal's feedback stream, and the keys under which questions are matched.

Each event holds all that is needed to replay it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from wikimem.retrieve.bm25 import MAX_TERMS
from wikimem.store.journal import Event
from wikimem.text.folding import fold, fold_width
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import topic_terms, word_spans

_FILLER_WORDS = frozenset({"the", "please"})
_FILLER_ENDS = re.compile(r"^请问|[吗呢呀啊]$")
_SIGNS = re.compile(r"[<>=+%$€£¥≠≤≥]|(?<!\w)-(?=\d)")
"""The punctuation that can change a question's meaning, and so is kept."""


class PageReward(NamedTuple):
    """How far a page helped, from -1 to 1."""

    path: str
    reward: float
    route: Sequence[str] = ()
    """The pages that led to it, if it was among the results."""
    after: str = ""
    """The page that the episode's previous question found."""


@dataclass(frozen=True, slots=True)
class QuestionFeedback:
    """Feedback on one question. Within an episode it replaces earlier feedback, else it adds."""

    question: str
    verdicts: Sequence[PageReward]
    marks: Mapping[str, str]
    """The mark of each page that is named, by which it is recognised if it moves."""
    episode: str | None = None


class Move(NamedTuple):
    """A page has a new path, or has changed so much that it needs a new mark."""

    old_path: str
    old_mark: str
    path: str
    mark: str


class Pruning(NamedTuple):
    """The learned edge between two pages is dropped, in both directions."""

    one: str
    other: str


class Reset(NamedTuple):
    """All earlier feedback is dropped."""


FeedbackEvent = QuestionFeedback | Move | Pruning | Reset


def to_journal(event: FeedbackEvent) -> Event:
    """Convert an event to the fields of a journal line."""
    match event:
        case QuestionFeedback(question, verdicts, marks, episode):
            named = {} if episode is None else {"episode": episode}
            fields = {"verdicts": verdicts, "pages": list(marks.items())}
            return {"kind": "lesson", "question": question, **named, **fields}
        case Move():
            return {"kind": "move", "pages": [event[:2], event[2:]]}
        case Pruning():
            return {"kind": "prune", "pages": [(path, "") for path in event]}
    return {"kind": "reset"}


def from_journal(event: Event) -> FeedbackEvent | None:
    """Convert a journal line to an event. Give None for one that is malformed."""
    try:
        pages = [
            (_checked_text(path), _checked_text(mark)) for path, mark in event.get("pages", ())
        ]
        match event["kind"]:
            case "lesson":
                episode = _checked_text(event["episode"]) if "episode" in event else None
                verdicts = [_parse_verdict(*fields) for fields in event["verdicts"]]
                return QuestionFeedback(
                    _checked_text(event["question"]), verdicts, dict(pages), episode
                )
            case "move":
                return Move(*pages[0], *pages[1])
            case "prune":
                return Pruning(pages[0][0], pages[1][0])
            case "reset":
                return Reset()
    except (LookupError, TypeError, ValueError):
        pass
    return None


def _parse_verdict(path: Any, reward: Any, route: Any, after: Any) -> PageReward:
    if not -1 <= reward <= 1:
        raise ValueError(reward)
    return PageReward(
        _checked_text(path), reward, list(map(_checked_text, route)), _checked_text(after)
    )


def _checked_text(value: Any) -> str:
    """Raise on anything but a string that UTF-8 can encode."""
    return str.encode(value).decode()


def question_key(question: str) -> int:
    """Hash a question so that case, spacing, punctuation and filler words make no difference."""
    text = fold(question)
    spans = sorted([*word_spans(text), *(sign.span() for sign in _SIGNS.finditer(text))])
    words = [text[start:end] for start, end in spans]
    kept = [word for word in words if word not in _FILLER_WORDS] or words
    joined = "".join(word if is_unspaced(word) else f" {word} " for word in kept)
    return text_key(_FILLER_ENDS.sub("", joined) or text)


def term_keys(question: str) -> list[int]:
    """Hash the terms by which similar questions are found."""
    return list(map(text_key, topic_terms(fold_width(question))[:MAX_TERMS]))


def text_key(text: str) -> int:
    """Hash a text to six bytes, and never to 0."""
    return (xxh3_64_intdigest(text.encode(errors="replace")) >> 17) + 1
