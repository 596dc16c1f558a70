"""Which memories a question may see, and which conclusions have lost their evidence.

`ask` needs this, so it imports no parser of pages.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from wikimem.memory.ids import linked_ids, seal
from wikimem.results import Result
from wikimem.store import entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period, format_time

UNTRUE = ("replaced", "forgotten")
"""Nothing may repeat what is in the archive for one of these reasons. What faded is still true."""

LINE_KINDS = ("summary", "profile")
"""The kinds of page whose lines `consolidate` derives from turns and facts."""

_ONCE_TRUE = ("replaced", "faded")
"""What was archived for these reasons answers for the past, unlike the forgotten or merged."""

_DIGEST = re.compile(r"[0-9a-f]{1,16}")
"""The field `evidence` lists the digests of the passages that a conclusion rests on, in hex."""

_Key = TypeVar("_Key")


def visible(index: Snapshot, as_of: Period | None, archived: bool) -> Snapshot:
    """Give a view without the archive or, with `as_of`, without what did not hold at that time.

    With `archived`, nothing is hidden merely for being archived. No route passes what is hidden.
    """
    if as_of is not None:
        reasons = None if archived else _ONCE_TRUE
        hidden = entries.passages_not_in_force(index, format_time(as_of.end), reasons)
    else:
        hidden = [] if archived else entries.archived_passages(index)
        if hidden:
            hidden += _outdated_lines(index) + _brought_back(index)
    return index.hiding(np.array(hidden, np.int64)) if hidden else index


def precedence(restored: str, reason: str) -> tuple[int, int]:
    """Rank the versions of one entry that a merge has left, by those two fields. The highest holds.

    Each restoring outdates all that came before it.
    """
    order = ("faded", "", "merged", "replaced")
    return len(restored.split()), order.index(reason) if reason in order else len(order)


def _brought_back(index: Snapshot) -> list[int]:
    """List the entries that one machine archived, and that a merge put back on their page."""
    return [
        current.passage
        for current, old in entries.current_and_archived(index)
        if precedence(current.get("restored"), "") < precedence(old.get("restored"), old.archived)
    ]


def _outdated_lines(index: Snapshot) -> list[int]:
    """List the unedited lines of summaries and the profile that repeat something untrue."""
    if not (untrue := entries.ids_archived_for(index, UNTRUE)):
        return []
    return [
        passage
        for passage, entry_id, fields, text in entries.entry_texts(index, LINE_KINDS)
        if not untrue.isdisjoint(linked_ids(fields)) and entry_id.endswith(seal(text))
    ]


def with_stale_marked(index: Snapshot, results: Sequence[Result]) -> tuple[Result, ...]:
    """Set `stale` on the conclusions whose evidence has changed or gone."""
    ids = [passage.id for result in results for passage in result.passages if passage.id]
    stored = entries.entries_by_id(index, ids).values()
    stale = stale_conclusions(index, {entry.id: entry.get("evidence") for entry in stored})

    def marked(result: Result) -> Result:
        passages = (replace(each, stale=each.id in stale) for each in result.passages)
        return replace(result, passages=tuple(passages))

    return tuple(map(marked, results) if stale else results)


def stale_conclusions(index: Snapshot, evidence: Mapping[_Key, str]) -> set[_Key]:
    """Give the keys of the `evidence` fields that name a passage which has changed or gone."""
    cited = {
        key: [int(word, 16) for word in field.split() if _DIGEST.fullmatch(word)]
        for key, field in evidence.items()
        if field
    }
    found = entries.archive_reasons(index, [each for digests in cited.values() for each in digests])
    still_true = {digest for digest, reason in found if reason not in UNTRUE}
    return {key for key, digests in cited.items() if not still_true.issuperset(digests)}
