"""Makes questions from a vault's own pages, with no labels and no language model."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from wikimem.encoder.encoding import Encoder
from wikimem.graph.edges import OWN, PAGE, WHOLE
from wikimem.graph.parts import FIRST_SENTENCE, Parts
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.snapshot import Snapshot, StoredPassage
from wikimem.text.folding import fold
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, stem, word_spans, words

VOCABULARY = 2500
"""The vault's commonest words, which stand in for the everyday ones that people ask with."""

_NEAREST = 4


class Thesaurus:
    """Finds a word's neighbours among a vault's own words, by the vault's own encoder."""

    def __init__(self, encoder: Encoder, words: Iterable[str]) -> None:
        counts = Counter(word.lower() for word in words if word.isalpha())
        self._encoder, self._words = encoder, [word for word, _ in counts.most_common(VOCABULARY)]
        self._vectors = np.array([e.vector for e in encoder.encode(self._words, "question")])
        self._known = dict(zip(self._words, self._vectors, strict=True))

    def swap(self, word: str, random: Random) -> str:
        """Give a near word that does not share this one's stem, if there is any."""
        if not self._words:
            return word
        if (word := word.lower()) not in self._known:
            self._known[word] = self._encoder.encode([word], "question")[0].vector
        order = (-(self._vectors @ self._known[word])).argsort(kind="stable")[: 4 * _NEAREST]
        root = stem(fold(word))
        near: list[str] = [self._words[i] for i in order]
        others = [w for w in near if root not in fold(w) and stem(fold(w)) not in fold(word)]
        return random.choice(others[:_NEAREST] or [word])


MIX = {"title": 10, "keywords": 10, "anchor": 8, "passage": 32, "bridge": 40}
"""The share of each kind of question, in percent."""

MIN_WORDS = 6
"""A passage with fewer words of substance cannot be asked about."""

REWORDED = (0.0, 0.9)
"""The range of the share of a question's words that are swapped for others."""

_SAMPLE = 1500
"""Passages read to find the vault's commonest words."""

_ATTEMPTS = 12
"""Draws a question asked for. In a vault without links, most draws of a bridge fail."""


@dataclass(frozen=True, slots=True)
class SyntheticQuestion:
    """A question and the passages that it was made from."""

    question: str
    gold: tuple[StoredPassage, ...]

    @property
    def passages(self) -> tuple[int, ...]:
        """Their ids."""
        return tuple(passage.id for passage in self.gold)

    @property
    def labelled(self) -> Labelled:
        """The question with its gold pages."""
        return Labelled(self.question, tuple(passage.path for passage in self.gold))


