"""Appends turns to the page of their day."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from wikimem.dates import When, moment, spell
from wikimem.errors import WikimemError
from wikimem.memory.places import Place, new_id, one_line
from wikimem.memory.shelf import Shelf
from wikimem.vault.entries import Entry, tidy

MAX_TURN_CHARS = 20_000
"""Room for a long reply with code. A document is better kept as a note, which is split."""

MAX_SPEAKER_CHARS = 100


@dataclass(frozen=True, slots=True)
class Logged:
    """A turn that is on the disk. The fields are those of the JSON output."""

    id: str
    path: str
    speaker: str
    date: str


def log_turn(shelf: Shelf, text: str, speaker: str, date: When | None) -> Logged:
    """Append one turn. Without a date, it is said now."""
    return log_turns(shelf, [turn(text, speaker, date)])[0]


def log_turns(shelf: Shelf, turns: Sequence[Entry]) -> list[Logged]:
    """Append turns in the order given, all or none."""
    with shelf.change() as change:
        return [
            Logged(one.id, change.add(_day(said), [one]), one.speaker, spell(said))
            for one in turns
            if (said := one.date)
        ]


def turn(text: str, speaker: str, date: When | None) -> Entry:
    """Check what was said, and make an entry of it. Equal turns get ids of their own."""
    if len(text) > MAX_TURN_CHARS:
        raise WikimemError(
            f"The turn has {len(text):,} characters, and the limit is {MAX_TURN_CHARS:,}. "
            "Log it in parts, or save it as a note."
        )
    if not (text := tidy(text)):
        raise WikimemError("The turn is empty. Give what was said.")
    if not 0 < len(speaker := one_line(speaker)) <= MAX_SPEAKER_CHARS:
        raise WikimemError(f"Give the speaker's name, in 1 to {MAX_SPEAKER_CHARS} characters.")
    return Entry(new_id(), text, moment(date), speaker)


def _day(said: datetime) -> Place:
    day = said.date().isoformat()
    return Place("conversation", day, day, (("date", day),))
