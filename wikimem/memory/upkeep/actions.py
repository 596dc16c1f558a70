"""What `consolidate` reports."""

from dataclasses import dataclass
from typing import Literal

Verb = Literal[
    "draw",
    "update",
    "repeat",
    "withdraw",
    "merge",
    "promote",
    "fade",
    "flag",
    "unflag",
    "write",
    "remove",
    "prune",
]


@dataclass(frozen=True, slots=True)
class Action:
    """One thing that was done. The fields are those of the JSON output."""

    action: Verb
    id: str | None
    """Of the entry. A pruned edge has none."""
    path: str
    """Where the entry now is, or where a removed one was."""
    text: str
    reason: str
