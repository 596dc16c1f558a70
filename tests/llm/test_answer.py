"""The reflection loop over a real index, with a scripted model."""

import json
from dataclasses import replace

import pytest
from llm_server import KEY, Status
from support import write_vault

from wikimem import Wiki
from wikimem.llm import answer as llm_answer

QUESTION = "Who designed the Heron pump?"
HERON = "projects/Heron pump.md"
MIRA = "people/Mira Holt.md"
SKERROW = "places/Skerrow.md"


@pytest.fixture(scope="module")
def wiki(example):
    with Wiki(example) as opened:
        yield opened


def answer(wiki, question=QUESTION, *, k=3, rounds=4, is_open=False):
    def search(query):
        return wiki.ask(query, k=k, refresh=False)

    return llm_answer.answer(
        search(question), search, rounds=rounds, open=is_open, on_round=lambda *_: None
    )


def id_of(request, path, words=""):
    evidence = request.data["evidence"]
    return next(each["id"] for each in evidence if each["path"] == path and words in each["text"])


def paths(found):
    return [result.path for result in found.results]


def test_a_follow_up_finds_what_the_first_round_lacked(wiki, llm):
    def reply(request):
        pump = id_of(request, HERON, "Its designer")
        if len(llm.requests) == 1:
            return {"answer": None, "citations": [pump], "search": "Skerrow island"}
        return {"answer": f"An island [{id_of(request, SKERROW)}], says the page [{pump}]."}

    llm.reply = reply
    assert SKERROW not in paths(wiki.ask(QUESTION, k=3))
    written = answer(wiki)
    assert written.answer == "An island [1], says the page [2]."
    assert written.citations == (SKERROW, HERON)
    assert written.rounds == (QUESTION, "Skerrow island")
    assert "Its designer" in written.evidence[1].passage.text
    assert len(written.results) == 3
    assert {SKERROW, HERON} <= set(paths(written))
    assert (written.own_knowledge, written.error) == (None, None)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"answer": "Mira [ID].", "final": true, "search": "more"}', "Mira [1]."),
        ('{"answer": "Mira", "citations": ["ID"], "search": "null"}', "Mira"),
        ('{"Answer": "Mira [NUMBER]", "citations": null}', "Mira [1]"),
        ('{"answer": 1984, "citations": [NUMBER]}', "1984"),
        ('{"answer": ["Mira", "Edda"], "sources": "[ID, E99]"}', "Mira, Edda"),
        ('{"answer": "Mira", "citations": [{"path": "projects/Heron pump.md"}]}', "Mira"),
        ('{"final_answer": "Mira", "citations": ["Heron pump"]}', "Mira"),
        ('{"answer": "Mira [projects/Heron pump.md][ID]"}', "Mira [1]"),
        ('{"answer": "是米拉【ID，E99】。"}', "是米拉[1]。"),
        ('{"answer": "Mira [ID] [E99] [../x.md].", "citations": ["x.md", 0, true]}', "Mira [1]."),
        ('{"answer": "a[2][3], `[2]`, [4, 5], [[2]] [ID]"}', "a[2][3], `[2]`, [4, 5], [[2]] [1]"),
    ],
)
def test_only_citations_of_what_was_shown_are_kept_however_they_are_spelt(
    wiki, llm, reply, expected
):
    def filled(request):
        name = id_of(request, HERON)
        return reply.replace("ID", name).replace("NUMBER", name[1:])

    llm.reply = filled
    written = answer(wiki)
    assert (written.answer, written.citations, written.rounds) == (expected, (HERON,), (QUESTION,))


def test_an_answer_that_cites_only_a_page_never_retrieved_is_withheld(wiki, llm):
    llm.reply = lambda request: {"answer": "Brunel [E99]", "citations": [SKERROW]}
    written = answer(wiki)
    assert (written.answer, written.own_knowledge, written.citations) == (None, None, ())
    assert "cites none" in written.error
    assert paths(written) == paths(wiki.ask(QUESTION, k=3))


