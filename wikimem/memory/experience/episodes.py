"""An attempt at a task: its page, its deciding steps, and the stored tasks nearest to a new one."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.graph.names import name_key
from wikimem.memory.ids import linked_ids, new_id
from wikimem.memory.pages import PageTransaction
from wikimem.retrieve.arrays import Scores
from wikimem.retrieve.matches import Matches
from wikimem.store.entries import EntryRef, current_linking_to, current_with_field
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold
from wikimem.text.sentences import one_line
from wikimem.text.words import topic_terms
from wikimem.vault.entry_format import Entry, tidy
from wikimem.vault.memory_page import MemoryPage

MAX_STEPS, MAX_TEXT, MAX_TOTAL = 1000, 20_000, 500_000
"""Steps, the characters of any one text, and those of all together. Each step is embedded."""

_MAX_ROLE = 100


@dataclass(frozen=True, slots=True)
class AttemptStep:
    """A step, and the places of the earlier ones that prompted it."""

    role: str
    text: str
    after: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Attempt:
    """A task, the steps that were taken, and whether they led to success."""

    task: str
    success: bool
    steps: tuple[AttemptStep, ...]

    @classmethod
    def checked(cls, task: str, success: bool, steps: Sequence[object]) -> "Attempt":
        """Take an attempt as a user gives it."""
        if not 0 < len(steps) <= MAX_STEPS:
            raise WikimemError(f"Give from 1 to {MAX_STEPS:,} steps, and not {len(steps):,}.")
        acts = tuple(_checked_step(step, place) for place, step in enumerate(steps))
        if sum(len(act.text) for act in acts) > MAX_TOTAL:
            raise WikimemError(f"The steps are over {MAX_TOTAL:,} characters. Shorten them.")
        return cls(checked_text(task, "The task"), success, acts)

    @property
    def id(self) -> str:
        """The same for the same attempt, so that adding a file twice stores one copy."""
        steps = [(act.role, act.text, act.after) for act in self.steps]
        return new_id(repr((self.task, self.success, steps)))

    @property
    def key(self) -> str:
        """The same for all the attempts at one task."""
        return name_key(self.task) or self.task

    def entries(self, at: datetime, like: str) -> list[Entry]:
        """Spell it for a page. `like` links to the episodes of similar tasks."""
        own = self.id
        ids = [f"{own}-{place}" for place in range(len(self.steps))]
        outcome = "success" if self.success else "failure"
        found = [Entry(own, self.task, at, heading="Task").with_fields(outcome=outcome, like=like)]
        for place, act in enumerate(self.steps):
            links = ", ".join(f"[[#^{ids[before]}]]" for before in act.after) or "nothing"
            entry = Entry(ids[place], act.text, speaker=act.role, heading="Steps")
            found.append(entry.with_fields(after="" if act.after == _usual(place) else links))
        return found


@dataclass(frozen=True, slots=True)
class StoredAttempt:
    """An attempt as its page has it now."""

    attempt: Attempt
    path: str
    entry: Entry
    """That of the task."""

    @classmethod
    def read(cls, page: MemoryPage | None) -> "StoredAttempt | None":
        """Read an episode, unless its task has been taken out."""
        task = (
            next((entry for entry in page.entries if entry.get("outcome")), None) if page else None
        )
        if page is None or task is None:
            return None
        steps = [entry for entry in page.entries if entry is not task]
        places = {entry.id: place for place, entry in enumerate(steps)}

        def act(place: int, entry: Entry) -> AttemptStep:
            named = (places.get(each, place) for each in linked_ids(entry.get("after")))
            after = tuple(before for before in named if before < place)
            return AttemptStep(
                entry.speaker, entry.text, after if entry.get("after") else _usual(place)
            )

        acts = tuple(act(*step) for step in enumerate(steps))
        return cls(Attempt(task.text, task.get("outcome") == "success", acts), page.path, task)


def checked_text(text: object, what: str) -> str:
    """Give a text as a page will hold it, or say why it cannot."""
    if not isinstance(text, str) or not (tidied := tidy(text[: MAX_TEXT + 1])):
        raise WikimemError(f"{what} must be text, and not empty.")
    if len(text) > MAX_TEXT:
        raise WikimemError(f"{what} is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return tidied


def _checked_step(step: object, place: int) -> AttemptStep:
    if not isinstance(step, Mapping):
        raise WikimemError(f'Step {place} must be an object with a "role" and a "text".')
    role = one_line(checked_text(step.get("role"), f"The role of step {place}"))
    if not 0 < len(role) <= _MAX_ROLE:
        raise WikimemError(f"The role of step {place} must have 1 to {_MAX_ROLE} characters.")
    after = _usual(place) if step.get("after") is None else step["after"]
    named = after if isinstance(after, list | tuple) else [after]
    if wrong := [before for before in named if type(before) is not int or not 0 <= before < place]:
        raise WikimemError(
            f'The "after" of step {place} has {wrong[0]!r}, which is no earlier step. '
            "Give their numbers, counted from 0."
        )
    text = checked_text(step.get("text"), f"The text of step {place}")
    return AttemptStep(role, text, tuple(sorted(set(named))))


def _usual(place: int) -> tuple[int, ...]:
    return (place - 1,) if place else ()


_SETBACK = re.compile(
    r"\b(?:error|fail(?:s|ed|ure)?|wrong|incorrect|cannot|could not|denied|timed? ?out|instead"
    r"|fix(?:ed)?|because|cause[ds]?)\b|错误|失败|无法|超时|改[用为成]|修复|原因|因为",
    re.IGNORECASE,
)
_PROMPTS = 0.7
"""What a step keeps of the standing of one that it prompted."""


def deciding(attempt: Attempt, wanted: str, role: str | None) -> list[int]:
    """Give the places of the steps worth showing, the most deciding first.

    A step counts if it led to the last one, and the more for being near it, for turning the
    attempt round, and for bringing in what the ending or the `wanted` text speaks of. A role gets
    its own steps, those that prompted them, and the last.
    """
    if not (steps := attempt.steps):
        return []
    last, terms = len(steps) - 1, [set(topic_terms(act.text)) for act in steps]
    holding = Counter(term for held in terms for term in held)
    topic = set(topic_terms(wanted)).union(*terms[-2:])
    nearness = [0.0] * last + [1.0]
    for place in range(last, 0, -1):
        for before in steps[place].after:
            nearness[before] = max(nearness[before], _PROMPTS * nearness[place])

    def worth(place: int) -> float:
        shared = sum(1 / holding[term] for term in terms[place] & topic)
        turning = 0.3 * bool(_SETBACK.search(steps[place].text))
        return nearness[place] + turning + shared / math.sqrt(len(terms[place]) + 4)

    # Of a step that was repeated word for word, the last time stands for all.
    distinct = {(act.role, act.text): place for place, act in enumerate(steps)}.values()
    ranked = sorted(distinct, key=lambda place: (place == last, worth(place)), reverse=True)
    own = [place for place in ranked if role and fold(steps[place].role) == fold(role.strip())]
    if not own:
        return [place for place in ranked if nearness[place]]
    own.sort(key=lambda place: not nearness[place])
    prompts = (before for place in own for before in steps[place].after)
    return list(dict.fromkeys([*own[:2], last, *own[2:], *prompts]))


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

    attempts: tuple[StoredAttempt, ...]
    likeness: float
    """0 for a task that was reached only by a hop."""


def nearest_tasks(engine: Engine, index: Snapshot, pages: PageTransaction, text: str) -> list[Task]:
    """Give the one or two nearest tasks, and then their neighbours."""
    if not (stored := indexed_tasks(index)):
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


def indexed_tasks(index: Snapshot) -> list[EntryRef]:
    """List the task of each episode, which is the entry that records its outcome."""
    return current_with_field(index, "episode", "outcome")


def insights_of(
    index: Snapshot, pages: PageTransaction, episode: StoredAttempt
) -> Iterator[tuple[str, Entry]]:
    """Go up from an episode: yield the path and entry of each insight that it supports."""
    for place in current_linking_to(index, "insights", episode.entry.id):
        page = pages.page(place.path)
        yield from ((place.path, e) for e in (page.entries if page else ()) if e.id == place.id)


def _likeness(engine: Engine, index: Snapshot, text: str, stored: list[EntryRef]) -> Scores:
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


def _grouped(pages: PageTransaction, ranked: list[tuple[EntryRef, float]]) -> list[Task]:
    groups: dict[str, list[tuple[StoredAttempt, float]]] = {}
    for place, likeness in ranked:
        if episode := StoredAttempt.read(pages.page(place.path)):
            groups.setdefault(episode.attempt.key, []).append((episode, likeness))

    def standing(episode: StoredAttempt) -> tuple[bool, str, int, str]:
        # The pages of a task are numbered, which orders attempts within one second.
        return episode.attempt.success, str(episode.entry.date), len(episode.path), episode.path

    return [
        Task(tuple(sorted((e for e, _ in group), key=standing, reverse=True)), group[0][1])
        for group in groups.values()
    ]


def _neighbours(index: Snapshot, pages: PageTransaction, task: Task) -> Iterator[str]:
    """Yield the episodes that were near when the task was added, or that share an insight."""
    for episode in task.attempts:
        yield from linked_ids(episode.entry.get("like"))
        for _, insight in insights_of(index, pages, episode):
            yield from linked_ids(insight.get("from"))
