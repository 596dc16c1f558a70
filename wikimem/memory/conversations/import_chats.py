"""`import`: stores the conversations of an export, each on pages of its own, and no turn twice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import cast

from wikimem.errors import WikimemError
from wikimem.memory.conversations.exports import Broken, Conversation, read_export
from wikimem.memory.conversations.log_turn import MAX_TURN_CHARS
from wikimem.memory.ids import new_id
from wikimem.memory.ledger import Ledger, tombstone
from wikimem.memory.pages import PAGE_ENTRIES, PageLocation, PageTransaction
from wikimem.memory.store import MemoryStore
from wikimem.progress import log
from wikimem.reports import Imported
from wikimem.store.entries import passages_by_id
from wikimem.text.dates import start_or_now
from wikimem.text.secrets import masked
from wikimem.text.sentences import one_line, truncate
from wikimem.vault.entry_format import Entry, normalise_text

_TITLE = 60
"""Characters of a conversation's title that its pages keep."""
_UNIQUE_KEY = 32
"""A key this long is a UUID. It marks a turn also in a fork, which is another conversation."""
_ENTRIES_A_WRITE = PAGE_ENTRIES // 5
"""A page is closed only between writes, so none gets much longer than a full one."""


def import_chats(store: MemoryStore, file: Path) -> Imported:
    """Store what is new in an export. What cannot be read is named, and the rest is kept."""
    store.engine.ensure_index()
    ledger, broken = Ledger.load(store.layout), list[str]()
    writer, conversations = _Writer(store, ledger), 0
    with store.batch():
        for found in read_export(file, store.engine.progress):
            if isinstance(found, Broken):
                broken.append(f"{found.name}: {found.reason}.")
            elif found.turns:
                writer.add(found)
                conversations += 1
    if broken and not conversations:
        raise WikimemError(
            f"No conversation could be read. {broken[0]}\nGive an export of ChatGPT or Claude, "
            "a transcript of Claude Code, or a list of messages with `role` and `content`."
        )
    for each in broken or ([] if conversations else [f"{file.name}: nothing was said in it."]):
        log.warning("Skipped %s", each)
    return Imported(conversations, writer.stored, len(broken), writer.known, tuple(broken))


def conversation_tag(key: str) -> str:
    """Give what the names of a conversation's pages end in."""
    return f"({new_id(key)[:6]})"


@dataclass(slots=True)
class _Writer:
    store: MemoryStore
    ledger: Ledger
    stored: int = 0
    known: int = 0
    seen: set[str] = field(default_factory=set)

    def add(self, conversation: Conversation) -> None:
        """Store one conversation, all or none."""
        with self.store.transaction() as pages:
            entries = list(_entries(conversation, pages))
            new = self._new(entries)
            for day, of_day in groupby(new, lambda turn: cast(datetime, turn.date).date()):
                location = _location(conversation, day.isoformat())
                # A run that was killed has left pages that are in no index.
                written = pages.ids_at(location)
                due = [entry for entry in of_day if entry.id not in written]
                for start in range(0, len(due), _ENTRIES_A_WRITE):
                    pages.add(location, due[start : start + _ENTRIES_A_WRITE])
                self.stored += len(due)
                self.known -= len(due)
            self.known += len(entries)

    def _new(self, entries: Sequence[Entry]) -> Iterator[Entry]:
        """Leave out the turns that are stored, and those that were forgotten, purged or deleted."""
        ids = [entry.id for entry in entries]
        indexed = self.store.engine.read(lambda i: passages_by_id(i, ids), refresh=not self.seen)
        for entry in entries:
            is_gone = entry.id in self.ledger.read or tombstone(entry.id) in self.ledger.purged
            if not (is_gone or entry.id in indexed or entry.id in self.seen):
                yield entry
            self.seen.add(entry.id)


def _entries(conversation: Conversation, pages: PageTransaction) -> Iterator[Entry]:
    now = start_or_now(None)
    for turn in conversation.turns:
        key = turn.key if len(turn.key) >= _UNIQUE_KEY else f"{conversation.key}\n{turn.key}"
        for number, part in enumerate(_parts(normalise_text(masked(turn.text)))):
            yield Entry(pages.new_id(f"{key}\n{number}"), part, turn.time or now, turn.speaker)


def _parts(text: str) -> Iterator[str]:
    """Cut a turn that is too long for one entry, at the ends of lines where there are any."""
    while text:
        end = len(text) if len(text) <= MAX_TURN_CHARS else text.rfind("\n", 1, MAX_TURN_CHARS)
        end = MAX_TURN_CHARS if end < 0 else end
        yield text[:end].rstrip()
        text = text[end:].lstrip()


def _location(conversation: Conversation, day: str) -> PageLocation:
    subject = truncate(one_line(normalise_text(masked(conversation.title))), _TITLE)
    title, tag = f"{day} {subject}".strip(), conversation_tag(conversation.key)
    properties = ("date", day), ("conversation", new_id(conversation.key))
    name = f"{title.encode()[:130].decode(errors='ignore')} {tag}"
    return PageLocation("conversation", name, title, properties)
