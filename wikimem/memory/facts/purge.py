"""`forget --purge`: erases a memory from every file that wikimem keeps.

Erasing is for good. So only its true copies, its source turns and what was derived from those go
with it. Whatever else may hold the text is named, and left.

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
from wikimem.memory.facts.records import FACTS_SUFFIX, FactRecord
from wikimem.memory.ids import linked_ids
from wikimem.memory.ledger import Ledger
from wikimem.memory.pages import PageLocation, PageTransaction, is_in_git, typed_properties
from wikimem.memory.retention import erase_recalls
from wikimem.memory.store import MemoryStore
from wikimem.reports import Forgotten
from wikimem.store.entries import entries
from wikimem.store.journal import Event
from wikimem.store.layout import TEMP_SUFFIX, Layout, refuse_symlinks, sync_folder, write_atomically
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.text.words import STOP_WORDS, terms, topic_terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_FEWEST_OF_A_FACT = 3
"""The words in a phrase, or terms in a rewording, that identify a fact. Fewer recur by chance."""
_FEWEST_OF_A_TURN = 5
"""The same for any other entry. A turn such as "See you tomorrow" is said again and again."""
_LONG_TERM = 8
"""A term of this many characters counts twice, if no other fact or note has it."""
_UNIT = re.compile(f"[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+")
"""A word, or up to two characters of a script without spaces."""
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)(?=.*\d).{4,}")
"""Such as a PIN, and not a year."""
_CODE = re.compile(r"(?=.*\d)(?!\d{1,3}0{3,}$).{6,}")
"""A password, a key or a telephone number, which gives the text away all by itself."""

_LINK = re.compile(r"\[\[([^\[\]|#]*)[^\[\]]*\]\]")
_NAMELESS = "Untitled"
"""Stands in for the name or a property of a page that held the text."""

_PENDING_VERSION = 1
"""The format of the file that lists unfinished purges."""
_MOST_NAMED = 10
"""The limit on the similar entries that the report names."""
_UNTYPED_KEYS = ("at", "id", "kind")
"""The keys of a journal's line whose values nobody typed."""


@dataclass(frozen=True, slots=True)
class PurgeResult:
    """What was erased, the target first, and where the text may still be."""

    ids: tuple[str, ...]
    unreached: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _PurgedText:
    """The text to erase, with tests for whether another text carries it."""

    key: str
    phrase: Mentions | None
    """Finds it word for word. None if it is so short that it could recur by chance."""
    topic: frozenset[str]
    """Its terms, without stop words."""
    unique: frozenset[str]
    """Those of them that no other fact and no note has."""
    fewest: int
    """How many words or terms it takes to identify it."""

    @classmethod
    def of(cls, text: str, *, is_fact: bool) -> "_PurgedText":
        """Read a text."""
        key, fewest = name_key(text), _FEWEST_OF_A_FACT if is_fact else _FEWEST_OF_A_TURN
        whole = (term for term in topic_terms(text) if len(term) > 1 or not is_unspaced(term))
        topic = frozenset(whole) - STOP_WORDS - {"user", "用户"}
        is_phrase = topic and len(_UNIT.findall(key)) >= fewest
        return cls(key or text, Mentions([key]) if is_phrase else None, topic, topic, fewest)

    def known_elsewhere(self, others: Iterable[str]) -> "_PurgedText":
        """Give a copy in which these terms do not count as unique."""
        return replace(self, unique=self.unique.difference(others))

    def equals(self, text: str) -> bool:
        """Tell whether a text is this one, but for case and punctuation."""
        return self.key == (name_key(text) or text)

    def is_quoted_in(self, text: str) -> bool:
        """Tell whether a text holds this one word for word, or holds a code that only it has."""
        if self.phrase is not None and self.phrase.find(name_key(text)):
            return True
        return any(map(_CODE.fullmatch, self.unique.intersection(terms(text))))

    def is_stated_in(self, text: str) -> bool:
        """Tell whether a text quotes this one, or has all of its terms in another order."""
        weight = len(self.topic) + any(len(term) >= _LONG_TERM for term in self.unique)
        is_specific = weight >= self.fewest or any(map(_NUMBER.fullmatch, self.unique))
        return (is_specific and self.topic <= set(terms(text))) or self.is_quoted_in(text)

    def share_in(self, text: str) -> float:
        """Give the share of its unique terms that a text has."""
        return len(self.unique.intersection(terms(text))) / max(len(self.unique), 1)


