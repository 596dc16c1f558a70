"""To be written."""

from datetime import datetime

from wikimem.engine import Engine
from wikimem.retrieve.answer import Answer
from wikimem.retrieve.candidates import Stage


def fact_stage(engine: Engine) -> Stage:
    """To be written."""
    return lambda matches, candidates: candidates
