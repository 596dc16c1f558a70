"""Wrong usage, bad files and broken streams end in a line or two, never in a traceback."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import COMMAND, PATIENCE, failure, run, run_json, start, write_vault

from wikimem.store.checkpoint import SHIPPED, Checkpoint

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["ask"], "error: Give either a question or --batch FILE.\nSee `wikimem ask --help`."),
        (["ask", "pump", "--batch", "-"], "either a question or --batch"),
        (["ask", "pump", "-k", "0"], "'-k': give 1 or more."),
        (["ask", "pump", "-k", "-3"], "'-k': give 1 or more."),
        (["ask", "pump", "-k", "few"], "'-k': give a whole number."),
        (["ask", "pump", "--method", "magic"], "'--method': 'magic' is not one of 'wfm'"),
        (["ask", "pump", "--jsn"], "Did you mean --json"),
        (["ask", "--force-with-lease"], "put -- before it"),
        (["--vault", "notes", "status"], "Options go after the command."),
        (["index", "my", "notes"], "needs quotes"),
        (["aks", "pump"], "Did you mean 'ask'?"),
        (["eval"], "QUESTIONS"),
        (["train", "--gpus", "1", "--workers", "2"], "not both"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_what_to_do(args, words):
    assert words in failure(*args, code=2)


def test_no_arguments_show_the_help():
    assert run(code=2).stderr == run("--help").stdout


def test_a_missing_folder_a_file_and_an_empty_folder_are_told_apart(tmp_path):
    write_vault(tmp_path, {"note.md": "Text.\n"})
    assert "does not exist" in failure("index", tmp_path / "missing")
    assert "is a file" in failure("index", tmp_path / "note.md")
    empty = write_vault(tmp_path / "empty", {})
    assert "wikimem index" in failure("ask", "pump", "--vault", empty)
    assert not (empty / ".wikimem").exists()
    assert "holds no Markdown notes" in run("index", empty).stderr
    assert run_json("ask", "pump", "--vault", empty)["results"] == []


def another_shape(file):
    weights = Checkpoint.load(SHIPPED).ranker
    Checkpoint({name: array[..., 1:].copy() for name, array in weights.items()}).save(file)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda file: None, "is not a file"),
        (lambda file: file.write_bytes(SHIPPED.read_bytes()[:9000]), "Cannot read the checkpoint"),
        (lambda file: save_file({"bias": np.zeros(3)}, file), "is not a wikimem checkpoint"),
        (lambda file: Checkpoint({}).save(file), "is damaged"),
        (another_shape, "is damaged"),
    ],
    ids=["missing", "cut short", "another program's", "no weights", "another shape"],
)
def test_a_checkpoint_that_cannot_be_used_is_refused(example, tmp_path, write, words):
    write(file := tmp_path / "model.safetensors")
    assert words in failure("ask", "pump", "--vault", example, "--checkpoint", file)


def test_a_file_that_cannot_be_read_or_written_is_named(example, tmp_path):
    file = tmp_path / "no folder" / "file"
    assert f"Cannot read {file}" in failure("ask", "--batch", file, "--vault", example)
    assert f"Cannot write {file}" in failure("graph", "-o", file, "--vault", example)


def test_an_overlong_question_is_refused(example):
    assert "limit is 10,000" in failure("ask", "pump " * 2001, "--vault", example)


@pytest.mark.parametrize(
    "args", [["ask", "pump", "--method", "bm25"], ["ask", "--batch", "-", "--method", "bm25"]]
)
def test_a_reader_that_leaves_early_is_no_failure(example, args):
    reading, writing = os.pipe()
    os.close(reading)
    with start(*args, "--vault", example, stdout=writing) as process:
        os.close(writing)
        assert process.communicate("pump\n", PATIENCE) == (None, "")
    assert process.returncode == 0


def in_shell(redirection, *args):
    script = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *map(str, args)]
    return subprocess.run(script, capture_output=True, text=True, timeout=PATIENCE)


def test_closed_streams_are_no_failure(example):
    done = in_shell("<&- >&-", "ask", "pump", "--method", "bm25", "--vault", example)
    assert (done.returncode, done.stderr) == (0, "")
    done = in_shell("2>&-", "ask", "qqqq", "--method", "bm25", "--vault", example)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_one_line(example):
    done = in_shell(">/dev/full", "status", "--vault", example)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "No space left" in line) == (1, True)


def test_ctrl_c_ends_quietly(example):
    with start("ask", "--batch", "-", "--method", "bm25", "--vault", example) as process:
        print("pump", file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["results"]
        process.send_signal(signal.SIGINT)
        assert (process.wait(PATIENCE), process.stderr.read()) == (130, "")


def test_a_bug_is_two_lines_unless_a_traceback_is_asked_for(tmp_path):
    write_vault(tmp_path, {"numpy.py": "1 / 0"})
    args, broken = ("status", "--vault", tmp_path), {"PYTHONPATH": tmp_path}
    said = failure(*args, env=broken | {"WIKIMEM_DEBUG": None})
    assert "ZeroDivisionError" in said
    assert "WIKIMEM_DEBUG=1" in said
    with start(*args, env=broken | {"WIKIMEM_DEBUG": 1}) as process:
        assert "Traceback" in process.communicate(timeout=PATIENCE)[1]


def test_training_without_torch_says_how_to_get_it(example, tmp_path):
    write_vault(tmp_path, {"sitecustomize.py": "import sys; sys.modules['torch'] = None"})
    said = failure("train", "--vault", example, env={"PYTHONPATH": tmp_path})
    assert 'pip install ".[train]"' in said
    assert "wikimem[train]" not in said  # That name on PyPI is not this project's.
