"""What was learned comes back from the journal, whatever befalls the cache or the pages."""

import json
import shutil
from random import Random

import pytest
from mishaps import read_only
from support import write_vault

from wikimem import Wiki
from wikimem.store.journal import Journal
from wikimem.store.layout import Layout

QUESTION = "Which zeppelin do we hire?"
NOTES = {
    "ferry.md": "The ferry sails on Mondays at seven. Vans must be booked a week ahead.\n",
    "cells.md": "The cells come from old buses. The warranty is five years, and we buy grade A.\n",
    "hire.md": "We hire a digger from the farm, and a zeppelin for the survey.\n",
    "灯塔.md": "灯塔建于一九零二年，高三十米，由林家看守，每晚七点亮灯。\n",
    **{
        f"day {n}.md": f"Checked the pumps and the gauge. All was well on day {n}.\n"
        for n in (1, 2, 3)
    },
}


@pytest.fixture
def vault(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", NOTES)) as wiki:
        wiki.index()
        return wiki.root


def teach(vault, question=QUESTION, **pages):
    with Wiki(vault) as wiki:
        wiki.memory.feedback(question=question, **pages)


def first(vault, question=QUESTION):
    with Wiki(vault) as wiki:
        return wiki.ask(question).results[0].path


def feedback_file(vault):
    [file] = Layout(vault).journal.glob("feedback-*")
    return file


def move(vault, old, new, edit=lambda text: text):
    write_vault(vault, {new: edit((vault / old).read_text(encoding="utf-8"))})
    (vault / old).unlink()


@pytest.mark.parametrize("has_cache", [True, False])
def test_a_choice_follows_a_page_that_is_renamed_and_edited(vault, has_cache):
    teach(vault, good=["ferry.md"])
    teach(vault, "zeppelin 在哪里", good=["灯塔.md"])
    if not has_cache:
        shutil.rmtree(Layout(vault).cache)
    move(vault, "ferry.md", "travel/boat.md", lambda t: t.replace("seven", "nine") + "Bring food.")
    move(vault, "灯塔.md", "地点/海角.md", lambda text: text + "去年重新粉刷。")
    write_vault(vault, {"ferry.md": "A new page about something else."})
    assert first(vault) == "travel/boat.md"
    assert first(vault, "zeppelin 在哪里") == "地点/海角.md"


def test_a_move_once_seen_outlasts_a_rewrite_and_the_cache(vault):
    teach(vault, good=["ferry.md"])
    move(vault, "ferry.md", "boat.md")
    assert first(vault) == "boat.md"
    write_vault(vault, {"boat.md": "Nothing here is as it was."})
    shutil.rmtree(Layout(vault).cache)
    assert first(vault) == "boat.md"
    teach(vault, bad=["boat.md"])
    assert first(vault) == "hire.md"


def test_a_deleted_page_leaves_nothing_to_its_lookalikes_and_can_come_back(vault):
    teach(vault, good=["day 1.md"])
    (vault / "day 1.md").unlink()
    assert first(vault) == "hire.md"
    shutil.rmtree(Layout(vault).cache)
    assert first(vault) == "hire.md"
    write_vault(vault, {"old/day 1.md": NOTES["day 1.md"]})
    assert first(vault) == "old/day 1.md"


def test_a_torn_or_bent_line_loses_only_itself(vault):
    teach(vault, good=["ferry.md"])
    teach(vault, good=["cells.md"])
    whole, torn = feedback_file(vault).read_bytes().splitlines(keepends=True)
    bent = [json.loads(whole) | change for change in ({"verdicts": [3]}, {"question": "\ud800"})]
    lines = "".join(f"{json.dumps(event)}\n" for event in bent).encode()
    feedback_file(vault).write_bytes(whole + lines + torn[:-30])
    assert first(vault) == "ferry.md"
    teach(vault, good=["灯塔.md"])
    assert first(vault) == "灯塔.md"


def test_another_machines_earlier_word_does_not_win_by_arriving_late(vault):
    teach(vault, good=["ferry.md"])
    teach(vault, "spare batteries", good=["day 2.md"])
    away = feedback_file(vault).rename(vault.parent / "feedback-laptop.jsonl")
    teach(vault, bad=["ferry.md"])
    assert first(vault) == "hire.md"
    shutil.move(away, Layout(vault).journal)
    assert first(vault) == "hire.md"
    assert first(vault, "spare batteries") == "day 2.md"


def test_neither_journal_nor_digest_holds_page_text_and_erased_feedback_is_gone(vault):
    teach(vault, good=["ferry.md"])
    teach(vault, "spare batteries", good=["day 2.md"])
    assert first(vault) == "ferry.md"
    assert b"Mondays" not in feedback_file(vault).read_bytes()
    assert b"zeppelin" not in Layout(vault).learned.read_bytes()
    Journal(Layout(vault)).rewrite("feedback", lambda e: None if e["question"] == QUESTION else e)
    assert first(vault) == "hire.md"


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_digest_is_made_anew(vault, start):
    teach(vault, good=["ferry.md"])
    whole = Layout(vault).learned.read_bytes()
    Layout(vault).learned.write_bytes(whole[:start].ljust(len(whole), b"\xff"))
    assert first(vault) == "ferry.md"


def test_a_question_after_a_batch_of_feedback_finds_the_digest_ready(vault):
    with Wiki(vault) as wiki, wiki.memory.batch():
        wiki.memory.feedback(question="spare batteries", good=["day 2.md"])
        wiki.memory.feedback(question=QUESTION, good=["ferry.md"])
    ready = Layout(vault).learned.read_bytes()
    assert first(vault) == "ferry.md"
    assert Layout(vault).learned.read_bytes() == ready


def test_a_read_only_vault_uses_its_journal_with_no_digest(vault):
    teach(vault, good=["ferry.md"])
    Layout(vault).learned.unlink()
    with read_only(vault):
        assert first(vault) == "ferry.md"


def test_learning_step_by_step_gives_the_answers_of_one_replay(vault):
    random, names = Random(1), list(NOTES)
    questions = ["ferry times", "cell warranty", "hire a digger", "gauge checks", "ferry hire"]
    with Wiki(vault) as wiki:
        for _ in range(40):
            asked = wiki.ask(random.choice(questions), episode=(episode := random.choice("ab")))
            one, two, three = random.sample(names, 3)
            if (draw := random.random()) < 0.7:
                wiki.memory.feedback(asked.id, good=[one, two], bad=[three])
            elif draw < 0.95:
                wiki.memory.reward(episode, random.uniform(-1, 1))
            else:
                wiki.memory.reset_feedback()
        questions += ["the ferry and the vans", "warranty of old buses"]
        stepwise = [wiki.ask(question, k=7) for question in questions]
    shutil.rmtree(Layout(vault).cache)
    with Wiki(vault) as wiki:
        assert [wiki.ask(question, k=7) for question in questions] == stepwise
