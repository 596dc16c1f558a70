"""Proposes words of the vault for those of a question that it lacks.

The start of a word is completed. Otherwise a small network tells a typo from a word or a name that
is merely absent, by how likely the slip is and how much the typed letters look like a word.
`pretraining/spelling.py` fits it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase
from typing import Literal, NamedTuple

import numpy as np
from safetensors.numpy import load_file
from xxhash import xxh32_intdigest

from wikimem.graph.names import group_id
from wikimem.retrieve.arrays import Floats, Ints, Records, union
from wikimem.retrieve.classifier import Weights, log_odds
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold
from wikimem.text.scripts import ACCENTED
from wikimem.text.words import STOP_WORDS, stem, topic_terms, word_spans, words

SHIPPED = Path(__file__).parent.parent / "shipped" / "spelling.safetensors"

WORD = re.compile(
    rf"(?<![\w{ACCENTED}/\\.@`-])[A-Za-z][a-z]{{3,19}}"
    rf"(?![A-Za-z{ACCENTED}0-9_/\\@`]|[.-]\w|['’][^s])"
)
"""Shorter words have too many neighbours. Identifiers, paths, acronyms and words with accents are
meant as typed."""

TYPO = -0.5
"""From these log-odds on, a word counts as mistyped."""

VOWELS = "aeiouy"

_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, key in enumerate(keys)
}

_MOST_KEYWORDS = 6
"""A longer question is a sentence."""
_MOST_WORDS = 4
"""A question with more unknown words than this is in another language, or on another subject."""

_SAMPLE = 3
"""The passages that are read to learn how a term is spelt."""

_MOST_TERMS = 50
"""Of those that continue a prefix."""

_LEAST_ADDED = 2
"""Letters that a completion adds. One more is a slip."""
_LEAST_ADDED_TO_NAME = 4
"""A shorter ending makes another name: Kristin and Kristinsen."""

_IN_PHRASE = 4.0
"""The log-odds that a repair gains if the vault has it beside the same word as the question."""
_IN_LONGER_NAME = 12.0
"""Those that a name gains if the two words make a name of the vault: "Herron pump"."""

Kind = Literal["swapped", "dropped", "added", "changed"]


class Slip(NamedTuple):
    """One way in which a word may have become what was typed."""

    meant: str
    kind: Kind
    at: int


class SlipEvidence(NamedTuple):
    """What tells a typo from another word."""

    is_swapped: float
    is_dropped: float
    is_added: float
    is_changed: float
    is_doubled: float
    """The letter that was added or dropped stands beside its like."""
    is_next_key: float
    is_vowel: float
    is_ending: float
    log_length: float
    is_name: float
    """Of the word that was meant."""
    is_attested: float
    """Several pages of the training vaults have the typed word."""
    oddness: float
    """How surprising the typed letters are, as a word."""
    oddness_gained: float


def repaired(index: Snapshot, text: str, is_word: Callable[[str], bool]) -> str:
    """Replace each word that the vault lacks by one that it starts, or that is a slip away.

    The replacement must share a page with another word of the question, if there is one. A word
    that `is_word` knows is merely absent from the vault, and stays.
    """
    typed = {word.lower() for word in WORD.findall(text)} - STOP_WORDS
    known = index.postings(topic_terms(text)) if typed else {}
    unknown = [word for word in typed if stem(word) not in known]
    if not 0 < len(unknown) <= _MOST_WORDS:
        return text
    speller = _Speller(index, text, known, is_word)
    repairs = {word: speller.completion(word) or speller.correction(word) for word in unknown}
    repairs = {word: fix for word, fix in repairs.items() if fix and not is_word(word)}
    mended = WORD.sub(lambda word: repairs.get(word[0].lower(), word[0]), text)
    # One repair may give the next word the phrase that it needs.
    return repaired(index, mended, is_word) if 0 < len(repairs) < len(unknown) else mended


class _Speller:
    """Looks for the vault's words that fit one question."""

    def __init__(
        self,
        index: Snapshot,
        text: str,
        known: Mapping[str, Records],
        is_word: Callable[[str], bool],
    ) -> None:
        self._index, self._words, self._known, self._is_word = index, words(text), known, is_word

    def completion(self, word: str) -> str:
        """Give the word that starts so, if there is one. Nobody cuts one short in mid-sentence."""
        if len(self._words) > _MOST_KEYWORDS and word != self._words[-1]:
            return ""
        # A stem may end before the prefix does.
        stems = [word[:end] for end in range(4, len(word))]
        for term, sample in self._fitting(self._index.terms_starting(word, _MOST_TERMS) + stems):
            for spelt in _spellings(sample, term):
                least = _LEAST_ADDED_TO_NAME if is_name(spelt) else _LEAST_ADDED
                if fold(spelt).startswith(word) and len(spelt) - len(word) >= least:
                    return spelt
        return ""

    def correction(self, word: str) -> str:
        """Give the word of which this is likeliest a typo, if it is one."""
        by_term: dict[str, list[Slip]] = {}
        for slip in slips(word):
            if slip.meant not in STOP_WORDS:
                by_term.setdefault(stem(slip.meant), []).append(slip)
        best, least = "", TYPO
        for term, sample in self._fitting(list(by_term)):
            spellings = _spellings(sample, term)
            # The vault may have another form of the word. A slip in the ending would be no repair.
            is_in_stem = len(term) > len(word) // 2 + 1 and not word.startswith(term[:-1])
            for slip in by_term[term]:
                spelt = next((each for each in spellings if fold(each) == slip.meant), "")
                if spelt or (is_in_stem and self._is_word(slip.meant)):
                    spelt = spelt or slip.meant
                    odds = self._odds(word, slip, spelt, sample)
                    best, least = (spelt, odds) if odds > least else (best, least)
        # The dictionary may have "cope" and lack "copes".
        return "" if best and self._is_word(stem(word)) else best

    def _odds(self, word: str, slip: Slip, spelt: str, sample: str) -> float:
        model = _shipped()
        lexicon, key = model["lexicon"], word_hash(word)
        is_attested = lexicon[lexicon.searchsorted(key) % len(lexicon)] == key
        found = evidence(model["trigrams"], word, slip, is_name(spelt), is_attested)
        odds = float(log_odds(model, np.array(found, np.float32)))
        pairs = [
            " ".join(slip.meant if each == word else each for each in pair)
            for pair in pairwise(self._words)
            if word in pair and STOP_WORDS.isdisjoint(pair)
        ]
        if not found.is_name:
            running = f" {' '.join(words(sample))} "
            return odds + _IN_PHRASE * any(f" {pair} " in running for pair in pairs)
        # Anyone may have "called", and Daniel Holt may have a sister Daniela.
        if pairs and not found.is_ending and self._index.entities(list(map(group_id, pairs))):
            return odds + _IN_LONGER_NAME
        return odds

    def _fitting(self, terms: list[str]) -> Iterator[tuple[str, str]]:
        """Yield those terms that the vault has in the question's company, with some of their text.

        The ones in the best company come first, and then the commonest.
        """
        index, near = self._index, self._index.postings(terms)
        company = np.zeros(len(index.pages.first))
        for entries in self._known.values() if near else ():
            pages = union(index.pages.of[entries["passage"]])
            company[pages] += 1 / np.sqrt(len(pages))
        support = {term: company[index.pages.of[e["passage"]]] for term, e in near.items()}
        for term in sorted(near, key=lambda t: (-support[t].max(), -len(near[t]), t)):
            if self._known and not support[term].any():
                break
            rows = near[term]["passage"][np.lexsort((near[term]["count"], support[term]))]
            sample = index.passages(rows[-_SAMPLE:].tolist()).values()
            yield term, "\n".join(f"{passage.title}\n{passage.plain}" for passage in sample)