def purge_memory(store: MemoryStore, memory_id: str) -> PurgeResult:
    """Erase a memory, its copies, its source turns and what was derived from those."""
    engine = store.engine
    engine.ensure_index()
    with store.locked():
        pending = _read_pending(engine.layout)
        with store.transaction() as transaction:
            held = {entry.id for page in transaction.pages(archived=None) for entry in page.entries}
            if memory_id in held or memory_id not in pending:
                pending[memory_id] = _erase_text(engine, transaction, memory_id)
                _save_pending(engine.layout, pending)
        ids = {name for each in pending.values() for name in each.ids}
        ledger = Ledger.load(engine.layout)
        ledger.forget(ids)
        ledger.save(engine.layout)
        left = [*_erase_leftovers(engine, transaction.folder, ids), *_out_of_reach(engine, ids)]
        _pending_file(engine.layout).unlink()
    return PurgeResult(pending[memory_id].ids, (*pending[memory_id].unreached, *left))


def plan_purge(store: MemoryStore, memory_id: str) -> Forgotten:
    """Say what a purge would erase and leave, and change nothing."""
    store.engine.ensure_index()
    if memory_id in (pending := _read_pending(store.layout)):
        done = pending[memory_id]  # Its texts are gone already.
        return Forgotten(memory_id, None, done.ids, done.unreached, ("",) * len(done.ids))
    pages = store.read()
    texts = {e.id: e.plain for page in pages.pages(archived=None) for e in page.entries}
    plan, _ = _erase_from_pages(store.engine, pages, memory_id)
    unreached = *plan.unreached, *_out_of_reach(store.engine, plan.ids)
    return Forgotten(memory_id, None, plan.ids, unreached, tuple(texts[name] for name in plan.ids))


def _erase_text(engine: Engine, transaction: PageTransaction, memory_id: str) -> PurgeResult:
    """Erase the text from the pages and the journal, which is all the work that needs it."""
    result, purged = _erase_from_pages(engine, transaction, memory_id)
    _erase_questions(engine, purged, {page.path for page in transaction.pages(archived=None)})
    return result


def _erase_from_pages(
    engine: Engine, transaction: PageTransaction, memory_id: str
) -> tuple[PurgeResult, _PurgedText]:
    pages = transaction.pages(archived=None)
    home, target = transaction.find(memory_id)
    purged = _PurgedText.of(target.plain, is_fact=home.kind == "facts")
    others = (e.plain for page in pages for e in page.entries if _is_stated_fact(page, e))
    apart = (text for text in others if purged.key not in name_key(text))
    purged = purged.known_elsewhere(term for text in apart for term in terms(text))
    in_notes, notes = engine.read(lambda index: _in_notes(index, purged, pages), refresh=True)
    purged = purged.known_elsewhere(in_notes)
    ids = _ids_to_erase(pages, home, target, purged)
    _erase_entries(transaction, ids, purged)
    unreached = [f"Your note {path} holds it, and wikimem edits no note." for path in notes]
    unreached += _left_in_memory(transaction.pages(archived=None), purged)
    return PurgeResult((memory_id, *sorted(ids - {memory_id})), tuple(unreached)), purged


def _left_in_memory(pages: Sequence[MemoryPage], purged: _PurgedText) -> Iterator[str]:
    """Name what says more than the text, and so was left for the user to judge."""
    stating, like = [], []
    for page in pages:
        for entry in page.entries:
            if purged.is_stated_in("\n".join(page.lines[entry.lines[0] - 1 : entry.lines[1]])):
                stating.append(entry.id)
            elif purged.share_in(entry.plain) >= 0.5:
                like.append(entry.id)
        if any(map(purged.is_stated_in, (page.path, *_outside_entries(page).values()))):
            yield f"{page.path} may hold it outside its entries. Edit that page by hand."
    if stating:
        yield f"These may hold it, and say more. Purge any that should go: {', '.join(stating)}."
    if like:
        named = ", ".join(like[:_MOST_NAMED]) + ", ..." * (len(like) > _MOST_NAMED)
        yield f"These share rare words with it, and may be worth purging too: {named}."


def _outside_entries(page: MemoryPage) -> dict[int, str]:
    """Give the lines that no entry holds, by their places from 0."""
    inside = {at for entry in page.entries for at in range(entry.lines[0] - 1, entry.lines[1])}
    return {at: line for at, line in enumerate(page.lines) if at not in inside}


