"""How long work tells its caller what is going on."""

import logging
from collections.abc import Callable

log = logging.getLogger("wikimem")
"""Notices (INFO) and warnings for the user. The command line prints both on stderr."""

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units done and the units in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Show no progress."""
