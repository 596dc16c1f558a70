"""`experience add`: stores an attempt as an episode, linked to similar tasks and its insights."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from wikimem.errors import WikimemError
from wikimem.graph.names import stable_key
from wikimem.llm.client import configured_chat
from wikimem.llm.replies import LlmError, Shape
from wikimem.memory.experience.episodes import (
    Attempt,
    checked_text,
    decisive_steps,
    indexed_tasks,
    nearest_tasks,
)
from wikimem.memory.ids import linked_ids
from wikimem.memory.pages import PageLocation, PageTransaction, link
from wikimem.memory.store import MemoryStore
from wikimem.progress import log
from wikimem.reports import AddedExperience
from wikimem.store.entries import current_by_id
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import start_or_now
from wikimem.text.sentences import one_line, truncate
from wikimem.vault.entry_format import Entry, normalise_text

_MAX_INSIGHTS = 50

_NAME_CHARACTERS = 48
"""How much of the task goes into the names of its pages."""
_SHOWN_STEPS = 12
"""How many of the most decisive steps the LLM is shown."""
_SHOWN_CHARACTERS = 500
"""The limit on each of those steps, and on an insight that the LLM proposes."""
_PROMPT = (
    "An agent attempted a task. State what another agent should learn from the attempt for "
    "similar tasks: at most two lessons, each one sentence in the task's language, and only what "
    'the steps show. Reply {"insights": [text]}, with an empty list if there is nothing to learn.'
)
_SHAPE: Shape = {"insights": {"type": "array", "items": {"type": "string"}}}


def add(
    store: MemoryStore, task: str, success: bool, steps: Sequence[object], insights: Sequence[str]
) -> AddedExperience:
    """Keep an attempt. If it brings no insights and an LLM is set, that proposes some."""
    engine = store.engine
    attempt = replace(Attempt.checked(task, success, steps), scope=store.layout.scope)
    if isinstance(insights, str) or len(insights) > _MAX_INSIGHTS:
        raise WikimemError(f"Give the insights as a list of at most {_MAX_INSIGHTS} texts.")
    lessons = [checked_text(text, "An insight") for text in insights if text != ""]
    engine.ensure_index()
    store.index()  # The tasks of this batch are neighbours too.
    if not lessons and engine.read(lambda index: _path_of(index, attempt), refresh=True) is None:
        lessons = _llm_insights(attempt)

    with store.transaction() as pages:
        return engine.read(partial(_write, store, pages, attempt, lessons), refresh=True)


def _write(
    store: MemoryStore,
    pages: PageTransaction,
    attempt: Attempt,
    lessons: Sequence[str],
    index: Snapshot,
) -> AddedExperience:
    """Write the episode, unless it is there already, and its insights."""
    name = truncate(one_line(attempt.task), _NAME_CHARACTERS)
    outcome = "success" if attempt.success else "failure"
    location = PageLocation("episode", f"{name} ({outcome})", f"{name} ({outcome})")
    path = known = _path_of(index, attempt) or pages.path_with(location, attempt.id)
    if path is None:
        near = [t for t in nearest_tasks(store.engine, index, pages, attempt.task) if t.similarity]
        firsts = (task.attempts[0] for task in near if task.attempts[0].attempt.key != attempt.key)
        like = ", ".join(link(episode.path, episode.entry.id) for episode in firsts)
        path = pages.create(location, attempt.entries(start_or_now(None), like))
    source = link(path, attempt.id, outcome)
    insights = PageLocation("insights", f"{name} (insights)", f"{name} (insights)")
    ids = {_add_insight(index, pages, insights, text, source): None for text in lessons}
    return AddedExperience("skip" if known else "new", attempt.id, path, tuple(ids))


def _add_insight(
    index: Snapshot, pages: PageTransaction, location: PageLocation, text: str, source: str
) -> str:
    """Add an insight, or one more episode to those that support it."""
    insight_id = pages.new_id(f"insight {stable_key(text) or text}")
    stored = current_by_id(index, "insights", insight_id)
    path = stored.path if stored else pages.path_with(location, insight_id)
    page = pages.page(path) if path else None
    entry = (
        next((entry for entry in page.entries if entry.id == insight_id), None) if page else None
    )
    if path is None or entry is None:
        pages.add(location, [Entry(insight_id, text, fields=(("from", source),))])
    elif linked_ids(source)[0] not in linked_ids(entry.get("from")):
        sources = ", ".join(filter(None, (entry.get("from"), source)))
        pages.put(path, entry.with_fields(**{"from": sources}))
    return insight_id


def _path_of(index: Snapshot, attempt: Attempt) -> str | None:
    wanted = attempt.id
    return next((task.path for task in indexed_tasks(index) if task.id == wanted), None)


def _llm_insights(attempt: Attempt) -> list[str]:
    """Ask the LLM, if one is set, what the attempt teaches."""

    def check(reply: Mapping[str, object]) -> list[str]:
        texts = reply.get("insights")
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise ValueError('"insights" must be a list of texts')
        return [
            normalise_text(text)
            for text in texts[:2]
            if 0 < len(normalise_text(text)) <= _SHOWN_CHARACTERS
        ]

    shown = (attempt.steps[at] for at in sorted(decisive_steps(attempt, "", None)[:_SHOWN_STEPS]))
    steps = [{"role": step.role, "text": truncate(step.text, _SHOWN_CHARACTERS)} for step in shown]
    data = {"task": attempt.task, "success": attempt.success, "steps": steps}
    try:
        return chat.ask(_PROMPT, data, check, _SHAPE) if (chat := configured_chat()) else []
    except LlmError as error:
        log.warning("%s The attempt is kept without an insight.", error)
        return []
