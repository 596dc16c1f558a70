"""The memory model: its conversion, and getting it."""

import os
import threading

import numpy as np
import pytest
from safetensors.numpy import load_file

from wikimem import WikimemError
from wikimem.encoder import tuned
from wikimem.encoder.deberta import DELTAS, pair_ids
from wikimem.encoder.tuned_loader import ModelLoader
from wikimem.progress import silent

PAIRS = [("I live in Berlin.", "I moved to Porto."), ("端口是 80", "word " * 110)]


@pytest.mark.slow
def test_the_int8_graph_agrees_with_the_model_that_was_tuned():
    import torch

    from pretraining.deberta import Deberta
    from pretraining.extractor import __main__ as extractor
    from pretraining.router import __main__ as router

    served = tuned.load_tuned()
    for job, trainer in ("router", router), ("extractor", extractor):
        delta = {k: torch.tensor(v).float() for k, v in load_file(DELTAS[job]).items()}
        model = Deberta(trainer.TUNED, len(delta["head.bias"])).eval()
        model.load_state_dict(
            {
                k if k.startswith("head") else f"deltas.{k.replace('.', '/')}": v
                for k, v in delta.items()
            }
        )
        for pair in PAIRS:
            ids = [served.split(text)[0] for text in pair]
            batch = [router.Example(pair_ids(*ids), None)]
            exact = (
                router.logits(model, batch)
                if job == "router"
                else model.head(model.states(batch))[0]
            )
            assert np.abs(served.run(job, *ids) - exact.detach().numpy()).mean() < 0.4


def test_a_folder_with_other_weights_is_refused(tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(os.urandom(100))
    monkeypatch.setenv("WIKIMEM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WIKIMEM_MEMORY_MODEL", str(tmp_path))
    with pytest.raises(WikimemError, match="is not that of"):
        tuned.load_tuned()


def test_a_server_goes_on_without_a_model_that_is_slow_to_come(monkeypatch, caplog):
    model, arrived = tuned.load_tuned(), threading.Event()
    monkeypatch.setattr(tuned, "load_tuned", lambda _: arrived.wait() and model)
    loader = ModelLoader(silent)
    loader.patience = 0.01
    assert loader.get() is None
    assert "still being fetched" in caplog.text
    arrived.set()
    loader.patience = None
    assert loader.get() is model
