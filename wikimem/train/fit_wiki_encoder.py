"""Fits the wiki encoder to a graph in the paper's two phases: the loop, losses and batches."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor

from wikimem.errors import WikimemError
from wikimem.model.wiki_encoder import (
    WIDTH,
    WikiEncoder,
    corrected,
    info_nce,
    l_topo,
    l_var,
)
from wikimem.train.distributed import World
from wikimem.train.job import (
    QuestionPairs,
    TrainingStage,
    WikiFit,
    WikiGraph,
    WikiSettings,
    fingerprint,
    one_cycle,
)
from wikimem.train.loop import ShardedRows, optimise
from wikimem.train.partition import Ids, partition
from wikimem.train.shard import Shard

LINKS = 1024
TRIPLES = 2048
QUESTIONS = 512
NEGATIVES = 2048
"""These four batch sizes add little to a step of phase II, which walks the whole graph."""
MAX_GOLDS = 4
"""Up to this many of a question's gold pages are masked out of its negatives."""

ALIGN_WEIGHT = 0.2
"""The paper's lambda 1. L_align starts near log(batch), about ten times L_topo."""
VARIANCE_WEIGHT = 0.1
"""The paper's lambda 2, the weight of L_var."""
NORM_WEIGHT = 1e-7
"""The paper's lambda 3. It weighs a sum over all parameters against means over a batch."""
ALIGN_TEMPERATURE = 0.1
QUESTION_TEMPERATURE = 0.05
"""The temperature that the text encoders were trained at."""

ALIGN_STEPS = 100
ALIGN_RATE = 0.03
"""A lookup row is in few batches, so it must move far in each."""
JOINT_STEPS = 30
"""Few, as each step walks the whole graph: a second or two for 250,000 edges."""
JOINT_RATE = 0.02
LOOKUP_SCALE = 0.2
"""Lookup rows start small, so that a few steps outweigh their random start."""


@dataclass(frozen=True)
class TripleBatch:
    """Typed edges between entities, each with a corrupted tail as its negative."""

    head: Ids
    relation: Ids
    tail: Ids
    corrupt: Ids


@dataclass(frozen=True)
class QuestionBatch:
    """Questions and candidate passages. Candidate i is the gold passage of question i."""

    questions: NDArray[np.float32]
    candidates: Ids
    candidate_pages: Ids
    gold_pages: Ids
    """[questions, 1 + MAX_GOLDS]"""


def fit_wiki(
    graph: WikiGraph,
    pairs: QuestionPairs,
    settings: WikiSettings,
    world: World,
    folder: Path | None = None,
) -> WikiFit:
    """Train on all ranks, and give rank 0 the passage states. `folder` is as for `optimise`."""
    subject = _data_fingerprint(graph, pairs, settings, world)
    objective = build_objective(graph, pairs, settings, world)
    model, shard = objective.model, objective.shard
    lookup = ShardedRows("lookup", shard.entities - graph.passages, graph.entities)
    cap = (settings.steps or JOINT_STEPS + ALIGN_STEPS) if settings.wiki_encoder else 0

    align = TrainingStage(
        "align", min(ALIGN_STEPS, cap), one_cycle(ALIGN_RATE), settings.seed, subject
    )
    joint = replace(
        align, name="propagate", steps=min(JOINT_STEPS, cap), rate=one_cycle(JOINT_RATE)
    )
    losses: list[float] = []
    if settings.warm_start:
        aligned = [("w_p.weight", model.w_p.weight), ("lookup", model.lookup)]
        losses += optimise(
            align,
            aligned,
            lambda step: objective.phase_one(align.random(step)),
            world,
            folder,
            lookup,
        )
    parameters = model.named_parameters()
    losses += optimise(
        joint,
        parameters,
        lambda step: objective.phase_two(joint.random(step)),
        world,
        folder,
        lookup,
    )
    return WikiFit(objective.states(), tuple(losses), shard.figures())


def _data_fingerprint(
    graph: WikiGraph, pairs: QuestionPairs, settings: WikiSettings, world: World
) -> str:
    """Fingerprint the training data, having checked that every rank was given the same."""
    switches = np.array([settings.variance_loss, settings.warm_start])
    # Vectors are left out of the comparison: other processors round them a little differently.
    structure = fingerprint(
        graph.entity_keys, graph.source, graph.target, graph.relation, pairs.gold, switches
    )
    given = world.each(int(structure[:15], 16), settings.seed % 2**63, settings.steps or 0)
    if (given != given[0]).any():
        raise WikimemError(
            "The training processes were given different notes, questions or options.\n"
            "Run the same command on the same copy of the vault on every machine."
        )
    return structure + fingerprint(graph.vectors)


