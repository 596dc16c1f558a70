"""The training examples of each fact, and the held-out questions that probe it. No torch.

Trained on well-formed questions alone, a small model learns their surface: asked in any other way,
it echoes the question or recites another fact of the same subject. So it also gets scrambled
questions, which leave it only the meaning of the words to go by.

Whatever the question, the target is the fact's whole sentence. The model then recalls the value
after words that it has seen, however the question was put.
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
from wikimem.memory.cloze import Gap, chinese_words, contains_answer, gaps
from wikimem.progress import Progress, log
from wikimem.text.scripts import is_chinese
from wikimem.text.words import STOP_WORDS, topic_terms

_GLUE = ("the", "the", "of", "of", "for", "is", "is", "does", "did", "was", "to", "at", "in", "has")
_OPENERS = ("What", "What", "What's", "Which", "How", "In which", "Tell me", "Can you say")
_CHINESE_GLUE = ("的", "的", "是", "在", "有", "了", "都", "现在", "平常", "一般", "到底")
_CHINESE_ENDS = ("什么", "哪里", "哪个", "哪一种", "哪些", "谁", "多少", "怎么样", "什么呢")

_KEEP_CHANCE = 0.6
"""The chance that a scrambled question keeps a word of the statement."""
_SWAP_CHANCE = 0.35
"""The chance that a kept word is swapped for a similar one."""
_HINT_CHANCE = 0.7
"""The chance of adding a word for the kind of the value, such as "city"."""
_STRAY_CHANCE = 0.35
"""The chance of adding one more word that has nothing to do with the fact."""
_GLUE_CHANCE = 0.7
"""The chance of a function word before each word."""
_TRIES = 5
"""Attempts at a scrambled question that fits only one fact."""
_NAME_CHARACTERS = 3
"""This many characters at the start of a Chinese statement are taken for its subject."""

_MAX_FACTS_PER_REPLY = 4
"""A reply lists every fact that answers its question. A question with more is not trained on."""
_MAX_PROBED_VALUES = 3
"""A fact is probed for at most this many of its values."""

_Answering = Mapping[str, Sequence[str]]
"""For each prompt, the statements that it was made from."""

_LLM_QUESTIONS = 6
"""The questions that the LLM is asked to write for each fact."""
_MAX_QUESTION_CHARACTERS = 200
_MAX_FAILURES = 3
"""Failures in a row. An LLM that cannot do this task would otherwise be tried on every fact."""
_INSTRUCTION = (
    f"Write {_LLM_QUESTIONS} different questions that the fact answers with the given answer, "
    "in the fact's language. Word them as unlike the fact and each other as you can. Each must "
    'name what it is about, and none may hold the answer. Reply as {"questions": ["...", "..."]}.'
)


@dataclass(frozen=True, slots=True)
class Lesson:
    """A training example: a question and its reply, or the opening of a text and its rest."""

    prompt: str
    reply: str


@dataclass(frozen=True, slots=True)
class Probe:
    """A held-out question, which tests whether a fact was learned."""

    question: str
    answer: str
    reply: str
    """What a model that knows the fact would say."""


@dataclass(frozen=True, slots=True)
class FactLessons:
    """One fact's training examples and probes. Each group in `others` is drawn equally often."""

    statement: str
    main: tuple[Lesson, ...]
    """Questions for its main value, in its own words."""
    others: tuple[tuple[Lesson, ...], ...]
    """Questions in other words, for its other values and for its subject."""
    openings: tuple[Lesson, ...]
    probes: tuple[Probe, ...]


@dataclass(frozen=True, slots=True)
class Associations:
    """The words that the base model associates with other words and with facts."""

    alike: Mapping[str, Sequence[str]]
    """For each word of the statements, the words with the nearest embeddings."""
    kinds: Mapping[str, Mapping[str, float]]
    """For each statement, words for the kind of thing that its value is, and their weights."""
    common: Sequence[str]
    """Frequent words, to add as noise."""


