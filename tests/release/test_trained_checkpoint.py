"""A model that 0.1.0 trained stays in use. Never edit formats/1/.trained.

It is what `wikimem train --seed 1 --steps 60` kept for the notes beside it. Those in history/ have
paragraphs so long that they are cut, in English and Chinese, among abbreviations and quotes.
"""

import json
import shutil

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support import ROOT, run, run_json

from wikimem import Wiki
from wikimem.store.reader import snapshot_of

pytestmark = pytest.mark.slow

STORED = ROOT / "tests/formats/1/.trained"
CHECKPOINT = STORED / "wikimem/model.safetensors"
QUESTIONS = {
    "How much did the insurers pay after the flood?": "history/The flood.md",
    "Which bearing shattered in the ninth week?": "history/The bearing trial.md",
    "Who judged the scarecrows?": "history/The open day.md",
    "管子冻住了能不能用火烤？": "history/茶园来信.md",
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The vault, indexed afresh, with the checkpoint as its own."""
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("trained") / "vault")
    (folder / "wikimem").rename(folder / ".wikimem")  # Under its real name, git would ignore it.
    with pytest.MonkeyPatch.context() as patch:
        # A checkpoint names its encoder by a digest that is worked out when the encoder is set up.
        # One that an earlier version set up would hide a change to that digest.
        patch.setenv("WIKIMEM_CACHE", str(tmp_path_factory.mktemp("encoders")))
        run("index", folder)
        yield folder


@pytest.fixture
def untrained(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "vault")
    (folder / ".wikimem/model.safetensors").unlink()
    run("index", folder)
    return folder


def first_pages(folder, *options):
    done = run("ask", "--batch", "-", "--vault", folder, *options, stdin="\n".join(QUESTIONS))
    assert "warning" not in done.stderr
    answers = map(json.loads, done.stdout.splitlines())
    return {answer["question"]: answer["results"][0]["path"] for answer in answers}


def test_it_answers_as_the_vaults_own(trained):
    in_use = run_json("status", "--vault", trained)["checkpoint"]
    assert (trained / ".wikimem/model.safetensors").samefile(in_use)
    assert first_pages(trained) == QUESTIONS


def test_it_answers_when_it_is_named(untrained):
    with Wiki(untrained, checkpoint=CHECKPOINT) as wiki:
        assert CHECKPOINT.samefile(wiki.status().checkpoint)
    assert first_pages(untrained, "--checkpoint", CHECKPOINT) == QUESTIONS


def test_its_states_count_in_the_scores(trained, tmp_path):
    def scores(checkpoint):
        question = next(iter(QUESTIONS))
        answer = run_json("ask", question, "--vault", trained, "--checkpoint", checkpoint)
        return {result["path"]: result["score"] for result in answer["results"]}

    with safe_open(CHECKPOINT, "numpy") as file:
        metadata = file.metadata()
    tensors = load_file(CHECKPOINT)
    tensors["scales"] *= 100  # Far more than any rounding could hide, or feign.
    save_file(tensors, louder := tmp_path / "louder.safetensors", metadata)
    assert scores(louder) != pytest.approx(scores(CHECKPOINT), abs=0.01)


def test_every_state_still_belongs_to_a_passage(trained):
    """States are keyed by the digest of a passage, so one that is cut elsewhere loses its state."""
    with snapshot_of(trained) as index:
        indexed = set(index.arrays.rows["digest"].tolist())
    stored = set(load_file(CHECKPOINT)["digests"].tolist())
    assert len(stored) == 43
    assert not (lost := stored - indexed), f"{len(lost)} trained states have lost their passages"
