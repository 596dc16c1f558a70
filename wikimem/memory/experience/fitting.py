"""What `experience recall` returns, and how it is fitted to a budget of characters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wikimem.memory.experience.episode import Stored
from wikimem.text.shortening import cut

_STEPS_AN_EPISODE = 6
_STEP_CHARACTERS, _TASK_CHARACTERS = 400, 300
_SHORTEST = 40
"""A text that would have to be cut shorter than this is left out."""


@dataclass(frozen=True, slots=True)
class Insight:
    """A lesson, and the page that lists the episodes behind it."""

    text: str
    path: str


@dataclass(frozen=True, slots=True)
class EpisodeStep:
    """Who did what. A text that had to be cut ends in an ellipsis."""

    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Episode:
    """An attempt, cut to its deciding steps, which are in their order."""

    task: str
    success: bool
    path: str
    steps: tuple[EpisodeStep, ...]


@dataclass(frozen=True, slots=True)
class Experience:
    """What earlier tasks have to teach. `str` gives it as a block for a prompt."""

    insights: tuple[Insight, ...] = ()
    episodes: tuple[Episode, ...] = ()

    def __str__(self) -> str:
        lines = [f"Insight: {insight.text}" for insight in self.insights]
        for episode in self.episodes:
            lines += ["", f"{'Succeeded' if episode.success else 'FAILED'}: {episode.task}"]
            lines += (f"- {step.role}: {step.text}" for step in episode.steps)
        return "".join(f"{line}\n" for line in lines).lstrip("\n")


@dataclass(frozen=True, slots=True)
class Offer:
    """An episode, and the places of its steps from the most deciding down."""

    episode: Stored
    steps: Sequence[int]


def fit(insights: Sequence[Insight], offers: Sequence[Offer], budget: int) -> Experience:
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
    def __init__(self, offers: Sequence[Offer], budget: int) -> None:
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
