"""Fits the network that tells a typo from a word or a name that a vault merely lacks.

python -m pretraining.spelling DATA

Random pages of a training vault stand for a user's vault. Typos of their words are made up. The
words of the other pages are real, and count against a repair whenever one is a slip away.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from string import ascii_lowercase

import numpy as np
from safetensors.numpy import save_file

from pretraining.classifier import fit_classifier
from pretraining.vaults import unpacked
from wikimem.retrieve.arrays import Floats
from wikimem.retrieve.classifier import log_odds
from wikimem.retrieve.spelling import (
    SHIPPED,
    TYPO,
    VOWELS,
    WORD,
    SlipEvidence,
    evidence,
    is_name,
    next_keys,
    slips,
    trigram_ids,
    word_hash,
)
from wikimem.text.folding import fold
from wikimem.text.words import stem

SOURCES = (
    *("hotpotqa-train", "musique-train", "2wiki-train"),
    *("docker-docs", "csc-docs", "dendron-docs", "playbook-en", "rustc-guide-en"),
)
HELD_OUT = ("2wiki-train", "playbook-en")

ATTESTED = 2
"""The pages that must have a word for it to enter the lexicon."""
VAULT_WORDS = 40_000
"""A stand-in vault gets pages until the sizes of their vocabularies add up to this."""
ABSENT_WORDS = 8000
"""From each source. About one in ten is a slip away from a word of the vault."""
TYPO_SHARE = 0.2
"""Typos for each absent word that is drawn."""
NAME_TYPOS = 0.3
"""The share of the typos of names that is kept: to find another person does the most harm."""

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


@dataclass(frozen=True)
class Trial:
    """A typed word, with each word of the vault that is a slip away."""

    source: str
    evidence: Sequence[SlipEvidence]
    meant: int | None
    """Which of them it is a typo of."""


def page_words(data: Path, name: str) -> list[set[str]]:
    """Read each page's words without their accents, as people type foreign names."""
    texts = (
        path.read_text(errors="replace") for path in sorted(unpacked(data, name).rglob("*.md"))
    )
    return [set(WORD.findall(_NOT_ASCII.sub(_unaccented, text))) for text in texts]


def _unaccented(letter: re.Match[str]) -> str:
    return fold(letter[0]).upper() if letter[0].isupper() else fold(letter[0])


def trigram_surprise(lexicon: Sequence[str]) -> Floats:
    """Give -log P(letter | the two before) [27, 27, 27], smoothed towards the one before."""
    ids = np.concatenate([trigram_ids(word) for word in lexicon])
    counts = np.bincount(ids, minlength=27**3).reshape(27, 27, 27)
    pairs = counts.sum(0) + 0.1
    smoothed = counts + 5 * pairs / pairs.sum(1, keepdims=True)
    return np.asarray(-np.log(smoothed / smoothed.sum(2, keepdims=True)), np.float32)


def mistyped(word: str, random: Random) -> str:
    """Make one slip of the fingers, or of memory. Few of either hit the last letter."""
    at = random.choices(range(1, len(word)), [*[1.0] * (len(word) - 2), 0.4])[0]
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    beside = random.choice(next_keys(letter))
    single = re.sub(r"(.)\1", r"\1", word, count=1)
    typos = (
        (26, head[:-1] + letter + head[-1] + tail),
        (22, head + tail),
        (25, single),
        (9, head + letter + letter + tail),
        (12, head + beside + tail),
        (6, head + random.choice([beside + letter, letter + beside]) + tail),
        (18 * (letter in VOWELS and len(word) > 5), head + random.choice(VOWELS[:-1]) + tail),
        (5 * (len(word) > 5), head + random.choice(VOWELS[:-1]) + letter + tail),
        (2, head + random.choice(ascii_lowercase) + tail),
        (2, head + random.choice(ascii_lowercase) + letter + tail),
    )
    return random.choices([t for _, t in typos], [share * (t != word) for share, t in typos])[0]


def trials(
    source: str, pages: Sequence[set[str]], holding: Counter[str], trigrams: Floats
) -> Iterator[Trial]:
    """Type words at a vault of some of these pages. `holding` counts the pages of all sources."""
    random = Random(source)
    pages = random.sample(pages, len(pages))
    cut = min(int(np.cumsum([len(p) for p in pages]).searchsorted(VAULT_WORDS)), len(pages) // 3)
    spelt = set().union(*pages[:cut])
    vault = {word.lower() for word in spelt}
    names = {word for word in vault - spelt if is_name(word.title())}
    stems = set(map(stem, vault))

    def trial(typed: str, meant: str | None) -> Iterator[Trial]:
        near = [slip for slip in slips(typed) if slip.meant in vault]
        if near and len(typed) > 3 and stem(typed) not in stems:
            # A real word's own page does not attest it: a user's words come from elsewhere.
            is_attested = holding[typed] - (meant is None) >= ATTESTED
            rows = [evidence(trigrams, typed, s, s.meant in names, is_attested) for s in near]
            right = next((at for at, slip in enumerate(near) if slip.meant == meant), None)
            if meant is None or right is not None:
                yield Trial(source, rows, right)

    others = {word.lower() for page in pages[cut:] for word in page}
    absent = sorted(word for word in others if stem(word) not in stems)
    absent = random.sample(absent, min(len(absent), ABSENT_WORDS))
    for word in absent:
        yield from trial(word, None)
    for word in random.choices(sorted(vault), k=int(TYPO_SHARE * len(absent))):
        if word not in names or random.random() < NAME_TYPOS:
            yield from trial(mistyped(word, random), word)


def fit(taught: Sequence[Trial]) -> dict[str, Floats]:
    """Give the network's weights. A typo's other neighbours teach nothing."""
    rows = [(row, False) for t in taught if t.meant is None for row in t.evidence]
    rows += [(t.evidence[t.meant], True) for t in taught if t.meant is not None]
    features = np.array([row for row, _ in rows], np.float32)
    return fit_classifier(features, [label for _, label in rows], hidden=12, penalty=1e-4)


def report(weights: dict[str, Floats], held_out: Sequence[Trial]) -> None:
    """Print how many typos are mended, and how many real words with a neighbour are changed."""
    outcomes: dict[str, list[bool]] = {}
    for trial in held_out:
        odds = log_odds(weights, np.array(trial.evidence, np.float32))
        at = int(odds.argmax()) if trial.meant is None else trial.meant
        kind = "real words changed into" if trial.meant is None else "typos mended of"
        target = "names" if trial.evidence[at].is_name else "words"
        outcomes.setdefault(f"{kind} {target}", []).append(odds[at] == odds.max() > TYPO)
    for name, each in sorted(outcomes.items()):
        print(f"{name}: {np.mean(each):.0%} of {len(each)}")


def main() -> None:
    """Fit, report on what was left out, and write the shipped weights."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sources = {name: page_words(data, name) for name in SOURCES}
    holding = Counter(
        word for pages in sources.values() for page in pages for word in set(map(str.lower, page))
    )
    trigrams = trigram_surprise(list(holding))
    found = [t for name, pages in sources.items() for t in trials(name, pages, holding, trigrams)]
    taught = [trial for trial in found if trial.source not in HELD_OUT]
    report(fit(taught), [trial for trial in found if trial.source in HELD_OUT])
    lexicon = np.unique([word_hash(word) for word, pages in holding.items() if pages >= ATTESTED])
    save_file({**fit(found), "trigrams": trigrams, "lexicon": lexicon}, SHIPPED)


if __name__ == "__main__":
    main()
