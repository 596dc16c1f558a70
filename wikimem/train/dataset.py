"""The training data: the graph as arrays, and pairs that are split and encoded. No torch."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from wikimem.config import cores
from wikimem.encoder.encoding import Encoder, Encoding, quantise
from wikimem.errors import WikimemError
from wikimem.progress import Progress
from wikimem.retrieve.arrays import Floats, Ints, Mask
from wikimem.retrieve.dense import cosines
from wikimem.retrieve.question import Question
from wikimem.retrieve.tuning import text_hashes
from wikimem.retrieve.whole_graph import DESCRIBES, RELATIONS, WholeGraph
from wikimem.store.entries import entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_width
from wikimem.train.job import QuestionPairs, WikiGraph
from wikimem.train.pairs import SHARES, Pair, written_pairs

FOLDS = 4
"""The user's questions are dealt into this many folds, for cross-validation."""

_MIN_PAGES = 10
_MIN_PAIRS = 40
"""With fewer pages or pairs, the judge could not tell a better model from a worse."""

_PAIR_LIMITS = (6000, 100_000)
"""Training takes as many pairs as there are passages, within these limits."""

_HOLD_OUT_ONE_IN = 8
"""The encoders see no pair of one passage in this many."""
_MAX_HELD_OUT = 600
"""A third of these fit the blend, and the rest are the judge's."""
_PAIR_WEIGHT = 1 / 8
"""What a held-out pair counts for, beside one of the user's questions."""

_FEWEST_USES = 2
_MAX_TERMS = 20_000
"""The commonest terms of the pairs get a vector, if this many pairs have them."""

_ENCODED_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Example:
    """A pair, with its text encoded."""

    pair: Pair
    question: Question

    @property
    def fold(self) -> int | None:
        """The fold of a user's question, the same in every run. None for other pairs."""
        return zlib.crc32(_key(self.pair)) % FOLDS if self.pair.kind == "labelled" else None

    @property
    def weight(self) -> float:
        """What it counts for in fitting the blend, and in judging."""
        return 1 if self.pair.kind == "labelled" else _PAIR_WEIGHT


@dataclass(frozen=True, slots=True)
class Dataset:
    """All that the ranks train on."""

    encoder: str
    graph: WikiGraph
    wiki_pairs: QuestionPairs
    is_note: Mask
    """[passages of the graph]: false for memory, which gets no state and is no negative."""
    digests: Ints
    """[notes]: the digests by which a checkpoint keys those passages."""
    paths: Sequence[str]
    """[notes]: the page of each."""
    training: Sequence[Example]
    """The user's questions among them, of every fold."""
    for_ranker: Sequence[Example]
    """Held-out pairs, and the user's questions."""
    for_judge: Sequence[Example]
    """Other held-out pairs, and the user's questions."""
    terms: Ints
    """[terms]: the hashes of those that get a vector, sorted."""
    term_centres: Floats
    """[terms, width]: how the passages that hold each differ from the average one."""


def build_dataset(
    index: Snapshot, encoder: Encoder, given: Sequence[Pair], seed: int, progress: Progress
) -> Dataset:
    """Find the vault's pairs, add the `given` questions, hold some pairs out and encode all."""
    graph, nodes = wiki_graph(index)
    is_note = ~np.isin(nodes, list(entries(index, nodes.tolist())))
    rows, path_of = index.arrays.rows[nodes[is_note]], {i: path for i, path, _ in index.titles()}
    paths = [path_of[page] for page in rows["page"].tolist()]
    written, given = (_on_pages(pairs, set(paths)) for pairs in (written_pairs(index), given))
    # The same passages are held out whatever the seed, so an earlier model has not seen them.
    lot = min((pair.digest % _HOLD_OUT_ONE_IN for pair in written), default=0)
    training, held_out = _split(written, lot, Counter(paths), seed)
    if len(set(paths)) < _MIN_PAGES or len(written) < _MIN_PAIRS or not training:
        raise WikimemError(
            f"This vault is too small to learn from: training needs {_MIN_PAGES} notes with a few "
            "sentences, links or headings each. Memory pages do not count.\n"
            "The current model stays, and needs no training."
        )
    ranked = {*held_out, *(pair for pair in given if pair.kind == "labelled")}
    examples = list(_encoded(encoder, [*training, *given, *held_out], ranked, progress))
    taught, unseen = examples[: -len(held_out)], examples[-len(held_out) :]
    labelled = [example for example in taught if example.fold is not None]
    is_seen = np.zeros(len(index.alive), bool)
    is_seen[nodes[is_note]] = rows["digest"] % _HOLD_OUT_ONE_IN != lot
    return Dataset(
        encoder.identity,
        _without_edges_from(graph, np.flatnonzero(~is_seen[nodes])),
        _wiki_pairs(index, nodes, taught),
        is_note,
        rows["digest"],
        paths,
        taught,
        [*unseen[2::3], *labelled],
        [*unseen[::3], *unseen[1::3], *labelled],
        *_vocabulary(index, taught, is_seen),
    )


def _key(pair: Pair) -> bytes:
    return pair.text.lower().encode(errors="replace")


