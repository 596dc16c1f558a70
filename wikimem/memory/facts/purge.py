"""`forget --purge`: erases a memory, and all that carries it, from every file that wikimem keeps.

Erasing is for good, so sharing a topic is not enough: it takes the whole wording, or a code.

What needs the text is done first, and the pages last of that. The rest needs only the ids, which a
small file holds until the end, so that a purge which was killed can be run again.
"""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import reduce
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.graph.names import Mentions, name_key
from wikimem.llm.extract_triples import erase_stale_triples
from wikimem.memory.adapters import adapters_holding
from wikimem.memory.facts.records import SUFFIX
from wikimem.memory.ids import linked_ids
from wikimem.memory.pages import PageLocation, PageTransaction
from wikimem.memory.retention import erase_recalls
from wikimem.memory.store import MemoryStore
from wikimem.store.entries import entries
from wikimem.store.journal import Event
from wikimem.store.layout import DRAFT, Layout, refuse_links, sync_folder, write_atomically
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.text.words import STOP_WORDS, terms, topic_terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_FEWEST_OF_A_FACT, _FEWEST_OF_TALK = 3, 5
"""Words in a phrase, or terms in a rewording. Fewer, as in "See you tomorrow", recur by chance."""
_LONG_TERM = 8
"""So long a term counts twice, if no other fact or note has it."""
_UNIT = re.compile(f"[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+")
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)(?=.*\d).{4,}")
"""Such as a PIN, and not a year."""
_CODE = re.compile(r"(?=.*\d)(?!\d{1,3}0{3,}$).{6,}")
"""A password, a key or a telephone number, which tells all by itself."""


@dataclass(frozen=True, slots=True)
class PurgedText:
    """A text, as words and as the terms that tell its topic."""

    key: str
    phrase: Mentions | None
    telling: frozenset[str]
    own: frozenset[str]
    """Those of the telling terms that no other fact and no note has."""
    fewest: int

    @classmethod
    def of(cls, text: str, *, is_fact: bool) -> "PurgedText":
        """Read a text."""
        key, fewest = name_key(text), _FEWEST_OF_A_FACT if is_fact else _FEWEST_OF_TALK
        whole = (term for term in topic_terms(text) if len(term) > 1 or not is_unspaced(term))
        telling = frozenset(whole) - STOP_WORDS - {"user", "用户"}
        is_phrase = telling and len(_UNIT.findall(key)) >= fewest
        return cls(key or text, Mentions([key]) if is_phrase else None, telling, telling, fewest)

    def among(self, others: Iterable[str]) -> "PurgedText":
        """Note the terms that are known from elsewhere."""
        return replace(self, own=self.own.difference(others))

    def equals(self, text: str) -> bool:
        """Tell whether a text is this one, but for case and punctuation."""
        return self.key == (name_key(text) or text)

    def is_quoted_in(self, text: str) -> bool:
        """Tell whether a text holds this one word for word, or holds a code that only it has."""
        if self.phrase is not None and self.phrase.find(name_key(text)):
            return True
        return any(map(_CODE.fullmatch, self.own.intersection(terms(text))))

    def is_told_in(self, text: str) -> bool:
        """Tell whether a text quotes this one, or has all of its terms in another order."""
        weight = len(self.telling) + any(len(term) >= _LONG_TERM for term in self.own)
        is_specific = weight >= self.fewest or any(map(_NUMBER.fullmatch, self.own))
        return (is_specific and self.telling <= set(terms(text))) or self.is_quoted_in(text)

    def share_in(self, text: str) -> float:
        """Give the share of its own terms that a text has."""
        return len(self.own.intersection(terms(text))) / max(len(self.own), 1)


_LINK = re.compile(r"\[\[([^\[\]|#]*)[^\[\]]*\]\]")
_NAMELESS = "Untitled"


def is_stated(page: MemoryPage, entry: Entry) -> bool:
    """Tell a fact in its own right from a conclusion, a turn or a line of a summary."""
    return page.kind == "facts" and not entry.get("evidence")


def doomed(pages: Sequence[MemoryPage], target: str, wording: PurgedText) -> set[str]:
    """Give the ids of the entries that have to go with the target, and its own."""
    entries = [(page, entry) for page in pages for entry in page.entries]
    ids = {target} | {entry.id for page, entry in entries if _carries(page, entry, wording)}
    facts = (entry for page, entry in entries if entry.id in ids and is_stated(page, entry))
    sources = {source for entry in facts for source in linked_ids(entry.get("from"))}
    ids |= sources & {entry.id for page, entry in entries if page.kind == "conversation"}
    while True:
        losing = {page.path.removesuffix(".md") for page, entry in entries if entry.id in ids}
        derived = {
            entry.id
            for page, entry in entries
            if entry.id not in ids and _is_derived(page, entry, target, ids, losing, wording)
        }
        if not derived:
            return ids
        ids |= derived


