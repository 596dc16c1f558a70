"""The questions that each fact is taught and probed with. No torch.

Taught well-formed questions alone, a small model learns their surface: asked in any other way, it
echoes the question or recites another fact of the same subject. Jumbles leave it only the meaning
of the words to go by.

Whatever is asked, the reply that is taught is the fact's whole sentence. The model then recalls the
value after words that it has seen, however the question was put.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from random import Random

from wikimem.graph.names import name_key
from wikimem.llm.client import Chat
from wikimem.llm.replies import LlmError, Reply, UnusableReplyError
from wikimem.memory.clauses import is_specific
from wikimem.memory.cloze import Gap, gaps, segments, supplies
from wikimem.progress import Progress, log
from wikimem.text.scripts import is_chinese
from wikimem.text.words import STOP_WORDS, topic_terms

_GLUE = ("the", "the", "of", "of", "for", "is", "is", "does", "did", "was", "to", "at", "in", "has")
_OPENERS = ("What", "What", "What's", "Which", "How", "In which", "Tell me", "Can you say")
_CHINESE_GLUE = ("的", "的", "是", "在", "有", "了", "都", "现在", "平常", "一般", "到底")
_CHINESE_ENDS = ("什么", "哪里", "哪个", "哪一种", "哪些", "谁", "多少", "怎么样", "什么呢")
_KEPT, _SWAPPED, _HINTED, _STRAY, _GLUED = 0.6, 0.35, 0.7, 0.35, 0.7
"""The chances of: a word staying, its giving way to a like one, a word for the value's kind, a
word that has nothing to do with the fact, and a function word before another."""
_TRIES = 5
_NAME_CHARACTERS = 3


@dataclass(frozen=True, slots=True)
class Associations:
    """What the base model links with words and with facts."""

    alike: Mapping[str, Sequence[str]]
    kinds: Mapping[str, Mapping[str, float]]
    """For each statement, words for the kind of thing that its value is, and their weights."""
    common: Sequence[str]


class Jumbler:
    """Draws, for one of some statements, a question that fits no other."""

    def __init__(self, statements: Sequence[str], known: Associations, random: Random) -> None:
        self._known, self._random = known, random
        self._gaps = {statement: gaps(statement) for statement in statements}
        self._cues = {s: {*s.split(), *known.kinds[s]}.union(*_pieces(s, "")) for s in statements}

    def question(self, statement: str) -> str | None:
        """Give None where the statement differs from another only in its value."""
        random, own = self._random, self._gaps[statement]
        # People ask by the name that most is known of: by the novel, and not by its author.
        fame = [len(self._fitting({*_pieces(statement, gap.answer)[0]})) or 1 for gap in own]
        (gap,) = random.choices(own, [2 * fame[0], *fame[1:]])
        names, others = _pieces(statement, gap.answer)
        kinds = self._known.kinds[statement] if gap is own[0] else {}
        for _ in range(_TRIES):
            # With no name to go by, a word or two would be anybody's question.
            kept = [word for word in others if not names or random.random() < _KEPT]
            if kinds and random.random() < _HINTED:
                kept += random.choices(list(kinds), list(kinds.values()))
            if kept and self._fitting({*names, *kept}) <= {statement}:
                kept = list(dict.fromkeys(kept))
                is_unspaced = is_chinese(statement)
                return self._chinese(names, kept) if is_unspaced else self._spaced(names, kept, gap)
        return None

    def _fitting(self, words: set[str]) -> set[str]:
        return {said for said, cues in self._cues.items() if words and words <= cues}

    def _spaced(self, names: list[str], kept: list[str], gap: Gap) -> str:
        random = self._random
        parts = [name + "'s" * (random.random() < _SWAPPED / 2) for name in names]
        for word in kept:
            alike = self._known.alike.get(word)
            parts.append(random.choice(alike) if alike and random.random() < _SWAPPED else word)
        while self._known.common and random.random() < _STRAY:
            parts.append(random.choice(self._known.common))
        random.shuffle(parts)
        glued = [f"{random.choice(_GLUE)} " * (random.random() < _GLUED) + part for part in parts]
        own_opener = gap.questions[0].split()[0]
        return f"{random.choice([own_opener, random.choice(_OPENERS)])} {' '.join(glued)}?"

    def _chinese(self, names: list[str], kept: list[str]) -> str:
        random = self._random
        parts = [*kept, random.choice(_CHINESE_ENDS)]
        random.shuffle(parts)
        glued = [random.choice(_CHINESE_GLUE) * (random.random() < _GLUED) + part for part in parts]
        return "".join([*names, *glued, "？"])


def plain_words(statement: str) -> list[str]:
    """List the words of a statement that a question may leave out or change."""
    return _pieces(statement, "")[1]


def _pieces(statement: str, answer: str) -> tuple[list[str], list[str]]:
    """Cut what stands around an answer into names and other words that carry meaning."""
    text = statement if answer in statement else statement[0].lower() + statement[1:]
    before, _, after = text.rpartition(answer) if answer else (text, "", "")
    if is_chinese(statement):
        # The dictionary cuts an unknown name anywhere, so the opening is taken for the name.
        name, rest = before[:_NAME_CHARACTERS], f"{before[_NAME_CHARACTERS:]} {after}"
        return [name] * bool(name), [
            w for w in segments(rest) if w.isalnum() and w not in STOP_WORDS
        ]
    bare = (w.strip(".,;:!?").removesuffix("'s") for w in f"{before} . {after}".split())
    words = ["" if word.lower() in STOP_WORDS else word for word in bare]
    names = [" ".join(run) for is_name, run in groupby(words, is_specific) if is_name]
    return names, [word for word in words if word and not is_specific(word)]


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
class FactLessons:
    """One fact's material. Each group of lessons is drawn from equally often."""

    statement: str
    main: tuple[Lesson, ...]
    """Questions for its main value, in its own words."""
    others: tuple[tuple[Lesson, ...], ...]
    """Questions in other words, for its other values and for its subject."""
    openings: tuple[Lesson, ...]
    probes: tuple[Probe, ...]


