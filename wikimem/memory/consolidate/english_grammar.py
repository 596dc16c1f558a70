"""Picks the clauses of an English turn that state something lasting, and rewords them.

A fact that is missed can still be found in its turn, so a doubtful clause is skipped.
"""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from wikimem.memory.clauses import AUXILIARIES, Clause, is_specific
from wikimem.memory.consolidate import english_words as vocabulary
from wikimem.memory.consolidate.english_words import (
    ADVERBS,
    EVENTS,
    HABITS,
    MODALS,
    NOUNS_TOO,
    PEOPLE,
    TALK,
    is_past,
)
from wikimem.text.time_phrases import MONTHS, read_phrase
from wikimem.text.words import STOP_WORDS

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
_TIME = (
    r"(?:\w*day|week|weekend|month|year|night|morning|evening|summer|winter|spring|autumn|fall)s?"
)
_WHEN = (
    rf"(?:(?:last|next|this|every|on|in|since|back in) (?:{_TIME}|\d+|{'|'.join(MONTHS)})(?: \d+)?"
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

_DATED = re.compile(rf"\b(?:(?:last|next|every) {_TIME}|yesterday|tomorrow|ago|since)\b")
_FLEETING = re.compile(
    r"\b(?:right now|for now|today|tonight|this (?:morning|afternoon|evening)|each other|together"
    r"|can't wait|(?:have|need|got) to|your?|yours|you'\w+|yourself)\b",
    re.IGNORECASE,
)
_REPORTED = re.compile(
    r"""\b(?:said|says|told|tells|thinks|claims|joked|basically|literally|practically|there)\b"""
    r"|n't work$"
    r"""|["“][^"”]*\b(?:I|[Mm]y|[Ww]e)\b"""
)
"""Another's words, a figure of speech, a mishap, or a place that only the conversation names."""
_ASIDE = re.compile(rf"\b(?:this|these|that) {_TIME}\b")
_DANGLING = re.compile(r"\b(?:it|it's|him|her|his|this|these|those|here|one(?=,|$| last))\b")
_GOAL = re.compile(r"to (?:learn|become|be an?|study|move|adopt|run|start|open|buy|visit|live)\b")
_ABLE = frozenset({"eat", "drink", "speak", "drive", "swim", "stand", "play", "have", "read"})
_IN_HAND = frozenset({"question", "questions", "problem", "issue", "error", "idea", "feeling"})
_REGULARLY = re.compile(r"\b(?:for a living|every \w+|daily|weekly|on \w+(?:days|ends))\b")
_EMPTY = STOP_WORDS | vocabulary.VAGUE | vocabulary.ADVERBS | vocabulary.PRAISE
_LONGEST_SUBJECT = 6
_MUSING = vocabulary.PASSING | {"thinking", "wondering", "feeling", "meaning", "trying", "doing"}
_FOND = frozenset({"love", "loved", "like", "adore"})
_PLACED = frozenset({"in", "on", "at"})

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


def lasting_clauses(sentences: Sequence[str]) -> Iterator[str]:
    """Yield the lasting clauses of a turn, still in the first person."""
    someone = ""
    for sentence in sentences:
        for clause in _clauses(sentence):
            first, _, rest = clause.partition(" ")
            if someone and first.lower() in ("he", "she", "his", "her"):
                clause = someone + "'s" * (first.lower() in ("his", "her")) + f" {rest}"
            someone = _person_in(clause)
            if _lasts(clause):
                yield clause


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


def _clauses(sentence: str) -> Iterator[str]:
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


def _person_in(clause: str) -> str:
    """Give the one whom a "he" or "she" after this clause would mean."""
    if named := re.search(r"\b(?:named|called|'s name is) ([A-Z]\w+)", clause):
        return named[1]
    people = re.findall(r"\b(?:[Mm]y|[Oo]ur|have an?) (\w+)", clause)
    people = [word for word in people if word in vocabulary.PEOPLE]
    return f"my {people[0]}" if len(people) == 1 else ""


def _lasts(clause: str) -> bool:
    words = tuple(word.strip(",") for word in clause.split())
    lower = [word.lower() if word != "May" else word for word in words]
    if len(words) < 3 or vocabulary.UNREAL.intersection(lower) or clause.count('"') % 2:
        return False
    if _REPORTED.search(clause) or vocabulary.TROUBLE.intersection(lower):
        return False
    dangling = _DANGLING.search(_ASIDE.sub("", clause))
    if lower[0] in (*vocabulary.POINTING, "which") or (
        dangling and vocabulary.PEOPLE.isdisjoint(lower)
    ):
        return False
    if both := re.match(r".{1,30} and (?=I )", clause):
        return _lasts(clause[both.end() :].replace("I are", "I am").removesuffix(" together"))
    if lower[0] in ("i", "we"):
        verb, *rest = _after_adverbs(words[1:]) or [""]
        passing = _FLEETING.search(
            clause.replace("today", "") if verb in vocabulary.EVENTS else clause
        )
        return not passing and _is_complete(rest) and _says_of_self(lower[0], verb, rest)
    return not _FLEETING.search(clause) and _says_of_other(words)


def _after_adverbs(words: Sequence[str]) -> list[str]:
    start = next(
        (at for at, word in enumerate(words) if word not in vocabulary.ADVERBS), len(words)
    )
    return list(words[start:])


def _is_complete(rest: Sequence[str]) -> bool:
    """Tell whether words after a verb say something, before any of them points elsewhere."""
    for word in _ASIDE.sub("", " ".join(rest)).split():
        if word in vocabulary.POINTING or word in ("what", "how"):
            return False
        if word not in _EMPTY:
            return True
    return False


def _says_of_self(subject: str, verb: str, rest: list[str]) -> bool:
    following, *after = _after_adverbs(rest) or [""]
    if verb in ("am", "are", "was", "were"):
        return _is_state(following, after, lone=subject == "i" and verb == "am")
    if _IN_HAND.intersection(rest[:3]):
        return False
    if verb in ("have", "haven't") and following == "been":
        state, *more = _after_adverbs(after) or [""]
        is_doing = state.endswith("ing") and state not in _MUSING
        return is_doing or state == "to" or _is_state(state, more, lone=True)
    if verb in ("have", "haven't", "got") and (is_past(following) or following.endswith("en")):
        return following not in vocabulary.TALK and (
            following in vocabulary.EVENTS or _is_particular(after)
        )
    if verb in ("can", "can't", "cannot"):
        return following in _ABLE
    if verb in ("do", "don't"):
        return following in vocabulary.HABITS - {"get", "need", "care"} or (
            verb == "do" and len(rest) > 1
        )
    if verb in ("want", "need"):
        return bool(_GOAL.match(" ".join(rest)))
    return _is_deed(verb, following, rest)


def _is_deed(verb: str, following: str, rest: Sequence[str]) -> bool:
    if verb in _FOND and following in ("the", "all", "how", "seeing", "hearing"):
        return _is_particular(rest)  # Else it praises what was just shown.
    if (
        verb in vocabulary.HABITS - {"get"}
        or verb in vocabulary.EVENTS
        or (verb == "got" and following in ("a", "an"))
    ):
        return True
    if is_past(verb) or (verb == "will" and following not in vocabulary.TALK):
        return verb not in vocabulary.TALK and _is_particular(rest)
    return verb not in vocabulary.TALK and bool(_REGULARLY.search(" ".join(rest)))


def _is_state(word: str, after: Sequence[str], *, lone: bool) -> bool:
    """Check what follows "am". Only after "I am" is a lone adjective or noun taken."""
    if word in _PLACED or word in ("going", "getting"):
        return _is_particular(after) or after[:1] in (["married"], ["charge"])
    if word == "into":
        return True
    if word.endswith("ing"):
        return word in vocabulary.UNDER_WAY and _is_complete(after)
    if word in ("afraid", "good", "bad") and after[:1] in (["of"], ["at"]):
        return True
    is_figure = after[:1] in (["bit"], ["little"]) or vocabulary.PASSING.intersection(after[-1:])
    mood = word in vocabulary.PASSING or (word in ("a", "an") and is_figure)
    is_plain = lone and not mood and not word.endswith(("ed", "%"))
    return is_plain or word in vocabulary.STATES


def _says_of_other(words: tuple[str, ...]) -> bool:
    """Take what is said of the speaker's own, or of something that is named, with a particular."""
    opener = words[0].lower().removesuffix("'s")
    is_own = opener in ("my", "our")
    is_named = words[0].removesuffix("'s").isalnum() and is_specific(words[0])
    is_named = is_named and opener not in vocabulary.COMMON and not opener.endswith("ing")
    if not (is_own or is_named or opener == "the") or not (clause := Clause.of(words)):
        return False
    verb, rest = clause.verb, _after_adverbs(clause.rest)
    if not (_is_subject(clause.subject) and _is_finite(verb) and _is_complete(rest)):
        return False
    if verb in ("is", "are", "was", "were") and rest[0] in vocabulary.PASSING - _PLACED:
        return False
    is_under_way = rest[0].endswith("ing") and not clause.subject[-1].startswith("hobb")
    is_present = not is_past(verb) and not is_under_way and rest[0] != "been"
    is_present = is_present and verb not in vocabulary.MODALS and "me" not in rest[:1]
    is_kind = verb == "is" and rest[0] in ("a", "an", "my") and rest[1] not in vocabulary.COMMON
    is_habit = is_named and (is_kind or verb[:-1] in vocabulary.HABITS or rest[0] == "allergic")
    return (
        (is_own and (is_present or verb in vocabulary.EVENTS)) or is_habit or _is_particular(rest)
    )


def _is_subject(words: Sequence[str]) -> bool:
    is_plain = (vocabulary.POINTING | {"I", "we", "me"}).isdisjoint(words)
    return (
        is_plain and len(words) <= _LONGEST_SUBJECT and words[-1] not in vocabulary.VAGUE - {"goal"}
    )


def _is_finite(verb: str) -> bool:
    is_known = verb in AUXILIARIES or verb in vocabulary.HABITS
    return verb not in vocabulary.TALK and (is_known or is_past(verb) or verb.endswith("s"))


def _is_particular(words: Sequence[str]) -> bool:
    return any(map(is_specific, words)) or bool(_DATED.search(" ".join(words)))


def _conjugated(verb: str) -> str:
    if verb in _THIRD or verb in MODALS or (is_past(verb) and verb not in HABITS):
        return _THIRD.get(verb, verb)
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "z", "o")) else f"{verb}s"
