"""What a statement means, apart from its words. The label of a pair follows from two meanings."""

from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Literal

from pretraining.router.predicates import REFINEMENTS, Predicate
from pretraining.router.values import Pick, Values
from wikimem.memory.router.classifier import Relation

Mood = Literal["plain", "denied", "past", "wished", "also"]

# How often each edit makes the second claim of a pair from the first.
_EDITS = {
    "none": 24, "value": 30, "subject": 11, "predicate": 13, "topic": 36, "denied": 8, "past": 1.5,
    "wished": 1.5, "detail": 3, "refined": 6, "clause": 4, "list": 2, "replaced": 3, "also": 1.5,
    "setting": 3, "slots": 14, "swap": 20, "occasion": 80, "namesake": 6,
}  # fmt: skip
# What is said of one of these can be said of the other.
_KINDS = {"name": "person", "figure": "person", "project": "system", "team": "org"}
_NAMED = ("figure", "org", "club", "city", "country", "work", "landmark")


@dataclass(frozen=True, slots=True)
class Claim:
    """A predicate with its subject and value, and whatever else is said with it."""

    predicate: Predicate
    subject: Pick
    value: Pick
    slots: Pick
    """Fills any other gaps of the frame."""
    mood: Mood = "plain"
    setting: Pick | None = None
    """When or where it holds."""
    detail: Pick | None = None
    refined: int = 0
    """If not 0, chooses the words that make the value more exact."""
    clause: "Claim | None" = None
    """A second claim about the subject."""
    second: Pick | None = None
    """A second value."""
    former: Pick | None = None
    """The value that this one replaces."""
    namesake: Pick | None = None
    """A word that makes the subject another, with a longer name."""


def relation(text: Claim, fact: Claim) -> Relation:
    """Give the true label of a pair."""
    if text.predicate.takes == "mutual" and text.subject == fact.value:
        text = replace(text, subject=text.value, value=text.subject)
    if text.predicate.takes == "ordered" and (text.subject, text.value) == (
        fact.value,
        fact.subject,
    ):
        return Relation.CHANGED if text.mood == fact.mood == "plain" else Relation.APART
    if any(
        getattr(text, part) != getattr(fact, part)
        for part in ("predicate", "subject", "namesake", "slots")
    ):
        return Relation.APART
    if text.setting and fact.setting and text.setting != fact.setting:
        return Relation.APART
    moods = {"plain" if claim.mood == "also" else claim.mood for claim in (text, fact)}
    if text.value != fact.value:
        found = _other_value(text, fact) if moods == {"plain"} else Relation.APART
    elif len(moods) > 1:
        found = Relation.CHANGED if moods - {"denied", "past"} == {"plain"} else Relation.APART
    else:
        extras = ("detail", "refined", "clause", "second", "former")
        adds = any(getattr(text, x) and getattr(text, x) != getattr(fact, x) for x in extras)
        return Relation.APART if adds or text.setting != fact.setting else Relation.SAME
    # To replace a fact that also says something else would hide that part.
    loses = (fact.clause and fact.clause != text.clause) or fact.second != text.second
    in_part = loses or text.setting != fact.setting
    return Relation.RIVAL if found == Relation.CHANGED and in_part else found


def _other_value(text: Claim, fact: Claim) -> Relation:
    if text.former == fact.value or fact.former == text.value:
        return Relation.CHANGED
    if text.predicate.takes in ("many", "ordered") or "also" in (text.mood, fact.mood):
        return Relation.APART
    return Relation.RIVAL if text.predicate.takes == "some" else Relation.CHANGED


