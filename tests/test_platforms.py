"""The rules of macOS and Windows, and of mirrors and installers, imposed on any system."""

import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from support import environment, run, write_vault

from wikimem import Wiki, WikimemError
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.convert import keep_to_mirror
from wikimem.errors import missing_extra
from wikimem.store.schema import connect

WINDOWS_LOCKS = """
import os, sys
from pathlib import Path
from wikimem import Wiki
from wikimem.store import layout
from wikimem.store.checkpoint import SHIPPED

layout.LOCKS_OPEN_FILES = True

def is_in_use(path):
    held = {os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd")}
    return path in held or f" {path}\\n" in Path("/proc/self/maps").read_text()

def impose(event, args):
    if event in ("os.remove", "os.rename"):
        name, folder = (args[0], args[1]) if event == "os.remove" else (args[1], args[3])
        path = os.path.realpath(os.path.join(f"/proc/self/fd/{folder}" * (folder >= 0), name))
        if is_in_use(path) and not path.endswith(".lock"):
            raise PermissionError(13, "in use", path)

sys.addaudithook(impose)
with Wiki(sys.argv[1]) as wiki:
    home = wiki.root / ".wikimem"
    for _ in range(2):
        layout.write_atomically(home / "model.safetensors", SHIPPED.read_bytes())
        wiki.memory.feedback(wiki.ask("Heron pump").id, good="Heron pump")
        wiki.close()
        wiki.ask("Heron pump")
    turn = wiki.memory.log("The locker code is zebra.", speaker="user")
    wiki.ask("locker")
    wiki.memory.forget(turn.id, purge=True)
    assert len(list(home.glob("cache/index-*"))) == 1
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_file_is_replaced_or_deleted_while_it_is_open(own_example):
    subprocess.run(
        [sys.executable, "-c", WINDOWS_LOCKS, own_example], check=True, env=environment()
    )


def test_memory_takes_the_spelling_of_the_disk_and_makes_no_twin(tmp_path):
    with Wiki(write_vault(tmp_path, {"Memory/Facts/note.md": "Mine."})) as wiki:
        first, again = (wiki.memory.remember("Thea lives in Aarhus.") for _ in range(2))
        for about in "u_aB1", "u_Ab1":
            wiki.memory.remember("Likes tea.", about=about)
        assert len(wiki.memory.memories()) == 3
    assert (first.path, again.action) == ("Memory/Facts/Thea (facts).md", "skip")
    paths = [str(path).lower() for path in tmp_path.rglob("*")]
    assert len(set(paths)) == len(paths)


@pytest.mark.skipif(os.name == "nt", reason="two slashes name a share there")
def test_a_database_on_a_network_share_opens(tmp_path):
    share = PureWindowsPath(f"/{tmp_path}/a b.sqlite")  # Its host is the first folder.
    connect(share, "mode=rwc").execute("CREATE TABLE t (a)").connection.close()
    assert (tmp_path / "a b.sqlite").is_file()


def test_nothing_is_written_through_a_junction(tmp_path, monkeypatch):
    def lstat(path, real=os.lstat, **options):
        if Path(path) == tmp_path / "wiki":
            return SimpleNamespace(st_mode=0o40755, st_reparse_tag=0xA0000003)
        return real(path, **options)

    with Wiki(tmp_path) as wiki:
        monkeypatch.setattr(os, "lstat", lstat)
        with pytest.raises(WikimemError, match="link"):
            wiki.pages.write("wiki/Oak.md", "Oaks.")


def test_xet_is_off_behind_a_mirror(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
    monkeypatch.setenv("HF_ENDPOINT", "https://mirror.invalid")
    keep_to_mirror()
    assert constants.HF_HUB_DISABLE_XET


@pytest.mark.parametrize(
    ("mark", "command"),
    [("uv-receipt.toml", "`uv tool install"), ("pipx_metadata.json", "`pipx"), ("x", "`pip ")],
)
def test_an_extra_is_named_with_the_tool_that_installed_wikimem(
    tmp_path, monkeypatch, mark, command
):
    monkeypatch.setattr(sys, "prefix", str(write_vault(tmp_path, {mark: ""})))
    assert command in missing_extra("Training", "train")


def test_one_write_fetches_no_encoder(own_example, monkeypatch):
    with Wiki(own_example) as wiki:
        wiki.ask("pump")
        monkeypatch.setenv("WIKIMEM_CACHE", str(own_example.parent / "empty"))
        wiki.memory.log("苍鹭泵是一种太阳能水泵，用于深井。" * 400, speaker="user")
        assert wiki.status().encoder == ENGLISH


def test_a_quoted_version_is_that_version_and_an_empty_filter_warns_of_nothing_else(own_example):
    write_vault(own_example, {".wikimem/config.toml": 'version = "1"'})
    run("remember", "The Heron pump is blue.", "--vault", own_example)
    assert "Warning" not in run("ask", "heron", "--tag", "nosuch", "--vault", own_example).stderr
