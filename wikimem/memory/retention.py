"""To be written."""

from datetime import datetime

from wikimem.engine import Engine
from wikimem.retrieve.answer import Answer
from wikimem.retrieve.candidates import Stage


def retention_stage(engine: Engine, now: datetime) -> Stage:
    """To be written."""
    return lambda matches, candidates: candidates


def note_recalls(engine: Engine, answer: Answer) -> None:
    """To be written."""
