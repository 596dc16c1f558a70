"""Memory pages keep any text, survive a person's edits and a kill, and touch no user's note."""

import json
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_vault

from wikimem import Wiki, WikimemError
from wikimem.memory import store as store_module
from wikimem.memory.pages import PageLocation
from wikimem.vault.entry_format import Entry, format_entry, normalise_text
from wikimem.vault.file_names import file_name
from wikimem.vault.markdown import parse_page
from wikimem.vault.memory_page import MemoryPage

HEAD = "---\nwikimem: facts\nwikimem-format: 1\n---\n"
OAK = PageLocation("facts", "Oak (facts)", "Oak (facts)")
PATH = "memory/facts/Oak (facts).md"
PIECES = [
    *"ab 1.-#>*_`\\<%![]^:\n\t中", "---", "```", "<br>", "2026-03-01", "**A:** ", " ^id", "k:: v",
    "[[Oak]]", "- ", "%%", "<!--", "[ ] ",
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join).map(normalise_text).filter(bool)


@pytest.fixture
def wiki(tmp_path):
    with Wiki(tmp_path) as opened:
        yield opened


def add(wiki, *texts, place=OAK):
    with wiki.memory._store.transaction() as change:
        return change.add(place, [Entry(text.split()[-1].strip("."), text) for text in texts])


def found(wiki, question):
    return [result.path for result in wiki.ask(question, method="bm25").results]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(
    TEXTS, st.sampled_from([None, datetime(1396, 1, 1, 9, 5)]), st.sampled_from(["", "A*:\\ <b"])
)
def test_any_text_is_one_entry_and_one_passage_and_reads_back(text, date, speaker):
    entries = Entry("x1", text, date, speaker, (("seen", "2026"),)), Entry("x2", "The next one.")
    page = HEAD + "\n".join(line for entry in entries for line in format_entry(entry))
    assert MemoryPage.of("a.md", page).entries == entries
    passages = parse_page("a.md", page, "obsidian").passages
    assert [passage.entry for passage in passages] == list(entries)
    assert passages[1].plain == "The next one."


def test_a_page_of_the_first_format_reads_as_it_did():
    page = MemoryPage.of(
        "a.md",
        HEAD + "- 2026-03-01 13:56: **Ana:** Use \\<b> in [[a/Oak|it]].<br>Then stop. ^3f9a\n"
        "    - seen:: 2026-04-01, 2026-05-02\n",
    )
    text, seen = "Use <b> in [[a/Oak|it]].\nThen stop.", ("seen", "2026-04-01, 2026-05-02")
    assert page.entries == (Entry("3f9a", text, datetime(2026, 3, 1, 13, 56), "Ana", (seen,)),)


def test_a_page_in_a_newer_format_is_left_alone(wiki):
    newer = HEAD.replace("format: 1", "format: 2") + "- An acorn.\n"
    write_vault(wiki.root, {PATH: newer})
    assert "upgrade wikimem" in wiki.index().skipped[0].reason
    with pytest.raises(WikimemError, match="Upgrade wikimem"):
        add(wiki, "Oaks grow slowly.")
    assert (wiki.root / PATH).read_text() == newer


def test_what_a_person_writes_on_a_page_is_found_and_survives_the_next_write(wiki):
    add(wiki, "Oaks grow slowly.")
    own = "\nSome remarks on tannin.\n\n* Jays bury acorns\n  every autumn\n"
    file = wiki.root / PATH
    file.write_bytes(b"\xef\xbb\xbf" + (file.read_text() + own).replace("\n", "\r\n").encode())
    add(wiki, "Oaks live long.")
    assert own in file.read_text()
    assert found(wiki, "tannin") == found(wiki, "autumn") == [PATH]
    with wiki.memory._store.transaction() as change:
        jays = change.page(PATH).entries[1]
        change.put(PATH, jays.with_fields(pinned="true"))
    assert (
        f"* Jays bury acorns ^{jays.id}\n  every autumn\n    - pinned:: true\n" in file.read_text()
    )


def test_a_page_saved_during_a_write_wins(wiki):
    add(wiki, "Oaks grow slowly.")

    def write_slowly():
        with wiki.memory._store.transaction() as change:
            change.add(OAK, [Entry("a", "Oaks live long.")])
            (wiki.root / PATH).write_text(HEAD + "- Mine.\n")

    with pytest.raises(WikimemError, match="was edited just now"):
        write_slowly()
    assert (wiki.root / PATH).read_text() == HEAD + "- Mine.\n"


