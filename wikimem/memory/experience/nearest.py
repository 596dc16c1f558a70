"""The middle tier: the stored tasks that are nearest to a new one, and those one hop from them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.change import Change
from wikimem.memory.experience.episode import Stored
from wikimem.memory.ids import linked_ids
from wikimem.retrieve.arrays import Scores
from wikimem.retrieve.matches import Matches
from wikimem.store import episodes
from wikimem.store.episodes import Located
from wikimem.store.snapshot import Snapshot
from wikimem.vault.entries import Entry

_RELATED = 0.16
"""Below this likeness, out of 1, a task has nothing to teach: sharing a verb scores about 0.1."""

_RUNNER_UP = 0.6
"""A second task is taken if it reaches this share of the first one's likeness."""

_CONSIDERED = 40
_UNRELATED = "The committee will meet again after the harvest festival."
"""Encoders differ in the cosine that they give unrelated texts. This one measures it."""


@dataclass(frozen=True, slots=True)
class Task:
    """All the attempts at one task: successes before failures, and of each the latest first."""

    attempts: tuple[Stored, ...]
    likeness: float
    """0 for a task that was reached only by a hop."""


def nearest_tasks(engine: Engine, index: Snapshot, pages: Change, text: str) -> list[Task]:
    """Give the one or two nearest tasks, and then their neighbours."""
    if not (stored := episodes.tasks(index)):
        return []
    likeness = _likeness(engine, index, text, stored)
    best = [
        at for at in (-likeness).argsort(kind="stable")[:_CONSIDERED] if likeness[at] > _RELATED
    ]
    found = _grouped(pages, [(stored[at], float(likeness[at])) for at in best])
    near = [task for task in found[:2] if task.likeness >= _RUNNER_UP * found[0].likeness]
    hop = {each for task in near for each in _neighbours(index, pages, task)}
    keys = {task.attempts[0].attempt.key for task in near}
    order = sorted(range(len(stored)), key=lambda at: -likeness[at])
    others = _grouped(
        pages, [(stored[at], 0.0) for at in order if stored[at].id in hop][:_CONSIDERED]
    )
    return near + [task for task in others if task.attempts[0].attempt.key not in keys]


def insights_of(index: Snapshot, pages: Change, episode: Stored) -> Iterator[tuple[str, Entry]]:
    """Go up from an episode: yield the path and entry of each insight that it supports."""
    for place in episodes.insights_from(index, episode.entry.id):
        page = pages.page(place.path)
        yield from ((place.path, e) for e in (page.entries if page else ()) if e.id == place.id)


def _likeness(engine: Engine, index: Snapshot, text: str, stored: list[Located]) -> Scores:
    """Average the share of the words that are held, and the cosine above that of unrelated text."""
    question = engine.question(index, text, "wfm")
    matches, rows = Matches(index, question), np.array([task.passage for task in stored])
    lexical = matches.lexical
    held = lexical.weigh(lexical.held[rows]) * (1 - lexical.unknown)
    unrelated = engine.question(index, _UNRELATED, "wfm").vector
    if question.vector is None or unrelated is None:
        return held
    floor = float(np.clip(question.vector @ unrelated, 0, 0.9))
    likeness: Scores = (held + (matches.dense.exact(rows) - floor) / (1 - floor)) / 2
    return likeness


def _grouped(pages: Change, ranked: list[tuple[Located, float]]) -> list[Task]:
    groups: dict[str, list[tuple[Stored, float]]] = {}
    for place, likeness in ranked:
        if episode := Stored.read(pages.page(place.path)):
            groups.setdefault(episode.attempt.key, []).append((episode, likeness))

    def standing(episode: Stored) -> tuple[bool, str, int, str]:
        # The pages of a task are numbered, which orders attempts within one second.
        return episode.attempt.success, str(episode.entry.date), len(episode.path), episode.path

    return [
        Task(tuple(sorted((e for e, _ in group), key=standing, reverse=True)), group[0][1])
        for group in groups.values()
    ]


def _neighbours(index: Snapshot, pages: Change, task: Task) -> Iterator[str]:
    """Yield the episodes that were near when the task was added, or that share an insight."""
    for episode in task.attempts:
        yield from linked_ids(episode.entry.get("like"))
        for _, insight in insights_of(index, pages, episode):
            yield from linked_ids(insight.get("from"))
