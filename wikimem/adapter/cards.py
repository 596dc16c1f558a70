"""What is taught and what is probed for each fact. No torch.

Whatever is asked, the reply that is taught is the fact's whole sentence. The model then recalls the
value after words that it has seen, however the question was put.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from wikimem.graph.names import name_key
from wikimem.memory.quiz.gap import Gap
from wikimem.memory.quiz.statement import gaps
from wikimem.text.scripts import is_chinese

_MOST_AT_ONCE = 4
"""A question that several facts answer gets them all. One that more answer is not taught."""
_MOST_VALUES = 3

_Answering = Mapping[str, Sequence[str]]
"""For each prompt, the statements that it was made from."""


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question and its reply, or the opening of a text and its rest."""

    prompt: str
    reply: str


@dataclass(frozen=True, slots=True)
class Probe:
    """A question that is never taught."""

    question: str
    answer: str
    reply: str
    """What a model that knows the fact would say."""


@dataclass(frozen=True, slots=True)
class Card:
    """One fact's material. Each group of lessons is drawn from equally often."""

    statement: str
    main: tuple[Lesson, ...]
    """Questions for its main value, in its own words."""
    others: tuple[tuple[Lesson, ...], ...]
    """Questions in other words, for its other values and for its subject."""
    openings: tuple[Lesson, ...]
    probes: tuple[Probe, ...]


def cards(statements: Sequence[str], proposed: Mapping[str, Sequence[str]]) -> list[Card]:
    """Make a card for each statement, which must have a gap. An LLM may have `proposed` more."""
    found = [gaps(statement) for statement in statements]
    answering: dict[str, list[str]] = defaultdict(list)
    for statement, own in zip(statements, found, strict=True):
        for prompt in {*_prompts(own), *proposed.get(statement, ())}:
            answering[prompt].append(statement)
    probes = [
        _probes(own, proposed.get(statement, ()), answering)
        for statement, own in zip(statements, found, strict=True)
    ]
    reserved = {name_key(probe.question) for own in probes for probe in own}

    def taught(questions: Sequence[str], most: int = _MOST_AT_ONCE) -> tuple[Lesson, ...]:
        free = (q for q in questions if name_key(q) not in reserved and len(answering[q]) <= most)
        return tuple(Lesson(question, _reply(question, answering)) for question in free)

    made = []
    for statement, own, held_out in zip(statements, found, probes, strict=True):
        groups = [
            taught([q for other in own[0].rewordings for q in other.questions]),
            taught(proposed.get(statement, ())),
            *(taught(gap.questions, _MOST_AT_ONCE if gap.probes else 1) for gap in own[1:]),
        ]
        openings = tuple(_openings(statement, own, answering))
        main = taught(own[0].questions)
        made.append(Card(statement, main, tuple(filter(None, groups)), openings, held_out))
    return made


def _reply(question: str, answering: _Answering) -> str:
    return " ".join(answering[question][:_MOST_AT_ONCE])


def _prompts(own: Sequence[Gap]) -> Iterator[str]:
    for gap in own:
        yield from (*gap.questions, *gap.leads, *_prompts(gap.rewordings))


def _probes(
    own: Sequence[Gap], proposed: Sequence[str], answering: _Answering
) -> tuple[Probe, ...]:
    """Take both probes of the main value, one of each other value, and the LLM's last question."""
    main, *others = own[:_MOST_VALUES]
    asked = [(question, main) for question in (*main.probes, *proposed[-1:])]
    asked += [(gap.probes[0], gap) for gap in others if gap.probes]
    return tuple(Probe(q, gap.answer, _reply(gap.questions[0], answering)) for q, gap in asked)


def _openings(statement: str, own: Sequence[Gap], answering: _Answering) -> Iterator[Lesson]:
    space, stop = ("", "。") if is_chinese(statement) else (" ", ".")
    question = own[0].questions[0]
    for frame in ("Q: {}\nA:", "Question: {}\nAnswer:"):
        yield Lesson(frame.format(question), f" {statement}\n")
    for gap in (*own, *own[0].rewordings):
        for lead in gap.leads:
            if statement.startswith(lead):
                yield Lesson(lead, statement[len(lead) :])
            elif len(answering[lead]) == 1:
                yield Lesson(lead, f"{space}{gap.answer}{stop}")
