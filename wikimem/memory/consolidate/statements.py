"""Finds by rule the statements of a turn that will stay true, and rewords each to stand alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from wikimem.memory.consolidate import english_grammar
from wikimem.memory.consolidate.memory_snapshot import is_assistant, is_user_role, name_of
from wikimem.text.scripts import is_chinese
from wikimem.text.sentences import split_sentences
from wikimem.vault.entry_format import Entry

LONGEST = 300
"""Characters. A longer sentence is pasted text, or says too many things to be one fact."""

_OPENING = 25
"""Characters: room for "Haha, no, just kidding"."""

_QUOTED = re.compile(r"```.*?(?:```|\Z)|^>[^\n]*", re.DOTALL | re.MULTILINE)
_MAKE_BELIEVE = re.compile(
    r"\b(?:imagine|suppose|pretend|hypothetical\w*|let's say|what if|role-?play|translate|proofread"
    r"|rewrite|rephrase|for example|(?:write|draft|fix|correct|check) .*(?=:))\b"
    r"|假设|假装|想象|扮演|翻译[一成这：:]|改写|润色|比如说|(?:写|修改|检查).*[：:]",
    re.IGNORECASE,
)
_TAKEN_BACK = re.compile(r"\b(?:just kidding|only joking|jk)\b|开玩笑|骗你的", re.IGNORECASE)
_IRONY = re.compile(
    r"\b(?:yeah,? right|as if|sure,? and|oh,? (?:sure|great))\b"
    r"|\bI['’ ]a?m (?:an?|the) .*(?:lol|haha)|\s/s\b|才怪|我是.*哈哈",
    re.IGNORECASE,
)
_STANDING = re.compile(
    r"(?:please,? (?:always|never)|from now on,?(?! (?:I|we|my)\b)|(?:always|never) (?:use|answer"
    r"|reply|respond|write|give|show|include|ask|run|suggest|recommend|mention|call)) [^?]+$"
    r"|请?(?:以后|今后|从现在开始)[，,]?你?(?:请|都|不要|别|用|叫)[^？?]+$",
    re.IGNORECASE,
)
"""A request that is meant to hold in later conversations."""
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e|[Mm]y|[Oo]ur)\b|我")


@dataclass(frozen=True, slots=True)
class LastingStatement:
    """A fact as a turn gives it."""

    text: str
    about: str | None
    """Its subject, if that is known."""
    turns: tuple[Entry, ...]


def statements(turn: Entry) -> Iterator[LastingStatement]:
    """Yield what a person's turn says that will still be worth knowing."""
    for in_chinese, group in groupby(sincere_sentences(turn), is_chinese):
        name, run = name_of(turn.speaker, in_chinese), list(group)
        for wish in filter(_STANDING.match, run if is_user_role(turn.speaker) else ()):
            text = f"{name}要求：“{wish}”" if in_chinese else f"{capitalised(name)} asks: “{wish}”"
            yield LastingStatement(text, name, (turn,))
        for clause, text in (_chinese if in_chinese else _english)(run, name, turn):
            about = (turn.speaker or name) if _FIRST_PERSON.search(clause) else None
            if not re.fullmatch(r"(.+)(?: is |'s name is |叫|是)\1[.。]", text, re.IGNORECASE):
                yield LastingStatement(text, about, (turn,))


def _english(run: list[str], name: str, turn: Entry) -> Iterator[tuple[str, str]]:
    for clause in english_grammar.lasting_clauses(run):
        text = english_grammar.on_calendar(clause, turn.date.date()) if turn.date else clause
        yield clause, f"{capitalised(english_grammar.third_person(text, name))}."


def _chinese(run: list[str], name: str, turn: Entry) -> Iterator[tuple[str, str]]:
    from wikimem.memory.consolidate import chinese_grammar  # Its dictionary takes a while to load.

    for clause in chinese_grammar.lasting_clauses(run):
        text = chinese_grammar.on_calendar(clause, turn.date.date()) if turn.date else clause
        yield clause, f"{chinese_grammar.third_person(text, name)}。"


def unretracted_turns(turns: Sequence[Entry]) -> list[Entry]:
    """Leave out each turn that the speaker's next turn retracts, as with "just kidding"."""
    following: dict[str, str] = {}
    kept = []
    for turn in reversed(turns):
        if not _TAKEN_BACK.search(following.get(turn.speaker, "")[:_OPENING]):
            kept.append(turn)
        following[turn.speaker] = turn.text
    return kept[::-1]


def sincere_sentences(turn: Entry) -> list[str]:
    """List the sentences that a person means: no jokes, and nothing after "imagine" or the like."""
    if is_assistant(turn.speaker) or _TAKEN_BACK.search(turn.text):
        return []
    real = takewhile(lambda each: not _MAKE_BELIEVE.search(each), sentences(turn.plain))
    return [sentence for sentence in real if not _IRONY.search(sentence)]


def sentences(text: str) -> list[str]:
    """Split what a speaker said in their own words, without code and quotations."""
    text = re.sub(r"(?<=[a-z]{3}[.!?]) (?=i\b|im\b|my\b|we\b)", "\n", _QUOTED.sub("", text))
    found = map(str.strip, split_sentences(text))
    return [sentence for sentence in found if 0 < len(sentence) <= LONGEST]


def capitalised(text: str) -> str:
    """Start a sentence with a capital, unless it starts with something like iOS."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text
