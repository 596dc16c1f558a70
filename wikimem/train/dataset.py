"""The training data: the graph as arrays, encoded questions, and the ranker's cases. No torch."""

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

_MIN_PAGES = 10
_MIN_QUESTIONS = 40
"""With fewer pages or questions, validation could not tell a better model from a worse."""

_QUESTIONS_PER_PAGE = 6
_MAX_QUESTIONS = 2000
"""Synthetic questions grow with the number of pages, up to this."""
_VALIDATE_ONE_IN = 4
"""One question in this many is held out for validation."""


@dataclass(frozen=True, slots=True)
class EncodedQuestion:
    """A question with its gold pages."""

    question: Question
    gold: tuple[str, ...]
    passages: tuple[int, ...]
    """The passages that it was made from. Empty for a question that the user wrote."""


@dataclass(frozen=True, slots=True)
class Dataset:
    """The graph, and the questions for training and for validation."""

    graph: WikiGraph
    pairs: QuestionPairs
    digests: Ints
    """[passages of the graph]: the digests by which a checkpoint keys their states."""
    encoder: str
    training: Sequence[EncodedQuestion]
    validation: Sequence[EncodedQuestion]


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

    @property
    def is_trainable(self) -> bool:
        """Whether the subgraph holds both a gold page and a wrong one, as the loss needs."""
        return bool(self.pages.min() < self.golds <= self.pages.max())


def build_dataset(
    index: Snapshot,
    encoder: Encoder,
    user_questions: Sequence[Labelled],
    seed: int,
    progress: Progress,
) -> Dataset:
    """Make questions from the vault, add the user's, and hold some out for validation."""
    wanted = min(_QUESTIONS_PER_PAGE * index.page_count, _MAX_QUESTIONS)
    examples = (
        Synthesiser(index, encoder, seed).draw(wanted) if index.page_count >= _MIN_PAGES else []
    )
    if len(examples) < _MIN_QUESTIONS:
        raise WikimemError(
            f"This vault is too small to learn from: training needs {_MIN_PAGES} pages with a few "
            "sentences each.\nThe current model stays, and needs no training."
        )
    sources = [(e.labelled, e.passages) for e in examples]
    training: list[EncodedQuestion] = []
    validation: list[EncodedQuestion] = []
    for labelled, passages in [*sources, *((each, ()) for each in user_questions)]:
        check_length(labelled.question)
        [encoding] = encoder.encode([labelled.question], "question")
        encoded = EncodedQuestion(Question.of(labelled.question, encoding), labelled.gold, passages)
        # Split by page, so that a model which only memorises its questions gains nothing.
        held_out = zlib.crc32(f"{seed} {labelled.gold[-1]}".encode()) % _VALIDATE_ONE_IN == 0
        (validation if held_out else training).append(encoded)
        progress(
            "Making questions", len(training) + len(validation), len(sources) + len(user_questions)
        )
    if not (training and validation):
        training, validation = [*training, *validation][1::2], [*training, *validation][::2]
    graph, nodes = wiki_graph(index)
    digests, pairs = index.arrays.rows["digest"][nodes], _question_pairs(index, nodes, training)
    return Dataset(graph, pairs, digests, encoder.identity, training, validation)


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


def _question_pairs(
    index: Snapshot, passages: Ints, questions: Sequence[EncodedQuestion]
) -> QuestionPairs:
    """Pair each question with its gold passages, as nodes of the graph."""
    node = np.zeros(len(index.alive), np.int32)
    node[passages] = np.arange(len(passages))
    vectors, gold = [], []
    for encoded in questions:
        vector = encoded.question.vector
        assert vector is not None, "training has an encoder"
        for passage in encoded.passages or _nearest_passages(index, encoded.gold, vector):
            vectors.append(vector)
            gold.append(node[passage])
    return QuestionPairs(np.array(vectors, np.float32), np.array(gold, np.int32))


def _nearest_passages(index: Snapshot, paths: Sequence[str], vector: Floats) -> list[int]:
    """Label a user's question with each gold page's closest passage, as only pages are given."""
    table, found = index.pages, []
    for page in index.page_ids(paths):
        rows = index.arrays.vectors[page : page + table.size[table.of[page]]]
        found.append(page + int(cosines(quantise(vector), rows).argmax()))
    return found


def make_case(
    index: Snapshot,
    question: Question,
    gold: Sequence[str],
    states: States | None = None,
    meant: Sequence[int] = (),
    partial: Sequence[str] = (),
) -> Case:
    """Run retrieval up to the ranker, just as `ask` does. `gold` holds the paths of pages."""
    graph = build_subgraph(Matches(index, question), states)
    numbers = {page: number for number, page in enumerate(index.page_ids(gold))}
    golds = len(numbers)
    node_pages = index.arrays.rows["page"][graph.passages].tolist()
    pages = [numbers.setdefault(page, len(numbers)) for page in node_pages]
    # Edges are most of a case's memory, and thousands of cases are held at once.
    inputs = replace(graph.inputs, edges=graph.inputs.edges.astype(np.float16))
    labels = np.isin(graph.passages, meant), np.isin(node_pages, index.page_ids(partial))
    return Case(inputs, np.array(pages), max(golds, 1), *labels)


def case_ndcg(ranker: Ranker, case: Case) -> float:
    """Give the ranker's nDCG@10 on one case."""
    return ndcg(ranked_pages(ranker, case), range(case.golds))


def ranked_pages(ranker: Ranker, case: Case) -> list[int]:
    """Give a case's page numbers, the best first."""
    order = (-ranker(case.inputs).scores).argsort(kind="stable")
    return list(dict.fromkeys(case.pages[order].tolist()))
