"""Turns a statement in English or Chinese into questions, each of which asks for a part of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from wikimem.memory.clauses import PREPOSITIONS, Clause, Words, is_specific, values
from wikimem.text.scripts import is_chinese, is_unspaced
from wikimem.text.time_phrases import HAN_WEEKDAYS, MONTHS
from wikimem.text.words import STOP_WORDS, stem, words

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
"""The same, for a value that is a time."""

_TIME = re.compile(
    r"^(1\d|20)\d\d$|\d:\d\d|\d ?[ap]m\b|\d{4}-\d\d|[a-z]days?\b"
    rf"|\b({'|'.join(MONTHS).title()}|noon|midnight|morning|evening)\b"
)
_OF_PLACE = frozenset({"in", "at", "on", "near", "from", "inside", "under", "behind", "beside"})
_BE = frozenset({"is", "are", "was", "were"})

_NUMBER = re.compile(r"\d+(?:[.:：]\d+)*")
_CHINESE_TIME = re.compile(
    rf"\d+[年月日号点]|周[{HAN_WEEKDAYS}末]|星期|[上中下]午|[早晚]上|每[天周月年]"
)
_LINKS = frozenset({"是", "为", "叫", "叫做", "名叫", "了"})
_PREPOSITIONS = frozenset({"在", "由", "于", "对", "从", "用", "和", "跟", "给", "被"})
_ENDS_A_VALUE = re.compile(r"[，,；;]|$")


@dataclass(frozen=True, slots=True)
class Gap:
    """The words taken out of a statement, and ways to ask for them."""

    answer: str
    questions: tuple[str, ...]
    """For training. The first is the plainest."""
    probes: tuple[str, ...] = ()
    """For testing. They are built in ways that no question is, and never trained on."""
    leads: tuple[str, ...] = ()
    """Openings of a sentence that the answer goes on from."""
    rewordings: tuple["Gap", ...] = ()
    """The same gap, where the relation is said in other words."""


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    tag: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement. The first is its main value, and has probes."""
    found = _chinese_gaps(statement) if is_chinese(statement) else _english_gaps(statement)
    fair = [gap for gap in found if _is_fair(gap, statement)]
    return fair if fair and fair[0].probes else []


def _is_fair(gap: Gap, statement: str) -> bool:
    """A question that holds its own answer would prove nothing."""
    asked = (gap.questions[0], *gap.probes)
    return contains_answer(statement, gap.answer) and not any(
        contains_answer(q, gap.answer) for q in asked
    )


def contains_answer(reply: str, answer: str) -> bool:
    """Tell whether a reply holds every word of an answer that carries meaning."""
    said = words(reply)
    stems, run = set(map(stem, said)), "".join(said)
    needed = [word for word in words(answer) if word not in STOP_WORDS] or words(answer)
    return bool(needed) and all(
        word in run if is_unspaced(word) else stem(word) in stems for word in needed
    )


