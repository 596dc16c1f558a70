"""Which sentences of a turn become facts with no LLM, and how they are reworded."""

from datetime import datetime

import pytest

from wikimem.memory.consolidate.statements import statements
from wikimem.vault.entry_format import Entry


def drawn(text, speaker="Ana"):
    return [each.text for each in statements(Entry("a", text, datetime(2026, 1, 4), speaker))]


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        ("i live in berlin", "Ana lives in berlin."),
        ("I work in Boston and love hiking.", "Ana works in Boston. Ana loves hiking."),
        ("I like tea and cake. Any tips?", "Ana likes tea and cake."),
        ("I don't drink alcohol, by the way.", "Ana doesn't drink alcohol."),
        ("I no longer work at Acme.", "Ana no longer works at Acme."),
        ("Last month I moved to Oslo.", "Ana moved to Oslo in December 2025."),
        ("I adopted a puppy yesterday!", "Ana adopted a puppy on 2026-01-03."),
        ("I'm Dutch.", "Ana is Dutch."),
        (
            "My wife is a dentist. She speaks Thai.",
            "Ana's wife is a dentist. Ana's wife speaks Thai.",
        ),
        ("I saw how therapy and support groups improved my life.", ""),
        ("I quit pottery, which I use for peace.", "Ana quit pottery."),
        ("The staging database runs on port 5433.", "The staging database runs on port 5433."),
        ("我是一名护士，在北京工作。", "Ana是一名护士。 Ana在北京工作。"),
        ("我老家在湖南，现在定居广州。", "Ana的老家在湖南。 Ana现在定居广州。"),
        ("我去年考上了研究生。", "Ana于2025年考上了研究生。"),
        ("我妈妈是老师，她喜欢爬山。", "Ana的妈妈是老师。 Ana的妈妈喜欢爬山。"),
    ],
)
def test_a_statement_is_reworded_to_stand_alone(said, facts):
    assert " ".join(drawn(said)) == facts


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


def test_a_standing_request_is_kept_in_the_users_words():
    assert drawn("Please always use metric units.", "user") == [
        "The user asks: “Please always use metric units.”"
    ]
    assert drawn("以后请用中文回答。", "用户") == ["用户要求：“以后请用中文回答。”"]
    assert drawn("Never mind. Always happy to chat!", "user") == []
