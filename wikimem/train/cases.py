"""Questions as the ranker is trained on them: inputs, and which nodes are right. No torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wikimem.retrieve.evaluation import ndcg
from wikimem.retrieve.inputs import Inputs, subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.retrieve.ranker import Ranker
from wikimem.store.checkpoint import States
from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Case:
    """One question's graph with its labels."""

    inputs: Inputs
    pages: NDArray[np.int64]
    """[nodes]: the gold pages are 0 to golds - 1, and other pages have higher numbers."""
    golds: int
    """Those outside the neighbourhood included."""
    meant: NDArray[np.bool_]
    """[nodes]: the very passages that the question was made from, if that is known."""

    @property
    def teaches(self) -> bool:
        """Whether the neighbourhood holds both a right and a wrong page."""
        return bool(self.pages.min() < self.golds <= self.pages.max())


def make_case(
    index: Snapshot,
    question: Question,
    gold: Sequence[str],
    states: States | None = None,
    meant: Sequence[int] = (),
) -> Case:
    """Run retrieval up to the ranker, just as `ask` does. `gold` has paths."""
    graph = subgraph(Matches(index, question), states)
    numbers = {page: number for number, page in enumerate(index.page_ids(gold))}
    golds = len(numbers)
    held = index.arrays.rows["page"][graph.passages].tolist()
    pages = [numbers.setdefault(page, len(numbers)) for page in held]
    # Edges are most of a case's memory, and thousands of cases are held at once.
    inputs = replace(graph.inputs, edges=graph.inputs.edges.astype(np.float16))
    return Case(inputs, np.array(pages), max(golds, 1), np.isin(graph.passages, meant))


def ranked_pages(ranker: Ranker, case: Case) -> list[int]:
    """Give a case's page numbers, the best first."""
    order = (-ranker(case.inputs).scores).argsort(kind="stable")
    return list(dict.fromkeys(case.pages[order].tolist()))


def case_ndcg(ranker: Ranker, case: Case) -> float:
    """Give nDCG at 10."""
    return ndcg(ranked_pages(ranker, case), range(case.golds))
