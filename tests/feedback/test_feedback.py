"""What feedback teaches: the same question, questions like it, edges and episodes."""

import math
from datetime import datetime, timedelta

import pytest
from support import failure, run, run_json

from wikimem import Wiki
from wikimem.errors import WikimemError
from wikimem.feedback.edge_weights import evidence_of, weight
from wikimem.feedback.events import question_key
from wikimem.store.feedback_db import EdgeEvidence, StoredReward, Uses

BORN = "Where was the designer of the Heron pump born?"
FERRY = "When does the ferry Marigold sail?"
HERON = "projects/Heron pump.md"
MIRA = "people/Mira Holt.md"
SKERROW = "places/Skerrow.md"
NORRBY = "suppliers/Norrby Cells.md"
HOME = "Home.md"
PROBE = "howto/Calibrate a soil probe.md"


@pytest.fixture
def wiki(own_example):
    with Wiki(own_example) as opened:
        yield opened


def paths(wiki, question, **options):
    return [result.path for result in wiki.ask(question, **options).results]


def scores(wiki, question):
    return {result.path: result.score for result in wiki.ask(question, k=40).results}


def route(wiki, question, path, k=5):
    results = wiki.ask(question, k=k).results
    return [(step.path, step.via) for r in results if r.path == path for step in r.route]


def test_a_question_asked_before_puts_the_chosen_page_first_and_the_bad_one_last(wiki):
    answer = wiki.ask(BORN)
    taken = wiki.memory.feedback(answer.id, good=["Norrby"], bad=[HERON])
    assert (taken.good, taken.bad) == ((NORRBY,), (HERON,))
    for question in (BORN, "  where was the designer of the HERON pump born "):
        found = paths(wiki, question)
        assert found[0] == NORRBY
        assert HERON not in found
    assert paths(wiki, BORN, path="people/")[0] == MIRA


def test_the_last_word_on_a_page_wins_and_the_latest_choice_comes_first(wiki):
    wiki.memory.feedback(question=BORN, good=[NORRBY], bad=[MIRA])
    wiki.memory.feedback(question=BORN, good=[MIRA, HERON])
    wiki.memory.feedback(question=BORN, good=[PROBE], bad=[HERON])
    assert paths(wiki, BORN)[:3] == [PROBE, MIRA, NORRBY]


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("Who's Mira?", "who’s  MIRA", True),
        ("Find the café, please", "find cafe", True),
        ("请问，苍鹭泵是谁设计的呢？", "苍鹭泵 是谁设计的", True),
        ("ＡＰＩ 密钥在哪", "api密钥在哪?", True),
        ("Where was Mira born?", "When was Mira born?", False),
        ("Who hired Mira?", "Who did Mira hire?", False),
        ("pumps with seals", "pumps with no seals", False),
        ("Does it run at -5 °C?", "Does it run at 5 °C?", False),
        ("flow > 10", "flow < 10", False),
        ("C++ style", "C# style", False),
        ("parts 1 2", "parts 12", False),
    ],
)
def test_only_case_spacing_and_punctuation_are_folded(one, other, is_same):
    assert (question_key(one) == question_key(other)) == is_same


def test_a_like_question_gains_the_page_but_keeps_its_own_first(wiki):
    like = "In which town was the Heron pump's designer born?"
    before = paths(wiki, like)
    assert NORRBY not in before
    wiki.memory.feedback(question=BORN, good=[NORRBY])
    after = paths(wiki, like)
    assert after[0] == before[0]
    assert NORRBY in after


def test_a_page_that_one_like_question_chose_and_another_rejected_gains_nothing(wiki):
    like = "In which town was the Heron pump's designer born?"
    wiki.memory.feedback(question=BORN, good=[NORRBY])
    wiki.memory.feedback(question="The Heron pump's designer was born where?", bad=[NORRBY])
    assert NORRBY not in paths(wiki, like)


