"""What is trained on: the graph as arrays, encoded questions, and the ranker's cases. No torch."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wikimem.encoder.encoding import Encoder, quantise
from wikimem.errors import WikimemError
from wikimem.progress import Progress
from wikimem.retrieve.arrays import Floats, Ints
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.evaluation import Labelled, ndcg
from wikimem.retrieve.features import Inputs, build_subgraph
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question, check_length
from wikimem.retrieve.ranker import Ranker
from wikimem.retrieve.whole_graph import DESCRIBES, RELATIONS, WholeGraph
from wikimem.store.checkpoint import States
from wikimem.store.snapshot import Snapshot
from wikimem.train.job import QuestionPairs, WikiGraph
from wikimem.train.synthetic import Synthesiser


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
    graph = build_subgraph(Matches(index, question), states)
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


MIN_PAGES, MIN_QUESTIONS = 10, 40
"""With less, the questions set aside could not tell a better model from a worse."""

QUESTIONS_A_PAGE, MAX_QUESTIONS = 6, 2000
SET_ASIDE = 4
"""One question in this many only judges the result."""


@dataclass(frozen=True, slots=True)
class EncodedQuestion:
    """A question with its gold pages."""

    question: Question
    gold: tuple[str, ...]
    passages: tuple[int, ...]
    """Those that it was made from. A user's own question has none."""


@dataclass(frozen=True, slots=True)
class Dataset:
    """All that is trained on and judged by."""

    graph: WikiGraph
    pairs: QuestionPairs
    digests: Ints
    """[passages of the graph]"""
    encoder: str
    taught: Sequence[EncodedQuestion]
    set_aside: Sequence[EncodedQuestion]


def build_dataset(
    index: Snapshot, encoder: Encoder, own: Sequence[Labelled], seed: int, progress: Progress
) -> Dataset:
    """Make questions from the vault, add the user's own, and set some aside."""
    wanted = min(QUESTIONS_A_PAGE * index.page_count, MAX_QUESTIONS)
    examples = (
        Synthesiser(index, encoder, seed).draw(wanted) if index.page_count >= MIN_PAGES else []
    )
    if len(examples) < MIN_QUESTIONS:
        raise WikimemError(
            f"This vault is too small to learn from: training needs {MIN_PAGES} pages with a few "
            "sentences each.\nThe current model stays, and needs no training."
        )
    sources = [(e.labelled, e.passages) for e in examples]
    taught: list[EncodedQuestion] = []
    set_aside: list[EncodedQuestion] = []
    for labelled, passages in [*sources, *((each, ()) for each in own)]:
        check_length(labelled.question)
        [encoding] = encoder.encode([labelled.question], "question")
        asked = EncodedQuestion(Question.of(labelled.question, encoding), labelled.gold, passages)
        # Split by page, so that a model which only learns its questions by heart gains nothing.
        aside = zlib.crc32(f"{seed} {labelled.gold[-1]}".encode()) % SET_ASIDE == 0
        (set_aside if aside else taught).append(asked)
        progress("Making questions", len(taught) + len(set_aside), len(sources) + len(own))
    if not (taught and set_aside):
        taught, set_aside = [*taught, *set_aside][1::2], [*taught, *set_aside][::2]
    graph, nodes = wiki_graph(index)
    digests, matched = index.arrays.rows["digest"][nodes], _pairs(index, nodes, taught)
    return Dataset(graph, matched, digests, encoder.identity, taught, set_aside)


def wiki_graph(index: Snapshot) -> tuple[WikiGraph, Ints]:
    """Give the graph with its edges in both directions, and the id of each of its passages."""
    whole = WholeGraph.read(index)
    graph = WikiGraph(
        vectors=index.arrays.vectors[whole.passages],
        entities=len(whole.entities),
        entity_keys=whole.entities,
        source=np.concatenate([whole.source, whole.target]).astype(np.int32),
        target=np.concatenate([whole.target, whole.source]).astype(np.int32),
        relation=np.concatenate([whole.relation, whole.relation + RELATIONS]).astype(np.int32),
        relations=2 * RELATIONS,
        describes=DESCRIBES,
    )
    return graph, whole.passages


def _pairs(index: Snapshot, passages: Ints, questions: Sequence[EncodedQuestion]) -> QuestionPairs:
    """Pair each question with its gold passages, as nodes of the graph."""
    node = np.zeros(len(index.alive), np.int32)
    node[passages] = np.arange(len(passages))
    vectors, gold = [], []
    for asked in questions:
        vector = asked.question.vector
        assert vector is not None, "training has an encoder"
        for passage in asked.passages or _nearest(index, asked.gold, vector):
            vectors.append(vector)
            gold.append(node[passage])
    return QuestionPairs(np.array(vectors, np.float32), np.array(gold, np.int32))


def _nearest(index: Snapshot, paths: Sequence[str], vector: Floats) -> list[int]:
    """Take the passage of each page that is closest to the question for the one that it means."""
    table, found = index.pages, []
    for page in index.page_ids(paths):
        rows = index.arrays.vectors[page : page + table.size[table.of[page]]]
        found.append(page + int(cosines(quantise(vector), rows).argmax()))
    return found
