"""What people, editors and sync tools do to memory pages costs no entry and no typed byte."""

import shutil

import pytest

from wikimem import Wiki, WikimemError

PAGE = "memory/facts/Ana (facts).md"


@pytest.fixture
def wiki(tmp_path):
    (tmp_path / "vault").mkdir()
    with Wiki(tmp_path / "vault") as opened:
        yield opened


def edit(wiki, old, new):
    page = wiki.root / PAGE
    assert old in page.read_text(encoding="utf-8")
    page.write_text(page.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("\n    - ", "\n\n    - ", "Ana is allergic to penicillin."),
        ("\n    - ", "\n  \n  * ", "Ana is allergic to penicillin."),
        ("\n    - pinned", " Badly.\n    - pinned", "Ana is allergic to penicillin. Badly."),
        ("---\n- ", "---\n```\n- ", "Ana is allergic to penicillin."),
    ],
    ids=["a blank line", "a formatter", "words after the id", "an unclosed block"],
)
def test_an_entry_keeps_its_id_and_its_fields(wiki, old, new, text):
    stored = wiki.memory.remember("Ana is allergic to penicillin.", pin=True)
    edit(wiki, old, new)
    wiki.memory.remember(text, date="2020-01-01")
    assert [(f.id, f.text, f.pinned) for f in wiki.memory.memories()] == [(stored.id, text, True)]


@pytest.mark.parametrize(
    ("old", "new"), [("\nabout:", "\nphone: 555-0199\nabout:"), ("---\n- ", "---\n## Call her\n- ")]
)
def test_a_persons_properties_and_headings_outlive_the_last_fact(wiki, old, new):
    stored = wiki.memory.remember("Ana works at Northwind.")
    edit(wiki, old, new)
    wiki.memory.forget(stored.id)
    assert new.split("\n")[1] in (wiki.root / PAGE).read_text()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode() + b"- Ana likes cr\xe8me.\r\n",
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["a stray byte", "Notepad", "UTF-16"],
)
def test_a_write_changes_its_own_lines_and_nothing_else_of_the_file(wiki, save):
    wiki.memory.remember("Ana's café is in Málaga.")
    page = wiki.root / PAGE
    page.write_bytes(saved := save(page.read_text(encoding="utf-8")))
    page.chmod(0o600)
    added = wiki.memory.remember("Ana plays the 古筝.", about="Ana")
    assert page.read_bytes().startswith(saved)
    texts = {fact.text for fact in wiki.memory.memories()}
    assert {"Ana's café is in Málaga.", "Ana plays the 古筝."} <= texts
    wiki.memory.forget(added.id)
    assert page.read_bytes() == saved
    assert page.stat().st_mode & 0o777 == 0o600


def test_a_page_in_an_old_encoding_keeps_its_bytes_beside_a_line_that_it_cannot_spell(wiki):
    wiki.memory.remember("Ana's café is in Málaga.")
    page = wiki.root / PAGE
    page.write_bytes(saved := page.read_text(encoding="utf-8").encode("cp1252"))
    wiki.memory.remember("Ana plays the 古筝.", about="Ana")
    assert page.read_bytes().startswith(saved)
    assert "Ana plays the 古筝." in [fact.text for fact in wiki.memory.memories()]


def test_forget_covers_a_conflict_copy(wiki):
    stored = wiki.memory.remember("Ana's locker code is 4471.")
    shutil.copy(wiki.root / PAGE, wiki.root / PAGE.replace(".md", ".sync-conflict-20261229.md"))
    wiki.memory.forget(stored.id)
    assert "4471" not in wiki.memory.context("locker code").context


def test_doctor_names_what_a_sync_left_and_no_marker_reaches_a_prompt(wiki):
    wiki.memory.remember("Ana plays chess.")
    shutil.copy(wiki.root / PAGE, wiki.root / PAGE.replace(".md", " (Ben's conflicted copy).md"))
    with (wiki.root / PAGE).open("a") as page:
        page.write(
            "<<<<<<< HEAD\n- Ana owns a kayak.\n=======\n- Ana owns bees.\n>>>>>>> 3f9a1c0\n"
        )
    kinds = [finding.kind for finding in wiki.doctor().findings]
    assert kinds[-4:] == ["conflict_markers", "conflict_copy", "doubled_id", "doubled_id"]
    context = wiki.memory.context("What does Ana own? HEAD 3f9a1c0").context
    assert "kayak" in context
    assert "bees" in context
    assert "HEAD" not in context


