"""A question, answered with all that memory adds: its spelling, the day, and what use has taught.

A part that a vault does not use is not even imported.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from xxhash import xxh32_hexdigest

from wikimem.engine import Engine, Query
from wikimem.errors import WikimemError
from wikimem.retrieve.answer import Answer
from wikimem.retrieve.candidates import Stage
from wikimem.store.entries import has_entries
from wikimem.store.snapshot import Snapshot
from wikimem.vault.settings import read_settings

_RECORDED_RESULTS = 20


def ask(engine: Engine, query: Query, *, refresh: bool) -> Answer:
    """Rank pages, and leave no trace."""

    def answer(index: Snapshot) -> Answer:
        stages = _stages(engine, index, query) if query.method == "wfm" else []
        return Answer(ask_id(query.text), query.text, engine.search(index, query, stages))

    return engine.read(answer, refresh)


def ask_id(question: str) -> str:
    """Name a question. Feedback that gives the name means the last time that it was asked."""
    return xxh32_hexdigest(question.encode(errors="replace"))


def record(engine: Engine, answer: Answer, episode: str | None) -> None:
    """Write a question into the journal, if the vault can be written to."""
    with suppress(OSError, WikimemError):
        if any(passage.id for result in answer.results for passage in result.passages):
            from wikimem.memory.retention import note_recalls

            note_recalls(engine, answer)
        if episode is not None or read_settings(engine.root).keep_questions:
            results = answer.results[:_RECORDED_RESULTS]
            routes = [[step.path for step in result.route] for result in results]
            event = {"id": answer.id, "question": answer.question, "routes": routes}
            named = {} if episode is None else {"episode": episode}
            engine.journal.append("asks", [event | named], durable=False)


def _stages(engine: Engine, index: Snapshot, query: Query) -> list[Stage]:
    stages: list[Stage] = []
    if has_entries(index):
        from wikimem.memory.conversations.ranking import turn_stage
        from wikimem.memory.facts.ranking import fact_stage
        from wikimem.memory.interests import interest_stage
        from wikimem.memory.retention import retention_stage

        now = query.as_of.end - timedelta(seconds=1) if query.as_of else datetime.now()
        stages += turn_stage(engine, now), fact_stage(engine), interest_stage(engine)
        stages += [] if query.as_of else [retention_stage(engine, now)]
    if engine.journal.sizes("feedback"):
        from wikimem.memory.learning.ranking import learned_stage

        stages.append(learned_stage(engine))
    return stages
