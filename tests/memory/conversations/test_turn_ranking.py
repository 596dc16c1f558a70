"""`ask` finds turns by what was said round them, by whom and when."""

from datetime import date

import pytest

from wikimem import Wiki
from wikimem.text.time_phrases import find_time_phrases

TODAY = "2026-03-18"
ENGLISH = {
    "2024-05-11": ["Ana: I went on a trip to Oslo.", "Ben: Nice, was it cold?"],
    "2025-05-20": [
        "Ana: I went on a trip to Seville.",
        "Ben: What was your favourite dish there?",
        "Ana: Cold almond soup, easily.",
        "Ben: I must try that.",
    ],
    "2025-09-02": [
        "Ana: I went on a trip to Ghent.",
        "Ben: I have started learning the cello.",
        "Ana: I have started learning the oboe.",
    ],
    "2026-03-17": [
        "Ana: The boiler broke down this morning.",
        "Ben: Oh dear.",
        "Ana: My landlord is away until Monday.",
        "Ben: You can shower at ours.",
    ],
}
CHINESE = {
    "2024-05-11": ["小林: 我去西安旅游了。", "老周: 那边热不热？"],
    "2025-05-20": [
        "小林: 我去厦门旅游了。",
        "老周: 你在那边最喜欢吃什么？",
        "小林: 沙茶面，一天两碗。",
        "老周: 下次我也试试。",
    ],
    "2025-09-02": ["小林: 我去大理旅游了。", "老周: 我开始学二胡了。", "小林: 我开始学古筝了。"],
    "2026-03-17": [
        "小林: 热水器早上坏了。",
        "老周: 真倒霉。",
        "小林: 房东周一才回来。",
        "老周: 来我家洗澡吧。",
    ],
}


def logged(folder, days):
    wiki = Wiki(folder)
    with wiki.memory.batch():
        for day, turns in days.items():
            for speaker, text in (turn.split(": ") for turn in turns):
                wiki.memory.log(text, speaker=speaker, date=day)
    return wiki


@pytest.fixture(scope="module")
def english(tmp_path_factory):
    with logged(tmp_path_factory.mktemp("english"), ENGLISH) as wiki:
        yield wiki


@pytest.fixture(scope="module")
def chinese(tmp_path_factory):
    with logged(tmp_path_factory.mktemp("chinese"), CHINESE) as wiki:
        yield wiki


def ranked(wiki, question, **options):
    """Give the turns by score. Each question has an episode, so that none is a follow-up."""
    results = wiki.ask(question, **{"as_of": TODAY, "episode": question} | options).results
    passages = (passage for result in results for passage in result.passages)
    return [passage.plain for passage in sorted(passages, key=lambda passage: -passage.score)]


@pytest.mark.parametrize(
    ("language", "question", "answer"),
    [
        ("english", "What was Ana's favourite dish?", "almond soup"),
        ("english", "What is Ben learning?", "cello"),
        ("english", "What is Ana learning?", "oboe"),
        ("english", "Where did Ana go on a trip last May?", "Seville"),
        ("english", "Where did Ana go on a trip in May 2024?", "Oslo"),
        ("english", "What trip did Ana take last autumn?", "Ghent"),
        ("english", "What did Ana say after the boiler broke down?", "landlord"),
        ("english", "Ana said that the boiler broke down. What did she say next?", "landlord"),
        ("english", "What did Ben reply when Ana said her landlord is away?", "shower"),
        ("english", "What did Ana say just before she mentioned the landlord?", "boiler"),
        ("chinese", "小林最喜欢吃什么？", "沙茶面"),
        ("chinese", "老周在学什么？", "二胡"),
        ("chinese", "小林去年五月去哪里旅游了？", "厦门"),
        ("chinese", "小林2024年5月去哪里旅游了？", "西安"),
        ("chinese", "热水器坏了之后，小林接着说了什么？", "房东"),
        ("chinese", "小林说房东周一才回来，老周怎么回答的？", "洗澡"),
    ],
)
def test_the_turn_that_answers_is_first(request, language, question, answer):
    assert answer in ranked(request.getfixturevalue(language), question)[0]


@pytest.mark.parametrize(
    ("language", "days", "question"),
    [
        ("english", ENGLISH, "What did we talk about yesterday?"),
        ("chinese", CHINESE, "我们昨天聊了什么？"),
    ],
)
def test_a_time_alone_brings_all_of_its_turns(request, language, days, question):
    assert {*ranked(request.getfixturevalue(language), question)[:4]} == {*days["2026-03-17"]}


@pytest.mark.parametrize(
    ("language", "first", "then", "answer"),
    [
        ("english", "When did Ana's boiler break down?", "What did she say next?", "landlord"),
        ("chinese", "小林的热水器什么时候坏的？", "她接着说了什么？", "房东"),
    ],
)
def test_what_she_said_next_follows_the_question_before(request, language, first, then, answer):
    wiki = request.getfixturevalue(language)
    ranked(wiki, first, episode="talk")
    assert answer in ranked(wiki, then, episode="talk")[0]


def test_filters_and_as_of_hold_for_turns(english):
    assert "Oslo" in ranked(english, "Where did Ana go on a trip?", until="2024")[0]
    assert "Ghent" not in "".join(ranked(english, "Ana's trip to Ghent", as_of="2025-06-01"))


def test_turns_do_not_bury_a_note_that_answers(own_example):
    with logged(own_example, ENGLISH) as wiki:
        assert wiki.ask("Where was Mira Holt born?").results[0].path == "people/Mira Holt.md"
        assert "cello" in ranked(wiki, "What is Ben learning?")[0]


@pytest.mark.parametrize(
    "question",
    ["?", "May", "next", "what did she say next", "in 9999", "31 February 2025", "十十月"],
)
def test_a_question_that_is_all_cue_gets_scores_that_are_chances(english, question):
    results = english.ask(question, episode=question).results
    assert all(0 <= passage.score <= 1 for result in results for passage in result.passages)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last May", "2025-05-01", "2025-05-31"),
        ("in February", "2026-02-01", "2026-02-28"),
        ("on 3 June, 2023", "2023-06-03", "2023-06-03"),
        ("last Friday", "2026-03-13", "2026-03-13"),
        ("last week", "2026-03-09", "2026-03-15"),
        ("two days ago", "2026-03-16", "2026-03-16"),
        ("summer 2024", "2024-06-01", "2024-08-31"),
        ("去年五月", "2025-05-01", "2025-05-31"),
        ("上周三", "2026-03-11", "2026-03-11"),
        ("前天", "2026-03-16", "2026-03-16"),
        ("上个月", "2026-02-01", "2026-02-28"),
        ("十二月二十五号", "2025-12-25", "2025-12-25"),
    ],
)
def test_times_are_read_from_a_wednesday(text, first, last):
    [mention] = find_time_phrases(text, date.fromisoformat(TODAY))
    assert [date.fromordinal(day).isoformat() for day in mention.readings[0]] == [first, last]


@pytest.mark.parametrize(
    "text", ["May I march on?", "Prices may fall.", "version 2024.1x", "天气很好"]
)
def test_other_words_are_no_times(text):
    assert find_time_phrases(text, date.fromisoformat(TODAY)) == []
