"""The shipped router, with each kind of encoder, and its gate to the LLM."""

import logging
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from llm_server import Status
from rapidfuzz import fuzz, process
from support import ROOT

from benchmarks.routing import PAIRS, cases, remembered, shares
from pretraining.router.pairs import compatible, generated, written
from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoding
from wikimem.errors import EncoderUnavailableError
from wikimem.llm.client import required_chat
from wikimem.memory.router.classifier import load_model
from wikimem.memory.router.decide import Router
from wikimem.memory.router.normalize import normalize
from wikimem.memory.router.similarity import Similarity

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
UNCLEAR = ("Thea is reading Salt and Ember.", ["Ivo is 52.", "Thea is reading The Long Thaw."])


class Narrow:
    """Like an endpoint that serves an e5 model: no tokens, and every cosine above 0.75."""

    def __init__(self):
        self.inner, self.texts = load_encoder(ENGLISH, fetch=True), []

    def encode(self, texts, role):
        self.texts += texts
        vectors = [np.append(0.45 * e.vector, 0.893) for e in self.inner.encode(texts, role)]
        return [Encoding(vector, np.empty((0, len(vector))), ()) for vector in vectors]


def action(routing):
    return "skip" if routing.same else "update" if routing.changed else "new"


@pytest.mark.parametrize("name", [ENGLISH, MULTILINGUAL, "narrow", None])
def test_plain_cases_are_routed_with_any_encoder(name):
    encoder = Narrow() if name == "narrow" else name and load_encoder(name, fetch=True)
    router = Router(encoder, None)
    assert [(action(router.route(text, [fact])), fact, text) for _, fact, text in CASES] == CASES


def test_only_the_fact_that_changed_is_named():
    known = [
        "Thea is 34.",
        "Ivo lives in Split.",
        "Thea lives in Aarhus.",
        "Thea has visited Peru.",
    ]
    routing = Router(None, None).route("Thea lives in Tromsø.", known)
    assert (routing.same, routing.changed, routing.doubtful) == ((), (2,), ())
    assert routing.decided_by == "router"


def test_a_change_in_another_language_is_never_dropped():
    routing = Router(None, None).route("Thea住在巴黎。", ["Thea lives in Berlin."])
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
def test_a_text_that_holds_a_fact_and_takes_it_back_is_no_repeat(fact, text):
    assert not Router(None, None).route(text, [fact]).same


def test_a_fact_that_says_more_than_the_changed_part_is_kept():
    routing = Router(None, None).route(
        "Thea lives in Oslo.", ["Thea lives in Rome and likes jazz."]
    )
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
def test_a_copy_is_skipped_by_rule(fact, text):
    routing = Router(None, None).route(text, ["Ivo is 52.", fact])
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
def test_a_value_that_differs_by_a_character_is_never_skipped(one, other):
    router = Router(None, None)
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
def test_any_text_repeats_itself_and_no_fact_has_two_relations(text, others):
    routing = Router(None, None).route(text, [text, *others])
    places = routing.same + routing.changed + routing.doubtful
    assert 0 in routing.same
    assert len(set(places)) == len(places)


def test_similarity_does_not_depend_on_the_range_of_cosines():
    facts = ["The ferry leaves at dawn.", "Thea keeps goats."]
    wide, narrow = (
        Similarity(encoder).of("The boat departs at sunrise.", facts, [0, 0])
        for encoder in (load_encoder(ENGLISH, fetch=True), Narrow())
    )
    assert narrow == pytest.approx(wide, abs=0.01)


def test_an_encoder_has_no_say_in_a_language_that_it_cannot_read():
    assert Similarity(Narrow()).of("邓岚住在昆明。", ["马骏喜欢榴莲。"], [2]) == [None]


