"""Input past each stated limit, through the real command, under a cap on memory and CPU time."""

import json
import os
import subprocess

import pytest
from support import COMMAND, write_vault

pytestmark = pytest.mark.slow

resource = pytest.importorskip("resource")

MEMORY, CPU_SECONDS = 1_500_000_000, 90


def capped(*args, stdin=""):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        # Each core gets a thread, whose stack would count against the cap.
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

    command = [*COMMAND, *map(str, args)]
    return subprocess.run(
        command, input=stdin, preexec_fn=cap, capture_output=True, encoding="utf-8"
    )


def test_notes_past_a_limit_are_skipped_by_name_and_the_rest_are_found(tmp_path):
    bomb = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}*k{n}]\n" for n in range(12))
    refused = {
        "file.md": "word " * 10_000_000,
        "text.md": "word " * 1_100_000,
        "marks.md": "*a\n" * 400_000,
    }
    read = {
        "aliases.md": f"---\nk0: &k0 [x]\n{bomb}---\nwalnut",
        "blob.md": f"hazel ![](data:image/png;base64,{'QUJD' * 5_000_000})",
        "nested.md": f"{'> ' * 3000}chestnut",
        "yaml.md": f"---\nkey: {'[' * 5000}\n---\nalmond",
    }
    done = capped("index", write_vault(tmp_path, refused | read), "--json")
    assert done.returncode == 0, done.stderr
    reasons = {file["path"]: file["reason"] for file in json.loads(done.stdout)["skipped"]}
    assert reasons.keys() == refused.keys()
    assert all("limit" in reason for reason in reasons.values())
    asked = "walnut\nhazel\nchestnut\nalmond\n"
    answers = capped("ask", "--vault", tmp_path, "--batch", "-", "--method", "bm25", stdin=asked)
    firsts = [json.loads(line)["results"][0]["path"] for line in answers.stdout.splitlines()]
    assert firsts == list(read)


def test_the_longest_question_is_answered_and_a_longer_one_refused(example):
    longest = " ".join(f"pump{n} 水泵" for n in range(2000))[:10_000]
    done = capped("ask", "--vault", example, "--batch", "-", stdin=f"{longest}\n{longest * 500}\n")
    answered, refused = map(json.loads, done.stdout.splitlines())
    assert answered["results"]
    assert "the limit is 10,000" in refused["error"]
    assert done.returncode == 1
