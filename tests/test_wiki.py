"""The public Python API."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import EXAMPLES, PATIENCE, write_vault

import wikimem
from wikimem import Wiki, WikimemError

QUESTION = "Where was the designer of the Heron pump born?"


def python(*args):
    done = subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_public_name_imports_without_torch():
    names = python(
        "-c", "import sys; sys.modules['torch'] = None\nfrom wikimem import *; print(dir())"
    )
    released = "Answer Evaluation Excerpt Graph IndexReport Result Status Step TrainReport Wiki"
    assert all(repr(name) in names for name in [*released.split(), "WikimemError"])


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(wikimem, "Wikki")


def test_methods_return_the_exported_types(example):
    with Wiki(example) as wiki:
        answer = wiki.ask(QUESTION)
        [evaluation] = wiki.evaluate(EXAMPLES / "questions.jsonl", ["bm25"])
        assert type(wiki.index()) is wikimem.IndexReport
        assert type(wiki.status()) is wikimem.Status
        assert type(wiki.graph()) is wikimem.Graph
    assert type(evaluation) is wikimem.Evaluation
    assert type(answer) is wikimem.Answer
    assert type(best := answer.results[0]) is wikimem.Result
    assert (type(best.passages[0]), type(best.route[0])) == (wikimem.Excerpt, wikimem.Step)


def test_lines_point_at_the_text_in_the_file(example):
    with Wiki(example) as wiki:
        results = wiki.ask("pump", k=20).results
    assert len(results) == 20
    for result in results:
        lines = (example / result.path).read_text().split("\n")
        for passage in result.passages:
            assert passage.text in "\n".join(lines[passage.lines[0] - 1 : passage.lines[1]])


def test_threads_that_share_a_wiki_get_the_answers_of_one(example):
    lines = (EXAMPLES / "questions.jsonl").read_text().splitlines()[:8]
    questions = [json.loads(line)["question"] for line in lines]
    with Wiki(example) as wiki, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(wiki.ask, questions)) == [wiki.ask(each) for each in questions]


def test_the_library_prints_nothing_and_reports_through_callback_and_logger(
    tmp_path, capfd, caplog
):
    write_vault(tmp_path, {"a.md": "---\ntitle: Plans: 2026\n---\nText.\n", "b.md": "More.\n"})
    calls = []
    with Wiki(tmp_path, progress=lambda *call: calls.append(call)) as wiki:
        wiki.index()
    assert ("Indexing", 2, 2) in calls
    assert "a.md" in caplog.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("options", [{"k": 0}, {"method": "magic"}])
def test_wrong_arguments_raise_the_one_error(example, options):
    with Wiki(example) as wiki, pytest.raises(WikimemError):
        wiki.ask(QUESTION, **options)


def test_the_example_script_finds_the_second_hop(example):
    assert "Heron pump > Mira Holt" in python(EXAMPLES / "search.py", example, QUESTION)


def test_the_example_agent_remembers_across_runs(tmp_path):
    python(EXAMPLES / "agent.py", tmp_path / "memory", "I live in Lisbon.")
    prompt, _, known = python(
        EXAMPLES / "agent.py", tmp_path / "memory", "Where do I live?"
    ).partition("User:")
    assert "Lisbon" in prompt
    assert "Known since" in known


def test_the_second_example_agent_avoids_the_mistake_of_the_first(tmp_path):
    shown = python(EXAMPLES / "team.py", tmp_path / "memory")
    assert "The first agent succeeded at try 2." in shown
    assert "The second agent succeeded at try 1." in shown
