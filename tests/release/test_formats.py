"""A vault as format 1 stored it opens whole. Never edit formats/1: a later format gets a folder."""

import shutil

import pytest
from support import ROOT

from wikimem import Wiki

STORED = ROOT / "tests/formats/1"


@pytest.fixture
def wiki(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "vault")
    (folder / "wikimem").rename(folder / ".wikimem")  # Under its real name, git would ignore it.
    with Wiki(folder) as opened:
        assert not opened.index().skipped
        yield opened


def test_facts_keep_their_states_and_dates(wiki):
    facts = {fact.text: fact for fact in wiki.memory.memories(archived=True)}
    assert {text: fact.state for text, fact in facts.items()} == {
        "Mira lives in Lisbon.": "replaced",
        "Mira lives in Porto.": "current",
        "Oswin Tarn keeps bees.": "forgotten",
        "The user is allergic to peanuts.": "current",
        "Q: Who fires the Kestrel kiln?\nA: Mira does.": "current",
    }
    assert facts["Mira lives in Porto."].pinned
    then = wiki.ask("Where does Mira live?", as_of="2024-08").results[0]
    assert then.passages[0].plain == "Mira lives in Lisbon."


def test_turns_and_the_profile_are_read_and_no_turn_is_drawn_from_twice(wiki):
    assert "No <peanuts>." in wiki.memory.context("What did the assistant note?").context
    assert [line.text for line in wiki.memory.profile().facts] == [
        "The user is allergic to peanuts."
    ]
    actions = wiki.memory.consolidate(now="2025-03-16").actions
    assert not {action.action for action in actions} & {"draw", "repeat", "flag"}


def test_the_journal_replays(wiki):
    assert wiki.memory.feedback("99c83bf0", good="Quarry.md").questions == 1
    assert wiki.ask("What lines the kiln?").results[0].path == "Ferry.md"


def test_experience_is_recalled(wiki):
    recalled = wiki.memory.recall_experience("Fire the kiln")
    assert [insight.text for insight in recalled.insights] == ["Warm the kiln slowly."]
    assert [episode.success for episode in recalled.episodes] == [False]


def test_extracted_triples_still_join_pages(wiki):
    results = wiki.ask("Who supplies the lining of the Kestrel kiln?").results
    route = next(result.route for result in results if result.path == "Quarry.md")
    assert route[-1].entity == "ganister brick"


def test_the_settings_hold_and_a_write_keeps_what_was_there(wiki):
    stored = wiki.memory.remember("Mira speaks Welsh.")
    assert stored.path == "kept/facts/Mira (facts).md"
    assert (wiki.root / stored.path).read_bytes().startswith((STORED / stored.path).read_bytes())
