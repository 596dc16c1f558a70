"""`profile`, and what its interests do to a search."""

import re

import pytest
from chats import ENGLISH, NOW, edit, kept_files, log_chat
from support import run, run_json, write_vault

from wikimem import Wiki

NOTES = {
    "Snake.md": "Python is a large snake. Zoos keep it with other reptiles.",
    "Language.md": "Python is a popular language. People use it for programming.",
    "Kiln.md": "The kiln is fired to 1,200 degrees on Mondays.",
    "Shed.md": "By the kiln we keep reptiles, and books on programming kiln timers.",
}


@pytest.fixture
def wiki(tmp_path):
    with Wiki(tmp_path) as opened:
        yield opened


def texts(lines):
    return [line.text for line in lines]


def test_it_gives_facts_interests_and_traits_with_or_without_a_run_and_writes_nothing(wiki):
    log_chat(wiki, ENGLISH)
    before = kept_files(wiki.root)
    early = wiki.memory.profile()
    assert kept_files(wiki.root) == before
    wiki.memory.consolidate(now=NOW)
    for known in (early, wiki.memory.profile()):
        assert "Dana" in known.facts[0].text
        assert "I'm not vegetarian anymore." in texts(known.facts)
        assert not re.search("I'm vegetarian|lottery", str(known.facts))
        assert texts(known.interests) == ["Likes curry.", "Talks about running."]
        assert "Writes in English." in texts(known.traits)
        assert all(line.sources for line in (*known.facts, *known.interests, *known.traits))


def test_the_recent_window_holds_what_the_whole_history_does_not_show(wiki):
    with wiki.memory.batch():
        for at in ["2026-01-05 08:00"] * 7 + ["2026-03-20 23:00"] * 3:
            wiki.memory.log("Hello.", speaker="user", date=at)
    windows = {line.text: line.window for line in wiki.memory.profile().traits}
    assert windows["Talks mostly in the morning."] == "all"
    assert windows["Talks mostly in the evening or at night."] == "recent"


def test_the_user_is_who_spoke_most_unless_the_page_says_otherwise(wiki):
    log_chat(wiki, "2026-01-05\nAna: I keep bees.\nBen: I love chess, Ana.\nAna: Thanks, Ben.")
    wiki.memory.consolidate(now=NOW)
    assert texts(wiki.memory.profile().facts) == ["Ana: I keep bees."]
    edit(wiki, "profile", lambda text: text.replace("title:", "user: Ben\ntitle:") + "\nShy.\n")
    known = wiki.memory.profile()
    assert (known.user, texts(known.notes)) == ("Ben", ["Shy."])
    assert [text[:17] for text in texts(known.facts)] == ["Ben: I love chess"]


def test_the_command_prints_remembered_facts_as_text(wiki):
    wiki.index()
    assert "Nothing is known" in run("profile", "--vault", wiki.root).stderr
    wiki.memory.remember("I prefer [bold]tea[/bold].", date="2026-01-05")
    assert "2026-01-05  I prefer [bold]tea[/bold]." in run("profile", "--vault", wiki.root).stdout
    assert run_json("profile", "--vault", wiki.root)["user"] == "user"


@pytest.mark.parametrize(
    ("liked", "first"), [("reptiles", "Snake.md"), ("programming", "Language.md")]
)
def test_an_interest_breaks_a_tie_and_buries_no_clear_match(wiki, liked, first):
    write_vault(wiki.root, NOTES)
    wiki.memory.log(f"I love {liked}.", speaker="user")
    wiki.memory.consolidate()

    def best(question):
        return wiki.ask(question, verbatim=True).results[0].path

    assert best("python") == first
    assert best("python snake") == "Snake.md"
    assert best("python language") == "Language.md"
    assert best("kiln") == "Kiln.md"
