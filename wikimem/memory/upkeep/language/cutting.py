"""Cuts a sentence of English chat into clauses that can be judged one by one."""

import re
from collections.abc import Iterator

from wikimem.memory.upkeep.language.vocabulary import (
    ADVERBS,
    EVENTS,
    HABITS,
    NOUNS_TOO,
    PEOPLE,
    TALK,
)
from wikimem.text.calendar import MONTHS

_PEOPLES = r"(?:\w+(?:sh|ch|ese|an|ic|ist|i)|Greek|Swiss|Muslim|Hindu|Black|Deaf)\b"
"""Capitalised words after "I am" that may be no name."""
_SPELLINGS = (
    ("’", "'"),
    (r"\bi\b(?![./])", "I"),
    (r"\b(?:I'm|[Ii]m)\b", "I am"),
    (r"\b(I|[Ww]e)'ve got\b", r"\1 have"),
    (r"\b(I|[Ww]e)'ve\b", r"\1 have"),
    (r"\b(I|[Ww]e)'ll\b", r"\1 will"),
    (r"\b(I|[Ww]e)'d\b", r"\1 would"),
    (r"\b([Ww]e)'re\b", r"\1 are"),
    (r"\b([Ss]?[Hh]e|name)'s\b(?! been| got)", r"\1 is"),
    (r"\b(don|can|didn)t\b", r"\1't"),
    (r"\bgonna\b", "going to"),
    (r"\bwanna\b", "want to"),
    (r"\b(?:[Pp]lease |[Yy]ou can |[Jj]ust )call me\b|^Call me\b", "I like to be called"),
    (rf"\bI am (?!{_PEOPLES})(?=[A-Z][a-z]+(?: [A-Z][a-z]+)?(?:[,.!]| and |$))", "my name is "),
    (r"(name is [A-Z][\w ]+), (?=an? )", r"\1, I am "),
    (r"^Been (?=\w+ing )", "I have been "),
    (r"^Just (?=(?:moved|started|got|bought|adopted|finished|joined|quit)\b)", "I just "),
)
_OPENING = re.compile(
    r"(?:(?:hi|hey|hello|thanks|thank you)(?: there| (?-i:[A-Z])\w+)?[,!]"
    r"|(?:hi|hey|hello|oh|ah|wow|well|yes|yeah|yep|ok|okay|sure|so|and|but|also|plus|actually|anyway"
    r"|honestly|btw|fyi|by the way|haha|lol|unfortunately|luckily|personally|for the record|then"
    r"|for context|just so you know|guess what|(?:good|big) news|(?:quick )?update|correction"
    r"|(?:please )?(?:remember|note|keep in mind|don't forget)(?: that)?)[,:!]?"
    r"|(?:no|nope|sorry|right|great|cool|(?-i:[A-Z])\w+(?=, (?:I|my)\b)(?<!day)),) +",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:,? (?:by the way|btw|lol|haha|though|too|as well|actually|you know|fyi|anyway)"
    r"|, (?:thanks|please|sadly|unfortunately|if that \w+s)"
    r"|[^\w)\"”%+#]|\s[:;]-?[)(DP])+$",
    re.IGNORECASE,
)
_SUBJECT = (
    r"(?:I|[Ww]e|(?:[Mm]y|[Oo]ur) \w+(?: \w+)? (?:is|are|was|has|\w+s) |[Ss]?[Hh]e"
    r"|it|it's|they|that's|that is)\b"
)
_ASKS = (
    r"(?:can|could|would|will|do|does|did|is|are|should|what|how|where|when|why|who|any|please)\b"
)
_JOINT = re.compile(
    r"; | [-–—]+ |—|(?<=[a-z])- |, (?:so|but|because|'?cause)\b ?|: (?=I |[Mm]y |[Ww]e )"
    r"| (?:but|so) (?=I\b|[Ww]e\b|please)"
    rf"|,? (?:and|but) (?=(?:now )?{_SUBJECT})|, (?=which|(?:and )?{_ASKS}|{_SUBJECT})"
)
TIME = (
    r"(?:\w*day|week|weekend|month|year|night|morning|evening|summer|winter|spring|autumn|fall)s?"
)
_WHEN = (
    rf"(?:(?:last|next|this|every|on|in|since|back in) (?:{TIME}|\d+|{'|'.join(MONTHS)})(?: \d+)?"
    r"|yesterday|today|tomorrow"
    r"|recently|lately|now|currently|nowadays|these days|(?:\w+ ){1,3}ago)"
)
_LEADING_TIME = re.compile(rf"({_WHEN}),? (?=(?:I|we|my|our)\b)", re.IGNORECASE)
_AND_VERB = re.compile(
    rf"(?:,? and|,) (?=(?:(?:{'|'.join(ADVERBS - {'not', 'no'})}) )?"
    rf"(?:(?:{'|'.join((HABITS | EVENTS) - NOUNS_TOO)}|am|don't|can't|got|was) (?!and\b|or\b|of\b)"
    rf"|(?:{'|'.join(NOUNS_TOO)}) (?:(?:an?|the|my|as|at|in|for|to|from)\b|[A-Z\d]\w|\w+ing\b)))"
)
_GOVERNS = re.compile(
    r"\b(?:(?:like|love|hate|prefer|want|plan|used|decided|going|how|learning|planning) to|can"
    r"|can't|will|don't|didn't|not|never|who|that|how|what|when|where|because"
    r"|have(?: been)? \w+ed)\b"
    rf"|\bto (?:{'|'.join(HABITS - {'work'})})\b"
)
_SUPPOSED = re.compile(
    r"^(?:if|unless|when|whenever|once|say|assuming"
    r"|in (?:my|the|this) (?:dream|story|novel|game))\b"
    r"|\b(?:wish|dreamt|dreamed|not true that)\b",
    re.IGNORECASE,
)
"""Nothing in such a sentence is claimed."""