class Claims:
    """Draws pairs of claims that differ in one or two ways."""

    def __init__(self, predicates: list[Predicate], values: Values, random: Random) -> None:
        self._values, self._random = values, random
        self._neighbours = cache(self._find_neighbours)
        self._urn = [p for p in predicates for _ in range(p.weight)]

    def pair(self) -> tuple[Claim, Claim]:
        """Draw a claim, and one made from it."""
        random = self._random
        first = self._claim(random.choice(self._urn))
        if random.random() < 0.15:  # What both say must change nothing.
            first = self._edit(
                first, random.choice(("denied", "setting", "detail", "clause", "refined"))
            )
        second = None
        while second is None:
            [edit] = random.choices(list(_EDITS), list(_EDITS.values()))
            second = self._edit(first, edit) if self._fits(first, edit) else None
        if edit not in ("none", "value", "swap") and random.random() < 0.45:
            if edit in ("clause", "detail", "list") and random.random() < 0.3:
                first = replace(first, mood="denied")
            elif edit != "replaced" and second.value == first.value:
                second = self._edit(second, "value")
        return (first, second) if random.random() < 0.5 else (second, first)

    def _claim(self, predicate: Predicate) -> Claim:
        picks = map(self._pick, (predicate.subjects, predicate.values, ""))
        occasion = self._pick("occasion") if predicate.is_dated else None
        return Claim(predicate, *picks, setting=occasion)

    def _pick(self, source: str) -> Pick:
        return Pick(source, self._random.getrandbits(32))

    def _fits(self, claim: Claim, edit: str) -> bool:
        predicate = claim.predicate
        return {
            "slots": all(f.count("{") > 2 for frames in predicate.frames for f in frames),
            "swap": predicate.values
            in (predicate.subjects, "name" * (predicate.subjects == "person")),
            "occasion": predicate.is_dated,
            "namesake": predicate.subjects in _NAMED,
            "list": predicate.takes == "many",
            "also": predicate.takes in ("many", "some"),
            "refined": predicate.values in REFINEMENTS,
        }.get(edit, True)

    def _edit(self, claim: Claim, edit: str) -> Claim:
        def other(pick: Pick) -> Pick:
            return self._values.other(pick, self._random)

        def setting() -> Pick:
            return other(claim.setting) if claim.setting else self._pick("setting")

        changes = {
            "none": dict,
            "value": lambda: {"value": other(claim.value)},
            "subject": lambda: {"subject": other(claim.subject)},
            "predicate": lambda: self._other_predicate(claim, confusable=True),
            "topic": lambda: self._other_predicate(claim, confusable=False),
            "namesake": lambda: {"namesake": self._pick("namesake")},
            "slots": lambda: {"slots": self._other_slots(claim)},
            "swap": lambda: {"subject": claim.value, "value": claim.subject},
            "detail": lambda: {"detail": self._pick("detail")},
            "refined": lambda: {"refined": self._random.getrandbits(32) * self._fits(claim, edit)},
            "clause": lambda: {
                "clause": self._claim(self._neighbour(claim.predicate, confusable=False))
            },
            "list": lambda: {"second": other(claim.value)},
            "replaced": lambda: {"value": other(claim.value), "former": claim.value},
            "also": lambda: {"value": other(claim.value), "mood": "also"},
            "setting": lambda: {"setting": setting()},
            "occasion": lambda: {"setting": setting()},
        }.get(edit, lambda: {"mood": edit})
        return replace(claim, **changes())

    def _other_slots(self, claim: Claim) -> Pick:
        frame = claim.predicate.frames[0][0].replace("{S}", "").replace("{V}", "")
        other = self._values.other(
            replace(claim.slots, source=frame.replace(", ", " ")), self._random
        )
        return replace(other, source="")

    def _other_predicate(self, claim: Claim, confusable: bool) -> dict[str, object]:
        predicate = self._neighbour(claim.predicate, confusable)
        kept = predicate.values == claim.value.source
        value = claim.value if kept else self._pick(predicate.values)
        changes = {"predicate": predicate, "value": value, "refined": claim.refined * kept}
        if confusable or predicate.is_dated == claim.predicate.is_dated:
            return changes
        return changes | {"setting": self._claim(predicate).setting}

    def _neighbour(self, own: Predicate, confusable: bool) -> Predicate:
        """Draw another predicate for the subject: if asked, one that is easy to confuse."""
        near, alike = self._neighbours(own)
        return self._random.choice(alike if alike and confusable else near)

    def _find_neighbours(self, own: Predicate) -> tuple[list[Predicate], list[Predicate]]:
        """List those that say something else, and of them those that share values or a frame."""
        frames = {frame.lstrip("<>") for frame in own.frames[0] + own.frames[1]}

        def shares_frame(other: Predicate) -> bool:
            return any(f.lstrip("<>") in frames for f in other.frames[0] + other.frames[1])

        def shares_values(other: Predicate) -> bool:
            return self._values.overlap(own.values, other.values)

        kind = _KINDS.get(own.subjects, own.subjects)
        akin = [p for p in self._urn if _KINDS.get(p.subjects, p.subjects) == kind]
        twins = {p for p in set(akin) if shares_values(p) and shares_frame(p)}
        near = [p for p in akin if p not in twins] or [p for p in self._urn if p is not own]
        alike = {p for p in set(near) if shares_values(p) or shares_frame(p)}
        return near, [p for p in near if p in alike]
