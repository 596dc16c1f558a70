"""`found` and `min_score`, and tiny vaults, where scores are hardest to get right."""

import pytest
from support import run, run_json, write_vault

from wikimem import Wiki, WikimemError

QUESTION = "Where was the designer of the Heron pump born?"
ELSEWHERE = "kubernetes ingress controller"

TOWNS = "Oslo Lyon Graz Porto Leeds Turin Ghent Basel Cork Malmo".split()  # noqa: SIM905
BAKERS = {
    f"{first} {last}.md": f"{first} {last} is a baker who was born in {town} in {1950 + at}."
    for last in ("Dahl", "Roux")
    for at, (first, town) in enumerate(
        zip("Ada Ben Cleo Dan Eva Finn Gus Hana Ivo Jan".split(), TOWNS, strict=True)  # noqa: SIM905
    )
}
TINY = BAKERS | {
    "Heron pump.md": "The Heron pump lifts water from the quarry. "
    "It was designed by [[Mira Holt]].",
    "Mira Holt.md": "She grew up in Tromso, where she was born in 1971.",
    "Astronomy.md": "",
    "Tax return.md": "---\ntags: [todo]\n---\n",
}


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("tiny"), TINY)) as wiki:
        wiki.index()
        yield wiki


@pytest.mark.parametrize("method", ["wfm", "hybrid", "bm25"])
def test_a_question_on_another_subject_is_not_found(example, method):
    with Wiki(example) as wiki:
        assert wiki.ask(QUESTION, method=method).found
        assert not wiki.ask(ELSEWHERE, method=method).found
        assert not wiki.ask("How do I get a refund on my student loan?", method=method).found


def test_what_is_not_found_is_still_listed_with_low_scores(example):
    answer = run_json("ask", ELSEWHERE, "--vault", example)
    assert answer["found"] is False
    assert len(answer["results"]) == 5
    assert answer["results"][0]["score"] < 0.2
    assert run("ask", ELSEWHERE, "--vault", example).stdout.startswith("No page is likely")


def test_min_score_leaves_out_weaker_pages(example):
    every = run_json("ask", QUESTION, "--vault", example)["results"]
    kept = run_json("ask", QUESTION, "--vault", example, "--min-score", every[1]["score"])
    assert kept["results"] == every[:2]
    nothing = run_json("ask", ELSEWHERE, "--vault", example, "--min-score", 0.5)
    assert (nothing["results"], nothing["found"]) == ([], False)


@pytest.mark.parametrize("least", [-1, 50, float("nan")])
def test_a_least_score_that_is_no_chance_is_refused(tiny, least):
    with pytest.raises(WikimemError, match="from 0 to 1"):
        tiny.ask(QUESTION, min_score=least)


@pytest.mark.parametrize("question", ["astronomy", "tax return"])
def test_an_empty_note_answers_nothing(tiny, question):
    answer = tiny.ask(question, verbatim=True)
    assert not answer.found
    assert answer.results[0].score < 0.2


def test_a_tiny_vault_shows_the_hop_with_a_real_score(tiny):
    answer = tiny.ask(QUESTION, k=2)
    [mira] = [result for result in answer.results if result.path == "Mira Holt.md"]
    assert answer.found
    assert mira.score > 0.2
    assert [step.path for step in mira.route] == ["Heron pump.md", "Mira Holt.md"]


def test_the_terminal_leaves_out_the_padding_unless_asked(tiny):
    ask = "ask", QUESTION, "--vault", tiny.root, "-k", 20
    short, whole = run(*ask).stdout, run(*ask, "--min-score", 0).stdout
    assert "→ Mira Holt" in short
    assert "more scored next to nothing" in short
    assert short.count("↳") < whole.count("↳") == 20


def test_a_page_that_the_user_approved_counts_as_found(own_example):
    with Wiki(own_example) as wiki:
        wiki.memory.feedback(question=ELSEWHERE, good=["projects/Rook gateway.md"])
        assert wiki.ask(ELSEWHERE).found