def _english_gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement: its values from last to first, then its subject."""
    words = tuple(statement.rstrip(".!? ").split())
    if len(words) < 2:
        return []
    clause = Clause.of(words) or Clause(words[:-1], "", words[-1:])
    found = [_with_rewordings(clause, span) for span in reversed(values(clause.rest))]
    # "Who likes tea?" has no one answer, but "Who designed the Heron pump?" has.
    if clause.verb and any(word.istitle() for word in clause.rest):
        found.append(_subject_gap(clause))
    return found


def _with_rewordings(clause: Clause, span: range) -> Gap:
    gap, value = _value_gap(clause, span), clause.rest[span.start : span.stop]
    lead = _join((*clause.subject, clause.verb, *clause.rest[: span.start]))
    others = []
    for other in _reworded(lead, bool(_TIME.search(gap.answer))):
        whole = replace(other, rest=other.rest + value)
        others.append(_value_gap(whole, range(len(other.rest), len(whole.rest))))
    return replace(gap, rewordings=tuple(others))


def _reworded(lead: str, is_time: bool) -> Iterator[Clause]:
    """Yield other ways to say the words that lead up to a value."""
    for row in (_OF_TIMES if is_time else _OF_THINGS).strip().splitlines():
        pattern, *others = re.split(r"\|(?=X)", row)
        if match := re.fullmatch(pattern.replace("X", "(.+)"), lead):
            for other in others:
                noun, verb, rest = next(_PARTS.finditer(other)).groups("")
                yield Clause(tuple(f"{match[1]}{noun}".split()), verb, tuple(rest.split()))


def _value_gap(clause: Clause, span: range) -> Gap:
    before, after = clause.rest[: span.start], clause.rest[span.stop :]
    answer = _join(clause.rest[span.start : span.stop]).rstrip(",;")
    link = before[-1] if before and before[-1] in PREPOSITIONS else ""
    adverbs, nouns = _question_words(link, answer)
    stated, asked = (*clause.subject, clause.verb), clause.inverted()
    wh, kept = (adverbs[0], before[: -1 if link else None]) if adverbs else (nouns[0], before)

    questions = [*_fronted(clause, before, after, adverbs, nouns)]
    if after:  # People leave out the other details.
        questions += [_ask(wh, *asked, *kept), _ask(nouns[0], *asked, *before)]
    questions += [
        _ask(*stated, *before, nouns[0], *after),
        _ask("do you know", wh, *stated, *kept, *after),
        _ask(*(word for word in (*stated, *before, *after) if word not in STOP_WORDS)),
    ]
    leads = [_opening(*stated, *before), _opening(wh, *stated, *kept, *after, "is")]
    for name in _names_of_value(clause, before):
        questions += [_ask(word, "is", name) for word in ("what", *adverbs, *nouns[1:2])]
        questions.append(_opening("name" if " of " in name else "tell me", name) + ".")
        leads.append(_opening(name, "is"))
    probes = (
        _opening("I forget", wh, "it is that", *stated, *kept, *after) + ". Can you help?",
        _ask("one more thing:", wh, "exactly", *asked, *kept, *after),
    )
    return Gap(answer, tuple(dict.fromkeys(questions)), probes, tuple(dict.fromkeys(leads)))


def _fronted(
    clause: Clause, before: Words, after: Words, adverbs: Words, nouns: Words
) -> Iterator[str]:
    """Yield the questions that open with their question word."""
    asked, last = clause.inverted(), before[-1] if before else ""
    is_linked = last in PREPOSITIONS
    bare = before[:-1] if is_linked else before
    if not is_linked and len(before) > 1 and before[-2] in PREPOSITIONS | {"the"}:
        # "It runs on port 5433" gives "Which port does it run on?"
        rest = [word for word in before[:-1] if word != "the"]
        yield from (_ask(wh, last, *asked, *rest, *after) for wh in ("which", "what"))
    yield from (_ask(wh, *asked, *bare, *after) for wh in adverbs)
    yield from (_ask(wh, *asked, *before, *after) for wh in nouns)
    if is_linked:
        yield from (_ask(last, wh, *asked, *bare, *after) for wh in nouns[1:])
    if bare and last == "by":
        yield _ask("who", *bare, *clause.subject, *after)


def _subject_gap(clause: Clause) -> Gap:
    said = (clause.verb, *clause.rest)
    questions = [_ask(wh, *said) for wh in ("who", "what", "which one", "do you know who")]
    leads = []
    if clause.verb.endswith("ed") and clause.rest[0] not in PREPOSITIONS:
        questions.append(_ask("who was", *clause.rest, clause.verb, "by"))
        questions.append(_ask("who is the", clause.verb[:-1] + "r of", *clause.rest))
        leads.append(_opening(*clause.rest, "was", clause.verb, "by"))
    elif clause.verb in _BE and clause.rest[0] == "the":
        leads.append(_opening(*clause.rest, clause.verb))
    return Gap(_join(clause.subject), tuple(questions), leads=tuple(leads))


def _question_words(link: str, answer: str) -> tuple[Words, Words]:
    """Guess the words that stand for a value with its preposition, and those for it alone."""
    if _TIME.search(answer):
        return ("when",), ("what", "what year" if answer.isdigit() else "what time", "which date")
    if answer[:1].isdigit():
        unit = answer.partition(" ")[2]
        return (), ("what", f"how many {unit}", "how much", "what number")
    if link == "because":
        return ("why",), ("what",)
    if link in _OF_PLACE:
        return ("where",), ("what", "which place", *["which city", "what town"] * answer.istitle())
    return (), ("what", "who", "which one") if is_specific(answer) else ("what", "which thing")


def _names_of_value(clause: Clause, before: Words) -> Iterator[str]:
    """Say the value as a noun, both ways round: "the capital of Peru", "Peru's capital"."""
    subject = _join(clause.subject)
    if clause.verb in _BE and not before:
        yield subject
        if match := re.fullmatch(r"the (.+?) of (.+)", subject):
            yield f"{match[2]}'s {match[1]}"
        elif match := re.fullmatch(r"(.+?)['’]s (.+)", subject):
            yield f"the {match[2]} of {match[1]}"
        if match := re.fullmatch(r"(.+?)['’]s favou?rite (.+)", subject):
            yield f"the {match[2]} that {match[1]} likes best"
    elif match := re.fullmatch(r"(\w+?)ed by", _join(before)):
        yield f"the {match[1]}er of {subject}"
    elif match := re.fullmatch(r"an? (.+) (?:named|called)", _join(before)):
        yield from (f"the name of {subject}'s {match[1]}", f"{subject}'s {match[1]} called")


def _ask(*words: str) -> str:
    return _opening(*words) + "?"


def _opening(*words: str) -> str:
    text = _join(words).rstrip(",;")
    return text[:1].upper() + text[1:]


def _join(words: Words) -> str:
    return " ".join(word.strip() for word in words if word)


def _chinese_gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement: its values, then its subject."""
    import rjieba  # Its dictionary takes a while to load, and English never needs it.

    text = statement.rstrip("。！？.!? ")
    words, start = [], 0
    for word, tag in rjieba.tag(text):
        words.append(_Word(word, tag, start))
        start += len(word)
    if len(words) < 2:
        return []
    numbers = [match.span() for match in _NUMBER.finditer(text) if match.start()]
    value = _chinese_value(text, words)
    spans = [value, *(span for span in numbers if not value[0] <= span[0] < value[1])]
    found = [_chinese_gap(text, *span) for span in spans]
    if words[0].tag == "nr" and any(word.tag in {"nr", "ns", "nt", "nz"} for word in words[2:]):
        # An unknown name swallows the verb after it, so a name is taken to be three characters.
        name = words[0].text[:3] + words[1].text * (words[1].end == 3 and words[1].tag[0] in "an")
        found.append(Gap(name, (f"谁{text[len(name) :]}？", f"是谁{text[len(name) :]}？")))
    return found


