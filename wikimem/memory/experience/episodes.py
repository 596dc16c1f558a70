"""Episodes: an attempt at a task, its decisive steps, and the stored tasks nearest to a new one."""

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
from wikimem.vault.entry_format import Entry, normalise_text
from wikimem.vault.memory_page import MemoryPage

_MAX_STEPS = 1000
"""The limit on the steps of an attempt, each of which is embedded."""
_MAX_TEXT = 20_000
"""The limit on the characters of any one text."""
_MAX_TOTAL = 500_000
"""The limit on the characters of all steps together."""

_MAX_ROLE = 100
"""The limit on the characters of a role."""

_SETBACK = re.compile(
    r"\b(?:error|fail(?:s|ed|ure)?|wrong|incorrect|cannot|could not|denied|timed? ?out|instead"
    r"|fix(?:ed)?|because|cause[ds]?)\b|错误|失败|无法|超时|改[用为成]|修复|原因|因为",
    re.IGNORECASE,
)
"""Words that mark a step at which the attempt went wrong, or was put right."""
_PROMPTS = 0.7
"""The share of a step's weight that passes back to a step that prompted it."""

_RELATED = 0.16
"""Below this similarity, out of 1, a task has nothing to teach: sharing a verb scores about 0.1."""

_RUNNER_UP = 0.6
"""A second task is taken if it reaches this share of the first one's similarity."""

_CONSIDERED = 40
"""The limit on episodes whose pages are read, of the nearest and of their neighbours."""
_UNRELATED = "The committee will meet again after the harvest festival."
"""Encoders differ in the cosine that they give unrelated texts. This one measures it."""


@dataclass(frozen=True, slots=True)
class AttemptStep:
    """A step, and the positions of the earlier ones that prompted it."""

    role: str
    text: str
    after: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Attempt:
    """A task, the steps that were taken, and whether they led to success."""

    task: str
    success: bool
    steps: tuple[AttemptStep, ...]
    scope: str = ""

    @classmethod
    def checked(cls, task: str, success: bool, steps: Sequence[object]) -> "Attempt":
        """Validate an attempt as a user gives it."""
        if not 0 < len(steps) <= _MAX_STEPS:
            raise WikimemError(f"Give from 1 to {_MAX_STEPS:,} steps, and not {len(steps):,}.")
        valid = tuple(_checked_step(step, position) for position, step in enumerate(steps))
        if sum(len(step.text) for step in valid) > _MAX_TOTAL:
            raise WikimemError(f"The steps are over {_MAX_TOTAL:,} characters. Shorten them.")
        return cls(checked_text(task, "The task"), success, valid)

    @property
    def id(self) -> str:
        """The same for the same attempt, so that adding a file twice stores one copy."""
        steps = [(step.role, step.text, step.after) for step in self.steps]
        return new_id(self.scope + repr((self.task, self.success, steps)))

    @property
    def key(self) -> str:
        """The same for all the attempts at one task."""
        return name_key(self.task) or self.task

    def entries(self, at: datetime, like: str) -> list[Entry]:
        """Spell it for a page. `like` links to the episodes of similar tasks."""
        own = self.id
        ids = [f"{own}-{position}" for position in range(len(self.steps))]
        outcome = "success" if self.success else "failure"
        found = [Entry(own, self.task, at, heading="Task").with_fields(outcome=outcome, like=like)]
        for position, step in enumerate(self.steps):
            links = ", ".join(f"[[#^{ids[before]}]]" for before in step.after) or "nothing"
            entry = Entry(ids[position], step.text, speaker=step.role, heading="Steps")
            found.append(
                entry.with_fields(after="" if step.after == _default_after(position) else links)
            )
        return found


