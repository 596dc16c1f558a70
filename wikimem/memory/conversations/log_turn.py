"""`log`: appends a turn to the page of its day."""

from collections.abc import Sequence

from wikimem.errors import WikimemError
from wikimem.memory.ids import new_id
from wikimem.memory.pages import PageLocation
from wikimem.memory.store import MemoryStore
from wikimem.reports import Logged
from wikimem.text.dates import When, format_time, start_or_now
from wikimem.text.sentences import one_line
from wikimem.vault.entry_format import Entry, normalise_text

MAX_TURN_CHARS = 20_000
"""Room for a long reply with code. A document is better kept as a note, which is split."""

MAX_SPEAKER_CHARS = 100


def new_turn(text: str, speaker: str, date: When | None) -> Entry:
    """Check one turn. Without a date, it is said now. Equal turns get ids of their own."""
    if len(text) > MAX_TURN_CHARS:
        raise WikimemError(
            f"The turn has {len(text):,} characters, and the limit is {MAX_TURN_CHARS:,}. "
            "Log it in parts, or save it as a note."
        )
    if not (text := normalise_text(text)):
        raise WikimemError("The turn is empty. Give what was said.")
    if not 0 < len(speaker := one_line(speaker)) <= MAX_SPEAKER_CHARS:
        raise WikimemError(f"Give the speaker's name, in 1 to {MAX_SPEAKER_CHARS} characters.")
    return Entry(new_id(), text, start_or_now(date), speaker)


def log_turns(store: MemoryStore, turns: Sequence[Entry]) -> list[Logged]:
    """Append turns, all or none."""
    logged = []
    with store.transaction() as pages:
        for turn in turns:
            said = format_time(turn.date or start_or_now(None))
            day = said[:10]
            path = pages.add(PageLocation("conversation", day, day, (("date", day),)), [turn])
            logged.append(Logged(turn.id, path, turn.speaker, said))
    return logged
