from dataclasses import replace

import numpy as np
import pytest
from generated_graph import generated

from wikimem.train.partition import boundary, partition

GRAPH = generated(passages=2400, names=1200, width=4)[0]


@pytest.mark.parametrize("parts", [2, 3, 8])
def test_parts_hold_about_as_many_edges_and_cut_few(parts):
    owner = partition(GRAPH, parts)
    held = np.bincount(owner[GRAPH.target], minlength=parts)
    assert held.max() < 1.1 * held.mean()
    at_random = 1 - 1 / parts
    assert np.mean(owner[GRAPH.source] != owner[GRAPH.target]) < at_random / 4


def test_the_same_graph_is_always_cut_the_same_way():
    assert (partition(GRAPH, 4) == partition(GRAPH, 4)).all()


@pytest.mark.parametrize("parts", [2, 16, 64, 5000])
@pytest.mark.parametrize("shape", ["star", "loops", "no edges"])
def test_any_graph_is_split_quietly_among_any_number(shape, parts, capfd):
    leaves = np.arange(0 if shape == "no edges" else GRAPH.nodes, dtype=np.int32)
    hub = leaves if shape == "loops" else np.zeros_like(leaves)
    graph = replace(GRAPH, source=np.append(leaves, hub), target=np.append(hub, leaves))
    owner = partition(graph, parts)
    assert len(owner) == graph.nodes
    assert 0 <= owner.min() < owner.max() < parts
    assert capfd.readouterr() == ("", "")


def test_each_rank_receives_just_what_its_edges_read_in_the_order_it_is_sent():
    owner = partition(GRAPH, 3)
    borders = [boundary(GRAPH.source, GRAPH.target, owner, rank, 3) for rank in range(3)]
    edges = list(zip(GRAPH.source.tolist(), GRAPH.target.tolist(), strict=True))
    for sender, reader in np.ndindex(3, 3):
        read = {u for u, v in edges if owner[u] == sender != reader == owner[v]}
        assert borders[reader].received[sender].tolist() == sorted(read)
        assert borders[sender].sent[reader].tolist() == sorted(read)
