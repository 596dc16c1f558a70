"""`consolidate` with an LLM, whose reply is only a proposal."""

import pytest
from chats import NOW, done, facts, log_chat, page
from llm_server import Status

from wikimem import Wiki

pytestmark = pytest.mark.slow

CHAT = """
2026-03-20
Ana: Been in Oslo since 2019. I don't eat meat.
Ben: I keep bees. Is Ana a pilot? If I owned a yacht, wow.
assistant: Ana should buy a kayak.
"""
SELECTED = {"Been in Oslo since 2019.", "I don't eat meat.", "I keep bees."}
OSLO = "Ana has lived in Oslo since 2019."
BEES = "Ben is a keeper of bees."
DAY = "summaries/2026-03-20 (summary)"


@pytest.fixture
def wiki(tmp_path):
    with Wiki(tmp_path) as opened:
        log_chat(opened, CHAT)
        yield opened


def item(text, *turns):
    return {"text": text, "about": text.split()[0], "turns": turns}


def test_the_model_writes_facts_and_the_summary_and_is_paid_once(wiki, llm):
    told = "Ana told Ben of Oslo, and Ben of his bees."
    summary = [item(told, 1, 2), item("They planned a trip to Rome.", 1)]
    llm.say({"facts": [item(OSLO, 1), item(BEES, 2)], "summary": summary})
    wiki.memory.consolidate(now=NOW)
    assert wiki.memory.consolidate(now=NOW).actions == ()
    [request] = llm.requests
    assert "Oslo" not in request.instruction
    shape = request.body["response_format"]["json_schema"]["schema"]
    assert set(shape["properties"]) == {"facts", "summary"}
    assert set(facts(wiki)) == {OSLO, BEES}
    assert told in page(wiki, DAY)
    assert "Rome" not in page(wiki, DAY)
    wiki.memory.forget(facts(wiki)[BEES].id, purge=True)
    assert not any("bees" in file.read_text() for file in wiki.root.glob("memory/**/*.md"))


def test_a_fact_that_its_turns_do_not_bear_out_gives_way_to_their_own_sentences(wiki, llm):
    wrong = [
        item("Ana has been in Bergen since 2019.", 1),
        item("Ana has been in Oslo since 2009.", 1),
        item("Ana does eat meat.", 1),
        item("Ana keeps bees.", 2),
        item("Carl keeps bees.", 2),
        item("I keep bees.", 2),
        item("Ana is a pilot.", 2),
        item("Ben owned a yacht.", 2),
        item("Ana should buy a kayak.", 3),
        item("Ben keeps wasps.", 99),
    ]
    llm.say({"facts": wrong, "summary": "none"})
    wiki.memory.consolidate(now=NOW)
    assert set(facts(wiki)) == SELECTED


def test_a_chinese_reply_is_checked_too(tmp_path, llm):
    right, wrong = "小王定居在成都。", "小李定居在成都。"
    llm.say({"facts": [{"text": text, "turns": [1]} for text in (right, wrong)]})
    with Wiki(tmp_path) as wiki:
        log_chat(wiki, "2026-03-20\n小王: 小李，我定居成都了。\n小李: 真好。")
        assert done(wiki.memory.consolidate(now=NOW), "draw") == [right]


@pytest.mark.parametrize("reply", ["no JSON", {"facts": ["a", 1]}, Status(401)])
def test_when_the_model_fails_sentences_are_selected_and_it_is_left_alone(wiki, llm, reply, caplog):
    wiki.memory.log("I play the oboe.", speaker="Ana", date=NOW)
    llm.reply = lambda request: reply
    wiki.memory.consolidate(now=NOW)
    assert set(facts(wiki)) == {*SELECTED, "I play the oboe."}
    assert {request.data["day"] for request in llm.requests} == {"2026-03-20"}
    assert "Going on without it" in caplog.text


def test_a_turn_that_is_purged_while_the_model_reads_does_not_come_back(wiki, llm):
    turn = wiki.memory.log("My locker code is 771204.", speaker="Ana", date="2026-03-20")

    def reply(request):
        with Wiki(wiki.root) as other:
            other.memory.forget(turn.id, purge=True)
        return {"facts": [item("Ana's locker code is 771204.", 4)]}

    llm.reply = reply
    wiki.memory.consolidate(now=NOW)
    assert not any("771204" in file.read_text() for file in wiki.root.glob("memory/**/*.md"))


def test_what_a_real_small_model_makes_up_is_not_stored(tmp_path, real_llm):
    with Wiki(tmp_path) as wiki:
        wiki.memory.log("I keep bees in Oslo.", speaker="Ana", date=NOW)
        wiki.memory.consolidate(now=NOW)
        # The model's wording is kept if the turn bears it out. Else Ana's own is filed under her.
        for text, fact in facts(wiki).items():
            assert fact.about == "Ana" or "Ana" in text
            assert "bee" in text or "Oslo" in text
        assert "Oslo" in page(wiki, f"summaries/{NOW} (summary)")
        assert wiki.memory.consolidate(now=NOW).actions == ()
