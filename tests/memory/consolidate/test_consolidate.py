"""`consolidate` with no LLM: facts from turns, summaries, merges, and what it leaves alone."""

import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import pytest
from chats import (
    CHINESE,
    ENGLISH,
    NOW,
    done,
    edit,
    facts,
    kept_files,
    log_chat,
    page,
    without_entry,
)
from support import failure, run, run_json, write_vault

from wikimem import Wiki, WikimemError

pytestmark = pytest.mark.slow

FIRST_DAY = "summaries/2026-01-05 (summary)"
OVERALL = "summaries/All conversations (summary)"


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    note = {"memory/mine.md": "- 2001-01-01: I live in Hull.\n"}
    with Wiki(write_vault(tmp_path_factory.mktemp("logged"), note)) as wiki:
        log_chat(wiki, ENGLISH)
    return wiki.root


@pytest.fixture
def fresh(logged, tmp_path):
    with Wiki(shutil.copytree(logged, tmp_path / "vault")) as wiki:
        yield wiki


@pytest.fixture
def wiki(fresh):
    fresh.memory.consolidate(now=NOW)
    return fresh


def derived_text(wiki):
    pages = (*wiki.root.glob("memory/summaries/*.md"), wiki.root / "memory/profile.md")
    return "".join(file.read_text(encoding="utf-8") for file in pages)


def test_what_the_user_stated_becomes_dated_facts_and_the_newer_value_holds(wiki):
    assert {text: fact.date[:10] for text, fact in facts(wiki).items()} == {
        "I'm Dana.": "2026-01-05",
        "I'm a nurse in Leeds.": "2026-01-05",
        "I'm allergic to peanuts.": "2026-01-05",
        "I love curry.": "2026-01-05",
        "I started running last month (2026-01).": "2026-02-02",
        "My sister loves chess.": "2026-02-02",
        "I'm not vegetarian anymore.": "2026-03-20",
    }
    assert "I'm vegetarian." in facts(wiki, archived=True)
    assert "I'm vegetarian." not in derived_text(wiki)


def test_each_day_and_the_whole_get_a_summary_whose_lines_link_to_their_sources(wiki):
    assert "allergic to peanuts" in page(wiki, FIRST_DAY)
    second = page(wiki, "summaries/2026-02-02 (summary)")
    assert "talked about running" in second
    assert "The user asked: “What stretches help with running?”" in second
    assert "(11 turns on 3 days)" in page(wiki, OVERALL)
    text = derived_text(wiki)
    assert text.count("\n- ") == text.count("from::")
    for path, name in re.findall(r"\[\[memory/(.*?)#(\^\w+)", text):
        assert name in page(wiki, path)


def test_chinese_turns_give_chinese_facts_summaries_and_profile(tmp_path):
    with Wiki(tmp_path) as wiki:
        log_chat(wiki, CHINESE)
        wiki.memory.consolidate(now=NOW)
        assert set(facts(wiki)) == {
            "我叫林晓，在杭州做后端开发。",
            "我对海鲜过敏。",
            "我养了一只猫，叫豆包。",
            "我很喜欢摄影。",
            "我女朋友喜欢爬山。",
        }
        assert "用户和助手谈到了杭州" in page(wiki, "summaries/2026-01-06 (summary)")
        assert "## 兴趣\n\n- 2026-02-10: 喜欢摄影。" in page(wiki, "profile")
        assert [line.text for line in wiki.memory.profile().interests] == ["喜欢摄影。"]
        assert wiki.memory.consolidate(now=NOW).actions == ()


def test_the_command_reports_a_dry_run_then_does_just_that_then_nothing(fresh):
    args, before = ("consolidate", "--vault", fresh.root, "--now", NOW), kept_files(fresh.root)
    dry = run_json(*args, "--dry-run")
    shown = run(*args, "--dry-run").stdout
    assert all(each["text"] in shown and each["path"] in shown for each in dry["actions"])
    assert kept_files(fresh.root) == before
    assert run_json(*args) == dry | {"dry_run": False}
    after = kept_files(fresh.root)
    assert run(*args).stdout == "Nothing to do.\n"
    assert kept_files(fresh.root) == after
    assert all(after[name] == text for name, text in before.items())
    assert "01/02/2026" in failure("consolidate", "--vault", fresh.root, "--now", "01/02/2026")


