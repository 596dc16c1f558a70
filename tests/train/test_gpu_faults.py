"""What a GPU's faults say. They are injected, so no GPU is needed."""

import pytest
import torch

from wikimem import WikimemError
from wikimem.train import distributed, launch
from wikimem.train.job import WorldOptions


def raising(error):
    def call(*args, **options):
        raise error

    return call


def test_a_gpu_with_an_old_driver_is_refused_with_the_cause(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "init", raising(RuntimeError("The driver is too old")))
    with pytest.raises(WikimemError, match="driver is too old"):
        launch.launch(print, WorldOptions(gpus=1))


def test_running_out_of_memory_says_what_to_change():
    with pytest.raises(WikimemError, match=r"out of memory.*--gpus"):
        launch.launch(raising(torch.OutOfMemoryError()), WorldOptions(workers=1))


def test_nccls_cause_is_shown_and_the_users_interface_wins(monkeypatch):
    error = RuntimeError("NCCL error in: x.cpp\nncclSystemError\nLast error:\nNo route to host")
    monkeypatch.setattr(distributed.dist, "init_process_group", raising(error))
    with (
        pytest.raises(WikimemError, match="No route to host"),
        distributed.joined(0, 2, None, print),
    ):
        pass
    monkeypatch.setenv("NCCL_SOCKET_IFNAME", "ib0")
    assert launch._environment(2)["NCCL_SOCKET_IFNAME"] == "ib0"
