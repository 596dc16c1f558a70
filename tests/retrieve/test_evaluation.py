"""`eval`: its figures against sums done by hand, and its question files."""

import json

import pytest
from support import EXAMPLES, failure, run, write_vault

from wikimem import Wiki, WikimemError
from wikimem.retrieve.evaluation import Labelled, ndcg, read_labelled, recall

# Pages of one length, so BM25 ranks them by how often they hold the word.
NOTES = {
    "p1.md": "kiwi kiwi kiwi plum\n",
    "p2.md": "kiwi kiwi pear pear\n",
    "p3.md": "kiwi lime lime lime\n",
    "p4.md": "date date date date\n",
}
QUESTIONS = (
    '{"question": "kiwi", "gold": ["p1.md", "p3.md"]}\n'  # Ranks 1 and 3.
    '{"question": "lime", "gold": ["p3.md"]}\n'  # Rank 1.
    '{"question": "pear", "gold": ["p4.md"]}\n'  # Not found.
)
GOOD = '{"question": "Why?", "gold": ["people/Mühle.md"]}'


@pytest.fixture(scope="module")
def fruit(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("fruit"), NOTES)) as wiki:
        wiki.index()
    return wiki.root


def read(*lines):
    return read_labelled(lines, "q.jsonl", ["people/Mühle.md", "Home.md"])


def test_figures_equal_those_worked_out_by_hand(fruit):
    args = "eval", "-", "--method", "bm25", "--vault", fruit
    # nDCG: ((1 + 1/2) / (1 + 1/log2(3)) + 1 + 0) / 3 = (0.9197 + 1) / 3.
    assert json.loads(run(*args, "--json", stdin=QUESTIONS).stdout) == {
        "method": "bm25",
        "questions": 3,
        "R@2": 50.0,
        "R@5": 66.7,
        "R@10": 66.7,
        "R@20": 66.7,
        "nDCG@10": 64.0,
    }
    assert run(*args, stdin=QUESTIONS).stdout == (
        "3 questions           R@2      R@5     R@10     R@20  nDCG@10\n"
        "bm25                 50.0     66.7     66.7     66.7     64.0\n"
    )


def test_a_page_past_the_cut_counts_for_nothing():
    ranked = list("abcdefghijkl")
    assert recall(ranked, ["b", "k"], 10) == 0.5
    assert ndcg(ranked, ["b", "k"]) == pytest.approx(0.63093 / 1.63093, abs=1e-5)
    assert ndcg(ranked, ranked) == pytest.approx(1)


def test_all_methods_are_compared_and_the_model_beats_flat_search_on_the_example(example):
    done = run("eval", EXAMPLES / "questions.jsonl", "--vault", example, "--json")
    rows = {row["method"]: row["R@5"] for row in map(json.loads, done.stdout.splitlines())}
    assert list(rows) == ["wfm", "hybrid", "bm25", "dense", "ppr"]
    assert rows["wfm"] > max(rows["hybrid"], rows["bm25"], rows["dense"])


@pytest.mark.parametrize(
    "gold",
    [
        "people/Mühle.md",
        ["./people/Mühle.md"],
        ["people\\Mühle.md"],
        ["people/Mu\u0308hle.md"],
        ["people/Mühle.md", "people/Mühle.md"],
    ],
)
def test_a_gold_path_may_be_spelt_as_any_system_spells_it(gold):
    line = json.dumps({"id": 7, "question": "Why?", "gold": gold})
    assert read("", line, " ") == [Labelled("Why?", ("people/Mühle.md",))]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Why?", "not JSON"),
        ("[", "spread over several lines"),
        (GOOD[:-1], "not JSON"),
        ("[" * 100_000, "nested too deeply"),
        (f"[{GOOD}]", "not a JSON object"),
        ('{"gold": ["Home.md"]}', '"question" is missing'),
        ('{"question": 7, "gold": ["Home.md"]}', '"question" is missing or is not text'),
        ('{"question": "Why?", "gold": []}', '"gold" is missing'),
        ('{"question": "Why?", "gold": [7]}', "not a list of paths"),
        ('{"question": "Why?", "gold": ["Mühle.md"]}', "Did you mean people/Mühle.md?"),
        ('{"question": "Why?", "gold": ["../x"]}', "../x is no page of this vault"),
        (GOOD.replace("Why?", "y" * 10_001), "limit is 10,000"),
    ],
    ids=lambda text: text[:30],
)
def test_a_malformed_line_is_named_with_its_cause(line, cause):
    with pytest.raises(WikimemError, match=r"^q\.jsonl, line 3: ") as caught:
        read(GOOD, "", line)
    assert cause in str(caught.value)
    assert len(str(caught.value).splitlines()) <= 2


def test_a_file_with_no_questions_is_a_failure(fruit, tmp_path):
    (file := tmp_path / "empty.jsonl").touch()
    assert f"{file} holds no questions" in failure("eval", file, "--vault", fruit)