def _in_notes(
    index: Snapshot, purged: _PurgedText, memory: Sequence[MemoryPage]
) -> tuple[set[str], list[str]]:
    """Give the terms that notes use apart from the text, and the notes that hold the text."""
    held = {t: found["passage"] for t, found in index.postings(sorted(purged.topic)).items()}
    every = reduce(np.intersect1d, held.values()).tolist() if held else []
    quoting = [p for p in index.passages(every).values() if purged.is_stated_in(p.plain)]
    used = set()
    for term, passages in held.items():
        rows = list(set(passages.tolist()) - {passage.id for passage in quoting})
        if sum(entry.kind != "transcript" for entry in entries(index, rows).values()) < len(rows):
            used.add(term)
    return used, sorted({passage.path for passage in quoting} - {page.path for page in memory})


def _ids_to_erase(
    pages: Sequence[MemoryPage], home: MemoryPage, original: Entry, purged: _PurgedText
) -> set[str]:
    """Give the ids of the entries that have to go with the target, and its own."""
    entries = [(page, entry) for page in pages for entry in page.entries]
    target, sentence = original.id, _sentence(home, original)
    ids = {target} | {e.id for page, e in entries if _is_copy(page, e, sentence, purged)}
    facts = (entry for page, entry in entries if entry.id in ids and _is_stated_fact(page, entry))
    sources = {source for entry in facts for source in linked_ids(entry.get("from"))}
    ids |= sources & {entry.id for page, entry in entries if page.kind == "conversation"}
    while True:
        losing = {page.path.removesuffix(".md") for page, entry in entries if entry.id in ids}
        derived = {
            entry.id
            for page, entry in entries
            if entry.id not in ids and _is_derived(page, entry, target, ids, losing, purged)
        }
        if not derived:
            return ids
        ids |= derived


def _is_copy(page: MemoryPage, entry: Entry, original: str, purged: _PurgedText) -> bool:
    """Tell whether an entry says just what the `original` sentence does."""
    if not purged.equals(entry.plain):
        return False
    if page.kind == "facts":
        return name_key(_sentence(page, entry)) == name_key(original)
    return purged.phrase is not None


def _sentence(page: MemoryPage, entry: Entry) -> str:
    """Give a fact with its subject, since "Lives in Porto" can be said of two people."""
    return FactRecord.of(page, entry).sentence if page.kind == "facts" else entry.plain


def _is_derived(
    page: MemoryPage,
    entry: Entry,
    target: str,
    ids: set[str],
    losing: set[str],
    purged: _PurgedText,
) -> bool:
    """Tell whether an entry came from what is erased. `losing` are the pages that lose entries.

    Another fact from the same turn says something else, and stays unless that turn is the target.
    """
    sources = set(linked_ids(entry.get("from")))
    if _is_stated_fact(page, entry):
        return sources == {target}
    whole_pages = {found[1] for found in _LINK.finditer(entry.get("from")) if "#^" not in found[0]}
    return bool(sources & ids or (whole_pages & losing and purged.share_in(entry.text)))


def _is_stated_fact(page: MemoryPage, entry: Entry) -> bool:
    """Tell a fact in its own right from a conclusion, a turn or a line of a summary."""
    return page.kind == "facts" and not entry.get("evidence")


def _erase_entries(transaction: PageTransaction, ids: Collection[str], purged: _PurgedText) -> None:
    """Remove these entries, the links to them, and the names and lines that copy the text."""
    before = transaction.pages(archived=None)
    losing = {page.path for page in before if any(entry.id in ids for entry in page.entries)}
    for page in before:
        for entry in page.entries:
            if entry.id in ids:
                transaction.remove(page.path, entry.id)
            elif (cleaned := _without_links(entry, ids, purged)) != entry:
                transaction.put(page.path, cleaned)
    for page in transaction.pages(archived=None):
        _clean_around_entries(transaction, page, purged, has_lost=page.path in losing)


def _without_links(entry: Entry, ids: Collection[str], purged: _PurgedText) -> Entry:
    """Strip an entry's fields of links to erased entries, and of the text."""

    def unlinked(found: re.Match[str]) -> str:
        is_gone = any(name in ids for name in linked_ids(found[0]))
        return "" if is_gone or purged.is_stated_in(found[1]) else found[0]

    values = ((key, _LINK.sub(unlinked, value).strip(" ,"), value) for key, value in entry.fields)
    kept = ((key, new) for key, new, old in values if new or not old)
    return replace(entry, fields=tuple(f for f in kept if not purged.equals(f[1])))


