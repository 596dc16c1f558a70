"""Two hosts under torchrun. They are network namespaces, so this needs root and `ip`."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
import rank_jobs
from generated_graph import generated
from rank_jobs import one_thread  # noqa: F401
from support import ROOT

from wikimem.errors import WikimemError
from wikimem.train.distributed import World
from wikimem.train.job import WorldOptions, has_states
from wikimem.train.launch import check_options

pytestmark = pytest.mark.slow

ADDRESSES = ("192.0.2.1", "192.0.2.2")
SETTINGS = {
    "PYTHONPATH": str(ROOT / "tests"),
    "GLOO_SOCKET_IFNAME": "wire",
    "OMP_NUM_THREADS": "1",
}
PROGRAM = """
import json, pathlib, sys
import generated_graph, rank_jobs
from wikimem.train.job import WorldOptions
from wikimem.train.launch import launch
graph, pairs, _ = generated_graph.generated()
fit = launch(rank_jobs.fit, WorldOptions(workers=1), graph, pairs, pathlib.Path(sys.argv[1]))
if fit:
    print(json.dumps([len(fit.ranks), fit.losses]))
"""


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """Give two namespaces that are joined to each other and to nothing else."""
    names = [f"wikimem-test-{os.getpid()}-{host}" for host in range(2)]
    with ExitStack() as made:
        try:
            for name in names:
                ip("netns", "add", name)
                made.callback(ip, "netns", "delete", name)
            peer = ("peer", "name", "wire", "netns", names[1])
            ip("-n", names[0], "link", "add", "name", "wire", "type", "veth", *peer)
        except (OSError, subprocess.CalledProcessError):
            pytest.skip("cannot make network namespaces")
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "wire")
            ip("-n", name, "link", "set", "wire", "up")
            ip("-n", name, "link", "set", "lo", "up")
        yield names


def torchrun(name, host, *program):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    place = [f"--node-rank={host}", f"--master-addr={ADDRESSES[0]}", "--master-port=29500"]
    return subprocess.Popen(
        [shutil.which("ip"), "netns", "exec", name, *launcher, *place, "--no-python", *program],
        env=os.environ | SETTINGS,
        stdout=subprocess.PIPE,
        text=True,
    )


@pytest.mark.usefixtures("one_thread")
def test_two_hosts_train_as_one_process_and_only_the_first_prints_and_writes(hosts, tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    with ExitStack() as running:
        agents = []
        for host, name in enumerate(hosts):
            agent = torchrun(name, host, sys.executable, "-c", PROGRAM, folders[host])
            agents.append(running.enter_context(agent))
            running.callback(agent.terminate)
        printed = [agent.communicate(timeout=180)[0] for agent in agents]
    assert [agent.returncode for agent in agents] == [0, 0]
    ranks, losses = json.loads(printed[0])
    assert (ranks, printed[1]) == (2, "")
    assert [has_states(folder) for folder in folders] == [True, False]
    expected = rank_jobs.fit(World(), *generated()[:2], None)
    np.testing.assert_allclose(losses, expected.losses, rtol=2e-5)


def test_a_number_of_workers_that_torchrun_did_not_start_is_refused(monkeypatch):
    started = {"RANK": "0", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2"}
    for name, value in {**started, "MASTER_ADDR": "localhost", "MASTER_PORT": "0"}.items():
        monkeypatch.setenv(name, value)
    check_options(WorldOptions(workers=2))
    with pytest.raises(WikimemError, match="torchrun started 2 processes here, not 3"):
        check_options(WorldOptions(workers=3))
