"""Words, names, mentions and the edges that a vault's text gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import write_vault

from wikimem import Wiki
from wikimem.graph.builder import find_names, page_names
from wikimem.graph.names import Mentions, group_id, name_key
from wikimem.graph.passage_parts import PARTS, Parts
from wikimem.retrieve import whole_graph
from wikimem.store.reader import snapshot_of
from wikimem.text.sentences import sentence_starts
from wikimem.text.words import terms, topic_terms, words
from wikimem.vault.links import PageNames


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C++ and C#, v2.1 PROJ-1234", ["c++", "and", "c#", "v2.1", "proj", "1234"]),
        ("Mühle STRAßE ｆｕｌｌ", ["muhle", "strasse", "full"]),
        ("用GPT写代码", ["用", "gpt", "写代码"]),
        ("snake_case 🌲", ["snake", "case", "🌲"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
    ],
)
def test_words_keep_what_people_search_for(text, expected):
    assert words(text) == expected


def test_unspaced_text_gives_each_character_and_each_pair():
    assert sorted(terms("松树林")) == sorted(["松", "树", "林", "松树", "树林"])


def test_forms_of_an_english_word_share_a_term():
    assert terms("designing pumps") == terms("designed pump")
    assert set(terms("emit metadata")) < set(terms("emitMetadata"))


def test_stop_words_count_only_when_a_question_has_nothing_else():
    assert topic_terms("where is the pump") == ["pump"]
    assert topic_terms("The Who") == ["the", "who"]


def test_initials_and_titles_do_not_end_a_sentence():
    text = "Dr. J. Holt came. She left!\n松树很高。竹子不高。"
    starts = [text[start : start + 3] for start in sentence_starts(text)]
    assert starts == ["Dr.", "She", "松树很", "竹子不"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(), st.text(), st.text(alphabet="aB .\n。松"))
def test_parts_tile_their_text_and_fit_a_mask(title, heading, plain):
    parts = Parts.of(title, heading, plain * 8)
    assert "".join(parts.texts()) == f"{title}\n{heading}\n{plain * 8}"
    assert len(parts.texts()) <= PARTS


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("The pump was built by Mira Holt in Skerrow.", {"Mira Holt", "Skerrow"}),
        ("However, nothing is named here.", set()),
        ("She left the Bank of England.", {"Bank of England", "Bank", "England"}),
        ("Call read_page first.", {"read_page"}),
        ("李明去年在杭州读了《三体》。", {"李明", "杭州", "三体"}),
    ],
)
def test_names_are_found_with_or_without_capitals(sentence, names):
    assert {name for name, _ in find_names(sentence)} == names


@pytest.mark.parametrize(
    ("title", "name"),
    [("Oak (tree)", "oak"), ("Geely (吉利汽车)", "吉利汽车"), ("Elevator/电梯效应", "电梯效应")],
)
def test_a_page_also_goes_by_the_short_forms_of_its_title(title, name):
    assert name in page_names(PageNames("n-17.md", title, ()))


def test_a_kind_in_brackets_is_no_name_of_the_page():
    assert "tree" not in page_names(PageNames("n-17.md", "Oak (tree)", ()))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("data set", "Datasets", True),
        ("John F. Kennedy", "John Kennedy", True),
        ("The Old Wood", "old-wood", True),
        ("Plan A", "Plan B", False),
        ("Heron pump", "Heron", False),
    ],
)
def test_only_near_identical_names_are_synonyms(one, other, same):
    assert (group_id(name_key(one)) == group_id(name_key(other))) is same


def test_a_mention_is_a_whole_word_or_lies_in_unspaced_text():
    known = Mentions(["oak", "red oak", "松树"])
    assert known.find(name_key("Soaked by the Red Oak, 这里有松树林")) == [
        ("red oak", False),
        ("oak", True),
        ("松树", False),
    ]


def test_the_whole_graph_has_both_layers_and_typed_edges(tmp_path):
    files = {
        "pump.md": '---\ndesigner: "[[Mira Holt]]"\n---\nIt is tested on a data set. #water\n',
        "Mira Holt.md": "She keeps bees. #water\n",
        "dataset.md": "Rows, kept by the Data Set team and by Mira Holt.\n",
        "other.md": "The Data Set is large.\n",
    }
    with Wiki(write_vault(tmp_path, files)) as wiki:
        wiki.index()
    with snapshot_of(wiki.root) as index:
        graph = whole_graph.WholeGraph.read(index)
    to_passage = graph.target < len(graph.passages)
    assert (graph.source >= len(graph.passages)).all()
    across = {whole_graph.DESCRIBES, whole_graph.LINKS, whole_graph.MENTIONS, whole_graph.TAGS}
    assert set(graph.relation[to_passage]) == across
    designer = whole_graph.PLAIN_LINK + 1
    assert set(graph.relation[~to_passage]) == {whole_graph.NAMES, whole_graph.SYNONYM, designer}