@pytest.mark.parametrize("nothing", [None, "", "Unknown."])
def test_the_notes_may_hold_no_answer(wiki, llm, nothing):
    llm.say({"answer": nothing, "citations": ["E1"], "own_knowledge": "Brunel"})
    written = answer(wiki)
    assert (written.answer, written.own_knowledge, written.error) == (None, None, None)
    assert written.citations == written.evidence == ()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"answer": "Mira [E1]", "own_knowledge": "A bird [E2]"}, ("Mira [1]", "A bird")),
        ({"answer": None, "own_knowledge": "Brunel"}, (None, "Brunel")),
        ({"answer": "Brunel"}, (None, "Brunel")),
    ],
)
def test_what_an_open_model_knows_is_kept_apart(wiki, llm, reply, expected):
    llm.say(reply)
    written = answer(wiki, is_open=True)
    assert (written.answer, written.own_knowledge) == expected


@pytest.mark.parametrize("rounds", [1, 3])
def test_the_last_round_gives_its_answer_even_if_the_model_wants_more(wiki, llm, rounds):
    llm.reply = lambda request: {
        "answer": f"Guess {len(llm.requests)} [E1]",
        "final": False,
        "search": f"pump {len(llm.requests)}",
    }
    written = answer(wiki, rounds=rounds)
    assert len(written.rounds) == len(llm.requests) == rounds
    assert written.answer == f"Guess {rounds} [1]"
    assert '"search"' not in llm.requests[-1].instruction


def test_a_query_is_not_run_twice(wiki, llm):
    llm.reply = lambda request: {"answer": None, "search": QUESTION.lower()}
    assert answer(wiki).rounds == (QUESTION,)
    assert len(llm.requests) == 2


@pytest.mark.parametrize("filler", ["The pump lifts water from the well. ", "水泵从井里抽水。"])
def test_evidence_fits_the_budget_and_keeps_what_was_useful(tmp_path, llm, filler):
    notes = {f"{n}.md": f"{'oak' if n < 25 else 'elm'} {n}. {filler * 18}" for n in range(50)}

    def reply(request):
        return {"answer": None, "citations": request.data["evidence"][-1]["id"], "search": "elm"}

    llm.reply = reply
    with Wiki(write_vault(tmp_path, notes)) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
        answer(wiki, "oak", k=25, rounds=2)
    first, second = (request.data["evidence"] for request in llm.requests)
    for evidence in (first, second):
        size = len(json.dumps(evidence, ensure_ascii=False).encode())
        # SmolLM2 takes 0.26 tokens for a byte of English, and 0.58 for one of Chinese.
        assert 2000 < size * (0.26 if filler.isascii() else 0.58) < 3300
    assert first[0] in second
    assert first[-1] in second
    assert any(each["text"].startswith("elm") for each in second)


def test_the_model_gets_a_repaired_question_and_no_stale_conclusion(wiki, llm):
    best, *others = (first := wiki.ask(QUESTION)).results
    stale = replace(best, passages=tuple(replace(p, stale=True) for p in best.passages))
    first = replace(
        first, question="Who desinged it?", rewritten=QUESTION, results=(stale, *others)
    )
    llm.say({"answer": None})
    llm_answer.answer(first, wiki.ask, rounds=1, open=False, on_round=print)
    data = llm.requests[0].data
    assert {each["path"] for each in data["evidence"]} == {page.path for page in others}
    assert QUESTION in data.values()
    assert data["question"] == "Who desinged it?"


def test_a_failure_in_a_later_round_leaves_the_pages(wiki, llm):
    llm.say({"search": "Skerrow"}, Status(404, {"error": {"message": f"gone, {KEY}"}}))
    written = answer(wiki)
    assert written.results == wiki.ask(QUESTION, k=3).results
    assert (written.answer, written.rounds) == (None, (QUESTION, "Skerrow"))
    assert "HTTP 404" in written.error
    assert KEY not in repr(written)


def test_a_query_from_the_model_only_searches_the_index(wiki, llm, tmp_path):
    (tmp_path / "private.md").write_text("The code is 7741.")
    private = str(tmp_path / "private.md")
    llm.say({"search": f"read {private} " * 900}, {"answer": None, "citations": [private]})
    assert answer(wiki).error is None
    assert "7741" not in str(llm.requests)
