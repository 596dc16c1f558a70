"""Writes a summary of each day's conversation, and one of all days."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from wikimem.memory.consolidate.derived_pages import DerivedLine, DerivedPageEditor, page_at
from wikimem.memory.consolidate.llm_extraction import Extraction
from wikimem.memory.consolidate.memory_snapshot import (
    LocatedEntry,
    MemorySnapshot,
    is_assistant,
    name_of,
)
from wikimem.memory.consolidate.statements import capitalised, sentences
from wikimem.memory.consolidate.topics import Topic, main_topics, top_facts, topic_key, topics
from wikimem.memory.pages import PageLocation
from wikimem.reports import Action
from wikimem.text.scripts import is_chinese

_DAY_FACTS = 8
"""The most facts in a day's summary."""
_OVERALL_FACTS = 30
"""The most facts in the summary of all days."""
_DAY_TOPICS = 5
"""The most topics in a day's opening line."""
_OVERALL_TOPICS = 8
"""The most topics in the opening line of all days."""
_LEAST_LINES = 4
"""A day with fewer facts than this is filled up with quoted sentences."""
_NAMED_SPEAKERS = 6
"""The most speakers that an opening line names."""
_QUOTED_TOPICS = 30
"""The number of a day's topics by which sentences are scored for quoting."""
_ASIDE = re.compile(r"^[(（\[]|\b[Yy]our?\b.*!$")
"""A caption or a compliment, which is not worth quoting."""


def summarise(editor: DerivedPageEditor) -> Iterator[Action]:
    """Update the summary of every day, and the one of them all."""
    days = _by_day(editor.snapshot)
    emptied = (page.get("date") for page in editor.transaction.pages("summary"))
    for day in sorted({*days, *filter(None, emptied)}):
        yield from _update_day(editor, day, days.get(day, []), [])
    place = PageLocation("summary", "All conversations (summary)", "Summary of all conversations")
    yield from editor.update(place, _overall_lines(editor.snapshot))


def add_llm_summaries(
    editor: DerivedPageEditor, extractions: Sequence[Extraction]
) -> Iterator[Action]:
    """Add the sentences that an LLM wrote. Each is removed with any fact of the turns it cites."""
    snapshot, days = editor.snapshot, _by_day(editor.snapshot)
    lines: dict[str, list[DerivedLine]] = {}
    for extraction in extractions:
        for each in extraction.summary:
            turns = [snapshot.by_id[turn.id] for turn in each.turns]
            facts = [
                fact for turn in each.turns for fact in snapshot.facts_by_turn.get(turn.id, ())
            ]
            is_withdrawn = any(map(snapshot.is_withdrawn, topics(each.text)))
            if (
                turns[0].day
                and not is_withdrawn
                and not any(map(snapshot.is_secret, turns))
                and all(snapshot.is_valid(f.entry.id) for f in facts)
            ):
                line = DerivedLine(
                    each.text, each.text, turns + facts, fields=(("model", extraction.model),)
                )
                lines.setdefault(turns[0].day, []).append(line)
    for day, new in lines.items():
        yield from _update_day(editor, day, days[day], new)


def _by_day(snapshot: MemorySnapshot) -> dict[str, list[LocatedEntry]]:
    return {
        day: list(turns) for day, turns in groupby(snapshot.turns, lambda turn: turn.day) if day
    }


def _update_day(
    editor: DerivedPageEditor, day: str, turns: list[LocatedEntry], new: list[DerivedLine]
) -> Iterator[Action]:
    place = PageLocation("summary", f"{day} (summary)", f"Summary of {day}", (("date", day),))
    page = page_at(editor.transaction, place)
    earlier = (
        LocatedEntry("", entry)
        for entry in (page.entries if page else ())
        if editor.is_valid_llm_line(entry)
    )
    covered = {source for line in earlier for source in line.sources}
    covered |= {located.entry.id for line in new for located in line.sources}
    return editor.update(place, _day_lines(editor, turns, new, covered))


def _day_lines(
    editor: DerivedPageEditor,
    turns: list[LocatedEntry],
    new: Sequence[DerivedLine],
    covered: set[str],
) -> list[DerivedLine]:
    """Give the lines of a day. Turns that an LLM's lines have `covered` need no others."""
    if not turns:
        return []
    snapshot, ledger = editor.snapshot, editor.ledger
    left = [turn for turn in turns if turn.entry.id not in covered]
    said = {
        fact.entry.id: (fact, turn)
        for turn in left
        for fact in snapshot.facts_by_turn.get(turn.entry.id, ())
        if fact.archived in ("", "faded")
    }
    kept = {fact.entry.id for fact in top_facts((f for f, _ in said.values()), _DAY_FACTS)}
    lines = [
        DerivedLine(name, both[0].sentence, both) for name, both in said.items() if name in kept
    ]
    # A turn that gave a fact and has none lost it to a person's edit.
    left = [
        turn for turn in left if turn.entry.id not in ledger.drawn and not snapshot.is_secret(turn)
    ]
    quotes = [] if covered else _quotes(snapshot, left, _LEAST_LINES - len(lines))
    return [_overview(snapshot, turns, _DAY_TOPICS), *new, *lines, *quotes]


