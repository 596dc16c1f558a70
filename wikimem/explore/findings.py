"""What `doctor` returns."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "missing_index",
    "damaged_index",
    "stale_index",
    "no_encoder",
    "skipped_file",
    "misread_note",
    "broken_link",
    "duplicate_name",
    "orphan",
]
"""In the order of their weight."""


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong, and what to do about it."""

    kind: Kind
    path: str | None
    """None for a finding about the index."""
    message: str
    advice: str
    line: int | None = None


@dataclass(frozen=True, slots=True)
class Checkup:
    """All that is wrong with a vault, the gravest kind first."""

    findings: tuple[Finding, ...]
