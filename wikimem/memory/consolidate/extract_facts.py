"""Draws short-term facts from the turns that have not been read, and withdraws them with theirs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from wikimem.llm.client import Chat, configured
from wikimem.llm.replies import LlmError
from wikimem.memory.consolidate.derived_pages import Ledger
from wikimem.memory.consolidate.llm_extraction import Extraction, portions, selected, written
from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot, is_user_role
from wikimem.memory.consolidate.statements import LastingStatement
from wikimem.memory.facts.records import repeats
from wikimem.memory.facts.remember import FactWriter, NewFact
from wikimem.memory.facts.subjects import USER
from wikimem.memory.ids import new_id
from wikimem.memory.pages import PageTransaction
from wikimem.progress import Progress, log
from wikimem.reports import Action, ActionKind
from wikimem.text.words import topic_terms

_STEP_TURNS, _STEP_CALLS = 500, 10
"""A step is saved once it has this many, so that a run that is stopped loses little."""
_VERBS: dict[str, ActionKind] = {"new": "draw", "update": "update", "skip": "repeat"}


class ForgottenFacts:
    """The facts that the user forgot. What was said before that must not bring them back."""

    def __init__(self, stock: MemorySnapshot) -> None:
        facts = (fact for fact in stock.every_fact if fact.archived == "forgotten")
        self._facts = [(f.entry.get("archived"), _gist(f.entry.plain)) for f in facts]

    def covers(self, statement: LastingStatement) -> bool:
        """Tell whether a statement says what one of them did, before it was forgotten."""
        day, gist = LocatedEntry("", statement.turns[-1]).day, _gist(statement.text)
        return any(day <= on and len(said) > 1 and said <= gist for on, said in self._facts)


def unread_turns(stock: MemorySnapshot, ledger: Ledger) -> list[LocatedEntry]:
    """List the turns from which no facts were drawn yet."""
    read = ledger.read | stock.drawn_from.keys()
    return [turn for turn in stock.turns if turn.entry.id not in read]


def steps(turns: Sequence[LocatedEntry], progress: Progress) -> Iterator[list[Extraction]]:
    """Read turns, some days at a time. After the LLM fails once, sentences are selected."""
    chat, done = _chat() if turns else None, 0
    step: list[Extraction] = []
    for _, day in groupby(turns, lambda turn: turn.day):
        for portion in portions([turn.entry for turn in day]):
            progress("Drawing facts from turns", done, len(turns))
            try:
                step.append(written(chat, portion) if chat else selected(portion))
            except LlmError as error:
                chat = _without_llm(error)
                step.append(selected(portion))
            done += len(portion)
        size, calls = sum(len(each.turns) for each in step), sum(bool(each.model) for each in step)
        if size >= _STEP_TURNS or calls >= _STEP_CALLS or done == len(turns):
            yield step
            step = []
            progress("Drawing facts from turns", done, len(turns))


def draw(
    change: PageTransaction,
    rememberer: FactWriter,
    stock: MemorySnapshot,
    facts: Sequence[LastingStatement],
    now: datetime,
) -> Iterator[Action]:
    """Route each statement as any fact is, dated by its turn."""
    forgotten = ForgottenFacts(stock)
    for fact in (fact for fact in facts if not forgotten.covers(fact)):
        last = fact.turns[-1]
        links = " ".join(stock.by_id[turn.id].link for turn in fact.turns)
        about = USER if fact.about and is_user_role(fact.about) else fact.about
        name = new_id(f"{last.id}\n{fact.text}")
        draft = NewFact(fact.text, about, last.date, {"term": "short", "from": links}, name)
        done = rememberer.store(change, draft, now)
        reason = f"said in turn {last.id}"
        if done.replaces:
            reason += f", and replaces {', '.join(done.replaces)}"
        yield Action(_VERBS[done.action], done.id, done.path, fact.text, reason)


def withdraw(change: PageTransaction, stock: MemorySnapshot, now: datetime) -> Iterator[Action]:
    """Archive the facts that only forgotten turns vouch for."""
    gone = {turn.entry.id for turn in stock.every_turn if turn.archived}
    for fact in stock.facts if gone else ():
        entry, sources = fact.entry, fact.sources
        is_vouched_for = entry.get("pinned") or entry.get("restored")
        only_said = len(repeats(entry.get("seen"))) < len(sources)
        if only_said and gone.issuperset(sources) and not is_vouched_for:
            path = change.archive(fact.path, entry, "forgotten", now)
            yield Action("withdraw", entry.id, path, entry.plain, "its turn was forgotten")


def _chat() -> Chat | None:
    try:
        return configured()
    except LlmError as error:
        return _without_llm(error)


def _without_llm(error: LlmError) -> Chat | None:
    log.warning("%s Going on without it: sentences are selected from the turns.", error)
    return None


def _gist(text: str) -> frozenset[str]:
    return frozenset(topic_terms(text.replace("用户", " ").replace("我", " "))) - {"user"}