def test_a_users_note_keeps_its_path_and_its_name(wiki):
    notes = {PATH: "My own.\n", "2026-03-01.md": "A day.\n", "a.md": "See [[2026-03-01]].\n"}
    write_vault(wiki.root, {f"{'deep/er/' * (p[0] == '2')}{p}": t for p, t in notes.items()})
    assert add(wiki, "Oaks grow slowly.") == "memory/facts/Oak (facts) 2.md"
    add(wiki, "Hello there.", place=PageLocation("conversation", "2026-03-01", "2026-03-01"))
    assert (wiki.root / PATH).read_text() == "My own.\n"
    assert [link.target for link in wiki.graph().links] == ["deep/er/2026-03-01.md"]


@pytest.mark.parametrize("pattern", ["memory/", "*", "memory/**/*.md"])
def test_only_wikimems_pages_are_indexed_where_git_ignores_them(wiki, pattern):
    write_vault(wiki.root, {".gitignore": pattern, "memory/facts/diary.md": "Oaks are secret."})
    add(wiki, "Oaks grow slowly.")
    assert found(wiki, "oaks") == [PATH]


def test_the_folder_is_a_setting_inside_the_vault(wiki):
    write_vault(wiki.root, {".wikimem/config.toml": 'memory_folder = "agent/记忆"'})
    assert add(wiki, "Oaks grow slowly.") == "agent/记忆/facts/Oak (facts).md"
    for outside in ("../out", "/tmp", ".git", "C:/x", ""):
        write_vault(wiki.root, {".wikimem/config.toml": f'memory_folder = "{outside}"'})
        with pytest.raises(WikimemError, match="visible folder in the vault"):
            add(wiki, "Oaks live long.")


def test_nothing_is_written_through_a_symbolic_link(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (tmp_path / "vault/memory").mkdir(parents=True)
    (tmp_path / "vault/memory/facts").symlink_to(outside)
    with Wiki(tmp_path / "vault") as wiki, pytest.raises(WikimemError, match="symbolic link"):
        add(wiki, "Oaks grow slowly.")
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("name", ["../../x", ".git", "a/b\\c", "CON", "", "x" * 999, "a\n[[b]]#^|"])
def test_any_name_gives_a_plain_file_name(name):
    safe = file_name(name)
    assert 0 < len(safe.encode()) <= 200
    assert not safe.startswith(".")
    assert not set(safe) & set('/\\:*?"<>|#^[]\n')
    assert safe != "CON"


def test_a_full_page_is_continued_on_the_next(wiki):
    add(wiki, *(f"Ring n{number}" for number in range(100)))
    assert add(wiki, "Oaks live long.") == "memory/facts/Oak (facts) 2.md"


def test_a_change_that_fails_between_two_pages_is_finished_by_the_next_writer(wiki, monkeypatch):
    add(wiki, "Oaks grow slowly.", "Oaks live long.")
    real = store_module.write_atomically

    def write(file, data, like=None):
        if file.name == "Oak (facts).md":
            raise OSError(28, "No space left on device")
        real(file, data)

    def forget():
        with wiki.memory._store.transaction() as change:
            change.archive(PATH, change.page(PATH).entries[0], "forgotten", datetime(2026, 3, 1))

    with monkeypatch.context() as patch:
        patch.setattr(store_module, "write_atomically", write)
        with pytest.raises(WikimemError, match="No space left"):
            forget()
    add(wiki, "Oaks shed leaves.")
    pages = wiki.memory._store.read().pages(archived=None)
    assert [[entry.id for entry in page.entries] for page in pages] == [
        ["slowly"],
        ["long", "leaves"],
    ]


@pytest.mark.parametrize("path", ["note.md", "memory/../note.md", "memory/mine.md"])
def test_a_strangers_unfinished_change_cannot_touch_a_note(wiki, path):
    plan = json.dumps({"version": 1, "edits": [[path, "Mine.", HEAD]]})
    notes = {"note.md": "Mine.", "memory/mine.md": "Mine."}
    write_vault(wiki.root, notes | {".wikimem/unfinished.json": plan})
    with pytest.raises(WikimemError, match=r"unfinished\.json"):
        add(wiki, "Oaks grow slowly.")
    assert {(wiki.root / note).read_text() for note in notes} == {"Mine."}