def test_two_runs_at_once_store_each_fact_and_line_once(fresh):
    def consolidate(_):
        with Wiki(fresh.root) as own:
            return done(own.memory.consolidate(now=NOW), "draw")

    with ThreadPoolExecutor() as pool:
        drawn = [text for texts in pool.map(consolidate, range(2)) for text in texts]
    assert drawn.count("I love curry.") == 1
    assert page(fresh, FIRST_DAY).count("love curry") == 1
    assert fresh.memory.consolidate(now=NOW).actions == ()


def test_a_vault_with_no_memory_gets_no_pages(own_example):
    with Wiki(own_example) as wiki:
        assert wiki.memory.consolidate().actions == ()
    assert not (own_example / "memory").exists()


def test_edited_added_and_deleted_lines_outlive_later_runs(wiki):
    edit(wiki, "profile", lambda text: text.replace("a nurse in Leeds", "a ward sister"))
    edit(wiki, "profile", lambda text: text + "\nCall her after noon.\n")
    edit(wiki, FIRST_DAY, without_entry("love curry"))
    edit(wiki, "facts/User (facts)", without_entry("peanuts"))
    wiki.memory.log("I play the oboe.", speaker="user", date=NOW)
    wiki.memory.consolidate(now=NOW)
    profile = page(wiki, "profile")
    assert all(words in profile for words in ("ward sister", "after noon", "play the oboe"))
    assert "a nurse" not in profile
    assert "love curry" not in page(wiki, FIRST_DAY)
    assert "allergic" not in derived_text(wiki) + "".join(facts(wiki))
    assert wiki.memory.consolidate(now=NOW).actions == ()


def test_a_users_page_under_the_name_of_the_profile_is_not_written(fresh):
    write_vault(fresh.root, {"memory/profile.md": "Mine.\n"})
    fresh.memory.consolidate(now=NOW)
    assert page(fresh, "profile") == "Mine.\n"
    assert "Dana" in page(fresh, "profile 2")
    assert fresh.memory.consolidate(now=NOW).actions == ()


def test_a_forgotten_fact_leaves_the_search_at_once_and_the_pages_at_the_next_run(wiki):
    wiki.memory.forget(facts(wiki)["I'm allergic to peanuts."].id)
    found = wiki.ask("summary of peanuts", k=10).results
    holding = {r.path.split("/")[1] for r in found for p in r.passages if "peanuts" in p.text}
    assert holding == {"conversations"}
    wiki.memory.consolidate(now=NOW)
    assert "peanuts" not in derived_text(wiki) + "".join(facts(wiki))


def test_a_forgotten_turn_takes_its_fact_to_the_archive(fresh):
    turn = fresh.memory.log("I keep bees.", speaker="user", date=NOW)
    fresh.memory.consolidate(now=NOW)
    fresh.memory.forget(turn.id)
    assert done(fresh.memory.consolidate(now=NOW), "withdraw") == ["I keep bees."]
    assert "bees" not in derived_text(fresh)


def test_a_purge_reaches_the_turn_the_summaries_and_the_profile_for_good(wiki):
    wiki.memory.forget(facts(wiki)["I'm allergic to peanuts."].id, purge=True)
    for _ in range(2):
        assert [name for name, text in kept_files(wiki.root).items() if b"peanut" in text] == []
        wiki.memory.consolidate(now=NOW)
    assert "talked about" in page(wiki, FIRST_DAY)


def test_twins_are_merged_into_the_older_and_one_that_is_restored_stays(tmp_path):
    with Wiki(tmp_path) as wiki:
        first = wiki.memory.remember("Mira lives in Porto.", date="2026-01-01")
        twin = wiki.memory.remember("Mira lives in Porto.", date="2026-02-01", force=True)
        other = wiki.memory.remember("Mira's brother lives in Porto.", date="2026-02-01")
        merged = [a.id for a in wiki.memory.consolidate(now=NOW).actions if a.action == "merge"]
        assert merged == [twin.id]
        assert {fact.id for fact in wiki.memory.memories()} == {first.id, other.id}
        assert "seen:: 2026-02-01" in page(wiki, "facts/Mira (facts)")
        wiki.memory.restore(twin.id)
        assert wiki.memory.consolidate(now=NOW).actions == ()


