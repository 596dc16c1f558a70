"""Real kills, full disks and mounts, for the tests and for benchmarks/kills.py."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest

from wikimem import Wiki
from wikimem.errors import WikimemError

RUNS = ("first", "update", "rebuild")
PATIENCE = 300
METHODS = ("wfm", "hybrid")

# Victims are forked with their imports done, which is most of the time that a small run takes.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["wikimem.wiki", "wikimem.index.indexer", "wikimem.encoder.local"])


def index(folder, rebuild):
    Wiki(folder).index(rebuild=rebuild)


def wait_until(condition, pause=0.02):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)


@contextmanager
def mounted(folder, *options):
    """Mount on a folder for a while, and say whether this user may."""
    mount = ["mount", *map(str, options), folder]
    done = sys.platform == "linux" and not subprocess.run(mount, capture_output=True).returncode
    try:
        yield done
    finally:
        if done:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder, spare=0):
    """Take all but `spare` bytes of the small disk that holds a folder, and give the file."""
    with suppress(OSError), (ballast := folder / "ballast").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
    os.truncate(ballast, max(ballast.stat().st_size - spare, 0))
    return ballast


@dataclass(frozen=True)
class Outcome:
    stopped: bool
    """Whether the run was cut short."""
    answered: str
    """Which index answered straight afterwards: "old", "new" or "none"."""
    embedded: int
    """By the next run."""


class Trials:
    """An indexed vault whose notes have changed since. Each trial cuts one `index` of it short.

    A trial fails unless a whole index answers afterwards and the next run equals a fresh one.
    """

    def __init__(self, history, changes, view, fresh_view):
        self.folder, self._view = history.folder, lambda wiki: view(wiki, METHODS)
        self.home, self._saved = self.folder / ".wikimem", self.folder.parent / "saved"
        self._wiki = Wiki(self.folder)
        self._wiki.index()
        self._old = self._view(self._wiki)
        self._wiki.close()
        shutil.copytree(self.home / "cache", self._saved)
        for _ in range(changes):
            history.change()
        fresh = fresh_view(self.folder)
        self._new = {key: fresh[key] for key in self._old}
        assert self._new != self._old

    def measure(self, run):
        """Give the seconds for which an undisturbed run lasts once it holds the write lock."""
        with self._started(run) as process:
            began = time.monotonic()
            process.join()
            assert process.exitcode == 0
            return time.monotonic() - began

    def kill(self, run, when):
        """Kill a run after `when` seconds of holding the lock, or once `when()` is true."""
        with self._started(run) as process:
            if callable(when):
                wait_until(lambda: when() or not process.is_alive(), 0.001)
            else:
                process.join(when)
        assert process.exitcode in (0, -signal.SIGKILL)
        return self._outcome(run, process.exitcode != 0)

    def fill_disk(self, run, spare):
        """Run with only `spare` bytes free. `.wikimem/cache` has to be a small disk of its own."""
        self._reset(run)
        ballast, stopped = fill(self.home / "cache", spare), False
        try:
            self._wiki.index(rebuild=run == "rebuild")
        except WikimemError as error:
            stopped = str(error)
        assert not stopped or "free space" in stopped, stopped
        fill(self.home / "cache")
        return self._outcome(run, bool(stopped), ballast.unlink)

    def limit_files(self, run, size):
        """Run where no file may grow past `size`, which needs no right to mount."""
        import resource

        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        self._reset(run)
        command = [sys.executable, "-m", "wikimem", "index", self.folder]
        command += ["--rebuild"] * (run == "rebuild")
        done = subprocess.run(command, preexec_fn=limit, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        assert not done.returncode or "free space" in done.stderr, done.stderr
        return self._outcome(run, bool(done.returncode))

    def _reset(self, run):
        self._wiki.close()
        shutil.rmtree(self.home / "cache", ignore_errors=True)  # A mount point is only emptied.
        if run != "first":
            without_lock = shutil.ignore_patterns("write.lock")
            shutil.copytree(
                self._saved, self.home / "cache", ignore=without_lock, dirs_exist_ok=True
            )

    @contextmanager
    def _started(self, run):
        self._reset(run)
        process = PROCESSES.Process(target=index, args=(self.folder, run == "rebuild"))
        process.start()
        try:
            wait_until((self.home / "cache/write.lock").exists, 0.001)
            yield process
        finally:
            process.kill()
            process.join()

    def _outcome(self, run, stopped, mend=lambda: None):
        if run == "first" and not (self.home / "cache/current").exists():
            answered = "none"
        else:
            seen = self._view(self._wiki)
            assert seen in (self._old, self._new), "a half-updated index answered"
            answered = "old" if seen == self._old else "new"
        assert stopped or answered == "new"
        mend()
        report = self._wiki.index()
        assert self._view(self._wiki) == self._new
        assert self._wiki.status().stale == 0
        assert len(list(self.home.glob("cache/index-*"))) == 1
        self._wiki.close()
        return Outcome(stopped, answered, report.embedded)


@contextmanager
def read_only(folder):
    with mounted(folder, "--bind", "-o", "ro", folder) as bound:
        if not bound and os.geteuid() == 0:
            pytest.skip("root can write anywhere, and cannot mount here")
        paths = [] if bound else [folder, *folder.rglob("*")]
        for path in paths:
            path.chmod(0o555)
        try:
            yield
        finally:
            for path in paths:
                path.chmod(0o755)
