"""The flat methods against independent implementations, and routes against the notes."""

import json
import math
import re
from itertools import pairwise
from types import SimpleNamespace

import networkx
import numpy as np
import pytest
from support import EXAMPLES, write_vault

from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.retrieve import dense, pagerank
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.routes import Routes
from wikimem.retrieve.whole_graph import DESCRIBES, NAMES, SYNONYM, WholeGraph
from wikimem.store.reader import snapshot_of

HERON = "Where was the designer of the Heron pump born?"
QUESTIONS = [
    json.loads(line)["question"]
    for line in (EXAMPLES / "questions.jsonl").read_text(encoding="utf-8").splitlines()
]


@pytest.fixture(scope="module")
def wiki(example):
    with Wiki(example) as opened:
        yield opened


def indexed(folder, files):
    wiki = Wiki(write_vault(folder, files))
    wiki.index()
    return wiki


def result_for(wiki, question, path, **options):
    return next(r for r in wiki.ask(question, **options).results if r.path == path)


def test_bm25_follows_the_textbook_formula(tmp_path):
    # No title holds a term of the question, so the title's extra weight plays no part.
    texts = {"p": "oak oak elm", "q": "oak ash ash ash yew fir", "r": "elm", "s": "fir yew"}
    with indexed(tmp_path, {f"{name}.md": text for name, text in texts.items()}) as wiki:
        found = {r.title: r.score for r in wiki.ask("oak elm", method="bm25").results}
    pages = {name: [name, *text.split()] for name, text in texts.items()}
    average = sum(map(len, pages.values())) / 4

    def score(page):
        norm = 1.2 * (0.25 + 0.75 * len(page) / average)
        idf = math.log(1 + (4 - 2 + 0.5) / (2 + 0.5))
        return sum(idf * page.count(t) * 2.2 / (page.count(t) + norm) for t in ("oak", "elm"))

    expected = {name: score(pages[name]) / score(pages["p"]) for name in "pqr"}
    assert found == pytest.approx(expected, abs=1e-3)


def test_dense_scores_are_the_encoders_cosines(tmp_path):
    texts = {"Bees": "Hives are opened in spring.", "Pumps": "Water is lifted from the well."}
    with indexed(tmp_path, {f"{name}.md": text for name, text in texts.items()}) as wiki:
        [best, *_] = wiki.ask("making honey", method="dense").results
    encoded = ["making honey", "Bees\n\nHives are opened in spring."]
    question, passage = load_encoder(ENGLISH, fetch=False).encode(encoded, "question")
    assert best.title == "Bees"
    assert best.score == pytest.approx(float(question.vector @ passage.vector), abs=0.005)


def test_the_sign_bit_shortlist_finds_what_exact_search_finds(wiki, monkeypatch):
    def firsts():
        return [wiki.ask(q, k=2, method="dense", refresh=False).results for q in QUESTIONS]

    exact = firsts()
    monkeypatch.setattr(dense, "EXACT_UP_TO", 10)
    monkeypatch.setattr(dense, "SHORTLIST", 30)
    assert [[(r.path, r.score) for r in rs] for rs in firsts()] == [
        [(r.path, r.score) for r in rs] for rs in exact
    ]


def test_pagerank_agrees_with_networkx(example):
    with snapshot_of(example) as index:
        graph, matches = WholeGraph.read(index), Matches(index, Question.of(HERON, None))
        walk = pagerank.PageRank(graph)
        scores, restart = walk(matches)[graph.passages] ** 2, walk.restart(matches)
    other = networkx.MultiGraph()
    weights = np.where(np.isin(graph.relation, (DESCRIBES, NAMES, SYNONYM)), pagerank.STRONG, 1)
    other.add_weighted_edges_from(zip(graph.source, graph.target, weights, strict=True))
    ranks = networkx.pagerank(other, 0.5, dict(enumerate(restart)), tol=1e-10)
    expected = np.array([ranks[node] for node in range(len(graph.passages))])
    np.testing.assert_allclose(scores, expected / expected.max(), atol=2e-3)


def test_the_graph_model_finds_the_pages_that_flat_search_misses(wiki):
    model, flat = wiki.evaluate(EXAMPLES / "questions.jsonl", ["wfm", "hybrid"])
    assert model.recall[5] > flat.recall[5] + 15


def test_a_page_that_owes_its_rank_to_a_link_shows_the_hop(wiki):
    route = result_for(wiki, HERON, "people/Mira Holt.md").route
    assert [(step.path, step.via, step.entity, step.relation) for step in route] == [
        ("projects/Heron pump.md", "match", None, None),
        ("people/Mira Holt.md", "link", "Mira Holt", "designer"),
    ]


def test_a_page_that_ranks_by_itself_has_one_step(wiki):
    [best] = wiki.ask("Mira Holt", k=1).results
    assert [(step.path, step.via) for step in best.route] == [("people/Mira Holt.md", "match")]


