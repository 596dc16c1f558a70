"""Checks feedback, episode rewards, resets and prunings, and writes them to the journal."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.feedback.digest import current_digest
from wikimem.feedback.edge_weights import TRACE_DECAY, weight
from wikimem.feedback.events import (
    FeedbackEvent,
    PageReward,
    Pruning,
    QuestionFeedback,
    Reset,
    to_journal,
)
from wikimem.feedback.page_identity import PageIdentifier
from wikimem.memory.retention import record_recalls
from wikimem.memory.store import MemoryStore
from wikimem.reports import Feedback
from wikimem.retrieve.question import check_length
from wikimem.retrieve.rewrite import respelt
from wikimem.store.entries import passages_by_id
from wikimem.store.feedback_db import UNIT, EdgeEvidence, Uses
from wikimem.store.journal import Event, Journal, question_id
from wikimem.store.snapshot import Snapshot

_QUESTION_ID = re.compile(r"[0-9a-f]{8}")

_MAX_PAGES = 100
"""The most pages that one piece of feedback may name."""

_REWARDED_RESULTS = 3
"""An episode's reward goes to this many results of each question, less to each next one."""

_MIN_TRACE = 0.25
"""Even the first question of a long episode had a part in how it ended."""

_MIN_IDLE_DAYS = 30
"""No edge is pruned sooner after the last feedback that touched it."""

_HALF_LIFE_DAYS = 90
"""An idle edge's half-life, for each time that feedback touched it."""

_WEAK_WEIGHT = 0.2
"""An edge whose decayed weight is below this may be pruned."""


@dataclass(frozen=True, slots=True)
class _PastQuestion:
    """A question as it was searched for, and the paths along the route to each result."""

    text: str
    routes: Sequence[Sequence[str]]

    def routes_in(self, index: Snapshot) -> list[Sequence[str]]:
        """Give the routes whose pages are all still where they were."""
        return [r for r in self.routes if r and len(index.page_ids(r)) == len(r)]


def record_feedback(
    store: MemoryStore,
    ask_id: str | None,
    question: str | None,
    good: Iterable[str],
    bad: Iterable[str],
) -> Feedback:
    """Record which pages, facts or turns helped with a question, and which did not."""
    engine, names = store.engine, [[s] if isinstance(s, str) else list(s) for s in (good, bad)]
    if not 0 < sum(map(len, names)) <= _MAX_PAGES:
        raise WikimemError(f"Name from 1 to {_MAX_PAGES} pages as good or bad.")
    asked = _find_question(engine, ask_id, question)
    given = [name.strip().removeprefix("^") for side in names for name in side]
    ids = engine.read(lambda index: passages_by_id(index, given), refresh=False).keys() - {""}
    liked, disliked = ([n for n in side if n.strip().removeprefix("^") in ids] for side in names)
    names = [[name for name in side if name not in liked + disliked] for side in names]
    if doubled := [name for name in liked if name in disliked]:
        raise WikimemError(f"“{doubled[0]}” is given as both good and bad. Choose one.")

    def resolve(index: Snapshot) -> QuestionFeedback:
        helped, failed = ([_page_path(engine, index, name) for name in side] for side in names)
        if both := [path for path in helped if path in failed]:
            raise WikimemError(f"“{both[0]}” is given as both good and bad. Choose one.")
        rewards = dict.fromkeys(helped, 1) | dict.fromkeys(failed, -1)
        routes = {route[-1]: route[:-1] for route in asked.routes_in(index)}
        verdicts = [PageReward(path, r, routes.get(path, ())) for path, r in rewards.items()]
        text = asked.text if question is None else respelt(engine.encoders, index, question)
        return _with_marks(index, text, verdicts)

    try:
        feedback = engine.read(resolve, refresh=False)
    except WikimemError:
        # Looking for changed notes costs more than all the rest, so only a failure does it.
        feedback = engine.read(resolve, refresh=True)
    if feedback.verdicts:
        _append(store, [feedback])
    _judge_entries(store, asked.text, dict.fromkeys(liked, 1) | dict.fromkeys(disliked, -1))
    report = _report("judged", [feedback])
    return replace(report, good=(*report.good, *liked), bad=(*report.bad, *disliked))


def _judge_entries(store: MemoryStore, question: str, rewards: Mapping[str, int]) -> None:
    """Record verdicts on single facts or turns. One that helped counts as recalled."""
    by_id = {name.strip().removeprefix("^"): reward for name, reward in rewards.items()}
    if events := [{"question": question, "id": n, "reward": r} for n, r in by_id.items()]:
        with store.locked():
            store.engine.journal.append("verdicts", events, durable=True)
    if helped := [name for name, reward in by_id.items() if reward > 0]:
        record_recalls(store.engine, helped)


def reward_episode(store: MemoryStore, episode: str, reward: float) -> Feedback:
    """Spread a reward back over an episode's questions, replacing any earlier reward."""
    if isinstance(reward, bool) or not (isinstance(reward, int | float) and -1 <= reward <= 1):
        raise WikimemError(f"The reward {reward!r} is out of range. Give a number from -1 to 1.")
    steps = _episode_questions(store.engine.journal, episode)

    def spread(index: Snapshot) -> list[QuestionFeedback]:
        found, after = [], ""
        for place, asked in enumerate(steps, 1):
            trace = max(TRACE_DECAY ** (len(steps) - place), _MIN_TRACE)
            verdicts = [
                PageReward(route[-1], round(reward * trace / rank, 3), route[:-1])
                for rank, route in enumerate(asked.routes_in(index)[:_REWARDED_RESULTS], 1)
            ]
            if verdicts and verdicts[0].path != after:
                verdicts[0], after = verdicts[0]._replace(after=after), verdicts[0].path
            found.append(_with_marks(index, asked.text, verdicts, episode))
        return found

    _append(store, feedback := store.engine.read(spread, refresh=True))
    return _report("rewarded", feedback)


