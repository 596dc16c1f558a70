"""`remember`: finds a fact's subject, compares it with stored facts, and files it by its date."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import Literal

from wikimem.encoder.encoding import Encoder
from wikimem.encoder.tuned import TunedModel
from wikimem.errors import EncoderUnavailableError, WikimemError
from wikimem.graph.names import name_key
from wikimem.llm.client import Chat, configured_chat
from wikimem.llm.replies import LlmError
from wikimem.memory.adapters import AdaptedModel
from wikimem.memory.extractor import category_of
from wikimem.memory.facts.fact_index import FactIndex, FactQuery
from wikimem.memory.facts.records import FACTS_SUFFIX, FactRecord, seen_dates
from wikimem.memory.facts.replace import FactComparer, FactRelations, Placement, Timeline
from wikimem.memory.facts.routed import note_routed
from wikimem.memory.facts.subjects import (
    MAX_SUBJECT,
    USER,
    SubjectMention,
    find_mentions,
    find_subject,
    subject_key,
    with_links,
)
from wikimem.memory.ids import is_identifier, linked_ids, new_id
from wikimem.memory.pages import PageLocation, PageTransaction
from wikimem.memory.router.decide import Router
from wikimem.memory.store import MemoryStore
from wikimem.progress import log
from wikimem.reports import Remembered, Rival
from wikimem.store.entries import notes_named
from wikimem.text.dates import format_time, start_or_now
from wikimem.text.folding import compose
from wikimem.text.language import foreign_share
from wikimem.text.secrets import holds_secret
from wikimem.text.sentences import one_line
from wikimem.text.words import terms
from wikimem.vault.entry_format import Entry, normalise_text
from wikimem.vault.file_names import file_name

MAX_FACT = 2000
"""Characters: a paragraph. What is longer is a note, and could not be compared as one statement."""

_LINK_TARGET = re.compile(r"\[\[([^\[\]|#]*)")
_NAME_BYTES = 120
"""The limit on a subject in its file's name, which leaves room for the suffix."""


@dataclass(frozen=True, slots=True)
class NewFact:
    """A fact to store."""

    text: str
    about: str | None = None
    date: datetime | None = None
    fields: Mapping[str, str] | None = None
    id: str = ""
    """The id that it gets if it is new. Default: a random one."""
    force: bool = False
    category: str | None = None
    """Default: the one that the memory model gives it."""
    replaces: tuple[str, ...] = ()
    """The ids of facts that it ends, whatever the router thinks."""


