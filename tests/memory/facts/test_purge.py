"""After `forget --purge`, no byte of any file that wikimem keeps spells the fact."""

import os

import pytest
from support import PATIENCE, run, start, write_vault

from wikimem import Wiki
from wikimem.graph.edges import Triple
from wikimem.memory.pages import PageLocation, link
from wikimem.memory.store import MemoryStore
from wikimem.store.layout import TEMP_SUFFIX
from wikimem.store.triples import Extracted, TripleFile
from wikimem.vault.entry_format import Entry

WORD = "quorzlapt"
SECRET = f"The safe's password is {WORD}."


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", {"Note.md": "The safe is upstairs."})) as opened:
        yield opened


def holding(root, word=WORD):
    """List the files that have a word in their name, or anywhere in their bytes."""
    files = (file for file in root.rglob("*") if file.is_file())
    return [
        file.relative_to(root).as_posix()
        for file in files
        if word in file.name.lower() or word.encode() in file.read_bytes().lower()
    ]


def add(wiki, place, entry):
    with MemoryStore(wiki._engine).transaction() as change:
        return change.add(place, [entry])


def test_a_purge_reaches_every_file_while_another_process_holds_the_index(wiki):
    kept = wiki.memory.remember("The safe weighs 90 kg.")
    secret = wiki.memory.remember(SECRET)
    twin = wiki.memory.remember(SECRET, about=WORD, force=True)
    wiki.memory.forget(twin.id)
    turn = wiki.memory.log(SECRET.upper(), speaker="Ana")
    wiki.memory.feedback(wiki.ask(f"What is {WORD}?").id, good=[secret.path])
    wiki.ask("How heavy is the safe?")
    for folder in ("memory/facts", ".wikimem", ".wikimem/cache", ".wikimem/journal"):
        (wiki.root / folder / f".1234{TEMP_SUFFIX}").write_text(SECRET)
    write_vault(wiki.root / ".wikimem/cache", {"training/state": SECRET, "pending.sqlite": SECRET})
    triple = Triple("safe", "password", WORD)
    TripleFile(wiki._engine.layout).append(Extracted(1, "model", True, (triple,)))
    with start("ask", "--batch", "-", "--json", "--vault", wiki.root) as other:
        print("the safe", file=other.stdin, flush=True)
        assert WORD in other.stdout.readline()
        done = wiki.memory.forget(secret.id, purge=True)
        assert holding(wiki.root) == []
        answer, _ = other.communicate("the safe\n", timeout=PATIENCE)
    assert WORD not in answer
    assert "90 kg" in answer
    assert set(done.erased) == {secret.id, twin.id, turn.id}
    assert [fact.id for fact in wiki.memory.memories(archived=True)] == [kept.id]
    assert holding(wiki.root / ".wikimem/journal", "how heavy") != []


def test_a_purge_embeds_nothing(wiki, monkeypatch):
    secret = wiki.memory.remember(SECRET)
    wiki.memory.remember("Tomas keeps bees.")
    monkeypatch.setattr(type(wiki._engine.encoder()), "encode", None)
    wiki.memory.forget(secret.id, purge=True)
    monkeypatch.undo()
    assert wiki.ask("honey", method="dense").results[0].title == "Tomas (facts)"


def test_a_purge_follows_sources_and_what_was_derived_but_spares_other_facts(wiki):
    turn = wiki.memory.log(f"It's {WORD}. Also, I keep bees.", speaker="Ana")
    source = (("from", link(turn.path, turn.id)),)
    facts, summary = (
        PageLocation("facts", "Ana (facts)", "Ana"),
        PageLocation("summary", "Day", "Day"),
    )
    add(wiki, facts, Entry("secret", SECRET, fields=source))
    add(wiki, facts, Entry("bees", "Ana keeps bees.", fields=source))
    path = add(wiki, summary, Entry("line", f"Ana said {WORD}.", fields=source))
    derived = ("from", link(path, "line")), ("evidence", "00")
    add(wiki, facts, Entry("thought", f"So try {WORD}.", fields=derived))
    other = wiki.memory.log("Is the safe locked?", speaker="Ben")
    assert set(wiki.memory.forget("secret", purge=True).erased) == {
        *("secret", "line", "thought"),
        turn.id,
    }
    assert holding(wiki.root) == holding(wiki.root, turn.id) == []
    assert [fact.id for fact in wiki.memory.memories()] == ["bees"]
    assert other.id in (wiki.root / other.path).read_text()


