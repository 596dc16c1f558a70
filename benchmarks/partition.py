"""Tabulate the edge cut, ghosts and bytes per step for 2 to 64 parts of a graph. Needs no GPU.

python -m benchmarks.partition [VAULT]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from tests.generated_graph import generated, unit
from wikimem.model.wiki_encoder import LAYERS, WIDTH
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import wiki_graph
from wikimem.train.job import QuestionPairs
from wikimem.train.partition import boundary, partition

FLOAT_BYTES = 4


def graph_and_pairs(path, passages):
    """Read an indexed vault's graph, or generate one with 17.5 edges a passage."""
    if path is None:
        return generated(passages, passages * 13 // 12, mentions=7, width=384)[:2]
    with snapshot_of(Path(path).resolve()) as index:
        graph, _ = wiki_graph(index)
    gold = np.arange(min(graph.passages, 2000), dtype=np.int32)
    return graph, QuestionPairs(unit(graph.vectors[gold].astype(np.float32)), gold)


def row(graph, parts):
    began = time.perf_counter()
    owner = partition(graph, parts)
    seconds = time.perf_counter() - began
    down = (graph.source >= graph.passages) & (graph.target < graph.passages)
    layers, texts = (
        [boundary(source, target, owner, rank, parts) for rank in range(parts)]
        for source, target in [
            (graph.source, graph.target),
            (graph.source[down], graph.target[down]),
        ]
    )
    exchanges = (layers, LAYERS * WIDTH), (texts, graph.vectors.shape[1])
    sent = sum((parts - 1) * max(b.longest for b in each) * width for each, width in exchanges)
    needed = sum(np.mean([len(b.ghosts) for b in each]) * width for each, width in exchanges)
    held = np.bincount(owner[graph.target], minlength=parts)
    return (
        parts,
        f"{np.mean(owner[graph.source] != owner[graph.target]):.1%}",
        f"{held.max() / held.mean():.2f}",
        f"{graph.nodes // parts:,}",
        f"{max(len(b.ghosts) for b in layers):,}",
        f"{2 * FLOAT_BYTES * sent / 1e6:.1f}",
        f"{1 - needed / max(sent, 1):.0%}",
        f"{seconds:.1f}",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", nargs="?", help="an indexed vault; else a graph is generated")
    parser.add_argument("--passages", type=int, default=60_000, help="of the generated graph")
    given = parser.parse_args()
    graph, _ = graph_and_pairs(given.vault, given.passages)
    print(
        f"{graph.passages:,} passages, {graph.entities:,} entities, {len(graph.source):,} edges\n"
    )
    print(
        "| parts | edge cut | most edges / mean | mean nodes | most ghosts "
        "| MB a rank sends a step | of which padding | METIS, s |"
    )
    print("|---" * 8 + "|")
    for parts in (2, 4, 8, 16, 32, 64):
        print("|", " | ".join(map(str, row(graph, parts))), "|")


if __name__ == "__main__":
    main()
