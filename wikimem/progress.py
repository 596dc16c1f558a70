"""The logger and the progress callback through which long jobs report to their caller."""

import logging
from collections.abc import Callable

log = logging.getLogger("wikimem")
"""Notices (INFO) and warnings for the user. The command line prints both on stderr."""

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units done and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""
