import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import rank_jobs
import torch
from support import ROOT

from wikimem.errors import WikimemError
from wikimem.train.job import WorldOptions, has_states, read_state
from wikimem.train.launch import check_options, launch

pytestmark = pytest.mark.slow

TWO = WorldOptions(workers=2)
ENDLESS = """
import sys, rank_jobs
from wikimem.errors import WikimemError
from wikimem.train.job import WorldOptions
from wikimem.train.launch import launch
try:
    launch(rank_jobs.endless, WorldOptions(workers=2), sys.argv[1])
except WikimemError as error:
    sys.exit(str(error))
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_ranks_map_large_arrays_and_rank_0_alone_reports(caplog, capfd, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('a file in the vault was run')")
    monkeypatch.chdir(tmp_path)
    shown = []
    found = launch(rank_jobs.look_around, TWO, np.ones(10**5), progress=lambda *a: shown.append(a))
    assert found == [[True, True, 10**5]] * 2
    assert shown == [("looking", 0, 2)]
    assert caplog.messages == ["100% from rank 0"]
    assert capfd.readouterr().out == ""


def test_one_ranks_refusal_is_the_callers_error_and_stops_the_rest(capfd):
    before = psutil.Process().children()
    with pytest.raises(WikimemError, match=r"^Rank 1 will not\.$"):
        launch(rank_jobs.refuse, TWO)
    assert psutil.Process().children() == before
    assert capfd.readouterr().err == ""


def test_collectives_in_different_orders_are_caught():
    with pytest.raises(RuntimeError, match="different orders"):
        launch(rank_jobs.swap_collectives, TWO)


def test_more_gpus_than_there_are_is_refused_with_their_number_and_another_way():
    present = torch.cuda.device_count()
    with pytest.raises(WikimemError, match=rf"(?s)this machine has {present}.*--workers"):
        launch(rank_jobs.refuse, WorldOptions(gpus=present + 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (WorldOptions(workers=2, gpus=2), "not both"),
        (WorldOptions(workers=0), "1 or more"),
        (WorldOptions(gpus=-1), "1 or more"),
        (WorldOptions(workers=100_000), "or fewer"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(WikimemError, match=message):
        check_options(options)


def wait_for(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Run:
    def __init__(self, folder):
        self.folder = folder
        (folder / "tmp").mkdir()
        self.parent = subprocess.Popen(
            [sys.executable, "-c", ENDLESS, folder],
            env={**os.environ, "PYTHONPATH": str(ROOT / "tests"), "TMPDIR": f"{folder}/tmp"},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A shell starts background jobs, as this suite may be, with Ctrl-C ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def ranks(self):
        return [psutil.Process(int(path.stem)) for path in self.folder.glob("*.pid")]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Three jobs at once, each to be stopped in its own way."""
    started = {how: Run(tmp_path_factory.mktemp(how)) for how in ("rank", "interrupt", "parent")}
    try:
        wait_for(lambda: all(has_states(run.folder) for run in started.values()), 180)
        yield started
    finally:
        for run in started.values():
            with run.parent:
                run.parent.kill()


def test_jobs_on_one_machine_run_side_by_side_and_listen_on_loopback_only(runs):
    for run in runs.values():
        processes = [psutil.Process(run.parent.pid), *run.ranks()]
        sockets = [socket for process in processes for socket in process.net_connections()]
        assert sockets
        assert {socket.laddr.ip for socket in sockets} <= {"127.0.0.1", "::1"}


@pytest.mark.parametrize("how", ["rank", "interrupt", "parent"])
def test_a_death_or_ctrl_c_stops_all_and_leaves_a_whole_state(runs, how):
    run = runs[how]
    ranks = run.ranks()
    assert len(ranks) == 2
    if how == "rank":
        ranks[0].kill()
    else:
        os.killpg(run.parent.pid, signal.SIGINT if how == "interrupt" else signal.SIGKILL)
    _, said = run.parent.communicate(timeout=20)
    wait_for(lambda: not any(map(alive, ranks)), 10)

    assert run.parent.returncode == {"rank": 1, "interrupt": 130, "parent": -9}[how]
    assert "killed by signal 9" in said if how == "rank" else said == ""
    assert "Traceback" not in said
    assert not list(run.folder.glob("tmp/wikimem-*"))
    shapes = {f"{kind}/weight": (50_000,) for kind in ("weight", "mean", "square")}
    assert len(read_state(run.folder, rank_jobs.ENDLESS, shapes).losses)