def _on_pages(pairs: Sequence[Pair], paths: set[str]) -> list[Pair]:
    """Leave out the gold pages that are not among these, and the pairs that then have none."""
    kept = (replace(pair, gold=tuple(p for p in pair.gold if p in paths)) for pair in pairs)
    return list(dict.fromkeys(pair for pair in kept if pair.gold))


def _split(
    pairs: Sequence[Pair], lot: int, sizes: Counter[str], seed: int
) -> tuple[list[Pair], list[Pair]]:
    """Sample the pairs to train on, and the held-out ones. `sizes` counts each page's passages."""
    wanted = int(np.clip(sizes.total(), *_PAIR_LIMITS))
    held = [pair for pair in pairs if pair.digest % _HOLD_OUT_ONE_IN == lot]
    # With its own passage hidden, a page of one passage cannot be found.
    held = [pair for pair in held if pair.path not in pair.gold or sizes[pair.path] > 1] or held
    held = _sampled(sorted(held, key=lambda pair: zlib.crc32(_key(pair))), _MAX_HELD_OUT)
    texts = set(map(_key, held))
    rest = [p for p in pairs if p.digest % _HOLD_OUT_ONE_IN != lot and _key(p) not in texts]
    return _sampled(Random(seed).sample(rest, len(rest)), wanted), held


def _sampled(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Take the first of each kind, in its share. What one kind lacks, the others make up."""
    taken: Counter[str] = Counter()

    def turn(pair: Pair) -> float:
        taken[pair.kind] += 1
        return taken[pair.kind] / SHARES[pair.kind]

    return sorted(pairs, key=turn)[:count]


def _encoded(
    encoder: Encoder, pairs: Sequence[Pair], ranked: set[Pair], progress: Progress
) -> Iterator[Example]:
    """Encode on every core. Word vectors would be most of the memory, so only `ranked` keep any."""

    def example(pair: Pair, text: str, encoding: Encoding) -> Example:
        bare = Encoding(encoding.vector, np.zeros((0, encoder.width), np.float32), ())
        return Example(pair, Question.of(text, encoding if pair in ranked else bare))

    def encode(start: int) -> list[Example]:
        chunk = pairs[start : start + _ENCODED_AT_ONCE]
        texts = [fold_width(pair.text) for pair in chunk]
        return list(map(example, chunk, texts, encoder.encode(texts, "question")))

    starts, pool = range(0, len(pairs), _ENCODED_AT_ONCE), ThreadPoolExecutor(cores())
    try:
        for start, examples in zip(starts, pool.map(encode, starts), strict=True):
            progress("Encoding pairs", start + len(examples), len(pairs))
            yield from examples
    finally:
        pool.shutdown(cancel_futures=True)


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


def _without_edges_from(graph: WikiGraph, passages: Ints) -> WikiGraph:
    """Keep these passages out of the states of others, where the judge would find their text."""
    kept = ~np.isin(graph.source, passages)
    return replace(
        graph, source=graph.source[kept], target=graph.target[kept], relation=graph.relation[kept]
    )


def _wiki_pairs(index: Snapshot, passages: Ints, examples: Sequence[Example]) -> QuestionPairs:
    """Pair each text with the closest passage of each gold page, as a node of the graph.

    Its own passage does not count: from that, the wiki encoder would learn that T(d) is enough.
    """
    node = np.zeros(len(index.alive), np.int32)
    node[passages] = np.arange(len(passages))
    table, first = index.pages, {path: page for page, path, _ in index.titles()}
    vectors, gold = [], []
    for example in examples:
        vector = example.question.vector
        assert vector is not None, "training has an encoder"
        for page in map(first.__getitem__, example.pair.gold):
            rows = np.arange(page, page + table.size[table.of[page]])
            if len(rows := rows[index.arrays.rows["digest"][rows] != example.pair.digest]):
                closest = cosines(quantise(vector), index.arrays.vectors[rows]).argmax()
                vectors.append(vector)
                gold.append(node[rows[closest]])
    width = index.header.width
    return QuestionPairs(np.array(vectors, np.float32).reshape(-1, width), np.array(gold, np.int32))


def _vocabulary(index: Snapshot, examples: Sequence[Example], is_seen: Mask) -> tuple[Ints, Floats]:
    """Choose the terms, and give each the centre of the passages that hold it, as its start."""
    uses = Counter(term for example in examples for term in example.question.terms)
    terms = [term for term, count in uses.most_common(_MAX_TERMS) if count >= _FEWEST_USES]
    vectors = index.arrays.vectors.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    vectors -= vectors[is_seen].mean(0)
    centres, postings = np.zeros((len(terms), vectors.shape[1]), np.float32), index.postings(terms)
    for centre, term in zip(centres, terms, strict=True):
        if term in postings:
            rows = postings[term]["passage"][is_seen[postings[term]["passage"]]]
            centre[:] = vectors[rows].sum(0) / (len(rows) + 2)  # Shrunk, for a rare term.
    hashes = text_hashes(terms)
    return np.sort(hashes), centres[hashes.argsort()]