def test_a_page_whose_name_or_prose_carries_the_text_keeps_its_other_entries(wiki):
    secret = wiki.memory.remember(SECRET)
    add(
        wiki,
        PageLocation("episode", SECRET, SECRET),
        Entry("step", "Turn the dial.", heading=SECRET),
    )
    with (wiki.root / secret.path).open("a") as page:
        page.write(f"\n{SECRET}\n\nMy own line.\n")
    wiki.memory.forget(secret.id, purge=True)
    assert holding(wiki.root) == []
    assert "Turn the dial." in (wiki.root / "memory/episodes/Untitled.md").read_text()
    assert "My own line." in (wiki.root / secret.path).read_text()


def test_a_short_turn_takes_no_others_with_it(wiki):
    said = [wiki.memory.log("See you tomorrow!", speaker=name) for name in ("Ana", "Ben")]
    assert wiki.memory.forget(said[0].id, purge=True).erased == (said[0].id,)


def test_chinese_is_purged_from_turns_and_questions(wiki):
    secret = wiki.memory.remember("保险柜的暗号是芝麻开花。")
    wiki.memory.log("保险柜的暗号是芝麻开花", speaker="张伟")
    wiki.ask("芝麻开花是什么")
    wiki.memory.forget(secret.id, purge=True)
    assert holding(wiki.root, "芝麻") == []


def test_a_purge_names_what_it_cannot_reach(wiki):
    write_vault(wiki.root, {"Diary.md": f"Today I learned this. {SECRET}", ".git/HEAD": ""})
    secret = wiki.memory.remember(SECRET)
    hint = wiki.memory.log(f"{WORD}, I think", speaker="Ana")
    told = run("forget", secret.id, "--purge", "--vault", wiki.root).stdout
    assert all(part in told for part in ("Diary.md", "git history", "sync services", hint.id))
    assert SECRET in (wiki.root / "Diary.md").read_text()


def test_what_says_more_than_the_text_is_named_and_left(wiki):
    target = wiki.memory.remember("Ana is married.")
    left = [
        wiki.memory.remember("Ana is married to Ben Okoro, a surgeon in Leeds.", force=True),
        wiki.memory.log("Ben does not know that Ana is married.", speaker="Mira"),
    ]
    with (wiki.root / target.path).open("a") as page:
        page.write("\nAsk when: Ana is married, and has not said since when.\n")
    done = wiki.memory.forget(target.id, purge=True)
    assert done.erased == (target.id,)
    told = " ".join(done.unreached)
    assert all(each.id in told and holding(wiki.root / "memory", each.id) for each in left)
    assert target.path in told
    assert "since when" in (wiki.root / target.path).read_text()


def test_the_same_words_about_someone_else_are_no_copy(wiki):
    ana, _ = (wiki.memory.remember("Lives in Porto.", about=name) for name in ("Ana", "Ben"))
    assert wiki.memory.forget(ana.id, purge=True).erased == (ana.id,)


def test_a_dry_run_lists_what_a_purge_then_erases(wiki):
    secret, turn = wiki.memory.remember(SECRET), wiki.memory.log(SECRET, speaker="Ana")
    wiki.ask(f"What is {WORD}?")
    before = holding(wiki.root / "memory"), holding(wiki.root / ".wikimem/journal")
    told = run("forget", secret.id, "--purge", "--dry-run", "--vault", wiki.root).stdout
    assert f"{secret.id}  {SECRET}\n  {turn.id}  {SECRET}" in told
    assert (holding(wiki.root / "memory"), holding(wiki.root / ".wikimem/journal")) == before
    assert wiki.memory.forget(secret.id, purge=True).erased == (secret.id, turn.id)


@pytest.mark.parametrize(("reply", "code"), [(b"\n", 1), (b"y\n", 0)])
def test_a_terminal_is_asked_before_more_than_the_entry_goes(wiki, reply, code):
    secret, _ = wiki.memory.remember(SECRET), wiki.memory.log(SECRET, speaker="Ana")
    ours, theirs = os.openpty()
    os.write(ours, reply)
    arguments = "forget", secret.id, "--purge", "--vault", wiki.root
    with start(*arguments, stdin=theirs, stderr=theirs, env={"NO_COLOR": 1}) as process:
        assert process.wait(PATIENCE) == code
    assert b"Erase these 2 for good?" in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert bool(holding(wiki.root)) == bool(code)
