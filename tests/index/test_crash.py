"""A kill or a full disk leaves the old index answering. benchmarks/kills.py does this at length."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest
from history import History, fresh_view, view
from mishaps import RUNS, Trials, fill, mounted
from support import write_vault

from wikimem import Wiki

pytestmark = pytest.mark.slow

SMALL_DISK = "-t", "tmpfs", "-o", "size=8m", "tmpfs"


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    history = History(tmp_path_factory.mktemp("trials") / "vault", 0, pages=30)
    return Trials(history, 25, view, fresh_view)


@pytest.mark.parametrize("run", ["first", "update"])
def test_a_kill_at_a_random_point_leaves_a_whole_index(trials, run):
    seconds, chance = trials.measure(run), random.Random(run)
    delays = [0.01, *(chance.uniform(third / 3, (third + 1) / 3) for third in (1, 2))]
    outcomes = [trials.kill(run, delay * seconds) for delay in delays]
    assert outcomes[0].answered == ("none" if run == "first" else "old")


def test_a_killed_first_index_resumes(trials):
    def saved_some():
        uri = f"{trials.home.as_uri()}/cache/pending.sqlite?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True, timeout=0)) as db:
            return db.execute("SELECT count(*) FROM sketches").fetchone()[0]

    everything = trials.kill("first", 0).embedded
    outcome = trials.kill("first", saved_some)
    assert outcome.stopped
    assert outcome.embedded <= everything - 32


@pytest.mark.parametrize("run", RUNS)
def test_a_full_disk_leaves_a_whole_index(trials, run):
    with mounted(trials.home / "cache", *SMALL_DISK) as small:
        if not small:
            pytest.skip("this user cannot mount; the test of the file size limit stands in")
        outcomes = [trials.fill_disk(run, spare << 10) for spare in (0, 150, 4000)]
    assert [outcome.stopped for outcome in outcomes] == [True, True, False]


def test_a_limit_on_file_size_leaves_the_old_index(trials):
    outcome = trials.limit_files("update", 100_000)
    assert (outcome.stopped, outcome.answered) == (True, "old")


def test_ask_on_a_full_disk_reads_an_update_that_is_still_in_the_log(tmp_path, caplog):
    (disk := tmp_path / "disk").mkdir()
    with mounted(disk, *SMALL_DISK) as small, Wiki(write_vault(tmp_path / "v", {})) as wiki:
        if not small:
            pytest.skip("this user cannot mount")
        write_vault(wiki.root, {"a.md": "A heron."})
        wiki.index()
        [database] = wiki.root.glob(".wikimem/cache/*/index.sqlite")
        with closing(sqlite3.connect(database)) as reader:
            reader.executescript("BEGIN; SELECT * FROM meta")
            write_vault(wiki.root, {"b.md": "An otter."})
            wiki.index()
            shutil.copytree(wiki.root, disk / "v", ignore=shutil.ignore_patterns("*-shm"))
        write_vault(disk / "v", {"c.md": "A second otter."})
        fill(disk)
        with Wiki(disk / "v") as full:
            assert [r.path for r in full.ask("otter", method="bm25").results] == ["b.md"]
        assert "not in the index yet" in caplog.text
        assert "free space" in caplog.text
