"""What `ask` takes in by itself, and what a change of encoder, language, dialect or place does."""

import errno
import logging
import os
import shutil

import pytest
from history import fresh_view, whole_view
from mishaps import read_only
from support import run, run_json, write_vault

from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.errors import WikimemError
from wikimem.index import update
from wikimem.vault import markdown

NOTES = {
    "pump.md": "# Heron pump\n\nIt was designed by [[mira]] and it lifts the water. #mill",
    "mira.md": "# Mira Holt\n\nShe was born in Kelso.",
    "mill.md": "# Tarn Mill\n\nIt grinds barley in the winter.",
}
CHINESE = {"泵.md": "# 苍鹭泵\n\n这台水泵是林小雨设计的，去年冬天在河边修好了，现在每天都在抽水。"}


@pytest.fixture
def wiki(tmp_path, caplog):
    caplog.set_level(logging.INFO, "wikimem")
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as wiki:
        wiki.index()
        yield wiki


def found(wiki, word, **options):
    return [result.path for result in wiki.ask(word, method="bm25", **options).results]


def test_ask_shows_the_disk_as_it_is_unless_told_not_to(wiki):
    write_vault(wiki.root, {"pump.md": "Moved to Kelso."})
    (wiki.root / "mira.md").unlink()
    ask = "ask", "Kelso", "--method", "bm25", "--vault", wiki.root
    assert [r["path"] for r in run_json(*ask, "--no-refresh")["results"]] == ["mira.md"]
    assert wiki.status().stale == 2
    assert [r["path"] for r in run_json(*ask)["results"]] == ["pump.md"]
    assert wiki.status().stale == 0


def test_ask_bounds_its_work_reports_the_rest_and_gets_there_in_the_end(wiki, caplog):
    count = update.BUDGET_EMBEDDINGS + 20
    write_vault(wiki.root, {f"log/{day}.md": "Dry." for day in range(count)})
    wiki.ask("pump")
    assert "20 changed notes are not in the index yet. Run `wikimem index`" in caplog.text
    assert wiki.status().stale == 20
    wiki.ask("pump")
    assert wiki.status().pages == count + len(NOTES)


