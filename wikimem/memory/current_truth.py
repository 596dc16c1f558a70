"""Follows a turn to what became of its facts, so that `ask` puts the current value first."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from wikimem.memory.facts.fact_ranking import newer_rivals
from wikimem.memory.ids import linked_ids
from wikimem.results import Result
from wikimem.retrieve.arrays import top
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Stage
from wikimem.store.entries import StoredEntry, entries, entries_by_id, field_values, passages_by_id
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import format_time
from wikimem.text.time_phrases import find_time_phrases

_LEADERS = 12
"""This many of the best passages are checked."""
_STEP = 0.5
"""The log-odds by which the current fact leads the turn that it outdates."""
_LONGEST_CHAIN = 50
"""A person's edits can make facts replace each other in a circle."""
_PAST_TENSE = re.compile(r"\b(?:did|was|were)\b|当时", re.IGNORECASE)
"""Such a question may mean the old value or the new, so its words decide."""
_FORMER = re.compile(
    r"\b(?:used? to|before|previous(?:ly)?|former(?:ly)?|originally)\b"
    r"|[以之从]前|原[来先本]|曾经|最初",
    re.IGNORECASE,
)


def facts_of_turns(index: Snapshot, turn_ids: Sequence[str]) -> dict[str, list[StoredEntry]]:
    """Give the facts that were drawn from each of these turns, archived ones too."""
    if not turn_ids:
        return {}
    citing = index.cached(_citing)
    found = entries(index, [row for name in turn_ids for row in citing.get(name, ())])
    facts = {row: e for row, e in found.items() if e.kind == "facts" and not e.get("evidence")}
    return {name: [facts[row] for row in citing.get(name, ()) if row in facts] for name in turn_ids}


def _citing(index: Snapshot) -> dict[str, list[int]]:
    citing = defaultdict(list)
    for row, field in field_values(index, "from"):
        for name in linked_ids(field):
            citing[name].append(row)
    return dict(citing)


def with_outdated_marked(
    index: Snapshot, results: Sequence[Result], now: datetime
) -> tuple[Result, ...]:
    """Set `outdated` on the turns that gave a fact which has since been replaced."""
    drawn = facts_of_turns(
        index, [each.id for result in results for each in result.passages if each.id]
    )
    at = format_time(now)
    outdated = {name for name, facts in drawn.items() if any("" < f.until <= at for f in facts)}

    def marked(result: Result) -> Result:
        passages = (replace(each, outdated=each.id in outdated) for each in result.passages)
        return replace(result, passages=tuple(passages))

    return tuple(map(marked, results) if outdated else results)


def truth_stage(now: datetime) -> Stage:
    """Give the stage that puts what holds at `now` above each turn that said otherwise."""
    at = format_time(now)

    def stage(matches: Matches, candidates: Candidates) -> Candidates:
        index, question = matches.index, matches.question.text
        best = entries(index, candidates.passages[top(candidates.odds, _LEADERS)].tolist())
        turns = {entry.id: row for row, entry in best.items() if entry.kind == "conversation"}
        wants_former = bool(turns and _FORMER.search(question))
        if not turns or (_is_of_the_past(question, now) and not wants_former):
            return candidates
        for name, facts in facts_of_turns(index, list(turns)).items():
            if facts and (current := _successor(matches, _meant(matches, facts), at)):
                said_in = passages_by_id(index, linked_ids(current.get("from"))).values()
                old, new = (
                    [turns[name]],
                    [r for r in (current.passage, *said_in) if r != turns[name]],
                )
                new = [row for row in new if matches.allowed[row]]
                candidates = _above(candidates, *((old, new) if wants_former else (new, old)))
        return candidates

    return stage


def _above(candidates: Candidates, upper: list[int], lower: list[int]) -> Candidates:
    """Raise some passages, in their order, just above the best of others."""
    rows, others = np.array(upper, np.int64), np.isin(candidates.passages, lower)
    floors = candidates.odds[others].max(initial=-np.inf) + _STEP / np.arange(1, len(rows) + 1)
    return candidates.with_odds(rows, np.maximum(candidates.odds_of(rows, floors), floors))


def _is_of_the_past(question: str, now: datetime) -> bool:
    today = now.date()
    times = (phrase.readings[0] for phrase in find_time_phrases(question, today))
    return bool(_PAST_TENSE.search(question)) or any(t.last < today.toordinal() for t in times)


def _meant(matches: Matches, facts: Sequence[StoredEntry]) -> StoredEntry:
    """Pick the fact for which a turn was found."""
    rows = np.array([fact.passage for fact in facts], np.int64)
    return facts[int(matches.dense.exact(rows).argmax())]


def _successor(matches: Matches, fact: StoredEntry, at: str) -> StoredEntry | None:
    """Give the fact that holds in place of this one, or its newest rival, if there is any."""
    current = fact
    for _ in range(_LONGEST_CHAIN):
        has_ended = "" < current.until <= at or current.archived == "merged"
        following = entries_by_id(matches.index, linked_ids(current.get("by"))[:1] * has_ended)
        if not following:
            break
        [current] = following.values()
    if not (matches.index.alive[current.passage] or current.archived == "faded"):
        return None
    if rivals := newer_rivals(matches, current.passage, current, at):
        return entries(matches.index, rivals[-1:])[rivals[-1]]
    return current if "" < fact.until <= at else None
