"""The ranker's examples: a question's subgraph, as `ask` builds it, with labels. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wikimem.retrieve.arrays import Floats
from wikimem.retrieve.evaluation import ndcg
from wikimem.retrieve.features import Inputs
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.tuning import tuned_subgraph
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Case:
    """One example for the ranker: a question's subgraph with its labels."""

    inputs: Inputs
    pages: NDArray[np.int64]
    """[nodes]: the gold pages are 0 to golds - 1, and other pages have higher numbers."""
    golds: int
    """The number of gold pages, counting those outside the subgraph."""
    meant: NDArray[np.bool_]
    """[nodes]: true for the passages that the question was made from, if those are known."""
    partial: NDArray[np.bool_]
    """[nodes]: true on the pages that answer in part, if any are labelled so."""
    shares: Floats
    """[nodes, 2]: what a tuned question encoder's `blend` weighs."""

    @property
    def is_trainable(self) -> bool:
        """Whether the subgraph holds both a gold page and a wrong one, as the loss needs."""
        return bool(self.pages.min() < self.golds <= self.pages.max())


def make_case(
    index: Snapshot,
    question: Question,
    gold: Sequence[str],
    model: Checkpoint | None = None,
    meant: Sequence[int] = (),
    partial: Sequence[str] = (),
) -> Case:
    """Run retrieval up to the ranker, just as `ask` does. `gold` holds the paths of pages."""
    graph, shares = tuned_subgraph(Matches(index, question), model or Checkpoint({}))
    numbers = {page: number for number, page in enumerate(index.page_ids(gold))}
    golds = len(numbers)
    node_pages = index.arrays.rows["page"][graph.passages].tolist()
    pages = [numbers.setdefault(page, len(numbers)) for page in node_pages]
    # Edges are most of a case's memory, and thousands of cases are held at once.
    inputs = replace(graph.inputs, edges=graph.inputs.edges.astype(np.float16))
    labels = np.isin(graph.passages, meant), np.isin(node_pages, index.page_ids(partial))
    return Case(inputs, np.array(pages), max(golds, 1), *labels, shares)


def case_ndcg(ranker: Ranker, case: Case) -> float:
    """Give the ranker's nDCG@10 on one case."""
    return ndcg(ranked_pages(ranker, case), range(case.golds))


def ranked_pages(ranker: Ranker, case: Case) -> list[int]:
    """Give a case's page numbers, the best first."""
    order = (-ranker(case.inputs).scores).argsort(kind="stable")
    return list(dict.fromkeys(case.pages[order].tolist()))
