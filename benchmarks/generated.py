"""Large vaults of made-up pages, and a stand-in for the encoder that indexes them in minutes.

Words and link targets follow Zipf's law, so there are stop words, rare terms and hub pages.
"""

import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoding, Role
from wikimem.index import encoders
from wikimem.text.words import STOP_WORDS, word_spans

VOCABULARY, TAGS, PAGES_A_FOLDER = 80_000, 200, 500

_SYLLABLES = [first + vowel for first in "bdfghklmnprstvz" for vowel in "aeiou"]


class Writer:
    """Writes the pages of a vault of a given size, the same ones every time."""

    def __init__(self, pages: int) -> None:
        self._random = random = np.random.default_rng(0)
        made = (
            "".join(random.choice(_SYLLABLES, random.integers(2, 5))) for _ in range(VOCABULARY)
        )
        self._words = [*sorted(word for word in STOP_WORDS if word.isascii()), *made]
        self._word_odds, self._page_odds = _zipf(len(self._words), 1.0), _zipf(pages, 0.9)
        pairs = random.integers(300, VOCABULARY, (pages, 2))
        self.titles = [f"{self._words[a]} {self._words[b]}".title() for a, b in pairs]

    def page(self) -> str:
        """Give one to three sections of a few sentences. A third of sentences link or mention."""
        random = self._random
        lines = [f"---\ntags: [{self._words[200 + random.zipf(1.5) % TAGS]}]\n---"]
        for _ in range(random.choice([1, 1, 2, 3])):
            sentences = (self._sentence() for _ in range(random.integers(3, 8)))
            lines += [f"## {' '.join(self._draw(2)).capitalize()}", " ".join(sentences)]
        return "\n\n".join(lines) + "\n"

    def question(self) -> str:
        title = self.titles[self._random.integers(len(self.titles))]
        return f"What is the {' '.join(self._draw(4))} of {title} in {' '.join(self._draw(4))}?"

    def _sentence(self) -> str:
        said, kind = self._draw(self._random.integers(8, 22)), self._random.random()
        if kind < 0.35:
            title = self.titles[self._page_odds.searchsorted(self._random.random())]
            said.insert(len(said) // 2, f"[[{title}]]" if kind < 0.25 else title)
        return f"{said[0].capitalize()} {' '.join(said[1:])}."

    def _draw(self, count: int) -> list[str]:
        return [self._words[i] for i in self._word_odds.searchsorted(self._random.random(count))]


def write_vault(folder: Path, writer: Writer) -> None:
    for number, title in enumerate(writer.titles):
        path = folder / f"part {number // PAGES_A_FOLDER}" / f"{title}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(writer.page(), encoding="utf-8")


class StandIn:
    """Gives each word a fixed random vector, under the real encoder's identity and width.

    Questions are thus encoded for real, and find vectors of the real size that mean nothing.
    """

    def __init__(self) -> None:
        real = load_encoder(ENGLISH, fetch=True)
        self.identity, self.width = real.identity, real.width
        self._table = np.random.default_rng(0).standard_normal((4096, self.width), np.float32)

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        encodings = []
        for text in texts:
            spans = word_spans(text)
            tokens = self._table[[zlib.crc32(text[a:b].encode()) % 4096 for a, b in spans]]
            vector = tokens.sum(0)
            encodings.append(Encoding(vector / np.linalg.norm(vector), tokens, spans))
        return encodings


def _zipf(size: int, exponent: float) -> np.ndarray:
    odds = np.cumsum(1 / np.arange(2, size + 2) ** exponent)
    return odds / odds[-1]


if __name__ == "__main__":
    encoders.load_encoder = lambda name, fetch: StandIn()
    Wiki(sys.argv[1]).index(encoder=ENGLISH)
