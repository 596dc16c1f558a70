"""Checks feedback, rewards and prunings, and writes them to the journal."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.feedback.digest import current_digest
from wikimem.feedback.events import (
    FeedbackEvent,
    PageReward,
    Pruning,
    QuestionFeedback,
    Reset,
    spelt,
)
from wikimem.feedback.page_identity import PageIdentifier
from wikimem.feedback.replay import TRACE_DECAY, weight
from wikimem.memory.store import MemoryStore
from wikimem.reports import Feedback
from wikimem.retrieve.question import check_length
from wikimem.retrieve.rewrite import respelt
from wikimem.store.feedback_db import UNIT, EdgeEvidence, Uses
from wikimem.store.journal import Event, Journal, question_id
from wikimem.store.snapshot import Snapshot

_ID = re.compile(r"[0-9a-f]{8}")


@dataclass(frozen=True, slots=True)
class PastQuestion:
    """A question as it was searched for, and the paths along the route to each result."""

    text: str
    routes: Sequence[Sequence[str]]

    def routes_in(self, index: Snapshot) -> list[Sequence[str]]:
        """Give the routes whose pages are all still where they were."""
        return [r for r in self.routes if r and len(index.page_ids(r)) == len(r)]


def last_asked(journal: Journal, ask_id: str) -> PastQuestion | None:
    """Give the last time that a question was asked."""
    events = journal.latest("asks", ask_id) if _ID.fullmatch(ask_id) else ()
    return next(_readable(event for event in events if event.get("id") == ask_id), None)


def asked_in(journal: Journal, episode: str) -> list[PastQuestion]:
    """List an episode's questions in order. One that was repeated counts once, the last time."""
    written = episode.encode(errors="replace").decode()
    events = journal.latest("asks", json.dumps(written, ensure_ascii=False))
    latest: dict[str, PastQuestion] = {}
    for asked in _readable(event for event in events if event.get("episode") == written):
        latest.setdefault(asked.text, asked)
    if not latest:
        raise WikimemError(
            f"No question was asked in the episode {episode[:80]!r}. "
            "Check the name, or ask with --episode first."
        )
    return list(latest.values())[::-1]


def _readable(events: Iterable[Event]) -> Iterator[PastQuestion]:
    for event in events:
        with suppress(KeyError, TypeError):
            routes = [list(map(str, route)) for route in event["routes"]]
            yield PastQuestion(str(event.get("rewritten") or event["question"]), routes)


MAX_PAGES = 100
"""In one piece of feedback."""

_REWARDED = 3
"""An episode's reward goes to this many results of each question, less to each next one."""

_LEAST_TRACE = 0.25
"""Even the first question of a long episode had a part in how it ended."""


def record_feedback(
    shelf: MemoryStore,
    ask_id: str | None,
    question: str | None,
    good: Iterable[str],
    bad: Iterable[str],
) -> Feedback:
    """Record which pages helped with a question, and which did not."""
    engine, names = shelf.engine, [[s] if isinstance(s, str) else list(s) for s in (good, bad)]
    if not 0 < sum(map(len, names)) <= MAX_PAGES:
        raise WikimemError(f"Name from 1 to {MAX_PAGES} pages as good or bad.")
    asked = _meant(engine, ask_id, question)

    def lesson(index: Snapshot) -> QuestionFeedback:
        helped, failed = ([_page(engine, index, name) for name in side] for side in names)
        if both := [path for path in helped if path in failed]:
            raise WikimemError(f"“{both[0]}” is given as both good and bad. Choose one.")
        rewards = dict.fromkeys(helped, 1) | dict.fromkeys(failed, -1)
        routes = {route[-1]: route[:-1] for route in asked.routes_in(index)}
        verdicts = [PageReward(path, r, routes.get(path, ())) for path, r in rewards.items()]
        text = asked.text if question is None else respelt(engine.encoders, index, question)
        return _marked(index, text, verdicts)

    try:
        learned = engine.read(lesson, refresh=False)
    except WikimemError:
        # Looking for changed notes costs more than all the rest, so it waits for a reason.
        learned = engine.read(lesson, refresh=True)
    write(shelf, [learned])
    return _taken("judged", [learned])