def fact_lessons(
    statements: Sequence[str], proposed: Mapping[str, Sequence[str]]
) -> list[FactLessons]:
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
        made.append(FactLessons(statement, main, tuple(filter(None, groups)), openings, held_out))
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


_WANTED, _LONGEST = 6, 200
_MOST_FAILURES = 3
"""In a row. A model that cannot do this task would otherwise be tried on every fact."""
_INSTRUCTION = (
    f"Write {_WANTED} different questions that the fact answers with the given answer, in the "
    "fact's language. Word them as unlike the fact and each other as you can. Each must name what "
    'it is about, and none may hold the answer. Reply as {"questions": ["...", "..."]}.'
)


def proposed(chat: Chat, statements: Sequence[str], progress: Progress) -> dict[str, list[str]]:
    """Give checked questions by statement. If the LLM fails, training goes on without it."""
    log.info("Asking the LLM for more questions: one call a fact, %d in all.", len(statements))
    found, failures = {}, 0
    for done, statement in enumerate(statements):
        progress("Wording questions", done, len(statements))
        answer = gaps(statement)[0].answer
        data = {"fact": statement, "answer": answer}
        try:
            found[statement] = chat.ask(_INSTRUCTION, data, partial(_checked, statement, answer))
            failures = 0
        except LlmError as error:
            failures += 1
            if failures == _MOST_FAILURES or not isinstance(error, UnusableReplyError):
                log.warning("Going on with wikimem's own questions. %s", error)
                break
    progress("Wording questions", len(statements), len(statements))
    return found


def _checked(statement: str, answer: str, reply: Reply) -> list[str]:
    """Keep the questions that name something of the fact, and do not give its answer away."""
    topic = set(topic_terms(statement)) - set(topic_terms(answer))
    listed = reply.get("questions")
    texts = [q for q in listed if isinstance(q, str)] if isinstance(listed, list) else []
    kept = [
        text
        for text in dict.fromkeys(" ".join(text.split()) for text in texts)
        if len(text) <= _LONGEST and text.isprintable() and text.endswith(("?", "？"))
        if topic.intersection(topic_terms(text)) and not supplies(text, answer)
    ]
    if not kept:
        raise ValueError('"questions" held no question that names the subject and not the answer')
    return kept[:_WANTED]
