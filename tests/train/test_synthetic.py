"""The questions that pretraining makes from a vault's pages."""

from pathlib import Path
from random import Random

import pytest
from support import write_vault

from pretraining.synthetic import Synthesiser, Thesaurus
from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.store.reader import snapshot_of

pytestmark = pytest.mark.slow


def drawn(folder, count, seed=0, **options):
    with snapshot_of(folder) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        return [e.labelled for e in Synthesiser(index, encoder, seed).draw(count, **options)]


def test_questions_depend_on_the_seed_alone(example):
    assert drawn(example, 50) == drawn(example, 50) != drawn(example, 50, seed=1)


def test_a_bridge_question_joins_two_pages_that_the_notes_join(example):
    titles = {page.path: page.title for page in Wiki(example).graph().pages}
    links = {(link.source, link.target) for link in Wiki(example).graph().links}
    bridges = drawn(example, 60, kinds={"bridge": 1})
    assert len(bridges) > 40
    for each in bridges:
        first, second = each.gold
        text = (example / first).read_text(encoding="utf-8").lower()
        names = f"{titles[second]} {Path(second).stem}".lower().split()
        assert (first, second) in links or any(word in text for word in names)


def test_chinese_questions_are_made_of_whole_words(tmp_path):
    words = ["太阳能", "水泵", "每年", "需要", "更换", "密封圈", "否则", "效率", "明显", "下降"]
    with Wiki(write_vault(tmp_path, {"保养.md": "".join(words) + "。"})) as wiki:
        wiki.index()
    questions = [each.question for each in drawn(wiki.root, 10, kinds={"keywords": 1})]
    assert questions
    for question in questions:
        for word in ["保养", *words]:
            question = question.replace(word, "")
        assert not question


def test_a_word_is_swapped_for_one_of_like_meaning_and_another_stem():
    alike = {"physician", "nurse", "surgeon", "dentist"}
    words = ["doctors", "granite", "violin", "harbour", "wheat", "algebra", *sorted(alike)]
    thesaurus = Thesaurus(load_encoder(ENGLISH, fetch=True), words)
    assert {thesaurus.swap("Doctor", Random(seed)) for seed in range(20)} == alike