def test_without_its_ledger_and_the_cache_a_run_stores_nothing_twice(wiki):
    wiki.close()
    before = kept_files(wiki.root / "memory")
    shutil.rmtree(wiki.root / ".wikimem")
    with Wiki(wiki.root) as again:
        assert again.memory.consolidate(now=NOW).actions == ()
    assert kept_files(wiki.root / "memory") == before


@pytest.mark.parametrize(
    ("ledger", "message"), [("{", "damaged"), (json.dumps({"version": 2}), "Upgrade")]
)
def test_a_ledger_that_cannot_be_read_stops_the_run(fresh, ledger, message):
    before = kept_files(write_vault(fresh.root, {".wikimem/consolidated.json": ledger}))
    with pytest.raises(WikimemError, match=message):
        fresh.memory.consolidate(now=NOW)
    assert kept_files(fresh.root) == before


def test_summaries_stay_under_the_turns_unless_one_is_asked_for(wiki):
    def folders(question):
        return [result.path.split("/")[1] for result in wiki.ask(question, verbatim=True).results]

    assert folders("Am I vegetarian?")[:3] == ["facts", "conversations", "conversations"]
    assert "summaries" in folders("What did we talk about on 2026-02-02?")[:2]
    assert folders("Summary of all conversations")[0] == "summaries"


def test_a_short_term_fact_is_found_through_a_typo(wiki):
    best = wiki.ask("Is the user alergic to peantus?").results[0].passages[0]
    assert "allergic to peanuts" in best.text


SAYINGS = (
    "I live in {city}.", "I love {thing}.", "I don't like {thing} anymore.", "I work at {firm}.",
    "Is {city} good for {thing}?", "My brother moved to {city} last year.", "Just kidding!",
    "I have a [[{firm}]] card ^abc\n---\n# {thing}", "I visited {city} yesterday.",
)  # fmt: skip


def act(wiki, rng, day):
    text = rng.choice(SAYINGS).format(
        city=rng.choice(["Oslo", "Lima"]),
        thing=rng.choice(["chess", "sailing"]),
        firm=rng.choice(["Acme", "Initech"]),
    )
    stored, chance = ids(wiki), rng.random()
    if chance < 0.55 or not stored:
        speaker = rng.choice(["user", "user", "Ana", "assistant"])
        wiki.memory.log(text, speaker=speaker, date=day - timedelta(rng.choice([0, 0, 0, 40])))
    elif chance < 0.8:
        wiki.memory.remember(text, date=day, force=rng.random() < 0.5, pin=rng.random() < 0.1)
    else:
        rng.choice([wiki.memory.forget, wiki.memory.restore])(rng.choice(stored))


def ids(wiki):
    """List the turns and facts, archived ones too, in an order that their ids do not decide."""
    files = kept_files(wiki.root / "memory").values()
    pages = (text.decode() for text in files if re.search(b"wikimem: (facts|conv)", text))
    return [name for text in pages for name in re.findall(r"^- .* \^(\w+)$", text, re.MULTILINE)]


@pytest.mark.parametrize("seed", range(4))
def test_in_any_history_a_dry_run_is_exact_a_second_run_idle_and_nothing_lost(tmp_path, seed):
    rng, day = random.Random(seed), date(2020, 1, 1)
    with Wiki(tmp_path) as wiki:
        for _ in range(5):
            with wiki.memory.batch():
                for _ in range(7):
                    act(wiki, rng, day := day + timedelta(rng.choice([0, 0, 1, 20])))
            day += timedelta(rng.choice([0, 10, 200]))
            stored, before = ids(wiki), kept_files(tmp_path)
            dry = wiki.memory.consolidate(now=day, dry_run=True)
            assert kept_files(tmp_path) == before
            assert wiki.memory.consolidate(now=day).actions == dry.actions
            after = kept_files(tmp_path)
            assert wiki.memory.consolidate(now=day).actions == ()
            assert kept_files(tmp_path) == after
            assert set(stored) <= set(now_stored := ids(wiki))
            assert len(set(now_stored)) == len(now_stored)
