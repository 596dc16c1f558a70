"""One word, however it is spelt or inflected."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, write_vault

from wikimem import Wiki
from wikimem.graph.names import stable_key
from wikimem.graph.passage_parts import Parts
from wikimem.memory.facts.subjects import subject_key
from wikimem.retrieve.bm25 import Bm25
from wikimem.retrieve.question import Question
from wikimem.store.reader import snapshot_of
from wikimem.text.folding import fold, simplify
from wikimem.text.words import terms, word_spans

REPORTS = (ROOT / "tests/cases/spellings.jsonl").read_text(encoding="utf-8").splitlines()

NOTES = {
    "Haus": "Die Häuser sind alt.",
    "Rechnung": "Ich habe die Rechnungen bezahlt.",
    "Preis": "Die Preise steigen.",
    "cheval": "Les chevaux sont dans le pré.",
    "manger": "Nous avons mangé à midi.",
    "canción": "Las canciones son bonitas.",
    "libro": "Compré dos libros ayer.",
    "gatto": "I gatti sono sul tetto.",
    "fiets": "De fietsen staan in het schuurtje.",
    "książka": "Nie mam tej książki.",
    "kitap": "Bu kitapları çok sevdim.",
    "новый": "Купил новую лампу.",
    "Москва": "Мы жили в Москве.",
    "θάλασσα": "Το χρώμα της θάλασσας.",
    "مكتبة": "ذهبت إلى المكتبة.",
    "אופניים": "תִּקּוּן אוֹפַנַּיִם.",
    "שוק": "קניתי לחם בשוק.",
    "Mueller": "Met Müller at the fair.",
    "Århus": "The ferry to Aarhus was late.",
    "2.3.1": "Fixed in v2.3.1 at last.",
}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Søren Łukasz Đorđe", "soren lukasz dorde"),
        ("Ærø Œuvre Straße Þór", "aero oeuvre strasse thor"),
        ("Diyarbakır İzmir Ħamrun", "diyarbakir izmir hamrun"),
        ("Hawaiʻi Silben\u00adtrennung", "hawaii silbentrennung"),
        ("張國華在臺灣後面看著", "张国华在台湾后面看着"),
        ("الزَّيْتُونَ", "الزيتون"),
        ("أحمـــد إلى ٢٠٢٤", "احمد الي 2024"),
        ("کتاب فارسی", "كتاب فارسي"),
        ("סֵפֶר", "ספר"),
    ],
)
def test_spellings_of_a_word_share_its_terms(one, other):
    assert terms(one) == terms(other)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text(st.characters(max_codepoint=0x9FFF, exclude_categories=["Cs"])))
def test_folding_twice_changes_nothing_and_simplifying_keeps_offsets(text):
    assert fold(fold(text)) == fold(text)
    assert len(simplify(text)) == len(text)


def test_vowel_marks_do_not_end_a_word():
    assert word_spans("סֵפֶר עַל") == [(0, 5), (6, 9)]


def test_stored_keys_tell_letters_apart():
    assert stable_key("Søren's 髮 Café") == "søren s 髮 cafe"
    assert subject_key("Bjørn") != subject_key("Bjorn")


def test_english_gets_no_other_stems():
    assert not Parts.of("Pumps", "", "The die is cast, and a van was at the door.").stem_counts()


@pytest.mark.parametrize("report", [*map(json.loads, REPORTS)], ids=lambda report: report["name"])
def test_a_reported_question_finds_its_page_first(report, tmp_path):
    with Wiki(write_vault(tmp_path, report["files"])) as wiki:
        wiki.index()
        assert wiki.ask(report["question"]).results[0].path == report["first"]


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    files = {f"{place}.md": text for place, text in enumerate(NOTES.values())}
    with Wiki(write_vault(tmp_path_factory.mktemp("forms"), files)) as wiki:
        wiki.index()
    return wiki.root


@pytest.mark.parametrize("word", NOTES)
def test_one_word_matches_its_other_form_and_nothing_else(notes, word):
    with snapshot_of(notes) as index:
        [rows] = Bm25(index, Question.of(word, None), 0).passages.nonzero()
        assert [found.plain for found in index.passages(rows.tolist()).values()] == [NOTES[word]]


def test_the_form_as_typed_comes_before_other_forms(tmp_path):
    files = {
        "a.md": "Die Rechnungen sind da.",
        "b.md": "Die Rechnung ist da.",
        "c.md": "Er ist da.",
    }
    with Wiki(write_vault(tmp_path, files)) as wiki:
        wiki.index()
        assert [hit.path for hit in wiki.ask("Rechnung").results[:2]] == ["b.md", "a.md"]
