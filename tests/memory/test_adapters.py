"""Memory relies on what an adapter holds only while the adapted model is the LLM."""

import math

import numpy as np
import pytest
from llm_server import Status
from safetensors.numpy import save_file

from wikimem import Wiki
from wikimem.memory.adapters import (
    WEIGHTS,
    AdaptedModel,
    AdapterManifest,
    adapters_holding,
    fact_digest,
)
from wikimem.memory.facts.records import FactRecord
from wikimem.memory.router.decide import Router, Routing
from wikimem.store.layout import Layout

HOME, JOB = "Orlen Vask lives in Tirrow.", "Orlen Vask works as a glassblower."
QUESTION = "Where does Orlen Vask live and work?"
FOLDER = ".wikimem/adapters/small"


@pytest.fixture
def wiki(tmp_path, llm, monkeypatch):
    """A vault whose adapter, which is the LLM, was trained on two facts and learned HOME."""
    with Wiki(tmp_path) as opened:
        with opened.memory.batch():
            ids = [opened.memory.remember(t, date="2025-01-01", force=True).id for t in (HOME, JOB)]
        trained = dict(zip(ids, map(fact_digest, (HOME, JOB)), strict=True))
        (tmp_path / FOLDER).mkdir(parents=True)
        header = AdapterManifest("wikimem-small-1", trained, (ids[0],)).header()
        save_file({"a": np.zeros(1)}, tmp_path / FOLDER / WEIGHTS, header)
        monkeypatch.setenv("WIKIMEM_LLM_MODEL", "wikimem-small-1:latest")
    llm.requests.clear()
    with Wiki(tmp_path) as opened:
        yield opened


def reply(text, likelihood=0.99):
    tokens = {"content": [{"token": text, "logprob": math.log(likelihood), "top_logprobs": []}]}
    return Status(200, {"choices": [{"message": {"content": text}, "logprobs": tokens}]})


def stored(wiki, text):
    return next(fact for fact in wiki.memory.memories(archived=True) if fact.text == text)


def test_context_leaves_an_internal_fact_out_and_ask_still_finds_it(wiki):
    block = wiki.memory.context(QUESTION).context
    assert "glassblower" in block
    assert "Tirrow" not in block
    assert "Tirrow" in repr(wiki.ask("Where does Orlen Vask live?"))


def test_another_model_gets_every_fact(wiki, monkeypatch):
    monkeypatch.setenv("WIKIMEM_LLM_MODEL", "wikimem-small-0")
    assert "Tirrow" in wiki.memory.context(QUESTION).context


def test_an_edited_fact_is_no_longer_internal(wiki):
    page = wiki.root / stored(wiki, HOME).path
    page.write_text(page.read_text().replace("Tirrow", "Halvern"))
    assert "Halvern" in wiki.memory.context(QUESTION).context


def test_an_internal_fact_is_shown_beside_a_rival_that_is_not(wiki):
    home = stored(wiki, HOME)
    with (wiki.root / home.path).open("a") as page:
        page.write(f"- Orlen Vask stays in Halvern. ^other\n    - rivals:: [[x#^{home.id}]]\n")
    assert "Tirrow" in wiki.memory.context(QUESTION).context


def test_a_damaged_adapter_hides_nothing_and_is_named_as_one_that_may_hold_a_fact(wiki):
    assert adapters_holding(Layout(wiki.root), ["another"]) == []
    (wiki.root / FOLDER / WEIGHTS).write_bytes(b"cut short")
    assert "Tirrow" in wiki.memory.context(QUESTION).context
    assert adapters_holding(Layout(wiki.root), ["another"]) == [FOLDER]


@pytest.mark.parametrize(
    ("text", "answer", "action", "decided_by"),
    [
        ("Orlen Vask resides in Tirrow.", reply(HOME), "skip", "llm"),
        ("Orlen Vask resides in Halvern.", reply(HOME), "new", "llm"),
        ("Orlen Vask resides in Tirrow.", reply(HOME, likelihood=0.3), "new", "router"),
        ("Orlen Vask resides in Halvern.", reply("Orlen Vask lives in Halvern."), "new", "router"),
        ("Orlen Vask resides in Tirrow.", Status(500), "new", "router"),
        ("Orlen Vask was born in Tirrow.", reply(HOME), "new", "router"),
        ("Orlen Vask never lived in Tirrow.", reply(HOME), "new", "router"),
        ("Orlen Vask resides in Tirrow with his sister.", reply(HOME), "new", "router"),
    ],
)
def test_the_model_settles_the_routers_doubt_only_by_reciting_a_fact_and_hides_none(
    wiki, llm, monkeypatch, text, answer, action, decided_by
):
    def in_doubt(_router, _text, known, _of_others):
        return Routing((), (), tuple(range(len(known))), "unsure", "router")

    monkeypatch.setattr(Router, "route", in_doubt)
    llm.say(answer)
    result = wiki.memory.remember(text, date="2025-06-01")
    assert (result.action, result.decided_by) == (action, decided_by)
    assert stored(wiki, HOME).state == "current"


def test_a_server_that_failed_is_not_asked_again(wiki, llm):
    reader = AdaptedModel.of(Layout(wiki.root))
    facts = [FactRecord("", stored(wiki, HOME).id, "Orlen Vask", HOME, "", "", "", "")]
    llm.say(Status(500), reply(HOME))
    assert [reader.recognise(HOME, facts) for _ in range(2)] == [None, None]
    assert len(llm.requests) == 1
