"""Which clauses of a turn become facts with no LLM."""

from datetime import datetime

import pytest

from wikimem.encoder.tuned import load_tuned
from wikimem.memory.consolidate.statements import statements
from wikimem.vault.entry_format import Entry


def found(text, speaker="Ana", before=""):
    return list(statements(load_tuned(), Entry("a", text, datetime(2026, 1, 4), speaker), before))


def drawn(*args, **options):
    return [each.text for each in found(*args, **options)]


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("i live in berlin", "i live in berlin."),
        ("I tutor physics. Any tips on a lesson about waves?", "I tutor physics."),
        ("I no longer work at Acme.", "I no longer work at Acme."),
        ("Last month I moved to Oslo.", "Last month (2025-12) I moved to Oslo."),
        ("I adopted a puppy yesterday!", "I adopted a puppy yesterday (2026-01-03)."),
        ("我去年考上了研究生。", "我去年 (2025)考上了研究生。"),
        ("Thanks, that helps a lot. " * 30 + "I am allergic to bees.", "I am allergic to bees."),
    ],
    ids=lambda value: value[-20:],
)
def test_a_lasting_clause_is_kept_in_its_own_words(said, facts):
    assert " ".join(drawn(said)) == facts


def test_a_short_answer_is_kept_with_its_question():
    assert drawn("At Siemens.", before="Nice. Where do you work?") == [
        "Where do you work? — At Siemens."
    ]


def test_the_turn_before_shows_what_is_only_to_be_translated():
    assert (
        drawn("I am a vet and I live in Graz.", before="Sure, paste the text to translate.") == []
    )


@pytest.mark.parametrize(
    "said",
    [
        "I live in Paris?",
        "Did I tell you I live in Paris?",
        "If I move to Denver, I need snow tyres.",
        "Suppose this. I live in Texas.",
        "I might move to Oslo.",
        "I almost moved to Oslo.",
        "In my novel, I live on Mars.",
        "I'm Batman. Just kidding.",
        "Yeah right, I'm the Queen of England.",
        "I'm the king of procrastination haha",
        'My sister said "I am moving to Canada".',
        "My friend thinks I live in Paris.",
        "Write a letter for him: I am an accountant at Deloitte.",
        "> I live in Paris.",
        "```\nI live in Paris.\n```",
        "You live in Paris.",
        "I love it!",
        "I love the colours!",
        "I'm so tired today.",
        "I have a question about taxes.",
        "My test is failing with a KeyError.",
        "我是不是应该辞职？",
        "假如我住在国外，我有医保。",
        "我是秦始皇，开玩笑的。",
        "我同事说他要辞职。",
        "帮我写一段介绍：我是一名律师，毕业于北京大学。",
        "我真是服了。",
    ],
)
def test_what_is_asked_supposed_quoted_or_fleeting_is_no_fact(said):
    assert drawn(said) == []


@pytest.mark.parametrize("speaker", ["assistant", "Claude", "travel-bot", "助手"])
def test_a_program_states_no_facts(speaker):
    assert drawn("I live in Paris. 我住在北京。", speaker) == []


@pytest.mark.parametrize(
    ("said", "category"),
    [
        ("Please always use metric units.", "rule"),
        ("以后请用中文回答。", "rule"),
        ("I'm allergic to shellfish.", "health"),
        ("My name is Tove.", "identity"),
        ("My wifi password is correct-horse.", "secret"),
        ("I collect stamps.", "fact"),
    ],
)
def test_a_clause_has_a_category(said, category):
    assert [each.category for each in found(said, "user")] == [category]
