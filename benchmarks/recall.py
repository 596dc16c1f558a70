"""Recall at 5 of every method on the development sets, and on titles and short keyword queries.

python -m benchmarks.recall DATA [--checkpoint FILE]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.datasets import MULTI_HOP, REAL, labelled
from benchmarks.tables import print_table
from pretraining.synthetic import Synthesiser
from pretraining.vaults import indexed
from wikimem import Wiki
from wikimem.encoder.catalog import load_encoder
from wikimem.retrieve.evaluation import Labelled, ndcg, recall
from wikimem.store.checkpoint import SHIPPED
from wikimem.store.reader import snapshot_of

METHODS = ("bm25", "dense", "hybrid", "ppr", "wfm")
SETS = (*MULTI_HOP, "cmrc2018", *REAL)

# Recall at 5 on the three multi-hop sets, on the papers' own samples and corpora.
PUBLISHED = {
    "published: WFM": (82.5, 83.4, 63.9),  # arXiv 2609.18182, table 1
    "published: HippoRAG 2": (96.3, 90.4, 74.7),  # arXiv 2502.14802; a 7B encoder and an LLM
}

SHORT_QUERIES = 150
"""Of each kind, from each real vault."""


def rankings(
    vault: Path, questions: Sequence[Labelled], method: str, checkpoint: Path
) -> list[list[str]]:
    with Wiki(vault, checkpoint=checkpoint) as wiki:
        answers = (wiki.ask(q.question, k=10, method=method, refresh=False) for q in questions)
        return [[result.path for result in answer.results] for answer in answers]


def recalls(data: Path, name: str, method: str, checkpoint: Path) -> list[float]:
    """Give each question's recall at 5, in percent."""
    questions = labelled(data, name)
    ranked = rankings(indexed(data, name), questions, method, checkpoint)
    return [100 * recall(paths, q.gold, 5) for paths, q in zip(ranked, questions, strict=True)]


def recall_row(data: Path, method: str, checkpoint: Path, sets: Sequence[str]) -> list[float]:
    """Give the mean for each set, then for the questions of all real vaults together."""
    found = {name: recalls(data, name, method, checkpoint) for name in sets}
    return [*map(fmean, found.values()), fmean(each for name in REAL for each in found[name])]


def short_queries(vault: Path) -> dict[str, list[Labelled]]:
    with snapshot_of(vault) as index:
        pages = Random(0).sample(list(index.titles()), SHORT_QUERIES)
        encoder = load_encoder(index.header.encoder, fetch=False)
        drawn = Synthesiser(index, encoder, seed=1).draw(SHORT_QUERIES, kinds={"keywords": 1})
    titles = [Labelled(title, (path,)) for _, path, title in pages]
    return {"exact titles": titles, "keywords": [example.labelled for example in drawn]}


def short_row(data: Path, method: str, checkpoint: Path) -> list[float]:
    found: dict[str, list[tuple[list[str], tuple[str, ...]]]] = {}
    for vault in (indexed(data, name) for name in REAL):
        for kind, questions in short_queries(vault).items():
            ranked = rankings(vault, questions, method, checkpoint)
            found.setdefault(kind, []).extend(zip(ranked, [q.gold for q in questions], strict=True))
    measures = (lambda *pair: recall(*pair, 1), lambda *pair: recall(*pair, 5), ndcg)
    return [100 * fmean(m(*p) for p in pairs) for pairs in found.values() for m in measures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint", type=Path, default=SHIPPED)
    options = parser.parse_args()
    data, checkpoint = options.data, options.checkpoint
    rows = [[method, *recall_row(data, method, checkpoint, SETS)] for method in METHODS]
    rows += [[name, *figures, *[""] * 5] for name, figures in PUBLISHED.items()]
    print_table(["recall@5", *SETS, "real vaults together"], rows)
    header = [f"{kind} {m}" for kind in ("titles", "keywords") for m in ("R@1", "R@5", "nDCG@10")]
    print_table(["", *header], ([m, *short_row(data, m, checkpoint)] for m in ("hybrid", "wfm")))


if __name__ == "__main__":
    main()