def _clean_around_entries(
    transaction: PageTransaction, page: MemoryPage, purged: _PurgedText, *, has_lost: bool
) -> None:
    """Drop the lines that are the text. Rename a page that wikimem named after it."""
    start = page.matter.body_line
    copies = {at for at, line in _outside_entries(page).items() if purged.equals(line)}
    body = [line for at, line in enumerate(page.lines[start:], start) if at not in copies]
    head, old = list(page.lines[:start]), PageLocation.of(page)
    is_named_so = purged.is_stated_in if has_lost or page.kind == "insights" else purged.equals
    if not any(map(is_named_so, (old.name, old.title))):
        if len(head) + len(body) < len(page.lines):
            transaction.rewrite(page.path, head + body)
        return
    kept = tuple((k, _NAMELESS if purged.is_stated_in(v) else v) for k, v in old.properties)
    nameless = _NAMELESS + FACTS_SUFFIX * (page.kind == "facts")
    name, title = (nameless if purged.is_stated_in(t) else t for t in (old.name, old.title))
    place = PageLocation(page.kind, name, title, kept, page.archived)
    transaction.rewrite(page.path, None)
    transaction.rewrite(
        transaction.create(place, []),
        [*place.front_matter(transaction.scope)[:-1], *typed_properties(page), "---", *body],
    )


def _erase_questions(engine: Engine, purged: _PurgedText, pages: set[str]) -> None:
    """Drop the questions and feedback in the journal that give the text away.

    A question is worth little, so one word that only the text has is enough to drop it.
    """

    def reveals(value: object) -> bool:
        if isinstance(value, list):
            return any(map(reveals, value))
        if not isinstance(value, str) or value in pages:
            return False
        return bool(purged.share_in(value)) or purged.is_stated_in(value)

    def revise(event: Event) -> Event | None:
        return (
            None
            if reveals([value for key, value in event.items() if key not in _UNTYPED_KEYS])
            else event
        )

    for journal in engine.journal.with_scopes():
        for stream in ("asks", "feedback", "verdicts"):
            journal.rewrite(stream, revise)


def _erase_leftovers(engine: Engine, folder: str, ids: Collection[str]) -> Iterator[str]:
    """Erase what outlives a page, and say what could not be."""
    layout = engine.layout
    erase_recalls(engine, ids)
    for journal in engine.journal.with_scopes():
        journal.rewrite("verdicts", lambda event: None if event.get("id") in ids else event)
    for digest in layout.cache.glob("learned*.sqlite"):
        digest.unlink()
    layout.generated.unlink(missing_ok=True)
    for top in (layout.home, layout.root / folder):
        for parent, _, files in os.walk(top):
            for name in files if Path(parent) != layout.cache else ():
                if name.endswith(TEMP_SUFFIX):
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


def _out_of_reach(engine: Engine, ids: Collection[str]) -> Iterator[str]:
    """Name the places beyond wikimem's files that may still hold the text."""
    for folder in adapters_holding(engine.layout, ids):
        yield f"The adapter {folder} learned it. Run `wikimem internalize` again, or delete it."
    if (model := engine.layout.checkpoint).exists():
        yield (
            f"The trained model {model.relative_to(engine.root).as_posix()} may have learned from "
            "it. Delete it, and run `wikimem train` again."
        )
    if is_in_git(engine.root):
        yield "The git history holds whatever was committed."
    yield "Backups, sync services and any LLM that it was sent to keep their own copies."


def _read_pending(layout: Layout) -> dict[str, PurgeResult]:
    """Read the purges that were killed before they finished, by the ids of their targets."""
    if not (file := _pending_file(layout)).exists():
        return {}
    try:
        record = json.loads(file.read_bytes())
        if record["version"] == _PENDING_VERSION:
            lists = ((each["ids"], each["unreached"]) for each in record["purges"])
            return {a[0]: PurgeResult(tuple(map(str, a)), tuple(map(str, b))) for a, b in lists}
    except (ValueError, TypeError, LookupError):
        pass
    raise WikimemError(f"{file} is not a purge that this wikimem can finish. Move it away.")


def _save_pending(layout: Layout, pending: dict[str, PurgeResult]) -> None:
    record = {"version": _PENDING_VERSION, "purges": list(map(asdict, pending.values()))}
    write_atomically(_pending_file(layout), json.dumps(record).encode())
    sync_folder(layout.home)


def _pending_file(layout: Layout) -> Path:
    refuse_symlinks(layout.root, file := layout.home / "purging.json")
    return file