def test_a_question_with_nothing_in_common_is_answered_as_before(wiki):
    before = wiki.ask("How do I flash a gateway?")
    wiki.memory.feedback(question="herring and seaweed", good=[SKERROW], bad=[NORRBY])
    assert wiki.ask("How do I flash a gateway?") == before


def test_pages_that_helped_together_gain_an_edge_that_is_no_link(wiki):
    graph, links = wiki.graph(), wiki.links(SKERROW)
    assert PROBE not in paths(wiki, FERRY)
    for question in ("seaweed farm checklist", "what to pack for island fieldwork"):
        wiki.memory.feedback(question=question, good=[SKERROW, PROBE])
    assert route(wiki, FERRY, PROBE) == [(SKERROW, "match"), (PROBE, "learned")]
    assert route(wiki, FERRY, SKERROW) == [(SKERROW, "match")]
    assert route(wiki, "How do I calibrate a soil probe?", PROBE) == [(PROBE, "match")]
    assert (wiki.graph(), wiki.links(SKERROW)) == (graph, links)


def test_a_written_link_that_feedback_strengthens_keeps_its_name(wiki):
    wiki.memory.feedback(wiki.ask(BORN).id, good=[HERON, MIRA])
    assert route(wiki, BORN, MIRA) == [(HERON, "match"), (MIRA, "link")]


def test_an_edge_that_led_astray_counts_for_less_in_other_questions(wiki):
    other = "What did the Heron pump's designer study?"
    before = scores(wiki, other)
    wiki.memory.feedback(wiki.ask(BORN).id, bad=[MIRA])
    assert scores(wiki, other)[MIRA] < before[MIRA]


def test_a_reward_weakens_with_each_hop_back():
    verdicts = {4: StoredReward(reward=-1000, turn=1, route=[1, 2, 3], after=0)}
    traced = {(a, b): (each.trace, each.reward) for a, b, each in evidence_of(verdicts, True)}
    assert traced == {(3, 4): (1000, -1000), (2, 3): (700, -700), (1, 2): (490, -490)}


def test_a_weight_is_what_step_by_step_updates_along_traces_give():
    steps, value, seen = [(1.0, 1.0), (0.7, -1.0), (0.49, 0.5), (1.0, 0.25)], 0.0, 1.0
    for trace, reward in steps:
        seen += trace
        value += trace / seen * (reward - value)
    sums = (round(1000 * sum(t * r**power for t, r in steps)) for power in (0, 1))
    assert weight(EdgeEvidence(0, 0, *sums), Uses(0, 0, 0)) == pytest.approx(value)


def test_co_use_counts_less_against_its_order_and_with_a_page_that_is_always_used():
    along, against = EdgeEvidence(2000, 2000), EdgeEvidence(2000, 0)
    assert weight(along, Uses(2000, 2000, 200_000)) > weight(against, Uses(2000, 2000, 200_000)) > 0
    assert weight(along, Uses(2000, 2000, 200_000)) > 3 * weight(
        along, Uses(2000, 100_000, 200_000)
    )


def test_an_episode_is_rewarded_once_however_often_it_is_said(wiki):
    plain = scores(wiki, BORN)
    for question in (FERRY, "How do I calibrate a soil probe?", BORN):
        wiki.ask(question, episode="巡检 1")
    wiki.ask("Who supplies the batteries?", episode="another")
    assert wiki.memory.reward("巡检 1", 1).questions == 3
    rewarded = scores(wiki, BORN)
    assert rewarded[MIRA] > plain[MIRA]
    assert route(wiki, FERRY, PROBE, k=10)[-1] == (PROBE, "learned")
    wiki.memory.reward("巡检 1", -1)
    assert scores(wiki, BORN)[MIRA] < plain[MIRA]
    wiki.memory.reward("巡检 1", 1)
    assert scores(wiki, BORN) == rewarded
    wiki.memory.reward("巡检 1", 0)
    assert scores(wiki, BORN) == plain


