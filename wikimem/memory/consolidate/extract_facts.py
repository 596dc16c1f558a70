"""Extracts short-term facts from new turns, and withdraws those whose turns were forgotten."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from wikimem.encoder.tuned import TunedModel
from wikimem.llm.client import Chat, configured_chat
from wikimem.llm.replies import LlmError
from wikimem.memory.consolidate.llm_extraction import (
    Extraction,
    extract_with_llm,
    split_for_calls,
)
from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot, is_user_role
from wikimem.memory.consolidate.statements import LastingStatement, statements, unretracted_turns
from wikimem.memory.facts.records import seen_dates
from wikimem.memory.facts.remember import FactWriter, NewFact
from wikimem.memory.facts.subjects import USER
from wikimem.memory.ids import new_id
from wikimem.memory.ledger import Ledger, tombstone
from wikimem.memory.pages import PageTransaction
from wikimem.progress import Progress, log
from wikimem.reports import Action, ActionKind
from wikimem.text.words import topic_terms
from wikimem.vault.entry_format import Entry

_BATCH_TURNS = 100
"""A batch is saved once it has this many turns, so that a run that is stopped loses little."""
_BATCH_CALLS = 10
"""Or once it has taken this many calls to the LLM."""
_ACTION_KINDS: dict[str, ActionKind] = {"new": "draw", "update": "update", "skip": "repeat"}


def unread_turns(snapshot: MemorySnapshot, ledger: Ledger) -> list[LocatedEntry]:
    """List the turns from which no facts were extracted yet."""
    read = ledger.read | snapshot.facts_by_turn.keys()
    return [turn for turn in snapshot.turns if turn.entry.id not in read]


def extract_in_batches(
    snapshot: MemorySnapshot,
    turns: Sequence[LocatedEntry],
    model: TunedModel | None,
    progress: Progress,
) -> Iterator[list[Extraction]]:
    """Yield the extractions of some days at a time: by the LLM until it fails, else by the model.

    With neither, the turns stay unread.
    """

    def locally(turn: Entry) -> Iterator[LastingStatement]:
        return statements(model, turn, snapshot.said_before(turn.id)) if model else iter(())

    chat, done = _chat() if turns else None, 0
    batch: list[Extraction] = []
    for _, day in groupby(turns, lambda turn: turn.day):
        for portion in split_for_calls([turn.entry for turn in day]):
            progress("Drawing facts from turns", done, len(turns))
            try:
                batch += [extract_with_llm(chat, portion, locally)] if chat else []
            except LlmError as error:
                chat = _without_llm(error)
            if model and not chat:
                facts = [fact for turn in unretracted_turns(portion) for fact in locally(turn)]
                batch.append(Extraction(portion, facts))
            done += len(portion)
        size, calls = (
            sum(len(each.turns) for each in batch),
            sum(bool(each.model) for each in batch),
        )
        if size >= _BATCH_TURNS or calls >= _BATCH_CALLS or done == len(turns):
            yield batch
            batch = []
            progress("Drawing facts from turns", done, len(turns))


def _chat() -> Chat | None:
    try:
        return configured_chat()
    except LlmError as error:
        return _without_llm(error)


def _without_llm(error: LlmError) -> Chat | None:
    log.warning("%s Going on without it: clauses are selected from the turns.", error)
    return None


def store_facts(
    transaction: PageTransaction,
    writer: FactWriter,
    snapshot: MemorySnapshot,
    facts: Sequence[LastingStatement],
    now: datetime,
) -> Iterator[Action]:
    """Store each statement through the router, as a short-term fact dated by its turn."""
    forgotten = ForgottenFacts(snapshot)
    for fact in (fact for fact in facts if not forgotten.covers(fact)):
        last = fact.turns[-1]
        links = " ".join(snapshot.by_id[turn.id].link for turn in fact.turns)
        about = USER if fact.about and is_user_role(fact.about) else fact.about
        name = new_id(f"{last.id}\n{fact.text}")
        draft = NewFact(
            fact.text,
            about,
            last.date,
            {"term": "short", "from": links},
            name,
            category=fact.category,
        )
        done = writer.store(transaction, draft, now)
        reason = f"said in turn {last.id}"
        if done.replaces:
            reason += f", and replaces {', '.join(done.replaces)}"
        yield Action(_ACTION_KINDS[done.action], done.id, done.path, fact.text, reason)


class ForgottenFacts:
    """The facts that the user had forgotten. Turns from before then must not bring them back."""

    def __init__(self, snapshot: MemorySnapshot) -> None:
        facts = (fact for fact in snapshot.every_fact if fact.archived == "forgotten")
        self._facts = [(f.entry.get("archived"), _content_terms(f.entry.plain)) for f in facts]

    def covers(self, statement: LastingStatement) -> bool:
        """Tell whether a statement repeats one of them, and dates from before it was forgotten."""
        day, terms = LocatedEntry("", statement.turns[-1]).day, _content_terms(statement.text)
        return any(day <= on and len(said) > 1 and said <= terms for on, said in self._facts)


def _content_terms(text: str) -> frozenset[str]:
    """Give a text's topic terms, without the words for the user."""
    return frozenset(topic_terms(text.replace("用户", " ").replace("我", " "))) - {"user"}


def withdraw(
    transaction: PageTransaction, snapshot: MemorySnapshot, ledger: Ledger, now: datetime
) -> Iterator[Action]:
    """Archive the facts whose only sources are forgotten turns, unless pinned or restored."""
    gone = {turn.entry.id for turn in snapshot.every_turn if turn.archived}
    # Another machine may have drawn facts from a turn before it heard of its purge.
    absent = {name for name in snapshot.facts_by_turn if name not in snapshot.by_id}
    gone.update(name for name in absent if tombstone(name) in ledger.purged)
    for fact in snapshot.facts if gone else ():
        entry, sources = fact.entry, fact.sources
        is_vouched_for = entry.get("pinned") or entry.get("restored")
        only_said = len(seen_dates(entry.get("seen"))) < len(sources)
        if only_said and gone.issuperset(sources) and not is_vouched_for:
            path = transaction.archive(fact.path, entry, "forgotten", now)
            yield Action("withdraw", entry.id, path, entry.plain, "its turn was forgotten")
