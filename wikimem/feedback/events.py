"""The lines of the journal's feedback stream. Each holds all that is needed to replay it."""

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

_IDLE_WORDS = frozenset({"the", "please"})
_IDLE_ENDS = re.compile(r"^请问|[吗呢呀啊]$")
_SIGNS = re.compile(r"[<>=+%$€£¥≠≤≥]|(?<!\w)-(?=\d)")
"""The punctuation that can make another question of the same words."""


def question_key(question: str) -> int:
    """Give one number to all spellings of a question: any case, spacing or punctuation."""
    text = fold(question)
    spans = sorted([*word_spans(text), *(sign.span() for sign in _SIGNS.finditer(text))])
    words = [text[start:end] for start, end in spans]
    telling = [word for word in words if word not in _IDLE_WORDS] or words
    joined = "".join(word if is_unspaced(word) else f" {word} " for word in telling)
    return hashed(_IDLE_ENDS.sub("", joined) or text)


def term_keys(question: str) -> list[int]:
    """Number the terms by which a question is like others."""
    return list(map(hashed, topic_terms(fold_width(question))[:MAX_TERMS]))


def hashed(text: str) -> int:
    """Hash a text to six bytes, and never to 0."""
    return (xxh3_64_intdigest(text.encode(errors="replace")) >> 17) + 1


class PageReward(NamedTuple):
    """How far a page helped, from -1 to 1."""

    path: str
    reward: float
    route: Sequence[str] = ()
    """The pages that led to it, if it was among the results."""
    after: str = ""
    """The page that the episode's question before had found."""


@dataclass(frozen=True, slots=True)
class QuestionFeedback:
    """Feedback on one question. That of an episode replaces the last, and any other adds to it."""

    question: str
    verdicts: Sequence[PageReward]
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


FeedbackEvent = QuestionFeedback | Move | Pruning | Reset


def spelt(happening: FeedbackEvent) -> Event:
    """Give the fields of a line."""
    match happening:
        case QuestionFeedback(question, verdicts, marks, episode):
            named = {} if episode is None else {"episode": episode}
            said = {"verdicts": verdicts, "pages": list(marks.items())}
            return {"kind": "lesson", "question": question, **named, **said}
        case Move():
            return {"kind": "move", "pages": [happening[:2], happening[2:]]}
        case Pruning():
            return {"kind": "prune", "pages": [(path, "") for path in happening]}
    return {"kind": "reset"}


def parsed(event: Event) -> FeedbackEvent | None:
    """Read a line. One that a person or a fault has bent out of shape counts for nothing."""
    try:
        pages = [(_text(path), _text(mark)) for path, mark in event.get("pages", ())]
        match event["kind"]:
            case "lesson":
                episode = _text(event["episode"]) if "episode" in event else None
                verdicts = [_verdict(*fields) for fields in event["verdicts"]]
                return QuestionFeedback(_text(event["question"]), verdicts, dict(pages), episode)
            case "move":
                return Move(*pages[0], *pages[1])
            case "prune":
                return Pruning(pages[0][0], pages[1][0])
            case "reset":
                return Reset()
    except (LookupError, TypeError, ValueError):
        pass
    return None


def _verdict(path: Any, reward: Any, route: Any, after: Any) -> PageReward:
    if not -1 <= reward <= 1:
        raise ValueError(reward)
    return PageReward(_text(path), reward, list(map(_text, route)), _text(after))


def _text(value: Any) -> str:
    """Fail on anything but a text that can be stored."""
    return str.encode(value).decode()
