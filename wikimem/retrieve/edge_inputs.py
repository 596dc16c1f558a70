"""What the ranker is told of each edge."""

import numpy as np

from wikimem.graph.parts import FIRST_SENTENCE, PARTS, TITLE
from wikimem.graph.refs import PAGE
from wikimem.retrieve.arrays import Floats, columns, lookup
from wikimem.retrieve.coverage import Coverage
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.pairs import Pairs

_FLAG_BITS = np.arange(7, dtype=np.uint8)


def edge_inputs(
    matches: Matches, joined: Pairs, cover: Coverage, vectors: Floats, rest: Floats
) -> Floats:
    """Give [edges, inputs]: what the source says, what the target says, and what they share."""
    ends, refs, weights = joined.ends, joined.refs, cover.weights
    count, nodes = ends.shape[1], len(vectors)
    beyond_title = np.maximum(cover.parts - cover.parts[:, TITLE, None], 0)
    in_part = refs["mask"][..., None] >> np.arange(PARTS, dtype=np.uint16) & 1
    part = (in_part * ((beyond_title @ weights.sum(1))[ends] + 1)).argmax(2)
    here = (refs["mask"] > 0)[..., None]
    context, covered = beyond_title[ends, part] * here, cover.passages[ends]
    other = covered[::-1]
    by_end = np.concatenate(
        [
            refs["flags"][..., None] >> _FLAG_BITS & 1,
            here,
            in_part[..., FIRST_SENTENCE, None],
            np.bitwise_count(refs["mask"])[..., None] / 4,
            cover.part_cosines[ends, part][..., None] * here / matches.best_cosine,
            rest[ends[::-1], ends][..., None],
            2 * context @ weights,
            2 * np.maximum(context - other, 0) @ weights,
            2 * np.maximum(covered - other, 0) @ weights,
        ],
        axis=2,
        dtype=np.float32,
    )
    joint = covered.max(0) @ weights
    _, named = lookup(matches.named.groups, refs["group"][0])
    shared = columns(
        [
            joined.rarity,
            np.log1p(joined.shared),
            np.minimum(refs["size"].min(0), 40) / 20 * (refs["flags"][0] & PAGE == 0),
            refs["entity"][0] != refs["entity"][1],
            named,
            (vectors @ vectors.T)[ends[0], ends[1]],
            *joint.T,
            *(joint / (joint.max(0, initial=0) + 0.01)).T,
        ],
        count,
    )
    edges = np.zeros((2 * count + nodes, 2 * by_end.shape[2] + shared.shape[1] + 1), np.float32)
    edges[:count, :-1] = np.concatenate([by_end[0], by_end[1], shared], axis=1)
    edges[count : 2 * count, :-1] = np.concatenate([by_end[1], by_end[0], shared], axis=1)
    edges[2 * count :, -1] = 1
    return edges
