"""The pairs that a vault gives, and what is kept from the judge."""

import pytest
from support import write_vault

from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.feedback.labelled import labelled_by_feedback
from wikimem.progress import silent
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import build_dataset, wiki_graph
from wikimem.train.judge import without_source
from wikimem.train.pairs import Pair, written_pairs

NOTES = {
    "Kiln.md": "---\naliases: [the big oven]\n---\n## Firing schedule\n\n"
    "It is lined with [[Brick|hard white blocks]] from the quarry. See [[Nowhere]].\n\n"
    "```\nx = f(1, 2) + g[3] * 4 - y / 5\n```\n",
    "Brick.md": "这种砖可以用来砌[[Kiln|窑]]的内壁。",
}


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path, NOTES)) as opened:
        opened.index(encoder=ENGLISH)
        yield opened


def pairs_of(wiki):
    wiki.index()
    with snapshot_of(wiki.root) as index:
        return {(pair.kind, pair.text, *pair.gold) for pair in written_pairs(index)}


def test_links_mean_their_target_and_other_texts_their_own_page(wiki):
    lined, chinese = (
        "It is lined with hard white blocks from the quarry.",
        "这种砖可以用来砌窑的内壁。",
    )
    assert pairs_of(wiki) == {
        ("title", "Kiln", "Kiln.md"),
        ("title", "the big oven", "Kiln.md"),
        ("heading", "Firing schedule", "Kiln.md"),
        ("sentence", lined, "Kiln.md"),
        ("link", lined, "Brick.md"),
        ("anchor", "hard white blocks", "Brick.md"),
        ("title", "Brick", "Brick.md"),
        ("sentence", chinese, "Brick.md"),
        ("link", chinese, "Kiln.md"),
        ("anchor", "窑", "Kiln.md"),
    }


def test_memory_gives_no_pair(wiki):
    before = pairs_of(wiki)
    wiki.memory.remember("The key to the [[Kiln]] is kept under the third flower pot.")
    assert pairs_of(wiki) == before


def test_feedback_gives_the_latest_good_pages_where_they_are_now(wiki):
    def labelled():
        engine = wiki._engine
        return engine.read(lambda index: labelled_by_feedback(engine, index), refresh=True)

    wiki.memory.feedback(question="what is hot", good=["Brick.md", "Kiln.md"])
    wiki.memory.feedback(question="What is hot?", bad=["Brick.md"])
    wiki.memory.feedback(question="what is cold", bad=["Kiln.md"])
    (wiki.root / "Kiln.md").rename(wiki.root / "Oven.md")
    assert labelled() == [Labelled("what is hot", ("Oven.md",))]
    wiki.memory.reset_feedback()
    assert labelled() == []


@pytest.mark.slow
def test_nothing_of_a_held_out_passage_reaches_training_with_any_seed(example):
    with snapshot_of(example) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        one, other = (build_dataset(index, encoder, [], seed, silent) for seed in (0, 1))
        digests = index.arrays.rows["digest"][wiki_graph(index)[1]]
    judged = {each.pair for each in one.for_judge}
    assert judged == {each.pair for each in other.for_judge}
    assert judged.isdisjoint(each.pair for each in one.for_ranker)
    held = {pair.digest for pair in judged}
    assert held
    assert held.isdisjoint(each.pair.digest for each in (*one.training, *other.training))
    assert held.isdisjoint(digests[one.graph.source[one.graph.source < len(digests)]].tolist())


def test_the_judge_hides_a_links_page_but_nothing_from_a_users_question(wiki):
    with snapshot_of(wiki.root) as index:
        link = next(p for p in written_pairs(index) if p.kind == "link" and p.path == "Kiln.md")
        assert without_source(index, link).alive.nonzero()[0].tolist() == index.page_ids(link.gold)
        assert without_source(index, Pair("labelled", "oven", ("Kiln.md",))).alive.all()
