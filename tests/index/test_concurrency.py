"""Writers take turns. Readers never fail, wait or see half of an update."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from filelock import FileLock
from history import fresh_view, whole_view
from support import COMMAND, PATIENCE, write_vault

from wikimem import Wiki

pytestmark = pytest.mark.slow

PAGES, EDITIONS = 4, 12

# An edition of a writer's notes reaches the disk while it holds the lock, so between any two
# updates. An answer that mixed two editions could only come from half of an update.
WRITER = f"""
import sys
from pathlib import Path
from filelock import FileLock
from wikimem import Wiki

root, name = Path(sys.argv[1]), sys.argv[2]
with Wiki(root) as wiki:
    for edition in range(1, {EDITIONS} + 1):
        with FileLock(root / ".wikimem/cache/write.lock"):
            for page in range({PAGES}):
                (root / f"{{name}}{{page}}.md").write_text(f"Heron edition {{edition}}")
        wiki.index(rebuild=edition % 4 == 3)
"""


def test_readers_beside_two_writers_see_only_whole_updates(tmp_path):
    first = {f"{name}{page}.md": "Heron edition 0" for name in "ab" for page in range(PAGES)}
    wiki = Wiki(write_vault(tmp_path, first))
    wiki.index()
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name]) for name in "ab"]

    def read(refresh):
        seen = []
        with Wiki(tmp_path) as reader:
            while any(writer.poll() is None for writer in writers):
                if not refresh:
                    reader.close()  # Opens the files anew, as each command does.
                results = reader.ask("heron", k=20, refresh=refresh).results
                editions = {(r.path[0], int(r.passages[0].text.split()[-1])) for r in results}
                assert (len(results), len(editions)) == (2 * PAGES, 2)
                seen.append(sum(edition for _, edition in editions))
        return seen

    try:
        with ThreadPoolExecutor() as pool:
            histories = list(pool.map(read, [False, True]))
    finally:
        codes = [writer.wait(PATIENCE) for writer in writers]
    assert codes == [0, 0]
    for seen in histories:
        assert seen == sorted(seen)
        assert len(set(seen)) > 2
    assert whole_view(wiki) == fresh_view(tmp_path)


def test_ask_does_not_wait_for_a_writer_but_index_does(tmp_path, caplog):
    wiki = Wiki(write_vault(tmp_path, {"a.md": "A heron.", "b.md": "A heron too."}))
    wiki.index()
    (tmp_path / "b.md").unlink()
    write_vault(tmp_path, {"c.md": "A third heron."})
    with FileLock(tmp_path / ".wikimem/cache/write.lock"):
        assert [result.path for result in wiki.ask("heron").results] == ["a.md"]
        assert "2 changed notes are not in the index yet. Another wikimem process" in caplog.text
        waiter = subprocess.Popen([*COMMAND, "index", tmp_path], stderr=subprocess.PIPE, text=True)
        assert "Waiting for another wikimem process" in waiter.stderr.readline()
        assert wiki.status().stale == 2
    waiter.communicate(timeout=PATIENCE)
    assert (waiter.returncode, wiki.status().stale) == (0, 0)


def test_a_reader_in_the_middle_of_an_update_sees_the_old_index(tmp_path):
    reader, seen = Wiki(write_vault(tmp_path, {"a.md": "A heron."})), []
    reader.index()
    write_vault(tmp_path, {"a.md": "An otter.", "b.md": "A heron."})

    def ask(stage, done, total):
        seen.append([result.path for result in reader.ask("heron", method="bm25").results])

    Wiki(tmp_path, progress=ask).index()
    ask("", 0, 0)
    *during, after = seen
    assert len(during) > 2
    assert (during, after) == ([["a.md"]] * len(during), ["b.md"])


def test_threads_share_one_wiki(tmp_path):
    wiki = Wiki(write_vault(tmp_path, {"a.md": "A heron."}))
    wiki.index()

    def add(number):
        write_vault(tmp_path, {f"{number}.md": f"Otter{number}."})
        wiki.index()
        return wiki.ask(f"otter{number}", method="bm25").results[0].path

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add, range(8))) == [f"{number}.md" for number in range(8)]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not list a process's mappings")
def test_closing_unmaps_the_index_without_the_garbage_collector(tmp_path):
    wiki = Wiki(write_vault(tmp_path, {"a.md": "A heron, as in [[b]].", "b.md": "An otter."}))
    wiki.index()
    gc.disable()
    try:
        wiki.memory.log("We saw a heron.", speaker="user")
        wiki.ask("heron", path="a.md")
        wiki.memory.forget(wiki.memory.remember("Ana plays chess.").id)
        wiki.ask("heron")
        wiki.search("otter")
        wiki.related("a.md")
        wiki.close()
        mapped = [each.path for each in psutil.Process().memory_maps()]
    finally:
        gc.enable()
    assert [path for path in mapped if path.startswith(str(tmp_path))] == []
