"""`log`: appends a turn to the page of its day."""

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


def log_turn(store: MemoryStore, text: str, speaker: str, date: When | None) -> Logged:
    """Append one turn. Without a date, it is said now. Equal turns get ids of their own."""
    if len(text) > MAX_TURN_CHARS:
        raise WikimemError(
            f"The turn has {len(text):,} characters, and the limit is {MAX_TURN_CHARS:,}. "
            "Log it in parts, or save it as a note."
        )
    if not (text := normalise_text(text)):
        raise WikimemError("The turn is empty. Give what was said.")
    if not 0 < len(speaker := one_line(speaker)) <= MAX_SPEAKER_CHARS:
        raise WikimemError(f"Give the speaker's name, in 1 to {MAX_SPEAKER_CHARS} characters.")
    said = start_or_now(date)
    turn, day = Entry(new_id(), text, said, speaker), said.date().isoformat()
    with store.transaction() as pages:
        path = pages.add(PageLocation("conversation", day, day, (("date", day),)), [turn])
    return Logged(turn.id, path, speaker, format_time(said))
