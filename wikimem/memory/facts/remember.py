"""`remember`: find a fact's subject, ask the router, and file it by its date."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time
from typing import Literal

from wikimem.encoder.encoding import Encoder
from wikimem.errors import EncoderUnavailableError, WikimemError
from wikimem.graph.names import name_key
from wikimem.llm.client import configured
from wikimem.llm.replies import LlmError
from wikimem.memory.adapters import AdaptedModel
from wikimem.memory.facts.fact_index import FactIndex, FactQuery
from wikimem.memory.facts.records import SUFFIX, FactRecord, repeats
from wikimem.memory.facts.replace import FactComparer, FactRelations, Placement, Timeline
from wikimem.memory.facts.subjects import (
    MAX_SUBJECT,
    USER,
    SubjectMention,
    find_mentions,
    find_subject,
    linked,
    subject_key,
)
from wikimem.memory.ids import linked_ids, new_id
from wikimem.memory.pages import PageLocation, PageTransaction, file_name
from wikimem.memory.router.decide import Router
from wikimem.memory.store import MemoryStore
from wikimem.progress import log
from wikimem.reports import Remembered
from wikimem.store.entries import notes_named
from wikimem.text.dates import When, moment, spell
from wikimem.text.folding import compose
from wikimem.text.language import foreign_share
from wikimem.text.sentences import one_line
from wikimem.text.words import terms
from wikimem.vault.entry_format import Entry, tidy

MAX_FACT = 2000
"""Characters: a paragraph. What is longer is a note, and could not be compared as one statement."""

_NAME_BYTES = 120
"""Of a subject in its file's name, which leaves room for the suffix."""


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


class FactWriter:
    """Keeps the catalogue and the router loaded. Its callers hold the lock, or write nothing."""

    def __init__(self, shelf: MemoryStore) -> None:
        self._shelf, self._engine = shelf, shelf.engine
        self._identity: str | None = None
        self._has_met_foreign = False

    def remember(
        self, text: str, *, about: str | None, date: When | None, force: bool, pin: bool
    ) -> Remembered:
        """Store a fact, and have it on the disk."""
        at = None if date is None else moment(date)
        draft = _checked(NewFact(text, about, at, {"pinned": "true" * pin}, force=force))
        self._engine.ensure_index()
        with self._shelf.batch(), self._shelf.locked():
            with self._shelf.change() as change:
                result = self.store(change, draft, moment(None), ask_llm=not force)
            self._catalogue.saved(change)
        if not self._has_met_foreign and foreign_share([draft.text]):
            # Indexing is what gives a young vault the multilingual encoder, which the rest needs.
            self._has_met_foreign = True
            self._shelf.index()
        return result

    def store(
        self, change: PageTransaction, draft: NewFact, now: datetime, *, ask_llm: bool = False
    ) -> Remembered:
        """Route a fact and edit the pages of a change, which may be a dry run, or a long one."""
        draft = _checked(draft)
        self._follow_encoder()
        try:
            return self._store(change, draft, now, ask_llm)
        except EncoderUnavailableError as error:
            log.warning("%s Until then, facts are compared by their words alone.", error)
            self._use(None)
            return self._store(change, draft, now, ask_llm)

    def twins(self, change: PageTransaction, subject: str, fact: Entry) -> tuple[str, ...]:
        """Give the ids of the other current facts that already say all that this one says."""
        self._follow_encoder()
        self._catalogue.follow(change)
        probe = self._probe(fact.plain, subject, datetime.now())
        holding, _ = self._catalogue.nearest.around(probe)
        others = [card for card in holding if card.id != fact.id and not card.archived]
        verdict = self._alone.verdict(probe, others, ())
        return tuple(card.id for card in verdict.same)

    def _store(
        self, change: PageTransaction, draft: NewFact, now: datetime, ask_llm: bool
    ) -> Remembered:
        catalogue, timeline = self._catalogue, Timeline(change, now)
        catalogue.follow(change)
        plain = Entry("", draft.text).plain
        subject = self._subject(plain, draft.about)
        probe = self._probe(plain, subject, draft.date or now)
        verdict = self._verdict(change, probe, self._with_llm if ask_llm else self._alone, timeline)
        verdict = verdict.sparing(_said_together(draft, verdict, timeline))
        verdict = verdict.forced() if draft.force else verdict
        at = draft.date or _today(now, verdict, timeline)
        stored = "" if at.date() == now.date() else now.date().isoformat()
        text = linked(draft.text, self._mentions(draft.text))
        entry = Entry(draft.id or new_id(), text).with_fields(**draft.fields or {}, stored=stored)
        outcome = timeline.insert(place_of(subject), entry, at, verdict)
        timeline.retire(catalogue.nearest.ended(now))
        catalogue.reread(change, timeline.touched)
        return _reported(outcome, verdict, now)

    def _verdict(
        self, change: PageTransaction, probe: FactQuery, judge: FactComparer, timeline: Timeline
    ) -> FactRelations:
        """Judge again whenever a page turns out to have been edited since it was catalogued."""
        while True:
            verdict = judge.verdict(probe, *self._catalogue.nearest.around(probe))
            if not (stale := {card.path for card in verdict.cards if not timeline.find(card)}):
                return verdict
            self._catalogue.reread(change, stale | {edit.path for edit in change.edits()})

    def _probe(self, plain: str, subject: str, at: datetime) -> FactQuery:
        return FactQuery(plain, subject, self._catalogue.vector(subject, plain), at)

    def _subject(self, plain: str, about: str | None) -> str:
        """One subject has one spelling: that of its facts, else that of the user's page."""
        plain = compose(plain)
        name = about or find_subject(plain, self._mentions(plain))
        if subject_key(name) == subject_key(USER):
            return USER
        whole = (
            m for m in self._mentions(name) if name_key(name[m.start : m.end]) == name_key(name)
        )
        spelt = self._catalogue.spelling(name) or next((m.subject for m in whole), name)
        return spelt.removesuffix(SUFFIX)

    def _mentions(self, text: str) -> list[SubjectMention]:
        pages = self._engine.read(lambda index: notes_named(index, terms(text)), refresh=False)
        return find_mentions(text, pages, self._catalogue.spelling)

    def _follow_encoder(self) -> None:
        """The first call also takes in changed notes, as a question does, so that links work."""
        self._engine.ensure_index()
        identity = self._engine.read(lambda i: i.header.identity, refresh=self._identity is None)
        if identity != self._identity:
            self._use(self._engine.encoder())
            self._identity = identity

    def _use(self, encoder: Encoder | None) -> None:
        self._catalogue = FactIndex(self._engine, encoder)
        self._alone = self._with_llm = FactComparer(Router(encoder, None))
        try:
            # A model that was taught to recite facts is a poor judge of other questions.
            if reader := AdaptedModel.of(self._engine.layout):
                self._with_llm = replace(self._alone, reader=reader)
            elif chat := configured():
                self._with_llm = FactComparer(Router(encoder, chat))
        except LlmError as error:
            log.warning("%s Going on without it.", error)


