"""`forget` moves a memory to the archive, and `restore` brings it back."""

import pytest
from support import run, run_json, write_vault

from wikimem import Wiki, WikimemError

OLD, NEW = (f"The staging database runs on port {number}." for number in (5433, 6000))


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", {"Note.md": "Bees like clover."})) as opened:
        yield opened


def found(wiki, question="staging database port", **options):
    return [p.plain for r in wiki.ask(question, **options).results for p in r.passages if p.id]


def test_a_forgotten_fact_is_only_in_the_archive_until_it_is_restored(wiki):
    stored = wiki.memory.remember(OLD, date="2024-01-01")
    assert wiki.memory.forget(stored.id) == wiki.memory.forget(f"^{stored.id}")
    assert (found(wiki), found(wiki, archived=True)) == ([], [OLD])
    assert [fact.state for fact in wiki.memory.memories(archived=True)] == ["forgotten"]
    back = wiki.memory.restore(stored.id)
    assert (back.path, back.date, back.state) == (stored.path, "2024-01-01", "current")
    assert found(wiki) == [OLD]
    assert wiki.memory.restore(stored.id) == back


def test_restoring_a_replaced_fact_keeps_the_newer_one_first(wiki):
    old = wiki.memory.remember(OLD, date="2024-01-01")
    new = wiki.memory.remember(NEW, date="2024-06-01")
    assert f"wikimem forget {new.id}" in run("restore", old.id, "--vault", wiki.root).stderr
    assert found(wiki) == [NEW, OLD]
    assert run_json("forget", new.id, "--vault", wiki.root)["path"].startswith("memory/archive/")
    assert found(wiki) == [OLD]


def test_forgetting_a_replaced_fact_takes_it_out_of_the_past(wiki):
    old = wiki.memory.remember(OLD, date="2024-01-01")
    wiki.memory.remember(NEW, date="2024-06-01")
    wiki.memory.forget(old.id)
    assert found(wiki, as_of="2024-02-01") == []


def test_a_forgotten_fact_can_be_stored_anew(wiki):
    wiki.memory.forget(wiki.memory.remember(OLD).id)
    assert wiki.memory.remember(OLD).action == "new"


def test_a_restored_turn_is_back_among_its_neighbours(wiki):
    said = [wiki.memory.log(f"Turn {n}.", speaker="Ana", date=f"2024-01-01 10:0{n}") for n in "123"]
    wiki.memory.forget(said[1].id)
    page = wiki.root / said[0].path
    assert "Turn 2" not in page.read_text()
    wiki.memory.restore(said[1].id)
    turns = [line for line in page.read_text().splitlines() if line.startswith("- ")]
    assert [line.rpartition("^")[2] for line in turns] == [turn.id for turn in said]


def test_an_unknown_id_is_refused(wiki):
    for call in (
        wiki.memory.forget,
        wiki.memory.restore,
        lambda i: wiki.memory.forget(i, purge=True),
    ):
        with pytest.raises(WikimemError, match="No memory has the id 'nosuch'"):
            call("nosuch")
