"""Finds, in the journal, the questions that feedback speaks of."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from wikimem.errors import WikimemError
from wikimem.store.journal import Event, Journal
from wikimem.store.snapshot import Snapshot

_ID = re.compile(r"[0-9a-f]{8}")


@dataclass(frozen=True, slots=True)
class Asked:
    """A question as it was searched for, and the paths along the route to each result."""

    text: str
    routes: Sequence[Sequence[str]]

    def routes_in(self, index: Snapshot) -> list[Sequence[str]]:
        """Give the routes whose pages are all still where they were."""
        return [r for r in self.routes if r and len(index.page_ids(r)) == len(r)]


def last_asked(journal: Journal, ask_id: str) -> Asked | None:
    """Give the last time that a question was asked."""
    events = journal.latest("asks", ask_id) if _ID.fullmatch(ask_id) else ()
    return next(_readable(event for event in events if event.get("id") == ask_id), None)


def asked_in(journal: Journal, episode: str) -> list[Asked]:
    """List an episode's questions in order. One that was repeated counts once, the last time."""
    written = episode.encode(errors="replace").decode()
    events = journal.latest("asks", json.dumps(written, ensure_ascii=False))
    latest: dict[str, Asked] = {}
    for asked in _readable(event for event in events if event.get("episode") == written):
        latest.setdefault(asked.text, asked)
    if not latest:
        raise WikimemError(
            f"No question was asked in the episode {episode[:80]!r}. "
            "Check the name, or ask with --episode first."
        )
    return list(latest.values())[::-1]


def _readable(events: Iterable[Event]) -> Iterator[Asked]:
    for event in events:
        with suppress(KeyError, TypeError):
            routes = [list(map(str, route)) for route in event["routes"]]
            yield Asked(str(event.get("rewritten") or event["question"]), routes)
