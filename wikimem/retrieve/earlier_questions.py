"""Reads from the journal the conversation that a question may continue."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import dropwhile, islice

from wikimem.store.journal import Event, Journal

PAUSE = timedelta(minutes=10)
"""After this long, a question starts a new line of thought."""

_LOOKED_AT = 20
"""The latest questions of the journal, of any episode."""


@dataclass(frozen=True, slots=True)
class Turn:
    """An earlier question, without the context that it got."""

    text: str
    pages: Sequence[str] = ()
    """The paths that it found, the best first."""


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
