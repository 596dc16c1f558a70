"""Picks the clauses of an English turn that state something lasting.

A fact that is missed is still in its turn, so a doubtful clause is left.
"""

import re
from collections.abc import Iterator, Sequence

from wikimem.memory.quiz.clause import AUXILIARIES, Clause, is_specific
from wikimem.memory.upkeep.language import vocabulary as known
from wikimem.memory.upkeep.language.cutting import TIME, clauses
from wikimem.memory.upkeep.language.vocabulary import is_past
from wikimem.text.words import STOP_WORDS

_DATED = re.compile(rf"\b(?:(?:last|next|every) {TIME}|yesterday|tomorrow|ago|since)\b")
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
_ASIDE = re.compile(rf"\b(?:this|these|that) {TIME}\b")
_DANGLING = re.compile(r"\b(?:it|it's|him|her|his|this|these|those|here|one(?=,|$| last))\b")
_GOAL = re.compile(r"to (?:learn|become|be an?|study|move|adopt|run|start|open|buy|visit|live)\b")
_ABLE = frozenset({"eat", "drink", "speak", "drive", "swim", "stand", "play", "have", "read"})
_IN_HAND = frozenset({"question", "questions", "problem", "issue", "error", "idea", "feeling"})
_REGULARLY = re.compile(r"\b(?:for a living|every \w+|daily|weekly|on \w+(?:days|ends))\b")
_EMPTY = STOP_WORDS | known.VAGUE | known.ADVERBS | known.PRAISE
_LONGEST_SUBJECT = 6
_MUSING = known.PASSING | {"thinking", "wondering", "feeling", "meaning", "trying", "doing"}
_FOND = frozenset({"love", "loved", "like", "adore"})
_PLACED = frozenset({"in", "on", "at"})


def lasting_clauses(sentences: Sequence[str]) -> Iterator[str]:
    """Yield the lasting clauses of a turn, still in the first person."""
    someone = ""
    for sentence in sentences:
        for clause in clauses(sentence):
            first, _, rest = clause.partition(" ")
            if someone and first.lower() in ("he", "she", "his", "her"):
                clause = someone + "'s" * (first.lower() in ("his", "her")) + f" {rest}"
            someone = _person_in(clause)
            if _lasts(clause):
                yield clause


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
    if _REPORTED.search(clause) or known.TROUBLE.intersection(lower):
        return False
    dangling = _DANGLING.search(_ASIDE.sub("", clause))
    if lower[0] in (*known.POINTING, "which") or (dangling and known.PEOPLE.isdisjoint(lower)):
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
    for word in _ASIDE.sub("", " ".join(rest)).split():
        if word in known.POINTING or word in ("what", "how"):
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
        return following not in known.TALK and (following in known.EVENTS or _is_particular(after))
    if verb in ("can", "can't", "cannot"):
        return following in _ABLE
    if verb in ("do", "don't"):
        return following in known.HABITS - {"get", "need", "care"} or (
            verb == "do" and len(rest) > 1
        )
    if verb in ("want", "need"):
        return bool(_GOAL.match(" ".join(rest)))
    return _is_deed(verb, following, rest)


def _is_deed(verb: str, following: str, rest: Sequence[str]) -> bool:
    if verb in _FOND and following in ("the", "all", "how", "seeing", "hearing"):
        return _is_particular(rest)  # Else it praises what was just shown.
    if (
        verb in known.HABITS - {"get"}
        or verb in known.EVENTS
        or (verb == "got" and following in ("a", "an"))
    ):
        return True
    if is_past(verb) or (verb == "will" and following not in known.TALK):
        return verb not in known.TALK and _is_particular(rest)
    return verb not in known.TALK and bool(_REGULARLY.search(" ".join(rest)))


def _is_state(word: str, after: Sequence[str], *, lone: bool) -> bool:
    """Judge what follows "am". Only after "I am" is a lone adjective or noun taken."""
    if word in _PLACED or word in ("going", "getting"):
        return _is_particular(after) or after[:1] in (["married"], ["charge"])
    if word == "into":
        return True
    if word.endswith("ing"):
        return word in known.UNDER_WAY and _is_complete(after)
    if word in ("afraid", "good", "bad") and after[:1] in (["of"], ["at"]):
        return True
    is_figure = after[:1] in (["bit"], ["little"]) or known.PASSING.intersection(after[-1:])
    mood = word in known.PASSING or (word in ("a", "an") and is_figure)
    is_plain = lone and not mood and not word.endswith(("ed", "%"))
    return is_plain or word in known.STATES


def _says_of_other(words: tuple[str, ...]) -> bool:
    """Take what is said of the speaker's own, or of something that is named, with a particular."""
    opener = words[0].lower().removesuffix("'s")
    is_own = opener in ("my", "our")
    is_named = words[0].removesuffix("'s").isalnum() and is_specific(words[0])
    is_named = is_named and opener not in known.COMMON and not opener.endswith("ing")
    if not (is_own or is_named or opener == "the") or not (clause := Clause.of(words)):
        return False
    verb, rest = clause.verb, _after_adverbs(clause.rest)
    if not (_is_subject(clause.subject) and _is_finite(verb) and _is_complete(rest)):
        return False
    if verb in ("is", "are", "was", "were") and rest[0] in known.PASSING - _PLACED:
        return False
    is_under_way = rest[0].endswith("ing") and not clause.subject[-1].startswith("hobb")
    is_present = not is_past(verb) and not is_under_way and rest[0] != "been"
    is_present = is_present and verb not in known.MODALS and "me" not in rest[:1]
    is_kind = verb == "is" and rest[0] in ("a", "an", "my") and rest[1] not in known.COMMON
    is_habit = is_named and (is_kind or verb[:-1] in known.HABITS or rest[0] == "allergic")
    return (is_own and (is_present or verb in known.EVENTS)) or is_habit or _is_particular(rest)


def _is_subject(words: Sequence[str]) -> bool:
    is_plain = (known.POINTING | {"I", "we", "me"}).isdisjoint(words)
    return is_plain and len(words) <= _LONGEST_SUBJECT and words[-1] not in known.VAGUE - {"goal"}


def _is_finite(verb: str) -> bool:
    is_known = verb in AUXILIARIES or verb in known.HABITS
    return verb not in known.TALK and (is_known or is_past(verb) or verb.endswith("s"))


def _is_particular(words: Sequence[str]) -> bool:
    return any(map(is_specific, words)) or bool(_DATED.search(" ".join(words)))