def _overall_lines(snapshot: MemorySnapshot) -> list[DerivedLine]:
    if not snapshot.turns:
        return []
    facts = top_facts((fact for fact in snapshot.facts if fact.sources), _OVERALL_FACTS)
    lines = (DerivedLine(f.entry.id, f.sentence, [f]) for f in sorted(facts, key=lambda f: f.time))
    return [_overview(snapshot, snapshot.turns, _OVERALL_TOPICS), *lines]


def _overview(
    snapshot: MemorySnapshot, turns: Sequence[LocatedEntry], most_topics: int
) -> DerivedLine:
    """Say who talked, how much and of what."""
    in_chinese = 2 * sum(is_chinese(turn.entry.text) for turn in turns) > len(turns)
    speakers = dict.fromkeys(name_of(turn.entry.speaker, in_chinese) for turn in turns)
    names = list(speakers)[:_NAMED_SPEAKERS]
    found = main_topics(snapshot, turns, most_topics, least_turns=1)
    about, days = [topic.name for topic in found], len({turn.day for turn in turns})
    if in_chinese:
        span = f"在 {days} 天里" * (days > 1)
        subjects = f"谈到了{'、'.join(about)}" if about else "有过交谈"
        text = f"{_join_names(names, '、', '和')}{span}{subjects}（{len(turns)} 次发言）。"
    else:
        span = f" on {days} days" * (days > 1)
        subjects = f" about {_join_names(about)}" if about else ""
        size = f"{len(turns):,} turn{'s' * (len(turns) > 1)}{span}"
        text = f"{capitalised(_join_names(names))} talked{subjects} ({size})."
    return DerivedLine("overview", text, [*_topic_sources(snapshot, found), turns[-1]])


def _topic_sources(snapshot: MemorySnapshot, found: Sequence[Topic]) -> Iterator[LocatedEntry]:
    """Yield a turn for each topic, and the facts of that turn that name it too."""
    for topic in found:
        yield (turn := topic.turns[0])
        facts = snapshot.facts_by_turn.get(turn.entry.id, ())
        yield from (
            f for f in facts if topic.name in f.entry.plain and snapshot.is_valid(f.entry.id)
        )


def _join_names(names: Sequence[str], comma: str = ", ", last: str = " and ") -> str:
    return last.join(filter(None, (comma.join(names[:-1]), names[-1])))


def _quotes(
    snapshot: MemorySnapshot, turns: Sequence[LocatedEntry], most: int
) -> list[DerivedLine]:
    """Quote the sentences that hold most of the day's topics, of turns that gave no fact."""
    found = main_topics(snapshot, turns, _QUOTED_TOPICS, least_turns=1) if most > 0 else ()
    often = {topic_key(topic.name): len(topic.turns) for topic in found}

    def weight(sentence: str) -> int:
        named = () if _ASIDE.search(sentence) else topics(sentence)
        return sum(often.get(topic_key(topic), 0) for topic in named)

    best = (
        (max(sentences(turn.entry.plain), key=weight, default=""), turn)
        for turn in (turns if most > 0 else ())
        if turn.entry.id not in snapshot.facts_by_turn
    )
    lines: dict[str, DerivedLine] = {}
    for said, turn in sorted(best, key=lambda b: (is_assistant(b[1].entry.speaker), -weight(b[0]))):
        if weight(said) and not any(map(snapshot.is_withdrawn, topics(said))):
            lines.setdefault(
                said, DerivedLine(turn.entry.id, _quoted(turn.entry.speaker, said), [turn])
            )
        if len(lines) == most:
            break
    return [line for turn in turns for line in lines.values() if line.sources[0] is turn]


def _quoted(speaker: str, said: str) -> str:
    name, asks = capitalised(name_of(speaker, is_chinese(said))), said.endswith(("?", "？"))
    if is_chinese(said):
        return f"{name}{'问' if asks else '说'}：“{said}”"
    return f"{name} {'asked' if asks else 'said'}: “{said}”"
