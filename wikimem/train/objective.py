"""One rank's share of the wiki encoder's loss in each phase, and the states that result."""

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from wikimem.model.losses import info_nce, l_topo, l_var
from wikimem.model.wiki_encoder import WIDTH, WikiEncoder, corrected, particular
from wikimem.train.batches import Batches
from wikimem.train.job import WikiSettings
from wikimem.train.partition import Ids
from wikimem.train.shard import Shard

ALIGN_WEIGHT = 0.2
"""lambda 1. L_align starts near log(batch), about ten times L_topo."""
VARIANCE_WEIGHT = 0.1
"""lambda 2."""
NORM_WEIGHT = 1e-7
"""lambda 3. It weighs a sum over all parameters against means over a batch."""
ALIGN_TEMPERATURE = 0.1
QUESTION_TEMPERATURE = 0.05
"""What the text encoders were trained at."""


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
        """The directions in which no passage may move."""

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
        columns, places = self.shard.among(passages)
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
        mine, heads = map(self.world.tensor, self.shard.among(batch.head))
        tail, corrupt = self.shard.rows(h, np.concatenate([batch.tail, batch.corrupt])).chunk(2)
        e_r = self.model.e_r.index_select(0, self.world.tensor(batch.relation)[mine])
        rows = (h.index_select(0, heads), e_r, tail[mine], corrupt[mine])
        return l_topo(*(row / WIDTH**0.5 for row in rows)) / len(batch.head)

    def _question(self, h: Tensor, logits: list[Tensor], random: Generator) -> Tensor:
        batch = self.batches.questions(random)
        if not len(batch.questions):
            return h[:0].sum()
        questions = self.world.tensor(batch.questions)
        gold = self.batches.graph.vectors[batch.candidates[: len(questions)]]
        wording = normalize(particular(self.world.tensor(gold).float(), self.common))
        copied = (questions * wording).sum(1, keepdim=True) * wording
        columns, places = self.shard.among(batch.candidates)
        same_page = batch.gold_pages[:, :, None] == batch.candidate_pages[columns]
        return self._contrast(
            questions - self.settings.hidden_wording * copied,
            self._states(h, self.shard.entity_text(logits[-2]), logits[-1], places),
            columns,
            self.world.tensor(same_page.any(axis=1)),
            QUESTION_TEMPERATURE,
        )

    def _contrast(
        self, queries: Tensor, keys: Tensor, columns: Ids, ignored: Tensor, temperature: float
    ) -> Tensor:
        """Give a share of InfoNCE where this rank has some `columns`, and column i answers i."""
        rows = torch.arange(len(queries), device=self.world.device)
        positive = rows[:, None] == self.world.tensor(columns)
        return info_nce(queries, keys, positive, ignored, temperature, self.world.total) / len(rows)

    def _norm(self) -> Tensor:
        """Count a lookup row on its owner, and a part of each copied parameter on every rank."""
        squares = [
            weight.square().sum() / (1 if weight is self.model.lookup else self.world.size)
            for weight in self.model.parameters()
        ]
        return torch.stack(squares).sum()
