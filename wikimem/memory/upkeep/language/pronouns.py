"""Puts an English clause into the third person, and its days on the calendar."""

import re
from datetime import date

from wikimem.memory.upkeep.language.vocabulary import ADVERBS, HABITS, MODALS, is_past
from wikimem.text.calendar import MONTHS
from wikimem.text.time_phrases import read_phrase

_THIRD = {"am": "is", "are": "is", "have": "has", "were": "was", "aren't": "isn't"}
_THIRD |= {"don't": "doesn't", "haven't": "hasn't", "weren't": "wasn't", "wasn't": "wasn't"}
_PERSON = re.compile(
    rf"\b(?P<subject>I|[Ww]e)(?P<between>(?: (?:{'|'.join(ADVERBS)}))*) (?P<verb>[a-z']+)"
    rf"(?P<more>(?:(?:,|,? and|,? or) (?:{'|'.join(HABITS)})\b)*)"
    r"|\b(?P<other>[Mm]y|[Oo]ur|me|us|mine|ours|myself|ourselves)\b(?!-)"
)
_VERB = re.compile(r"\b(?!and\b|or\b)[a-z']+")
_THEY = {"my": "their", "our": "their", "me": "them", "us": "them"}
_THEY |= {"mine": "theirs", "ours": "theirs", "myself": "themself", "ourselves": "themself"}
_RELATIVE = re.compile(
    r"\b(?P<lead>(?:since|until|from|by|of|for|before|after|earlier|later|the) )?"
    r"(?:(?P<day>yesterday|today|tomorrow)|(?:last|this|next) (?P<unit>month|year))\b"
    r"(?!'| (?:morning|afternoon|evening|night))",
    re.IGNORECASE,
)


def third_person(clause: str, name: str) -> str:
    """Name the speaker. Where they are the subject, later mentions are a singular "they"."""
    is_subject = False

    def reworded(found: re.Match[str]) -> str:
        nonlocal is_subject
        if found["subject"] and is_subject:
            verb = {"am": "are", "was": "were", "wasn't": "weren't"}.get(found["verb"])
            return f"they{found['between']} {verb or found['verb']}{found['more']}"
        if found["subject"]:
            is_subject = True
            verbs = _VERB.sub(lambda verb: _conjugated(verb[0]), found["verb"] + found["more"])
            return f"{name}{found['between']} {verbs}"
        word = _THEY[found["other"].lower()]
        if is_subject or word == "themself":
            return word
        return name if word == "them" else f"{name}'s"

    if both := re.match(r"(?:[Mm]y (\w+(?: \w+)?)|([A-Z]\w+)) and I (.*)", clause):
        other = f"their {both[1]}" if both[1] else both[2]
        is_subject = True
        return f"{name} and {other} {_PERSON.sub(reworded, both[3])}"
    return _PERSON.sub(reworded, clause)


def on_calendar(clause: str, today: date) -> str:
    """Say which day "yesterday" was, and which year "last year"."""

    def dated(found: re.Match[str]) -> str:
        lead = found["lead"] or ""
        days = read_phrase(found[0].removeprefix(lead), today)
        if not days or lead.lower() in ("the ", "earlier ", "later "):
            return found[0]
        first = date.fromordinal(days.first)
        if found["day"]:
            return f"{lead or 'on '}{first}"
        if found["unit"].lower() == "year":
            return f"{lead or 'in '}{first.year}"
        return f"{lead or 'in '}{MONTHS[first.month - 1].title()} {first.year}"

    return _RELATIVE.sub(dated, clause) if date.min < today < date.max else clause


def _conjugated(verb: str) -> str:
    if verb in _THIRD or verb in MODALS or (is_past(verb) and verb not in HABITS):
        return _THIRD.get(verb, verb)
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else f"{verb}s"
