"""Everyday ways to say one relation, which no rule of grammar turns into each other."""

import re
from collections.abc import Iterator

from wikimem.memory.quiz.clause import Clause

_PARTS = re.compile(r"X('s .+(?= is\b))? (\w+)(.*)")

# X is the subject, and the value comes last. The first wording of a row is the one looked for, and
# may be a pattern. The others need only be near enough to be asked in its place.
_OF_THINGS = """
X was born in|X's birthplace is|X comes from|X's home town is
X (?:comes|is) from|X's home town is|X's place of origin is
X (?:lives|resides) (?:in|at|on|near)|X's home is in|X resides in|X's place of residence is
X works (?:at|for)|X's employer is|X is employed by|X works for|X's workplace is
X works as|X's job is|X's profession is|X's occupation is|X makes a living as
X's (?:job|profession|occupation) is|X works as|X makes a living as
X (?:studied|studies)|X's field of study is|X's subject is
X (?:studied at|graduated from)|X's school is|X attended|X's university is
X is married to|X's spouse is|X married|X's partner is
X speaks|X's language is|X talks in
X is allergic to|X's allergy is|X has an allergy to|X must avoid
X (?:likes|loves|enjoys|prefers)|X's favourite is|X is fond of|X's preference is
X (?:owns|has)|X possesses|X keeps
X (?:reports to|is managed by)|X's manager is|X's boss is
X is (?:led|run|headed) by|X's leader is|X's head is|X is managed by
X (?:is owned by|belongs to)|X's owner is|X belongs to
X was (?:founded|established|started) by|X's founder is|X was started by|X was set up by
X was (?:written|authored) by|X's author is|X was penned by
X was (?:invented|created|made|built|designed) by|X's creator is|X's inventor is|X was made by
X is (?:located|based|headquartered|situated) in|X's location is|X can be found in|X's base is in
X is (?:kept|stored) (?:in|at|on)|X's location is|X can be found in
X is made (?:of|from)|X's material is|X consists of
X is written in|X's language is|X is coded in
X (?:makes|produces|manufactures|sells)|X's product is|X is known for
X (?:eats|feeds on)|X's food is|X's diet is
X weighs|X's weight is|X's mass is
X costs|X's price is|X sells for
"""
_OF_TIMES = """
X was born (?:in|on)|X's date of birth is|X's birth year is
X died (?:in|on)|X's date of death is|X passed away in
X was (?:founded|established|started) (?:in|on)|X's founding year is|X was set up in|X dates from
X was (?:built|completed|opened|made) (?:in|on)|X was constructed in|X dates from
X was (?:published|released|launched) (?:in|on)|X's release date is|X came out in
X (?:is|takes place|happens) (?:in|on|at)|X's date is|X is held on
"""


def reworded(lead: str, is_time: bool) -> Iterator[Clause]:
    """Yield other ways to say the words that lead up to a value."""
    for row in (_OF_TIMES if is_time else _OF_THINGS).strip().splitlines():
        pattern, *others = re.split(r"\|(?=X)", row)
        if match := re.fullmatch(pattern.replace("X", "(.+)"), lead):
            for other in others:
                noun, verb, rest = next(_PARTS.finditer(other)).groups("")
                yield Clause(tuple(f"{match[1]}{noun}".split()), verb, tuple(rest.split()))
