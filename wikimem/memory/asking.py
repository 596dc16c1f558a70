"""A question, answered with all that memory adds: its spelling, the day, and what use has taught.

A part that a vault does not use is not even imported.
"""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from xxhash import xxh32_hexdigest

from wikimem.engine import Engine, Query
from wikimem.errors import WikimemError
from wikimem.memory.follow_ups import in_context
from wikimem.retrieve.answer import Answer
from wikimem.retrieve.candidates import Guide, Stage
from wikimem.retrieve.question import MAX_QUESTION_CHARS
from wikimem.retrieve.spelling import repaired
from wikimem.store.entries import has_entries
from wikimem.store.snapshot import Snapshot
from wikimem.vault.settings import read_settings

Rewrite = Literal["all", "spelling", "nothing"]

_RECORDED_RESULTS = 20


def ask(
    engine: Engine,
    query: Query,
    *,
    refresh: bool,
    rewrite: Rewrite = "all",
    episode: str | None = None,
) -> Answer:
    """Rank pages, and leave no trace. A baseline gets the question as it is, and no stage."""

    def answer(index: Snapshot) -> Answer:
        if query.method != "wfm":
            return Answer(ask_id(query.text), query.text, engine.search(index, query))
        text = query.text if rewrite == "nothing" else respelt(engine, index, query.text)
        if rewrite == "all":
            text = in_context(engine.journal, index, text, query.text, episode)
        stages, guide = _stages(engine, index, query), _guide(engine, index)
        found = engine.search(index, replace(query, text=text), stages, guide)
        return Answer(ask_id(query.text), query.text, found, None if text == query.text else text)

    return engine.read(answer, refresh)


def respelt(engine: Engine, index: Snapshot, text: str) -> str:
    """Repair a question's spelling. The encoder's vocabulary serves as the dictionary."""

    def is_word(word: str) -> bool:
        encoding = engine.encoders.encode_question(index.header, word)
        return encoding is not None and len(encoding.spans) == 1

    return repaired(index, text, is_word)[:MAX_QUESTION_CHARS]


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
            more = {"rewritten": answer.rewritten, "episode": episode}
            event |= {name: value for name, value in more.items() if value is not None}
            engine.journal.append("asks", [event], durable=False)


def _stages(engine: Engine, index: Snapshot, query: Query) -> list[Stage]:
    stages: list[Stage] = []
    if has_entries(index):
        from wikimem.memory.conversations.ranking import turn_stage
        from wikimem.memory.facts.ranking import fact_stage
        from wikimem.memory.interests import interest_stage
        from wikimem.memory.retention import retention_stage

        now = query.as_of.end - timedelta(seconds=1) if query.as_of else datetime.now()
        stages += turn_stage(engine, now), fact_stage(now), interest_stage(engine)
        stages.append(retention_stage(engine, None if query.as_of else now))
    return stages


def _guide(engine: Engine, index: Snapshot) -> Guide | None:
    if not engine.journal.sizes("feedback"):
        return None
    from wikimem.memory.learning.ranking import learned_guide

    return learned_guide(engine, index)
