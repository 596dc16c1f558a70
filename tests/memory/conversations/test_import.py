"""`import`: each kind of export, twice, later, broken, and as users save it."""

import json
import zipfile
from datetime import datetime

import pytest
from exports import NOON, chatgpt, claude, claude_code
from support import failure, run_json, write_vault

from wikimem import Wiki

TRIP = [("user", "Where is this?"), ("assistant", "Go to Sintra.")]
MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Hi."}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "Output."},
    {"role": "user", "content": "Hi."},
]


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", {})) as wiki:
        yield wiki


def imported(wiki, content, name="export.json"):
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    return wiki.memory.import_chats(write_vault(wiki.root.parent, {name: content}) / name)


def turns(wiki):
    return [
        turn for page in wiki.memory._store.read().pages("conversation") for turn in page.entries
    ]


def said(wiki):
    return [(turn.speaker, turn.text) for turn in turns(wiki)]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.json", [chatgpt()], TRIP),
        ("a.json", json.dumps(chatgpt(), indent=2), TRIP),
        ("a.json", json.dumps([chatgpt()]).encode("utf-16"), TRIP),
        ("a.json", json.dumps([chatgpt()]).encode("utf-8-sig"), TRIP),
        ("a.json", [claude()], [("user", "Which flour?"), ("assistant", "Use rye flour.")]),
        (
            "a.jsonl",
            lines(claude_code()),
            [("user", "Why does the build fail?"), ("assistant", "The linker lacks libheron.")],
        ),
        ("a.json", MESSAGES, [("user", "Hi.")] * 2),
        ("a.jsonl", lines([{"messages": MESSAGES}]).encode("utf-16"), [("user", "Hi.")] * 2),
        ("a.json", '[{"role": "user", "content": "Cut \\ud83d"}]', None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_only_what_was_said_on_the_last_branch_is_stored_once(wiki, name, content, expected):
    first, again = imported(wiki, content, name), imported(wiki, content, name)
    assert said(wiki) == expected if expected else said(wiki)[0][1].startswith("Cut")
    assert (first.conversations, first.turns, first.skipped) == (1, len(said(wiki)), 0)
    assert (again.turns, again.known) == (0, first.turns)


def test_turns_keep_their_time_and_their_conversation(wiki):
    imported(wiki, [chatgpt("a"), chatgpt("b")])
    assert {turn.date for turn in turns(wiki)} == {datetime.fromtimestamp(NOON + 2)}
    results = wiki.ask("Sintra").results
    assert [r.title[11:] for r in results] == ["Trip", "Trip"]
    assert results[0].passages[0].plain.endswith("Go to Sintra.")


def test_a_later_export_adds_only_what_is_new_and_nothing_that_was_taken_out(wiki):
    imported(wiki, [chatgpt()])
    first, second = turns(wiki)
    wiki.memory.forget(first.id)
    wiki.memory.forget(second.id, purge=True)
    assert imported(wiki, [chatgpt(title="Renamed", later=True)]).turns == 1
    assert said(wiki) == [("user", "Thanks.")]


def test_chats_with_no_ids_that_open_alike_stay_apart(wiki):
    def chat(topic):
        said = ("user", "hi"), ("assistant", "<think>Hm.</think>Hello!"), ("user", topic)
        return {"messages": [{"role": role, "content": text} for role, text in said]}

    imported(wiki, [chat("Bees."), chat("Tax.")])
    assert len(list(wiki.root.rglob("*.md"))) == 2
    assert ("assistant", "Hello!") in said(wiki)


def test_a_broken_conversation_is_named_and_the_rest_are_kept(wiki):
    whole = json.dumps([{"title": "Odd", "mapping": 7}, chatgpt(), 3, claude()])
    done = imported(wiki, whole[:-30])
    assert (done.conversations, done.skipped, said(wiki)) == (1, 3, TRIP)
    assert "“Odd”" in done.problems[0]


def test_imported_text_stays_text_and_a_long_turn_is_kept_in_parts(wiki):
    odd = "---\n# Title\n- 2020-01-01: **root:** <script> ^abc123456\n    - pinned:: true"
    long = "A line of text.\n" * 2000 + "End."
    messages = [{"role": "user", "content": text} for text in (odd, long, "password: hunter22!")]
    imported(wiki, {"title": "../../x\n: [y", "messages": messages})
    first, *parts, last = turns(wiki)
    assert (first.text, first.fields, last.text) == (odd, (), "password: [masked]")
    assert "\n".join(part.text for part in parts) == long
    assert {f.parent.name for f in wiki.root.parent.rglob("*.md")} == {"conversations"}


def test_the_command_reads_a_zip_and_refuses_what_is_no_export(wiki, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "export.zip", "w") as archive:
        archive.writestr("e/conversations-000.json", json.dumps([chatgpt()]))
        archive.writestr("e/conversations-001.json", json.dumps([claude()]))
        archive.writestr("e/user.json", "{}")
    done = run_json("import", file, "--vault", wiki.root, "--scope", "ana")
    assert (done["conversations"], done["turns"], done["skipped"]) == (2, 4, 0)
    assert (said(wiki), len(said(wiki.within("ana")))) == ([], 4)
    write_vault(tmp_path, {"chat.html": "<html>"})
    assert "No conversation" in failure("import", tmp_path / "chat.html", "--vault", wiki.root)
    assert "Cannot read" in failure("import", tmp_path / "none.json", "--vault", wiki.root)
