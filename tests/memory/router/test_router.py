"""The shipped router, with each kind of encoder, and its gate to the LLM."""

import json
import logging
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llm_server import Status
from support import ROOT

from benchmarks.routing import cases, remembered, shares
from pretraining.router.pairs import written
from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.tuned import load_tuned
from wikimem.llm.client import required_chat
from wikimem.memory.router.decide import Router
from wikimem.memory.router.normalize import normalize

CASES = [
    ("skip", "Thea Brandt works for Corvid Systems.", "Thea Brandt is employed by Corvid Systems."),
    ("skip", "Thea lives in Aarhus and keeps two goats.", "Thea lives in Aarhus."),
    ("skip", "Thea bought a large sofa.", "Thea purchased a big couch."),
    ("skip", "邓岚住在昆明。", "邓岚居住在昆明。"),
    ("update", "Thea lives in Aarhus.", "Thea lives in Tromsø."),
    ("update", "Thea lives in Aarhus.", "Thea moved to Tromsø."),
    ("update", "Thea eats fish.", "Thea doesn't eat fish."),
    ("update", "I work at Corvid Systems.", "I now work at Plover Labs."),
    ("update", "The relay listens on port 7410.", "The relay listens on port 7411."),
    ("update", "The lease lasts 3 months.", "The lease lasts 3 years."),
    ("update", "Ivo Maric is the president of Veldova.", "Sana Oduya is the president of Veldova."),
    (
        "update",
        "Salt and Ember was written by Ivo Maric.",
        "Salt and Ember was written by Sana Oduya.",
    ),
    ("update", "王芳住在昆明。", "王芳搬到了青岛。"),
    ("update", "中继服务的端口是7410。", "中继服务的端口改为7411。"),
    ("update", "邓岚喜欢榴莲。", "邓岚不喜欢榴莲。"),
    ("update", "We use Postgres for the main database.", "We moved from Postgres to MySQL."),
    ("new", "We moved from Jest to Vitest.", "We moved from Webpack to Vite."),
    ("new", "Tess takes warfarin.", "Tess must not take warfarin with aspirin."),
    ("new", "I do yoga on Mondays.", "I do yoga on Thursdays as well."),
    ("new", "Thea has visited Peru.", "Thea has visited Nepal."),
    ("new", "Thea has a sister named Runa.", "Thea has a sister named Liv."),
    ("new", "Thea lives in Aarhus.", "Ivo lives in Aarhus."),
    ("new", "Thea lives in Aarhus.", "Ivo lives in Tromsø."),
    ("new", "Thea lives in Aarhus.", "Thea was born in Tromsø."),
    ("new", "Thea lives in Aarhus.", "Thea lives in Aarhus and keeps two goats."),
    ("new", "Thea hired Ivo.", "Ivo hired Thea."),
    ("new", "Thea phoned Ivo on 3 May.", "Thea phoned Ivo on 9 June."),
    ("new", "Thea lives in Aarhus.", "Thea drives a Fiat."),
    ("new", "邓岚去过秘鲁。", "邓岚去过尼泊尔。"),
    ("new", "邓岚住在昆明。", "马骏住在大连。"),
]
UNCLEAR = ("Thea lives in Oslo.", ["Ivo is 52.", "Thea lives in Rome and likes jazz."])


@pytest.fixture(scope="module")
def model():
    return load_tuned()


@pytest.fixture
def router(model):
    return Router(model, None)


def action(routing):
    return "skip" if routing.same else "update" if routing.changed else "new"


def test_plain_cases_are_routed(router):
    assert [(action(router.route(text, [fact])), fact, text) for _, fact, text in CASES] == CASES


def test_only_the_fact_that_changed_is_named(router):
    known = [
        "Thea is 34.",
        "Ivo lives in Split.",
        "Thea lives in Aarhus.",
        "Thea has visited Peru.",
    ]
    routing = router.route("Thea lives in Tromsø.", known)
    assert (routing.same, routing.changed, routing.doubtful) == ((), (2,), ())
    assert routing.decided_by == "router"


def test_a_change_in_another_language_is_never_dropped(router):
    routing = router.route("Thea住在巴黎。", ["Thea lives in Berlin."])
    assert routing.changed + routing.doubtful == (0,)


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        ("The user prefers tabs.", "The user prefers spaces over tabs."),
        ("The user prefers Python.", "The user prefers Go to Python."),
        ("Thea eats fish.", "Thea rarely eats fish."),
        ("邓岚吃鱼。", "邓岚很少吃鱼。"),
    ],
)
def test_a_text_that_holds_a_fact_and_takes_it_back_is_no_repeat(router, fact, text):
    assert not router.route(text, [fact]).same


def test_a_fact_that_says_more_than_the_changed_part_is_kept(router):
    routing = router.route("Thea lives in Oslo.", ["Thea lives in Rome and likes jazz."])
    assert (routing.changed, routing.doubtful) == ((), (0,))