def _spellings(text: str, term: str) -> list[str]:
    """List the words that give a term, in lower case if the text ever has them so."""
    found = Counter(text[start:end] for start, end in word_spans(text))
    spelt = [word for word in found if stem(fold(word)) == term]
    return sorted(spelt, key=lambda word: (not word.islower(), -found[word], word))


def is_name(spelt: str) -> bool:
    """Tell a name from a word that has its capital from a title or the start of a sentence."""
    if spelt.islower():
        return False
    from wikimem.text.ordinary_words import usage

    return usage(spelt) is None


@cache
def _shipped() -> Weights:
    return load_file(SHIPPED)


def slips(word: str) -> Iterator[Slip]:
    """Yield what is one swapped, dropped, added or changed letter away. The first only swaps."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        if len(tail) > 1:
            yield Slip(head + tail[1] + tail[0] + tail[2:], "swapped", at)
        if at:
            yield from (Slip(head + new + tail, "dropped", at) for new in ascii_lowercase)
        if at and tail:
            yield Slip(head + tail[1:], "added", at)
            yield from (Slip(head + new + tail[1:], "changed", at) for new in ascii_lowercase)


def evidence(
    trigrams: Floats, word: str, slip: Slip, named: bool, is_attested: bool
) -> SlipEvidence:
    """Describe a slip. `trigrams` has the surprise at each letter after each two."""
    meant, kind, at = slip
    longer = meant if kind == "dropped" else word
    letter, beside = longer[at], longer[max(at - 1, 0) : at] + longer[at + 1 : at + 2]
    aimed_at = {"changed": meant[at : at + 1], "added": beside}.get(kind, "")
    oddness = trigrams.take(trigram_ids(word)).sum()
    return SlipEvidence(
        is_swapped=kind == "swapped",
        is_dropped=kind == "dropped",
        is_added=kind == "added",
        is_changed=kind == "changed",
        is_doubled=kind in ("dropped", "added") and letter in beside,
        is_next_key=any(other in next_keys(letter) for other in aimed_at),
        is_vowel=letter in VOWELS and (kind != "changed" or aimed_at in VOWELS),
        is_ending=at == len(longer) - 1,
        log_length=2 * np.log(len(word) / 6),
        is_name=named,
        is_attested=is_attested,
        oddness=oddness / (len(word) + 1) - 3,
        oddness_gained=(oddness - trigrams.take(trigram_ids(meant)).sum()) / 5,
    )


def next_keys(letter: str) -> list[str]:
    """List the keys that touch a letter's on a QWERTY keyboard."""
    row, column = _KEYS[letter]
    near = (key for key, (y, x) in _KEYS.items() if abs(y - row) <= 1 and abs(x - column) <= 1)
    return [key for key in near if key != letter]


def trigram_ids(word: str) -> Ints:
    """Number the runs of three letters in base 27, where 0 is the edge of the word."""
    codes = np.frombuffer(f"``{word}`".encode(), np.uint8).astype(np.int64) - ord("`")
    return codes[:-2] * 27**2 + codes[1:-1] * 27 + codes[2:]


def word_hash(word: str) -> np.uint32:
    """Give the form in which the lexicon holds a word."""
    return np.uint32(xxh32_intdigest(word.encode()))