class Synthesiser:
    """Draws questions of the kinds that people type. Pages, not passages, are equally likely."""

    def __init__(self, index: Snapshot, encoder: Encoder, seed: int) -> None:
        self._index, self._encoder, self._random = index, encoder, Random(seed)
        self._pages = [page for page, _, _ in index.titles()]

    @cached_property
    def _thesaurus(self) -> Thesaurus:
        sample = (self._any_passage(self._any_page()).plain for _ in range(_SAMPLE))
        return Thesaurus(self._encoder, (word for text in sample for word in _content(text)))

    def draw(self, count: int, kinds: Mapping[str, int] = MIX) -> list[SyntheticQuestion]:
        """Make up to `count` distinct questions."""
        makers = {"title": self._title, "keywords": self._keywords, "anchor": self._anchor}
        makers |= {"passage": self._passage, "bridge": self._bridge}
        found: dict[str, SyntheticQuestion] = {}
        for kind in self._random.choices(list(kinds), list(kinds.values()), k=count):
            drawn = (makers[kind](self._any_passage(self._any_page())) for _ in range(_ATTEMPTS))
            if example := next((e for e in drawn if e and e.question not in found), None):
                found[example.question] = example
        return list(found.values())

    def _title(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """The title as it stands, or half remembered."""
        passage = self._index.passages([passage.page])[passage.page]
        said = _content(passage.title)
        if not said or not any(word.isalpha() for word in said):
            return None
        if len(said) < 3 or self._random.random() < 0.6:
            return SyntheticQuestion(
                self._random.choice([passage.title, passage.title.lower()]), (passage,)
            )
        return SyntheticQuestion(_join(self._some(said, self._random.randint(2, 4))), (passage,))

    def _keywords(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """A heading or a few neighbouring words, with or without a word of the title."""
        said = _content(passage.heading.rpartition(" > ")[2])
        if len(said) < 2 or self._random.random() < 0.6:
            if len(said := self._window(passage, 8)) < MIN_WORDS:
                return None
            said = self._some(said, self._random.randint(2, 4))
        title = self._some(_content(passage.title), self._random.randint(0, 2))
        return SyntheticQuestion(_join(title + said), (passage,))

    def _passage(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Some words of one passage, and some that it lacks, as a paraphrase would have."""
        if len(said := self._window(passage, 28)) < MIN_WORDS:
            return None
        kept = self._some(said, self._random.randint(4, 10))
        title = self._some(_content(passage.title), self._random.choice([0, 0, 1, 2]))
        return SyntheticQuestion(self._with_noise(title + kept), (passage,))

    def _anchor(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """What another page says of a page where it links to it: a ready-made paraphrase."""
        if (edge := self._edge(passage, written=True)) is None:
            return None
        context, target = edge
        if len(context) < 5:
            return None
        about = self._some(_content(target.title), 2)
        return SyntheticQuestion(_join(self._some(context, 9) + about), (passage, target))

    def _bridge(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Words that find one page, and words of a page that it leads to, which goes unnamed."""
        if (edge := self._edge(passage, written=False)) is None:
            return None
        context, target = edge
        hidden = set(words(target.title))
        there = [word for word in self._window(target, 20) if fold(word) not in hidden]
        here = [word for word in self._window(passage, 20) if fold(word) not in hidden]
        if len(there) < MIN_WORDS or len(here) < 3:
            return None
        pick = self._random.randint
        start = self._some(_content(passage.title), pick(0, 4)) + self._some(here, pick(2, 5))
        said = start + self._some(context, pick(0, 3)) + self._some(there, pick(2, 5))
        return SyntheticQuestion(self._with_noise(said), (passage, target))

    def _edge(
        self, passage: StoredPassage, written: bool
    ) -> tuple[list[str], StoredPassage] | None:
        """Follow a link, or else a mention of a page. Give the words round it, and the far end."""
        refs = self._index.labelled_refs([passage.id])[passage.id].array
        refs = refs[(refs["flags"] & (OWN | WHOLE) == WHOLE) & (refs["mask"] >> FIRST_SENTENCE > 0)]
        if written or (refs["flags"] & PAGE).any():
            refs = refs[refs["flags"] & PAGE > 0]
        rows = [row for row in self._index.entities(refs["group"].tolist()) if len(row[2]) == 4]
        if not rows:
            return None
        # People ask across the links that say something, and a hub's links say little.
        [(group, _, owner, _)] = self._random.choices(rows, [1 / math.sqrt(row[1]) for row in rows])
        target = self._any_passage(int(np.frombuffer(owner, np.uint32)[0]))
        if target.page == passage.page:
            return None
        part = int(refs["mask"][refs["group"] == group][0]).bit_length() - 1
        sentence = Parts.of(passage.title, passage.heading, passage.plain).texts()[part]
        hidden = set(words(target.title))
        return [word for word in _content(sentence) if fold(word) not in hidden], target

    def _any_page(self) -> int:
        return self._random.choice(self._pages)

    def _any_passage(self, page: int) -> StoredPassage:
        table = self._index.pages
        row = page + self._random.randrange(table.size[table.of[page]])
        return self._index.passages([row])[row]

    def _window(self, passage: StoredPassage, size: int) -> list[str]:
        said = _content(passage.plain)
        start = self._random.randint(0, max(len(said) - size, 0))
        return said[start : start + size]

    def _some(self, said: Sequence[str], count: int) -> list[str]:
        """Keep some words, in their order."""
        return [
            said[i] for i in sorted(self._random.sample(range(len(said)), min(count, len(said))))
        ]

    def _with_noise(self, said: list[str]) -> str:
        """Reword anything from none of the words to nearly all, and add a few stray ones."""
        share, swap = self._random.uniform(*REWORDED), self._thesaurus.swap
        said = [swap(w, self._random) if self._random.random() < share else w for w in said]
        for _ in range(self._random.randint(0, 3)):
            for word in self._some(_content(self._any_passage(self._any_page()).plain), 1):
                said.insert(self._random.randint(0, len(said)), word)
        return _join(list(dict.fromkeys(said)))


def _content(text: str) -> list[str]:
    """List the words of substance, as written. Chinese is cut into words by jieba."""
    return [word for word in _segments(text) if word.lower() not in STOP_WORDS and len(word) > 1]


def _segments(text: str) -> Iterator[str]:
    for start, end in word_spans(text):
        if is_unspaced(word := text[start:end]):
            import rjieba

            yield from rjieba.cut(word)
        else:
            yield word


def _join(said: Sequence[str]) -> str:
    """Write words as their language does: with no space between two Chinese ones."""
    text = ""
    for word in said:
        tight = not text or (is_unspaced(text[-1]) and is_unspaced(word))
        text += word if tight else f" {word}"
    return text
