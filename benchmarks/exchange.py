"""Time the boundary exchange against the paper's baseline, which pickles with all_gather_object.

python -m benchmarks.exchange [--workers 2 | --gpus 8] [--vault DIR]
"""

import argparse
import time

import numpy as np
import torch
import torch.distributed as dist

from benchmarks.partition import graph_and_pairs
from wikimem.model.wiki_encoder import LAYERS, WIDTH
from wikimem.train.fit_wiki_encoder import build_objective
from wikimem.train.job import TrainingStage, WikiSettings, WorldOptions
from wikimem.train.launch import launch
from wikimem.train.loop import ShardedRows, optimise
from wikimem.train.shard import Exchange


class Pickled(Exchange):
    """The same rows by the same indices, unpadded, but copied to the host and pickled over Gloo."""

    def __init__(self, fixed, group):
        vars(self).update(vars(fixed))
        self.group = group

    def trade(self, blocks):
        everyones = [None] * self.world.size
        # Without the copy, pickle would write the whole tensor that a block is a view of.
        dist.all_gather_object(everyones, [b.to("cpu", copy=True) for b in blocks], self.group)
        return [theirs[self.world.rank].to(self.world.device) for theirs in everyones]

    def fetch(self, h):
        return torch.cat(self.trade([h.index_select(0, rows) for rows in self.border]))

    def give_back(self, gradient, own):
        total = gradient.new_zeros((own, gradient.shape[1]))
        blocks = self.trade(gradient.split(self.ghost_counts))
        for rows, block in zip(self.border, blocks, strict=True):
            total.index_add_(0, rows, block)
        return total


def fastest(world, rounds, *calls):
    """Time the calls in turn, until the last rank is done. The best round is least disturbed."""
    times = [[] for _ in calls]
    for _ in range(rounds):
        for call, taken in zip(calls, times, strict=True):
            world.each(0)
            began = time.perf_counter()
            call()
            if world.device.type == "cuda":
                torch.cuda.synchronize()
            taken.append(world.each(int(1e9 * (time.perf_counter() - began))).max() / 1e6)
    return [min(taken) for taken in times]


def there_and_back(exchange, h):
    return lambda: exchange.give_back(exchange.fetch(h), len(h))


def measure(world, graph, pairs, rounds):
    objective = build_objective(graph, pairs, WikiSettings(), world)
    shard, group = objective.shard, dist.new_group(backend="gloo")
    fixed = shard.exchange, shard.text_exchange
    pickled = tuple(Pickled(exchange, group) for exchange in fixed)
    h = torch.randn(len(shard.nodes), WIDTH, device=world.device)
    text = torch.randn(len(shard.entities), graph.vectors.shape[1], device=world.device)
    layer = [there_and_back(way[0], h) for way in (fixed, pickled)]
    context = [there_and_back(way[1], text) for way in (fixed, pickled)]
    for ours, theirs in layer, context:
        torch.testing.assert_close(ours(), theirs())

    def all_exchanges(way):
        return lambda: [call() for call in [layer[way]] * LAYERS + [context[way]]]

    def step(exchanges):
        stage = TrainingStage("step", 1, lambda *_: 0.0, 0, "")
        split = ShardedRows("lookup", shard.entities - graph.passages, graph.entities)

        def loss(_):
            shard.exchange, shard.text_exchange = exchanges
            return objective.phase_two(np.random.default_rng(0))

        return lambda: optimise(stage, objective.model.named_parameters(), loss, world, None, split)

    blocks = [h.index_select(0, rows) for rows in shard.exchange.border]
    wire = shard.exchange.received, shard.exchange.sent, "bare"
    bare = lambda: world.all_to_all(*wire), lambda: pickled[0].trade(blocks)
    return shard.figures(), [
        ("one collective, without gather or scatter", *fastest(world, 50 * rounds, *bare)),
        ("one layer's exchange, there and back", *fastest(world, 50 * rounds, *layer)),
        ("all of a step's exchanges", *fastest(world, 10 * rounds, *map(all_exchanges, (0, 1)))),
        ("a whole step", *fastest(world, rounds, step(fixed), step(pickled))),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpus", type=int)
    parser.add_argument("--vault", help="an indexed vault; else a graph is generated")
    parser.add_argument("--passages", type=int, default=15_000, help="of the generated graph")
    parser.add_argument("--rounds", type=int, default=5)
    given = parser.parse_args()
    if (given.gpus or given.workers) < 2:
        parser.error("an exchange takes two ranks or more")
    options = WorldOptions(gpus=given.gpus) if given.gpus else WorldOptions(workers=given.workers)
    graph, pairs = graph_and_pairs(given.vault, given.passages)
    if measured := launch(measure, options, graph, pairs, given.rounds):
        ranks, rows = measured
        print(f"{len(graph.source):,} edges, {len(ranks)} ranks, first rank: {ranks[0]}\n")
        print("| | fixed shape, ms | pickled, ms | ratio |\n|---|---|---|---|")
        for name, ours, theirs in rows:
            print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    # The ranks find `measure` by its module's name, which cannot be __main__.
    from benchmarks import exchange

    exchange.main()
