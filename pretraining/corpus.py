"""The questions that the shipped ranker learns from, as cases. No evaluation set is among them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from pretraining.vaults import indexed, questions_file
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoder, Encoding
from wikimem.retrieve.evaluation import Labelled, read_labelled
from wikimem.retrieve.question import Question
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.train.dataset import Case, make_case
from wikimem.train.synthetic import Synthesiser
from wikimem.vault.line_reader import read_lines

WRITTEN = Path(__file__).parent / "questions"
"""Model-labelled questions, written for this project."""

NO_ENCODER, NO_WORDS = 0.08, 0.04
"""The shares of questions that are also asked as they are offline, and through an endpoint."""


@dataclass(frozen=True)
class Source:
    """A training vault, and how many label-free questions to draw from it."""

    name: str
    synthetic: int
    short: int = 0
    """Titles and keywords besides, since people type those most."""


SOURCES = (
    Source("hotpotqa-train", 150),
    Source("2wiki-train", 100),
    Source("musique-train", 100),
    Source("cmrc2018-train", 50, 150),
    Source("dendron-docs", 250, 200),
    Source("foam-docs", 100, 80),
    Source("playbook-en", 250, 150),
    Source("rustc-guide-en", 250, 150),
    Source("llmwiki-ai-zh", 400, 300),
    Source("llmwiki-tax-de", 150),
)


@dataclass(frozen=True)
class Lesson:
    """A case, and where it came from."""

    vault: str
    kind: str
    """public, written or synthetic; with "-degraded" if it is asked without some vectors."""
    gold: str
    """The last gold path. Validation is split by it, since questions on one page are alike."""
    case: Case


def lessons(data: Path, source: Source) -> list[Lesson]:
    """Index a vault, and run its questions up to the ranker."""
    found, random = [], Random(source.name)
    with snapshot_of(indexed(data, source.name)) as index:
        encoder = load_encoder(index.header.encoder, fetch=False)
        for kind, each, meant in _questions(data, source, index, encoder):
            [encoding] = encoder.encode([each.question], "question")
            ways: list[tuple[str, Encoding | None]] = [(kind, encoding)]
            if (draw := random.random()) < NO_ENCODER + NO_WORDS:
                bare = replace(encoding, tokens=encoding.tokens[:0], spans=[])
                ways.append((f"{kind}-degraded", None if draw < NO_ENCODER else bare))
            for way, vectors in ways:
                case = make_case(index, Question.of(each.question, vectors), each.gold, meant=meant)
                found.append(Lesson(source.name, way, each.gold[-1], case))
    return found


def _questions(
    data: Path, source: Source, index: Snapshot, encoder: Encoder
) -> list[tuple[str, Labelled, tuple[int, ...]]]:
    paths = [path for _, path, _ in index.titles()]
    files = {
        "public": questions_file(data, source.name),
        "written": WRITTEN / f"{source.name}.jsonl",
    }
    labelled = [
        (kind, each, ())
        for kind, file in files.items()
        if file.exists()
        for each in read_labelled(_answerable(file, set(paths)), file.name, paths)
    ]
    maker = Synthesiser(index, encoder, seed=0)
    drawn = maker.draw(source.synthetic) + maker.draw(source.short, {"title": 1, "keywords": 4})
    return labelled + [("synthetic", example.labelled, example.passages) for example in drawn]


def _answerable(file: Path, paths: set[str]) -> list[str]:
    """Leave out the 57 questions of musique-train whose gold is triples, and not passages."""
    return [line for line in read_lines(file) if paths.issuperset(json.loads(line)["gold"])]
