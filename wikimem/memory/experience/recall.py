"""`experience recall`: the insights and deciding steps of the nearest tasks, within a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wikimem.errors import WikimemError
from wikimem.memory.experience.episodes import (
    StoredAttempt,
    Task,
    deciding,
    insights_of,
    nearest_tasks,
)
from wikimem.memory.pages import PageTransaction
from wikimem.memory.store import MemoryStore
from wikimem.reports import Episode, EpisodeStep, Experience, Insight
from wikimem.retrieve.question import check_length
from wikimem.store.snapshot import Snapshot
from wikimem.text.sentences import cut
from wikimem.text.words import terms

_STEPS_AN_EPISODE = 6
_STEP_CHARACTERS, _TASK_CHARACTERS = 400, 300
_SHORTEST = 40
"""A text that would have to be cut shorter than this is left out."""


@dataclass(frozen=True, slots=True)
class RankedEpisode:
    """An episode, and the places of its steps from the most deciding down."""

    episode: StoredAttempt
    steps: Sequence[int]


def fit(insights: Sequence[Insight], offers: Sequence[RankedEpisode], budget: int) -> Experience:
    """Fill a budget, the most useful first. No episode is shown unless those before it are."""
    block = _Block(offers, budget)
    block.open(0)
    block.add_insights(insights[:1], may_cut=True)
    block.add_steps(0, 3)
    block.open(1)
    block.add_steps(1, 2)
    block.add_insights(insights[1:], may_cut=False)
    for place in range(2, len(offers)):
        block.open(place)
        block.add_steps(place, 2)
    for count in range(3, _STEPS_AN_EPISODE + 1):
        for place in range(len(offers)):
            block.add_steps(place, count)
    return block.shown


class _Block:
    def __init__(self, offers: Sequence[RankedEpisode], budget: int) -> None:
        self._offers, self._budget = offers, budget
        self._steps: list[dict[int, EpisodeStep]] = []
        self.shown = Experience()

    def open(self, place: int) -> None:
        if place != len(self._steps) or place >= len(self._offers):
            return
        stored = self._offers[place].episode
        # Any later episode is worth its heading only with room for a step.
        room = self._room("\nSucceeded: \n") - (2 * _SHORTEST if place else 0)
        task = stored.attempt.task
        if room >= min(len(task), _SHORTEST if place == 0 else _TASK_CHARACTERS):
            shown = cut(task, min(room, _TASK_CHARACTERS))
            episode = Episode(shown, stored.attempt.success, stored.path, ())
            self.shown = replace(self.shown, episodes=(*self.shown.episodes, episode))
            self._steps.append({})

    def add_insights(self, insights: Sequence[Insight], may_cut: bool) -> None:
        for insight in insights:
            room = self._room("Insight: \n\n")
            if room >= (min(len(insight.text), _SHORTEST) if may_cut else len(insight.text)):
                shown = replace(insight, text=cut(insight.text, room))
                self.shown = replace(self.shown, insights=(*self.shown.insights, shown))

    def add_steps(self, place: int, count: int) -> None:
        if place >= len(self._steps):
            return
        offer, steps = self._offers[place], self._steps[place]
        wanted = [at for at in offer.steps[:count] if at not in steps]
        for done, at in enumerate(wanted):
            act = offer.episode.attempt.steps[at]
            room = self._room(f"- {act.role}: \n")
            share = min(max(room // (len(wanted) - done), min(room, _SHORTEST)), _STEP_CHARACTERS)
            if share >= min(len(act.text), _SHORTEST):
                steps[at] = EpisodeStep(act.role, cut(act.text, share))
                episodes = list(self.shown.episodes)
                episodes[place] = replace(
                    episodes[place], steps=tuple(map(steps.__getitem__, sorted(steps)))
                )
                self.shown = replace(self.shown, episodes=tuple(episodes))

    def _room(self, frame: str) -> int:
        return self._budget - len(str(self.shown)) - len(frame)


MOST_EPISODES, MOST_INSIGHTS = 5, 5

_FOR_THE_ROLE = 2
"""An insight that names the role counts this many times."""


def recall(shelf: MemoryStore, task: str, role: str | None, budget: int) -> Experience:
    """Gather what bears on a task. As text, it has at most `budget` characters."""
    check_length(task)
    if budget < 1 or not task.strip():
        raise WikimemError("Give a task, and a budget of 1 or more characters.")

    def gather(index: Snapshot) -> Experience:
        pages = shelf.look()
        tasks = nearest_tasks(shelf.engine, index, pages, task)
        insights = _insights(index, pages, tasks, role)
        wanted = " ".join([task, *(insight.text for insight in insights[:1])])
        offers = [
            RankedEpisode(each, deciding(each.attempt, wanted, role)) for each in _episodes(tasks)
        ]
        return fit(insights, offers, budget)

    return shelf.engine.read(gather, refresh=True)


def _episodes(tasks: Sequence[Task]) -> list[StoredAttempt]:
    """Take each task's best attempt. After a near task's success comes what to avoid."""
    chosen: list[StoredAttempt] = []
    for task in tasks:
        best, *others = task.attempts
        unlike = [each for each in others if each.attempt.success != best.attempt.success]
        chosen += [best, *(unlike or others)[: bool(task.likeness)]]
    return chosen[:MOST_EPISODES]


def _insights(
    index: Snapshot, pages: PageTransaction, tasks: Sequence[Task], role: str | None
) -> list[Insight]:
    """Order insights by the nearest task behind them, then by how many episodes support them."""
    nearest: dict[Insight, int] = {}
    support: Counter[Insight] = Counter()
    role_terms = set(terms(role or ""))
    for rank, task in enumerate(tasks[:MOST_EPISODES]):
        for episode in task.attempts:
            for path, entry in insights_of(index, pages, episode):
                nearest.setdefault(insight := Insight(entry.text, path), rank)
                is_for_role = role_terms and role_terms <= set(terms(entry.text))
                # What led to a success has been put to the test.
                support[insight] += (_FOR_THE_ROLE if is_for_role else 1) * (
                    1 + episode.attempt.success
                )
    return sorted(nearest, key=lambda each: (nearest[each], -support[each]))[:MOST_INSIGHTS]
