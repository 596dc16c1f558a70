"""The journal merges machines, and a bad line loses that line only."""

import json

import pytest
from support import write_vault

from wikimem import Wiki
from wikimem.store.journal import Journal
from wikimem.store.layout import Layout


@pytest.fixture
def journal(tmp_path):
    (tmp_path / ".wikimem").mkdir()
    return Journal(Layout(tmp_path))


def names(journal):
    return [event["name"] for event in journal.read("asks", {}, journal.sizes("asks"))]


def test_a_torn_last_line_loses_only_itself(journal, tmp_path):
    journal.append("asks", [{"name": "一"}, {"name": "two"}], durable=True)
    [file] = tmp_path.glob(".wikimem/journal/*.jsonl")
    file.write_bytes(file.read_bytes()[:-5])
    journal.append("asks", [{"name": "three"}], durable=True)
    assert names(journal) == ["一", "three"]
    assert [event["name"] for event in journal.latest("asks")] == ["three", "一"]


def test_machines_are_merged_by_time_and_a_newer_format_is_kept_unread(journal, tmp_path, caplog):
    journal.append("asks", [{"name": "here"}], durable=False)
    other = [(1, "2001", "early"), (2, "2002", "newer"), (1, "2999", "late")]
    text = "".join(json.dumps({"v": v, "at": at, "name": name}) + "\r\n" for v, at, name in other)
    write_vault(tmp_path, {".wikimem/journal/asks-other.jsonl": text})
    assert names(journal) == ["early", "here", "late"]
    assert "newer format" in caplog.text
    assert journal.rewrite("asks", lambda event: None) == 3
    assert "newer" in (tmp_path / ".wikimem/journal/asks-other.jsonl").read_text()


def test_questions_are_kept_out_of_git_or_not_at_all(own_example):
    with Wiki(own_example) as wiki:
        wiki.ask("Who designed the Heron pump?")
        write_vault(own_example, {".wikimem/config.toml": "keep_questions = false"})
        wiki.ask("Where is Skerrow?")
    folder = own_example / ".wikimem/journal"
    kept = "".join(file.read_text() for file in folder.glob("*.jsonl"))
    assert "Who designed the Heron pump?" in kept
    assert "Where is Skerrow?" not in kept
    assert (folder / ".gitignore").read_text() == "*\n"