def _chinese_value(text: str, words: list[_Word]) -> tuple[int, int]:
    """Find the main value: after 是, after a preposition, a number, a time, or after the verb."""
    inner = words[1:-1]
    if links := [word for word in inner if word.text in _LINKS]:
        return links[-1].end, _clause_end(text, links[-1].end)
    if marks := [w for w in inner if w.text in _PREPOSITIONS or w.text.endswith(("于", "自"))]:
        following = [word for word in words if word.start >= marks[-1].end]
        # In 在杭州工作 the verb comes last, and in 住在杭州 it came before.
        verbs = [word.start for word in following[1:] if word.tag.startswith("v")]
        if not verbs and marks[-1].text in {"对", "由", "被"} and following[1:]:
            verbs = [following[-1].start]
        return marks[-1].end, min([*verbs[:1], _clause_end(text, marks[-1].end)])
    if numbers := [match for match in _NUMBER.finditer(text) if match.start()]:
        return numbers[-1].span()
    if (time := _CHINESE_TIME.search(text, 1)) and time.end() <= words[-1].start:
        return time.start(), words[-1].start
    verbs = [word.end for word in inner if word.tag == "v"]
    return (verbs[-1] if verbs else words[-1].start), len(text)


def _clause_end(text: str, start: int) -> int:
    return next(_ENDS_A_VALUE.finditer(text, start + 1)).start()


def _chinese_gap(text: str, start: int, end: int) -> Gap:
    before, answer, after = text[:start], text[start:end], text[end:]
    asked = [f"{before}{word}{after}" for word in _chinese_question_words(before, answer)]
    questions = [f"{each}？" for each in asked]
    questions += [f"请问{asked[-1]}？", f"你知道{asked[0]}吗？", f"{before}{after}？"]
    if "的" in before:
        questions.append(f"{asked[0].replace('的', '', 1)}？")
    probes = (f"我忘了{asked[0]}，能提醒我一下吗？", f"说起来，{asked[-1]}来着？")
    return Gap(answer, tuple(dict.fromkeys(questions)), probes, (before,))


def _chinese_question_words(before: str, answer: str) -> tuple[str, ...]:
    if _CHINESE_TIME.search(answer):
        return ("什么时候", "哪一年" if "年" in answer else "哪天", "何时")
    if _NUMBER.match(answer):
        return ("多少", "几", "哪个")
    if before.endswith(("在", "于", "从", "自")):
        return ("哪里", "什么地方", "哪个城市", "哪儿")
    if before.endswith(("由", "被", "跟", "和", "给", "人是")):
        return ("谁", "哪位", "什么人")
    return ("什么", "谁", "哪个", "啥")


def chinese_words(text: str) -> list[str]:
    """Cut a text into words that do not overlap."""
    import rjieba

    return list(rjieba.cut(text))
