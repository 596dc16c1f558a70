"""Two machines that share a vault end with one memory."""

import json
import shutil
from datetime import date, timedelta

import pytest
from clones import WAYS, Clones

from wikimem import Wiki, WikimemError


@pytest.fixture(params=WAYS)
def clones(request, tmp_path):
    made = Clones(tmp_path, WAYS.index(request.param))
    yield made
    for wiki in made.wikis:
        wiki.close()


def current(wiki):
    return sorted(fact.text for fact in wiki.memory.memories())


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(8), 42, 473, 549, 582])
def test_random_histories_lose_nothing_and_bring_nothing_back(tmp_path, seed):
    assert Clones(tmp_path, seed).run() == []


@pytest.mark.slow
def test_the_later_value_holds_and_a_fact_stored_twice_is_one(clones):
    one, other = clones.wikis
    one.memory.remember("Ana lives in Lisbon.", date="2026-01-01")
    clones.merge()
    one.memory.remember("Ana lives in Berlin.", date="2026-09-01")
    other.memory.remember("Ana lives in Porto.", date="2026-05-01")
    for wiki in clones.wikis:
        wiki.memory.remember("Ben plays the oboe.")
    clones.merge()
    for wiki in clones.wikis:
        assert current(wiki) == ["Ana lives in Berlin.", "Ben plays the oboe."]
        ends = [(f.text, f.until) for f in wiki.memory.memories(about="Ana", archived=True)][:2]
        assert ends == [
            ("Ana lives in Lisbon.", "2026-05-01"),
            ("Ana lives in Porto.", "2026-09-01"),
        ]


@pytest.mark.slow
def test_two_pins_that_are_appended_at_once_both_stay(clones):
    clones.wikis[0].memory.remember("Ana plays chess.")
    clones.merge()
    for wiki, fact in zip(clones.wikis, ("Ana owns a kayak.", "Ana has asthma."), strict=True):
        wiki.memory.remember(fact, pin=True)
    clones.merge()
    assert sum(fact.pinned for fact in clones.wikis[0].memory.memories()) == 2


def test_a_fact_in_use_on_one_machine_does_not_fade_on_the_other(tmp_path):
    clones = Clones(tmp_path, 0)
    one, other = clones.wikis
    one.memory.remember("Ana plays chess.")
    one.memory.remember("The boiler was serviced by Tarn Heating.")
    one.ask("What game does Ana play?")
    one.memory.consolidate()
    clones.merge()
    other.memory.consolidate(now=date.today() + timedelta(days=300))
    assert current(other) == ["Ana plays chess."]
    assert not any(b"What game" in data for data in clones.files(other.root).values())


def test_what_a_merge_brings_back_stays_forgotten_before_any_consolidating(tmp_path):
    with Wiki(tmp_path) as wiki:
        stored = wiki.memory.remember("Ana's locker code is 4471.")
        before = (tmp_path / stored.path).read_text()
        wiki.memory.forget(stored.id)
        (tmp_path / stored.path).write_text(before)
        assert current(wiki) == []
        assert "4471" not in wiki.memory.context("locker code").context
        wiki.memory.restore(stored.id)
        assert "4471" in wiki.memory.context("locker code").context


def test_a_ledger_of_format_1_is_taken_over(tmp_path):
    with Wiki(tmp_path) as wiki:
        turn = wiki.memory.log("I live in Tartu.", speaker="user")
        ledger = {"version": 1, "read": [turn.id], "compared": [], "deleted": [], "lines": {}}
        (old := tmp_path / ".wikimem/consolidated.json").write_text(json.dumps(ledger))
        for _ in range(2):
            wiki.memory.consolidate()
            assert current(wiki) == []
            assert not old.exists()


def test_a_ledger_of_a_later_format_is_refused(tmp_path):
    with Wiki(tmp_path) as wiki:
        wiki.index()
        (tmp_path / ".wikimem/ledger.txt").write_text("version 2\nversion 3\n")
        with pytest.raises(WikimemError, match="Upgrade"):
            wiki.memory.consolidate()


def test_the_memory_of_a_vault_within_a_vault_is_left_alone(tmp_path):
    (tmp_path / "inner").mkdir()
    with Wiki(tmp_path / "inner") as inner:
        inner.memory.remember("Ana plays chess.", date="2020-01-01")
    shutil.rmtree(tmp_path / "inner/.wikimem/cache")
    (tmp_path / ".wikimem").mkdir()
    with Wiki(tmp_path) as outer:
        outer.index()
        assert outer.memory.consolidate(now="2040-01-01").actions == ()
