"""Questions about a statement in English. Other spaced languages get clumsier ones."""

import re
from collections.abc import Iterator
from dataclasses import replace

from wikimem.memory.quiz.clause import PREPOSITIONS, Clause, Words, is_specific, values
from wikimem.memory.quiz.gap import Gap
from wikimem.memory.quiz.rewording import reworded
from wikimem.text.calendar import MONTHS
from wikimem.text.words import STOP_WORDS

_TIME = re.compile(
    r"^(1\d|20)\d\d$|\d:\d\d|\d ?[ap]m\b|\d{4}-\d\d|[a-z]days?\b"
    rf"|\b({'|'.join(MONTHS).title()}|noon|midnight|morning|evening)\b"
)
_OF_PLACE = frozenset({"in", "at", "on", "near", "from", "inside", "under", "behind", "beside"})
_BE = frozenset({"is", "are", "was", "were"})


def gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement: its values from last to first, then its subject."""
    words = tuple(statement.rstrip(".!? ").split())
    if len(words) < 2:
        return []
    clause = Clause.of(words) or Clause(words[:-1], "", words[-1:])
    found = [_with_rewordings(clause, span) for span in reversed(values(clause.rest))]
    # "Who likes tea?" has no one answer, but "Who designed the Heron pump?" has.
    if clause.verb and any(word.istitle() for word in clause.rest):
        found.append(_subject(clause))
    return found


def _with_rewordings(clause: Clause, span: range) -> Gap:
    gap, value = _value(clause, span), clause.rest[span.start : span.stop]
    lead = _join((*clause.subject, clause.verb, *clause.rest[: span.start]))
    others = []
    for other in reworded(lead, bool(_TIME.search(gap.answer))):
        whole = replace(other, rest=other.rest + value)
        others.append(_value(whole, range(len(other.rest), len(whole.rest))))
    return replace(gap, rewordings=tuple(others))


def _value(clause: Clause, span: range) -> Gap:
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


def _subject(clause: Clause) -> Gap:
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


def _join(words: Words) -> str:
    return " ".join(word.strip() for word in words if word)


def _opening(*words: str) -> str:
    text = _join(words).rstrip(",;")
    return text[:1].upper() + text[1:]


def _ask(*words: str) -> str:
    return _opening(*words) + "?"
