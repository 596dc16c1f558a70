"""What can be said of a subject, read from predicates.txt and attributes.txt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pretraining.router.values import lines

# Attributes share their frames, so each teaches less.
_WEIGHTS = {"attribute": 1, "": 3, "dated": 5, "common": 14}
# N is the attribute's noun.
_ATTRIBUTE_FRAMES = {
    "one": (
        "S's N is V; S's N is V; The N of S is V; The N of S is V; V is the N of S; V is S's N; "
        "S N: V; The N for S is V; S N is V; The name of the N of S is V; S has V as its N; "
        "V serves as N of S; >S's new N is V; >S's N changed to V; >V became the N of S; "
        ">S changed the N to V; >The N of S was updated to V",
        "S的N是V; S的N是V; S的N为V; SN是V; V是S的N; SN：V; >S的N改为V; >S的N换成了V; >S的新N是V; "
        ">S把N改成了V; >S的N变成了V",
    ),
    "many": (
        "S has a N named V; S has a N called V; V is a N of S; V is one of S's Ns; "
        "One of the Ns of S is V; S's Ns include V; S has a N, V; V is a N at S",
        "S有一个N叫V; S有个N叫V; V是S的N之一; S的N包括V; V是S的一个N; S的N有V",
    ),
}
# Words that make a value more exact, by its list.
REFINEMENTS = {
    "city": "{V}, {country}={country}{V}; central {V}={V}市中心; "
    "the north of {V}={V}{hanzi}{hanzi}区",
    "date": "{V} at {time}={V}{time}; {V}, {year}={year}年{V}",
    "day": "{V} morning={V}上午; {V} at {time}={V}{time}",
    "time": "{V} on {day}={day}{V}; {V} in {room}={V}在{room}",
    "company": "{V} in {city}={city}的{V}; {V} as {job}={V}的{area}部",
    "job": "{V} at {company}={company}的{V}; {V} in {city}={city}的{V}",
    "animal": "{V} named {given}={V}，名叫{given}; {V} called {given}=叫{given}的{V}",
    "gear": "{V} from {company}={colour}的{V}",
    "name": "{V}, {job}={job}{V}; {V} from {city}={city}的{V}",
    "store": "{V} {version}={V} {version}",
    "language": "{V} fluently=流利的{V}",
    "money": "{V} including tax={V}，含税",
}


@dataclass(frozen=True, slots=True, eq=False)
class Predicate:
    """One thing that a statement can say, in all its wordings."""

    takes: str
    subjects: str
    values: str
    frames: tuple[tuple[str, ...], tuple[str, ...]]
    """English, then Chinese, with {S} and {V} for the subject and the value."""
    weight: int
    """How often it is drawn."""
    is_dated: bool = False


def predicates() -> Iterator[Predicate]:
    """Read both files."""
    for line in lines("predicates.txt"):
        takes, subjects, values, english, chinese = line.split(" | ")
        mark, _, takes = takes.rpartition(" ")
        frames = _frames(english), _frames(chinese)
        yield Predicate(takes, subjects, values, frames, _WEIGHTS[mark], mark == "dated")
    for line in lines("attributes.txt"):
        head, entries = line.split(": ", 1)
        takes, subjects = head.split()
        for entry in entries.split("; "):
            *nouns, values = re.split("[=>]", entry)
            english, chinese = (
                tuple(f.replace("N", noun) for noun in own.split(" / ") for f in _frames(frames))
                for own, frames in zip(nouns, _ATTRIBUTE_FRAMES[takes], strict=True)
            )
            yield Predicate(takes, subjects, values, (english, chinese), _WEIGHTS["attribute"])


def _frames(text: str) -> tuple[str, ...]:
    return tuple(re.sub("[SV]", r"{\g<0>}", text).split("; "))
