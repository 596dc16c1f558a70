"""Any sentence becomes questions, of which some are kept out of training."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimem.internalize.lessons import Associations, QuestionScrambler, fact_lessons
from wikimem.memory.cloze import contains_answer, gaps


def lessons(fact):
    return [lesson for group in (fact.main, *fact.others, fact.openings) for lesson in group]


@pytest.mark.parametrize(
    ("statement", "question", "answer"),
    [
        ("Ines lives in Porto.", "Where does Ines live?", "Porto"),
        ("Ines was born in Porto in 1984.", "Where was Ines born?", "Porto"),
        ("Ines was born in Porto in 1984.", "When was Ines born in Porto?", "1984"),
        ("Mira Holt designed the Heron pump.", "Who designed the Heron pump?", "Mira Holt"),
        ("Mira Holt created the Heron pump.", "What did Mira Holt create?", "the Heron pump"),
        ("Fernhill was founded by Ada Roe.", "Who founded Fernhill?", "Ada Roe"),
        ("The capital of Vorland is Eskby.", "What is Vorland's capital?", "Eskby"),
        (
            "The build logs are kept for 30 days.",
            "How many days are the build logs kept for?",
            "30",
        ),
        ("The API runs on port 5433.", "Which port does the API run on?", "5433"),
        ("The team meets on Thursdays.", "When does the team meet?", "Thursdays"),
        ("Kofi studies geology", "What does Kofi study?", "geology"),
        ("Kofi has visited Lima.", "What has Kofi visited?", "Lima"),
        ("Vorland uses the florin as money.", "What does Vorland use as money?", "the florin"),
        ("I prefer dark mode", "What do I prefer?", "dark mode"),
        ("The office of 王越 is in Leeds.", "Where is the office of 王越?", "Leeds"),
        ("王越在杭州工作。", "王越在哪里工作？", "杭州"),
        ("项目的负责人是陈默。", "项目的负责人是谁？", "陈默"),
        ("韩知远毕业于武汉大学。", "谁毕业于武汉大学？", "韩知远"),
        ("林岚对花生过敏。", "林岚对什么过敏？", "花生"),
        ("周报每周五下午提交", "周报什么时候提交？", "每周五下午"),
        ("苍鹭水泵重14公斤。", "苍鹭水泵重多少公斤？", "14"),
    ],
)
def test_a_statement_is_asked_as_a_person_would(statement, question, answer):
    assert any(question in g.questions and g.answer.startswith(answer) for g in gaps(statement))


@pytest.mark.parametrize(
    ("reply", "answer", "expected"),
    [
        ("She plays OBOES.", "the oboe", True),
        ("It is port 54331.", "5433", False),
        ("It was Ada Smith.", "Ada Roe", False),
        ("他住在杭州市。", "杭州", True),
        ("他住在苏州。", "杭州", False),
        ("Anything.", "?", False),
    ],
)
def test_a_reply_must_hold_the_whole_answer(reply, answer, expected):
    assert contains_answer(reply, answer) is expected


def test_an_everyday_relation_is_asked_in_other_words_too():
    (fact,) = fact_lessons(["Ines works at Fernhill."], {})
    assert "What is Ines's employer?" in {lesson.prompt for lesson in lessons(fact)}


def test_a_question_with_two_true_answers_is_taught_both():
    first, _ = fact_lessons(["Kofi has visited Lima.", "Kofi has visited Oslo."], {})
    assert {lesson.reply for lesson in first.main} == {
        "Kofi has visited Lima. Kofi has visited Oslo."
    }


def test_a_value_that_two_subjects_share_is_not_asked_backwards():
    facts = fact_lessons(["Ines lives in Porto.", "Dana lives in Porto."], {})
    assert "Who lives in Porto?" not in {each.prompt for fact in facts for each in lessons(fact)}


def test_a_proposed_question_is_either_taught_or_a_probe():
    said = "Ines lives in Porto."
    own_probe = gaps(said)[0].probes[0].upper()
    (fact,) = fact_lessons([said], {said: [own_probe, "Ines calls what home?", "Ines's town?"]})
    taught = {lesson.prompt for lesson in lessons(fact)}
    assert "Ines calls what home?" in taught
    assert "Ines's town?" in {probe.question for probe in fact.probes}
    assert not taught & {own_probe, "Ines's town?"}


def jumbles(statements, alike=(), kinds=()):
    """Draw many for the first statement."""
    known = Associations(dict(alike), {said: dict(kinds) for said in statements}, ["stray"])
    jumbler = QuestionScrambler(statements, known, Random(0))
    return {jumbler.question(statements[0]) for _ in range(40)} - {None}


def test_a_jumble_keeps_the_name_and_a_word_that_tells_the_fact_from_its_neighbour():
    said = ["The Skua relay listens on 7214.", "The Skua relay restarts on 5."]
    asked = jumbles(said, alike={"listens": ["hears"]}, kinds={"number": 1})
    assert all("Skua" in q and "7214" not in q and ("listens" in q or "hears" in q) for q in asked)
    assert all(any(word in q for q in asked) for word in ("hears", "number", "stray"))


def test_a_chinese_jumble_keeps_the_name_whole_and_hides_the_value():
    asked = jumbles(["韩知远的爱好是围棋。"])
    assert len(asked) > 10
    assert all(q.startswith("韩知远") and "围棋" not in q for q in asked)


def test_no_jumble_asks_for_one_of_two_true_values():
    assert all("Lima" in q for q in jumbles(["Kofi has visited Lima.", "Kofi has visited Oslo."]))


PIECES = (
    "Ines the is was has lives in by of and not 14 , ; . - { } 's "
    "王越 在 是 的 了 对 于 工作 周五 ，"
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=8), st.sampled_from([" ", ""]))
def test_no_text_breaks_the_questions_and_no_probe_is_taught_or_gives_itself_away(pieces, space):
    text = space.join(pieces)
    if not gaps(text):
        return
    (fact,) = fact_lessons([text], {})
    assert fact.probes
    assert all(question.endswith(("?", "？")) for question in jumbles([text]))
    assert not {probe.question for probe in fact.probes} & {each.prompt for each in lessons(fact)}
    for probe in fact.probes:
        assert contains_answer(text, probe.answer)
        assert not contains_answer(probe.question, probe.answer)
