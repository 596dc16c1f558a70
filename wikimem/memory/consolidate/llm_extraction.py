"""Has an LLM write the facts and the summary of some turns, and keeps what those turns support."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from wikimem.llm.client import Chat
from wikimem.llm.replies import Reply, Shape
from wikimem.memory.consolidate.memory_snapshot import is_assistant, is_user_role
from wikimem.memory.consolidate.statements import (
    LONGEST,
    TAKEN_BACK,
    LastingStatement,
    sentences,
    unretracted_turns,
)
from wikimem.memory.consolidate.topic_words import COMMON
from wikimem.memory.facts.subjects import MAX_SUBJECT
from wikimem.memory.router.normalize import normalize
from wikimem.text.dates import format_time
from wikimem.text.folding import fold_case
from wikimem.text.sentences import one_line
from wikimem.text.time_phrases import MONTHS
from wikimem.text.words import terms, topic_terms
from wikimem.vault.entry_format import Entry

_INSTRUCTION = """The turns are part of one day's conversation. Reply with two lists, whose items \
each have "text", one sentence in the language of the turns, and "turns", the numbers of the turns \
that say it.
"facts": what will still be worth knowing in a month: who people are, what they have, like, plan \
and decide. One fact an item, with "about", the name of its subject. A fact must stand alone: use \
names, "the user" for a speaker called user, and no "I" or "you". Leave out questions, greetings, \
moods, what is only supposed, and an assistant's advice. The list may be empty.
"summary": one to five sentences that tell what was discussed.
The form is {"facts": [{"turns": [1], "text": "...", "about": "..."}], \
"summary": [{"turns": [1], "text": "..."}]}"""

_MOST_FACTS = 20
"""In one reply."""
_MOST_SENTENCES = 5
"""In the summary of one reply."""
_MOST_CITED = 6
"""The turns that one fact or sentence may cite."""
_CALL_CHARACTERS = 6000
"""The text that one call carries, which fits a small local model."""
_TURN_CHARACTERS = 2000
"""A longer turn is cut to this."""
_LEAST_SHARED = 1 / 3
"""The share of a sentence's words that its turns must hold. The rest leaves room to reword."""

_DENIAL = re.compile(r"\b(?:not|no|never)\b|不|没", re.IGNORECASE)
_CLAUSE = re.compile(r"(?:[^,.;!?，。；！？\n]|\.\d)+[?？]?")
_NAME_OR_NUMBER = re.compile(r"(?<![A-Za-z])(?:[A-Z][a-z]+|\d+)")
_SUPPOSED = re.compile(
    r"\b(?:if|would|might|maybe|wish)\b|如果|假如|要是|可能|也许|[?？]$", re.IGNORECASE
)
_MAKE_BELIEVE = re.compile(
    r"\b(?:imagine|suppose|pretend|hypothetical\w*|let's say|what if|role-?play|translate|proofread"
    r"|rewrite|rephrase|for example|(?:write|draft|fix|correct|check) .*(?=:))\b"
    r"|假设|假装|想象|扮演|翻译[一成这：:]|改写|润色|比如说|(?:写|修改|检查).*[：:]",
    re.IGNORECASE,
)
_FIRST_PERSON = re.compile(r"\s*(?:(?:I|My|We)\b|我)", re.IGNORECASE)
_SECOND_PERSON = re.compile(r"Your?\b|你")
_ROLES = "the user assistant 用户 助手"


@dataclass(frozen=True, slots=True)
class Extraction:
    """The facts and the summary that were extracted from some turns of one day."""

    turns: Sequence[Entry]
    facts: Sequence[LastingStatement]
    summary: Sequence[LastingStatement] = ()
    model: str = ""
    """The LLM that wrote them, if one did."""


def split_for_calls(turns: Sequence[Entry]) -> Iterator[list[Entry]]:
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


def extract_with_llm(
    chat: Chat, turns: Sequence[Entry], locally: Callable[[Entry], Iterator[LastingStatement]]
) -> Extraction:
    """Extract with one call. A turn whose fact fails the checks is read `locally` instead."""
    quoted = [
        {"number": number, "speaker": turn.speaker, "text": turn.plain[:_TURN_CHARACTERS]}
        for number, turn in enumerate(turns, 1)
    ]
    data = {"day": format_time(turns[0].date)[:10] if turns[0].date else None, "turns": quoted}
    proposed, summary = chat.ask(
        _INSTRUCTION, data, lambda reply: _parse_reply(reply, turns), _shape(len(turns))
    )
    sincere = unretracted_turns(turns)
    facts = [fact for fact in proposed if _is_supported(fact) and _is_asserted(fact, sincere)]
    doubted = {turn for fact in proposed if fact not in facts for turn in fact.turns}
    if 2 * len(facts) < len(proposed):
        doubted = set(turns)  # A model that is mostly wrong is not trusted in what it left out.
    doubted -= {turn for fact in facts for turn in fact.turns}
    facts += (fact for turn in sincere if turn in doubted for fact in locally(turn))
    facts.sort(key=lambda fact: turns.index(fact.turns[-1]))
    return Extraction(turns, facts, list(filter(_is_supported, summary)), chat.model)


