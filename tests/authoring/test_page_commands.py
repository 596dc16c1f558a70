"""Whole pages: what may be written, the edits, the advice, and undo."""

import json
import os

import pytest
from support import failure, run, run_json, write_vault

from wikimem import Wiki, WikimemError

OAK = "# Oak\n\nOaks drop acorns in autumn.\n\n## Uses\n\n- Beams\n\n## Pests\n\nGall wasps.\n"


@pytest.fixture
def wiki(tmp_path):
    files = {"Diary.md": "I saw an oak today.\n", "wiki/Mine.md": "A person wrote this.\n"}
    with Wiki(write_vault(tmp_path / "vault", files)) as wiki:
        wiki.pages.write("wiki/Oak", OAK)
        yield wiki


def text(wiki, path="wiki/Oak.md"):
    return (wiki.root / path).read_text(encoding="utf-8")


def files(folder):
    found = (f for f in folder.rglob("*") if f.is_file() and ".wikimem" not in f.parts)
    return {file: file.read_bytes() for file in found}


def test_a_page_is_written_as_given_and_found_by_the_next_question(wiki):
    assert text(wiki) == OAK
    assert wiki.ask("acorns", refresh=False).results[0].path == "wiki/Oak.md"
    with pytest.raises(WikimemError, match="is there"):
        wiki.pages.write("wiki/Oak.md", "Other.")
    wiki.pages.write("wiki/Oak.md", "Other.", overwrite=True)
    assert text(wiki) == "Other.\n"


@pytest.mark.parametrize(
    "path",
    [
        *("./Diary.md", "wiki/../Diary.md", "../out.md", "/tmp/out.md", "wiki\\..\\Diary.md"),
        *("Wiki/New.md", "wiki/oak.md", "wikis/New.md", "wiki/.hidden/New.md", "wiki//New.md"),
        *("wiki/CLAUDE.md", "wiki/sub/agents.md", "wiki/Claude.local.md", "wiki/a.prompt.md"),
        *("wiki/door/New.md", "wiki/Alias.md", "wiki/Mine.md", "wiki/nul.md", "wiki/a:b.md"),
        *("wiki/a\0.md", "wiki/" + "x" * 300, "wiki/Oak.md/x.md", ""),
    ],
    ids=lambda path: ascii(path[:30]),
)
def test_nothing_is_written_outside_its_own_pages(wiki, path):
    (wiki.root / "wiki/door").symlink_to(wiki.root.parent)
    (wiki.root / "wiki/Alias.md").symlink_to(wiki.root / "Diary.md")
    before = files(wiki.root)
    with pytest.raises(WikimemError):
        wiki.pages.write(path, "Text.", overwrite=True)
    with pytest.raises(WikimemError):
        wiki.pages.move(
            "wiki/Oak.md", path or "wiki/Mine.md"
        ) if "oak" not in path else wiki.pages.delete(path)
    assert files(wiki.root) == before
    assert [each.name for each in wiki.root.parent.iterdir()] == ["vault"]


def test_only_the_user_can_open_more_folders(wiki, tmp_path, monkeypatch):
    write_vault(wiki.root, {".wikimem/config.toml": 'writable = ["."]'})
    with pytest.raises(WikimemError, match="outside the writable"):
        wiki.pages.append("Diary.md", "More.")
    write_vault(tmp_path, {"own.toml": 'writable = ["."]'})
    monkeypatch.setenv("WIKIMEM_CONFIG", str(tmp_path / "own.toml"))
    wiki.pages.append("Diary.md", "More.")
    assert text(wiki, "Diary.md") == "I saw an oak today.\n\nMore.\n"
    for path, given in ("memory/x.md", "Text."), ("x.md", "---\nwikimem: facts\n---\n- Forged."):
        with pytest.raises(WikimemError, match="memory pages"):
            wiki.pages.write(path, given)


def test_a_scope_changes_and_undoes_only_its_own_pages(wiki):
    other = wiki.within("ana").pages
    with pytest.raises(WikimemError, match="not made by"):
        other.delete("wiki/Oak.md")
    with pytest.raises(WikimemError, match="no change"):
        other.undo()


@pytest.mark.parametrize(
    ("heading", "added", "old", "new"),
    [
        (None, "Moths.", "wasps.\n", "wasps.\n\nMoths.\n"),
        ("uses", "- Ships", "- Beams\n", "- Beams\n- Ships\n"),
        ("## Uses", "Also tannin.", "- Beams\n", "- Beams\n\nAlso tannin.\n"),
        ("Lore", "Sacred.", "wasps.\n", "wasps.\n\n## Lore\n\nSacred.\n"),
    ],
)
def test_text_is_appended_to_a_page_or_a_section(wiki, heading, added, old, new):
    wiki.pages.append("Oak", added, heading=heading)
    assert text(wiki) == OAK.replace(old, new)


def test_an_edit_needs_a_text_that_occurs_once_and_says_what_is_there(wiki):
    with pytest.raises(WikimemError, match=r"2 times(?s:.*)line 5: ## Uses\nline 9: ## Pests"):
        wiki.pages.edit("wiki/Oak.md", "## ", "### ")
    with pytest.raises(WikimemError, match="line 3: “Oaks drop acorns in autumn"):
        wiki.pages.edit("wiki/Oak.md", "drop acorns in fall", "x")
    assert text(wiki) == OAK


