"""`experience recall`: the insights and decisive steps of the nearest tasks, within a budget."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wikimem.errors import WikimemError
from wikimem.memory.experience.episodes import (
    StoredAttempt,
    Task,
    decisive_steps,
    insights_of,
    nearest_tasks,
)
from wikimem.memory.pages import PageTransaction
from wikimem.memory.store import MemoryStore
from wikimem.reports import Episode, EpisodeStep, Experience, Insight
from wikimem.retrieve.question import check_length
from wikimem.store.snapshot import Snapshot
from wikimem.text.sentences import truncate
from wikimem.text.words import terms

_STEPS_AN_EPISODE = 6
_STEP_CHARACTERS = 400
"""A step is cut to this length."""
_TASK_CHARACTERS = 300
"""A task is cut to this length."""
_SHORTEST = 40
"""A text that would have to be cut shorter than this is left out."""

_MOST_EPISODES = 5
_MOST_INSIGHTS = 5

_FOR_THE_ROLE = 2
"""An insight that names the role counts this many times."""


@dataclass(frozen=True, slots=True)
class _RankedEpisode:
    """An episode, and the positions of its steps, the most decisive first."""

    episode: StoredAttempt
    steps: Sequence[int]


def recall(store: MemoryStore, task: str, role: str | None, budget: int) -> Experience:
    """Gather what bears on a task. As text, it has at most `budget` characters."""
    check_length(task)
    if budget < 1 or not task.strip():
        raise WikimemError("Give a task, and a budget of 1 or more characters.")

    def gather(index: Snapshot) -> Experience:
        pages = store.read()
        tasks = nearest_tasks(store.engine, index, pages, task)
        insights = _insights(index, pages, tasks, role)
        wanted = " ".join([task, *(insight.text for insight in insights[:1])])
        episodes = [
            _RankedEpisode(each, decisive_steps(each.attempt, wanted, role))
            for each in _episodes(tasks)
        ]
        return _fit(insights, episodes, budget)

    return store.engine.read(gather, refresh=True)


def _insights(
    index: Snapshot, pages: PageTransaction, tasks: Sequence[Task], role: str | None
) -> list[Insight]:
    """Order insights by the nearest task behind them, then by how many episodes support them."""
    nearest: dict[Insight, int] = {}
    support: Counter[Insight] = Counter()
    role_terms = set(terms(role or ""))
    for rank, task in enumerate(tasks[:_MOST_EPISODES]):
        for episode in task.attempts:
            for path, entry in insights_of(index, pages, episode):
                nearest.setdefault(insight := Insight(entry.text, path), rank)
                is_for_role = role_terms and role_terms <= set(terms(entry.text))
                # What led to a success has been put to the test.
                weight = 1 + episode.attempt.success
                support[insight] += weight * (_FOR_THE_ROLE if is_for_role else 1)
    return sorted(nearest, key=lambda each: (nearest[each], -support[each]))[:_MOST_INSIGHTS]


def _episodes(tasks: Sequence[Task]) -> list[StoredAttempt]:
    """Take each task's best attempt. A near task adds a second, of the other outcome if it can."""
    chosen: list[StoredAttempt] = []
    for task in tasks:
        best, *others = task.attempts
        unlike = [each for each in others if each.attempt.success != best.attempt.success]
        chosen += [best, *(unlike or others)[: bool(task.similarity)]]
    return chosen[:_MOST_EPISODES]


def _fit(
    insights: Sequence[Insight], episodes: Sequence[_RankedEpisode], budget: int
) -> Experience:
    """Fill a budget, the most useful first. No episode is shown unless those before it are."""
    builder = _ExperienceBuilder(episodes, budget)
    builder.add_episode(0)
    builder.add_insights(insights[:1], may_cut=True)
    builder.add_steps(0, 3)
    builder.add_episode(1)
    builder.add_steps(1, 2)
    builder.add_insights(insights[1:], may_cut=False)
    for rank in range(2, len(episodes)):
        builder.add_episode(rank)
        builder.add_steps(rank, 2)
    for count in range(3, _STEPS_AN_EPISODE + 1):
        for rank in range(len(episodes)):
            builder.add_steps(rank, count)
    return builder.shown


class _ExperienceBuilder:
    """Adds to `shown` whatever still fits the budget."""

    def __init__(self, episodes: Sequence[_RankedEpisode], budget: int) -> None:
        self._episodes, self._budget = episodes, budget
        self._steps: list[dict[int, EpisodeStep]] = []
        self.shown = Experience()

    def add_episode(self, rank: int) -> None:
        """Show the task of the episode at a rank, if all those before it are shown."""
        if rank != len(self._steps) or rank >= len(self._episodes):
            return
        stored = self._episodes[rank].episode
        # Any later episode is worth its heading only with room for a step.
        room = self._room("\nSucceeded: \n") - (2 * _SHORTEST if rank else 0)
        task = stored.attempt.task
        if room >= min(len(task), _SHORTEST if rank == 0 else _TASK_CHARACTERS):
            shown = truncate(task, min(room, _TASK_CHARACTERS))
            episode = Episode(shown, stored.attempt.success, stored.path, ())
            self.shown = replace(self.shown, episodes=(*self.shown.episodes, episode))
            self._steps.append({})

    def add_insights(self, insights: Sequence[Insight], may_cut: bool) -> None:
        for insight in insights:
            room = self._room("Insight: \n\n")
            if room >= (min(len(insight.text), _SHORTEST) if may_cut else len(insight.text)):
                shown = replace(insight, text=truncate(insight.text, room))
                self.shown = replace(self.shown, insights=(*self.shown.insights, shown))

    def add_steps(self, rank: int, count: int) -> None:
        """Show up to `count` steps of an episode. The new ones share the room that is left."""
        if rank >= len(self._steps):
            return
        ranked, steps = self._episodes[rank], self._steps[rank]
        wanted = [at for at in ranked.steps[:count] if at not in steps]
        for done, at in enumerate(wanted):
            step = ranked.episode.attempt.steps[at]
            room = self._room(f"- {step.role}: \n")
            share = min(max(room // (len(wanted) - done), min(room, _SHORTEST)), _STEP_CHARACTERS)
            if share >= min(len(step.text), _SHORTEST):
                steps[at] = EpisodeStep(step.role, truncate(step.text, share))
                episodes = list(self.shown.episodes)
                episodes[rank] = replace(
                    episodes[rank], steps=tuple(map(steps.__getitem__, sorted(steps)))
                )
                self.shown = replace(self.shown, episodes=tuple(episodes))

    def _room(self, frame: str) -> int:
        """Give the characters left for a text that is printed within `frame`."""
        return self._budget - len(str(self.shown)) - len(frame)
