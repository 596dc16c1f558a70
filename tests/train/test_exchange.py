import numpy as np
import pytest
import rank_jobs
import torch

from wikimem.train.distributed import World
from wikimem.train.job import WorldOptions
from wikimem.train.launch import launch

pytestmark = pytest.mark.slow


def test_ghosts_get_their_owners_states_and_return_their_gradients():
    # Rank 0 sends three rows and gets one. Rank 2 has no boundary.
    owner = np.array([0, 1, 0, 0, 2, 1, 2], np.int32)
    source, target = np.array([(0, 1), (2, 1), (3, 5), (3, 1), (5, 0), (4, 6)], np.int32).T
    read = np.zeros((3, 7, 1), bool)
    read[0, 5] = read[1, [0, 2, 3]] = True
    random = np.random.default_rng(0)
    states, weights = random.random((7, 2), np.float32), random.random((3, 7, 2), np.float32)

    seen, gradient, sent, same_buffers = launch(
        rank_jobs.exchange, WorldOptions(workers=3), source, target, owner, states, weights
    )
    np.testing.assert_array_equal(seen, states * read)
    np.testing.assert_allclose(gradient, 3 * (weights * read).sum(0), rtol=1e-6)
    peers, padded_rows, row_bytes, directions = 2, 3, 8, 2
    assert sent == peers * padded_rows * row_bytes * directions
    assert same_buffers


@pytest.mark.parametrize(
    ("tensor", "fault"),
    [
        (torch.ones(2, 3).T, "not contiguous"),
        (torch.ones(2, device="meta"), "device"),
        (torch.ones(2).to_sparse(), "not dense"),
        (torch.ones(2, dtype=torch.bool), "type"),
        (torch.ones(2, dtype=torch.int16), "type"),
        (torch.ones(0), "empty"),
    ],
)
def test_what_is_unsafe_over_nccl_is_refused_on_the_cpu_too(tensor, fault):
    with pytest.raises(AssertionError, match=fault):
        World().add_up(tensor)