def fact_lessons(
    statements: Sequence[str], proposed: Mapping[str, Sequence[str]]
) -> list[FactLessons]:
    """Make the lessons of each statement, which must have a gap. `proposed` is from an LLM."""
    found = [gaps(statement) for statement in statements]
    answering: dict[str, list[str]] = defaultdict(list)
    for statement, fact_gaps in zip(statements, found, strict=True):
        for prompt in {*_prompts(fact_gaps), *proposed.get(statement, ())}:
            answering[prompt].append(statement)
    probes = [
        _probes(fact_gaps, proposed.get(statement, ()), answering)
        for statement, fact_gaps in zip(statements, found, strict=True)
    ]
    reserved = {name_key(probe.question) for held_out in probes for probe in held_out}

    def trainable(questions: Sequence[str], most: int = _MAX_FACTS_PER_REPLY) -> tuple[Lesson, ...]:
        allowed = (
            q for q in questions if name_key(q) not in reserved and len(answering[q]) <= most
        )
        return tuple(Lesson(question, _reply(question, answering)) for question in allowed)

    lessons = []
    for statement, fact_gaps, held_out in zip(statements, found, probes, strict=True):
        groups = [
            trainable([q for other in fact_gaps[0].rewordings for q in other.questions]),
            trainable(proposed.get(statement, ())),
            *(
                trainable(gap.questions, _MAX_FACTS_PER_REPLY if gap.probes else 1)
                for gap in fact_gaps[1:]
            ),
        ]
        openings = tuple(_openings(statement, fact_gaps, answering))
        main = trainable(fact_gaps[0].questions)
        lessons.append(
            FactLessons(statement, main, tuple(filter(None, groups)), openings, held_out)
        )
    return lessons


def _reply(question: str, answering: _Answering) -> str:
    return " ".join(answering[question][:_MAX_FACTS_PER_REPLY])


def _prompts(fact_gaps: Sequence[Gap]) -> Iterator[str]:
    for gap in fact_gaps:
        yield from (*gap.questions, *gap.leads, *_prompts(gap.rewordings))


def _probes(
    fact_gaps: Sequence[Gap], proposed: Sequence[str], answering: _Answering
) -> tuple[Probe, ...]:
    """Take both probes of the main value, one of each other value, and the LLM's last question."""
    main, *others = fact_gaps[:_MAX_PROBED_VALUES]
    pairs = [(question, main) for question in (*main.probes, *proposed[-1:])]
    pairs += [(gap.probes[0], gap) for gap in others if gap.probes]
    return tuple(Probe(q, gap.answer, _reply(gap.questions[0], answering)) for q, gap in pairs)


def _openings(statement: str, fact_gaps: Sequence[Gap], answering: _Answering) -> Iterator[Lesson]:
    space, stop = ("", "。") if is_chinese(statement) else (" ", ".")
    question = fact_gaps[0].questions[0]
    for frame in ("Q: {}\nA:", "Question: {}\nAnswer:"):
        yield Lesson(frame.format(question), f" {statement}\n")
    for gap in (*fact_gaps, *fact_gaps[0].rewordings):
        for lead in gap.leads:
            if statement.startswith(lead):
                yield Lesson(lead, statement[len(lead) :])
            elif len(answering[lead]) == 1:
                yield Lesson(lead, f"{space}{gap.answer}{stop}")


def llm_questions(
    chat: Chat, statements: Sequence[str], progress: Progress
) -> dict[str, list[str]]:
    """Have an LLM write more questions for each statement. If it fails, give those so far."""
    log.info("Asking the LLM for more questions: one call a fact, %d in all.", len(statements))
    found, failures = {}, 0
    for done, statement in enumerate(statements):
        progress("Wording questions", done, len(statements))
        answer = gaps(statement)[0].answer
        data = {"fact": statement, "answer": answer}
        try:
            found[statement] = chat.ask(
                _INSTRUCTION, data, partial(_valid_questions, statement, answer)
            )
            failures = 0
        except LlmError as error:
            failures += 1
            if failures == _MAX_FAILURES or not isinstance(error, UnusableReplyError):
                log.warning("Going on with wikimem's own questions. %s", error)
                break
    progress("Wording questions", len(statements), len(statements))
    return found


def _valid_questions(statement: str, answer: str, reply: Reply) -> list[str]:
    """Keep the questions that name something of the fact, and do not give its answer away."""
    topic = set(topic_terms(statement)) - set(topic_terms(answer))
    listed = reply.get("questions")
    texts = [q for q in listed if isinstance(q, str)] if isinstance(listed, list) else []
    kept = [
        text
        for text in dict.fromkeys(" ".join(text.split()) for text in texts)
        if len(text) <= _MAX_QUESTION_CHARACTERS
        and text.isprintable()
        and text.endswith(("?", "？"))
        if topic.intersection(topic_terms(text)) and not contains_answer(text, answer)
    ]
    if not kept:
        raise ValueError('"questions" held no question that names the subject and not the answer')
    return kept[:_LLM_QUESTIONS]


