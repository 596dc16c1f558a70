"""Folding, scripts, sentences and numbers, in English and Chinese."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimem.text.folding import compose, fold, fold_case, fold_link, fold_width
from wikimem.text.numbers import read_number
from wikimem.text.scripts import cell_width, has_unspaced, is_chinese
from wikimem.text.sentences import split_sentences


def test_only_the_fold_for_searching_drops_accents():
    assert fold("Ｃafe\u0301") == "cafe"
    assert fold_case("Cafe\u0301  Straße") == "café  strasse"
    assert fold_link(" Cafe\u0301  Noir") == "café noir"
    assert fold_width("Ｃafé ２") == "Café 2"
    assert compose("Ｃafe\u0301") == "Ｃafé"


@pytest.mark.parametrize(
    ("text", "expected"),
    [("我用 Python 写代码", True), ("𠮷𠮷", True), ("I met 小林 in Porto", False), ("", False)],
)
def test_chinese_is_told_from_english_with_rare_characters_too(text, expected):
    assert is_chinese(text) is expected


def test_unspaced_scripts_are_found_anywhere_in_a_text():
    assert all(map(has_unspaced, ["Oak 橡", "Oak かし", "Oak 참", "Oak โอ"]))
    assert not has_unspaced("Chêne дуб")


def test_a_chinese_character_takes_two_cells():
    assert cell_width("é松，") == 5


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mrs. Lee met Dr. J. Holt. ", "She left."],
        ["Use a queue, e.g. Kafka vs. Redis. ", "Both work."],
        ["It is written in Go. ", "It is fast."],
        ["Hi! ", "I moved to Porto."],
        ["No, I don't. ", "That is Ana’s. ", "Ask her."],
        ['He said "Stop." ', "Version 2.1 is out."],
        ["真的吗？！", "他说：“好。”", "『走。』", "再见"],
        ["one\n\n", "two。\n", "three\n"],
    ],
)
def test_a_text_splits_into_its_sentences(sentences):
    assert split_sentences("".join(sentences)) == sentences


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(alphabet="aB .?'\n。”松", min_size=1))
def test_sentences_lose_nothing_and_none_is_empty(text):
    assert "".join(split_sentences(text)) == text
    assert all(split_sentences(text))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("12", 12), ("twelve", 12), ("Twenty-one", 21), ("ninety nine", 99), ("third", 3),
        ("十", 10), ("两", 2), ("二十一", 21), ("一百零五", 105), ("三千五", 3500),
        ("两万五", 25_000), ("二零二六", 2026),
    ],
)  # fmt: skip
def test_a_number_is_read_from_its_words(text, value):
    assert read_number(text) == value


@pytest.mark.parametrize("text", ["", "many", "十几"])
def test_other_words_are_no_number(text):
    with pytest.raises(ValueError, match="not a number"):
        read_number(text)
