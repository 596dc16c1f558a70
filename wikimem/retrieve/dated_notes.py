"""Dates in a question reach notes: "yesterday" or 上周五 lifts the passages dated in that time.

A date counts as a rare word that the pages of its time hold. They go first, unless the best
other page holds rarer words of the question that they lack. If that time has no notes, one of
another time is no answer.
"""

from dataclasses import replace
from datetime import date

import numpy as np

from wikimem.retrieve.arrays import Ints, Scores, places, top, union
from wikimem.retrieve.bm25 import idf
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates
from wikimem.store.snapshot import Snapshot
from wikimem.text.time_phrases import TimePhrase, find_time_phrases
from wikimem.text.words import topic_terms

_MOST_LIFTED = 90
"""Passages, for one question. A year may hold thousands."""
_A_PAGE = 3
"""The passages that are lifted of one page."""
_MONTH = 32
"""In days. A longer time is often part of a name, so it only chooses among equals."""
_DATE_WEIGHT = 1.5
"""A day, a week or a month counts as this many words of its rarity."""
_LONG_TIME_BONUS = 1.5
"""In log-odds, for a season or a year."""


def with_dated_first(matches: Matches, candidates: Candidates, today: date) -> Candidates:
    """Lift the notes that are dated in a time which the question names."""
    index = matches.index
    if not (phrases := find_time_phrases(matches.question.text, today)):
        return candidates
    rows, days = _passages_of(index, phrases)
    rows = rows[matches.usable[rows]]
    rarities = _topic_rarities(matches, phrases)
    if days > _MONTH and rarities.any():
        return candidates.shifted(np.where(np.isin(candidates.passages, rows), _LONG_TIME_BONUS, 0))

    def topic_held(passages: Ints) -> Scores:
        sets = matches.lexical.held_by_page[index.pages.of[passages]]
        held = sets[:, None] >> np.arange(len(rarities), dtype=np.uint64) & np.uint64(1)
        return np.asarray(held @ rarities, np.float64)

    pages = max(len(union(index.pages.of[rows])), 1)
    date_weight = _DATE_WEIGHT * idf(np.array([pages]), index.page_count)[0]
    best = candidates.passages[top(candidates.odds, 1)]
    rival = topic_held(best).sum()
    if not len(rows):
        is_missing = (
            len(best)
            and date_weight > rival
            and all(_is_past_and_short(phrase, today) for phrase in phrases)
            and (not rival or index.is_dated(int(best[0])))
            and not _is_written_out(matches, phrases, today, int(best[0]))
        )
        return replace(candidates, found=False) if is_missing else candidates
    rows = rows[(-matches.prior[rows]).argsort()]
    rows = rows[places(index.pages.of[rows].astype(np.int64)) < _A_PAGE][:_MOST_LIFTED]
    if not len(rows := rows[topic_held(rows) + date_weight > rival]):
        return candidates
    return replace(candidates.lifted(rows, matches.hybrid[rows]), found=True)


def _topic_rarities(matches: Matches, phrases: list[TimePhrase]) -> Scores:
    """Give the rarity of each of the question's terms, and 0 for those that only name a time."""
    topic = matches.question.text
    for phrase in reversed(phrases):
        topic = f"{topic[: phrase.start]} {topic[phrase.end :]}"
    wanted = set(topic_terms(topic))
    return np.where([term in wanted for term in matches.lexical.terms], matches.lexical.page_idf, 0)


def _is_past_and_short(phrase: TimePhrase, today: date) -> bool:
    """Plans for today or later stand in notes of other days, and a year is often part of a name."""
    first, last = phrase.readings[0]
    return last < today.toordinal() and last - first < _MONTH


def _is_written_out(matches: Matches, phrases: list[TimePhrase], today: date, passage: int) -> bool:
    """Tell whether a passage's own text names a time of the question."""
    text = matches.index.passages([passage])[passage].plain
    written = {days for phrase in find_time_phrases(text, today) for days in phrase.readings}
    return any(written.intersection(phrase.readings) for phrase in phrases)


def _passages_of(index: Snapshot, phrases: list[TimePhrase]) -> tuple[Ints, int]:
    """Give the passages of each phrase's likeliest reading that has any, and its length in days."""
    passages: set[int] = set()
    longest = 0
    for phrase in phrases:
        for days in phrase.readings:
            if found := index.passages_dated(days.first, days.last):
                passages.update(found)
                longest = max(longest, days.last - days.first + 1)
                break
    return np.array(sorted(passages), np.int64), longest