def test_a_vault_that_was_moved_away_is_not_made_again(wiki):
    wiki.memory.log("Before the move.", speaker="Ana")
    wiki.root.rename(wiki.root.with_name("moved"))
    with pytest.raises(WikimemError, match="moved or deleted"):
        wiki.memory.log("After the move.", speaker="Ana")
    assert not wiki.root.exists()


def test_a_misspelt_setting_is_named_once(wiki, caplog):
    wiki.index()
    (wiki.root / ".wikimem/config.toml").write_text("keep-questions = false\n")
    wiki.ask("pump")
    wiki.ask("valve")
    assert caplog.text.count("`keep-questions`") == 1


def test_a_line_that_was_copied_and_changed_is_an_entry_of_its_own(wiki):
    stored = wiki.memory.remember("Ana plays chess.", date="2026-01-01")
    with (wiki.root / PAGE).open("a") as page:
        page.write(f"- 2026-01-01: Ana keeps bees. ^{stored.id}\n")
    first, copy = wiki.memory.memories()
    assert first.id == stored.id != copy.id
    assert "doubled_id" in [finding.kind for finding in wiki.doctor().findings]
    wiki.memory.forget(stored.id)
    wiki.memory.consolidate(now="2026-01-02")
    assert [(f.id, f.text) for f in wiki.memory.memories()] == [(copy.id, "Ana keeps bees.")]


def test_a_line_that_was_doubled_in_place_keeps_its_fields(wiki):
    stored = wiki.memory.remember("Ana plays chess.", pin=True)
    edit(wiki, f"^{stored.id}\n", f"^{stored.id}\n- Ana keeps bees. ^{stored.id}\n")
    [copy] = (fact for fact in wiki.memory.memories() if fact.id != stored.id)
    wiki.memory.forget(copy.id)
    assert [(f.id, f.pinned) for f in wiki.memory.memories()] == [(stored.id, True)]


def test_a_page_that_was_moved_out_of_the_memory_folder_is_still_memory(wiki):
    home = wiki.memory.remember("Ana lives in Porto.", date="2026-01-01")
    game = wiki.memory.remember("Ana plays chess.")
    (wiki.root / "people").mkdir()
    (wiki.root / PAGE).rename(wiki.root / "people/Ana (facts).md")
    assert wiki.memory.remember("Ana lives in Berlin.").replaces == (home.id,)
    wiki.memory.forget(game.id)
    assert [fact.text for fact in wiki.memory.memories()] == ["Ana lives in Berlin."]


def test_a_new_page_of_the_archive_is_as_private_as_the_page_it_comes_from(wiki):
    stored = wiki.memory.remember("Ana's locker code is 4471.")
    (wiki.root / PAGE).chmod(0o600)
    assert (wiki.root / wiki.memory.forget(stored.id).path).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("one", "other", "subjects"),
    [("a.b@example.com", "a_b@example.com", 2), ("u7Kq", "U7kQ", 2), ("ana", "Ana", 1)],
)
def test_ids_are_compared_exactly_and_names_are_not(wiki, one, other, subjects):
    wiki.memory.remember("I live in Bergen.", about=one, date="2026-01-01")
    wiki.memory.remember("I live in Turku.", about=other, date="2026-02-01")
    assert len({fact.about for fact in wiki.memory.memories()}) == subjects
    assert [fact.text for fact in wiki.memory.memories(about=other)] == ["I live in Turku."]


@pytest.mark.parametrize(
    "text",
    [
        "The deploy script starts with if [[ -f .env ]]; then.",
        "Our mypy exceptions go under [[tool.mypy.overrides]].",
        "The crate's targets are listed as `[[bin]]` tables.",
    ],
)
def test_code_comes_back_as_it_was_given(wiki, text):
    wiki.memory.log(text, speaker="user")
    assert text in wiki.memory.context(text).context
    wiki.memory.remember(text)
    assert [fact.text for fact in wiki.memory.memories()] == [text]
    assert wiki.memory.context(text).context.count(text) == 2
