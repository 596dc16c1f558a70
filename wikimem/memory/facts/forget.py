"""`memories`, `forget` and `restore`: lists facts, and moves any entry to the archive and back."""

import re
from dataclasses import replace
from datetime import datetime

from wikimem.errors import WikimemError
from wikimem.memory.facts.records import (
    FactRecord,
    seen_dates,
    stale_ids,
    version_rank,
    why_archived,
)
from wikimem.memory.facts.subjects import names_subject, subject_key
from wikimem.memory.ids import is_identifier, linked_ids
from wikimem.memory.pages import PageLocation, PageTransaction, with_archive_fields
from wikimem.memory.store import MemoryStore
from wikimem.progress import log
from wikimem.reports import Fact, Forgotten
from wikimem.text.dates import format_time
from wikimem.vault.entry_format import Entry, are_versions, format_entry, id_for_copy
from wikimem.vault.memory_page import MemoryPage


def list_facts(store: MemoryStore, about: str | None, archived: bool) -> tuple[Fact, ...]:
    """List facts by subject and date. With `about`, those of that subject or that name it."""
    stores = [MemoryStore(store.engine.within(None))] * bool(store.layout.scope) + [store]
    every = [
        (p, e) for s in stores for p in s.read().pages("facts", archived=None) for e in p.entries
    ]
    held: dict[str, tuple[MemoryPage, Entry]] = {}
    for page, entry in every:
        # Of the versions that a merge has left, one counts.
        other = held.get(entry.id, (page, entry))
        key = entry.id if are_versions(other[1].text, entry.text) else id_for_copy(entry)
        held[key] = max(held.get(key, (page, entry)), (page, entry), key=version_rank)
    kept = [(page, entry) for page, entry in held.values() if archived or not page.archived]
    stale = stale_ids(store.engine, (entry for _, entry in kept))
    found = (_fact(store, page, entry, is_stale=entry.id in stale) for page, entry in kept)
    shown = (fact for fact in found if archived or fact.state != "replaced")
    wanted = (fact for fact in shown if not about or _is_about(fact, about))
    return tuple(sorted(wanted, key=lambda fact: (subject_key(fact.about), fact.date or "")))


def _is_about(fact: Fact, name: str) -> bool:
    if subject_key(fact.about) == subject_key(name):
        return True
    if is_identifier(name):
        return bool(re.search(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)", fact.text))
    return subject_key(name) != "user" and names_subject(f"{fact.about} {fact.text}", name)


def forget(store: MemoryStore, memory_id: str, purge: bool, dry_run: bool = False) -> Forgotten:
    """Move an entry to the archive, or erase it."""
    memory_id = memory_id.strip().removeprefix("^")
    if purge:
        from wikimem.memory.facts.purge import plan_purge, purge_memory

        if dry_run:
            return plan_purge(store, memory_id)
        done = purge_memory(store, memory_id)
        return Forgotten(memory_id, None, done.ids, done.unreached)
    if dry_run:
        raise WikimemError("A dry run lists what a purge would erase. Ask for a purge too.")
    with store.transaction() as pages:
        paths = [_forget_copy(pages, page, entry) for page, entry in pages.copies(memory_id)]
        return Forgotten(memory_id, paths[0])


def _forget_copy(pages: PageTransaction, page: MemoryPage, entry: Entry) -> str:
    """Archive an entry as forgotten, and give its path."""
    if not page.archived:
        return pages.archive(page.path, entry, "forgotten", datetime.now())
    # A replaced or faded fact still answers for the past, and a repeat can bring it back.
    if why_archived(page, entry) != "forgotten":
        pages.put(page.path, with_archive_fields(entry, "forgotten", datetime.now()))
    return page.path


def restore(store: MemoryStore, memory_id: str) -> Fact:
    """Make an entry current again. What replaced it stays too, and as the newer ranks first."""
    with store.transaction() as pages:
        page, entry = max(pages.copies(memory_id), key=version_rank)
        if not page.archived and not entry.get("until"):
            log.info("%s is not in the archive, so nothing has changed.", entry.id)
            return _fact(store, page, entry)
        rivals = " ".join(filter(None, (entry.get("rivals"), entry.get("by"))))
        days = ", ".join(filter(None, (entry.get("restored"), datetime.now().date().isoformat())))
        restored = entry.with_fields(archived="", reason="", until="", by="", rivals=rivals)
        restored = replace(restored.with_fields(restored=days), heading="")
        for other, copy in pages.copies(entry.id):
            if are_versions(copy.text, entry.text):
                pages.remove(other.path, entry.id)
        path = pages.add(PageLocation.of(page), [restored])
        if page.kind == "conversation":
            _move_into_order(pages, path, restored)
        fact = _fact(store, *pages.find(entry.id))
    for newer in linked_ids(entry.get("by")):
        log.info("What replaced it is kept too. If that is wrong, run `wikimem forget %s`.", newer)
    return fact


def _move_into_order(pages: PageTransaction, path: str, turn: Entry) -> None:
    """Move a restored turn before those said after it, since it is read with its neighbours."""
    if (page := pages.page(path)) is None or turn.date is None:
        return
    if later := next((e for e in page.entries if e.date and e.date > turn.date), None):
        before, last = later.lines[0] - 1, page.entries[-1].lines
        rest = (*page.lines[before : last[0] - 1], *page.lines[last[1] :])
        pages.rewrite(path, [*page.lines[:before], *format_entry(turn), *rest])


def _fact(store: MemoryStore, page: MemoryPage, entry: Entry, *, is_stale: bool = False) -> Fact:
    """Describe an entry as it stands now."""
    record, now = FactRecord.of(page, entry), datetime.now()
    state = "upcoming" if record.start > now else "stale" if is_stale else "current"
    return Fact(
        entry.id,
        entry.plain,
        record.subject,
        record.date or None,
        record.archived or ("replaced" if record.end <= now else state),
        page.path,
        record.until or None,
        tuple(map(format_time, seen_dates(entry.get("seen")))),
        entry.get("pinned").lower() == "true",
        entry.get("term") or "long",
        tuple(linked_ids(entry.get("rivals"))),
        entry.get("category") or None,
        store.engine.scope if page.scope else None,
    )
