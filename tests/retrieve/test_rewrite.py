"""A misspelt question is repaired and a follow-up gets its context, both visibly."""

import json

import pytest
from support import run, write_vault

from wikimem import Wiki


@pytest.fixture
def wiki(own_example):
    with Wiki(own_example) as opened:
        yield opened


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Who desinged the Herron pmup?", "Who designed the Heron pump?"),
        ("Skerow ferry", "Skerrow ferry"),
        ("borehloe", "borehole"),
    ],
)
def test_a_slip_is_repaired_from_the_vaults_words(wiki, typed, meant):
    answer = wiki.ask(typed)
    assert (answer.question, answer.rewritten.lower()) == (typed, meant.lower())
    assert [r.path for r in answer.results] == [r.path for r in wiki.ask(meant).results]


@pytest.mark.parametrize(
    "question",
    ["Is the Heron pump a dump?", "pump_pmup pmup.py PMUP", "Heron xylophonist", "苍鹭泵"],
)
def test_real_words_identifiers_and_unknown_words_stay(wiki, question):
    assert wiki.ask(question).rewritten is None


@pytest.mark.parametrize(
    "question", ["Who is Marković?", "Who is Markovic\u0301?", "Where is Guzmán?", "Rome's Emporer"]
)
def test_no_word_is_cut_at_an_accent_or_made_into_one_that_does_not_exist(tmp_path, question):
    note = {"Guests.md": "Marković and Guzmán, of Guam, saw the empire of Rome. Guz came too."}
    with Wiki(write_vault(tmp_path, note)) as wiki:
        wiki.index()
        assert wiki.ask(question).rewritten is None


def test_the_repair_is_shown_and_can_be_refused(own_example):
    assert "Searched for: Heron pump" in run("ask", "Heron pmup", "--vault", own_example).stderr
    assert run("ask", "Heron pmup", "--verbatim", "--vault", own_example).stderr == ""


def test_a_follow_up_finds_what_the_last_question_was_about(wiki):
    assert wiki.ask("Where was she born?", episode="nothing before").rewritten is None
    wiki.ask("Who designed the Heron pump?")
    answer = wiki.ask("Where was she born?")
    assert answer.rewritten == "Where was she born? Who designed the Heron pump?"
    assert answer.results[0].path == "people/Mira Holt.md"
    assert wiki.ask("Where was she born?").rewritten == answer.rewritten


def test_what_about_asks_the_same_of_another_page(wiki):
    wiki.ask("Who designed the Heron pump?")
    rewritten = wiki.ask("What about the Cricket probe?").rewritten
    assert "designed" in rewritten
    assert "Heron" not in rewritten


def test_a_chinese_follow_up_gets_its_context(tmp_path):
    notes = {"林桥.md": "林桥出生在苏州，养了一只猫。", "周岚.md": "周岚出生在成都，养了一只狗。"}
    with Wiki(write_vault(tmp_path, notes)) as wiki:
        wiki.index()
        for name in ("林桥", "周岚"):
            wiki.ask(f"{name}养了什么？")
            assert wiki.ask("她出生在哪里？").results[0].path == f"{name}.md"


@pytest.mark.parametrize(
    "question",
    [
        "Where was Lin Qiao when it failed?",
        "Why does it need a filter below the silt line?",
        "ferry",
    ],
)
def test_a_question_that_stands_by_itself_gets_no_context(wiki, question):
    wiki.ask("Who designed the Heron pump?")
    assert wiki.ask(question).rewritten is None


def test_an_old_question_is_no_context(wiki):
    old = {"v": 1, "at": "2020-01-01T00:00:00+00:00", "question": "Who designed the Heron pump?"}
    for file in wiki.root.glob(".wikimem/journal/*.jsonl"):
        file.unlink()
    write_vault(wiki.root, {".wikimem/journal/asks-old.jsonl": json.dumps(old)})
    assert wiki.ask("Where was she born?").rewritten is None