class FactWriter:
    """Stores facts, and keeps the fact index and the router loaded between them.

    `remember` takes the write lock. Callers of the other methods hold it, or write nothing.
    """

    def __init__(self, store: MemoryStore) -> None:
        self._memory, self._engine = store, store.engine
        self._identity: str | None = None
        self._chat: Chat | None = None
        self._adapted: AdaptedModel | None = None
        self.model: TunedModel | None = None
        """The memory model, once `load_model` has got it."""
        self._load_comparers()
        self._has_met_foreign = False

    def remember(self, new: NewFact) -> Remembered:
        """Store a fact in a transaction of its own."""
        new = _checked(new)
        self._engine.ensure_index()
        self.load_model()
        with self._memory.batch(), self._memory.locked():
            with self._memory.transaction() as pages:
                result = self.store(pages, new, start_or_now(None), ask_llm=not new.force)
            self._fact_index.saved(pages)
            note_routed(self._engine.layout, [result.id] if self.model else [])
        if not self._has_met_foreign and foreign_share([new.text]):
            # Indexing is what gives a young vault the multilingual encoder, which the rest needs.
            self._has_met_foreign = True
            self._memory.index()
        return result

    def load_model(self) -> TunedModel | None:
        """Get the memory model, if it can be had. Call this before taking the lock."""
        if self.model is None and (model := self._engine.memory_model.get()):
            self.model = model
            self._load_comparers()
        return self.model

    def category(self, text: str) -> str:
        """Give the value of a fact's field `category`, which is empty for an ordinary one."""
        if holds_secret(text):
            return "secret"
        return category_of(self.model, text).replace("fact", "") if self.model else ""

    def store(
        self, pages: PageTransaction, new: NewFact, now: datetime, *, ask_llm: bool = False
    ) -> Remembered:
        """Store a fact in the caller's transaction, which may be a dry run, or a long one."""
        new = _checked(new)
        self._sync_encoder()
        try:
            return self._route_and_insert(pages, new, now, ask_llm)
        except EncoderUnavailableError as error:
            log.warning("%s Until then, facts are compared by their words alone.", error)
            self._load(None)
            return self._route_and_insert(pages, new, now, ask_llm)

    def twins(self, pages: PageTransaction, subject: str, fact: Entry) -> tuple[str, ...]:
        """Give the ids of the other current facts that already say all that this one says."""
        self._sync_encoder()
        self._fact_index.sync(pages)
        query = self._query(fact.plain, subject, datetime.now())
        holding, _ = self._fact_index.nearest.around(query)
        others = [record for record in holding if record.id != fact.id and not record.archived]
        relations = self._local.compare(query, others, ())
        return tuple(record.id for record in relations.same)

    def clashes(
        self, pages: PageTransaction, subject: str, fact: Entry
    ) -> Iterator[tuple[FactRecord, FactRecord, bool]]:
        """Yield a current fact with each that it clashes with, the older first, and if surely."""
        self._sync_encoder()
        self._fact_index.sync(pages)
        query = self._query(fact.plain, subject, datetime.now())
        nearest, _ = self._fact_index.nearest.around(query)
        holding = [record for record in nearest if not record.archived and pages.owns(record.path)]
        own = next((record for record in holding if record.id == fact.id), None)
        for other in (record for record in holding if own and record.id != fact.id):
            older, newer = sorted((own or other, other), key=lambda r: (r.start, r.id))
            query = self._query(newer.plain, newer.subject, newer.start)
            relations = self._local.compare(query, [older], ())
            if relations.changed or relations.doubtful:
                yield older, newer, bool(relations.changed)

    def reread(self, pages: PageTransaction, paths: Collection[str]) -> None:
        """Take in pages that the caller has edited in a transaction that this has seen."""
        if self._identity is not None:
            self._fact_index.reread(pages, paths)

    def _route_and_insert(
        self, pages: PageTransaction, new: NewFact, now: datetime, ask_llm: bool
    ) -> Remembered:
        fact_index, timeline = self._fact_index, Timeline(pages, now)
        fact_index.sync(pages)
        is_verbatim = self._has_literal_brackets(new.text)
        plain = new.text if is_verbatim else Entry("", new.text).plain
        subject = self._subject(plain, new.about)
        query = self._query(plain, subject, new.date or now)
        comparer = self._with_llm if ask_llm else self._local
        relations = self._relations(pages, query, comparer, timeline)
        relations = relations.keeping(_from_same_turn(new, relations, timeline))
        relations = relations.forced() if new.force else relations
        ended = [_record_to_end(pages, name) for name in new.replaces]
        relations = relations.without(ended)
        # A scope changes nothing that is shared: it adds no repeat to it, and only rivals it.
        shared = [record for record in relations.records if not pages.owns(record.path)]
        known = [r for r in relations.same if r in shared and not r.archived]
        if known and not (ended or (new.fields or {}).get("pinned")):
            return Remembered(
                "skip", known[0].id, known[0].path, (), relations.reason, relations.decided_by
            )
        relations = relations.keeping([r for r in relations.changed if r in shared])
        relations = relations.without([r for r in relations.same if r in shared])
        at = new.date or _default_date(now, relations, timeline)
        stored = "" if at.date() == now.date() else now.date().isoformat()
        text = new.text if is_verbatim else with_links(new.text, self._mentions(new.text))
        is_known = new.category is not None and not holds_secret(plain)
        category = (new.category or "").replace("fact", "") if is_known else self.category(plain)
        entry = Entry(new.id or new_id(), text).with_fields(
            **new.fields or {}, category=category, verbatim="true" * is_verbatim, stored=stored
        )
        placement = timeline.insert(facts_location(subject), entry, at, relations)
        placement = timeline.end(ended, at, placement)
        timeline.retire([r for r in fact_index.nearest.ended(now) if pages.owns(r.path)])
        fact_index.reread(pages, timeline.touched)
        return _report(placement, relations, bool(ended), now)

    def _has_literal_brackets(self, text: str) -> bool:
        """Tell whether a text has [[brackets]] that name no page, and so may be code."""
        if Entry("", text).plain == text:
            return False
        names = (name.rpartition("/")[2] for name in _LINK_TARGET.findall(text))
        return not all(
            any(m.path and m.end - m.start == len(n) for m in self._mentions(n)) for n in names
        )

    def _relations(
        self, pages: PageTransaction, query: FactQuery, comparer: FactComparer, timeline: Timeline
    ) -> FactRelations:
        """Compare a fact with the nearest, and again if one's page was edited since it was read."""
        while True:
            relations = comparer.compare(query, *self._fact_index.nearest.around(query))
            stale = {record.path for record in relations.records if not timeline.find(record)}
            if not stale:
                return relations
            self._fact_index.reread(pages, stale | {edit.path for edit in pages.edits()})

    def _query(self, plain: str, subject: str, at: datetime) -> FactQuery:
        return FactQuery(plain, subject, self._fact_index.vector(subject, plain), at)

    def _subject(self, plain: str, about: str | None) -> str:
        """Give a fact's subject, spelt as its other facts do, or else as the user's page does."""
        plain = compose(plain)
        name = about or find_subject(plain, self._mentions(plain))
        if subject_key(name) == subject_key(USER):
            return USER
        if about and is_identifier(about):
            return about
        whole = (
            m for m in self._mentions(name) if name_key(name[m.start : m.end]) == name_key(name)
        )
        spelt = self._fact_index.spelling(name) or next((m.subject for m in whole), name)
        return spelt.removesuffix(FACTS_SUFFIX)

    def _mentions(self, text: str) -> list[SubjectMention]:
        pages = self._engine.read(lambda index: notes_named(index, terms(text)), refresh=False)
        return find_mentions(text, pages, self._fact_index.spelling)

    def _sync_encoder(self) -> None:
        """Load the index's encoder if it has changed.

        The first call also indexes changed notes, as a question does, so that links work.
        """
        self._engine.ensure_index()
        identity = self._engine.read(lambda i: i.header.identity, refresh=self._identity is None)
        if identity != self._identity:
            self._load(self._engine.encoder())
            self._identity = identity

    def _load(self, encoder: Encoder | None) -> None:
        """Set up the fact index and the comparers, one with the user's LLM and one without."""
        self._fact_index = FactIndex(self._engine, encoder)
        try:
            # A model that was taught to recite facts is a poor judge of other questions.
            self._adapted = AdaptedModel.of(self._engine.layout)
            self._chat = None if self._adapted else configured_chat()
        except LlmError as error:
            log.warning("%s Going on without it.", error)
        self._load_comparers()

    def _load_comparers(self) -> None:
        self._local = FactComparer(Router(self.model, None))
        self._with_llm = FactComparer(Router(self.model, self._chat), self._adapted)