def erase(change: PageTransaction, ids: Collection[str], wording: PurgedText) -> None:
    """Remove these entries, the links to them, and the text wherever else a page has it."""
    for page in change.pages(archived=None):
        for entry in page.entries:
            if entry.id in ids:
                change.remove(page.path, entry.id)
            elif (cleaned := _without_links(entry, ids, wording)) != entry:
                change.put(page.path, cleaned)
    for page in change.pages(archived=None):
        _clean_around_entries(change, page, wording)


def _carries(page: MemoryPage, entry: Entry, wording: PurgedText) -> bool:
    if is_stated(page, entry):
        return wording.equals(entry.plain) or wording.is_quoted_in(entry.text)
    return wording.is_told_in(f"{entry.speaker}\n{entry.text}")


def _is_derived(
    page: MemoryPage,
    entry: Entry,
    target: str,
    ids: set[str],
    losing: set[str],
    wording: PurgedText,
) -> bool:
    """Another fact from the same turn says something else, and stays unless that turn is meant."""
    sources = set(linked_ids(entry.get("from")))
    if is_stated(page, entry):
        return sources == {target}
    whole_pages = {found[1] for found in _LINK.finditer(entry.get("from")) if "#^" not in found[0]}
    return bool(sources & ids or (whole_pages & losing and wording.share_in(entry.text)))


def _without_links(entry: Entry, ids: Collection[str], wording: PurgedText) -> Entry:
    def unlinked(found: re.Match[str]) -> str:
        is_gone = any(name in ids for name in linked_ids(found[0]))
        return "" if is_gone or wording.is_told_in(found[1]) else found[0]

    values = ((key, _LINK.sub(unlinked, value).strip(" ,"), value) for key, value in entry.fields)
    kept = ((key, new) for key, new, old in values if new or not old)
    return replace(entry, fields=tuple(f for f in kept if not wording.is_told_in(f[1])))


def _clean_around_entries(change: PageTransaction, page: MemoryPage, wording: PurgedText) -> None:
    """Drop headings and a person's lines that carry the text. Rename a page whose name does."""
    start = page.matter.body_line
    inside = {line for entry in page.entries for line in range(entry.lines[0], entry.lines[1] + 1)}
    body = [
        line
        for number, line in enumerate(page.lines[start:], start + 1)
        if number in inside or not wording.is_told_in(line)
    ]
    head = list(page.lines[:start])
    if not any(map(wording.is_told_in, (page.path.rpartition("/")[2], *head[1:]))):
        if len(head) + len(body) < len(page.lines):
            change.rewrite(page.path, head + body)
        return
    kept = tuple(
        (item.key, _NAMELESS if wording.is_told_in(item.value) else item.value)
        for item in page.matter.properties
        if item.key not in ("wikimem", "wikimem-format", "archive", "title")
        and not wording.is_told_in(item.key)
    )
    old, nameless = PageLocation.of(page), _NAMELESS + SUFFIX * (page.kind == "facts")
    name, title = (nameless if wording.is_told_in(t) else t for t in (old.name, old.title))
    place = PageLocation(page.kind, name, title, kept, page.archived)
    change.rewrite(page.path, None)
    change.rewrite(change.create(place, []), place.front_matter() + body)


_VERSION = 1
_MOST_NAMED = 10
_OWN = ("at", "id", "kind")
"""The keys of a journal's line whose values nobody typed."""


@dataclass(frozen=True, slots=True)
class Purge:
    """What was erased, the target first, and where the text may still be."""

    ids: tuple[str, ...]
    unreached: tuple[str, ...]


def purge(shelf: MemoryStore, memory_id: str) -> Purge:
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


def _erase_text(engine: Engine, change: PageTransaction, memory_id: str) -> Purge:
    pages = change.pages(archived=None)
    home, target = change.find(memory_id)
    wording = PurgedText.of(target.plain, is_fact=home.kind == "facts")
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
    index: Snapshot, wording: PurgedText, memory: Sequence[MemoryPage]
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


def _erase_questions(engine: Engine, wording: PurgedText, pages: set[str]) -> None:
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
