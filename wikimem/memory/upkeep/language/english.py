"""Picks the clauses of an English turn that state something lasting.

A fact that is missed is still in its turn, so a doubtful clause is left.
"""

import re
from collections.abc import Iterator, Sequence

from wikimem.graph.words import STOP_WORDS
from wikimem.memory.quiz.clause import Clause, is_specific
from wikimem.memory.upkeep.language import vocabulary as known
from wikimem.memory.upkeep.language.pronouns import is_past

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
    r"|, (?:thanks|please|sadly|unfortunately)|[^\w)\"”%+#]|\s[:;]-?[)(DP])+$",
    re.IGNORECASE,
)
_SUBJECT = (
    r"(?:I|[Ww]e|[Mm]y \w+(?: \w+)? (?:is|are|was|has|\w+s) |[Ss]?[Hh]e|it|it's|they|that's)\b"
)
_ASKS = (
    r"(?:can|could|would|will|do|does|did|is|are|should|what|how|where|when|why|who|any|please)\b"
)
_JOINT = re.compile(
    r"; | [-–—]+ |—|(?<=[a-z])- |, (?:so|but|which|because)\b ?| (?:but|so) (?=I\b|[Ww]e\b|please)"
    rf"|,? (?:and|but) (?=(?:now )?{_SUBJECT})|, (?=(?:and )?{_ASKS}|{_SUBJECT})"
)
_WHEN = (
    r"(?:(?:last|next|this|every|on|in|since|back in) \w+(?: \d{4})?|yesterday|today|tomorrow"
    r"|recently|lately|now|currently|nowadays|these days|(?:\w+ ){1,3}ago)"
)
_LEADING_TIME = re.compile(rf"({_WHEN}),? (?=(?:I|we|my|our)\b)", re.IGNORECASE)
_DATED = re.compile(r"\b(?:(?:last|next|every) \w+|yesterday|tomorrow|ago|since)\b")
_FLEETING = re.compile(
    r"\b(?:right now|for now|today|tonight|this (?:morning|afternoon|evening)|each other|together"
    r"|can't wait|(?:have|need|got) to|your?|yours|you'\w+|yourself)\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"\b(?:this|that|these) (?:year|month|week\w*|summer|winter|spring|fall|days)\b"
)
_AND_VERB = re.compile(
    rf",? and (?=(?:(?:{'|'.join(known.ADVERBS)}) )?"
    rf"(?:{'|'.join(known.HABITS | known.EVENTS)}|am|don't|can't|got|was) (?!and\b|or\b)\S)"
)
_GOAL = re.compile(r"to (?:learn|become|be an?|study|move|adopt|run|start|open|buy|visit|live)\b")
_ABLE = frozenset({"eat", "drink", "speak", "drive", "swim", "stand", "play", "have", "read"})
_IN_HAND = frozenset({"question", "questions", "problem", "issue", "error", "idea", "feeling"})
_REGULARLY = re.compile(r"\b(?:for a living|every \w+|daily|weekly|on \w+(?:days|ends))\b")
_PLACED = frozenset({"in", "on", "at"})


def lasting_clauses(sentences: Sequence[str]) -> Iterator[str]:
    """Yield the lasting clauses of a turn, still in the first person."""
    someone = ""
    for sentence in sentences:
        for clause in _clauses(sentence):
            if someone:
                clause = re.sub(r"^(?:[Ss]?[Hh]e)\b", lambda _: someone, clause)  # noqa: B023
                clause = re.sub(r"^(?:[Hh]is|[Hh]er)\b", lambda _: f"{someone}'s", clause)  # noqa: B023
            someone = _person_in(clause)
            if _lasts(clause):
                yield clause


def _clauses(sentence: str) -> Iterator[str]:
    for pattern, new in _SPELLINGS:
        sentence = re.sub(pattern, new, sentence)
    sentence = _opened(sentence)
    if re.match(r"(?:if|unless|when|whenever|wish|I wish)\b", sentence, re.IGNORECASE):
        return
    if found := _LEADING_TIME.match(sentence):
        sentence = f"{found[1]} {sentence[found.end() :]}"
    # "My wife and I" is one subject.
    both = re.match(r"(?:[Mm]y \w+(?: \w+)?|[A-Z]\w+) and I ", sentence)
    head = both[0] if both and not both[0].split()[2].endswith("ed") else ""
    pieces = _JOINT.split(sentence[len(head) :])
    pieces[0] = head + pieces[0]
    for piece in pieces[: -1 if "?" in sentence[-3:] else None]:
        yield from _by_verb(_time_last(_CLOSING.sub("", _opened(piece))))


def _opened(text: str) -> str:
    while found := _OPENING.match(text):
        text = text[found.end() :]
    return text


def _time_last(clause: str) -> str:
    found = _LEADING_TIME.match(clause)
    return f"{clause[found.end() :]} {found[1][0].lower()}{found[1][1:]}" if found else clause


def _by_verb(clause: str) -> list[str]:
    """Cut "I live here and work there" in two, but not "I like to cook and read books"."""
    first, *others = _AND_VERB.split(clause)
    subject = first.partition(" ")[0]
    governs = re.search(r"\b(?:to [a-z]+|can|can't|will|don't|didn't|not|never|who|that)\b", first)
    if subject not in ("I", "We", "we") or (
        governs and not re.search(r"to (?:the|an?|my)\b", first)
    ):
        return [clause]
    return [clause] if len(first.split()) < 3 else [first, *(f"{subject} {o}" for o in others)]


