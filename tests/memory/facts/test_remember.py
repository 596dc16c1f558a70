"""`remember` and `memories`: subjects, links, routing and time."""

import json
import random
from datetime import date, datetime, timedelta

import pytest
from support import failure, run, write_vault

from wikimem import Wiki, WikimemError
from wikimem.memory.facts.remember import FactWriter, NewFact
from wikimem.memory.store import MemoryStore

NOTES = {
    "people/Mira Holt.md": "---\naliases: [Mira]\n---\nMira Holt designed the Heron pump.\n",
    "Heron pump.md": "The Heron pump lifts water with the sun. Its seals wear out in a year.\n",
}


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as opened:
        yield opened


def port(number):
    return f"The staging database runs on port {number}."


def texts(wiki, **options):
    return [fact.text for fact in wiki.memory.memories(**options)]


def first(wiki, question, **options):
    return wiki.ask(question, **options).results[0].passages[0].plain


def test_a_fact_is_one_dated_bullet_with_an_id_and_links(wiki):
    stored = wiki.memory.remember("Mira Holt repaired the heron pump.", date="2024-05-01")
    assert (stored.action, stored.path) == ("new", "memory/facts/Mira Holt (facts).md")
    line = f"- 2024-05-01: [[Mira Holt]] repaired the [[Heron pump|heron pump]]. ^{stored.id}"
    assert line in (wiki.root / stored.path).read_text().splitlines()
    targets = {link.target for link in wiki.graph().links if link.source == stored.path}
    assert targets == set(NOTES)
    assert texts(wiki) == ["Mira Holt repaired the heron pump."]


def test_a_repeat_is_one_copy_that_gains_a_date(wiki):
    stored = wiki.memory.remember(port(5433), date="2024-01-01")
    again = wiki.memory.remember(port(5433), date="2024-02-01", pin=True)
    assert (again.action, again.id) == ("skip", stored.id)
    [fact] = wiki.memory.memories(archived=True)
    assert (fact.date, fact.seen, fact.pinned) == ("2024-01-01", ("2024-02-01",), True)


def test_the_dates_of_repeats_are_bounded_and_keep_the_last(wiki):
    with wiki.memory.batch():
        for day in range(40):
            wiki.memory.remember(port(5433), date=date(2024, 1, 1) + timedelta(day))
    [fact] = wiki.memory.memories()
    assert (len(fact.seen), fact.seen[-1]) == (24, "2024-02-09")


def test_a_change_archives_the_old_value_and_leaves_the_other_facts(wiki):
    old = wiki.memory.remember(port(5433))
    wiki.memory.remember("The staging database is backed up every night.")
    new = wiki.memory.remember(port(6000))
    assert (new.action, new.replaces) == ("update", (old.id,))
    assert texts(wiki) == ["The staging database is backed up every night.", port(6000)]
    assert first(wiki, "Which port does the staging database use?") == port(6000)
    assert first(wiki, "Which port does the staging database use?", archived=True) == port(6000)


def test_an_undated_fact_follows_one_from_earlier_today(wiki):
    wiki.memory.remember(port(5433), date=f"{date.today()} 00:00:01")
    assert wiki.memory.remember(port(6000)).action == "update"
    assert wiki.memory.remember(port(5433)).action == "update"
    assert texts(wiki) == [port(5433)]


def test_an_older_fact_goes_straight_to_the_archive(wiki):
    wiki.memory.remember(port(6000), date="2024-06-01")
    late = wiki.memory.remember(port(5433), date="2023-01-01")
    assert (late.action, late.replaces) == ("new", ())
    assert late.path.startswith("memory/archive/")
    assert first(wiki, "staging database port") == port(6000)
    assert first(wiki, "staging database port", as_of="2024-05-31") == port(5433)


def test_a_fact_dated_in_the_future_does_not_hide_todays(wiki):
    wiki.memory.remember(port(5433), date="2024-01-01")
    wiki.memory.remember(port(6000), date="2999-01-01")
    assert [fact.state for fact in wiki.memory.memories()] == ["current", "upcoming"]
    assert first(wiki, "staging database port") == port(5433)
    assert first(wiki, "staging database port", as_of="2999-02-01") == port(6000)