class QuestionScrambler:
    """Makes scrambled questions, each of which fits only one of the statements."""

    def __init__(
        self, statements: Sequence[str], associations: Associations, random: Random
    ) -> None:
        self._associations, self._random = associations, random
        self._gaps = {statement: gaps(statement) for statement in statements}
        self._cues = {
            s: {*s.split(), *associations.kinds[s]}.union(*_names_and_words(s, ""))
            for s in statements
        }

    def question(self, statement: str) -> str | None:
        """Draw a question, or give None if the statement differs from another only in value."""
        random, fact_gaps = self._random, self._gaps[statement]
        # People ask by the name that is in most facts: by the novel, and not by its author.
        name_counts = [
            len(self._statements_matching({*_names_and_words(statement, gap.answer)[0]})) or 1
            for gap in fact_gaps
        ]
        (gap,) = random.choices(fact_gaps, [2 * name_counts[0], *name_counts[1:]])
        names, others = _names_and_words(statement, gap.answer)
        kinds = self._associations.kinds[statement] if gap is fact_gaps[0] else {}
        for _ in range(_TRIES):
            # With no name in it, a question needs all the words to single out its fact.
            kept = [word for word in others if not names or random.random() < _KEEP_CHANCE]
            if kinds and random.random() < _HINT_CHANCE:
                kept += random.choices(list(kinds), list(kinds.values()))
            if kept and self._statements_matching({*names, *kept}) <= {statement}:
                kept = list(dict.fromkeys(kept))
                is_unspaced = is_chinese(statement)
                return self._chinese(names, kept) if is_unspaced else self._spaced(names, kept, gap)
        return None

    def _statements_matching(self, words: set[str]) -> set[str]:
        return {statement for statement, cues in self._cues.items() if words and words <= cues}

    def _spaced(self, names: list[str], kept: list[str], gap: Gap) -> str:
        random = self._random
        parts = [name + "'s" * (random.random() < _SWAP_CHANCE / 2) for name in names]
        for word in kept:
            alike = self._associations.alike.get(word)
            parts.append(random.choice(alike) if alike and random.random() < _SWAP_CHANCE else word)
        while self._associations.common and random.random() < _STRAY_CHANCE:
            parts.append(random.choice(self._associations.common))
        random.shuffle(parts)
        glued = [
            f"{random.choice(_GLUE)} " * (random.random() < _GLUE_CHANCE) + part for part in parts
        ]
        own_opener = gap.questions[0].split()[0]
        return f"{random.choice([own_opener, random.choice(_OPENERS)])} {' '.join(glued)}?"

    def _chinese(self, names: list[str], kept: list[str]) -> str:
        random = self._random
        parts = [*kept, random.choice(_CHINESE_ENDS)]
        random.shuffle(parts)
        glued = [
            random.choice(_CHINESE_GLUE) * (random.random() < _GLUE_CHANCE) + part for part in parts
        ]
        return "".join([*names, *glued, "？"])


def plain_words(statement: str) -> list[str]:
    """List the words of a statement that a question may leave out or change."""
    return _names_and_words(statement, "")[1]


def _names_and_words(statement: str, answer: str) -> tuple[list[str], list[str]]:
    """Split a statement, less the answer, into its names and its other content words."""
    text = statement if answer in statement else statement[0].lower() + statement[1:]
    before, _, after = text.rpartition(answer) if answer else (text, "", "")
    if is_chinese(statement):
        # The dictionary cuts an unknown name anywhere, so the opening is taken for the name.
        name, rest = before[:_NAME_CHARACTERS], f"{before[_NAME_CHARACTERS:]} {after}"
        return [name] * bool(name), [
            w for w in chinese_words(rest) if w.isalnum() and w not in STOP_WORDS
        ]
    bare = (w.strip(".,;:!?").removesuffix("'s") for w in f"{before} . {after}".split())
    words = ["" if word.lower() in STOP_WORDS else word for word in bare]
    names = [" ".join(run) for is_name, run in groupby(words, is_specific) if is_name]
    return names, [word for word in words if word and not is_specific(word)]
