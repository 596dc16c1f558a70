"""Compares two models on texts that neither was trained on, by the code that `ask` runs."""

from collections.abc import Mapping, Sequence

import numpy as np

from wikimem.progress import Progress
from wikimem.reports import Validation
from wikimem.retrieve.evaluation import ndcg
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.scoring import Scorer
from wikimem.retrieve.tuning import text_hashes
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.snapshot import Snapshot
from wikimem.train.dataset import Example
from wikimem.train.pairs import Pair


def judge(
    index: Snapshot,
    examples: Sequence[Example],
    current: Checkpoint,
    trained: Mapping[int | None, Checkpoint],
    progress: Progress,
) -> Validation:
    """Give each model's mean nDCG@10, in percent. `trained` has the new model for each fold."""
    if current.question_encoder is not None:
        hashes = text_hashes([example.pair.text for example in examples])
        is_taught = np.isin(hashes, current.question_encoder.taught)
        examples = [each for each, taught in zip(examples, is_taught, strict=True) if not taught]
    old, new, gains = Scorer(current), {fold: Scorer(each) for fold, each in trained.items()}, []
    for done, example in enumerate(examples, 1):
        matches = Matches(without_source(index, example.pair), example.question)
        gains.append([_ndcg(each, matches, example.pair.gold) for each in (old, new[example.fold])])
        progress("judge", done, len(examples))
    before, after = 100 * np.average(gains, axis=0, weights=[each.weight for each in examples])
    return Validation(round(float(before), 2), round(float(after), 2), len(examples))


def without_source(index: Snapshot, pair: Pair) -> Snapshot:
    """Hide the page that holds a link, or the passage that holds a sentence.

    People do not copy a page to ask for it, and a model must gain nothing by finding copies.
    """
    rows = index.arrays.rows
    if pair.path in pair.gold:
        return index.hiding(np.flatnonzero(rows["digest"] == pair.digest))
    return index.hiding(np.flatnonzero(np.isin(rows["page"], index.page_ids([pair.path]))))


def _ndcg(scorer: Scorer, matches: Matches, gold: Sequence[str]) -> float:
    index, candidates = matches.index, scorer.candidates(matches)
    best = candidates.passages[(-candidates.odds).argsort(kind="stable")]
    pages = list(dict.fromkeys(index.arrays.rows["page"][best].tolist()))
    return ndcg(pages, index.page_ids(gold) or [-1])  # The page may have been deleted meanwhile.
