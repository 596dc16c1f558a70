"""Lists the English words that are seldom names, from how the training corpora capitalise them.

python -m pretraining.ordinary_words DATA
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pretraining.vaults import unpacked
from wikimem.text.ordinary_words import SHIPPED

WIKIPEDIA = ("hotpotqa-train", "musique-train", "2wiki-train")
MANUALS = ("playbook-en", "docker-docs", "dendron-docs", "csc-docs")

FEWEST_PAGES = 2
"""One page that writes a word in lower case may have misspelt a name."""

FEWEST_PAGES_IF_OPENER = 4
"""A rarer word that also starts names is likely a first name, and a word in another language."""

MOST_AS_NAME = 0.25
"""A word that is capitalised in a larger share of its pages is often a name."""

MOST_AS_OPENER = 0.1
"""A word that starts names in a larger share of its pages is kept at the start of one."""

_CODE = re.compile(r"(?s)```.*?```|`[^`\n]*`|<[^<>\n]*>|\*\*[^*\n]*\*\*")
"""Code is in lower case and the bold labels of buttons are not, whatever their words are."""
_MID_SENTENCE = re.compile(r"(?<=[a-z,] )([A-Za-z][a-z]+)(?=( [A-Z])|[,.;]?\s)")
_AFTER_A_NAME = re.compile(r"[A-Z]\w* (?:of |the |of the )?$")


@dataclass(frozen=True, slots=True)
class Counts:
    """The number of pages that write each word in each way, in the middle of a sentence."""

    lower: Counter[str] = field(default_factory=Counter)
    alone: Counter[str] = field(default_factory=Counter)
    """Capitalised, between words that are not."""
    first: Counter[str] = field(default_factory=Counter)
    """Capitalised, as the first of several such words."""

    def share(self, capitalised: Counter[str], word: str) -> float:
        """Give the share of a word's uses that are capitalised in one of the two ways."""
        return capitalised[word] / max(capitalised[word] + self.lower[word], 1)


def count(texts: Iterable[str]) -> Counts:
    """Count how some pages capitalise their words."""
    counts = Counts()
    for text in texts:
        prose, lower, alone, first = _CODE.sub("|", text), set(), set(), set()
        for match in _MID_SENTENCE.finditer(prose):
            if match[1].islower():
                lower.add(match[1])
            elif not _AFTER_A_NAME.search(prose, max(match.start() - 30, 0), match.start()):
                (first if match[2] else alone).add(match[1].lower())
        counts.lower.update(lower)
        counts.alone.update(alone)
        counts.first.update(first)
    return counts


def ordinary_words(wikipedia: Counts, manuals: Counts) -> list[str]:
    """List the ordinary words, commonest first. One that often starts a name ends with a "+"."""
    lower = wikipedia.lower + manuals.lower
    both = Counts(lower, wikipedia.alone + manuals.alone, wikipedia.first + manuals.first)
    openers = {word for word in lower if both.share(wikipedia.first, word) > MOST_AS_OPENER}
    return [
        word + "+" * (word in openers)
        for word in sorted(lower, key=lambda word: (-lower[word], word))
        if lower[word] >= (FEWEST_PAGES_IF_OPENER if word in openers else FEWEST_PAGES)
        and both.share(both.alone, word) <= MOST_AS_NAME
    ]


def main() -> None:
    """Write the list that ships in the wheel."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    listed = ordinary_words(count(_texts(data, WIKIPEDIA)), count(_texts(data, MANUALS)))
    SHIPPED.write_text("\n".join(listed) + "\n", encoding="utf-8")


def _texts(data: Path, names: Iterable[str]) -> Iterable[str]:
    for name in names:
        for path in unpacked(data, name).rglob("*.md"):
            yield path.read_text(encoding="utf-8", errors="replace")


if __name__ == "__main__":
    main()