@pytest.mark.parametrize(
    ("fact", "text"),
    [
        ("Thea can't swim.", "  thea cannot swim"),
        ("Thea has three goats.", "Thea has 3 goats!"),
        ("端口是７４１０。", "端口是 7410"),
        ("word " * 500, "word " * 500),
        ("???", "???"),
    ],
    ids=["case", "number", "width", "long", "no words"],
)
def test_a_copy_is_skipped_by_rule(router, fact, text):
    routing = router.route(text, ["Ivo is 52.", fact])
    assert (routing.same, routing.decided_by) == ((1,), "rule")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3.1", "3.10"),
        ("-5", "5"),
        ("/srv/Data", "/srv/data"),
        ("db-01", "db-02"),
        ("C", "C++"),
        ("Otto", "Otto II"),
        ("A", "B"),
        ("A-", "A"),
        ("2031-03-04", "2031-04-03"),
        ("$40", "€40"),
        ("> 7", "< 7"),
        ("40 MB", "40 GB"),
        ("十四个", "四十个"),
        ("long " * 80 + "red", "long " * 80 + "blue"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_value_that_differs_by_a_character_is_never_skipped(router, one, other):
    for fact, text in (one, other), (other, one):
        assert not router.route(f"The setting is {text}", [f"The setting is {fact}"]).same


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("twenty-one", "21"),
        ("1,250,000", "1250000"),
        ("2.5 million", "2500000"),
        ("三百零五个", "305个"),
        ("两万三千元", "23000 yuan"),
        ("三千五元", "3500 yuan"),
        ("2031-03-04", "2031 march 4"),
        ("16GB", "16 gb"),
        ("one-node-a1", "one-node-a1"),
    ],
)
def test_numbers_get_one_spelling(text, spelt):
    assert normalize(text).strip() == spelt


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(), st.lists(st.text() | st.text("不是的一十万3月.-:A a'"), max_size=3))
def test_any_text_repeats_itself_and_no_fact_has_two_relations(model, text, others):
    routing = Router(model, None).route(text, [text, *others])
    places = routing.same + routing.changed + routing.doubtful
    assert 0 in routing.same
    assert len(set(places)) == len(places)


def test_clear_cases_never_reach_the_llm(model, llm):
    routing = Router(model, required_chat()).route(
        "Thea lives in Tromsø.", ["Thea lives in Aarhus."]
    )
    assert (routing.changed, routing.decided_by, llm.requests) == ((0,), "router", [])


def test_the_llm_settles_the_doubtful_fact_and_sees_no_other(model, llm):
    assert Router(model, None).route(*UNCLEAR).doubtful == (1,)
    llm.say({"verdicts": ["changed"]})
    routing = Router(model, required_chat()).route(*UNCLEAR)
    assert (routing.changed, routing.doubtful, routing.decided_by) == ((1,), (), "llm")
    assert llm.requests[0].data == {"statement": UNCLEAR[0], "facts": UNCLEAR[1][1:]}


def test_the_llm_cannot_skip_what_is_plainly_no_repeat(model, llm):
    llm.say({"verdicts": ["same"]})
    routing = Router(model, required_chat()).route(*UNCLEAR)
    assert (routing.same, routing.doubtful) == ((), (1,))


@pytest.mark.parametrize(
    "reply", [{"verdicts": []}, {"verdicts": [["changed"]]}, {"verdicts": "changed"}, Status(401)]
)
def test_a_failing_llm_is_reported_once_and_changes_nothing(model, llm, caplog, reply):
    llm.reply = lambda request: reply
    router = Router(model, required_chat())
    with caplog.at_level(logging.WARNING, "wikimem"):
        routings = [router.route(*UNCLEAR) for _ in range(2)]
    assert routings == 2 * [Router(model, None).route(*UNCLEAR)]
    assert len(caplog.records) == 1


def test_a_real_model_gives_one_verdict_for_each_fact(model, real_llm):
    assert Router(model, required_chat()).route(*UNCLEAR).decided_by == "llm"


def test_remember_meets_the_targets_on_the_shared_cases(tmp_path):
    pairs = cases(ROOT / "tests/cases/memory.jsonl")
    with Wiki(tmp_path) as wiki:
        wiki.index(encoder=ENGLISH)
        taken = [remembered(wiki, tmp_path, (case.first, case.second))[1] for case in pairs]
    right, harmful = shares(pairs, taken)
    assert right >= 80
    assert harmful <= 5


def test_remembering_needs_no_torch_and_asking_no_memory_model(tmp_path):
    for call, absent in ("memory.remember", "torch"), ("ask", "wikimem.encoder.tuned"):
        script = (
            f"import sys, wikimem; wikimem.Wiki(sys.argv[1]).{call}('Ivo is 53.');"
            f"sys.exit({absent!r} in sys.modules)"
        )
        assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 0


def test_a_pair_that_was_trained_on_is_not_measured(tmp_path):
    taught, file = next(iter(written("pairs"))), tmp_path / "pairs.jsonl"
    pairs = (taught.known, taught.text), ("Ivo tunes harps.", "Ivo tunes organs.")
    rows = ({"kind": "", "first": a, "second": b, "action": "new"} for a, b in pairs)
    file.write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    assert [case.first for case in cases(file)] == ["Ivo tunes harps."]
