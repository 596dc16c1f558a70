"""Finds the subject, verb and phrases of an English sentence, from closed word classes alone.

A wrong cut costs little: it gives a clumsy question that still holds the statement's own words.
"""

import re
from dataclasses import dataclass

AUXILIARIES = frozenset(
    re.findall(
        r"\S+",
        """am is are was were do does did can cannot could may might must shall should will would
        isn't aren't wasn't weren't don't doesn't didn't can't won't hasn't haven't""",
    )
)
PREPOSITIONS = frozenset(
    re.findall(
        r"\S+",
        """about above across after against along around as at because before behind below beside
        between by called during every for from in inside into named near of on outside over since
        than through to under until via with within without""",
    )
)
_DETERMINERS = frozenset(
    re.findall(r"\S+", "a an the my your his her its our their each this these those all some no")
)
_PRONOUNS = frozenset({"i", "we", "you", "they", "he", "she", "it"})
_ADVERBS = frozenset({"not", "never", "always", "often", "also", "still", "now", "only", "first"})
_NOT_VERBS = _DETERMINERS | PREPOSITIONS | _ADVERBS | {"and", "or"}
_IRREGULAR: dict[str, str] = dict(
    re.findall(
        r"(\w+):(\w+)",
        """ate:eat became:become began:begin bought:buy broke:break brought:bring built:build
        caught:catch chose:choose came:come cost:cost drank:drink drew:draw drove:drive fell:fall
        flew:fly found:find gave:give got:get grew:grow had:have has:have held:hold kept:keep
        knew:know led:lead left:leave lost:lose made:make met:meet paid:pay ran:run rode:ride
        sang:sing sank:sink said:say saw:see sent:send sold:sell spent:spend spoke:speak
        stood:stand taught:teach told:tell took:take went:go won:win wore:wear wrote:write""",
    )
)
_SILENT_E = re.compile(r"([^aeiou][aeiou][^aeiouwxyrn]|[aiu]r|[ai]n|[cvzus]|[^aeiourl]l|[rnd]g)$")
_NO_SILENT_E = re.compile(r"(ss|[aeo][aiu][rn]|[^v]isit|dit|elop)$")

Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Clause:
    """A sentence as `subject verb rest`."""

    subject: Words
    verb: str
    rest: Words

    @classmethod
    def of(cls, words: Words) -> "Clause | None":
        """Cut a sentence at its verb, if one can be told."""
        if (at := _verb_position(words)) is None:
            return None
        first = words[0].lower() if words[0].lower() in _DETERMINERS | _PRONOUNS - {"i"} else None
        return cls((first or words[0], *words[1:at]), words[at], words[at + 1 :])

    def inverted(self) -> Words:
        """Give the words before `rest` in a question's order: "was Ines", "does Ines live"."""
        if not self.verb:
            return self.subject
        if self.verb in AUXILIARIES or (self.verb in {"has", "have"} and _is_past(self.rest[0])):
            return (self.verb, *self.subject)
        if self.verb.endswith("s"):
            return ("does", *self.subject, _base_form(self.verb))
        return ("did" if _is_past(self.verb) else "do", *self.subject, _base_form(self.verb))


def is_specific(word: str) -> bool:
    """Tell a name, a number or an identifier from a common word."""
    return word != "I" and bool(re.search(r"[\d_/@]|\w\.\w", word) or word != word.lower())


def values(words: Words) -> list[range]:
    """Find what can be asked for after a verb: an object, names, numbers, the last phrase."""
    cuts = [at for at, word in enumerate(words[:-1]) if word in PREPOSITIONS | {"and"}]
    starts, ends = [0, *(at + 1 for at in cuts)], [*cuts, len(words)]
    phrases = [range(start, end) for start, end in zip(starts, ends, strict=True) if start < end]
    found = []
    for phrase in phrases:
        first = next((at for at in phrase if is_specific(words[at])), None)
        if first is not None:
            commas = (at + 1 for at in range(first, phrase.stop) if words[at][-1] in ",;")
            start = first - (words[first - 1 : first] == ("the",))
            found.append(range(start, next(commas, phrase.stop)))
        elif phrase.start == 0 and phrase != phrases[-1] and words[0] in _DETERMINERS:
            found.append(phrase)
    if found and found[-1].stop > phrases[-1].start:
        return found
    last = phrases[-1]
    skipped = next((at for at in last if words[at] not in _ADVERBS), last.start)
    return [*found, range(skipped, last.stop)]


def _verb_position(words: Words) -> int | None:
    places = range(1, len(words) - 1)
    if words[0].lower() in _PRONOUNS:
        return next((at for at in places if words[at] not in _ADVERBS), None)
    free = [at for at in places if _may_be_verb(words[at - 1], words[at])]
    sure = [at for at in places if words[at] in AUXILIARIES | {"has", "have"}]
    inflected = [at for at in free if _is_past(words[at]) or re.search("[^su']s$", words[at])]
    # In "the backups run daily" and "the build logs are kept", the -s is a plural's.
    likely = [
        at
        for at in inflected
        if not (words[at + 1] == "of" and sure) and at + 1 not in sure and at + 1 not in inflected
    ]
    if sure and not any(_opens_clause(word) for word in words[: sure[0]]):
        return sure[0]
    return min(likely + sure, default=next(iter(inflected or free), None))


def _may_be_verb(before: str, word: str) -> bool:
    opens_noun = before.lower() in _DETERMINERS | PREPOSITIONS or before.endswith(("'s", "’s"))
    return word.isalpha() and word.islower() and not opens_noun and word not in _NOT_VERBS


def _opens_clause(word: str) -> bool:
    return word in {"that", "which", "who", "because", "and", "but", "when", "if"}


def _is_past(word: str) -> bool:
    return word.endswith("ed") or word == "been" or (word in _IRREGULAR and word != "has")


def _base_form(verb: str) -> str:
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if re.search(r"\w\w(ies|ied)$", verb):
        return verb[:-3] + "y"
    if verb.endswith("s"):
        return re.sub(r"(?:(?<=ss|sh|ch)|(?<=[xo]))es$|s$", "", verb)
    if not verb.endswith("ed") or verb.endswith("eed"):
        return verb
    root = verb[:-2]
    if re.search(r"([bgmnprt])\1$", root):
        return root[:-1]
    wants_e = root.endswith(("creat", "di")) or _SILENT_E.search(root)
    return root + "e" if wants_e and not _NO_SILENT_E.search(root) else root
