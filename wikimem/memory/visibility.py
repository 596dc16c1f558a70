"""Which memories a question may see, and which of those that it finds are stale."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wikimem.results import Result
from wikimem.store import entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period, spell


def visible(index: Snapshot, as_of: Period | None, archived: bool) -> Snapshot:
    """Hide the archive or, for a day, the entries that did not hold then. No route passes them."""
    if as_of is not None:
        hidden = entries.not_holding(index, spell(as_of.end), archived)
    else:
        hidden = [] if archived else entries.archived(index)
        if hidden:
            hidden += entries.outdated_lines(index)
    return index.hiding(np.array(hidden, np.int64)) if hidden else index


def with_stale_marked(index: Snapshot, results: Sequence[Result]) -> tuple[Result, ...]:
    """Set `stale` on the conclusions whose evidence has changed or gone."""
    ids = [passage.id for result in results for passage in result.passages if passage.id]
    stored = entries.entries(index, list(entries.passages_of(index, ids).values()))
    stale = entries.stale(index, {entry.id: entry.get("evidence") for entry in stored.values()})

    def marked(result: Result) -> Result:
        passages = (replace(each, stale=each.id in stale) for each in result.passages)
        return replace(result, passages=tuple(passages))

    return tuple(map(marked, results) if stale else results)