def reward_episode(shelf: MemoryStore, episode: str, reward: float) -> Feedback:
    """Send a reward back through an episode's questions, in place of any that it had."""
    if isinstance(reward, bool) or not (isinstance(reward, int | float) and -1 <= reward <= 1):
        raise WikimemError(f"The reward {reward!r} is out of range. Give a number from -1 to 1.")
    steps = asked_in(shelf.engine.journal, episode)

    def lessons(index: Snapshot) -> list[QuestionFeedback]:
        found, after = [], ""
        for place, asked in enumerate(steps, 1):
            trace = max(TRACE_DECAY ** (len(steps) - place), _LEAST_TRACE)
            verdicts = [
                PageReward(route[-1], round(reward * trace / rank, 3), route[:-1])
                for rank, route in enumerate(asked.routes_in(index)[:_REWARDED], 1)
            ]
            if verdicts and verdicts[0].path != after:
                verdicts[0], after = verdicts[0]._replace(after=after), verdicts[0].path
            found.append(_marked(index, asked.text, verdicts, episode))
        return found

    write(shelf, learned := shelf.engine.read(lessons, refresh=True))
    return _taken("rewarded", learned)


def reset(shelf: MemoryStore) -> Feedback:
    """Drop all that was learned. The journal keeps the lines, and one more that voids them."""
    engine = shelf.engine
    if not engine.journal.sizes("feedback"):
        return Feedback("reset", 0)
    count = engine.read(lambda index: current_digest(engine, index).question_count(), refresh=True)
    write(shelf, [Reset()])
    return Feedback("reset", count)


def write(shelf: MemoryStore, happenings: Iterable[FeedbackEvent]) -> None:
    """Put events on the disk. Then renew the digest, so that the next question need not."""
    with shelf.batch(), shelf.locked():
        shelf.engine.journal.append("feedback", map(spelt, happenings), durable=True)
        shelf.defer(_renew)


def _renew(engine: Engine) -> None:
    engine.read(lambda index: current_digest(engine, index), refresh=False)


def _meant(engine: Engine, ask_id: str | None, question: str | None) -> PastQuestion:
    if ask_id is not None and question is None:
        if (asked := last_asked(engine.journal, ask_id.strip().lower())) is None:
            raise WikimemError(
                f"No question with the id {ask_id[:40]!r} was asked in this vault.\n"
                "Take the id from `ask --json`, or give the question itself with --question."
            )
        return asked
    if ask_id is not None or question is None or not question.strip():
        raise WikimemError("Give either the id of an answer, or the text of its question.")
    check_length(question)
    return last_asked(engine.journal, question_id(question)) or PastQuestion(question, ())


def _page(engine: Engine, index: Snapshot, name: str) -> str:
    if not (engine.root / (path := find_page(index, name))).is_file():
        raise WikimemError(f"“{path}” is no longer there. Give the page's path as it is now.")
    return path


def _marked(
    index: Snapshot, question: str, verdicts: Sequence[PageReward], episode: str | None = None
) -> QuestionFeedback:
    named = (path for v in verdicts for path in (v.path, *v.route, v.after) if path)
    recogniser = PageIdentifier(index)
    return QuestionFeedback(
        question, verdicts, {path: recogniser.mark(path) for path in named}, episode
    )


def _taken(action: Literal["judged", "rewarded"], lessons: Sequence[QuestionFeedback]) -> Feedback:
    rewards = {verdict.path: verdict.reward for lesson in lessons for verdict in lesson.verdicts}
    good = tuple(path for path, reward in rewards.items() if reward > 0)
    bad = tuple(path for path, reward in rewards.items() if reward < 0)
    return Feedback(action, len(lessons), good, bad)


COOLING_DAYS = 30
"""No edge is pruned sooner after the last feedback that touched it."""

_HALF_LIFE_DAYS = 90
"""For each time that feedback touched an edge."""

_WEAK = 0.2


def prune(shelf: MemoryStore, now: datetime, dry_run: bool) -> list[tuple[str, str]]:
    """List the pairs of pages whose edge is weak both ways at a local time, and drop it."""
    engine = shelf.engine
    if not engine.journal.sizes("feedback"):
        return []

    def weak_pairs(index: Snapshot) -> list[tuple[str, str]]:
        weak: dict[tuple[str, str], bool] = {}
        digest = current_digest(engine, index, save=not dry_run)
        for one, other, touched, edge, uses in digest.every_edge():
            pair = min(one, other), max(one, other)
            weak[pair] = weak.get(pair, True) and _is_weak(edge, uses, _days(touched, now))
        return sorted(pair for pair, is_weak in weak.items() if is_weak)

    if (pairs := engine.read(weak_pairs, refresh=False)) and not dry_run:
        write(shelf, [Pruning(*pair) for pair in pairs])
    return pairs


def _is_weak(edge: EdgeEvidence, uses: Uses, idle_days: float) -> bool:
    half_life = _HALF_LIFE_DAYS * max((edge.together + edge.trace) / UNIT, 1)
    left = abs(weight(edge, uses)) * 0.5 ** (idle_days / half_life)
    return idle_days >= COOLING_DAYS and left < _WEAK


def _days(since: str, now: datetime) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        return (now.astimezone(UTC) - datetime.fromisoformat(since)).days
    return 0
