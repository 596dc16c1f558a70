"""Questions jumbled from a fact's names, some of its other words, and words that go with them.

Taught well-formed questions alone, a small model learns their surface: asked in any other way, it
echoes the question or recites another fact of the same subject. Jumbles leave it only the meaning
of the words to go by.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random

from wikimem.memory.quiz.chinese import segments
from wikimem.memory.quiz.clause import is_specific
from wikimem.memory.quiz.gap import Gap
from wikimem.memory.quiz.statement import gaps
from wikimem.text.scripts import is_chinese
from wikimem.text.words import STOP_WORDS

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
