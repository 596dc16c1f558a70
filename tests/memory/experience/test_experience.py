"""Agents keep attempts as linked pages, and recall insights and deciding steps within a budget."""

import json
import shutil

import pytest
from support import run, run_json

from wikimem import Wiki, WikimemError

DEPLOY, BACKUP = "Deploy the billing API to staging", "Restore last night's database backup"
LESSON = "Run the migrations before restarting the service."


def steps(*pairs):
    return [{"role": role, "text": text} for role, text in pairs]


FAILED = steps(("coder", "Restart the service."), ("tester", "Error: column tax_id is missing."))
WORKED = [
    {"role": "planner", "text": "Migrate first, then restart."},
    {"role": "coder", "text": "Look at the office plants."},
    {"role": "coder", "text": "Run the migrations and restart.", "after": [0]},
    {"role": "reviewer", "text": "The diff is small."},
    {"role": "tester", "text": "All health checks pass."},
]


@pytest.fixture(scope="module")
def memory(tmp_path_factory):
    with Wiki(tmp_path_factory.mktemp("experience")) as wiki:
        add = wiki.memory.add_experience
        add(DEPLOY, success=True, steps=WORKED)
        add(DEPLOY, success=False, steps=FAILED, insights=[LESSON])
        add(
            BACKUP,
            success=True,
            steps=steps(("coder", "Load the dump.")),
            insights=[LESSON.lower()],
        )
        add("Translate the manual into French", success=True, steps=steps(("writer", "Done.")))
        yield wiki.memory


def test_a_reworded_task_gets_its_success_then_its_failure_and_the_insight(memory):
    found = memory.recall_experience("ship the billing service to the staging environment")
    assert [(e.task, e.success) for e in found.episodes[:2]] == [(DEPLOY, True), (DEPLOY, False)]
    assert [insight.text for insight in found.insights] == [LESSON]
    assert f"FAILED: {DEPLOY}" in str(found)


def test_one_hop_reaches_a_task_that_shares_an_insight_and_no_other(memory):
    assert {e.task for e in memory.recall_experience(DEPLOY).episodes} == {DEPLOY, BACKUP}


def test_an_unrelated_task_gets_nothing(memory):
    assert memory.recall_experience("Bake a sourdough loaf").episodes == ()


def test_a_step_that_led_nowhere_is_left_out(memory):
    shown = [step.text for step in memory.recall_experience(DEPLOY).episodes[0].steps]
    assert shown == [step["text"] for step in WORKED if "plants" not in step["text"]]


def test_a_role_gets_its_steps_what_prompted_them_and_the_ending(memory):
    episode = memory.recall_experience(DEPLOY, role="Reviewer").episodes[0]
    assert [step.role for step in episode.steps] == ["coder", "reviewer", "tester"]


def test_no_budget_is_ever_exceeded(memory):
    for budget in (1, 30, 47, 60, 99, 130, 200, 260, 333, 400):
        found = memory.recall_experience(DEPLOY, budget=budget)
        assert len(str(found)) <= budget
        assert budget < 130 or (found.episodes[0].success and found.insights[0].text == LESSON)


def test_the_tiers_are_linked_pages_and_survive_the_cache(memory):
    root, before = memory._engine.root, memory.recall_experience(DEPLOY)
    shutil.rmtree(root / ".wikimem/cache")
    with Wiki(root) as wiki:
        assert wiki.memory.recall_experience(DEPLOY) == before
        supporters = {link.path for link in wiki.links(before.insights[0].path).links}
    assert supporters == {episode.path for episode in before.episodes[1:]}
    assert "**tester:** All health checks pass." in (root / before.episodes[0].path).read_text()


def test_the_same_attempt_is_stored_once(memory):
    assert memory.add_experience(DEPLOY, success=True, steps=WORKED).action == "skip"


@pytest.mark.parametrize("after", [[1], [5], [-1], ["0"], [True]])
def test_a_step_that_follows_no_earlier_one_is_refused_whole(tmp_path, after):
    wrong = [FAILED[0], FAILED[1] | {"after": after}]
    with Wiki(tmp_path) as wiki, pytest.raises(WikimemError, match=r"step 1 .* no earlier step"):
        wiki.memory.add_experience(DEPLOY, success=False, steps=wrong, insights=[LESSON])
    assert list(tmp_path.iterdir()) == []


def test_an_llm_proposes_the_insight_that_an_attempt_lacks(tmp_path, llm):
    llm.say({"insights": [LESSON]})
    with Wiki(tmp_path) as wiki:
        wiki.memory.add_experience(DEPLOY, success=False, steps=FAILED)
        assert wiki.memory.recall_experience(DEPLOY).insights[0].text == LESSON


def test_the_commands_keep_the_good_lines_of_a_chinese_file(tmp_path):
    good = {
        "task": "把计费服务部署到测试环境",
        "success": False,
        "insights": ["重启前先迁移数据库。"],
    }
    good["steps"] = steps(("开发", "直接重启。\n---\n# 结果：失败"))
    lines = f'{{"task": "x", "success": "yes"}}\n\n{json.dumps(good)}\n'
    done = run("experience", "add", "-", "--vault", tmp_path, stdin=lines, code=1)
    assert 'line 1: "success" must be true or false' in done.stderr
    found = run_json("experience", "recall", "部署计费服务", "--vault", tmp_path)
    assert found["insights"][0]["text"] == good["insights"][0]
    assert found["episodes"][0]["steps"] == good["steps"]
