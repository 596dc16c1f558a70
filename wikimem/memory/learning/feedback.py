"""Takes feedback: checks all of it, and then writes it to the journal in one go."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.naming import find_page
from wikimem.memory import asking
from wikimem.memory.learning.asked import Asked, asked_in, last_asked
from wikimem.memory.learning.credit import TRACE_DECAY
from wikimem.memory.learning.digest import current_digest
from wikimem.memory.learning.events import Happening, Lesson, Reset, Verdict, spelt
from wikimem.memory.learning.recognition import Recogniser
from wikimem.memory.shelf import Shelf
from wikimem.retrieve.question import check_length
from wikimem.store.snapshot import Snapshot

MAX_PAGES = 100
"""In one piece of feedback."""

_REWARDED = 3
"""An episode's reward goes to this many results of each question, less to each next one."""

_LEAST_TRACE = 0.25
"""Even the first question of a long episode had a part in how it ended."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """What was taken in."""

    action: Literal["judged", "rewarded", "reset"]
    questions: int
    """How many it bears on."""
    good: tuple[str, ...] = ()
    """Paths."""
    bad: tuple[str, ...] = ()


def judge(
    shelf: Shelf, ask_id: str | None, question: str | None, good: Iterable[str], bad: Iterable[str]
) -> Feedback:
    """Record which pages helped with a question, and which did not."""
    engine, names = shelf.engine, [[s] if isinstance(s, str) else list(s) for s in (good, bad)]
    if not 0 < sum(map(len, names)) <= MAX_PAGES:
        raise WikimemError(f"Name from 1 to {MAX_PAGES} pages as good or bad.")
    asked = _meant(engine, ask_id, question)

    def lesson(index: Snapshot) -> Lesson:
        helped, failed = ([_page(engine, index, name) for name in side] for side in names)
        if both := [path for path in helped if path in failed]:
            raise WikimemError(f"“{both[0]}” is given as both good and bad. Choose one.")
        rewards = dict.fromkeys(helped, 1) | dict.fromkeys(failed, -1)
        routes = {route[-1]: route[:-1] for route in asked.routes_in(index)}
        verdicts = [Verdict(path, r, routes.get(path, ())) for path, r in rewards.items()]
        text = asked.text if question is None else asking.respelt(engine, index, question)
        return _marked(index, text, verdicts)

    try:
        learned = engine.read(lesson, refresh=False)
    except WikimemError:
        # Looking for changed notes costs more than all the rest, so it waits for a reason.
        learned = engine.read(lesson, refresh=True)
    write(shelf, [learned])
    return _taken("judged", [learned])


def reward_episode(shelf: Shelf, episode: str, reward: float) -> Feedback:
    """Send a reward back through an episode's questions, in place of any that it had."""
    if isinstance(reward, bool) or not (isinstance(reward, int | float) and -1 <= reward <= 1):
        raise WikimemError(f"The reward {reward!r} is out of range. Give a number from -1 to 1.")
    steps = asked_in(shelf.engine.journal, episode)

    def lessons(index: Snapshot) -> list[Lesson]:
        found, after = [], ""
        for place, asked in enumerate(steps, 1):
            trace = max(TRACE_DECAY ** (len(steps) - place), _LEAST_TRACE)
            verdicts = [
                Verdict(route[-1], round(reward * trace / rank, 3), route[:-1])
                for rank, route in enumerate(asked.routes_in(index)[:_REWARDED], 1)
            ]
            if verdicts and verdicts[0].path != after:
                verdicts[0], after = verdicts[0]._replace(after=after), verdicts[0].path
            found.append(_marked(index, asked.text, verdicts, episode))
        return found

    write(shelf, learned := shelf.engine.read(lessons, refresh=True))
    return _taken("rewarded", learned)


def reset(shelf: Shelf) -> Feedback:
    """Drop all that was learned. The journal keeps the lines, and one more that voids them."""
    engine = shelf.engine
    if not engine.journal.sizes("feedback"):
        return Feedback("reset", 0)
    count = engine.read(lambda index: current_digest(engine, index).question_count(), refresh=True)
    write(shelf, [Reset()])
    return Feedback("reset", count)


def write(shelf: Shelf, happenings: Iterable[Happening]) -> None:
    """Put events on the disk. Then renew the digest, so that the next question need not."""
    with shelf.batch(), shelf.locked():
        shelf.engine.journal.append("feedback", map(spelt, happenings), durable=True)
        shelf.defer(_renew)


def _renew(engine: Engine) -> None:
    engine.read(lambda index: current_digest(engine, index), refresh=False)


def _meant(engine: Engine, ask_id: str | None, question: str | None) -> Asked:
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
    return last_asked(engine.journal, asking.ask_id(question)) or Asked(question, ())


def _page(engine: Engine, index: Snapshot, name: str) -> str:
    if not (engine.root / (path := find_page(index, name))).is_file():
        raise WikimemError(f"“{path}” is no longer there. Give the page's path as it is now.")
    return path


def _marked(
    index: Snapshot, question: str, verdicts: Sequence[Verdict], episode: str | None = None
) -> Lesson:
    named = (path for v in verdicts for path in (v.path, *v.route, v.after) if path)
    recogniser = Recogniser(index)
    return Lesson(question, verdicts, {path: recogniser.mark(path) for path in named}, episode)


def _taken(action: Literal["judged", "rewarded"], lessons: Sequence[Lesson]) -> Feedback:
    rewards = {verdict.path: verdict.reward for lesson in lessons for verdict in lesson.verdicts}
    good = tuple(path for path, reward in rewards.items() if reward > 0)
    bad = tuple(path for path, reward in rewards.items() if reward < 0)
    return Feedback(action, len(lessons), good, bad)