class Batches:
    """Samples batches from the graph's edges and from the questions."""

    def __init__(self, graph: WikiGraph, pairs: QuestionPairs) -> None:
        self.graph, self.pairs = graph, pairs
        from_entity, to_entity = graph.source >= graph.passages, graph.target >= graph.passages
        self._links = np.flatnonzero(from_entity & ~to_entity).astype(np.int32)
        typed = from_entity & to_entity
        head, tail = graph.source[typed].astype(np.int64), graph.target[typed].astype(np.int64)
        self._triples = np.unique(self._key(head, graph.relation[typed].astype(np.int64), tail))
        own = from_entity & ~to_entity & (graph.relation == graph.describes)
        self._page = np.arange(graph.passages)
        self._page[graph.target[own]] = graph.source[own]
        self._gold_pages = self._pages_by_question()

    def links(self, random: Generator) -> tuple[Ids, Ids]:
        """Give entities, and for each a passage that it is joined to."""
        edges = self._links[_sample(random, len(self._links), LINKS)]
        return self.graph.source[edges].astype(np.int64), self.graph.target[edges].astype(np.int64)

    def triples(self, random: Generator) -> TripleBatch:
        """Sample triples with a random tail each, dropping any where that makes a true triple."""
        keys = self._triples[_sample(random, len(self._triples), TRIPLES)]
        context, tail = np.divmod(keys, self.graph.nodes)
        head, relation = np.divmod(context, self.graph.relations)
        corrupt = self.graph.passages + random.integers(self.graph.entities, size=len(keys))
        corrupt_keys = self._key(head, relation, corrupt)
        is_negative = (
            self._triples.take(np.searchsorted(self._triples, corrupt_keys), mode="clip")
            != corrupt_keys
        )
        return TripleBatch(
            head[is_negative], relation[is_negative], tail[is_negative], corrupt[is_negative]
        )

    def questions(self, random: Generator) -> QuestionBatch:
        """Give questions with their golds, and random passages as further negatives."""
        picked = _sample(random, len(self.pairs.gold), QUESTIONS)
        others = _sample(random, self.graph.passages, NEGATIVES)
        candidates = np.concatenate([self.pairs.gold[picked], others])
        questions = self.pairs.questions[picked]
        return QuestionBatch(
            questions, candidates, self._page[candidates], self._gold_pages[picked]
        )

    def _key(self, head: Ids, relation: Ids, tail: Ids) -> Ids:
        return (head * self.graph.relations + relation) * self.graph.nodes + tail

    def _pages_by_question(self) -> Ids:
        """For each pair give its own gold page, then those of pairs with the same question."""
        same: dict[bytes, list[int]] = {}
        pages = self._page[self.pairs.gold]
        for question, page in zip(self.pairs.questions, pages.tolist(), strict=True):
            same.setdefault(question.tobytes(), []).append(page)
        table = np.repeat(pages[:, None], MAX_GOLDS + 1, axis=1)
        for row, question in zip(table, self.pairs.questions, strict=True):
            found = same[question.tobytes()][:MAX_GOLDS]
            row[1 : 1 + len(found)] = found
        return table


def _sample(random: Generator, population: int, most: int) -> Ids:
    return random.choice(population, min(population, most), replace=False)


