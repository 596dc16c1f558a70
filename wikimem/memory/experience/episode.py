"""One attempt at a task, and how it stands on a page: the task's entry, then one for each step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from wikimem.errors import WikimemError
from wikimem.graph.names import name_key
from wikimem.memory.ids import linked_ids, new_id
from wikimem.text.shortening import one_line
from wikimem.vault.entries import Entry, tidy
from wikimem.vault.memory_page import MemoryPage

MAX_STEPS, MAX_TEXT, MAX_TOTAL = 1000, 20_000, 500_000
"""Steps, the characters of any one text, and those of all together. Each step is embedded."""

_MAX_ROLE = 100


@dataclass(frozen=True, slots=True)
class Act:
    """A step, and the places of the earlier ones that prompted it."""

    role: str
    text: str
    after: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Attempt:
    """A task, the steps that were taken, and whether they led to success."""

    task: str
    success: bool
    steps: tuple[Act, ...]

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
class Stored:
    """An attempt as its page has it now."""

    attempt: Attempt
    path: str
    entry: Entry
    """That of the task."""

    @classmethod
    def read(cls, page: MemoryPage | None) -> "Stored | None":
        """Read an episode, unless its task has been taken out."""
        task = (
            next((entry for entry in page.entries if entry.get("outcome")), None) if page else None
        )
        if page is None or task is None:
            return None
        steps = [entry for entry in page.entries if entry is not task]
        places = {entry.id: place for place, entry in enumerate(steps)}

        def act(place: int, entry: Entry) -> Act:
            named = (places.get(each, place) for each in linked_ids(entry.get("after")))
            after = tuple(before for before in named if before < place)
            return Act(entry.speaker, entry.text, after if entry.get("after") else _usual(place))

        acts = tuple(act(*step) for step in enumerate(steps))
        return cls(Attempt(task.text, task.get("outcome") == "success", acts), page.path, task)


def checked_text(text: object, what: str) -> str:
    """Give a text as a page will hold it, or say why it cannot."""
    if not isinstance(text, str) or not (tidied := tidy(text[: MAX_TEXT + 1])):
        raise WikimemError(f"{what} must be text, and not empty.")
    if len(text) > MAX_TEXT:
        raise WikimemError(f"{what} is over the limit of {MAX_TEXT:,} characters. Shorten it.")
    return tidied


def _checked_step(step: object, place: int) -> Act:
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
    return Act(role, text, tuple(sorted(set(named))))


def _usual(place: int) -> tuple[int, ...]:
    return (place - 1,) if place else ()
