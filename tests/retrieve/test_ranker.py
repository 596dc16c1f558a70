"""The ranker's two forward passes, its loss, and its checkpoints."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import save_file
from support import ROOT

from wikimem import Wiki, WikimemError
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.model.torch_ranker import GraphBatch, TorchRanker
from wikimem.retrieve import ranker as numpy_ranker
from wikimem.retrieve.question import Question
from wikimem.store.checkpoint import FORMAT, SHIPPED, Checkpoint, States
from wikimem.store.feature_names import EDGE_FEATURES, FIRST_RELEASE, NODE_FEATURES
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.cases import case_ndcg, make_case
from wikimem.train.distributed import World
from wikimem.train.fit_ranker import CALIBRATION_WEIGHT, fit_ranker, passage_loss, ranking_loss
from wikimem.train.job import TrainingStage, one_cycle

QUESTIONS = {
    "Where was the designer of the Heron pump born?": "people/Mira Holt.md",
    "hydraulic ram": "projects/Dipper pump.md",
    "who grew up on a sheep farm": "people/Anouk Serrat.md",
}


@pytest.fixture(scope="module")
def cases(example):
    encodings = load_encoder(ENGLISH, fetch=False).encode(list(QUESTIONS), "question")
    with snapshot_of(example) as index:
        return [
            make_case(index, Question.of(text, encoding), [gold])
            for (text, gold), vectors in zip(QUESTIONS.items(), encodings, strict=True)
            for encoding in (vectors, None)
        ]


def untrained(cases, layers=3):
    torch.manual_seed(0)
    return TorchRanker(
        cases[0].inputs.nodes.shape[1], cases[0].inputs.edges.shape[1], layers=layers
    )


@pytest.mark.parametrize("which", ["shipped", "untrained", "no layers"])
def test_numpy_gives_the_scores_of_a_padded_torch_batch(cases, which):
    ranker = untrained(cases, 0 if which == "no layers" else 3)
    if which == "shipped":
        ranker = TorchRanker.from_weights(Checkpoint.load(SHIPPED).ranker)
    with torch.no_grad():
        scores, _ = ranker(GraphBatch.of([case.inputs for case in cases], torch.device("cpu")))
    for row, case in enumerate(cases):
        ranking = numpy_ranker.Ranker(ranker.weights())(case.inputs)
        np.testing.assert_allclose(ranking.scores, scores[row, : len(case.pages)], atol=1e-3)


def test_scores_without_edges_do_not_depend_on_the_edges(cases):
    ranker, inputs = numpy_ranker.Ranker(Checkpoint.load(SHIPPED).ranker), cases[0].inputs
    joins = (inputs.source != inputs.target)[:, None]
    other = replace(inputs, edges=np.where(joins, 1 - inputs.edges, inputs.edges))
    assert not np.allclose(ranker(other).scores, ranker(inputs).scores, atol=0.1)
    np.testing.assert_allclose(ranker.without_edges(other), ranker.without_edges(inputs), atol=1e-4)


def test_attention_over_the_edges_into_a_node_sums_to_one(cases):
    inputs = cases[0].inputs
    attention = numpy_ranker.Ranker(Checkpoint.load(SHIPPED).ranker)(inputs).attention
    np.testing.assert_allclose(np.bincount(inputs.target, attention), 1, atol=1e-5)


def test_each_gold_page_competes_with_the_wrong_pages_only():
    # Page 0 has two passages, page 1 is gold too, page 2 is wrong, and the last node is padding.
    scores, pages = torch.tensor([[1.0, 0.0, 2.0, 0.5, 9.0]]), torch.tensor([[0, 0, 1, 2, -1]])
    golds, wrong = (math.e + 1, math.e**2), math.e**0.5
    contest = sum(-math.log(gold / (gold + wrong)) for gold in golds) / 2
    calibration = sum(math.log1p(1 / gold) for gold in golds) + math.log1p(wrong)
    loss = ranking_loss(scores, pages, torch.tensor([2]))
    assert loss.item() == pytest.approx(contest + CALIBRATION_WEIGHT * calibration, abs=1e-5)


def test_a_meant_passage_competes_with_those_of_its_own_page_only():
    scores, pages = torch.tensor([[1.0, 0.0, 5.0]] * 2), torch.tensor([[0, 0, 1]] * 2)
    meant = torch.tensor([[False, True, False], [False, False, False]])
    assert passage_loss(scores, pages, meant).tolist() == pytest.approx([math.log1p(math.e), 0])


@pytest.mark.slow
def test_training_learns_what_hybrid_search_gets_wrong(cases):
    ranker = untrained(cases)
    assert case_ndcg(numpy_ranker.Ranker(ranker.weights()), cases[0]) < 1
    fit_ranker(ranker, lambda _: cases, TrainingStage("test", 80, one_cycle(1e-2), 0, ""), World())
    assert [case_ndcg(numpy_ranker.Ranker(ranker.weights()), case) for case in cases] == [1] * 6


def test_the_shipped_checkpoint_is_small_and_serves_any_encoder():
    assert SHIPPED.stat().st_size < 5e6
    assert Checkpoint.load(SHIPPED).states is None


def states_for(encoder):
    corrections = np.array([[100, 0], [0, -50]], np.int8)
    return States(encoder, np.array([3, 8]), corrections, np.array([0.001, 0.002], np.float32))


def test_saved_states_shift_known_passages_and_no_others(tmp_path):
    Checkpoint(Checkpoint.load(SHIPPED).ranker, states_for("e")).save(tmp_path / "model")
    states = Checkpoint.load(tmp_path / "model").states
    shifts = states.shifts(np.array([8, 5, 3, 99]), np.array([0.6, 0.8], np.float32))
    np.testing.assert_allclose(shifts, [-0.08, 0, 0.06, 0], atol=1e-7)


def test_a_checkpoint_for_another_encoder_is_refused_by_name(example, tmp_path):
    Checkpoint(Checkpoint.load(SHIPPED).ranker, states_for("e5-huge")).save(tmp_path / "model")
    with pytest.raises(WikimemError, match=f"e5-huge.*{ENGLISH}"):
        Wiki(example, checkpoint=tmp_path / "model").ask("pump")


def test_a_vaults_own_checkpoint_for_another_encoder_gives_way_to_the_shipped(own_example, caplog):
    ranker = Checkpoint.load(SHIPPED).ranker
    Checkpoint(ranker, states_for("e5-huge")).save(Layout(own_example).checkpoint)
    with Wiki(own_example) as wiki:
        assert wiki.ask("pump").results
        assert wiki.status().checkpoint == str(SHIPPED)
    assert "e5-huge" in caplog.text


@pytest.mark.parametrize(
    ("metadata", "change", "message"),
    [
        ({"format": FORMAT, "version": "3"}, {}, "format 3.*Upgrade"),
        ({}, {}, "not a wikimem checkpoint"),
        ({"format": FORMAT, "version": "1"}, {"own.2.bias": np.zeros(3, "f4")}, "damaged"),
        ({"format": FORMAT, "version": "1"}, {"own.2.bias": np.full(1, np.nan, "f4")}, "damaged"),
        ({"format": FORMAT, "version": "1", "encoder": "e"}, {}, "damaged"),
    ],
)
def test_a_file_that_is_no_sound_checkpoint_is_refused(
    example, tmp_path, metadata, change, message
):
    weights = dict(Checkpoint.load(SHIPPED).ranker) | change
    save_file({f"ranker.{k}": v for k, v in weights.items()}, tmp_path / "model", metadata or None)
    with pytest.raises(WikimemError, match=message):
        Wiki(example, checkpoint=tmp_path / "model").ask("pump")


def saved_with(file, weights, node_features):
    names = {"node_features": " ".join(node_features), "edge_features": " ".join(EDGE_FEATURES)}
    tensors = {f"ranker.{name}": np.ascontiguousarray(value) for name, value in weights.items()}
    save_file(tensors, file, {"format": FORMAT, "version": "1"} | names)
    return file


def test_a_checkpoint_records_the_name_of_each_feature(cases, tmp_path):
    Checkpoint.load(SHIPPED).save(tmp_path / "model")
    with safe_open(tmp_path / "model", "numpy") as file:
        nodes, edges = (file.metadata()[f"{of}_features"].split() for of in ("node", "edge"))
    assert (len(nodes), len(edges)) == (
        cases[0].inputs.nodes.shape[1],
        cases[0].inputs.edges.shape[1],
    )
    assert nodes[:2] == ["bm25", "state_cosine"]  # The prior of both rankers reads these two.


def test_features_are_matched_by_name_in_any_order(cases, tmp_path):
    weights = dict(Checkpoint.load(SHIPPED).ranker)
    backwards = weights | {"nodes.0.weight": weights["nodes.0.weight"][:, ::-1]}
    loaded = Checkpoint.load(saved_with(tmp_path / "model", backwards, reversed(NODE_FEATURES)))
    np.testing.assert_array_equal(loaded.ranker["nodes.0.weight"], weights["nodes.0.weight"])


def test_a_feature_added_since_a_checkpoint_was_made_leaves_its_scores_alone(cases, tmp_path):
    weights, names = dict(Checkpoint.load(SHIPPED).ranker), list(NODE_FEATURES)
    added = names.index("log_links")
    older = weights | {"nodes.0.weight": np.delete(weights["nodes.0.weight"], added, axis=1)}
    file = saved_with(tmp_path / "model", older, names[:added] + names[added + 1 :])
    inputs = cases[0].inputs
    as_then = replace(inputs, nodes=inputs.nodes * (np.arange(len(names)) != added))
    np.testing.assert_allclose(
        numpy_ranker.Ranker(Checkpoint.load(file).ranker)(inputs).scores,
        numpy_ranker.Ranker(weights)(as_then).scores,
        atol=1e-3,
    )


def test_a_checkpoint_that_needs_an_unknown_feature_asks_for_an_upgrade(tmp_path):
    names = [*list(NODE_FEATURES)[:-1], "phase_of_the_moon"]
    with pytest.raises(WikimemError, match=r"phase_of_the_moon.*Upgrade"):
        Checkpoint.load(saved_with(tmp_path / "model", Checkpoint.load(SHIPPED).ranker, names))


def test_the_features_of_the_first_release_keep_their_names_and_order():
    recorded = (ROOT / "tests/release/features.txt").read_text(encoding="utf-8").split("\n\n")
    assert tuple(tuple(names.split()) for names in recorded) == FIRST_RELEASE
