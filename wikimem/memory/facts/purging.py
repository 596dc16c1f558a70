"""`forget --purge`: erases a memory from every file that wikimem keeps.

What needs the text is done first, and the pages last of that. The rest needs only the ids, which a
small file holds until the end, so that a purge which was killed can be run again.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from wikimem.answer.extraction import erase_stale_triples
from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.graph.names import name_key
from wikimem.memory.change import Change
from wikimem.memory.facts.erasing import doomed, erase, is_stated
from wikimem.memory.facts.wording import Wording
from wikimem.memory.internal import adapters_holding
from wikimem.memory.recalls import erase_recalls
from wikimem.memory.shelf import Shelf
from wikimem.store.entries import entries
from wikimem.store.journal import Event
from wikimem.store.layout import DRAFT, Layout, refuse_links, sync_folder, write_atomically
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import terms
from wikimem.vault.memory_page import MemoryPage

_VERSION = 1
_MOST_NAMED = 10
_OWN = ("at", "id", "kind")
"""The keys of a journal's line whose values nobody typed."""


@dataclass(frozen=True, slots=True)
class Purge:
    """What was erased, the target first, and where the text may still be."""

    ids: tuple[str, ...]
    unreached: tuple[str, ...]


def purge(shelf: Shelf, memory_id: str) -> Purge:
    """Erase a memory and all that carries it."""
    engine = shelf.engine
    engine.ensure_index()
    with shelf.locked():
        begun = _read_begun(engine.layout)
        with shelf.change() as change:
            held = {entry.id for page in change.pages(archived=None) for entry in page.entries}
            if memory_id in held or memory_id not in begun:
                begun[memory_id] = _erase_text(engine, change, memory_id)
                _save_begun(engine.layout, begun)
        ids = {name for each in begun.values() for name in each.ids}
        left = [*_erase_leftovers(engine, change.folder, ids), *_beyond(engine, ids)]
        _begun_file(engine.layout).unlink()
    return Purge(begun[memory_id].ids, (*begun[memory_id].unreached, *left))


def _erase_text(engine: Engine, change: Change, memory_id: str) -> Purge:
    pages = change.pages(archived=None)
    home, target = change.find(memory_id)
    wording = Wording.of(target.plain, is_fact=home.kind == "facts")
    others = (e.plain for page in pages for e in page.entries if is_stated(page, e))
    apart = (text for text in others if wording.key not in name_key(text))
    wording = wording.among(term for text in apart for term in terms(text))
    in_notes, notes = engine.read(lambda index: _in_notes(index, wording, pages), refresh=True)
    wording = wording.among(in_notes)
    ids = doomed(pages, memory_id, wording)
    erase(change, ids, wording)
    left = change.pages(archived=None)
    _erase_questions(engine, wording, {page.path for page in left})
    unreached = [f"Your note {path} holds it, and wikimem edits no note." for path in notes]
    if like := [e.id for page in left for e in page.entries if wording.share_in(e.plain) >= 0.5]:
        named = ", ".join(like[:_MOST_NAMED]) + ", ..." * (len(like) > _MOST_NAMED)
        unreached.append(f"These share rare words with it, and may be worth purging too: {named}.")
    return Purge((memory_id, *sorted(ids - {memory_id})), tuple(unreached))


def _in_notes(
    index: Snapshot, wording: Wording, memory: Sequence[MemoryPage]
) -> tuple[set[str], list[str]]:
    """Give the terms that notes use apart from the text, and the notes that hold the text."""
    held = {t: found["passage"] for t, found in index.postings(sorted(wording.telling)).items()}
    every = reduce(np.intersect1d, held.values()).tolist() if held else []
    quoting = [p for p in index.passages(every).values() if wording.is_told_in(p.plain)]
    used = set()
    for term, passages in held.items():
        rows = list(set(passages.tolist()) - {passage.id for passage in quoting})
        if sum(entry.kind != "transcript" for entry in entries(index, rows).values()) < len(rows):
            used.add(term)
    return used, sorted({passage.path for passage in quoting} - {page.path for page in memory})


def _erase_questions(engine: Engine, wording: Wording, pages: set[str]) -> None:
    """A question is worth little, so one word that only the text has is enough to drop it."""

    def betrays(value: object) -> bool:
        if isinstance(value, list):
            return any(map(betrays, value))
        if not isinstance(value, str) or value in pages:
            return False
        return bool(wording.share_in(value)) or wording.is_told_in(value)

    def revise(event: Event) -> Event | None:
        return (
            None if betrays([value for key, value in event.items() if key not in _OWN]) else event
        )

    engine.journal.rewrite("asks", revise)
    engine.journal.rewrite("feedback", revise)


def _erase_leftovers(engine: Engine, folder: str, ids: Collection[str]) -> Iterator[str]:
    """Erase what outlives a page, and say what could not be."""
    layout = engine.layout
    erase_recalls(engine, ids)
    layout.learned.unlink(missing_ok=True)
    for top in (layout.home, layout.root / folder):
        for parent, _, files in os.walk(top):
            for name in files if Path(parent) != layout.cache else ():
                if name.endswith(DRAFT):
                    Path(parent, name).unlink(missing_ok=True)
    engine.close()  # Windows deletes no file that is open.
    engine.indexer().compact()
    erase_stale_triples(engine)
    if len(layout.indexes()) > 1:
        yield "Another program holds the old index open. Close it, and run `wikimem index`."
    try:
        with FileLock(layout.training_lock, blocking=False):
            shutil.rmtree(layout.training, ignore_errors=True)
    except Timeout:
        yield "A `wikimem train` that is running may have read it."


def _beyond(engine: Engine, ids: Collection[str]) -> Iterator[str]:
    for folder in adapters_holding(engine.layout, ids):
        yield f"The adapter {folder} learned it. Run `wikimem internalize` again, or delete it."
    if any((folder / ".git").exists() for folder in (engine.root, *engine.root.parents)):
        yield "The git history holds whatever was committed."
    yield "Backups, sync services and any LLM that it was sent to keep their own copies."


def _begun_file(layout: Layout) -> Path:
    refuse_links(layout.root, file := layout.home / "purging.json")
    return file


def _save_begun(layout: Layout, begun: dict[str, Purge]) -> None:
    record = {"version": _VERSION, "purges": list(map(asdict, begun.values()))}
    write_atomically(_begun_file(layout), json.dumps(record).encode())
    sync_folder(layout.home)


def _read_begun(layout: Layout) -> dict[str, Purge]:
    if not (file := _begun_file(layout)).exists():
        return {}
    try:
        record = json.loads(file.read_bytes())
        if record["version"] == _VERSION:
            lists = ((each["ids"], each["unreached"]) for each in record["purges"])
            return {a[0]: Purge(tuple(map(str, a)), tuple(map(str, b))) for a, b in lists}
    except (ValueError, TypeError, LookupError):
        pass
    raise WikimemError(f"{file} is not a purge that this wikimem can finish. Move it away.")
