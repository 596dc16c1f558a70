"""What `wikimem train` gives its ranks: the graph as arrays, and encoded questions. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wikimem.encoder.sketch import quantise
from wikimem.retrieve.arrays import Floats, Ints
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.question import Question
from wikimem.retrieve.whole_graph import DESCRIBES, RELATIONS, WholeGraph
from wikimem.store.snapshot import Snapshot
from wikimem.train.job import Pairs, WikiGraph


@dataclass(frozen=True, slots=True)
class Asked:
    """A question with its gold pages."""

    question: Question
    gold: tuple[str, ...]
    passages: tuple[int, ...]
    """Those that it was made from. A user's own question has none."""


@dataclass(frozen=True, slots=True)
class Material:
    """All that is trained on and judged by."""

    graph: WikiGraph
    pairs: Pairs
    digests: Ints
    """[passages of the graph]"""
    encoder: str
    taught: Sequence[Asked]
    set_aside: Sequence[Asked]


def wiki_graph(index: Snapshot) -> tuple[WikiGraph, Ints]:
    """Give the graph with its edges in both directions, and the id of each of its passages."""
    whole = WholeGraph.read(index)
    graph = WikiGraph(
        vectors=index.arrays.vectors[whole.passages],
        entities=len(whole.entities),
        entity_keys=whole.entities,
        source=np.concatenate([whole.source, whole.target]).astype(np.int32),
        target=np.concatenate([whole.target, whole.source]).astype(np.int32),
        relation=np.concatenate([whole.relation, whole.relation + RELATIONS]).astype(np.int32),
        relations=2 * RELATIONS,
        describes=DESCRIBES,
    )
    return graph, whole.passages


def pairs(index: Snapshot, passages: Ints, questions: Sequence[Asked]) -> Pairs:
    """Pair each question with its gold passages, as nodes of the graph."""
    node = np.zeros(len(index.alive), np.int32)
    node[passages] = np.arange(len(passages))
    vectors, gold = [], []
    for asked in questions:
        vector = asked.question.vector
        assert vector is not None, "training has an encoder"
        for passage in asked.passages or _nearest(index, asked.gold, vector):
            vectors.append(vector)
            gold.append(node[passage])
    return Pairs(np.array(vectors, np.float32), np.array(gold, np.int32))


def _nearest(index: Snapshot, paths: Sequence[str], vector: Floats) -> list[int]:
    """Take the passage of each page that is closest to the question for the one that it means."""
    table, found = index.pages, []
    for page in index.page_ids(paths):
        rows = index.arrays.vectors[page : page + table.size[table.of[page]]]
        found.append(page + int(cosines(quantise(vector), rows).argmax()))
    return found
