"""Fits the network that says whether a vault answers a question at all.

A vault's own questions are answerable. Those of vaults on other subjects are not, nor are the
ones that were written for a tiny vault to have no answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from pretraining.classifier import fit_classifier
from pretraining.corpus import TINY, Vault, ways_to_ask
from wikimem.encoder.catalog import load_encoder
from wikimem.retrieve.answerability import evidence
from wikimem.retrieve.arrays import Floats
from wikimem.retrieve.classifier import Weights, log_odds
from wikimem.retrieve.matches import Matches
from wikimem.store.reader import snapshot_of
from wikimem.text.scripts import has_unspaced

OWN_QUESTIONS = 260
"""The most that are taken from one vault. It is asked as many of others'."""
OTHER_ENCODER = 0.2
"""The share that is also asked as if the encoder were none of ours, whose scale is unknown."""
OTHER_SCRIPT = 0.1
"""The share of the questions in another script that may be drawn, since those are too easy."""
BENEFIT_OF_DOUBT = 0.4
"""Added to the log-odds: to doubt a good answer costs more than to pass a poor one."""

HIDDEN, PENALTY = 16, 1e-4


@dataclass(frozen=True)
class Trial:
    """What one question found in one vault."""

    vault: str
    evidence: Floats
    is_answerable: bool


def trials(vault: Vault, vaults: Sequence[Vault]) -> list[Trial]:
    """Ask a vault its own questions, and those of other vaults."""
    random, found = Random(vault.root.name), []
    own = random.sample(list(vault.examples), min(len(vault.examples), OWN_QUESTIONS))
    asked = [(each.text, bool(each.gold)) for each in own]
    is_unspaced = 2 * sum(bool(has_unspaced(each.text)) for each in own) > len(own)
    others = [other for other in vaults if other.subject != vault.subject]
    chances = [1 / 8 if other.name == TINY else 1 for other in others]
    while len(asked) < 2 * sum(bool(each.gold) for each in own):
        text = random.choice(random.choices(others, chances)[0].examples).text
        if bool(has_unspaced(text)) == is_unspaced or random.random() < OTHER_SCRIPT:
            asked.append((text, False))
    with snapshot_of(vault.root) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        for text, is_answerable in asked:
            for _, question in ways_to_ask(encoder, text, random):
                matches = Matches(index, question)
                names = [index.header.encoder, *[""] * (random.random() < OTHER_ENCODER)]
                found += (Trial(vault.name, evidence(matches, n), is_answerable) for n in names)
    return found


def fit(taught: Sequence[Trial]) -> dict[str, Floats]:
    """Give the weights of the network."""
    rows, labels = np.stack([t.evidence for t in taught]), [t.is_answerable for t in taught]
    weights = fit_classifier(rows, labels, hidden=HIDDEN, penalty=PENALTY)
    weights["2.bias"] += BENEFIT_OF_DOUBT
    return weights


def report(weights: Weights, validation: Sequence[Trial]) -> None:
    """Print how often each vault's own questions count as found, and how often those of others."""
    for vault in sorted({trial.vault for trial in validation}):
        there = [trial for trial in validation if trial.vault == vault]
        found = log_odds(weights, np.stack([trial.evidence for trial in there])) >= 0
        own = np.array([trial.is_answerable for trial in there])
        print(f"{vault:20} found: own {found[own].mean():.0%}, others' {found[~own].mean():.0%}")
