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
from wikimem.graph.passage_parts import FIRST_SENTENCE, Parts
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.snapshot import Snapshot, StoredPassage
from wikimem.text.folding import fold
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, stem, word_spans, words

_VOCABULARY = 2500
"""The thesaurus holds this many of the vault's commonest words, in place of everyday ones."""

_NEAREST = 4
"""A word is swapped for one of this many nearest neighbours."""

MIX = {"title": 10, "keywords": 10, "anchor": 8, "passage": 32, "bridge": 40}
"""The share of each kind of question, in percent."""

_MIN_WORDS = 6
"""No question is made from a passage with fewer content words."""

_REWORDED = (0.0, 0.9)
"""The range of the share of a question's words that are swapped for others."""

_SAMPLE = 1500
"""Passages read to find the vault's commonest words."""

_ATTEMPTS = 12
"""Tries for each question. In a vault without links, most tries at a bridge question fail."""


@dataclass(frozen=True, slots=True)
class SyntheticQuestion:
    """A question and the passages that it was made from."""

    question: str
    gold: tuple[StoredPassage, ...]

    @property
    def passages(self) -> tuple[int, ...]:
        """The ids of the gold passages."""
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
    def _thesaurus(self) -> "Thesaurus":
        sample = (self._any_passage(self._any_page()).plain for _ in range(_SAMPLE))
        return Thesaurus(self._encoder, (word for text in sample for word in _content_words(text)))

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
        """Make a question of a page's title, whole or in part."""
        passage = self._index.passages([passage.page])[passage.page]
        tokens = _content_words(passage.title)
        if not tokens or not any(word.isalpha() for word in tokens):
            return None
        if len(tokens) < 3 or self._random.random() < 0.6:
            return SyntheticQuestion(
                self._random.choice([passage.title, passage.title.lower()]), (passage,)
            )
        return SyntheticQuestion(
            _join(self._sample_words(tokens, self._random.randint(2, 4))), (passage,)
        )

    def _keywords(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Make keywords of a heading or of neighbouring words, perhaps with some of the title."""
        tokens = _content_words(passage.heading.rpartition(" > ")[2])
        if len(tokens) < 2 or self._random.random() < 0.6:
            if len(tokens := self._window(passage, 8)) < _MIN_WORDS:
                return None
            tokens = self._sample_words(tokens, self._random.randint(2, 4))
        title = self._sample_words(_content_words(passage.title), self._random.randint(0, 2))
        return SyntheticQuestion(_join(title + tokens), (passage,))

    def _passage(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Imitate a paraphrase: some words of one passage, and some that it lacks."""
        if len(tokens := self._window(passage, 28)) < _MIN_WORDS:
            return None
        kept = self._sample_words(tokens, self._random.randint(4, 10))
        title = self._sample_words(_content_words(passage.title), self._random.choice([0, 0, 1, 2]))
        return SyntheticQuestion(self._with_noise(title + kept), (passage,))

    def _anchor(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Use the sentence round a link, which is a ready-made paraphrase of the linked page."""
        if (edge := self._edge(passage, written=True)) is None:
            return None
        context, target = edge
        if len(context) < 5:
            return None
        about = self._sample_words(_content_words(target.title), 2)
        return SyntheticQuestion(_join(self._sample_words(context, 9) + about), (passage, target))

    def _bridge(self, passage: StoredPassage) -> SyntheticQuestion | None:
        """Make a two-hop question: words of a page, and of a linked page that goes unnamed."""
        if (edge := self._edge(passage, written=False)) is None:
            return None
        context, target = edge
        title_words = set(words(target.title))
        target_words = [word for word in self._window(target, 20) if fold(word) not in title_words]
        source_words = [word for word in self._window(passage, 20) if fold(word) not in title_words]
        if len(target_words) < _MIN_WORDS or len(source_words) < 3:
            return None
        pick = self._random.randint
        start = self._sample_words(_content_words(passage.title), pick(0, 4)) + self._sample_words(
            source_words, pick(2, 5)
        )
        tokens = (
            start
            + self._sample_words(context, pick(0, 3))
            + self._sample_words(target_words, pick(2, 5))
        )
        return SyntheticQuestion(self._with_noise(tokens), (passage, target))

    def _edge(
        self, passage: StoredPassage, written: bool
    ) -> tuple[list[str], StoredPassage] | None:
        """Follow a link, or a mention unless `written`. Give its sentence's words and target."""
        refs = self._index.labelled_refs([passage.id])[passage.id].array
        refs = refs[(refs["flags"] & (OWN | WHOLE) == WHOLE) & (refs["mask"] >> FIRST_SENTENCE > 0)]
        if written or (refs["flags"] & PAGE).any():
            refs = refs[refs["flags"] & PAGE > 0]
        rows = [row for row in self._index.entities(refs["group"].tolist()) if len(row[2]) == 4]
        if not rows:
            return None
        # People ask across informative links, so links to a hub are drawn less often.
        [(group, _, owner, _)] = self._random.choices(rows, [1 / math.sqrt(row[1]) for row in rows])
        target = self._any_passage(int(np.frombuffer(owner, np.uint32)[0]))
        if target.page == passage.page:
            return None
        part = int(refs["mask"][refs["group"] == group][0]).bit_length() - 1
        sentence = Parts.of(passage.title, passage.heading, passage.plain).texts()[part]
        title_words = set(words(target.title))
        return [word for word in _content_words(sentence) if fold(word) not in title_words], target

    def _any_page(self) -> int:
        return self._random.choice(self._pages)

    def _any_passage(self, page: int) -> StoredPassage:
        table = self._index.pages
        row = page + self._random.randrange(table.size[table.of[page]])
        return self._index.passages([row])[row]

    def _window(self, passage: StoredPassage, size: int) -> list[str]:
        tokens = _content_words(passage.plain)
        start = self._random.randint(0, max(len(tokens) - size, 0))
        return tokens[start : start + size]

    def _sample_words(self, tokens: Sequence[str], count: int) -> list[str]:
        """Keep some words, in their order."""
        return [
            tokens[i]
            for i in sorted(self._random.sample(range(len(tokens)), min(count, len(tokens))))
        ]

    def _with_noise(self, tokens: list[str]) -> str:
        """Reword anything from none of the words to nearly all, and add a few stray ones."""
        share, swap = self._random.uniform(*_REWORDED), self._thesaurus.swap
        tokens = [swap(w, self._random) if self._random.random() < share else w for w in tokens]
        for _ in range(self._random.randint(0, 3)):
            for word in self._sample_words(
                _content_words(self._any_passage(self._any_page()).plain), 1
            ):
                tokens.insert(self._random.randint(0, len(tokens)), word)
        return _join(list(dict.fromkeys(tokens)))


class Thesaurus:
    """Finds a word's neighbours among a vault's own words, by the vault's own encoder."""

    def __init__(self, encoder: Encoder, words: Iterable[str]) -> None:
        counts = Counter(word.lower() for word in words if word.isalpha())
        self._encoder, self._words = encoder, [word for word, _ in counts.most_common(_VOCABULARY)]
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


def _content_words(text: str) -> list[str]:
    """List the words that are not stop words, as written. Chinese is segmented by jieba."""
    return [word for word in _segments(text) if word.lower() not in STOP_WORDS and len(word) > 1]


def _segments(text: str) -> Iterator[str]:
    for start, end in word_spans(text):
        if is_unspaced(word := text[start:end]):
            import rjieba

            yield from rjieba.cut(word)
        else:
            yield word


def _join(tokens: Sequence[str]) -> str:
    """Write words as their language does: with no space between two Chinese ones."""
    text = ""
    for word in tokens:
        tight = not text or (is_unspaced(text[-1]) and is_unspaced(word))
        text += word if tight else f" {word}"
    return text
