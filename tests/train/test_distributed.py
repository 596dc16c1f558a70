"""Any number of ranks trains the same model. Set WIKIMEM_TEST_RANKS=8 to try one more number."""

import os
from dataclasses import replace

import numpy as np
import pytest
import rank_jobs
import torch
from generated_graph import generated
from rank_jobs import one_thread  # noqa: F401
from safetensors.numpy import load_file, save_file

from wikimem.errors import WikimemError
from wikimem.train.distributed import World
from wikimem.train.fit_wiki_encoder import fit_wiki
from wikimem.train.job import TrainingStage, WorldOptions, clear_states, has_states, one_cycle
from wikimem.train.launch import launch
from wikimem.train.loop import BETAS, EPSILON, optimise

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("one_thread")]

GRAPH, PAIRS, _ = generated()
LAST_STATE = "propagate.resume.safetensors"
WORKERS = sorted({2, 3, int(os.environ.get("WIKIMEM_TEST_RANKS", 3))})
LAYOUTS = [pytest.param(WorldOptions(workers=n), id=f"{n} workers") for n in WORKERS] + [
    pytest.param(
        WorldOptions(gpus=n),
        id=f"{n} GPUs",
        marks=pytest.mark.skipif(torch.cuda.device_count() < n, reason=f"needs {n} GPUs"),
    )
    for n in (1, 2, 8)
]


def run(options, folder):
    return launch(rank_jobs.everything, options, GRAPH, PAIRS, folder), folder


def assert_same_fit(fit, expected):
    np.testing.assert_allclose(fit.losses, expected.losses, rtol=2e-5, atol=1e-6)
    np.testing.assert_allclose(fit.states, expected.states, atol=2e-5)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run(WorldOptions(workers=1), tmp_path_factory.mktemp("alone"))


@pytest.fixture(scope="module", params=LAYOUTS)
def together(request, tmp_path_factory):
    return run(request.param, tmp_path_factory.mktemp("together"))


def test_losses_and_states_are_those_of_one_process_with_nothing_pickled(alone, together):
    assert len(alone[0].fit.losses) == 12
    assert_same_fit(together[0].fit, alone[0].fit)


def test_gradients_are_those_of_one_process(alone, together):
    for name, expected in alone[0].gradients.items():
        scale = np.abs(expected).max()
        assert scale > 1e-5, name
        np.testing.assert_allclose(together[0].gradients[name], expected, atol=1e-4 * scale)


def test_saved_weights_and_moments_are_those_of_one_process(alone, together):
    expected, saved = load_file(alone[1] / LAST_STATE), load_file(together[1] / LAST_STATE)
    assert saved.keys() == expected.keys()
    for name, table in expected.items():
        np.testing.assert_allclose(saved[name], table, atol=1e-4, err_msg=name)


def test_each_node_has_one_owner(alone, together):
    ranks = together[0].fit.ranks
    assert sum(rank.nodes for rank in ranks) == GRAPH.nodes
    assert all((rank.ghosts > 0) == (rank.bytes_per_step > 0) == (len(ranks) > 1) for rank in ranks)


def test_ranks_with_no_boundary_no_edges_or_no_nodes_change_nothing(alone, together):
    for name, expected in alone[0].awkward.items():
        assert_same_fit(together[0].awkward[name], expected)
    assert any(rank.ghosts == 0 for rank in together[0].awkward["islands"].ranks)


def test_a_data_parallel_model_trains_as_in_one_process(alone, together):
    np.testing.assert_allclose(together[0].line, alone[0].line, rtol=1e-4)


def test_a_run_stopped_on_three_ranks_resumes_on_two_and_then_on_one(alone, tmp_path):
    starts = []

    def go(workers, stop_at):
        steps = []
        try:
            return launch(
                rank_jobs.fit,
                WorldOptions(workers=workers),
                *(GRAPH, PAIRS, tmp_path, stop_at),
                progress=lambda stage, done, total: steps.append((stage, done)),
            )
        finally:
            starts.append(steps[:2])

    for workers, stop_at in (3, ("align", 4)), (2, ("propagate", 3)):
        with pytest.raises(WikimemError, match="Stopped short"):
            go(workers, stop_at)
    assert_same_fit(go(1, None), alone[0].fit)
    assert starts[1:] == [[("align", 4), ("align", 5)], [("align", 6), ("propagate", 3)]]


@pytest.mark.parametrize(
    ("graph", "changes", "message"),
    [
        (GRAPH, {"seed": 8}, "--seed 7, not 8"),
        (GRAPH, {"steps": 9}, "6 steps"),
        (GRAPH, {"variance_loss": False}, "other notes"),
        (replace(GRAPH, target=GRAPH.target[::-1]), {}, "other notes"),
        (replace(GRAPH, vectors=-GRAPH.vectors), {}, "other notes"),
    ],
)
def test_the_state_of_another_run_is_refused(alone, graph, changes, message):
    with pytest.raises(WikimemError, match=message):
        fit_wiki(graph, PAIRS, replace(rank_jobs.SETTINGS, **changes), World(), alone[1])


def test_a_damaged_state_or_a_newer_one_is_refused_until_cleared(alone, tmp_path):
    path = tmp_path / LAST_STATE
    path.write_bytes((alone[1] / LAST_STATE).read_bytes()[:-9])
    with pytest.raises(WikimemError, match="damaged"):
        fit_wiki(GRAPH, PAIRS, rank_jobs.SETTINGS, World(), tmp_path)
    save_file({"losses": np.zeros(1)}, path, {"format": "wikimem-resume-2"})
    with pytest.raises(WikimemError, match="another version"):
        fit_wiki(GRAPH, PAIRS, rank_jobs.SETTINGS, World(), tmp_path)
    assert has_states(tmp_path)
    clear_states(tmp_path)
    assert not has_states(tmp_path)


@pytest.mark.parametrize("fault", [lambda w: w.sum() * torch.nan, lambda w: (w - w).sqrt().sum()])
def test_a_loss_or_gradient_that_is_not_finite_is_neither_applied_nor_saved(fault, tmp_path):
    weight = torch.ones(2, requires_grad=True)
    stage = TrainingStage("bad", 1, one_cycle(0.1), 0, "")
    with pytest.raises(WikimemError, match="not finite at step 1"):
        optimise(stage, [("weight", weight)], lambda step: fault(weight), World(), tmp_path)
    assert weight.tolist() == [1, 1]
    assert not has_states(tmp_path)


def test_the_loop_steps_as_torchs_adamw_with_clipping():
    stage = TrainingStage("bowl", 12, one_cycle(0.1), 0, "", weight_decay=0.2, max_norm=3)
    ours, theirs = (torch.tensor([1.0, -2.0, 0.5], requires_grad=True) for _ in range(2))
    optimise(stage, [("weight", ours)], lambda step: (ours**4).sum() / (step + 1), World())
    adamw = torch.optim.AdamW([theirs], betas=BETAS, eps=EPSILON, weight_decay=0.2)
    for step in range(12):
        adamw.zero_grad()
        adamw.param_groups[0]["lr"] = stage.rate(step, 12)
        ((theirs**4).sum() / (step + 1)).backward()
        torch.nn.utils.clip_grad_norm_([theirs], 3)
        adamw.step()
    torch.testing.assert_close(ours, theirs)