def test_the_best_match_by_itself_shows_no_hop_however_much_it_gains():
    """Page 0 matches best, 1 worst. Messages run 2 -> 1 -> 0, and lift both ends."""
    graph = SimpleNamespace(
        passages=np.arange(3),
        pairs=SimpleNamespace(ends=np.zeros((2, 2)), refs=np.zeros((2, 2))),
        inputs=SimpleNamespace(source=np.array([2, 1, 1, 0]), target=np.array([1, 0, 2, 1])),
    )
    own, scores = np.array([4.0, -2, 0]), np.array([6.0, 5, -6])
    ranking = SimpleNamespace(scores=scores, attention=np.full(4, 0.5))
    routes = Routes(graph, ranking, own, np.arange(3))
    assert routes.to(0) == []
    assert [(hop.source, hop.target) for hop in routes.to(1)] == [(0, 1)]


def test_every_step_of_every_route_is_an_edge_of_the_notes(wiki, example):
    links = {(link.source, link.target, link.relation) for link in wiki.graph().links}

    def spelling(text):
        return re.sub(r"[\W_]+", "", text.lower())

    def holds(path, name):
        return spelling(name) in spelling(path + (example / path).read_text(encoding="utf-8"))

    seen = set()
    for result in (r for q in QUESTIONS for r in wiki.ask(q, k=20, refresh=False).results):
        paths = [step.path for step in result.route]
        assert (result.route[0].via, paths[-1]) == ("match", result.path)
        assert len(set(paths)) == len(paths)
        for before, step in pairwise(result.route):
            seen.add(step.via)
            if step.via == "link":
                assert (before.path, step.path, step.relation) in links
            elif step.via == "backlink":
                assert (step.path, before.path, step.relation) in links
            else:
                assert holds(before.path, step.entity)
                assert step.via == "synonym" or holds(step.path, step.entity)
    assert seen >= {"link", "backlink", "mention"}


FILLER = {
    f"{name}.md": f"{name} is a painter who was born in {town}."
    for name, town in [("Ada Finch", "Leeds"), ("Tom Reed", "York"), ("Eva Lund", "Bergen")]
} | {f"{name}.md": f"{name} is a film about the sea." for name in ("Low Tide", "Gulls", "Salt")}


@pytest.mark.parametrize(("spelt", "via"), [("Oren Vale", "mention"), ("Oren T. Vale", "synonym")])
def test_a_name_with_no_link_leads_to_its_page(tmp_path, spelt, via):
    files = {
        "Glass Harbour.md": f"Glass Harbour is a 1961 film directed by {spelt}.",
        "Oren Vale.md": "He grew up in Tartu, where he was born in 1920.",
    }
    with indexed(tmp_path, files | FILLER) as wiki:
        found = result_for(
            wiki, "Where was the director of Glass Harbour born?", "Oren Vale.md", k=2
        )
    assert [(step.path, step.via, step.entity) for step in found.route] == [
        ("Glass Harbour.md", "match", None),
        ("Oren Vale.md", via, spelt),
    ]


def test_a_chinese_name_leads_to_its_page_without_spaces_or_links(tmp_path):
    files = {
        "白鹭水泵.md": "白鹭水泵是一款太阳能水泵，设计者是林小满。",
        "林小满.md": "她一九八四年出生在泉州，从小喜欢修理机器。",
        "周远.md": "他出生在成都，是一名会计。",
        "陈青.md": "她出生在大连，是一座水坝的设计者。",
        "白鹭.md": "白鹭出生在湿地，那里水草丰美。",
        "水泵保养.md": "水泵每年要更换一次密封圈。",
    }
    with indexed(tmp_path, files) as wiki:
        question = "白鹭水泵的设计者出生在哪里？"
        found = result_for(wiki, question, "林小满.md", k=3)
        assert "林小满" not in [r.title for r in wiki.ask(question, k=3, method="hybrid").results]
    assert [(step.via, step.entity) for step in found.route] == [
        ("match", None),
        ("mention", "林小满"),
    ]


def test_a_page_is_found_by_its_file_name_whatever_its_title(tmp_path):
    with indexed(tmp_path, {"recipes/borscht.md": "# Sunday soup\n\nBeets."} | FILLER) as wiki:
        assert [r.path for r in wiki.ask("borscht", method="bm25").results] == [
            "recipes/borscht.md"
        ]


@pytest.mark.parametrize("method", ["wfm", "hybrid", "bm25", "dense", "ppr"])
def test_a_larger_k_only_adds_pages_with_falling_scores(wiki, method):
    few, many = (wiki.ask(HERON, k=k, method=method).results for k in (3, 1000))
    assert many[:3] == few
    assert len({r.path for r in many}) == len(many)
    assert all(a.score >= b.score for a, b in pairwise(many))


@pytest.mark.parametrize("text", ["", "oak", "[[a]] [[b]]"])
def test_a_vault_of_one_small_page_answers(tmp_path, text):
    with indexed(tmp_path, {"oak.md": text}) as wiki:
        for method in ("wfm", "ppr", "hybrid"):
            assert [r.path for r in wiki.ask("oak", method=method).results] == ["oak.md"]
