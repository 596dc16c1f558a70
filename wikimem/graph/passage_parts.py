"""A passage in numbered parts: its page's title, its heading trail, then its sentences.

A term, a mention and a word vector each record the parts that they occur in, as a bit mask.
That lets the ranker ask what the sentence round a link says, without reading any text.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from wikimem.text.language import latin_languages
from wikimem.text.sentences import sentence_starts
from wikimem.text.stems import stems_in
from wikimem.text.words import terms

TITLE = 0
HEADING = 1
FIRST_SENTENCE = 2

PARTS = 16
"""The bits of a mask. A passage with more sentences than fit has neighbouring ones joined."""


@dataclass(frozen=True, slots=True)
class Parts:
    """The text that is embedded for a passage, and where each part starts in it."""

    text: str
    starts: Sequence[int]

    @classmethod
    def of(cls, title: str, heading: str, plain: str) -> "Parts":
        """Join a passage to its title and heading trail."""
        head = f"{title}\n{heading}\n"
        sentences = sentence_starts(plain)
        step = -(-len(sentences) // (PARTS - FIRST_SENTENCE))
        return cls(head + plain, [0, len(title) + 1, *(len(head) + s for s in sentences[::step])])

    def texts(self) -> list[str]:
        """Give the text of each part."""
        return [self.text[start:end] for start, end in pairwise([*self.starts, len(self.text)])]

    def at(self, offset: int) -> int:
        """Give the part that holds this offset of the passage's plain text."""
        return bisect_right(self.starts, self.starts[FIRST_SENTENCE] + offset) - 1

    def term_counts(self, path: str = "") -> dict[str, int]:
        """Map each term to ``count << PARTS | mask``.

        The words of the page's path count as a heading. They are not embedded, so a move is cheap.
        """
        found: dict[str, int] = {}
        for part, text in enumerate(self.texts()):
            bit = 1 << part
            for term in terms(text):
                found[term] = (found.get(term, 0) | bit) + (1 << PARTS)
        for term in terms(path.rpartition(".")[0]):
            found.setdefault(term, 1 << PARTS | 1 << HEADING)
        return found

    def stem_counts(self) -> dict[str, int]:
        """Do as `term_counts` for the stems of the words that are not English.

        A sentence may be too short to show its language, so it also takes the passage's.
        """
        found: dict[str, int] = {}
        of_passage = latin_languages(self.text, fewest_signs=1)
        for part, text in enumerate(self.texts()):
            bit = 1 << part
            for stem in stems_in(text, of_passage | latin_languages(text, fewest_signs=2)):
                found[stem] = (found.get(stem, 0) | bit) + (1 << PARTS)
        return found