def _person_in(clause: str) -> str:
    """Give the one whom a "he" or "she" after this clause would mean."""
    if named := re.search(r"\b(?:named|called|'s name is) ([A-Z]\w+)", clause):
        return named[1]
    people = re.findall(r"\b(?:[Mm]y|[Oo]ur|have an?) (\w+)", clause)
    people = [word for word in people if word in known.PEOPLE]
    return f"my {people[0]}" if len(people) == 1 else ""


def _lasts(clause: str) -> bool:
    words = tuple(word.strip(",") for word in clause.split())
    lower = [word.lower() if word != "May" else word for word in words]
    if len(words) < 3 or known.UNREAL.intersection(lower) or clause.count('"') % 2:
        return False
    if both := re.match(r".{1,30} and (?=I )", clause):
        return _lasts(clause[both.end() :].replace("I are", "I am").removesuffix(" together"))
    if lower[0] in ("i", "we"):
        verb, *rest = _after_adverbs(words[1:]) or [""]
        passing = _FLEETING.search(clause.replace("today", "") if verb in known.EVENTS else clause)
        return not passing and _is_complete(rest) and _says_of_self(lower[0], verb, rest)
    return not _FLEETING.search(clause) and _says_of_other(words)


def _after_adverbs(words: Sequence[str]) -> list[str]:
    start = next((at for at, word in enumerate(words) if word not in known.ADVERBS), len(words))
    return list(words[start:])


def _is_complete(rest: Sequence[str]) -> bool:
    """Tell whether words after a verb say something, before any of them points elsewhere."""
    for word in (rest := _ASIDE.sub("", " ".join(rest)).split()):
        if word in known.POINTING or word in ("what", "how"):
            return False
        if word not in STOP_WORDS and word not in known.VAGUE and word not in known.ADVERBS:
            return not {"it", "this", "these", "those", "there", "here"}.intersection(rest[:4])
    return False


def _says_of_self(subject: str, verb: str, rest: list[str]) -> bool:
    following, *after = _after_adverbs(rest) or [""]
    if verb in ("am", "are", "was", "were"):
        return _is_state(following, after, lone=subject == "i" and verb == "am")
    if _IN_HAND.intersection(rest[:3]):
        return False
    if verb in ("have", "haven't") and following == "been":
        return bool(after) and (after[0] not in known.PASSING or after[0] == "in")
    if verb in ("have", "haven't", "got") and (is_past(following) or following.endswith("en")):
        return following not in known.TALK and (following in known.EVENTS or _is_particular(after))
    if verb in ("can", "can't", "cannot"):
        return following in _ABLE
    if verb in ("do", "don't"):
        return following in known.HABITS - {"get", "need", "care"} or (
            verb == "do" and len(rest) > 1
        )
    if verb in ("want", "need"):
        return bool(_GOAL.match(" ".join(rest)))
    if verb in known.HABITS or verb in known.EVENTS or verb == "got":
        return True
    if is_past(verb) or verb == "will":
        return verb not in known.TALK and _is_particular(rest)
    return verb not in known.TALK and bool(_REGULARLY.search(" ".join(rest)))


def _is_state(word: str, after: Sequence[str], *, lone: bool) -> bool:
    """Judge what follows "am". Only after "I am" is a lone adjective or noun taken."""
    if word in _PLACED or word in ("going", "getting"):
        return _is_particular(after) or after[:1] in (["married"], ["charge"])
    if word == "into":
        return True
    if word.endswith("ing"):
        return word in known.UNDER_WAY
    if word in ("afraid", "good", "bad") and after[:1] in (["of"], ["at"]):
        return True
    mood = word in known.PASSING or (word in ("a", "an") and after[:1] in (["bit"], ["little"]))
    return not mood and (lone or word in ("born", "raised", "diagnosed", "promoted", "married"))


def _says_of_other(words: tuple[str, ...]) -> bool:
    """Take what is said of the speaker's own, or of something that is named, with a particular."""
    opener = words[0].lower()
    is_own = opener in ("my", "our")
    is_named = is_specific(words[0]) and opener not in known.COMMON and not opener.endswith("ing")
    if not (is_own or is_named or opener == "the") or not (clause := Clause.of(words)):
        return False
    verb, rest = clause.verb, _after_adverbs(clause.rest)
    subject = {word.lower() for word in clause.subject}
    if verb in known.TALK or not _is_complete(rest) or len(subject) > 6 or "'" in words[0][:-2]:
        return False
    if subject & (known.POINTING | {"i", "we"}) or clause.subject[-1] in known.VAGUE - {"goal"}:
        return False
    if verb in ("is", "are", "was", "were") and rest[0] in known.PASSING - _PLACED:
        return False
    is_present = not is_past(verb) and not rest[0].endswith("ing")
    is_kind = verb == "is" and rest[0] in ("a", "an") and rest[1] not in known.COMMON
    is_habit = is_named and (is_kind or (verb.endswith("s") and verb[:-1] in known.HABITS))
    return (is_own and (is_present or verb in known.EVENTS)) or is_habit or _is_particular(rest)


def _is_particular(words: Sequence[str]) -> bool:
    return any(map(is_specific, words)) or bool(_DATED.search(" ".join(words)))
