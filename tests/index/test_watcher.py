"""The watcher, on the real file system: in a thread, or as a process where that is the point."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from history import fresh_view, whole_view
from mishaps import wait_until
from support import COMMAND, PATIENCE, write_vault

from wikimem import Wiki
from wikimem.index import watcher

pytestmark = pytest.mark.slow

NOTES = {"pump.md": "# Heron pump\n\nBy [[mira]].", "people/mira.md": "# Mira Holt\n\nFrom Kelso."}
NEVER = 10 * PATIENCE


@pytest.fixture(autouse=True)
def _events_alone(monkeypatch):
    """A sweep would cover up for an event that was missed."""
    monkeypatch.setattr(watcher, "SWEEP", NEVER)
    monkeypatch.setattr(watcher, "RETRY", 0.1)


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as wiki:
        yield wiki


@contextmanager
def watching(folder, **options):
    reports, stop = [], threading.Event()
    watch = Wiki(folder, **options).watch
    thread = threading.Thread(target=watch, args=[reports.append], kwargs={"stop": stop})
    thread.start()
    try:
        wait_until(lambda: reports)
        yield reports
    finally:
        stop.set()
        thread.join()


@contextmanager
def watch_process(folder, *wrapper):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*wrapper, *COMMAND, "watch", folder], **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def finds(wiki, word, *paths):
    def answer():
        return tuple(r.path for r in wiki.ask(word, method="bm25", refresh=False).results)

    wait_until(lambda: answer() == paths)


def test_a_save_by_rename_is_one_change(wiki):
    with watching(wiki.root) as reports:
        write_vault(wiki.root, {"pump.md.tmp": "# Heron pump\n\nIt leaks."})
        (wiki.root / "pump.md.tmp").replace(wiki.root / "pump.md")
        finds(wiki, "leaks", "pump.md")
    assert [(r.added, r.changed, r.removed, r.embedded) for r in reports[1:]] == [(0, 1, 0, 1)]


def test_a_burst_of_500_files_settles_into_a_few_updates(wiki):
    with watching(wiki.root) as reports:
        write_vault(wiki.root, {f"log/{n % 20}/{n}.md": "# Day\n\nDry." for n in range(500)})
        wait_until(lambda: reports[-1].pages == 502)
    assert len(reports) < 20
    assert wiki.status().stale == 0


def test_folders_move_within_out_of_and_into_the_vault(wiki, tmp_path):
    with watching(wiki.root) as reports:
        (wiki.root / "people").rename(wiki.root / "folk")
        finds(wiki, "Kelso", "folk/mira.md")
        (wiki.root / "folk").rename(tmp_path / "away")
        finds(wiki, "Kelso")
        (tmp_path / "away").rename(wiki.root / "back")
        finds(wiki, "Kelso", "back/mira.md")
        assert sum(report.embedded for report in reports[1:]) == 0
        write_vault(wiki.root, {"back/mira.md": "From Perth."})
        finds(wiki, "Perth", "back/mira.md")
        (wiki.root / "back").rename(wiki.root / ".trash")
        finds(wiki, "Perth")
    assert whole_view(wiki) == fresh_view(wiki.root)


def test_a_change_to_an_ignore_file_is_followed(wiki):
    with watching(wiki.root):
        write_vault(wiki.root, {".wikimemignore": "people/"})
        finds(wiki, "Kelso")
        (wiki.root / ".wikimemignore").unlink()
        finds(wiki, "Kelso", "people/mira.md")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode_is_skipped(wiki, caplog):
    with watching(wiki.root) as reports:
        write_vault(wiki.root, {os.fsdecode(b"\xff.md"): "Sleek."})
        wait_until(lambda: reports[-1].skipped)
    assert caplog.text == ""


def test_an_error_is_told_once_and_the_update_is_tried_again(wiki, caplog):
    faults = []

    def stumble(*_):
        if faults:
            raise faults.pop()

    with watching(wiki.root, progress=stumble):
        faults += [RuntimeError("out of luck")] * 3
        write_vault(wiki.root, {"otter.md": "Sleek."})
        finds(wiki, "sleek", "otter.md")
    assert caplog.text.count("out of luck") == 1


def test_changes_that_give_no_event_are_found_by_polling(wiki, tmp_path, caplog, monkeypatch):
    # Like another machine on a network mount, a write through a hard link tells no folder here.
    (outside := tmp_path / "elsewhere").hardlink_to(wiki.root / "pump.md")
    monkeypatch.setattr(watcher, "SWEEP", 0.2)
    with watching(wiki.root):
        for word in ("leaks", "rattles", "seized"):
            outside.write_text(word)
            finds(wiki, word, "pump.md")
    assert caplog.text.count("no file event") == 1


def test_a_cache_deleted_under_the_watcher_is_rebuilt(wiki, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "SWEEP", 0.2)
    with watching(wiki.root):
        (wiki.root / ".wikimem").rename(tmp_path / "bin")
        wait_until((wiki.root / ".wikimem/cache/current").exists)
    finds(wiki, "Kelso", "people/mira.md")


def test_at_the_inotify_limit_it_says_so_and_polls(wiki):
    # The limit is lowered in a namespace of the watcher's own.
    lower = 'echo 1 > /proc/sys/user/max_inotify_watches && exec "$@"'
    limited = "unshare", "--user", "--map-root-user", "sh", "-c", lower, "sh"
    if not shutil.which("unshare") or subprocess.run([*limited, "true"]).returncode:
        pytest.skip("no user namespaces here")
    with watch_process(wiki.root, *limited) as process:
        assert "inotify watch limit reached). Polling instead." in process.stderr.readline()
        assert "2 added" in process.stdout.readline()
        write_vault(wiki.root, {"people/ivo.md": "From Perth."})
        finds(wiki, "Perth", "people/ivo.md")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_it_prints_a_line_an_update_and_stops_cleanly(wiki, sent):
    with watch_process(wiki.root) as process:
        assert "2 added" in process.stdout.readline()
        (wiki.root / "pump.md").unlink()
        assert "1 removed" in process.stdout.readline()
        process.send_signal(sent)
        out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (0, "")
    assert "Traceback" not in err
    assert wiki.status().stale == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_holds_no_replaced_index_open(wiki):
    def held(pid):
        names = Path(f"/proc/{pid}/maps").read_text().splitlines()
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                names.append(str(descriptor.readlink()))
        return [name for name in names if "/.wikimem/cache/index-" in name]

    with watch_process(wiki.root) as process:
        assert "2 added" in process.stdout.readline()
        wiki.index(rebuild=True)
        write_vault(wiki.root, {"otter.md": "Sleek."})
        assert "1 added" in process.stdout.readline()
        wait_until(lambda: not held(process.pid))
    finds(wiki, "sleek", "otter.md")
