"""Subjects and values, drawn from the lists in values.txt and spelt in either language."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from xxhash import xxh3_64_intdigest

from wikimem.memory.router.word_features import Lexicon
from wikimem.text.scripts import is_unspaced

_GAP = re.compile(r"\{(\w+)\}|(?<!C)#|(?<![#^])%|[~*^]")
_UNTRANSLATABLE = re.compile(r"[~*]|^%| %|\{(given|family)\}")
_SYLLABLES = [a + b + c for a in "bdfghklmnprstvz" for b in "aeiou" for c in ("", "n", "r", "l")]


@dataclass(frozen=True, slots=True)
class Pick:
    """One thing from a list. Its seed fills the gaps alike in both languages."""

    source: str
    """A list's name, or the list itself."""
    seed: int
    twist: int = 0
    """If not 0, about a third of the gaps are filled anew, which gives a near miss."""


@dataclass(frozen=True, slots=True)
class Voice:
    """How a statement is worded."""

    chinese: bool
    synonym: int = 0
    keeps_names: bool = False
    """Made-up names stay in Latin letters, to be compared with an English statement."""


def lines(name: str) -> Iterator[str]:
    """Read a source file, less its comments."""
    text = Path(__file__).with_name(name).read_text("utf-8")
    return (line for line in text.splitlines() if line and not line.startswith("//"))


class Values:
    """The lists."""

    def __init__(self, lexicon: Lexicon) -> None:
        named = (line.split(": ", 1) for line in lines("values.txt"))
        self._lists = {name: entries.split(", ") for name, entries in named}
        alone = [key for key in lexicon.keys if " " not in key]
        self._words = [
            [key for key in alone if is_unspaced(key) == chinese and len(key) > 1][300:]
            for chinese in (False, True)
        ]

    def overlap(self, one: str, other: str) -> bool:
        """Tell whether two lists are one, or one draws on the other."""
        pairs = (one, other), (other, one)
        return one == other or any(f"{{{a}}}" in self._lists.get(b, ()) for a, b in pairs)

    def other(self, pick: Pick, random: Random) -> Pick:
        """Draw something else from the same list, often a near miss."""
        while True:
            seed = random.getrandbits(32)
            other = replace(pick, twist=seed) if random.random() < 0.4 else Pick(pick.source, seed)
            voices = Voice(False), Voice(True), Voice(True, keeps_names=True)
            if all(self.spell(pick, voice) != self.spell(other, voice) for voice in voices):
                return other

    def spell(self, pick: Pick, voice: Voice, path: str = "") -> str:
        """Put a pick into words."""
        entries = self._lists.get(pick.source) or pick.source.split(", ")
        english, _, chinese = entries[_roll(pick, path) % len(entries)].partition("=")
        if not chinese or (voice.keeps_names and _UNTRANSLATABLE.search(english)):
            voice = replace(voice, chinese=voice.chinese and "{" in english and not chinese)
            chinese = english
        synonyms = (chinese if voice.chinese else english).split(" / ")
        return self.fill(synonyms[voice.synonym % len(synonyms)], pick, voice, path)

    def fill(self, pattern: str, pick: Pick, voice: Voice, path: str = "") -> str:
        """Fill a pattern's gaps."""
        seen: Counter[str] = Counter()

        def fill_gap(gap: re.Match[str]) -> str:
            seen[gap[0]] += 1
            place = f"{path}/{gap[0]}{seen[gap[0]]}"
            if gap[1]:
                return self.spell(replace(pick, source=gap[1]), voice, place)
            roll = _roll(pick, place)
            if gap[0] in "*%":
                words = self._words[voice.chinese]
                word = words[roll % len(words)]
                return word.title() if gap[0] == "*" else word
            if gap[0] == "~":
                return "".join(Random(roll).choices(_SYLLABLES, k=2 + roll % 2)).title()
            return str(roll % 10 if gap[0] == "#" else 1 + roll % 9)

        return _GAP.sub(fill_gap, pattern)


def _roll(pick: Pick, place: str) -> int:
    twisted = place and pick.twist and xxh3_64_intdigest(place.encode(), pick.twist) % 3 == 0
    return xxh3_64_intdigest(place.encode(), pick.twist + 1 if twisted else pick.seed)