def test_a_fact_whose_day_has_come_archives_the_old_one_at_the_next_write(wiki):
    old = wiki.memory.remember(port(5433), date="2024-01-01")
    wiki.memory.remember(port(6000), date="2999-01-01")
    page = wiki.root / old.path
    page.write_text(page.read_text().replace("2999-", "2025-"))
    assert first(wiki, "staging database port") == port(6000)
    wiki.memory.remember("Tomas keeps bees.")
    assert "5433" not in page.read_text()


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_arrival_gives_the_same_past(wiki, seed):
    rng = random.Random(seed)
    # Few values and few days: values come back, are repeated, and share a day.
    said = [(date(2020, 1, rng.randint(1, 20)), rng.choice([5433, 6000, 7111])) for _ in range(18)]
    with wiki.memory.batch():
        for day, number in said:
            wiki.memory.remember(port(number), date=day)
    in_time = sorted(said, key=lambda pair: pair[0])  # Stable, so equal days go by arrival.
    for day in (date(2019, 12, 31) + timedelta(days) for days in range(22)):
        answer = wiki.ask("staging database port", as_of=day, method="bm25", refresh=False)
        held = [p.plain for result in answer.results for p in result.passages if p.id]
        assert held == [port(number) for when, number in in_time if when <= day][-1:]
    assert texts(wiki) == [port(in_time[-1][1])]


def test_a_value_finds_its_place_in_a_long_history(wiki):
    years = list(range(1960, 2000))
    random.Random(0).shuffle(years)
    with wiki.memory.batch():
        for year in years:
            wiki.memory.remember(port(year + 3000), date=str(year))
    ends = [fact.until for fact in wiki.memory.memories(archived=True)]
    assert ends == [*(f"{year}-01-01" for year in range(1961, 2000)), None]


def test_facts_that_do_not_name_their_subjects_are_never_each_others_rivals(wiki):
    for about, text in [("Ana", "Lives in Lisbon."), ("Ben", "Lives in Lisbon.")]:
        assert wiki.memory.remember(text, about=about).action == "new"
    assert wiki.memory.remember("Cleo lives in Oslo.").action == "new"
    assert wiki.memory.remember("Ben lives in Porto.").action == "update"
    assert texts(wiki, about="ana") == ["Lives in Lisbon."]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Ravna lies on the coast of Norway.", "Skagen lies on the coast of Norway.", "new"),
        ("The mayor of Ravna is Ida.", "The mayor of Skagen is Bo.", "new"),
        ("Ida is the mayor of Ravna.", "Bo is the mayor of Skagen.", "new"),
        ("Ida is the mayor of Ravna.", "Bo is now the mayor of Ravna.", "update"),
        ("张伟负责支付模块。", "李娜现在负责支付模块。", "update"),
        ("We deploy on Fridays.", "We deploy on Mondays.", "update"),
        ("iSlate was made by Corvid.", "iSling was made by Corvid.", "new"),
        ("Today Mira is in Porto.", "Mira is in Lisbon.", "update"),
        ("Ida Moe plays the position of striker.", "Bo Lund plays the position of striker.", "new"),
        ("Holt Road is closed.", "North Holt Road is open.", "new"),
        ("测试环境的端口是8080。", "生产环境的端口是443。", "new"),
    ],
)
def test_only_facts_about_one_thing_or_one_post_can_replace_each_other(wiki, one, other, expected):
    wiki.memory.remember(one)
    assert wiki.memory.remember(other).action == expected


def test_a_shared_predicate_replaces_no_fact_of_another_subject(wiki):
    said = [
        f"{name} plays the part of the ferryman in the play." for name in ("Ida Moe", "Bo Lund")
    ]
    assert [wiki.memory.remember(text).action for text in said * 2] == ["new"] * 2 + ["skip"] * 2


def test_facts_drawn_from_one_turn_never_replace_each_other(wiki):
    store, source = MemoryStore(wiki._engine), {"from": "[[day#^turn]]"}
    writer = FactWriter(store)
    with store.transaction() as pages:
        for number in (5433, 6000):
            writer.store(pages, NewFact(port(number), fields=source), datetime.now())
    assert texts(wiki) == [port(5433), port(6000)]


def test_each_subject_is_found_and_has_one_spelling(wiki):
    subjects = {
        "I am allergic to peanuts.": "User",
        "The user prefers tabs.": "User",
        "Since May, my sister works nights.": "User",
        "The user table has four columns.": "User table",
        "Mira plays the oboe.": "Mira Holt",
        "Mira Jones sells kites.": "Mira Jones",
        "The weight of the heron pump is 14 kg.": "Heron pump",
        "Tom's dog is called Rex.": "Tom",
        "The build server has eight cores.": "Build server",
        "the BUILD SERVER stands in the attic": "Build server",
        "Tomas keeps bees.": "Tomas",
        "The firm that built Quay Seven is bankrupt.": "Quay Seven",
        "Atlas deadline: Friday": "Atlas deadline",
        "We deploy on Fridays.": "General",
        "Always squash before merging.": "General",
        "我喜欢喝茶。": "User",
        "张伟住在北京。": "张伟",
        "张伟的生日是三月五日。": "张伟",
        "测试服务器的端口是5433。": "测试服务器",
    }
    with wiki.memory.batch():
        for text in subjects:
            wiki.memory.remember(text, force=True)
    assert {fact.text: fact.about for fact in wiki.memory.memories()} == subjects
    assert first(wiki, "张伟住在哪里？") == "张伟住在北京。"


