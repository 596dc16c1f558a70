"""Dates in a question reach notes: "yesterday" or 上周五 lifts the passages dated in that time.

A date counts as a rare word that the pages of its time hold. They go first, unless the best
other page holds rarer words of the question that they lack.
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
    index, topic = matches.index, matches.question.text
    phrases = find_time_phrases(topic, today)
    rows, days = _passages_of(index, phrases)
    rows = rows[matches.allowed[rows] & (index.arrays.rows["text_length"][rows] > 0)]
    if not len(rows):
        return candidates
    for phrase in reversed(phrases):
        topic = f"{topic[: phrase.start]} {topic[phrase.end :]}"
    wanted = set(topic_terms(topic))
    rarities = matches.lexical.page_idf * [term in wanted for term in matches.lexical.terms]
    if days > _MONTH and rarities.any():
        return candidates.shifted(_LONG_TIME_BONUS * np.isin(candidates.passages, rows))

    def topic_held(passages: Ints) -> Scores:
        sets = matches.lexical.held_by_page[index.pages.of[passages]]
        held = sets[:, None] >> np.arange(len(rarities), dtype=np.uint64) & np.uint64(1)
        return np.asarray(held @ rarities, np.float64)

    date_rarity = idf(np.array([len(union(index.pages.of[rows]))]), index.page_count)[0]
    rows = rows[(-matches.prior[rows]).argsort()]
    rows = rows[places(index.pages.of[rows].astype(np.int64)) < _A_PAGE][:_MOST_LIFTED]
    rival = topic_held(candidates.passages[top(candidates.odds, 1)]).sum()
    if not len(rows := rows[topic_held(rows) + _DATE_WEIGHT * date_rarity > rival]):
        return candidates
    return replace(candidates.lifted(rows, matches.hybrid[rows]), is_sure=True)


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
