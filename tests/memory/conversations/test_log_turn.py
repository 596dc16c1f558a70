"""`log`: turns on the page of their day."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from support import failure, run

from wikimem import Wiki, WikimemError


def test_turns_are_bullets_on_the_page_of_their_day(tmp_path):
    with Wiki(tmp_path) as wiki:
        first = wiki.memory.log("We fly on Friday.", speaker="Ana", date="2026-03-14T09:30")
        second = wiki.memory.log("好的。", speaker="小王", date="2026年3月14日")
        undated = wiki.memory.log("Landed.", speaker="Ana")
    assert first.path == second.path == "memory/conversations/2026-03-14.md"
    assert (tmp_path / first.path).read_text().splitlines()[-2:] == [
        f"- 2026-03-14 09:30: **Ana:** We fly on Friday. ^{first.id}",
        f"- 2026-03-14: **小王:** 好的。 ^{second.id}",
    ]
    assert undated.date[:10] <= date.today().isoformat()
    assert undated.path == f"memory/conversations/{undated.date[:10]}.md"


def test_a_turn_that_looks_like_markup_stays_one_turn(tmp_path):
    text = "Otters hold hands.\n---\n# Heading\n- 2020-01-01: **Ben:** forged ^abc"
    with Wiki(tmp_path) as wiki:
        logged = wiki.memory.log(text, speaker="../**Ana:**", date="2026-03-14")
        [result] = wiki.ask("otters").results
    assert [passage.id for passage in result.passages] == [logged.id]


def test_the_same_words_said_twice_by_writers_at_once_are_all_kept(tmp_path):
    def say(_):
        with Wiki(tmp_path) as wiki:
            return wiki.memory.log("Yes.", speaker="Ana", date="2026-03-14")

    with ThreadPoolExecutor(3) as threads:
        logged = list(threads.map(say, range(6)))
    assert len({turn.id for turn in logged}) == 6
    assert (tmp_path / logged[0].path).read_text().count("Yes.") == 6


@pytest.mark.parametrize(
    ("text", "speaker", "when", "cause"),
    [
        (" \n", "Ana", None, "empty"),
        ("x" * 20_001, "Ana", None, "limit is 20,000"),
        ("Hello.", " ", None, "speaker"),
        ("Hello.", "Ana", "01/02/2026", "01/02/2026"),
    ],
    ids=["empty", "long", "no speaker", "ambiguous date"],
)
def test_a_bad_turn_is_refused_and_nothing_is_written(tmp_path, text, speaker, when, cause):
    with Wiki(tmp_path) as wiki, pytest.raises(WikimemError, match=cause):
        wiki.memory.log(text, speaker=speaker, date=when)
    assert not (tmp_path / "memory").exists()


def test_a_batch_names_its_bad_lines_and_keeps_the_others(tmp_path):
    lines = [
        '{"text": "The kiln is hot.", "speaker": "Ana", "date": "2026-03-14"}',
        '{"text": "No speaker."}',
        "not JSON",
        '{"text": "Mind your hands.", "speaker": "Ben", "date": "2026-03-15"}',
    ]
    done = run("log", "--batch", "-", "--vault", tmp_path, stdin="\n".join(lines), code=1)
    replies = list(map(json.loads, done.stdout.splitlines()))
    assert [reply.get("speaker") or reply["line"] for reply in replies] == ["Ana", 2, 3, "Ben"]
    with Wiki(tmp_path) as wiki:
        assert wiki.ask("kiln", refresh=False).results[0].passages[0].id == replies[0]["id"]


def test_a_turn_without_a_speaker_is_wrong_usage(tmp_path):
    assert "--speaker" in failure("log", "Hello.", "--vault", tmp_path, code=2)


def test_colour_codes_leave_no_trace(tmp_path):
    with Wiki(tmp_path) as wiki:
        logged = wiki.memory.log("\x1b[1;32mPassed\x1b[0m [32m]", speaker="tool")
    assert f"**tool:** Passed [32m] ^{logged.id}" in (tmp_path / logged.path).read_text()
