"""How a tuned question encoder is stored, and what it does to a ranking."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import write_vault

from wikimem import Wiki, WikimemError
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import quantise
from wikimem.model.question_encoder import TorchQuestionEncoder
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.scoring import Scorer
from wikimem.retrieve.tuning import text_hashes, tuned_subgraph, tuned_vector
from wikimem.store.checkpoint import SHIPPED, Checkpoint, QuestionEncoder, States
from wikimem.store.entries import entries
from wikimem.store.reader import snapshot_of

MIRA = "people/Mira Holt.md"


def encoder_of(projection, term, vector):
    scales = np.abs(vector).max(keepdims=True) / np.float32(127)
    blend, taught = np.array([-1, 1], np.float32), np.zeros(0, np.int64)
    terms = text_hashes([term])
    return QuestionEncoder(projection, terms, quantise(vector[None]), scales, blend, taught)


@pytest.fixture(scope="module")
def model(example):
    """A model of the example vault in which "zorblat" points at one page."""
    with snapshot_of(example) as index:
        digests, width = np.unique(index.arrays.rows["digest"]), index.header.width
        vector = index.arrays.vectors[index.page_ids([MIRA])[0]].astype(np.float32)
        nothing = np.zeros((len(digests), width), np.int8), np.zeros(len(digests), np.float32)
        states = States(index.header.identity, digests, *nothing)
    pull = 5 * vector / np.linalg.norm(vector)
    tuned = encoder_of(np.zeros((width, width), np.float32), "zorblat", pull)
    return Checkpoint(Checkpoint.load(SHIPPED).ranker, states, tuned)


def matches_of(index, text):
    [encoding] = load_encoder(index.header.encoder, fetch=False).encode([text], "question")
    return Matches(index, Question.of(text, encoding))


def test_numpy_and_torch_give_one_vector():
    base, term, *projection = np.random.default_rng(0).standard_normal((10, 8), np.float32)
    network = TorchQuestionEncoder(torch.tensor(term[None]))
    network.projection.data = torch.tensor(np.array(projection))
    first = torch.zeros(1, dtype=torch.int64)
    expected = network(torch.tensor(base[None]), first, first, torch.tensor([0.5]))[0].detach()
    question = Question("kiln door", ["kiln", "door"], base, [], np.zeros((0, 8), np.float32))
    got = tuned_vector(encoder_of(np.array(projection), "kiln", term), question)
    np.testing.assert_allclose(got, expected, atol=0.01)


def test_a_saved_encoder_leads_to_its_page_and_leaves_the_baselines(model, example, tmp_path):
    model.save(file := tmp_path / "model")
    with Wiki(example) as plain, Wiki(example, checkpoint=file) as tuned:
        paths = [w.ask("zorblat rainfall", verbatim=True).results[0].path for w in (plain, tuned)]
        assert paths[0] != paths[1] == MIRA
        dense = [w.ask("zorblat rainfall", method="dense").results for w in (plain, tuned)]
        assert dense[0] == dense[1]


def test_a_later_page_keeps_its_share_and_a_memory_its_odds(model, own_example):
    write_vault(own_example, {"Later.md": "Rainfall is measured with a zorblat."})
    with Wiki(own_example) as wiki:
        wiki.memory.remember("The zorblat overflows in heavy rainfall.")
        wiki.index()
    with snapshot_of(own_example) as index:
        matches = matches_of(index, "zorblat rainfall")
        graph, shares = tuned_subgraph(matches, model)
        pages = index.arrays.rows["page"][graph.passages]
        later, mira = (shares[pages == index.page_ids([path])[0]][0] for path in ("Later.md", MIRA))
        assert later[1] == pytest.approx(later[0], abs=1e-4)
        assert mira[1] > mira[0] + 1
        still = replace(model.question_encoder, blend=np.zeros(2, np.float32))
        blended, plain = (
            Scorer(each).candidates(matches)
            for each in (model, replace(model, question_encoder=still))
        )
        is_memory = np.isin(plain.passages, list(entries(index, plain.passages.tolist())))
    assert is_memory.any()
    np.testing.assert_allclose(blended.odds[is_memory], plain.odds[is_memory])
    assert blended.odds[~is_memory].max() == pytest.approx(plain.odds[~is_memory].max())


@pytest.mark.parametrize(
    "change",
    [
        {"projection": np.zeros((3, 3), np.float32)},
        {"blend": np.array([np.nan, 1], np.float32)},
        {"terms": np.zeros(2, np.int64)},
    ],
)
def test_a_damaged_encoder_is_refused(model, tmp_path, change):
    damaged = replace(model, question_encoder=replace(model.question_encoder, **change))
    damaged.save(tmp_path / "model")
    with pytest.raises(WikimemError, match="is damaged"):
        Checkpoint.load(tmp_path / "model")
