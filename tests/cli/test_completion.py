"""Tab in real shells, on a pseudo-terminal. A shell that is not installed is skipped."""

import os
import pty
import select
import shlex
import shutil
import subprocess
import sys

import pytest
from support import COMMAND, PATIENCE, environment, failure, run, write_vault

ODD = "odd $(touch ran) `touch ran` 'a' !! \"b\".md"
NOTES = dict.fromkeys(["people/Mira Holt.md", "设备/苍鹭水泵.md", ODD, ".hidden.md"], "Text.")

# This `wikimem` only notes its arguments, unless it is asked to complete them.
WRAPPER = f"""#!/bin/sh
[ -n "$_WIKIMEM_COMPLETE" ] && exec {shlex.join(COMMAND)} "$@"
printf '%s\\n' "$@" > "$HOME/arguments"
echo finished-$((6 * 7))
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    write_vault(tmp_path / "notes", NOTES)
    write_vault(tmp_path, {"bin/wikimem": WRAPPER, ".zshrc": "", ".bashrc": "alias mine=true"})
    (tmp_path / "bin/wikimem").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.delenv("ZDOTDIR", raising=False)
    return tmp_path


def typed(shell, home, keys):
    """Type a line into a new interactive shell, and give the arguments that it ends up with."""
    ours, its = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), its)
    env = environment({"TERM": "dumb" if shell == "fish" else "xterm"})
    seen = b""
    with subprocess.Popen(["setsid", "-c", shell, "-i"], cwd=home, env=env, **streams) as job:
        try:
            for send, until in (
                (b"echo ready-$HOME\n", b"ready-/"),
                (f"{keys}\n".encode(), b"-42"),
            ):
                os.write(ours, send)
                while until not in seen:
                    assert select.select([ours], [], [], PATIENCE)[0], seen
                    seen += os.read(ours, 1 << 16)
        finally:
            job.kill()
            os.close(ours)
            os.close(its)
    return (home / "arguments").read_text("utf-8").splitlines()


@pytest.mark.skipif(sys.platform != "linux", reason="needs setsid")
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_commands_options_folders_and_pages(home, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    run("--install-completion", shell)
    keys = "wikimem rea\t--vau\tnot\t peo\tMira\\ H\t 苍\t odd\t \"odd\t 'odd\t"
    arguments = typed(shell, home, keys)
    assert [word.rstrip("/") for word in arguments] == [
        *("read", "--vault", "notes"),
        *("people/Mira Holt.md", "苍鹭水泵.md", ODD, ODD, ODD),
    ]
    assert not (home / "ran").exists()


@pytest.mark.parametrize(
    ("words", "choices"),
    [
        (["graph", "--format", "=", "g"], ["graphml"]),
        (["experience", "re"], ["recall"]),
        (["links", "--vault", "notes", ""], [ODD, "people/", "设备/"]),
        (["read", "--vault", "notes", "'Mira H"], ["Mira Holt.md"]),
    ],
)
def test_values_subcommands_and_half_quoted_names_are_completed(home, words, choices):
    assert run(*words, env={"_WIKIMEM_COMPLETE": 1}, cwd=home).stdout.splitlines() == choices


def test_installing_twice_adds_one_line_and_keeps_the_rest(home):
    for _ in range(2):
        run("--install-completion", "bash")
    mine, added = (home / ".bashrc").read_text().splitlines()
    assert (mine, "source" in added) == ("alias mine=true", True)


def test_the_script_is_that_of_the_shell_which_asks(home):
    line = f'eval "$({shlex.join(COMMAND)} --show-completion)"; complete -p wikimem'
    assert "-F _wikimem" in subprocess.check_output(["bash", "-c", line], text=True)
    assert "bash, zsh or fish" in failure("--show-completion", "tcsh")
