"""Rewrites a question: repairs its spelling, and gives a follow-up the context that it lacks.

Each of the two models is loaded only for a question that may need it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import dropwhile, islice

from wikimem.index.encoders import Encoders
from wikimem.retrieve.answerability import FOUND, Answerability
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import MAX_QUESTION_CHARS, Question
from wikimem.retrieve.spelling import repaired
from wikimem.store.journal import Event, Journal
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_width

PAUSE = timedelta(minutes=10)
"""After this long, a question starts a new line of thought."""

_LOOKED_AT = 20
"""The latest questions of the journal, of any episode."""

Encode = Callable[[str], Question]


@dataclass(frozen=True, slots=True)
class Turn:
    """An earlier question, without the context that it got."""

    text: str
    pages: Sequence[str] = ()
    """The paths that it found, the best first."""


def rewritten(
    encoders: Encoders, index: Snapshot, typed: str, earlier: Sequence[Turn], encode: Encode
) -> tuple[str, Question]:
    """Give the wording to search for, and the question that it makes.

    A repair is kept only if the vault answers the question with it, and better than without it.
    """

    def is_word(word: str) -> bool:
        """Take the encoder's vocabulary for a dictionary."""
        encodings = (encoders.encode_question(index.header, form) for form in (word, word.title()))
        return any(encoding is not None and len(encoding.spans) == 1 for encoding in encodings)

    if not (index.passage_count and typed.strip()):
        return typed, encode(typed)
    encode = cache(encode)
    mended = repaired(index, typed, is_word)[:MAX_QUESTION_CHARS]
    if earlier:
        from wikimem.retrieve.follow_ups import in_context, is_follow_up

        if is_follow_up(index, encode(mended), earlier):
            plain, repair = (in_context(index, text, earlier, encode) for text in (typed, mended))
            return repair if mended != typed and _helps(index, plain[1], repair[1]) else plain
    text = mended if mended != typed and _helps(index, encode(typed), encode(mended)) else typed
    return text, encode(text)


def respelt(encoders: Encoders, index: Snapshot, typed: str) -> str:
    """Give the wording that is searched for when nothing was asked before."""

    def encode(text: str) -> Question:
        text = fold_width(text)
        return Question.of(text, encoders.encode_question(index.header, text))

    return rewritten(encoders, index, typed, (), encode)[0]


def _helps(index: Snapshot, typed: Question, mended: Question) -> bool:
    """Compare the two chances. By itself, that of a typo is often high, from its word pieces."""
    chance = Answerability()
    before, after = (chance(Matches(index, question)) for question in (typed, mended))
    return after >= FOUND and after > before


def conversation(journal: Journal, typed: str, episode: str | None) -> list[Turn]:
    """List the last question that stood by itself and its follow-ups, if the last is recent.

    A question that is asked again does not follow itself.
    """
    since = (datetime.now(UTC) - PAUSE).isoformat()
    latest = islice(journal.latest("asks"), _LOOKED_AT)
    ours = (event for event in latest if event.get("episode") == episode)
    turns: list[Turn] = []
    for event in dropwhile(lambda event: event.get("question") == typed, ours):
        if not turns and event["at"] <= since:
            break
        # A repair keeps the number of words, and context comes after them.
        asked = str(event.get("question", "")).split()
        searched = str(event.get("rewritten") or "").split() or asked
        if asked:
            turns.append(Turn(" ".join(searched[: len(asked)]), _pages(event)))
            if len(searched) <= len(asked):
                break
    return turns[::-1]


def _pages(event: Event) -> list[str]:
    routes = event.get("routes")
    routes = routes if isinstance(routes, list) else []
    return [str(route[-1]) for route in routes if route and isinstance(route, list)]