def clauses(sentence: str) -> Iterator[str]:
    """Yield the clauses that state something, with contractions in full and no filler."""
    for pattern, new in _SPELLINGS:
        sentence = re.sub(pattern, new, sentence)
    sentence = _opened(sentence)
    if _SUPPOSED.search(sentence):
        return
    if found := _LEADING_TIME.match(sentence):
        sentence = f"{found[1]} {sentence[found.end() :]}"
    # "My wife and I" is one subject.
    both = re.match(r"(?:[Mm]y \w+(?: \w+)?|[A-Z]\w+) and I ", sentence)
    head = both[0] if both and not both[0].split()[2].endswith("ed") else ""
    pieces = _JOINT.split(sentence[len(head) :])
    pieces[0] = head + pieces[0]
    for piece in pieces[: -1 if "?" in sentence[-3:] else None]:
        yield from _by_verb(_time_last(_closed(_opened(piece))))


def _opened(text: str) -> str:
    while found := _OPENING.match(text):
        text = text[found.end() :]
    return text


def _closed(text: str) -> str:
    """Drop the name of who is spoken to, but not that in "I have a dog, Rex"."""
    found = re.fullmatch(r"([^,]* ([a-z]+)), [A-Z][a-z]+", text := _CLOSING.sub("", text))
    return found[1] if found and found[2] not in PEOPLE else text


def _time_last(clause: str) -> str:
    found = _LEADING_TIME.match(clause)
    return f"{clause[found.end() :]} {found[1][0].lower()}{found[1][1:]}" if found else clause


def _by_verb(clause: str) -> list[str]:
    """Cut "I live here and work there" in two, but not "I like to cook and read books"."""
    first, *others = _AND_VERB.split(clause)
    subject = first.partition(" ")[0]
    if subject not in ("I", "We", "we") or first.count(" ") < 2 or _GOVERNS.search(first):
        return [clause]
    if not TALK.isdisjoint(first.split()):
        return [clause]
    return [first, *(f"{subject} {other}" for other in others)]
