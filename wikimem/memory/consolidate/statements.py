"""Turns the lasting clauses of a turn into facts, in the speaker's own words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING

from wikimem.memory.consolidate.memory_snapshot import is_assistant
from wikimem.memory.extractor import lasting_clauses
from wikimem.text.scripts import is_chinese
from wikimem.text.sentences import one_line, split_sentences
from wikimem.text.time_phrases import AmbiguousPhraseError, Days, find_time_phrases, read_phrase
from wikimem.vault.entry_format import Entry

if TYPE_CHECKING:
    from wikimem.encoder.tuned import TunedModel

LONGEST = 300
"""Characters. A longer sentence is pasted text, or says too many things to be one fact."""
_READ = 3000
"""The characters of a turn that the model reads. The rest of so long a turn is pasted."""
_OPENING = 25
"""Characters: room for "Haha, no, just kidding"."""

_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
TAKEN_BACK = re.compile(r"\b(?:just kidding|only joking|jk)\b|开玩笑|骗你的", re.IGNORECASE)
"""The model sees no later turn, so this is a rule."""


@dataclass(frozen=True, slots=True)
class LastingStatement:
    """A fact as a turn gives it."""

    text: str
    about: str | None
    """Its subject, if that is known."""
    turns: tuple[Entry, ...]
    category: str | None = None
    """None if it has yet to be classified."""


def statements(model: "TunedModel", turn: Entry, before: str = "") -> Iterator[LastingStatement]:
    """Yield what a person's turn says that will still be worth knowing, given the turn before."""
    if is_assistant(turn.speaker):
        return
    for clause in lasting_clauses(model, _QUOTED.sub("", turn.plain)[:_READ], before):
        said = one_line(clause.text)
        text = _dated(said, turn.date.date()) if turn.date else said
        if clause.is_reply and (earlier := sentences(before)):
            asked = next((s for s in reversed(earlier) if s.endswith(("?", "？"))), earlier[-1])
            text = f"{asked} — {text}"
        if len(said) <= LONGEST:
            stop = (
                "" if said[-1] in "?？" or clause.category == "secret" else ".。"[is_chinese(said)]
            )
            yield LastingStatement(text + stop, turn.speaker or "user", (turn,), clause.category)


def _dated(clause: str, today: date) -> str:
    """Add which day "yesterday" was, and which year "last year"."""
    if not date.min.year + 20 < today.year < date.max.year - 20:
        return clause
    later = {
        each.start: each.readings for each in find_time_phrases(clause, today + timedelta(800))
    }
    for phrase in reversed(find_time_phrases(clause, today)):
        if (
            days := _sure_reading(clause[phrase.start : phrase.end], today)
        ) and phrase.readings != later.get(phrase.start):
            first, last = map(date.fromordinal, days)
            # The year, the month or the day, as far as its first and last days agree.
            length = next((n for n in (10, 7, 4) if str(first)[:n] == str(last)[:n]), 0)
            if length and (last > first or first != today):
                clause = f"{clause[: phrase.end]} ({str(first)[:length]}){clause[phrase.end :]}"
    return clause


def _sure_reading(phrase: str, today: date) -> Days | None:
    try:
        return read_phrase(phrase, today)
    except AmbiguousPhraseError:
        return None


def unretracted_turns(turns: Sequence[Entry]) -> list[Entry]:
    """Leave out each turn that the speaker's next turn retracts, as with "just kidding"."""
    following: dict[str, str] = {}
    kept = []
    for turn in reversed(turns):
        if not TAKEN_BACK.search(following.get(turn.speaker, "")[:_OPENING]):
            kept.append(turn)
        following[turn.speaker] = turn.text
    return kept[::-1]


def sentences(text: str) -> list[str]:
    """Split what a speaker said in their own words, without code and quotations."""
    text = re.sub(r"(?<=[a-z]{3}[.!?]) (?=i\b|im\b|my\b|we\b)", "\n", _QUOTED.sub("", text))
    found = map(str.strip, split_sentences(text))
    return [sentence for sentence in found if 0 < len(sentence) <= LONGEST]


def capitalised(text: str) -> str:
    """Start a sentence with a capital, unless it starts with something like iOS."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
