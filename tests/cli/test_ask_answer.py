"""`ask --answer` as a user runs it, with a scripted model and with a real one."""

import json

import pytest
from llm_server import KEY, Status
from support import run, write_vault

from wikimem import Wiki
from wikimem.llm.client import required_chat
from wikimem.llm.replies import LlmError

pytestmark = pytest.mark.slow

QUESTION = "Where was the designer of the Heron pump born?"


def born_in_skerrow(request):
    if len(request.data["searched"]) == 1:
        return {"answer": None, "search": "Mira Holt born\x1b[2J"}
    name = next(e["id"] for e in request.data["evidence"] if "born in [[Skerrow]]" in e["text"])
    return {"answer": f"[red]In Skerrow\x1b[2J [{name}].", "own_knowledge": "It rains there."}


def test_the_terminal_shows_rounds_then_the_answer_its_sources_and_the_pages(example, llm):
    llm.reply = born_in_skerrow
    done = run("ask", QUESTION, "--answer", "--open", "--vault", example)
    assert done.stderr.splitlines() == [f"Round 1: {QUESTION}", r"Round 2: Mira Holt born\x1b[2J"]
    answer, sources, own, first_page, *_ = done.stdout.split("\n\n")
    assert answer == r"[red]In Skerrow\x1b[2J [1]."
    assert sources == "[1] people/Mira Holt.md:11-13"
    assert own.startswith("Not from the notes")
    assert first_page.startswith("1. ")


def test_json_adds_the_answer_to_the_pages(example, llm):
    llm.reply = born_in_skerrow
    fields = json.loads(run("ask", QUESTION, "--answer", "--json", "--vault", example).stdout)
    assert "In Skerrow" in fields["answer"]
    assert fields["citations"] == ["people/Mira Holt.md"]
    assert (len(fields["rounds"]), len(fields["results"])) == (2, 5)


@pytest.mark.parametrize(
    ("env", "line"), [({"WIKIMEM_LLM_URL": None}, "Set WIKIMEM_LLM_URL"), ({}, "refused the key")]
)
def test_without_a_working_model_the_pages_still_appear(example, llm, env, line):
    llm.say(Status(401, {"error": {"message": KEY}}))
    done = run("ask", QUESTION, "--answer", "--vault", example, env=env, code=None)
    assert "people/Mira Holt.md" in done.stdout
    assert "no answer" not in done.stdout
    assert line in done.stderr
    assert KEY not in done.stdout + done.stderr


def test_the_model_sees_the_date_of_a_fact(tmp_path, llm):
    page = "---\nwikimem: facts\n---\n- 2024-05-01: Ada lives in Ghent. ^aaaa1111\n"
    llm.say({"answer": "Ghent [E1]"})
    with Wiki(write_vault(tmp_path, {"memory/Ada.md": page})) as wiki:
        wiki.index()
        assert wiki.answer("Where does Ada live?").evidence[0].passage.id == "aaaa1111"
    assert llm.requests[0].data["evidence"][0]["date"] == "2024-05-01"


def test_a_real_server_holds_its_model_to_the_shape(real_llm):
    shape = {"colour": {"enum": ["blue", "green"]}}
    reply = required_chat().ask("Name the colour.", {"thing": "the sky"}, dict, shape)
    assert reply in ({"colour": "blue"}, {"colour": "green"})


def test_a_model_that_a_real_server_lacks_is_named(real_llm, monkeypatch):
    monkeypatch.setenv("WIKIMEM_LLM_MODEL", "absent")
    with pytest.raises(LlmError, match=r"404.*absent"):
        required_chat().ask("Name the colour.", {}, dict)


def test_whatever_a_tiny_real_model_says_the_answer_is_cited_or_withheld(real_llm, tmp_path):
    with Wiki(write_vault(tmp_path, {"Heron.md": "Mira Holt designed the Heron pump."})) as wiki:
        wiki.index()
        written = wiki.answer("Who designed the Heron pump?", rounds=1)
    assert [result.path for result in written.results] == ["Heron.md"]
    assert written.citations == (("Heron.md",) if written.answer else ())
    assert written.error is None or "no usable reply" in written.error
