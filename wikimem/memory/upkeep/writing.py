"""Has an LLM write the facts and the summary of some turns, and keeps what those turns bear out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wikimem.dates import spell
from wikimem.graph.words import terms, topic_terms
from wikimem.llm.chat import Chat
from wikimem.llm.replies import Reply
from wikimem.memory.facts.subjects import MAX_SUBJECT
from wikimem.memory.places import one_line
from wikimem.memory.routing.spelling import MONTHS, respell
from wikimem.memory.upkeep.language.statements import LONGEST, Statement, statements
from wikimem.memory.upkeep.speakers import is_assistant
from wikimem.vault.entries import Entry

_INSTRUCTION = """The turns are part of one day's conversation. Reply with two lists, whose items \
each have "text", one sentence in the language of the turns, and "turns", the numbers of the turns \
that say it.
"facts": what will still be worth knowing in a month: who people are, what they have, like, plan \
and decide. One fact an item, with "about", the name of its subject. A fact must stand alone: use \
names, "the user" for a speaker called user, and no "I" or "you". Leave out questions, greetings, \
moods, what is only supposed, and an assistant's advice. The list may be empty.
"summary": one to five sentences that tell what was discussed."""

_CALL_CHARACTERS, _TURN_CHARACTERS = 6000, 2000
"""What one call carries, which fits a small local model, and how much of a long turn."""
_LEAST_SHARED = 1 / 3
"""Of a sentence's words, with its turns. The rest leaves room to reword."""

_DENIAL = re.compile(r"\b(?:not|no|never)\b|不|没", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:[^,.;!?，。；！？\n]|\.\d)+[?？]?")
_NAME_OR_NUMBER = re.compile(r"(?<![A-Za-z])(?:(?<!^)[A-Z][a-z]+|\d+)")
_FIRST_PERSON = re.compile(r"^(?:(?:I|My|We|You|Your)\b|[我你])")
_ROLES = "the user assistant 用户 助手"


@dataclass(frozen=True, slots=True)
class Reading:
    """What some turns of one day came to."""

    turns: Sequence[Entry]
    facts: Sequence[Statement]
    summary: Sequence[Statement] = ()
    model: str = ""
    """The LLM that wrote them, if one did."""


def selected(turns: Sequence[Entry]) -> Reading:
    """Read turns with no LLM."""
    return Reading(turns, [each for turn in turns for each in statements(turn)])


def portions(turns: Sequence[Entry]) -> Iterator[list[Entry]]:
    """Cut a day's turns into what one call can carry."""
    portion: list[Entry] = []
    size = 0
    for turn in turns:
        length = min(len(turn.text), _TURN_CHARACTERS)
        if portion and size + length > _CALL_CHARACTERS:
            yield portion
            portion, size = [], 0
        portion.append(turn)
        size += length
    yield portion


def written(chat: Chat, turns: Sequence[Entry]) -> Reading:
    """Read turns with one call. Where its fact is refused, the turn's own sentences stand in."""
    quoted = [
        {"number": number, "speaker": turn.speaker, "text": turn.plain[:_TURN_CHARACTERS]}
        for number, turn in enumerate(turns, 1)
    ]
    data = {"day": spell(turns[0].date)[:10] if turns[0].date else None, "turns": quoted}
    proposed, summary = chat.ask(_INSTRUCTION, data, lambda reply: _lists(reply, turns))
    facts = [fact for fact in proposed if _is_borne_out(fact) and _is_stated(fact)]
    refused = {turn for fact in proposed if fact not in facts for turn in fact.turns}
    used = {turn for fact in facts for turn in fact.turns}
    facts += selected([turn for turn in turns if turn in refused - used]).facts
    facts.sort(key=lambda fact: turns.index(fact.turns[-1]))
    return Reading(turns, facts, list(filter(_is_borne_out, summary)), chat.model)


def _lists(reply: Reply, turns: Sequence[Entry]) -> tuple[list[Statement], list[Statement]]:
    if not isinstance(facts := reply.get("facts"), list):
        raise ValueError('it has no list of "facts"')
    proposed, summary = list(_items(facts, turns)), reply.get("summary")
    if facts and not proposed:
        raise ValueError('no fact has a "text" and the numbers of its "turns"')
    return proposed, list(_items(summary, turns)) if isinstance(summary, list) else []


def _items(items: list[object], turns: Sequence[Entry]) -> Iterator[Statement]:
    for item in items:
        match item:
            case {"text": str(text), "turns": list(numbers)} if text.strip():
                named = set(map(str, numbers))
                cited = tuple(turn for at, turn in enumerate(turns, 1) if str(at) in named)
                about = one_line(str(item.get("about") or ""))  # type: ignore[attr-defined]
                is_named = len(about) <= MAX_SUBJECT and about.casefold() in text.casefold()
                if cited:
                    yield Statement(one_line(text), about if about and is_named else None, cited)


def _is_borne_out(claim: Statement) -> bool:
    """Its turns must hold every name and number in it, and a fair share of its other words."""
    said = set(terms(respell(" ".join(turn.plain for turn in claim.turns))))
    frame = {*terms(f"{_ROLES} {' '.join(turn.speaker for turn in claim.turns)}")}
    text = respell(claim.text)
    particulars = set(terms(" ".join(_NAME_OR_NUMBER.findall(text)))) - frame - _dates(claim)
    own = set(topic_terms(text)) - frame
    shares = len(own & said) >= max(1, _LEAST_SHARED * len(own))
    return len(text) <= LONGEST and particulars <= said and shares


def _is_stated(fact: Statement) -> bool:
    """A person must have said it, and the nearest clause must not ask or deny it."""
    own = set(topic_terms(respell(fact.text)))
    people = (turn for turn in fact.turns if not is_assistant(turn.speaker))
    clauses = [clause for turn in people for clause in _CLAUSE.findall(respell(turn.plain))]
    nearest = max(clauses, key=lambda clause: len(own.intersection(terms(clause))), default="?")
    agrees = bool(_DENIAL.search(nearest)) == bool(_DENIAL.search(respell(fact.text)))
    is_shared = not own.isdisjoint(terms(nearest))
    return agrees and is_shared and nearest[-1] not in "?？" and not _FIRST_PERSON.match(fact.text)


def _dates(claim: Statement) -> set[str]:
    """Give the terms in which a model may spell "last year" or "in two months"."""
    years = {turn.date.year + step for turn in claim.turns if turn.date for step in (-1, 0, 1)}
    return {*map(str, years), *terms(" ".join(MONTHS))}
