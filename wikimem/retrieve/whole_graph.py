"""The whole two-layer graph as arrays, for PageRank and for training the wiki encoder."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from wikimem.graph.edges import LINK, OWN, PAGE, REF, TAG
from wikimem.graph.names import page_id
from wikimem.retrieve.arrays import Ints, lookup, run_starts
from wikimem.store.snapshot import Snapshot

DESCRIBES, LINKS, MENTIONS, TAGS, NAMES, SYNONYM, PLAIN_LINK = range(7)
"""Relations. The first four join an entity to a passage, and the rest two entities."""

NAMED_RELATIONS = 5
"""The commonest keys of typed links get relations of their own, after `PLAIN_LINK`."""

RELATIONS = PLAIN_LINK + 1 + NAMED_RELATIONS


@dataclass(frozen=True, slots=True)
class WholeGraph:
    """Nodes are the passages, then the entities. Each edge is listed in one direction.

    Nodes are in an order that depends on the notes alone, and not on the history of the index.
    """

    passages: Ints
    entities: Ints
    """Sorted ids. An entity that only one passage holds joins nothing, and is left out."""
    groups: Ints
    """[entities]: the id that each shares with its synonyms."""
    source: Ints
    target: Ints
    relation: Ints

    @classmethod
    def read(cls, index: Snapshot) -> "WholeGraph":
        """Read all of an index's graph."""
        table, titles = index.pages, list(index.titles())
        ids = [
            row for page, _, _ in titles for row in range(page, page + table.size[table.of[page]])
        ]
        packed = index.refs(ids)
        refs = np.frombuffer(b"".join(packed[row] for row in ids), REF)
        holder = np.arange(len(ids)).repeat([len(packed[row]) // REF.itemsize for row in ids])
        _, group, sizes = np.unique(refs["group"], return_inverse=True, return_counts=True)
        kept = (sizes[group] > 1) | (refs["flags"] & OWN > 0)
        refs, holder = refs[kept], holder[kept]
        entities, first, entity = np.unique(refs["entity"], return_index=True, return_inverse=True)
        flags, groups = refs["flags"], refs["group"][first]
        kinds = [flags & OWN > 0, flags & LINK > 0, flags & TAG > 0]
        across = np.stack([entity + len(ids), holder, np.select(kinds, [0, LINKS, TAGS], MENTIONS)])

        own_page = entity[run_starts(holder)][holder]
        named = (flags & (OWN | PAGE) == OWN).nonzero()[0]
        names = np.stack([own_page[named], entity[named], np.full(len(named), NAMES)])
        typed = _typed([*_links(index), *_triples(index, entities, groups)], entities)
        within = np.concatenate([names, _synonyms(groups), typed], axis=1)
        within = np.unique(within, axis=1) + np.array([[len(ids)], [len(ids)], [0]])
        source, target, relation = np.concatenate([across, within], axis=1)
        return cls(np.array(ids, np.int64), entities, groups, source, target, relation)


def _synonyms(groups: Ints) -> Ints:
    """Join each entity to the first of its group."""
    order = groups.argsort(kind="stable")
    first = order[groups[order].searchsorted(groups)]
    others = (first != np.arange(len(groups))).nonzero()[0]
    return np.stack([others, first[others], np.full(len(others), SYNONYM)])


def _links(index: Snapshot) -> list[tuple[int, int, str]]:
    links = index.links()
    return [(page_id(k.source), page_id(k.target), k.relation) for k in links if k.target]


def _triples(index: Snapshot, entities: Ints, groups: Ints) -> list[tuple[int, int, str]]:
    """Give the extracted triples between entities of the graph, each the first of its group."""
    if not (triples := [(*triple.groups, triple.relation) for triple in index.triples()]):
        return []
    first = dict(zip(groups[::-1].tolist(), entities[::-1].tolist(), strict=True))
    return [(first[u], first[v], kind) for u, v, kind in triples if u in first and v in first]


def _typed(links: list[tuple[int, int, str]], entities: Ints) -> Ints:
    counts = Counter(sorted(relation for *_, relation in links if relation != "link"))
    common = (relation for relation, _ in counts.most_common(NAMED_RELATIONS))
    numbers = {relation: number for number, relation in enumerate(common, PLAIN_LINK + 1)}
    rows = [(u, v, numbers.get(kind, PLAIN_LINK)) for u, v, kind in links]
    edges = np.array(rows, np.int64).reshape(-1, 3).T
    edges[:2] = lookup(entities, edges[:2])[0]
    return edges
