"""`ask --answer --remember`: a conclusion is kept with its evidence, and flagged with it."""

import pytest
from chats import done, page
from support import run_json, write_vault

from wikimem import Wiki

QUESTION, NOTE = "Who fires the kiln?", {"Kiln.md": "The kiln is fired by Mira on Mondays.\n"}
KEPT = "facts/Conclusions (facts)"


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path, NOTE)) as opened:
        opened.index()
        yield opened


def answering(llm, answer, source="fired by"):
    def reply(request):
        cited = next(each["id"] for each in request.data["evidence"] if source in each["text"])
        return {"answer": f"{answer} [{cited}]", "citations": [cited]}

    llm.reply = reply


def found(wiki, name, question=QUESTION):
    passages = (p for r in wiki.ask(question).results for p in r.passages)
    return next(passage for passage in passages if passage.id == name)


def test_the_command_keeps_one_copy_with_a_link_to_its_evidence(wiki, llm):
    answering(llm, "Mira does.")
    name = run_json("ask", QUESTION, "--answer", "--remember", "--vault", wiki.root)["remembered"]
    assert wiki.answer(QUESTION, remember=True).remembered == name
    assert page(wiki, KEPT).count(f"Q: {QUESTION}<br>A: Mira does. ^") == 1
    assert "from:: [[Kiln]]" in page(wiki, KEPT)
    assert not found(wiki, name).stale


def test_it_is_stale_for_as_long_as_its_evidence_differs(wiki, llm):
    answering(llm, "Mira does.")
    name = wiki.answer(QUESTION, remember=True).remembered
    write_vault(wiki.root, {"Kiln.md": "The kiln is fired by Tomas.\n"})
    assert found(wiki, name).stale
    assert len(done(wiki.memory.consolidate(), "flag")) == 1
    assert "stale:: its evidence has changed" in page(wiki, KEPT)
    assert wiki.memory.consolidate().actions == ()
    write_vault(wiki.root, NOTE)
    assert len(done(wiki.memory.consolidate(), "unflag")) == 1


def test_a_stale_one_is_not_shown_to_the_model_and_a_new_answer_replaces_it(wiki, llm):
    answering(llm, "Mira does.")
    old = wiki.answer(QUESTION, remember=True).remembered
    write_vault(wiki.root, {"Kiln.md": "The kiln is fired by Tomas.\n"})
    answering(llm, "Tomas does.")
    new = wiki.answer(QUESTION, remember=True).remembered
    assert "Mira" not in str(llm.requests[-1].data)
    assert [fact.id for fact in wiki.memory.memories()] == [new]
    assert {fact.id for fact in wiki.memory.memories(archived=True)} == {old, new}


def test_it_follows_a_fact_that_is_forgotten_and_then_purged(tmp_path, llm):
    answering(llm, "在成都。", "小王住在成都")
    with Wiki(tmp_path) as wiki:
        fact = wiki.memory.remember("小王住在成都。")
        name = wiki.answer("小王住在哪里？", remember=True).remembered
        assert "问：小王住在哪里？<br>答：在成都。" in page(wiki, KEPT)
        wiki.memory.forget(fact.id)
        assert found(wiki, name, "小王住在哪里？").stale
        assert name in wiki.memory.forget(fact.id, purge=True).erased


@pytest.mark.parametrize("reply", [{"answer": None}, {"answer": "Tomas [E99]."}, "no JSON"])
def test_what_no_note_vouches_for_is_not_kept(wiki, llm, reply):
    llm.reply = lambda request: reply
    assert wiki.answer(QUESTION, remember=True).remembered is None
    assert not (wiki.root / "memory").exists()
