"""`forget` and `restore`, for facts and for any other entry."""

from dataclasses import dataclass, replace
from datetime import datetime

from wikimem.memory.change import Change, marked
from wikimem.memory.facts.cards import why_archived
from wikimem.memory.facts.listing import Fact
from wikimem.memory.ids import linked_ids
from wikimem.memory.places import Place
from wikimem.memory.shelf import Shelf
from wikimem.report import log
from wikimem.vault.entries import Entry, written


@dataclass(frozen=True, slots=True)
class Forgotten:
    """A memory that is in the archive, or nowhere."""

    id: str
    path: str | None
    """Its page of the archive. None after a purge."""
    erased: tuple[str, ...] = ()
    """The ids of all that a purge erased, its own first."""
    unreached: tuple[str, ...] = ()
    """Sentences that say where a purged text may still be."""


def forget(shelf: Shelf, memory_id: str, purge: bool) -> Forgotten:
    """Move an entry to the archive, or erase it."""
    memory_id = memory_id.strip().removeprefix("^")
    if purge:
        from wikimem.memory.facts import purging

        done = purging.purge(shelf, memory_id)
        return Forgotten(memory_id, None, done.ids, done.unreached)
    with shelf.change() as change:
        page, entry = change.find(memory_id)
        if not page.archived:
            return Forgotten(
                entry.id, change.archive(page.path, entry, "forgotten", datetime.now())
            )
        # A replaced or faded fact still answers for the past, and a repeat can bring it back.
        if why_archived(page, entry) != "forgotten":
            change.put(page.path, marked(entry, "forgotten", datetime.now()))
        return Forgotten(entry.id, page.path)


def restore(shelf: Shelf, memory_id: str) -> Fact:
    """Make an entry current again. What replaced it stays too, and as the newer ranks first."""
    with shelf.change() as change:
        page, entry = change.find(memory_id)
        if not page.archived and not entry.get("until"):
            log.info("%s is not in the archive, so nothing has changed.", entry.id)
            return Fact.of(page, entry)
        rivals = " ".join(filter(None, (entry.get("rivals"), entry.get("by"))))
        today = datetime.now().date().isoformat()
        back = entry.with_fields(archived="", reason="", until="", by="", rivals=rivals)
        back = replace(back.with_fields(restored=today), heading="")
        change.remove(page.path, entry.id)
        path = change.add(Place.of(page), [back])
        if page.kind == "conversation":
            _move_into_order(change, path, back)
        fact = Fact.of(*change.find(entry.id))
    for newer in linked_ids(entry.get("by")):
        log.info("What replaced it is kept too. If that is wrong, run `wikimem forget %s`.", newer)
    return fact


def _move_into_order(change: Change, path: str, turn: Entry) -> None:
    """A turn is read with its neighbours, so it goes back before those that were said after it."""
    if (page := change.page(path)) is None or turn.date is None:
        return
    if later := next((e for e in page.entries if e.date and e.date > turn.date), None):
        before, last = later.lines[0] - 1, page.entries[-1].lines
        rest = (*page.lines[before : last[0] - 1], *page.lines[last[1] :])
        change.rewrite(path, [*page.lines[:before], *written(turn), *rest])