def test_an_edit_keeps_the_line_ends_the_mark_and_the_mode(wiki):
    (file := wiki.root / "wiki/Oak.md").write_bytes(b"\xef\xbb\xbfOne\r\ntwo\r\n")
    file.chmod(0o600)
    wiki.pages.edit("wiki/Oak.md", "One\ntwo", "One\nand\nthree")
    assert file.read_bytes() == b"\xef\xbb\xbfOne\r\nand\r\nthree\r\n"
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_a_write_fails_if_the_page_has_changed_since_the_version_it_names(wiki):
    read = wiki.read("Oak").version
    written = wiki.pages.append("wiki/Oak.md", "Moths.", version=read).version
    assert written == wiki.read("Oak").version
    with pytest.raises(WikimemError, match="has changed"):
        wiki.pages.write("wiki/Oak.md", "Lost.", overwrite=True, version=read)


def test_undo_takes_changes_back_in_turn_and_spares_a_persons_edit(wiki):
    pages = wiki.pages
    pages.edit("wiki/Oak.md", "Beams", "Barrels")
    pages.delete("wiki/Oak.md")
    pages.write("wiki/Elm.md", "Elms.")
    pages.undo("wiki/Oak.md")
    assert "Barrels" in text(wiki)
    (wiki.root / "wiki/Elm.md").write_text("Typed.", encoding="utf-8")
    with pytest.raises(WikimemError, match="changed since"):
        pages.undo()
    pages.undo("wiki/Oak.md")
    assert (text(wiki), text(wiki, "wiki/Elm.md")) == (OAK, "Typed.")


def test_the_reply_names_doubles_links_to_make_and_links_that_lead_nowhere(wiki):
    wiki.pages.write("wiki/Gall wasp.md", "A gall wasp lays its eggs in leaves.")
    done = wiki.pages.write("wiki/Oaks.md", "The gall wasp likes them.\n\nSee [[Gall wosp]].")
    assert [page.path for page in done.similar] == ["wiki/Oak.md"]
    assert "wiki/Gall wasp.md" in [page.path for page in done.worth_linking]
    assert [(k.name, k.line, k.likely) for k in done.broken] == [
        ("Gall wosp", 3, "wiki/Gall wasp.md")
    ]
    copy = wiki.pages.write("wiki/Quercus.md", OAK.replace("# Oak", "# Oak trees"))
    assert "wiki/Oak.md" in [page.path for page in copy.similar]


def test_a_refused_path_blocks_no_later_change(wiki):
    with pytest.raises(WikimemError, match="is a file"):
        wiki.pages.write("wiki/Oak.md/x", "Text.")
    assert wiki.pages.move("Oak", "wiki/trees/").path == "wiki/trees/Oak.md"
    assert wiki.pages.move("Oak", "Quercus").path == "wiki/trees/Quercus.md"


def test_advice_says_which_page_lacks_the_link(wiki):
    wiki.pages.write("wiki/Heron.md", "It fears the jay, and [[Unit tests]].")
    [naming] = wiki.pages.write("wiki/Jay.md", "Unlike the [[Heron]].").worth_linking
    assert (naming.path, naming.why) == ("wiki/Heron.md", "names this page without a link")
    assert "[[Unit tests]]" in wiki.pages.write("wiki/Unit testing", "Fast.").worth_linking[0].why
    assert [link.name for link in wiki.pages.list("wiki").broken] == ["Unit tests"]


def test_a_strangers_unfinished_change_reaches_no_note(wiki):
    plan = {"version": 1, "action": "edit", "files": [["Diary.md", text(wiki, "Diary.md"), "x"]]}
    write_vault(wiki.root, {".wikimem/history/unfinished.json": json.dumps(plan)})
    Wiki(wiki.root).close()
    assert text(wiki, "Diary.md") == "I saw an oak today.\n"


def test_the_commands_read_stdin_and_list_the_newest_first(wiki):
    vault = "--vault", wiki.root
    done = run_json("page", "write", "wiki/苍鹭.md", *vault, stdin="苍鹭 likes [[Oak]].\n")
    assert (done["action"], done["path"], done["broken"]) == ("write", "wiki/苍鹭.md", [])
    run("page", "edit", "wiki/苍鹭.md", "--old", "likes", "--new", "- shuns", *vault)
    listed = run_json("page", "list", "wiki", *vault)["pages"]
    assert [(page["path"], page["writable"]) for page in listed] == [
        ("wiki/苍鹭.md", True),
        ("wiki/Oak.md", True),
        ("wiki/Mine.md", False),
    ]
    assert "leads nowhere: [[Oak]] at wiki/苍鹭.md:1" in run("page", "delete", "Oak", *vault).stdout
    assert "--writable" in failure("page", "delete", "wiki/Mine.md", *vault)
    run("page", "delete", "wiki/Mine.md", "--writable", "wiki", *vault)
    run("page", "undo", *vault)
    assert text(wiki, "wiki/Mine.md") == "A person wrote this.\n"
    assert "--writable" in failure("page", "delete", "wiki/Mine.md", *vault)