def reset(store: MemoryStore) -> Feedback:
    """Drop all that was learned. The journal keeps the lines, and one more that voids them."""
    engine = store.engine
    if engine.journal.sizes("verdicts"):
        with store.locked():
            engine.journal.rewrite("verdicts", lambda _: None)
    if not engine.journal.sizes("feedback"):
        return Feedback("reset", 0)
    count = engine.read(lambda index: current_digest(engine, index).question_count(), refresh=True)
    _append(store, [Reset()])
    return Feedback("reset", count)


def prune(store: MemoryStore, now: datetime, dry_run: bool) -> list[tuple[str, str]]:
    """Drop and list the pairs of pages whose edge is weak both ways at the local time `now`."""
    engine = store.engine
    if not engine.journal.sizes("feedback"):
        return []

    def weak_pairs(index: Snapshot) -> list[tuple[str, str]]:
        weak: dict[tuple[str, str], bool] = {}
        digest = current_digest(engine, index, save=not dry_run)
        for one, other, touched, edge, uses in digest.every_edge():
            pair = min(one, other), max(one, other)
            weak[pair] = weak.get(pair, True) and _is_weak(edge, uses, _days_since(touched, now))
        return sorted(pair for pair, is_weak in weak.items() if is_weak)

    if (pairs := engine.read(weak_pairs, refresh=False)) and not dry_run:
        _append(store, [Pruning(*pair) for pair in pairs])
    return pairs


def _find_question(engine: Engine, ask_id: str | None, question: str | None) -> _PastQuestion:
    """Look up the question that the caller named, by its id or by its text."""
    if ask_id is not None and question is None:
        if (asked := _last_asked(engine.journal, ask_id.strip().lower())) is None:
            raise WikimemError(
                f"No question with the id {ask_id[:40]!r} was asked in this vault.\n"
                "Take the id from `ask --json`, or give the question itself with --question."
            )
        return asked
    if ask_id is not None or question is None or not question.strip():
        raise WikimemError("Give either the id of an answer, or the text of its question.")
    check_length(question)
    return _last_asked(engine.journal, question_id(question)) or _PastQuestion(question, ())


def _last_asked(journal: Journal, ask_id: str) -> _PastQuestion | None:
    """Give a question as it was last asked."""
    events = journal.latest("asks", ask_id) if _QUESTION_ID.fullmatch(ask_id) else ()
    return next(_parse_questions(event for event in events if event.get("id") == ask_id), None)


def _episode_questions(journal: Journal, episode: str) -> list[_PastQuestion]:
    """List an episode's questions in order. One that was repeated counts once, the last time."""
    written = episode.encode(errors="replace").decode()
    events = journal.latest("asks", json.dumps(written, ensure_ascii=False))
    latest: dict[str, _PastQuestion] = {}
    for asked in _parse_questions(event for event in events if event.get("episode") == written):
        latest.setdefault(asked.text, asked)
    if not latest:
        raise WikimemError(
            f"No question was asked in the episode {episode[:80]!r}. "
            "Check the name, or ask with --episode first."
        )
    return list(latest.values())[::-1]


def _parse_questions(events: Iterable[Event]) -> Iterator[_PastQuestion]:
    for event in events:
        with suppress(KeyError, TypeError):
            routes = [list(map(str, route)) for route in event["routes"]]
            yield _PastQuestion(str(event.get("rewritten") or event["question"]), routes)


def _page_path(engine: Engine, index: Snapshot, name: str) -> str:
    if not (engine.root / (path := find_page(index, name))).is_file():
        raise WikimemError(f"“{path}” is no longer there. Give the page's path as it is now.")
    return path


def _with_marks(
    index: Snapshot, question: str, verdicts: Sequence[PageReward], episode: str | None = None
) -> QuestionFeedback:
    """Build the event, with a mark for each page that the verdicts name."""
    named = (path for v in verdicts for path in (v.path, *v.route, v.after) if path)
    identifier = PageIdentifier(index)
    return QuestionFeedback(
        question, verdicts, {path: identifier.mark(path) for path in named}, episode
    )


def _append(store: MemoryStore, events: Iterable[FeedbackEvent]) -> None:
    """Write events to the journal. Then update the digest, so that the next question need not."""
    with store.batch(), store.locked():
        store.engine.journal.append("feedback", map(to_journal, events), durable=True)
        store.defer(_update_digest)


def _update_digest(engine: Engine) -> None:
    engine.read(lambda index: current_digest(engine, index), refresh=False)


def _report(
    action: Literal["judged", "rewarded"], feedback: Sequence[QuestionFeedback]
) -> Feedback:
    rewards = {verdict.path: verdict.reward for each in feedback for verdict in each.verdicts}
    good = tuple(path for path, reward in rewards.items() if reward > 0)
    bad = tuple(path for path, reward in rewards.items() if reward < 0)
    return Feedback(action, len(feedback), good, bad)


def _is_weak(edge: EdgeEvidence, uses: Uses, idle_days: float) -> bool:
    half_life = _HALF_LIFE_DAYS * max((edge.together + edge.trace) / UNIT, 1)
    left = abs(weight(edge, uses)) * 0.5 ** (idle_days / half_life)
    return idle_days >= _MIN_IDLE_DAYS and left < _WEAK_WEIGHT


def _days_since(since: str, now: datetime) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        return (now.astimezone(UTC) - datetime.fromisoformat(since)).days
    return 0