@pytest.mark.parametrize(
    "text",
    [
        "One line\n---\n# heading\n- a bullet ^abc123",
        "2020-01-01: **Bob:** see `Heron pump`, ![[Heron pump]] and https://x.org/Mira",
        "<b>Mira</b> %% hidden %% \\[[",
        "🎉",
    ],
)
def test_any_text_stays_one_fact_and_is_known_again(wiki, text):
    stored = wiki.memory.remember(text)
    assert texts(wiki) == [text.replace("[[Heron pump]]", "Heron pump")]
    with Wiki(wiki.root) as other:
        assert other.memory.remember(text).id == stored.id


def test_force_keeps_both_and_the_newer_ranks_first(wiki):
    wiki.memory.remember(port(6000), date="2024-06-01")
    for number, day in [(5433, "2023-01-01"), (7111, "2024-06-01")]:
        assert wiki.memory.remember(port(number), date=day, force=True).action == "new"
    [page, *_] = wiki.ask("Which port does the staging database run on?").results
    assert [passage.plain for passage in page.passages] == [port(7111), port(6000), port(5433)]
    assert first(wiki, "Is the staging database on port 5433?") == port(5433)


def test_a_repeat_brings_a_faded_fact_back(wiki):
    stored = wiki.memory.remember(port(5433), date="2020-01-01")
    archive = wiki.root / wiki.memory.forget(stored.id).path
    archive.write_text(archive.read_text().replace("forgotten", "faded"))
    assert wiki.memory.remember(port(5433)).action == "skip"
    assert [(f.id, f.state) for f in wiki.memory.memories(archived=True)] == [
        (stored.id, "current")
    ]


def test_the_right_fact_among_many_ranks_first_and_buries_no_note(wiki):
    with wiki.memory.batch():
        for shelf in range(60):
            wiki.memory.remember(f"I keep book {shelf} on shelf {shelf}.", force=True)
        wiki.memory.remember("I play the cello.")
    assert first(wiki, "What instrument do I know?") == "I play the cello."
    assert len(wiki.ask("Where do I keep my books?").results[0].passages) > 4
    assert wiki.ask("When do I change the pump's seals?").results[0].path == "Heron pump.md"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": " \n"}, "empty"),
        ({"text": "x" * 2001}, "limit is 2,000"),
        ({"text": "A fact.", "about": "x" * 101}, "at most 100"),
        ({"text": "A fact.", "date": "03/04/2024"}, "ambiguous"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(wiki, options, cause):
    with pytest.raises(WikimemError, match=cause):
        wiki.memory.remember(**options)
    assert not (wiki.root / "memory").exists()


def test_a_batch_names_a_bad_line_and_keeps_the_others(wiki):
    lines = [
        json.dumps({"text": port(5433), "date": "2024-01-01"}),
        "{",
        f'{{"text": "{port(1)}"}}',
    ]
    done = run("remember", "--batch", "-", "--vault", wiki.root, stdin="\n".join(lines), code=1)
    old, bad, new = map(json.loads, done.stdout.splitlines())
    assert set(old) == {"action", "id", "path", "replaces", "reason", "decided_by", "rivals"}
    assert (bad["line"], new["replaces"]) == (2, [old["id"]])
    listed = run("memories", "--archived", "--vault", wiki.root).stdout
    assert f"{old['id']}  2024-01-01  {port(5433)}  (replaced, until " in listed


def test_remember_needs_a_fact_and_a_named_vault(tmp_path):
    assert "--batch" in failure("remember", code=2)
    assert "--vault" in failure("remember", "A fact.", cwd=tmp_path)


def test_a_subject_is_spelt_alike_however_its_accents_are_encoded(wiki):
    wiki.memory.remember("The cafe\u0301's budget is 1200 euros.")
    assert [fact.about for fact in wiki.memory.memories()] == ["Caf\u00e9"]


def test_a_locale_that_cannot_spell_a_subject_is_named_as_the_cause(wiki):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0, "WIKIMEM_DEBUG": None}
    line = json.dumps({"text": "Zoë lives in Lisbon."})
    command = "remember", "--batch", "-", "--vault", wiki.root
    assert "PYTHONUTF8=1" in failure(*command, stdin=line, env=ascii_only)
