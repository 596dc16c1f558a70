"""`wikimem train` from end to end."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from support import COMMAND, EXAMPLES, PATIENCE, run, run_json, write_vault

from wikimem import Wiki, WikimemError
from wikimem.store.checkpoint import SHIPPED, Checkpoint, States
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train import fit_question_encoder, fit_ranker

pytestmark = pytest.mark.slow

STEPS = 6
NICKNAMES = {
    "zorblat": "projects/Heron pump.md",
    "quenvik": "people/Mira Holt.md",
    "大嘴鸟": "projects/Heron pump.md",
}


@pytest.fixture(scope="module")
def weak(example, tmp_path_factory):
    """A checkpoint whose passage states are noise, so that any training surely improves on it."""
    with snapshot_of(example) as index:
        digests, header = np.unique(index.arrays.rows["digest"]), index.header
    noise = np.random.default_rng(0).integers(-127, 127, (len(digests), header.width), np.int8)
    states = States(header.identity, digests, noise, np.full(len(digests), 0.01, np.float32))
    path = tmp_path_factory.mktemp("weak") / "weak.safetensors"
    Checkpoint(Checkpoint.load(SHIPPED).ranker, states).save(path)
    return path


@pytest.fixture(scope="module")
def trained(example, weak, tmp_path_factory):
    folder = shutil.copytree(example, tmp_path_factory.mktemp("trained") / "vault")
    return folder, run_json("train", "--vault", folder, "--steps", STEPS, "--checkpoint", weak)


def test_the_report_has_the_fields_of_the_contract(trained):
    _, report = trained
    assert report["world_size"] == 1
    assert [(set(rank), rank["ghosts"]) for rank in report["ranks"]] == [
        ({"nodes", "ghosts", "bytes_per_step"}, 0)
    ]
    assert len(report["losses"]) == 4 * STEPS
    assert report["validation"]["after"] > report["validation"]["before"]
    assert report["kept"] is True


def test_the_kept_model_answers_without_torch(trained):
    folder, _ = trained
    assert run_json("status", "--vault", folder)["checkpoint"] == str(Layout(folder).checkpoint)
    code = (
        "import sys, wikimem; wikimem.Wiki(sys.argv[1]).ask('pump'); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, folder], text=True) == "False\n"


def test_a_page_written_after_training_ranks_as_one_written_before(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "vault")
    text = (folder / "people/Mira Holt.md").read_text(encoding="utf-8")
    write_vault(folder, {"people/Nora Vik.md": text.replace("Mira", "Nora").replace("Holt", "Vik")})
    shutil.rmtree(Layout(folder).cache)
    with Wiki(folder) as wiki:
        wiki.index()
        results = wiki.ask("who stripped outboard engines in the school holidays", k=2).results
    assert {result.title for result in results} == {"Mira Holt", "Nora Vik"}


def test_two_workers_train_the_model_that_one_process_does(trained, weak, own_example):
    options = "--steps", STEPS, "--checkpoint", weak, "--workers", 2
    report = run_json("train", "--vault", own_example, *options)
    assert report["world_size"] == 2
    assert sum(rank["nodes"] for rank in report["ranks"]) == trained[1]["ranks"][0]["nodes"]
    np.testing.assert_allclose(report["losses"], trained[1]["losses"], rtol=1e-3)
    one, two = (Checkpoint.load(Layout(folder).checkpoint) for folder in (trained[0], own_example))
    for name in ("projection", "blend"):
        ours, theirs = (getattr(model.question_encoder, name) for model in (one, two))
        np.testing.assert_allclose(theirs, ours, atol=1e-3)


def test_a_killed_run_resumes_to_the_same_model(trained, weak, own_example):
    options = ["train", "--vault", own_example, "--steps", str(STEPS), "--checkpoint", weak]
    layout, deadline = Layout(own_example), time.monotonic() + PATIENCE
    with subprocess.Popen([*COMMAND, *options]) as process:
        while not any(layout.training.glob("*.safetensors")) and time.monotonic() < deadline:
            time.sleep(0.005)
        process.kill()
    assert not layout.checkpoint.exists()
    assert run_json(*options, "--resume")["losses"] == pytest.approx(trained[1]["losses"])
    assert not layout.training.exists()


def test_a_model_that_is_no_better_is_not_kept(own_example, monkeypatch):
    monkeypatch.setattr(fit_ranker, "BLEND_PRIOR", (0, -5))
    report = Wiki(own_example).train(steps=3)
    assert report.validation.after < report.validation.before
    assert not report.kept
    assert not Layout(own_example).checkpoint.exists()


def test_a_loss_that_is_not_finite_leaves_the_current_model(trained, tmp_path, monkeypatch):
    layout = Layout(shutil.copytree(trained[0], tmp_path / "vault"))
    before = layout.checkpoint.read_bytes()
    monkeypatch.setattr(fit_question_encoder, "DRIFT_WEIGHT", torch.nan)
    with pytest.raises(WikimemError, match="not finite"):
        Wiki(layout.root).train(steps=2)
    assert layout.checkpoint.read_bytes() == before


@pytest.fixture(scope="module")
def jargon(tmp_path_factory):
    """Questions that call three pages by nicknames which no note has."""
    frames = ["what is {}", "tell me about {}", "{} details", "notes on {}", "explain {} to me"]
    frames += ["where can I read about {}", "find {}", "{}, please", "show {}", "look up {}"]
    rows = ({"question": f.format(n), "gold": [p]} for n, p in NICKNAMES.items() for f in frames)
    file = tmp_path_factory.mktemp("jargon") / "questions.jsonl"
    file.write_text("\n".join(map(json.dumps, rows)))
    return file


@pytest.fixture(scope="module")
def taught(example, jargon, tmp_path_factory):
    folder = shutil.copytree(example, tmp_path_factory.mktemp("taught") / "vault")
    return folder, run_json("train", "--vault", folder, "--questions", jargon, "--steps", 20)


def found_by_nickname(folder):
    with Wiki(folder) as wiki:
        answers = {n: wiki.ask(f"news of {n}?", k=3, verbatim=True) for n in NICKNAMES}
    return sum(NICKNAMES[n] in [r.path for r in answer.results] for n, answer in answers.items())


def test_the_users_words_are_learned_and_serve_in_new_questions(example, trained, taught):
    folder, report = taught
    assert report["kept"]
    assert report["validation"]["questions"] == trained[1]["validation"]["questions"] + 30
    assert found_by_nickname(example) < found_by_nickname(folder) == len(NICKNAMES)


def test_two_workers_learn_from_questions_as_one_process_does(taught, jargon, own_example):
    options = "--questions", jargon, "--steps", 20, "--workers", 2
    report = run_json("train", "--vault", own_example, *options)
    np.testing.assert_allclose(report["losses"], taught[1]["losses"], rtol=0.02)


def test_questions_that_the_current_model_has_seen_do_not_judge_it(
    trained, taught, jargon, tmp_path, caplog
):
    with Wiki(shutil.copytree(taught[0], tmp_path / "vault")) as wiki:
        again = wiki.train(questions=jargon, steps=1)
        assert again.validation.questions == trained[1]["validation"]["questions"]
        assert "lacks" not in caplog.text
        wiki.train(steps=1)
        assert "lacks 30 of the questions" in caplog.text


def test_feedback_is_learned_from_until_a_purge_which_names_the_model(trained, weak, own_example):
    secret = "The gate code of the workshop is zq83417."
    memory_id = run_json("remember", secret, "--vault", own_example)["id"]
    for question in ("what does zq83417 open", "who designs pumps"):
        options = "--question", question, "--good", "people/Mira Holt.md"
        run("feedback", "--vault", own_example, *options)
    train = "train", "--vault", own_example, "--steps", 1, "--checkpoint", weak
    assert "feedback to learn from: 2" in run(*train).stderr
    purged = run("forget", memory_id, "--purge", "--vault", own_example).stdout
    assert ".wikimem/model.safetensors" in purged
    assert not [f for f in own_example.rglob("*") if f.is_file() and b"zq83417" in f.read_bytes()]
    assert "feedback to learn from: 1" in run(*train).stderr


def test_the_llm_writes_questions_only_when_asked_and_once_for_each_note(own_example, llm):
    llm.reply = lambda request: {"questions": [f"What about {request.data['title']}?"]}
    with Wiki(own_example) as wiki:
        wiki.memory.remember("The gate code of the workshop is zq83417.")
        plain = wiki.train(steps=1)
        assert not llm.requests
        assert wiki.train(steps=1, generate=True).losses != plain.losses
        write_vault(own_example, {"Kiln.md": "The kiln is fired on Fridays."})
        wiki.train(steps=1, generate=True)
    titles = [request.data["title"] for request in llm.requests]
    assert len(titles) == len(list((EXAMPLES / "vault").rglob("*.md"))) + 1
    assert titles[-1] == "Kiln"
    assert "zq83417" not in str(llm.requests)


def test_notes_with_no_links_or_headings_leave_the_current_model(tmp_path):
    crops = [f"crop {letter}" for letter in "ABCDEFGHIJKL"]
    sentences = "The {} is sown in rows when the soil is warm. We weed the {} twice in early June. "
    sentences += "Birds take some of the {} in every year. The {} is dried in the big barn."
    run("index", write_vault(tmp_path, {f"{c}.md": sentences.replace("{}", c) for c in crops}))
    assert "the current model stays" in run("train", "--vault", tmp_path, "--steps", 2).stdout


def test_bfloat16_scores_give_nearly_the_same_losses(trained, weak, own_example, monkeypatch):
    monkeypatch.setattr(fit_question_encoder, "_score_type", lambda _: torch.bfloat16)
    report = Wiki(own_example, checkpoint=weak).train(steps=STEPS)
    np.testing.assert_allclose(report.losses, trained[1]["losses"], rtol=0.05)


@pytest.mark.parametrize(
    ("line", "message"),
    [("{oops", "line 2: not JSON"), ('{"question": "x", "gold": ["no.md"]}', "line 2.*no.md")],
)
def test_a_bad_question_file_is_refused_by_line(own_example, tmp_path, line, message):
    good = json.dumps({"question": "pump", "gold": ["projects/Heron pump.md"]})
    (tmp_path / "q.jsonl").write_text(f"{good}\n{line}\n")
    with pytest.raises(WikimemError, match=message):
        Wiki(own_example).train(questions=tmp_path / "q.jsonl")


def test_a_vault_too_small_to_learn_from_says_so(tmp_path):
    run("index", write_vault(tmp_path, {"a.md": "Oaks are tall.", "b.md": "Elms too."}))
    assert "too small" in run("train", "--vault", tmp_path, code=1).stderr


def test_without_the_extra_the_install_command_is_named(example, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(WikimemError, match=r'pip install "\.\[train\]"'):
        Wiki(example).train()