def test_routing_goes_on_when_the_encoders_server_goes_down(caplog):
    class Down:
        def encode(self, texts, role):
            raise EncoderUnavailableError("The server is down.")

    router = Router(Down(), None)
    assert [router.route(f"Thea is {age}.", ["Thea is 34."]).changed for age in (35, 36)] == [
        (0,)
    ] * 2
    assert len(caplog.records) == 1


def test_a_text_is_encoded_once():
    encoder = Narrow()
    router = Router(encoder, None)
    for text in "Thea is 35.", "Thea is 36.":
        router.route(text, ["Thea is 34."])
    assert encoder.texts.count("Thea is 34.") == 1


def test_clear_cases_never_reach_the_llm(llm):
    routing = Router(None, required_chat()).route(
        "Thea lives in Tromsø.", ["Thea lives in Aarhus."]
    )
    assert (routing.changed, routing.decided_by, llm.requests) == ((0,), "router", [])


def test_the_llm_settles_the_doubtful_fact_and_sees_no_other(llm):
    assert Router(None, None).route(*UNCLEAR).doubtful == (1,)
    llm.say({"verdicts": ["changed"]})
    routing = Router(None, required_chat()).route(*UNCLEAR)
    assert (routing.changed, routing.doubtful, routing.decided_by) == ((1,), (), "llm")
    assert llm.requests[0].data == {"statement": UNCLEAR[0], "facts": UNCLEAR[1][1:]}


def test_the_llm_cannot_skip_what_is_plainly_no_repeat(llm):
    llm.say({"verdicts": ["same"]})
    routing = Router(None, required_chat()).route(*UNCLEAR)
    assert (routing.same, routing.doubtful) == ((), (1,))


@pytest.mark.parametrize(
    "reply", [{"verdicts": []}, {"verdicts": [["changed"]]}, {"verdicts": "changed"}, Status(401)]
)
def test_a_failing_llm_is_reported_once_and_changes_nothing(llm, caplog, reply):
    llm.reply = lambda request: reply
    router = Router(None, required_chat())
    with caplog.at_level(logging.WARNING, "wikimem"):
        routings = [router.route(*UNCLEAR) for _ in range(2)]
    assert routings == 2 * [Router(None, None).route(*UNCLEAR)]
    assert len(caplog.records) == 1


def test_a_real_model_gives_one_verdict_for_each_fact(real_llm):
    assert Router(None, required_chat()).route(*UNCLEAR).decided_by == "llm"


def test_remember_meets_the_targets_on_the_shared_cases(tmp_path):
    pairs = cases(ROOT / "tests/cases/memory.jsonl")
    with Wiki(tmp_path) as wiki:
        wiki.index(encoder=ENGLISH)
        taken = [remembered(wiki, tmp_path, (case.first, case.second))[1] for case in pairs]
    right, harmful = shares(pairs, taken)
    assert right >= 80
    assert harmful <= 5


def test_routing_needs_no_torch():
    script = (
        "import sys; from wikimem.memory.router.decide import Router;"
        "print(Router(None, None).route('Ivo is 53.', ['Ivo is 52.']).changed);"
        "print('torch' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == "(0,)\nFalse\n"


def test_no_written_training_pair_copies_a_measured_one():
    taught = [example.fact + example.text for example in written() + compatible()]
    measured = [case.first + case.second for path in PAIRS for case in cases(path)]
    assert [m for m in measured if process.extractOne(m, taught, scorer=fuzz.ratio)[1] >= 85] == []


def test_the_trainer_makes_a_model_like_the_shipped_one(tmp_path):
    from pretraining.router.fit import fit, lessons

    shipped = load_model()
    taught = lessons(generated(shipped.lexicon, 200, "test"), shipped.lexicon, None)
    fit(taught, shipped.lexicon, 1).save(tmp_path / "router.safetensors")
    shapes, shipped_shapes = (
        {name: weight.shape for name, weight in model.weights.items()}
        for model in (load_model(tmp_path / "router.safetensors"), shipped)
    )
    assert shapes == shipped_shapes