@pytest.mark.parametrize(
    "huge",
    [
        "".join(f"## {n}\n\nRain.\n\n" for n in range(update.BUDGET_EMBEDDINGS + 1)),
        "## Day\n\nRain.\n\n" * (update.BUDGET_PASSAGES + 1),
        "Rain. " * (update.BUDGET_BYTES // 5),
    ],
    ids=["embeddings", "passages", "bytes"],
)
def test_a_huge_note_does_not_keep_the_others_waiting(wiki, caplog, huge):
    write_vault(wiki.root, {"a.md": huge, "z.md": "An otter."})
    assert found(wiki, "otter") == ["z.md"]
    assert "1 changed note is not in the index yet" in caplog.text


def test_ask_leaves_a_page_that_too_many_passages_name(wiki, caplog):
    write_vault(wiki.root, {"log.md": "## Day\n\nAn [[otter]].\n\n" * (update.BUDGET_PASSAGES + 1)})
    wiki.index()
    write_vault(wiki.root, {"otter.md": "Sleek.", "stoat.md": "Sleek."})
    assert found(wiki, "sleek") == ["stoat.md"]
    assert "1 changed note is not in the index yet" in caplog.text


def test_a_note_that_changes_while_it_is_read_is_read_again(tmp_path):
    def meddle(stage, done, total):
        if stage == "Indexing" and done == total:
            write_vault(tmp_path, {"mira.md": "# Mira Holt\n\nShe was born in Perth."})

    Wiki(write_vault(tmp_path, NOTES), progress=meddle).index()
    assert found(Wiki(tmp_path), "Perth") == ["mira.md"]


def test_a_passing_read_error_is_not_remembered(wiki, monkeypatch):
    def fail(path, flags):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    write_vault(wiki.root, {"otter.md": "Sleek."})
    with monkeypatch.context() as patch:
        patch.setattr(markdown, "_open_at_once", fail)
        assert [file.path for file in wiki.index().skipped] == ["otter.md"]
    assert found(wiki, "sleek") == ["otter.md"]
    assert wiki.index().skipped == ()


@pytest.mark.parametrize("lost", ["nothing", "*-shm", "*.sqlite-*"])
def test_a_read_only_vault_answers_and_says_what_it_lacks(wiki, caplog, lost):
    for file in wiki.root.glob(f".wikimem/cache/*/{lost}"):
        file.unlink()
    (wiki.root / "mill.md").unlink()
    with read_only(wiki.root):
        assert found(wiki, "Kelso barley") == ["mira.md"]
        assert "1 changed note is not in the index yet. Cannot write the index" in caplog.text
        assert wiki.status().stale == 1
        with pytest.raises(WikimemError, match="permissions"):
            wiki.index()
        wiki.close()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_vault_keeps_its_index(wiki, tmp_path, caplog, carry):
    with Wiki(carry(wiki.root, tmp_path / "new place #1? 笔记")) as there:
        report = there.index()
        assert (report.added, report.changed, report.embedded, caplog.text) == (0, 0, 0, "")
        assert found(there, "Kelso") == ["mira.md"]


def test_a_long_lived_reader_follows_a_restored_backup(wiki, tmp_path):
    shutil.copytree(wiki.root, tmp_path / "backup")
    write_vault(wiki.root, {"otter.md": "Sleek."})
    assert found(wiki, "sleek") == ["otter.md"]
    shutil.rmtree(wiki.root)
    (tmp_path / "backup").rename(wiki.root)
    assert found(wiki, "sleek", refresh=False) == []


def test_ask_follows_a_change_of_dialect(wiki):
    write_vault(wiki.root, {"logseq/config.edn": "{}"})
    assert ("pump.md", "mill.md") in {(link.source, link.target) for link in wiki.graph().links}
    assert whole_view(wiki) == fresh_view(wiki.root)


def test_another_encoder_of_the_same_width_embeds_everything_and_says_so(wiki, caplog):
    assert wiki.index(encoder=MULTILINGUAL).embedded == 3
    assert f"Embedding all 3 passages anew, with {MULTILINGUAL}" in caplog.text
    assert (wiki.index().embedded, wiki.status().encoder) == (0, MULTILINGUAL)
    assert whole_view(wiki) == fresh_view(wiki.root)


def test_an_empty_vault_that_gets_chinese_notes_gets_an_encoder_for_them(tmp_path, caplog):
    caplog.set_level(logging.INFO, "wikimem")
    with Wiki(tmp_path) as wiki:
        assert wiki.index().pages == 0
        write_vault(tmp_path, CHINESE)
        assert found(wiki, "水泵") == ["泵.md"]
        assert "Run `wikimem index` to get an encoder" in caplog.text
        wiki.index()
        assert wiki.status().encoder == MULTILINGUAL
        assert whole_view(wiki) == fresh_view(tmp_path)


def test_an_encoder_that_the_user_chose_is_kept_whatever_the_language(wiki):
    wiki.index(encoder=ENGLISH)
    write_vault(wiki.root, CHINESE)
    assert (wiki.index().embedded, wiki.status().encoder) == (1, ENGLISH)


@pytest.mark.parametrize("name", ["*/vectors", "*/index.sqlite", "*/seal", "write.lock", "current"])
def test_a_link_in_a_cloned_cache_is_never_written_through(wiki, tmp_path, name):
    [file] = wiki.root.glob(f".wikimem/cache/{name}")
    outside = tmp_path / "precious"
    outside.write_bytes(kept := file.read_bytes() + b"precious")
    file.unlink()
    file.symlink_to(outside)
    write_vault(wiki.root, {"otter.md": "Sleek."})
    assert found(wiki, "sleek") == ["otter.md"]
    assert outside.read_bytes() == kept


def test_a_cache_that_is_a_link_is_refused(tmp_path):
    outside = write_vault(tmp_path / "outside", {"index-cards/a.txt": "precious"})
    vault = write_vault(tmp_path / "vault", NOTES | {".wikimem/config.toml": ""})
    (vault / ".wikimem/cache").symlink_to(outside)
    assert "is a symbolic link" in run("index", vault, code=1).stderr
    assert [path.name for path in outside.rglob("*")] == ["index-cards", "a.txt"]