@dataclass(frozen=True, slots=True)
class StoredAttempt:
    """An attempt as its page has it now."""

    attempt: Attempt
    path: str
    entry: Entry
    """The entry of the task."""

    @classmethod
    def read(cls, page: MemoryPage | None) -> "StoredAttempt | None":
        """Read an episode, unless its task has been taken out."""
        task = (
            next((entry for entry in page.entries if entry.get("outcome")), None) if page else None
        )
        if page is None or task is None:
            return None
        steps = [entry for entry in page.entries if entry is not task]
        positions = {entry.id: position for position, entry in enumerate(steps)}

        def read_step(position: int, entry: Entry) -> AttemptStep:
            named = (positions.get(each, position) for each in linked_ids(entry.get("after")))
            after = tuple(before for before in named if before < position)
            return AttemptStep(
                entry.speaker, entry.text, after if entry.get("after") else _default_after(position)
            )

        read_steps = tuple(read_step(*step) for step in enumerate(steps))
        return cls(
            Attempt(task.text, task.get("outcome") == "success", read_steps), page.path, task
        )


@dataclass(frozen=True, slots=True)
class Task:
    """All the attempts at one task: successes before failures, and of each the latest first."""

    attempts: tuple[StoredAttempt, ...]
    similarity: float
    """To the new task. It is 0 for one that was reached only as a neighbour."""


def nearest_tasks(engine: Engine, index: Snapshot, pages: PageTransaction, text: str) -> list[Task]:
    """Give the one or two nearest tasks, and then their neighbours."""
    if not (stored := indexed_tasks(index)):
        return []
    similarity = _similarity(engine, index, text, stored)
    best = [
        at for at in (-similarity).argsort(kind="stable")[:_CONSIDERED] if similarity[at] > _RELATED
    ]
    found = _grouped(pages, [(stored[at], float(similarity[at])) for at in best])
    near = [task for task in found[:2] if task.similarity >= _RUNNER_UP * found[0].similarity]
    hop = {each for task in near for each in _neighbours(index, pages, task)}
    keys = {task.attempts[0].attempt.key for task in near}
    order = sorted(range(len(stored)), key=lambda at: -similarity[at])
    others = _grouped(
        pages, [(stored[at], 0.0) for at in order if stored[at].id in hop][:_CONSIDERED]
    )
    return near + [task for task in others if task.attempts[0].attempt.key not in keys]


def indexed_tasks(index: Snapshot) -> list[EntryRef]:
    """List the task of each episode, which is the entry that records its outcome."""
    return current_with_field(index, "episode", "outcome")


def _similarity(engine: Engine, index: Snapshot, text: str, stored: list[EntryRef]) -> Scores:
    """Average the share of the words that are held, and the cosine above that of unrelated text."""
    question = engine.question(index, text, "wfm")
    matches, rows = Matches(index, question), np.array([task.passage for task in stored])
    lexical = matches.lexical
    held = lexical.weigh(lexical.held[rows]) * (1 - lexical.unknown)
    unrelated = engine.question(index, _UNRELATED, "wfm").vector
    if question.vector is None or unrelated is None:
        return held
    floor = float(np.clip(question.vector @ unrelated, 0, 0.9))
    similarity: Scores = (held + (matches.dense.exact(rows) - floor) / (1 - floor)) / 2
    return similarity


def _grouped(pages: PageTransaction, ranked: list[tuple[EntryRef, float]]) -> list[Task]:
    """Read ranked episodes from their pages, and group them by task."""
    groups: dict[str, list[tuple[StoredAttempt, float]]] = {}
    for ref, similarity in ranked:
        if episode := StoredAttempt.read(pages.page(ref.path)):
            groups.setdefault(episode.attempt.key, []).append((episode, similarity))

    def sort_key(episode: StoredAttempt) -> tuple[bool, str, int, str]:
        # The pages of a task are numbered, which orders attempts within one second.
        return episode.attempt.success, str(episode.entry.date), len(episode.path), episode.path

    return [
        Task(tuple(sorted((e for e, _ in group), key=sort_key, reverse=True)), group[0][1])
        for group in groups.values()
    ]


