"""Swaps words for others of like meaning, so that a made-up question reads as a paraphrase."""

from collections import Counter
from collections.abc import Iterable
from random import Random

import numpy as np

from wikimem.encoder.encoding import Encoder
from wikimem.text.folding import fold
from wikimem.text.words import stem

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
