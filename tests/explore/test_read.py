"""`read` finds a page by any of its names, and never shows another file."""

import pytest
from support import failure, run, run_json, write_vault

from wikimem import Wiki, WikimemError

OAK = "---\naliases: [Quercus]\n---\n# The oak\n\n\tTall [bold]tree[/].\nLast line"
SECRET = "hunter2"
NOTES = {
    "trees/Oak.md": OAK,
    "trees/Ash.md": "A tree.\n",
    "fire/Ash.md": "What a fire leaves.\n",
    "Elm.md": "At the top.\n",
    "trees/Elm.md": "In a folder.\n",
    "C# | F#.md": "Languages.\n",
    "-20 degrees.md": "Cold.\n",
    "设备/苍鹭水泵.md": "一台手压泵。\n",
    "林乔.md": "工程师。\n",
    "Cafe\u0301.md": "Saved by a Mac.\n",
    "empty.md": "",
    "windows.md": "第一行\r\n第二行\r\n".encode("utf-16"),
    "escape.md": "a\x1b]0;title\x07\tb\n",
    "binary.md": bytes(range(256)) * 8,
    ".env": SECRET,
    ".hidden/keys.md": SECRET,
    "private/diary.md": SECRET,
    "settings.txt": SECRET,
    ".wikimemignore": "private/\n",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    outer = write_vault(tmp_path_factory.mktemp("read"), {"x.md": SECRET})
    folder = write_vault(outer / "vault", NOTES)
    (folder / "out.md").symlink_to(outer / "x.md")
    (folder / "env.md").symlink_to(folder / ".env")
    (folder / "up").symlink_to(outer)
    with Wiki(folder) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
        yield wiki


def refusal(wiki, name, **options):
    with pytest.raises(WikimemError) as caught:
        wiki.read(name, **options)
    assert SECRET not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    "name",
    [
        *("trees/Oak.md", "trees/Oak", "./trees/Oak.md", "trees\\Oak.md", "fire/../trees/Oak"),
        *("Oak", "oak.md", "the OAK", "Quercus", "[[Oak]]", "![[Oak#Bark|a tree]]", "Oak#Bark"),
    ],
)
def test_a_page_is_found_by_path_title_alias_or_link(wiki, name):
    page = wiki.read(name)
    assert (page.path, page.title, page.text) == ("trees/Oak.md", "The oak", OAK)
    assert (page.lines, page.total_lines) == ((1, 7), 7)


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("C# | F#", "C# | F#.md"),
        ("苍鹭水泵", "设备/苍鹭水泵.md"),
        ("Caf\xe9", "Cafe\u0301.md"),
        ("Elm", "Elm.md"),
    ],
)
def test_odd_names_and_whole_paths_find_their_page(wiki, name, path):
    assert wiki.read(name).path == path


def test_an_absolute_path_inside_the_vault_is_read(wiki):
    assert wiki.read(str(wiki.root / "trees/Oak.md")).text == OAK


def test_an_ambiguous_name_lists_its_pages(wiki):
    assert "“fire/Ash.md”, “trees/Ash.md”" in refusal(wiki, "Ash")


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Quercsu", "trees/Oak.md"),
        ("wood/Oak.md", "trees/Oak.md"),
        ("degrees", "-20 degrees.md"),
        ("仓鹭水泵", "设备/苍鹭水泵.md"),
        ("水泵", "设备/苍鹭水泵.md"),
        ("林桥", "林乔.md"),
    ],
)
def test_a_misspelt_name_gets_suggestions(wiki, name, meant):
    assert f"Did you mean “{meant}”" in refusal(wiki, name)


def test_a_name_like_no_other_gets_no_suggestion(wiki):
    assert "Did you mean" not in refusal(wiki, "zygomatic")