class Objective:
    """The losses of a model on a shard. Each is a mean over the whole batch, on all ranks."""

    def __init__(
        self, model: WikiEncoder, shard: Shard, batches: Batches, settings: WikiSettings
    ) -> None:
        self.model, self.shard, self.batches, self.settings = model, shard, batches, settings
        self.world = shard.world
        mean_passage = self.world.add_up(shard.text.sum(0).double())
        mean_question = self.world.tensor(batches.pairs.questions.sum(0, dtype=np.float64))
        means = [mean_passage, mean_question] if len(batches.pairs.gold) else [mean_passage]
        self.common = torch.linalg.qr(torch.stack(means, dim=1)).Q.T.float()
        """A basis of the mean passage and the mean question. No passage may move along it."""

    def phase_one(self, random: Generator) -> Tensor:
        """Give this rank's share of L_align."""
        return self._align(self.model.start(self.shard.text), random)

    def phase_two(self, random: Generator) -> Tensor:
        """Give its share of L_topo + l1 L_align + l2 L_var + l3 |theta|^2 + L_question."""
        start = self.model.start(self.shard.text)
        h, logits = self.model(start, self.shard.edges, self.shard.exchange)
        loss = self._topology(h, random) + ALIGN_WEIGHT * self._align(start, random)
        loss = loss + NORM_WEIGHT * self._norm() + self._question(h, logits, random)
        if self.settings.variance_loss:
            flatness = l_var(torch.cat(logits, dim=1), self.shard.edges.target, len(h))
            loss = loss + VARIANCE_WEIGHT * flatness / (len(logits) * self.batches.graph.nodes)
        return loss

    @torch.no_grad()
    def states(self) -> NDArray[np.float32] | None:
        """Give h_d [P, d] on rank 0."""
        shard = self.shard
        h, logits = self.model(self.model.start(shard.text), shard.edges, shard.exchange)
        entity_text = shard.entity_text(logits[-2])
        places = np.arange(len(shard.passages))
        return self.world.collect(
            lambda block: self._states(h, entity_text, logits[-1], places[block]),
            shard.passages,
            self.batches.graph.vectors.shape,
        )

    def _states(self, h: Tensor, entity_text: Tensor, pi: Tensor, places: Ids) -> Tensor:
        rows = self.world.tensor(places)
        gate = self.model.gate(h.index_select(0, rows))
        context = self.shard.context(entity_text, pi, places)
        return corrected(self.shard.text[rows], gate * context, self.common)

    def _align(self, start: Tensor, random: Generator) -> Tensor:
        entities, passages = self.batches.links(random)
        if not len(entities):
            return start[:0].sum()
        columns, places = self.shard.find_owned(passages)
        known = (entities[:, None] == entities[columns]) | (passages[:, None] == passages[columns])
        return self._contrast(
            self.shard.rows(start, entities),
            start.index_select(0, self.world.tensor(places)),
            columns,
            self.world.tensor(known),
            ALIGN_TEMPERATURE,
        )

    def _topology(self, h: Tensor, random: Generator) -> Tensor:
        batch = self.batches.triples(random)
        if not len(batch.head):
            return h[:0].sum()
        # The owner of a head scores its triple. States are scaled to unit length for the margin.
        mine, heads = map(self.world.tensor, self.shard.find_owned(batch.head))
        tail, corrupt = self.shard.rows(h, np.concatenate([batch.tail, batch.corrupt])).chunk(2)
        e_r = self.model.e_r.index_select(0, self.world.tensor(batch.relation)[mine])
        rows = (h.index_select(0, heads), e_r, tail[mine], corrupt[mine])
        return l_topo(*(row / WIDTH**0.5 for row in rows)) / len(batch.head)

    def _question(self, h: Tensor, logits: list[Tensor], random: Generator) -> Tensor:
        batch = self.batches.questions(random)
        if not len(batch.questions):
            return h[:0].sum()
        columns, places = self.shard.find_owned(batch.candidates)
        same_page = batch.gold_pages[:, :, None] == batch.candidate_pages[columns]
        return self._contrast(
            self.world.tensor(batch.questions),
            self._states(h, self.shard.entity_text(logits[-2]), logits[-1], places),
            columns,
            self.world.tensor(same_page.any(axis=1)),
            QUESTION_TEMPERATURE,
        )

    def _contrast(
        self, queries: Tensor, keys: Tensor, columns: Ids, ignored: Tensor, temperature: float
    ) -> Tensor:
        """Give this rank's share of InfoNCE, for its key `columns`. Key i is query i's positive."""
        rows = torch.arange(len(queries), device=self.world.device)
        positive = rows[:, None] == self.world.tensor(columns)
        return info_nce(queries, keys, positive, ignored, temperature, self.world.total) / len(rows)

    def _norm(self) -> Tensor:
        """Give this rank's share of |theta|^2: its lookup rows, and 1/size of what is copied."""
        squares = [
            weight.square().sum() / (1 if weight is self.model.lookup else self.world.size)
            for weight in self.model.parameters()
        ]
        return torch.stack(squares).sum()


def build_objective(
    graph: WikiGraph, pairs: QuestionPairs, settings: WikiSettings, world: World
) -> Objective:
    """Partition the graph, and build this rank's shard and its part of an untrained model."""
    owner = world.share(partition(graph, world.size) if world.rank == 0 else None)
    shard = Shard(graph, owner, world)
    lookup = _initial_lookup(graph.entity_keys[shard.entities - graph.passages], settings.seed)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed % 2**64)
        model = WikiEncoder(graph.vectors.shape[1], graph.relations, torch.from_numpy(lookup))
    return Objective(model.to(world.device), shard, Batches(graph, pairs), settings)


def _initial_lookup(keys: NDArray[np.int64], seed: int) -> NDArray[np.float32]:
    """Seed each lookup row by its entity's key, so that it is the same on whichever rank."""
    rows = np.empty((len(keys), WIDTH), np.float32)
    for row, key in zip(rows, keys.view(np.uint64).tolist(), strict=True):
        np.random.default_rng([key, seed % 2**64]).standard_normal(dtype=np.float32, out=row)
    return rows * np.float32(LOOKUP_SCALE)