def test_a_weak_edge_is_pruned_once_it_has_cooled_and_a_proven_one_stays(wiki):
    wiki.memory.feedback(question="seaweed farm checklist", good=[SKERROW, PROBE])
    for number in range(6):
        wiki.memory.feedback(question=f"order {number}", good=[NORRBY, HOME])

    def pruned(days, dry_run=False):
        done = wiki.memory.consolidate(now=datetime.now() + timedelta(days), dry_run=dry_run)
        return [action.text for action in done.actions if action.action == "prune"]

    assert pruned(20) == []
    assert pruned(200, dry_run=True) == [f"{PROBE} - {SKERROW}"]
    assert route(wiki, FERRY, PROBE, k=40)[-1] == (PROBE, "learned")
    assert pruned(200) == [f"{PROBE} - {SKERROW}"]
    assert pruned(200) == []
    assert route(wiki, FERRY, PROBE, k=40)[-1] != (PROBE, "learned")
    wiki.memory.feedback(question="seaweed farm checklist", good=[SKERROW, PROBE])
    assert route(wiki, FERRY, PROBE, k=40)[-1] == (PROBE, "learned")


def test_reset_gives_back_the_answers_of_before(wiki):
    before = [wiki.ask(question, episode="e") for question in (BORN, FERRY)]
    wiki.memory.feedback(before[0].id, good=[NORRBY, SKERROW], bad=[MIRA])
    wiki.memory.reward("e", -0.5)
    assert wiki.memory.reset_feedback().questions == 2
    assert [wiki.ask(question) for question in (BORN, FERRY)] == before


def test_a_forgotten_fact_stays_in_the_archive_though_its_page_was_chosen(wiki):
    kept = wiki.memory.remember("The van is blue.", about="van")
    gone = wiki.memory.remember("The van carries four pumps.", about="van")
    wiki.memory.feedback(question="How many pumps fit in the van?", good=[kept.path])
    wiki.memory.forget(gone.id)
    results = wiki.ask("How many pumps fit in the van?").results
    assert results[0].path == kept.path
    assert gone.id not in [passage.id for result in results for passage in result.passages]


def test_bad_feedback_is_refused_whole(wiki):
    asked, memory = wiki.ask(BORN, episode="e").id, wiki.memory
    refusals = [
        ("id '0000abcd'", lambda: memory.feedback("0000abcd", good=[MIRA])),
        ("id 'routes'", lambda: memory.feedback("routes", good=[MIRA])),
        ("Did you mean", lambda: memory.feedback(asked, good=[MIRA, "people/Mira Hold.md"])),
        ("outside the vault", lambda: memory.feedback(asked, good=[MIRA], bad=["../x.md"])),
        ("both good and bad", lambda: memory.feedback(asked, good=[MIRA], bad=["Mira Holt"])),
        ("1 to 100 pages", lambda: memory.feedback(asked)),
        ("either the id", lambda: memory.feedback(question=" ", good=[MIRA])),
        ("limit is 10,000", lambda: memory.feedback(question="x" * 10_001, good=[MIRA])),
        ("out of range", lambda: memory.reward("e", 1.01)),
        ("out of range", lambda: memory.reward("e", math.nan)),
        ("episode 'f'", lambda: memory.reward("f", 1)),
    ]
    for message, attempt in refusals:
        with pytest.raises(WikimemError, match=message):
            attempt()
    assert not list(wiki.root.glob(".wikimem/journal/feedback*"))


def test_the_command_takes_a_batch_names_its_bad_lines_and_resets(own_example):
    vault = "--vault", own_example
    lines = '{"question": "船期", "good": ["Skerrow"]}\n{"question": "x", "good": [3]}\n'
    done = run("feedback", "--batch", "-", *vault, stdin=lines, code=1)
    assert done.stdout.startswith('{"action": "judged", "questions": 1, "good": ["places/Sk')
    assert "line 2" in done.stderr
    assert run_json("ask", "船期？", *vault)["results"][0]["path"] == SKERROW
    assert "1 question." in run("feedback", "--reset", *vault).stdout
    assert "go together" in failure("feedback", "--episode", "e", *vault, code=2)
