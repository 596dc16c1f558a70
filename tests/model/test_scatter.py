import numpy as np
import pytest
import torch

from wikimem.model import attention
from wikimem.model.attention import AttentionLayer

INDEX = torch.tensor([3, 0, 3, 1, 3, 0])
SIZE = 5


def random_values():
    return torch.randn(6, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def test_sums_softmaxes_and_variances_are_those_of_each_group():
    values = random_values()
    sums = attention.scatter_sum(values, INDEX, SIZE)
    weights = attention.scatter_softmax(values, INDEX, SIZE)
    variances = attention.scatter_variance(values, INDEX, SIZE)
    for node in (0, 1, 3):
        group = values[node == INDEX]
        torch.testing.assert_close(sums[node], group.sum(0))
        torch.testing.assert_close(weights[node == INDEX], group.softmax(0))
        np.testing.assert_allclose(variances[node], group.numpy().var(0), atol=1e-12)
    assert not sums[[2, 4]].any()
    assert not variances[[2, 4]].any()


def test_softmax_survives_logits_far_from_zero():
    values = torch.tensor([[1000.0], [1000.0], [-1000.0], [-1000.0]])
    weights = attention.scatter_softmax(values, torch.tensor([0, 0, 1, 1]), 2)
    assert weights.flatten().tolist() == [0.5] * 4


@pytest.mark.parametrize("name", ["scatter_sum", "scatter_softmax", "scatter_variance"])
def test_gradients_match_finite_differences(name):
    values = random_values().requires_grad_()
    assert torch.autograd.gradcheck(lambda v: getattr(attention, name)(v, INDEX, SIZE), values)


@pytest.mark.parametrize("edges", [0, 400])
def test_torch_scatter_gives_the_same_values_and_gradients(monkeypatch, edges):
    torch_scatter = pytest.importorskip("torch_scatter")
    assert attention.torch_scatter is torch_scatter
    torch.manual_seed(0)
    layer = AttentionLayer(8, heads=2)
    h, e_r = torch.randn(50, 8, requires_grad=True), torch.randn(edges, 8, requires_grad=True)
    source, target = torch.randint(45, (2, edges))

    def run():
        states, pi = layer(h, source, target, e_r)
        variances = attention.scatter_variance(pi, target, 50)
        loss = states.square().sum() + variances.sum()
        return states, variances, *torch.autograd.grad(loss, [h, e_r, *layer.parameters()])

    with_it = run()
    logits = torch.randn(edges, 2)
    theirs = torch_scatter.scatter_softmax(logits, target, dim=0, dim_size=50)
    monkeypatch.setattr(attention, "torch_scatter", None)
    torch.testing.assert_close(with_it, run())
    torch.testing.assert_close(attention.scatter_softmax(logits, target, 50), theirs)