@pytest.mark.parametrize(
    "name",
    [
        *("../x", "../x.md", "trees/../../x.md", "[[../x]]", "..\\x.md", "out.md", "up/x.md"),
        *(".env", "env.md", ".hidden/keys.md", "private/diary.md", "diary", "settings.txt"),
        *(".wikimem/cache/current", "trees", ".", "", " ", "a\0b", "/\0", "\udcff", "[[]]"),
        "two\nlines",
        pytest.param("x" * 100_000, id="overlong"),
    ],
)
def test_what_is_not_an_indexed_page_is_refused(wiki, name):
    assert len(refusal(wiki, name).splitlines()) == 1


def test_an_absolute_path_outside_the_vault_is_refused(wiki):
    for file in (wiki.root.parent / "x.md", wiki.root / "up/x.md", "/Elm.md"):
        assert "outside the vault" in refusal(wiki, str(file))


def test_a_skipped_file_is_refused_with_the_reason(wiki):
    assert "a binary file" in refusal(wiki, "binary")


@pytest.mark.parametrize("is_caught_up", [True, False])
@pytest.mark.parametrize("swapped", ["notes/a.md", "notes"])
def test_a_symlink_swapped_in_after_indexing_is_refused(
    tmp_path, monkeypatch, swapped, is_caught_up
):
    write_vault(tmp_path, {"vault/notes/a.md": "Mine.", "outside/notes/a.md": SECRET})
    with Wiki(tmp_path / "vault") as wiki:
        wiki.index()
        (wiki.root / swapped).rename(tmp_path / "old")
        (wiki.root / swapped).symlink_to(tmp_path / "outside" / swapped)
        if not is_caught_up:  # As when another process holds the index.
            monkeypatch.setattr("wikimem.engine.catch_up", lambda *_: ())
        assert "notes/a.md" in refusal(wiki, "notes/a.md")


def test_a_new_note_is_read_without_indexing_first(own_example):
    write_vault(own_example, {"New.md": "Fresh.\n"})
    with Wiki(own_example) as wiki:
        assert wiki.read("new").text == "Fresh.\n"


@pytest.mark.parametrize(
    ("asked", "text", "given"),
    [
        ((2, 2), "aliases: [Quercus]\n", (2, 2)),
        ((4, 5), "# The oak\n\n", (4, 5)),
        ((7, 99), "Last line", (7, 7)),
    ],
)
def test_lines_count_from_one_with_the_front_matter(wiki, asked, text, given):
    page = wiki.read("Oak", lines=asked)
    assert (page.text, page.lines, page.total_lines) == (text, given, 7)


@pytest.mark.parametrize("lines", [(0, 2), (3, 2), (8, 9)])
def test_lines_that_the_page_cannot_have_are_refused(wiki, lines):
    assert "lines" in refusal(wiki, "Oak", lines=lines).lower()


def test_empty_and_windows_files_read_as_text(wiki):
    assert (wiki.read("empty").text, wiki.read("empty", lines=(1, 5)).total_lines) == ("", 0)
    assert wiki.read("windows").text == "第一行\n第二行\n"


def test_the_command_prints_the_text_as_written_but_for_control_characters(wiki):
    assert run("read", "The", "oak", "--vault", wiki.root).stdout == OAK
    assert run("read", "escape", "--vault", wiki.root).stdout == "a\\x1b]0;title\\x07\tb\n"


def test_the_command_takes_open_spans_and_the_places_that_ask_prints(wiki):
    assert run_json("read", "-20 degrees", "--lines", "1:", "--vault", wiki.root) == {
        "version": wiki.read("-20 degrees").version,
        "path": "-20 degrees.md",
        "title": "-20 degrees",
        "text": "Cold.\n",
        "lines": [1, 1],
        "total_lines": 1,
    }
    assert run("read", "trees/Oak.md:4-5", "--vault", wiki.root).stdout == "# The oak\n\n"
    assert "FIRST:LAST" in failure("read", "Oak", "--lines", "5:2", "--vault", wiki.root, code=2)
