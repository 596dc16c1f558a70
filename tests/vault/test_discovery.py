"""Which files of a folder are notes."""

import os
import shutil
import subprocess
import sys

import pytest

from wikimem.errors import WikimemError
from wikimem.vault.discovery import scan, scan_paths


def write(root, *paths, text="Text.\n"):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, "utf-8")


def reasons(found):
    return {skip.path: skip.reason for skip in found.skipped}


def test_each_note_is_listed_under_its_exact_path(tmp_path):
    notes = ["🌲.md", "a b.md", "a-b.md", "Mu\u0308hle.md", "NOTE.MD", "deep/er/x.markdown"]
    write(tmp_path, *notes, "photo.png", "notes.txt", "x.md~")
    found = scan(tmp_path)
    assert set(found.stamps) == set(notes)
    assert found.skipped == ()


def test_hidden_files_and_the_folders_of_tools_are_left_out(tmp_path):
    folders = [".git", ".obsidian", ".trash", "node_modules", "web/node_modules", "logseq/bak"]
    write(tmp_path, "a.md", "bak/a.md", ".a.md", *(f"{folder}/x.md" for folder in folders))
    assert set(scan(tmp_path).stamps) == {"a.md", "bak/a.md"}


def test_a_vault_may_itself_lie_in_a_hidden_folder(tmp_path):
    write(tmp_path, ".notes/a.md")
    assert set(scan(tmp_path / ".notes").stamps) == {"a.md"}


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("drafts/\n*.pyc\n", ""),
        ("/a.md\n", ""),
        ("a.md\n", "!a.md\n"),
        ("drafts\n!drafts/keep.md\n", ""),
        ("drafts/*\n!drafts/keep.md\n", ""),
        ("drafts/**\n!drafts/keep.md\n", ""),
        ("*\n!*/\n!a.md\n", ""),
        ("old\n!drafts\n", ""),
        ("", "/a.md\nold/\n"),
        ("**/old/*.m[a-d]\n", ""),
        ("*.markdown\nk*\n", ""),
        ("a.md/\n", ""),
        ("\ufeffa.md  \r\n# b.markdown\r\n", ""),
        ("!\nbad\\\n[z-a].md\nkeep.md\n", ""),
    ],
)
def test_ignore_files_mean_what_they_mean_to_git(outer, inner, tmp_path):
    write(tmp_path, "a.md", "b.markdown", "drafts/a.md", "drafts/keep.md", "drafts/old/c.md")
    write(tmp_path, ".gitignore", text=outer)
    write(tmp_path, "drafts/.gitignore", text=inner)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert set(scan(tmp_path).stamps) == {path for path in listed if "gitignore" not in path}


def test_wikimemignore_overrules_gitignore(tmp_path):
    write(tmp_path, "private/a.md", "templates/b.md")
    write(tmp_path, ".gitignore", text="private/\n")
    write(tmp_path, ".wikimemignore", text="!private/\ntemplates/\n")
    assert set(scan(tmp_path).stamps) == {"private/a.md"}


def test_what_only_looks_like_a_note_is_skipped_with_a_reason(tmp_path):
    vault = tmp_path / "vault"
    write(tmp_path, "outside/secret.md", "vault/x.md/inner.md", "vault/.env", "vault/huge.md")
    os.truncate(vault / "huge.md", 50_000_000)
    os.mkfifo(vault / "pipe.md")
    for name, target in {
        "dangling.md": "gone.md",
        "self.md": "self.md",
        "loop": ".",
        "out.md": "../outside/secret.md",
        "out": "../outside",
        "env.md": ".env",
    }.items():
        (vault / name).symlink_to(target)
    found = scan(vault)
    assert set(found.stamps) == {"x.md/inner.md"}
    expected = {
        "x.md": "a folder",
        "huge.md": "50 MB is over the limit",
        "pipe.md": "not a regular file",
        "dangling.md": "dangling",
        "self.md": "loops",
        "loop": "folder of the vault",
        "out.md": "leaves the vault",
        "out": "leaves the vault",
        "env.md": "not indexed",
    }
    assert reasons(found).keys() == expected.keys()
    assert all(words in reasons(found)[path] for path, words in expected.items())


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_unicode_is_skipped_under_a_printable_name(tmp_path):
    write(tmp_path, os.fsdecode(b"caf\xe9.md"))
    found = scan(tmp_path)
    assert found.stamps == {}
    assert "not valid Unicode" in reasons(found)["caf?.md"]


def test_a_symbolic_link_to_a_note_changes_with_that_note(tmp_path):
    write(tmp_path, "a.md")
    (tmp_path / "b.md").symlink_to("a.md")
    before = scan(tmp_path).stamps["b.md"]
    write(tmp_path, "a.md", text="Other text.\n")
    assert scan_paths(tmp_path, ["b.md"]).stamps["b.md"] != before


def test_a_stamp_changes_with_the_file_and_only_then(tmp_path):
    write(tmp_path, "a.md", "b.md")
    before = scan(tmp_path).stamps
    os.utime(tmp_path / "a.md", (1, 1))
    after = scan(tmp_path).stamps
    assert after["a.md"] != before["a.md"]
    assert after["b.md"] == before["b.md"]


def test_scanning_some_paths_applies_the_rules_of_their_parents(tmp_path):
    write(tmp_path, "a.md", "b.md", "x/c.md", "x/y/d.md", "x/y/no.md", "old/e.md", ".trash/f.md")
    write(tmp_path, ".gitignore", text="old/\nno.md\n")
    asked = [
        "a.md",
        "x/y",
        "x/y/d.md",
        "old/e.md",
        ".trash/f.md",
        "gone.md",
        "gone/g.md",
        "../a.md",
    ]
    whole = scan(tmp_path).stamps
    found = scan_paths(tmp_path, asked)
    assert found.stamps == {path: whole[path] for path in ("a.md", "x/y/d.md")}
    assert found.skipped == ()
    assert scan_paths(tmp_path, ["."]).stamps == whole


@pytest.mark.parametrize(
    ("markers", "dialect"),
    [
        ([], "obsidian"),
        (["dendron.yml"], "dendron"),
        (["logseq/config.edn"], "logseq"),
        (["pages/a.md", "journals/b.md"], "logseq"),
        (["pages/a.md", "journals/b.md", ".obsidian/app.json"], "obsidian"),
    ],
)
def test_marker_files_tell_the_dialect(markers, dialect, tmp_path):
    write(tmp_path, *markers)
    assert scan(tmp_path).dialect == dialect


def test_a_missing_folder_and_a_file_are_told_apart(tmp_path):
    write(tmp_path, "a.md")
    with pytest.raises(WikimemError, match="does not exist"):
        scan(tmp_path / "nowhere")
    with pytest.raises(WikimemError, match="is a file"):
        scan(tmp_path / "a.md")


def test_scanning_and_resolving_load_no_parser(tmp_path):
    program = (
        "import sys, pathlib, wikimem.vault.links, wikimem.vault.discovery as discovery;"
        "discovery.scan(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True).split()
    assert not {"pathspec", "markdown_it", "yaml", "bs4"} & set(loaded)