def _shape(turns: int) -> Shape:
    """Give the reply's schema. Lists and texts are bounded, as a small model never stops itself."""
    text = {"type": "string", "maxLength": LONGEST}
    number = {"type": "integer", "minimum": 1, "maximum": turns}
    cited = {"type": "array", "items": number, "minItems": 1, "maxItems": min(_MOST_CITED, turns)}

    def listed(most: int, **fields: object) -> dict[str, object]:
        item = {"properties": fields, "required": list(fields), "additionalProperties": False}
        return {"type": "array", "items": {"type": "object", **item}, "maxItems": most}

    about = {"type": "string", "maxLength": MAX_SUBJECT}
    return {
        "facts": listed(min(_MOST_FACTS, 2 * turns), turns=cited, text=text, about=about),
        "summary": listed(min(_MOST_SENTENCES, turns), turns=cited, text=text),
    }


def _parse_reply(
    reply: Reply, turns: Sequence[Entry]
) -> tuple[list[LastingStatement], list[LastingStatement]]:
    """Give a reply's facts and its summary. Raise ValueError if the facts are malformed."""
    if not isinstance(facts := reply.get("facts"), list):
        raise ValueError('it has no list of "facts"')
    proposed, summary = list(_parse_items(facts, turns)), reply.get("summary")
    if facts and not proposed:
        raise ValueError('no fact has a "text" and the numbers of its "turns"')
    lines = summary[:_MOST_SENTENCES] if isinstance(summary, list) else []
    return proposed, list(_parse_items(lines, turns))


def _parse_items(items: list[object], turns: Sequence[Entry]) -> Iterator[LastingStatement]:
    for item in items:
        match item:
            case {"text": str(text), "turns": list(numbers), **more} if text.strip():
                named = set(map(str, numbers))
                cited = tuple(turn for at, turn in enumerate(turns, 1) if str(at) in named)
                about = one_line(str(more.get("about") or ""))
                is_named = len(about) <= MAX_SUBJECT and fold_case(about) in fold_case(text)
                if cited:
                    yield LastingStatement(
                        one_line(text), about if about and is_named else None, cited
                    )


def _is_supported(claim: LastingStatement) -> bool:
    """Tell whether a claim's turns hold its names and numbers, and enough of its other words."""
    said = set(terms(normalize(" ".join(turn.plain for turn in claim.turns))))
    frame = {*terms(f"{_ROLES} {' '.join(turn.speaker for turn in claim.turns)}")}
    text = normalize(claim.text)
    names = (word for word in _NAME_OR_NUMBER.findall(text) if word.lower() not in COMMON)
    particulars = set(terms(" ".join(names))) - frame - _date_terms(claim)
    own = set(topic_terms(text)) - frame
    shares = len(own & said) >= max(1, _LEAST_SHARED * len(own))
    return len(text) <= LONGEST and particulars <= said and shares


def _date_terms(claim: LastingStatement) -> set[str]:
    """Give the terms in which a model may spell "last year" or "in two months"."""
    years = {turn.date.year + step for turn in claim.turns if turn.date for step in (-1, 0, 1)}
    return {*map(str, years), *terms(" ".join(MONTHS))}


def _sincere_sentences(turn: Entry) -> list[str]:
    """List the sentences that a person means: no jokes, and nothing after "imagine" or the like."""
    if is_assistant(turn.speaker) or TAKEN_BACK.search(turn.text):
        return []
    return list(takewhile(lambda each: not _MAKE_BELIEVE.search(each), sentences(turn.plain)))


def _is_asserted(fact: LastingStatement, sincere: Sequence[Entry]) -> bool:
    """Tell whether a person meant a fact: the nearest clause must not ask, suppose or deny it."""
    own = set(topic_terms(text := normalize(fact.text)))
    said = (
        (clause, turn.speaker)
        for turn in fact.turns
        for sentence in (_sincere_sentences(turn) if turn in sincere else ())
        for clause in _CLAUSE.findall(normalize(sentence))
    )
    nearest, speaker = max(said, key=lambda c: len(own.intersection(terms(c[0]))), default=("", ""))
    if own.isdisjoint(terms(nearest)) or _SUPPOSED.search(nearest):
        return False
    called = r"\buser\b|用户" if is_user_role(speaker) else re.escape(speaker)
    is_misplaced = _FIRST_PERSON.match(nearest) and not re.search(called, fact.text, re.IGNORECASE)
    stands_alone = not (_FIRST_PERSON.match(text) or _SECOND_PERSON.match(text))
    agrees = bool(_DENIAL.search(nearest)) == bool(_DENIAL.search(text))
    return agrees and stands_alone and not is_misplaced