def _neighbours(index: Snapshot, pages: PageTransaction, task: Task) -> Iterator[str]:
    """Yield the episodes that were near when the task was added, or that share an insight."""
    for episode in task.attempts:
        yield from linked_ids(episode.entry.get("like"))
        for _, insight in insights_of(index, pages, episode):
            yield from linked_ids(insight.get("from"))


def insights_of(
    index: Snapshot, pages: PageTransaction, episode: StoredAttempt
) -> Iterator[tuple[str, Entry]]:
    """Yield the path and entry of each insight that an episode supports."""
    for ref in current_linking_to(index, "insights", episode.entry.id):
        page = pages.page(ref.path)
        yield from ((ref.path, e) for e in (page.entries if page else ()) if e.id == ref.id)


def decisive_steps(attempt: Attempt, wanted: str, role: str | None) -> list[int]:
    """Give the positions of the steps worth showing, the most decisive first.

    A step counts if it led to the last one, and the more for being near it, for turning the attempt
    round, and for bringing in what the ending or the `wanted` text speaks of. A role gets its own
    steps, those that prompted them, and the last.
    """
    if not (steps := attempt.steps):
        return []
    last, terms = len(steps) - 1, [set(topic_terms(step.text)) for step in steps]
    holding = Counter(term for held in terms for term in held)
    topic = set(topic_terms(wanted)).union(*terms[-2:])
    nearness = [0.0] * last + [1.0]
    for position in range(last, 0, -1):
        for before in steps[position].after:
            nearness[before] = max(nearness[before], _PROMPTS * nearness[position])

    def worth(position: int) -> float:
        shared = sum(1 / holding[term] for term in terms[position] & topic)
        turning = 0.3 * bool(_SETBACK.search(steps[position].text))
        return nearness[position] + turning + shared / math.sqrt(len(terms[position]) + 4)

    # Of a step that was repeated word for word, the last time stands for all.
    distinct = {(step.role, step.text): position for position, step in enumerate(steps)}.values()
    ranked = sorted(
        distinct, key=lambda position: (position == last, worth(position)), reverse=True
    )
    own = [
        position for position in ranked if role and fold(steps[position].role) == fold(role.strip())
    ]
    if not own:
        return [position for position in ranked if nearness[position]]
    own.sort(key=lambda position: not nearness[position])
    prompts = (before for position in own for before in steps[position].after)
    return list(dict.fromkeys([*own[:2], last, *own[2:], *prompts]))


def _checked_step(step: object, position: int) -> AttemptStep:
    if not isinstance(step, Mapping):
        raise WikimemError(f'Step {position} must be an object with a "role" and a "text".')
    role = one_line(checked_text(step.get("role"), f"The role of step {position}"))
    if not 0 < len(role) <= _MAX_ROLE:
        raise WikimemError(f"The role of step {position} must have 1 to {_MAX_ROLE} characters.")
    after = _default_after(position) if step.get("after") is None else step["after"]
    named = after if isinstance(after, list | tuple) else [after]
    if wrong := [
        before for before in named if type(before) is not int or not 0 <= before < position
    ]:
        raise WikimemError(
            f'The "after" of step {position} has {wrong[0]!r}, which is no earlier step. '
            "Give their numbers, counted from 0."
        )
    text = checked_text(step.get("text"), f"The text of step {position}")
    return AttemptStep(role, text, tuple(sorted(set(named))))


def checked_text(text: object, what: str) -> str:
    """Give a text as a page will hold it, or say why it cannot."""
    if not isinstance(text, str) or not (tidied := normalise_text(text[: _MAX_TEXT + 1])):
        raise WikimemError(f"{what} must be text, and not empty.")
    if len(text) > _MAX_TEXT:
        raise WikimemError(f"{what} is over the limit of {_MAX_TEXT:,} characters. Shorten it.")
    return tidied


def _default_after(position: int) -> tuple[int, ...]:
    """Unless it says otherwise, a step was prompted by the one before."""
    return (position - 1,) if position else ()
