"""Fits the wiki encoder to a graph, in the paper's two phases."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from wikimem.errors import WikimemError
from wikimem.model.wiki_encoder import WIDTH, WikiEncoder
from wikimem.train.batches import Batches
from wikimem.train.job import Pairs, WikiFit, WikiGraph, WikiSettings, fingerprint
from wikimem.train.loop import Rows, optimise
from wikimem.train.objective import Objective
from wikimem.train.partition import partition
from wikimem.train.shard import Shard
from wikimem.train.stage import Stage, one_cycle
from wikimem.train.world import World

ALIGN_STEPS = 300
ALIGN_RATE = 0.03
"""A lookup row is in few batches, so it must move far in each."""
JOINT_STEPS = 80
"""Each walks the whole graph: a second or two for 250,000 edges."""
JOINT_RATE = 0.01
LOOKUP_SCALE = 0.2
"""Rows start short, so that a few steps outweigh where they began."""


def fit_wiki(
    graph: WikiGraph, pairs: Pairs, settings: WikiSettings, world: World, folder: Path | None = None
) -> WikiFit:
    """Train on all ranks, and give rank 0 the passage states. `folder` is as for `optimise`."""
    subject = _subject(graph, pairs, settings, world)
    objective = prepare(graph, pairs, settings, world)
    model, shard = objective.model, objective.shard
    lookup = Rows("lookup", shard.entities - graph.passages, graph.entities)
    cap = (settings.steps or JOINT_STEPS + ALIGN_STEPS) if settings.wiki_encoder else 0

    one = Stage("align", min(ALIGN_STEPS, cap), one_cycle(ALIGN_RATE), settings.seed, subject)
    two = replace(one, name="propagate", steps=min(JOINT_STEPS, cap), rate=one_cycle(JOINT_RATE))
    losses: list[float] = []
    if settings.warm_start:
        warmed = [("w_p.weight", model.w_p.weight), ("lookup", model.lookup)]
        losses += optimise(
            one, warmed, lambda step: objective.phase_one(one.random(step)), world, folder, lookup
        )
    everything = model.named_parameters()
    losses += optimise(
        two, everything, lambda step: objective.phase_two(two.random(step)), world, folder, lookup
    )
    return WikiFit(objective.states(), tuple(losses), shard.figures())


def prepare(graph: WikiGraph, pairs: Pairs, settings: WikiSettings, world: World) -> Objective:
    """Partition the graph, and build this rank's shard and its part of an untrained model."""
    owner = world.share(partition(graph, world.size) if world.rank == 0 else None)
    shard = Shard(graph, owner, world)
    lookup = _first_rows(graph.entity_keys[shard.entities - graph.passages], settings.seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed % 2**64)
        model = WikiEncoder(graph.vectors.shape[1], graph.relations, torch.from_numpy(lookup))
    return Objective(model.to(world.device), shard, Batches(graph, pairs), settings)


def _first_rows(keys: NDArray[np.int64], seed: int) -> NDArray[np.float32]:
    """Draw each lookup row from its entity's key alone, whichever rank owns it."""
    rows = np.empty((len(keys), WIDTH), np.float32)
    for row, key in zip(rows, keys.view(np.uint64).tolist(), strict=True):
        np.random.default_rng([key, seed % 2**64]).standard_normal(dtype=np.float32, out=row)
    return rows * np.float32(LOOKUP_SCALE)


def _subject(graph: WikiGraph, pairs: Pairs, settings: WikiSettings, world: World) -> str:
    """Name what is trained on, having checked that every rank was given the same."""
    switches = np.array([settings.variance_loss, settings.warm_start, settings.hidden_wording])
    # Vectors are left out of the comparison: other processors round them a little differently.
    structure = fingerprint(
        graph.entity_keys, graph.source, graph.target, graph.relation, pairs.gold, switches
    )
    given = world.each(int(structure[:15], 16), settings.seed % 2**63, settings.steps or 0)
    if (given != given[0]).any():
        raise WikimemError(
            "The training processes were given different notes, questions or options.\n"
            "Run the same command on the same copy of the vault on every machine."
        )
    return structure + fingerprint(graph.vectors)
