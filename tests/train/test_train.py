"""`wikimem train` from end to end, and the questions that it makes."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from support import COMMAND, EXAMPLES, PATIENCE, run, run_json, write_vault

from wikimem import Wiki, WikimemError
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.store.checkpoint import SHIPPED, Checkpoint, States
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train import fit_ranker, pipeline
from wikimem.train.synthetic import Synthesiser, Thesaurus

pytestmark = pytest.mark.slow

STEPS = 6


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


def drawn(folder, count, seed=0, **options):
    with snapshot_of(folder) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        return [e.labelled for e in Synthesiser(index, encoder, seed).draw(count, **options)]


def test_questions_depend_on_the_seed_alone(example):
    assert drawn(example, 50) == drawn(example, 50) != drawn(example, 50, seed=1)


def test_a_bridge_question_joins_two_pages_that_the_notes_join(example):
    titles = {page.path: page.title for page in Wiki(example).graph().pages}
    links = {(link.source, link.target) for link in Wiki(example).graph().links}
    bridges = drawn(example, 60, kinds={"bridge": 1})
    assert len(bridges) > 40
    for each in bridges:
        first, second = each.gold
        text = (example / first).read_text(encoding="utf-8").lower()
        names = f"{titles[second]} {Path(second).stem}".lower().split()
        assert (first, second) in links or any(word in text for word in names)


def test_chinese_questions_are_made_of_whole_words(tmp_path):
    words = ["太阳能", "水泵", "每年", "需要", "更换", "密封圈", "否则", "效率", "明显", "下降"]
    with Wiki(write_vault(tmp_path, {"保养.md": "".join(words) + "。"})) as wiki:
        wiki.index()
    questions = [each.question for each in drawn(wiki.root, 10, kinds={"keywords": 1})]
    assert questions
    for question in questions:
        for word in ["保养", *words]:
            question = question.replace(word, "")
        assert not question


def test_a_word_is_swapped_for_one_of_like_meaning_and_another_stem():
    alike = {"physician", "nurse", "surgeon", "dentist"}
    words = ["doctors", "granite", "violin", "harbour", "wheat", "algebra", *sorted(alike)]
    thesaurus = Thesaurus(load_encoder(ENGLISH, fetch=True), words)
    assert {thesaurus.swap("Doctor", Random(seed)) for seed in range(20)} == alike


def test_the_report_has_the_fields_of_the_contract(trained):
    _, report = trained
    assert report["world_size"] == 1
    assert [(set(rank), rank["ghosts"]) for rank in report["ranks"]] == [
        ({"nodes", "ghosts", "bytes_per_step"}, 0)
    ]
    assert len(report["losses"]) == 3 * STEPS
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
    for name, weight in one.ranker.items():
        np.testing.assert_allclose(two.ranker[name], weight, atol=1e-4)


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
    monkeypatch.setattr(pipeline, "TUNE_RATE", 0.3)
    report = Wiki(own_example).train(steps=3)
    assert report.validation.after < report.validation.before
    assert not report.kept
    assert not Layout(own_example).checkpoint.exists()


def test_a_loss_that_is_not_finite_leaves_the_current_model(trained, tmp_path, monkeypatch):
    layout = Layout(shutil.copytree(trained[0], tmp_path / "vault"))
    before = layout.checkpoint.read_bytes()
    monkeypatch.setattr(fit_ranker, "OWN_WEIGHT", torch.nan)
    with pytest.raises(WikimemError, match="not finite"):
        Wiki(layout.root).train(steps=2)
    assert layout.checkpoint.read_bytes() == before


def test_the_users_questions_join_the_made_ones(trained, own_example):
    report = Wiki(own_example).train(questions=EXAMPLES / "questions.jsonl", steps=1)
    assert report.validation.questions > trained[1]["validation"]["questions"]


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
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(WikimemError, match=r'pip install "\.\[train\]"'):
        Wiki(example).train()