def place_of(subject: str) -> PageLocation:
    """Give the page for the facts about a subject."""
    name = file_name(subject).encode()[:_NAME_BYTES].decode(errors="ignore").rstrip()
    return PageLocation("facts", name + SUFFIX, subject + SUFFIX, (("about", subject),))


def _checked(draft: NewFact) -> NewFact:
    if len(draft.text) > MAX_FACT:
        raise WikimemError(
            f"The fact has {len(draft.text):,} characters, and the limit is {MAX_FACT:,}. "
            "Store it as several facts, or save it as a note in the vault."
        )
    if not (text := tidy(draft.text)):
        raise WikimemError("The fact is empty. Give a sentence to remember.")
    about = one_line(Entry("", draft.about or "").plain)
    if len(about) > MAX_SUBJECT:
        raise WikimemError(f"A subject has at most {MAX_SUBJECT} characters. Give a shorter name.")
    return replace(draft, text=text, about=about or None)


def _said_together(draft: NewFact, verdict: FactRelations, timeline: Timeline) -> list[FactRecord]:
    """Pick the changed facts that were drawn from the same turn as this one, and so hold too."""
    turns = set(linked_ids((draft.fields or {}).get("from", "")))
    found = ((card, timeline.find(card)) for card in verdict.changed if turns)
    return [card for card, entry in found if entry and turns & {*linked_ids(entry.get("from"))}]


def _today(now: datetime, verdict: FactRelations, timeline: Timeline) -> datetime:
    """Date a fact by its day, unless a fact that it must follow has a time on that day."""
    midnight = datetime.combine(now, time.min)
    found = filter(None, map(timeline.find, verdict.cards))
    dates = (date for e in found for date in (e.date or midnight, *repeats(e.get("seen"))))
    return max([midnight, *(date for date in dates if date <= now)])


def _reported(outcome: Placement, verdict: FactRelations, now: datetime) -> Remembered:
    entry, reason = outcome.filed.entry, verdict.reason
    if not outcome.is_repeat and (until := entry.get("until")):
        reason = f"a later value holds from {until}"
    elif outcome.replaces and entry.date and entry.date > now:
        reason += f", from {spell(entry.date)}"
    action: Literal["new", "update", "skip"] = "skip" if outcome.is_repeat else "new"
    named = entry.id, outcome.filed.path, outcome.replaces
    return Remembered("update" if outcome.replaces else action, *named, reason, verdict.decided_by)
