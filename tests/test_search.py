"""Whatever a question or a note holds, it is text, and the answer shows the disk as it is."""

import json
import os

import pytest
from support import run, run_json, write_vault

from wikimem import Wiki

METHODS = ("wfm", "hybrid", "bm25", "dense", "ppr")
NOTES = {
    "ticket.md": "The login fault is tracked as PROJ-1234.\n",
    "other ticket.md": "The export fault is tracked as PROJ-9876.\n",
    "cpp.md": "The engine is written in C++.\n",
    "c.md": "The driver is written in C.\n",
    "new release.md": "Sync came with v2.1.\n",
    "old release.md": "Sync came with v1.2.\n",
    "operators.md": "The NEAR operator finds words that stand close together.\n",
    "freezer.md": "Keep samples at -20°C, and pass the -h flag to see the help.\n",
    "zh.md": "我们昨天在会议上讨论了水泵的维修计划和明年的预算。\n",
    "zh other.md": "今天的天气很好所以大家一起去公园散步。\n",
    "ja.md": "昨日は新しいポンプの設計図を東京の事務所で確認しました。\n",
    "ko.md": "우리는어제회의에서배터리교체일정을논의했습니다.\n",
    "red.md": '---\ntitle: "[bold]Alarm\\e[5m :smile:"\n---\n'
    "Klaxon [red] and [/x] and \x1b[31m and \x1b]0;owned\x07 and \x9b2J and `</script>` too.\n",
    "[red]odd\x1b[1m\nname.md": "The klaxon is loud.\n",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("asking"), NOTES)) as wiki:
        # The English encoder is no help with these scripts, so the words must do the finding.
        wiki.index(encoder="all-MiniLM-L6-v2")
        yield wiki


def paths(answer):
    return [result.path for result in answer.results]


@pytest.mark.parametrize(
    ("question", "path"),
    [
        ('what\'s "NEAR" AND (x* OR -y)?', "operators.md"),
        ("PROJ-1234", "ticket.md"),
        ("C++", "cpp.md"),
        ("v2.1", "new release.md"),
        ("维修", "zh.md"),
        ("泵", "zh.md"),
        ("設計図", "ja.md"),
        ("ポンプ", "ja.md"),
        ("배터리", "ko.md"),
        ("login zxqvbn fault", "ticket.md"),
        ("预算 饕餮", "zh.md"),
    ],
)
def test_the_page_that_holds_the_words_is_found(wiki, question, path):
    assert paths(wiki.ask(question, method="bm25"))[0] == path
    assert path in paths(wiki.ask(question, method="wfm", k=3))


@pytest.mark.parametrize("typed", ["ＰＲＯＪ－１２３４ café", "PROJ-1234\xa0cafe\u0301"])
def test_a_question_is_the_same_however_its_letters_are_typed(wiki, typed):
    assert wiki.ask(typed).results == wiki.ask("PROJ-1234 café").results


@pytest.mark.parametrize("method", METHODS)
def test_punctuation_alone_matches_nothing(wiki, method):
    for question in ("?!", '"', "*", "()", "%_", "", "\0"):
        assert wiki.ask(question, method=method).results == ()


@pytest.mark.parametrize("method", METHODS)
def test_a_huge_k_gives_each_page_at_most_once_best_first(wiki, method):
    answer = wiki.ask("which fault is tracked", k=10**30, method=method)
    scores = [result.score for result in answer.results]
    assert {"ticket.md", "other ticket.md"} <= set(paths(answer))
    assert len(set(paths(answer))) == len(scores)
    assert scores == sorted(scores, reverse=True)


def test_no_match_is_said_on_stderr(wiki):
    done = run("ask", "?!", "--method", "bm25", "--vault", wiki.root)
    assert (done.stdout, done.stderr) == ("", "No page matches. Try other words.\n")


@pytest.mark.parametrize("words", [["-h flag"], ["-20°C", "samples"], ["--", "--help"]])
def test_a_question_may_start_with_a_dash(wiki, words):
    done = run("ask", "--vault", wiki.root, "--json", "--method", "bm25", *words)
    answer = json.loads(done.stdout)
    assert answer["question"] == " ".join(words).removeprefix("-- ")
    assert answer["results"][0]["path"] == "freezer.md"


def test_bytes_that_are_not_utf_8_do_not_spoil_a_question(wiki):
    answer = run_json("ask", os.fsdecode(b"login fault caf\xe9"), "--vault", wiki.root)
    assert answer["results"][0]["path"] == "ticket.md"


def test_chinese_is_asked_and_shown_under_the_c_locale(wiki):
    locale = {"LANG": "C", "LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    assert "水泵的维修计划" in run("ask", "维修", "--vault", wiki.root, env=locale).stdout


def test_markup_and_escapes_in_notes_titles_and_file_names_are_shown_as_text(wiki):
    shown = run("ask", "klaxon", "--method", "bm25", "--vault", wiki.root).stdout
    assert shown.replace("\n", "").isprintable()
    for text in ("[bold]Alarm", ":smile:", "[red] and [/x]", "</script>"):
        assert text in shown
    assert r"[red]odd\x1b[1m\nname.md:1" in shown


def test_json_keeps_such_text_exactly_and_escapes_it(wiki):
    shown = run("ask", "klaxon", "--method", "bm25", "--vault", wiki.root, "--json").stdout
    assert shown.removesuffix("\n").isprintable()
    found = {result["path"]: result["passages"] for result in json.loads(shown)["results"]}
    assert found.keys() == {"red.md", "[red]odd\x1b[1m\nname.md"}
    assert "[/x]" in found["red.md"][0]["text"]


def test_a_note_edited_or_deleted_a_moment_ago_is_answered_as_it_is_now(own_example):
    note = own_example / "people/Mira Holt.md"
    before = note.stat()
    note.write_text(note.read_text().replace("cello", "banjo"))
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    (own_example / "projects/Heron pump.md").unlink()

    stale = run_json("ask", "banjo", "--no-refresh", "--method", "bm25", "--vault", own_example)
    assert stale["results"] == []
    fresh = run("ask", "banjo Heron pump", "-k", "99", "--json", "--vault", own_example).stdout
    assert "plays the banjo" in fresh
    assert "projects/Heron pump.md" not in fresh