def facts_location(subject: str) -> PageLocation:
    """Give the location of the page for the facts about a subject."""
    name = file_name(subject).encode()[:_NAME_BYTES].decode(errors="ignore").rstrip()
    return PageLocation("facts", name + FACTS_SUFFIX, subject + FACTS_SUFFIX, (("about", subject),))


def _checked(new: NewFact) -> NewFact:
    if len(new.text) > MAX_FACT:
        raise WikimemError(
            f"The fact has {len(new.text):,} characters, and the limit is {MAX_FACT:,}. "
            "Store it as several facts, or save it as a note in the vault."
        )
    if not (text := normalise_text(new.text)):
        raise WikimemError("The fact is empty. Give a sentence to remember.")
    about = one_line(Entry("", new.about or "").plain)
    if len(about) > MAX_SUBJECT:
        raise WikimemError(f"A subject has at most {MAX_SUBJECT} characters. Give a shorter name.")
    return replace(new, text=text, about=about or None)


def _from_same_turn(new: NewFact, relations: FactRelations, timeline: Timeline) -> list[FactRecord]:
    """Pick the changed facts that came from the same turn as the new one, and so hold too."""
    turns = set(linked_ids((new.fields or {}).get("from", "")))
    found = ((record, timeline.find(record)) for record in relations.changed if turns)
    return [record for record, entry in found if entry and turns & {*linked_ids(entry.get("from"))}]


def _default_date(now: datetime, relations: FactRelations, timeline: Timeline) -> datetime:
    """Date a fact by its day, unless a fact that it must follow has a time on that day."""
    midnight = datetime.combine(now, time.min)
    found = filter(None, map(timeline.find, relations.records))
    dates = (date for e in found for date in (e.date or midnight, *seen_dates(e.get("seen"))))
    return max([midnight, *(date for date in dates if date <= now)])


def _record_to_end(pages: PageTransaction, fact_id: str) -> FactRecord:
    page, entry = pages.find(fact_id)
    if page.kind != "facts":
        raise WikimemError(
            f"{entry.id} is no fact, so it cannot be replaced. `forget` archives it."
        )
    return FactRecord.of(page, entry)


def _report(
    placement: Placement, relations: FactRelations, was_told: bool, now: datetime
) -> Remembered:
    entry, reason = placement.filed.entry, "as you said" if was_told else relations.reason
    rivals = tuple(Rival(r.id, r.plain) for r in relations.doubtful if not r.archived)
    if not placement.is_repeat and (until := entry.get("until")):
        reason = f"a later value holds from {until}"
    elif placement.replaces and entry.date and entry.date > now:
        reason += f", from {format_time(entry.date)}"
    action: Literal["new", "update", "skip"] = "skip" if placement.is_repeat else "new"
    named = entry.id, placement.filed.path, placement.replaces
    if placement.replaces:
        action = "update"
    return Remembered(action, *named, reason, "rule" if was_told else relations.decided_by, rivals)
