"""The questions that the shipped models learn from. No evaluation set is among them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from pretraining.synthetic import Synthesiser
from pretraining.vaults import indexed, questions_file, tiny_vaults
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoder, Encoding
from wikimem.retrieve.question import Question
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import compose, fold_width
from wikimem.train.cases import Case, make_case
from wikimem.vault.line_reader import read_lines

WRITTEN = Path(__file__).parent / "questions"
"""Model-labelled questions, each written with its pages in view."""
ASKED = WRITTEN / "asked"
"""Model-labelled questions, written from a table of contents and judged from pooled results."""

TINY = "tiny"
"""The name of all the tiny vaults together."""

NO_ENCODER, NO_WORDS = 0.08, 0.04
"""The shares of questions that are also asked as they are offline, and through an endpoint."""


@dataclass(frozen=True)
class Source:
    """A training vault, and how many label-free questions to draw from it."""

    name: str
    subject: str
    """Vaults on one subject may answer each other's questions."""
    synthetic: int = 0
    short: int = 0
    """Titles and keywords besides, since people type those most."""
    every: int = 1
    """Of the set's own questions, the first of each so many is for training."""


SOURCES = (
    Source("hotpotqa-train", "encyclopedia", 150),
    Source("2wiki-train", "encyclopedia", 100),
    Source("musique-train", "encyclopedia", 100),
    Source("cmrc2018-train", "encyclopedia", 50, 150),
    Source("stard-zh", "law", every=2),
    Source("dendron-docs", "notes", 150, 150),
    Source("foam-docs", "notes", 60, 60),
    Source("playbook-en", "building", 150, 120),
    Source("rustc-guide-en", "compilers", 150, 120),
    Source("llmwiki-ai-zh", "machine learning", 400, 300),
    Source("llmwiki-tax-de", "law", 150),
    Source("docker-docs", "hosting", 40, 40),
    Source("azure-aks", "hosting", 20, 20),
    Source("csc-docs", "hosting", 40, 40),
    Source("cockroachdb-docs", "databases", 40, 40),
    Source("tidb-zh", "databases", 40, 40),
    Source("victoriametrics-docs", "databases"),
    Source("nuget-docs", "building", 40, 40),
    Source("redux-docs", "web", 20, 20),
    Source("dask-docs", "data frames", 40, 60),
    Source("pandas-docs", "data frames", 40, 60),
)


@dataclass(frozen=True)
class Example:
    """A question with its labels. One with no `gold` has no answer in its vault."""

    kind: str
    """public, written, asked or synthetic."""
    text: str
    gold: Sequence[str]
    partial: Sequence[str] = ()
    meant: Sequence[int] = ()


@dataclass(frozen=True)
class Vault:
    """An indexed training vault, with its questions."""

    name: str
    subject: str
    root: Path
    examples: Sequence[Example]


@dataclass(frozen=True)
class Lesson:
    """A case, and where it came from."""

    vault: str
    kind: str
    """That of its example; with "-degraded" if it is asked without some vectors."""
    gold: str
    """The last gold path. Validation is split by it, since questions on one page are alike."""
    case: Case


def training_vaults(data: Path, sources: Iterable[Source] = SOURCES) -> Iterator[Vault]:
    """Index the sources and then the tiny vaults, and gather their questions."""
    for source in sources:
        root = indexed(data, source.name)
        with snapshot_of(root) as index:
            examples = [*_labelled(data, source, index), *_synthetic(source, index)]
        yield Vault(source.name, source.subject, root, examples)
    for root, rows in tiny_vaults():
        yield Vault(TINY, root.name, root, [_example("written", row) for row in rows])


def lessons(vault: Vault) -> list[Lesson]:
    """Run a vault's questions up to the ranker."""
    found, random = [], Random(vault.root.name)
    with snapshot_of(vault.root) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        for each in (example for example in vault.examples if example.gold):
            for suffix, question in ways_to_ask(encoder, each.text, random):
                case = make_case(index, question, each.gold, None, each.meant, each.partial)
                found.append(Lesson(vault.name, each.kind + suffix, each.gold[-1], case))
    return found


def ways_to_ask(encoder: Encoder, text: str, random: Random) -> list[tuple[str, Question]]:
    """Encode a question, and now and then give it again without some vectors."""
    [encoding] = encoder.encode([text := fold_width(text)], "question")
    ways: list[tuple[str, Encoding | None]] = [("", encoding)]
    if (draw := random.random()) < NO_ENCODER + NO_WORDS:
        bare = replace(encoding, tokens=encoding.tokens[:0], spans=[])
        ways.append(("-degraded", None if draw < NO_ENCODER else bare))
    return [(suffix, Question.of(text, vectors)) for suffix, vectors in ways]


def _labelled(data: Path, source: Source, index: Snapshot) -> Iterator[Example]:
    """Leave out a question whose gold is no page, as are the triples in musique-train."""
    paths = {path for _, path, _ in index.titles()}
    files = (
        ("public", questions_file(data, source.name), source.every),
        ("written", WRITTEN / f"{source.name}.jsonl", 1),
        ("asked", ASKED / f"{source.name}.jsonl", 1),
    )
    for kind, file, every in files:
        lines = list(read_lines(file))[::every] if file.exists() else []
        examples = (_example(kind, json.loads(line)) for line in lines)
        yield from (each for each in examples if each.gold and paths.issuperset(each.gold))


def _example(kind: str, row: Mapping[str, Any]) -> Example:
    gold, partial = ([compose(path) for path in row.get(key, ())] for key in ("gold", "partial"))
    return Example(kind, row["question"], list(dict.fromkeys(gold)), partial)


def _synthetic(source: Source, index: Snapshot) -> Iterator[Example]:
    maker = Synthesiser(index, load_encoder(index.header.encoder, fetch=False), seed=0)
    for each in maker.draw(source.synthetic) + maker.draw(
        source.short, {"title": 1, "keywords": 4}
    ):
        yield Example("synthetic", each.labelled.question, each.labelled.gold, (), each.passages)
