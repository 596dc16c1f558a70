"""What the distributed tests run on each rank. Ranks import this module by name."""

import os
import pickle
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from generated_graph import generated

from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.train import loop
from wikimem.train.fit_wiki_encoder import build_objective, fit_wiki
from wikimem.train.job import (
    QuestionPairs,
    TrainingStage,
    WikiFit,
    WikiGraph,
    WikiSettings,
    one_cycle,
)
from wikimem.train.loop import optimise
from wikimem.train.partition import boundary
from wikimem.train.shard import Exchange

SETTINGS = WikiSettings(seed=7, steps=6)


@pytest.fixture(scope="module")
def one_thread():
    """Tensors this small gain nothing from threads, and lose much on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@dataclass(frozen=True)
class Outcome:
    fit: WikiFit
    gradients: dict
    awkward: dict
    line: list


def gradients(world, graph, pairs):
    """Give each parameter's gradient of the whole loss, with the gate open so that all have one."""
    objective = build_objective(graph, pairs, SETTINGS, world)
    model = objective.model
    with torch.no_grad():
        model.gain.fill_(0.4)
        model.w_g.fill_(0.3)
    objective.phase_two(np.random.default_rng(0)).backward()
    rows = objective.shard.entities - graph.passages
    shape = (graph.entities, model.lookup.shape[1])
    found = {"lookup": world.collect(model.lookup.grad.__getitem__, rows, shape)}
    for name, weight in model.named_parameters():
        if name != "lookup":
            found[name] = world.add_up(weight.grad).cpu().numpy()
    return found


def awkward_graphs():
    graph, pairs, _ = generated(passages=48, names=12, width=8)
    nothing = QuestionPairs(pairs.questions[:0], pairs.gold[:0])

    def only(kept):
        ends = {name: getattr(graph, name)[kept] for name in ("source", "target", "relation")}
        return replace(graph, **ends)

    ends = np.array([[1, 0], [0, 1], [0, 1]], np.int32)
    pair = WikiGraph(graph.vectors[:1], 1, graph.entity_keys[:1], *ends, 2, 0)
    return {
        "islands": (only(graph.relation < 2), pairs),
        "one link": (only((graph.relation < 2) | (np.arange(len(graph.source)) == 90)), pairs),
        "no edges": (only(graph.relation < 0), pairs),
        "no entities": (replace(only(graph.relation < 0), entities=0), pairs),
        "no questions": (graph, nothing),
        "two nodes": (pair, QuestionPairs(pairs.questions[:1], np.zeros(1, np.int32))),
    }


def fit_a_line(world):
    """Train data-parallel on batches of two, so that a third rank has nothing to do."""
    torch.manual_seed(world.rank)
    model = torch.nn.Linear(3, 1).to(world.device)
    stage = TrainingStage("line", 8, one_cycle(0.1), 0, "points", weight_decay=0.1, max_norm=0.5)

    def share(step):
        points = stage.random(step).standard_normal((2, 3), np.float32)[world.rank :: world.size]
        errors = [(model(x) - x.sum()).square().sum() for x in world.tensor(points)]
        return sum(errors, torch.zeros((), device=world.device))

    return optimise(stage, model.named_parameters(), share, world)


def everything(world, graph, pairs, folder):
    """Do all that is compared across numbers of ranks in one launch, as launches are slow."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("dump", "dumps", "Pickler"):
            patch.setattr(pickle, name, None)
        patch.setattr(torch.distributed.distributed_c10d, "_pickler", None)
        patch.setattr(world, "progress", lambda *_: None)
        fit = fit_wiki(graph, pairs, SETTINGS, world, folder)
    short = replace(SETTINGS, steps=2)
    awkward = {name: fit_wiki(*case, short, world) for name, case in awkward_graphs().items()}
    return Outcome(fit, gradients(world, graph, pairs), awkward, fit_a_line(world))


def fit(world, graph, pairs, folder, stop_at=None):
    """Fit, saving at each step, and perhaps stop short."""
    shown = world.progress

    def progress(stage, done, total):
        shown(stage, done, total)
        if (stage, done) == stop_at and world.rank == 0:
            raise WikimemError("Stopped short.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(loop, "SAVE_SHARE", np.inf)
        patch.setattr(world, "progress", progress)
        return fit_wiki(graph, pairs, SETTINGS, world, folder)


def exchange(world, source, target, owner, states, weights):
    """Give the ghosts that each rank fetched, and the gradient of their weighted sum."""
    own = np.flatnonzero(owner == world.rank)
    border = boundary(source, target, owner, world.rank, world.size)
    fetch = Exchange(border, own, states.shape[1], world)
    h = world.tensor(states[own]).requires_grad_()
    buffers = fetch.sent.data_ptr(), fetch.received.data_ptr()
    ghosts, doubled = fetch(h), fetch(2 * h)
    ((ghosts + doubled) * world.tensor(weights[world.rank, border.ghosts])).sum().backward()
    seen = np.zeros_like(weights)
    seen[world.rank, border.ghosts] = ghosts.detach().cpu().numpy()
    return (
        world.add_up(world.tensor(seen)).cpu().numpy(),
        world.collect(h.grad.__getitem__, own, states.shape),
        fetch.bytes_sent,
        buffers == (fetch.sent.data_ptr(), fetch.received.data_ptr()),
    )


def look_around(world, large):
    log.warning("100%% from rank %d", world.rank)
    world.progress("looking", world.rank, world.size)
    print("stray output")
    arrays = np.arange(6, dtype=np.int16).reshape(2, 3).T, np.array([True, False]), np.zeros((0, 4))
    shared = [world.share(array if world.rank == 0 else None) for array in arrays]
    same = all(
        (got.dtype, got.shape) == (sent.dtype, sent.shape) and (got == sent).all()
        for got, sent in zip(shared, arrays, strict=True)
    )
    return world.each(same, isinstance(large.base, np.memmap), int(large.sum())).tolist()


def refuse(world):
    if world.rank == 1:
        raise WikimemError("Rank 1 will not.")
    world.each(0)


def swap_collectives(world):
    weight = torch.ones(1, requires_grad=True)

    def share(step):
        for label in ("a", "b") if world.rank else ("b", "a"):
            world.add_up(torch.ones(1), label)
        return weight.sum()

    optimise(TrainingStage("swap", 1, one_cycle(0.1), 0, ""), [("weight", weight)], share, world)


ENDLESS = TrainingStage("endless", 10**6, one_cycle(0.1), 0, "")


def endless(world, folder):
    """Save at every step until stopped. Each rank leaves its process id in the folder."""
    Path(folder, f"{os.getpid()}.pid").touch()
    loop.SAVE_SECONDS, loop.SAVE_SHARE = 0, np.inf
    weight = torch.ones(50_000, requires_grad=True)

    def share(step):
        time.sleep(0.02)
        return weight.square().sum()

    optimise(ENDLESS, [("weight", weight)], share, world, Path(folder))
