"""`--batch` and stdin: one result for each line, in order, as the lines come."""

import json

import pytest
from support import PATIENCE, run, run_json, start

from wikimem import WikimemError
from wikimem.vault import line_reader
from wikimem.vault.line_reader import read_lines

QUESTIONS = ["Où est née la conceptrice de la pompe Héron ?", "", "Who cast the cylinder?"]
TEXT = "".join(f"{question}\n" for question in QUESTIONS)


def answers(done):
    return [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def test_every_line_gets_a_line_blank_and_overlong_ones_too(example):
    asked = ["Heron pump", "", "  ", "x" * 10_001, "--help", "a\u2028b\x0cc", "Otter pump"]
    args = "ask", "--batch", "-", "-k", "2", "--vault", example
    done = run(*args, stdin="\r\n".join(asked), code=1)
    found = answers(done)
    assert [answer["question"] for answer in found] == asked
    assert [len(found[line]["results"]) for line in (0, 1, 2, 3, 6)] == [2, 0, 0, 0, 2]
    assert ["error" in answer for answer in found] == [len(line) > 10_000 for line in asked]
    assert done.stderr.startswith("error: line 4: ")


def test_a_pipe_is_answered_line_by_line_and_sees_edits_in_between(own_example):
    note = own_example / "Zoo.md"
    with start("ask", "--batch", "-", "--method", "bm25", "--vault", own_example) as process:

        def paths(question):
            print(question, file=process.stdin, flush=True)
            return [result["path"] for result in json.loads(process.stdout.readline())["results"]]

        assert paths("quokka") == []
        note.write_text("A quokka lives here.\n")
        assert paths("quokka") == ["Zoo.md"]
        note.write_text("A numbat lives here now.\n")
        assert paths("numbat") == ["Zoo.md"]
        note.unlink()
        assert paths("numbat") == []
        assert process.communicate(timeout=PATIENCE) == ("", "")
    assert process.returncode == 0


def test_a_file_redirected_to_stdin_may_have_any_encoding(example, tmp_path):
    (file := tmp_path / "questions.txt").write_text(TEXT, encoding="utf-16")
    args = "ask", "--batch", "-", "--method", "bm25", "--vault", example
    with file.open("rb") as source, start(*args, stdin=source) as process:
        assert [json.loads(line)["question"] for line in process.stdout] == QUESTIONS


@pytest.mark.parametrize(
    ("encoding", "code", "words"),
    [("utf-16", 1, "is UTF-16"), ("cp1252", 0, "line 1 is not valid UTF-8")],
)
def test_a_pipe_in_another_encoding_is_never_misread_in_silence(example, encoding, code, words):
    with start("ask", "--batch", "-", "--method", "bm25", "--vault", example) as process:
        process.stdin.buffer.write(TEXT.encode(encoding))
        assert words in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == code


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, end):
    (file := tmp_path / "questions.txt").write_bytes(TEXT.replace("\n", end).encode(encoding))
    assert list(read_lines(file)) == QUESTIONS


def test_a_legacy_encoding_is_read_and_named_since_it_is_a_guess(tmp_path, caplog):
    questions = ["苍鹭水泵的设计者是在哪里出生的？", "我们昨天在会议上讨论了什么维修计划？"]
    (file := tmp_path / "questions.txt").write_bytes("\n".join(questions).encode("gbk"))
    assert list(read_lines(file)) == questions
    assert "was read as gb" in caplog.text


@pytest.mark.parametrize(
    ("content", "words"), [(b"\x89PNG\r\n\x1a\n" + bytes(40), "binary"), (b"x" * 999, "limit")]
)
def test_a_file_that_is_binary_or_too_large_is_refused(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(line_reader, "MAX_BYTES", 500)
    (file := tmp_path / "questions.txt").write_bytes(content)
    with pytest.raises(WikimemError, match=words):
        list(read_lines(file))


def test_a_writing_batch_stores_every_line_although_its_reader_has_left(tmp_path):
    lines = "".join(f'{{"text": "Turn number {number}."}}\n' for number in range(5))
    with start("log", "--batch", "-", "--speaker", "Ana", "--vault", tmp_path) as process:
        process.stdout.close()
        process.stdin.write(lines)
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    pages = tmp_path.glob("memory/conversations/*.md")
    assert sum(page.read_text().count("Turn number") for page in pages) == 5


@pytest.mark.parametrize("command", [["log", "-", "--speaker", "Ana"], ["remember", "-"]])
def test_a_dash_reads_the_text_from_stdin(tmp_path, command):
    path = run_json(*command, "--vault", tmp_path, stdin="Ana keeps bees.\n")["path"]
    assert "Ana keeps bees. ^" in (tmp_path / path).read_text()
