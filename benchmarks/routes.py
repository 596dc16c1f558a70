"""Whether a route gives the real reason: what happens to a page when its last hop is cut.

    python -m benchmarks.routes DATA

For each of the top 5 pages that shows a hop, the ranker runs again without the edges between the
two pages of that hop, and again without those to another neighbour, drawn at random. For pages of
one step, it runs without any of their edges.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean

import numpy as np

from benchmarks.datasets import labelled
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem.encoder.catalog import load_encoder
from wikimem.retrieve.features import build_subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.routes import Routes
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.reader import snapshot_of

SETS = ("ray-docs", "hotpotqa", "musique", "commonplace-en", "llmwiki-robotics-zh")
QUESTIONS, K = 80, 5


def cut(ranker, inputs, pages, page, others):
    """Give a page's score, and whether it is in the top K, without its edges to other pages."""
    ends = pages[inputs.source], pages[inputs.target]
    kept = ~(
        (ends[0] == page) & np.isin(ends[1], others) | (ends[1] == page) & np.isin(ends[0], others)
    )
    edges = {name: getattr(inputs, name)[kept] for name in ("edges", "source", "target")}
    scores = ranker(replace(inputs, **edges)).scores
    best = scores[pages == page].max()
    return float(best), len(set(pages[scores > best])) < K


def row(data: Path, name: str, ranker: Ranker) -> list[object]:
    shown, other, alone, random = [], [], [], Random(0)
    with snapshot_of(indexed(data, name)) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        for each in labelled(data, name)[:QUESTIONS]:
            question = Question.of(each.question, encoder.encode([each.question], "question")[0])
            graph = build_subgraph(Matches(index, question), None)
            inputs, ranking = graph.inputs, ranker(graph.inputs)
            pages = index.pages.of[graph.passages].astype(np.int64)
            routes = Routes(graph, ranking, ranker.without_edges(inputs), pages)
            order = (-ranking.scores).argsort()
            for node in order[np.sort(np.unique(pages[order], return_index=True)[1])[:K]]:
                page = pages[node]
                neighbours = set(pages[inputs.source[pages[inputs.target] == page]]) - {page}
                if not (hops := routes.to(int(node))):
                    alone.append(cut(ranker, inputs, pages, page, list(neighbours))[1])
                    continue
                sender = index.pages.of[hops[-1].source]
                shown.append(ranking.scores[node] - cut(ranker, inputs, pages, page, [sender])[0])
                if rest := sorted(neighbours - {sender}):
                    score = cut(ranker, inputs, pages, page, [random.choice(rest)])[0]
                    other.append(ranking.scores[node] - score)
    share = 100 * len(shown) / (len(shown) + len(alone))
    return [name, share, f"{fmean(shown):.2f}", f"{fmean(other):.2f}", 100 * fmean(alone)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data, ranker = parser.parse_args().data, Ranker(Checkpoint.load(SHIPPED).ranker)
    header = ["", "% with a hop", "log-odds lost without that hop", "without another edge"]
    print_table([*header, "% of one-step pages that stay"], (row(data, n, ranker) for n in SETS))


if __name__ == "__main__":
    main()
