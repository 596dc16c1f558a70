"""An updated index equals a fresh one, and an update costs what the change does."""

import pytest
from history import History, fresh_view, whole_view
from support import write_vault

from wikimem import Wiki
from wikimem.index.encoders import Encoders
from wikimem.index.indexer import MIN_DEAD, Indexer
from wikimem.store.layout import Layout

pytestmark = pytest.mark.slow

NOTES = {
    "pump.md": "# Heron pump\n\nDesigned by [[Mira Holt]] for Tarn Mill.\n\n## Seals\n\nLeather.",
    "people/mira.md": "# Mira Holt\n\nBorn in Kelso. She keeps the [[ledger]].",
    "people/ivo.md": "# Ivo Brandt\n\nHe mends the eel weir every spring.",
    **{f"log/{day}.md": f"# Day {day}\n\nThe gauge read {day}0 mm." for day in range(1, 9)},
}


@pytest.fixture
def work():
    return {}


@pytest.fixture
def wiki(tmp_path, work):
    def progress(stage, done, total):
        work[stage] = total

    with Wiki(write_vault(tmp_path / "vault", NOTES), progress=progress) as wiki:
        wiki.index()
        work.clear()
        yield wiki


def counts(report):
    kinds = ("added", "changed", "moved", "removed", "embedded")
    return {kind: number for kind in kinds if (number := getattr(report, kind))}


def links(wiki):
    return {(link.source, link.target) for link in wiki.graph().links}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("way", ["index", "ask", "paths"])
def test_random_changes_end_equal_to_a_fresh_index(tmp_path, way, seed):
    history = History(tmp_path, f"{way} {seed}", pages=12)
    indexer = Indexer(Layout(tmp_path), Encoders())
    with Wiki(tmp_path) as wiki:
        wiki.index()
        for _ in range(4):
            for changes in (1, 1, 2, 5):
                paths = [path for _ in range(changes) for path in history.change()]
                if way == "ask":
                    wiki.ask("pump")
                else:
                    indexer.index(paths=paths if way == "paths" else None)
            assert whole_view(wiki) == fresh_view(tmp_path)


def test_an_unchanged_vault_is_not_read(wiki, work):
    assert (counts(wiki.index()), work) == ({}, {})


def test_an_edit_reads_one_file_and_embeds_one_passage(wiki, work):
    write_vault(wiki.root, {"pump.md": NOTES["pump.md"].replace("Leather", "Rubber")})
    assert counts(wiki.index()) == {"changed": 1, "embedded": 1}
    assert work == {"Indexing": 1, "Linking": 2}


def test_a_touched_note_is_read_once_and_nothing_more(wiki, work, caplog):
    wiki.ask("pump")
    (wiki.root / "pump.md").touch()
    wiki.ask("pump")
    assert work == {"Indexing": 1}
    assert (wiki.status().stale, caplog.text) == (0, "")


def test_a_renamed_heading_is_noticed(wiki):
    write_vault(wiki.root, {"pump.md": NOTES["pump.md"].replace("Seals", "Gaskets")})
    assert wiki.ask("gaskets", method="bm25").results[0].passages[0].heading == "Gaskets"


def test_a_moved_folder_embeds_nothing_and_its_links_resolve_anew(wiki):
    (wiki.root / "people").rename(wiki.root / "folk")
    assert counts(wiki.index()) == {"moved": 2}
    assert links(wiki) == {("pump.md", "folk/mira.md")}
    assert [r.path for r in wiki.ask("Kelso", method="bm25").results] == ["folk/mira.md"]


def test_a_move_that_changes_the_title_embeds_that_page(wiki):
    write_vault(wiki.root, {"sluice.md": "It sticks in frost."})
    wiki.index()
    (wiki.root / "sluice.md").rename(wiki.root / "gate.md")
    assert counts(wiki.index()) == {"moved": 1, "embedded": 1}


def test_a_note_that_comes_back_is_not_embedded_again(wiki):
    (wiki.root / "pump.md").unlink()
    assert counts(wiki.index()) == {"removed": 1}
    write_vault(wiki.root, {"attic/pump.md": NOTES["pump.md"]})
    assert counts(wiki.index()) == {"added": 1}
    assert whole_view(wiki) == fresh_view(wiki.root)


def test_a_new_page_gets_the_old_links_and_mentions_that_name_it(wiki, work):
    assert [link.name for link in wiki.graph().unresolved] == ["ledger"]
    write_vault(wiki.root, {"ledger.md": "Bound in calf.", "Eel weir.md": "Woven of hazel."})
    assert counts(wiki.index()) == {"added": 2, "embedded": 2}
    assert work == {"Indexing": 2, "Linking": 4}
    assert ("people/mira.md", "ledger.md") in links(wiki)
    walked = wiki.ask("Ivo Brandt", method="ppr", k=2).results
    assert [result.path for result in walked] == ["people/ivo.md", "Eel weir.md"]


@pytest.mark.parametrize("way", ["index", "ask"])
def test_months_of_edits_leave_a_cache_of_bounded_size(wiki, way):
    sections, sizes = 40, []
    diary = "".join(f"## Week {week}\n\nRain.\n\n" for week in range(sections))
    for edit in range(4 * MIN_DEAD // sections):
        write_vault(wiki.root, {"diary.md": f"{diary}## Today\n\nEdit {edit}."})
        if way == "index":
            assert wiki.index().embedded == (1 if edit else sections + 1)
        else:
            wiki.ask("rain")
        sizes.append(sum(file.stat().st_size for file in wiki.root.glob(".wikimem/**/*")))
    half = len(sizes) // 2
    assert max(sizes[half:]) < 1.1 * max(sizes[:half])
    assert whole_view(wiki) == fresh_view(wiki.root)


def test_an_update_leaves_no_log_to_grow(wiki):
    write_vault(wiki.root, {"pump.md": "Sold."})
    wiki.index()
    assert sum(file.stat().st_size for file in wiki.root.glob(".wikimem/cache/*/*-wal")) == 0
