"""The forgetting curve, and what use does against it. A unit of time is 90 days by default."""

import shutil
from datetime import date, timedelta

import pytest
from chats import done, edit, facts
from support import write_vault

from wikimem import Wiki
from wikimem.memory.retention import Recalls, erase_recalls, record_recalls
from wikimem.store.layout import Layout

PORTO, OBOE = "Mira lives in Porto.", "Tomas plays the oboe."


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path, {"Old.md": "- 1999-01-01: The kiln is cold.\n"})) as opened:
        yield opened


def after(wiki, days):
    return wiki.memory.consolidate(now=date.today() + timedelta(days))


def test_an_unused_fact_is_archived_once_exp_of_minus_t_is_under_a_twentieth(wiki):
    fact = wiki.memory.remember(PORTO)
    assert done(after(wiki, 268), "fade") == []  # 90 ln 20 is 269.6.
    assert done(after(wiki, 271), "fade") == [PORTO]
    assert facts(wiki) == {}
    assert wiki.ask("Mira", archived=True).results[0].passages[0].archived == "faded"
    wiki.memory.restore(fact.id)
    assert done(after(wiki, 271), "fade") == []


def test_a_recall_doubles_the_life_of_the_fact_that_answered_and_of_no_other(wiki):
    wiki.memory.remember(PORTO)
    wiki.memory.remember(OBOE)
    for _ in range(3):  # One day counts once.
        wiki.ask("Where does Mira live?")
    assert done(after(wiki, 530), "fade") == [OBOE]
    assert done(after(wiki, 545), "fade") == [PORTO]


def test_a_repeat_resets_the_time(wiki):
    wiki.memory.remember(PORTO, date="2020-01-01")
    wiki.memory.remember(PORTO, date="2020-09-01")
    assert done(wiki.memory.consolidate(now="2022-01-01"), "fade") == []
    assert done(wiki.memory.consolidate(now="2022-04-01"), "fade") == [PORTO]


def test_a_fact_about_the_past_starts_to_fade_when_it_is_stored(wiki):
    wiki.memory.remember(PORTO, date="2001-01-01")
    assert done(after(wiki, 1), "fade") == []


def test_pinned_and_typed_facts_turns_and_notes_never_fade(wiki):
    wiki.memory.remember(PORTO, pin=True)
    turn = wiki.memory.log("Is the ferry late?", speaker="user")
    edit(wiki, "facts/Mira (facts)", lambda text: text + "- Mira keeps bees.\n")
    assert done(after(wiki, 36_500), "fade") == []
    assert set(facts(wiki)) == {PORTO, "Mira keeps bees."}
    assert "ferry" in (wiki.root / turn.path).read_text()
    assert "kiln" in (wiki.root / "Old.md").read_text()


@pytest.mark.parametrize(("unit", "days", "faded"), [(0, 9000, []), (1, 4, [PORTO])])
def test_the_unit_of_time_is_a_setting(wiki, unit, days, faded):
    write_vault(wiki.root, {".wikimem/config.toml": f"fade_days = {unit}"})
    wiki.memory.remember(PORTO)
    assert done(after(wiki, days), "fade") == faded


def test_of_two_equal_matches_the_fading_one_ranks_lower(wiki):
    for name in ("Ana", "Ben"):
        wiki.memory.remember(f"{name} has visited Peru.")

    def scores():
        shutil.rmtree(Layout(wiki.root).journal, ignore_errors=True)  # A recall would revive it.
        return {r.title: r.score for r in wiki.ask("Who has visited Peru?").results}

    before = scores()
    edit(wiki, "facts/Ana (facts)", lambda text: text.replace(str(date.today()), "2001-01-01"))
    assert scores()["Ana (facts)"] < before["Ana (facts)"]
    assert scores()["Ben (facts)"] == pytest.approx(before["Ben (facts)"], abs=0.02)


def test_a_drawn_fact_becomes_long_term_by_use_or_repeat_and_else_fades_in_half_the_time(wiki):
    for said in ("I keep bees.", "I play the oboe.", "I drive a Volvo."):
        wiki.memory.log(said, speaker="Ana", date="yesterday")
    assert done(after(wiki, 0), "promote") == []
    wiki.memory.log("I keep bees.", speaker="Ana")
    wiki.ask("Who plays the oboe?")
    assert set(done(after(wiki, 0), "promote")) == {"I keep bees.", "I play the oboe."}
    assert done(after(wiki, 130), "fade") == []
    assert done(after(wiki, 140), "fade") == ["I drive a Volvo."]


def test_a_long_journal_of_recalls_reads_the_same_through_its_digest(wiki):
    wiki.index()
    engine, names = wiki._engine, [f"fact{number}" for number in range(3000)]
    record_recalls(engine, names)
    assert Recalls.read(engine).days(["fact7"]) == {date.today()}
    digest = engine.layout.cache / "recalls"
    digest.write_bytes(digest.read_bytes()[:-8])
    assert all(Recalls.read(engine).days([name]) for name in (names[0], names[-1]))
    erase_recalls(engine, {"fact7"})
    assert Recalls.read(engine).days(["fact7", "unknown"]) == set()
