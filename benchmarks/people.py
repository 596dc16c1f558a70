"""nDCG@10 on the questions that people wrote, and how often `found` is right.

python -m benchmarks.people DATA [--checkpoint FILE]
"""

import argparse
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from uuid import uuid4

from benchmarks.datasets import PEOPLE, labelled
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem import Answer, Wiki
from wikimem.retrieve.evaluation import Labelled, ndcg
from wikimem.store.checkpoint import SHIPPED

METHODS = ("bm25", "dense", "hybrid", "wfm")

FROM_EACH_OTHER = 34
"""The questions that a site is asked of each other site: as many as the smallest set has."""


def answers(vault: Path, questions: list[str], method: str, checkpoint: Path) -> list[Answer]:
    """Ask each question in an episode of its own, so that none is taken for a follow-up."""
    with Wiki(vault, checkpoint=checkpoint) as wiki:
        return [
            wiki.ask(question, k=10, method=method, refresh=False, episode=uuid4().hex)
            for question in questions
        ]


def paths(answer: Answer) -> list[str]:
    return [result.path for result in answer.results]


def gains(got: list[Answer], questions: list[Labelled]) -> list[float]:
    """Give each question's nDCG@10, in percent."""
    return [100 * ndcg(paths(answer), q.gold) for answer, q in zip(got, questions, strict=True)]


def paired_error(scores: dict[str, list[float]]) -> float:
    """Give the standard error of the lead of `wfm` over `hybrid`."""
    leads = [ours - theirs for ours, theirs in zip(scores["wfm"], scores["hybrid"], strict=True)]
    return stdev(leads) / len(leads) ** 0.5


def measure(data: Path, name: str, checkpoint: Path) -> dict[str, float]:
    vault, own = indexed(data, name), labelled(data, name)
    asked = {m: answers(vault, [q.question for q in own], m, checkpoint) for m in METHODS}
    scores = {method: gains(got, own) for method, got in asked.items()}
    answered = [
        a for a, q in zip(asked["wfm"], own, strict=True) if set(paths(a)[:5]) & set(q.gold)
    ]
    foreign = [
        q.question
        for other in PEOPLE
        if other != name
        for q in Random(0).sample(labelled(data, other), FROM_EACH_OTHER)
    ]
    refused = [not answer.found for answer in answers(vault, foreign, "wfm", checkpoint)]
    return {
        **{method: fmean(each) for method, each in scores.items()},
        "paired standard error of wfm against hybrid": paired_error(scores),
        "% found, with a gold page in the top five": 100 * fmean(a.found for a in answered),
        "% not found, of the other sets' questions": 100 * fmean(refused),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint", type=Path, default=SHIPPED)
    options = parser.parse_args()
    columns = [measure(options.data, name, options.checkpoint) for name in PEOPLE]
    rows = ([row, *(c[row] for c in columns), fmean(c[row] for c in columns)] for row in columns[0])
    print_table(["nDCG@10", *PEOPLE, "mean"], rows)


if __name__ == "__main__":
    main()
