from dataclasses import replace

import numpy as np
import pytest
import torch
from generated_graph import DESCRIBES, PASSAGES_PER_PAGE, generated, unit
from rank_jobs import one_thread  # noqa: F401
from torch.nn.functional import cosine_similarity, cross_entropy, triplet_margin_loss

from wikimem.model.attention import AttentionLayer
from wikimem.model.wiki_encoder import (
    MARGIN,
    corrected,
    info_nce,
    l_topo,
    l_var,
    rounded_leaky_relu,
)
from wikimem.train.distributed import World
from wikimem.train.fit_wiki_encoder import Batches, build_objective, fit_wiki
from wikimem.train.job import QuestionPairs, WikiSettings

GRAPH, COPIED, REWORDED = generated()
TAUGHT, UNSEEN = (QuestionPairs(REWORDED.questions[n::2], REWORDED.gold[n::2]) for n in (0, 1))
TEXT = unit(GRAPH.vectors.astype(np.float32))

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.fixture(scope="module")
def fitted():
    return fit_wiki(GRAPH, TAUGHT, WikiSettings(steps=30), World())


def test_the_layer_computes_the_papers_equations_edge_by_edge():
    torch.manual_seed(0)
    layer = AttentionLayer(4, relations=3).requires_grad_(False)
    edges = [(1, 0, 0), (3, 0, 0), (0, 0, 1), (1, 2, 0), (4, 2, 1)]
    source, relation, target = torch.tensor(edges).T
    h, e = torch.randn(5, 4), torch.randn(3, 4)
    states, _ = layer(h[:3], source, target, e[relation], runs=[3, 0, 2], ghosts=h[3:])

    w_r, leaky = layer.w_r.weight.view(3, 4, 4), torch.nn.LeakyReLU()
    for v in range(3):
        incoming = [(u, r) for u, r, to in edges if to == v]
        pi = [layer.w_a[0] @ (w_r[r] @ h[u] + e[r] - w_r[r] @ h[v]).tanh() for u, r in incoming]
        m = torch.zeros(4)
        for (u, r), alpha in zip(incoming, torch.tensor(pi).softmax(0), strict=True):
            m += alpha * (layer.w_v.weight @ h[u] + e[r])
        expected = leaky(layer.w_1.weight @ (h[v] + m)) + leaky(layer.w_2.weight @ (h[v] * m))
        torch.testing.assert_close(states[v], expected)


def test_the_rounded_corner_stays_close_to_leaky_relu():
    x = torch.linspace(-3, 3, 601)
    torch.testing.assert_close(rounded_leaky_relu(x), torch.nn.LeakyReLU()(x), atol=0.014, rtol=0)


def test_the_topology_loss_is_a_triplet_loss_on_the_translated_head():
    head, e_r, tail, corrupt = torch.randn(4, 20, 6, generator=torch.Generator().manual_seed(0))
    expected = triplet_margin_loss(head + e_r, tail, corrupt, MARGIN, eps=0, reduction="sum")
    torch.testing.assert_close(l_topo(head, e_r, tail, corrupt), expected, atol=0.004, rtol=0)


def test_the_alignment_loss_is_cross_entropy_over_cosines():
    entities, passages = torch.randn(2, 5, 6, generator=torch.Generator().manual_seed(0))
    logits = cosine_similarity(entities[:, None], passages[None], dim=2) / 0.05
    logits[0, 3] = -torch.inf
    positive = torch.eye(5, dtype=torch.bool)
    loss = info_nce(entities, passages, positive, logits.isinf() | positive, 0.05)
    torch.testing.assert_close(loss, cross_entropy(logits, torch.arange(5), reduction="sum"))


def test_the_variance_loss_presses_only_on_flat_attention_with_a_choice():
    # The variances are 0, 0.01 and 1. Node 3 has one edge, and node 4 none.
    pi = torch.tensor([[2.0], [2.0], [0.1], [-0.1], [1.0], [-1.0], [5.0]])
    assert l_var(pi, torch.tensor([0, 0, 1, 1, 2, 2, 3]), 5).item() == pytest.approx(
        0.05 + 0.04, abs=1e-4
    )


def test_a_corrupted_tail_never_makes_a_true_triple():
    graph, pairs, _ = generated(passages=24, names=2)
    true = set(zip(graph.source, graph.relation, graph.target, strict=True))
    for seed in range(5):
        batch = Batches(graph, pairs).triples(np.random.default_rng(seed))
        assert len(batch.head)
        assert set(zip(batch.head, batch.relation, batch.tail, strict=True)) <= true
        assert not set(zip(batch.head, batch.relation, batch.corrupt, strict=True)) & true


