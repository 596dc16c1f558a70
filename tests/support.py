"""What tests of the whole program share: vaults on disk, and the real command."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
COMMAND = (sys.executable, "-m", "wikimem")
PATIENCE = 300
"""Seconds. Only a hang takes this long, even on a busy machine."""


def write_vault(folder, files):
    """Write {relative path: text or bytes} under a folder, and return the folder."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def environment(changes=None):
    """Give this process's variables with some changed. None takes one away."""
    merged = os.environ | (changes or {})
    return {name: str(value) for name, value in merged.items() if value is not None}


def run(*args, code=0, stdin="", cwd=None, env=None, timeout=PATIENCE):
    """Run `wikimem ARGS` to its end. Fail on a traceback, or another exit code (None: any)."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin,
        cwd=cwd,
        env=environment(env),
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert code in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def start(*args, env=None, **streams):
    """Start `wikimem ARGS` with a pipe on each stream that is not given."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    command = [*COMMAND, *map(str, args)]
    return subprocess.Popen(command, env=environment(env), encoding="utf-8", **pipes)


def failure(*args, code=1, **options):
    """Run a command that must fail, and return its message: at most two lines, and no result."""
    done = run(*args, code=code, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("error: "), done.stderr
    assert len(done.stderr.splitlines()) <= 2, done.stderr
    return done.stderr


def run_json(*args, **options):
    """Run `wikimem ARGS --json`, and return the one object that it prints."""
    return json.loads(run(*args, "--json", **options).stdout)
