"""Drops the learned edges that were weak to begin with and have not been used since."""

from contextlib import suppress
from datetime import UTC, datetime

from wikimem.memory.learning.credit import weight
from wikimem.memory.learning.digest import current_digest
from wikimem.memory.learning.events import Pruning
from wikimem.memory.learning.feedback import write
from wikimem.memory.shelf import Shelf
from wikimem.store.learned import UNIT, Evidence, Uses
from wikimem.store.snapshot import Snapshot

COOLING_DAYS = 30
"""No edge is pruned sooner after the last feedback that touched it."""

_HALF_LIFE_DAYS = 90
"""For each time that feedback touched an edge."""

_WEAK = 0.2


def prune(shelf: Shelf, now: datetime, dry_run: bool) -> list[tuple[str, str]]:
    """List the pairs of pages whose edge is weak both ways at a local time, and drop it."""
    engine = shelf.engine
    if not engine.journal.sizes("feedback"):
        return []

    def weak_pairs(index: Snapshot) -> list[tuple[str, str]]:
        weak: dict[tuple[str, str], bool] = {}
        digest = current_digest(engine, index, save=not dry_run)
        for one, other, touched, edge, uses in digest.every_edge():
            pair = min(one, other), max(one, other)
            weak[pair] = weak.get(pair, True) and _is_weak(edge, uses, _days(touched, now))
        return sorted(pair for pair, is_weak in weak.items() if is_weak)

    if (pairs := engine.read(weak_pairs, refresh=False)) and not dry_run:
        write(shelf, [Pruning(*pair) for pair in pairs])
    return pairs


def _is_weak(edge: Evidence, uses: Uses, idle_days: float) -> bool:
    half_life = _HALF_LIFE_DAYS * max((edge.together + edge.trace) / UNIT, 1)
    left = abs(weight(edge, uses)) * 0.5 ** (idle_days / half_life)
    return idle_days >= COOLING_DAYS and left < _WEAK


def _days(since: str, now: datetime) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        return (now.astimezone(UTC) - datetime.fromisoformat(since)).days
    return 0
