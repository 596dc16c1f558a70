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


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    files = {
        "Graphs.md": "Dijkstra's algorithm finds shortest paths.",
        "Backup.md": "The disk is full. Keep copies in an anti-static bag.",
        "Fair.md": "Met Lukas at the fair. Lukas called later, as did Katrin, Johan and Mariam.",
        "Daniel Ostrowe.md": "He keeps bees.",
        "Cluster.md": "We run Kubernetes with an nginx ingress.",
        "Bread.md": "Sourdough needs a starter. The restaurant sells one.",
    }
    with Wiki(write_vault(tmp_path_factory.mktemp("notes"), files)) as wiki:
        wiki.index()
        yield wiki


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("dijk", "Dijkstra"),
        ("kube ingress", "Kubernetes ingress"),
        ("sourd", "Sourdough"),
        ("kuberentes", "Kubernetes"),
        ("Djikstra", "Dijkstra"),
        ("ngnix", "nginx"),
        ("resturant", "restaurant"),
    ],
)
def test_a_prefix_is_completed_and_a_typo_mended(notes, typed, meant):
    assert notes.ask(typed, episode=typed).rewritten == meant


@pytest.mark.parametrize(
    "typed",
    [
        "anki",
        "copes",
        "Lukasz",
        "lukasz",
        "met Lukasz",
        "Lukasz called",
        "Katrina",
        "Maryam",
        "Daniela Ostrowe",
        "Katr",
    ],
)
def test_an_absent_word_or_name_becomes_no_other(notes, typed):
    assert notes.ask(typed, episode=typed).rewritten is None


def test_a_repair_that_finds_no_answer_is_not_made(wiki):
    typed = "Which violin sonata did Brahms compose about a borehloe in Vienna?"
    assert wiki.ask(typed).rewritten is None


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


@pytest.mark.parametrize(
    "question", ["How much does it cost?", "What are the main parts?", "Tell me more"]
)
def test_a_follow_up_needs_no_pronoun(wiki, question):
    wiki.ask("What is the Cricket probe?")
    assert wiki.ask(question).rewritten == f"{question} What is the Cricket probe?"


def test_a_chain_keeps_its_subject_and_its_latest_turn(wiki):
    for question in ("What is the Heron pump?", "How deep can it go?", "Who desinged it?"):
        wiki.ask(question)
    answer = wiki.ask("Where was she born?")
    assert answer.rewritten == "Where was she born? Who designed it? What is the Heron pump?"
    assert "people/Mira Holt.md" in [result.path for result in answer.results[:2]]


def test_context_stays_within_an_episode_and_can_be_refused(wiki):
    wiki.ask("Who designed the Heron pump?", episode="pumps")
    wiki.ask("Skerrow ferry")
    assert wiki.ask("Where was she born?", episode="pumps", verbatim=True).rewritten is None
    assert wiki.ask("Where was she born?", episode="pumps").rewritten.endswith("Heron pump?")


def test_what_about_asks_the_same_of_another_page(wiki):
    wiki.ask("Who designed the Heron pump?")
    rewritten = wiki.ask("What about the Cricket probe?").rewritten
    assert "designed" in rewritten
    assert "Heron" not in rewritten
    rewritten = wiki.ask("How much does it cost?").rewritten
    assert "Cricket" in rewritten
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
        "is it bad to skip breakfast",
        "Is it safe to swim in the sea?",
        "how long does it take to bake bread",
        "What is the Otter pump and who designed it?",
        "?",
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


@pytest.mark.parametrize(
    "fields",
    [{}, {"question": 7, "routes": 7}, {"question": "pump", "routes": [[], 7, ["Gone.md"]]}],
)
def test_an_odd_line_of_the_journal_does_no_harm(wiki, fields):
    line = json.dumps({"v": 1, "at": "2999-01-01T00:00:00+00:00", **fields})
    write_vault(wiki.root, {".wikimem/journal/asks-odd.jsonl": line})
    assert wiki.ask("Where was she born?").results


def test_a_word_in_the_middle_of_a_sentence_is_not_completed(notes):
    assert notes.ask("The sourd needs a starter that the restaurant sells").rewritten is None