def test_both_pages_of_a_bridge_question_are_kept_from_being_its_negatives():
    pairs = QuestionPairs(COPIED.questions[[0, 0]], np.array([0, PASSAGES_PER_PAGE], np.int32))
    batch = Batches(GRAPH, pairs).questions(np.random.default_rng(0))
    for pages in batch.gold_pages:
        spared = batch.candidates[np.isin(batch.candidate_pages, pages)]
        assert set(spared) == set(range(2 * PASSAGES_PER_PAGE))


def test_an_untrained_state_is_the_text_vector():
    fit = fit_wiki(GRAPH, COPIED, WikiSettings(wiki_encoder=False), World())
    assert fit.losses == ()
    np.testing.assert_allclose(fit.states, TEXT, atol=1e-6)


def test_both_phases_lower_their_loss(fitted):
    one, two = np.split(np.array(fitted.losses), 2)
    assert one[-5:].mean() < 0.8 * one[0]
    assert two[-5:].mean() < 0.95 * two[0]


def test_fitted_states_help_questions_that_they_never_saw(fitted):
    def hits(states):
        best = (UNSEEN.questions @ states.T).argmax(1)
        return np.mean(best // PASSAGES_PER_PAGE == UNSEEN.gold // PASSAGES_PER_PAGE)

    assert hits(fitted.states) > hits(TEXT) + 0.03


def test_training_lifts_no_passage_for_questions_at_large(fitted):
    assert np.abs(fitted.states - TEXT).max() > 0.05
    np.testing.assert_allclose(np.linalg.norm(fitted.states, axis=1), 1, atol=1e-5)
    before, after = (
        (TAUGHT.questions @ TEXT.T).mean(0),
        (TAUGHT.questions @ fitted.states.T).mean(0),
    )
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_a_passage_written_later_ranks_about_as_it_did_among_untrained_ones(fitted):
    def mean_rank(others):
        scores = REWORDED.questions @ others.T
        later = (REWORDED.questions * TEXT[REWORDED.gold]).sum(1, keepdims=True)
        page = np.arange(GRAPH.passages) // PASSAGES_PER_PAGE
        return ((scores > later) & (page != page[REWORDED.gold, None])).sum(1).mean()

    assert mean_rank(fitted.states) < 1.1 * mean_rank(TEXT)


def test_a_passage_with_no_other_to_learn_from_cannot_memorise_its_questions():
    passages = np.arange(GRAPH.passages, dtype=np.int32)
    pages = passages + GRAPH.passages
    alone = replace(
        GRAPH,
        entities=len(pages),
        entity_keys=pages.astype(np.int64),
        source=np.concatenate([pages, passages]),
        target=np.concatenate([passages, pages]),
        relation=np.repeat(np.array([DESCRIBES, DESCRIBES + 1], np.int32), len(pages)),
    )
    objective = build_objective(alone, COPIED, WikiSettings(), World())
    objective.model.gain.data.fill_(1)
    np.testing.assert_allclose(objective.states(), TEXT, atol=1e-5)


def test_no_context_turns_a_state_more_than_fifteen_degrees():
    state = corrected(torch.eye(3)[1:2], torch.tensor([[50.0, 0, 1000]]), torch.eye(3)[:1])
    assert 13 < state[0, 1].arccos().rad2deg() < 15


def test_a_passage_with_no_vector_keeps_none():
    state = corrected(torch.zeros(1, 3), torch.ones(1, 3), torch.eye(3)[:1])
    assert not state.any()


def test_phase_one_reaches_only_the_projection_and_the_lookup_rows():
    objective = build_objective(GRAPH, COPIED, WikiSettings(), World())
    objective.phase_one(np.random.default_rng(0)).backward()
    reached = {name for name, w in objective.model.named_parameters() if w.grad is not None}
    assert reached == {"w_p.weight", "lookup"}


def test_a_lookup_row_follows_its_name_and_not_its_place():
    def rows(keys):
        graph = replace(GRAPH, entity_keys=keys.copy())
        return build_objective(graph, COPIED, WikiSettings(), World()).model.lookup

    assert torch.equal(rows(GRAPH.entity_keys), rows(GRAPH.entity_keys[::-1]).flip(0))


def test_the_seed_and_each_ablation_change_the_run_and_nothing_else_does():
    def losses(**changes):
        return fit_wiki(GRAPH, COPIED, WikiSettings(steps=2, **changes), World()).losses

    plain = losses()
    assert losses() == plain
    assert losses(seed=-1) != plain
    assert len(losses(warm_start=False)) == 2
    without = losses(variance_loss=False)
    assert without[:2] == plain[:2]
    assert without[2] < plain[2]
