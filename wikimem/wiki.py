"""The Python API. The command line and the watcher call nothing else."""

import os
import shlex
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, get_args

from xxhash import xxh32_hexdigest

from wikimem.errors import WikimemError
from wikimem.index.changes import IndexReport, compare
from wikimem.index.encoders import Encoders
from wikimem.index.freshness import catch_up
from wikimem.report import Progress, silent
from wikimem.retrieve.answer import Answer, Method
from wikimem.retrieve.models import Models
from wikimem.retrieve.question import Question, check_length
from wikimem.retrieve.search import results
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader
from wikimem.store.schema import NoIndexError
from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import scan_paths

if TYPE_CHECKING:
    from wikimem.index.indexer import Indexer
    from wikimem.retrieve.evaluation import Evaluation, Labelled
    from wikimem.store.overview import Graph, Status
    from wikimem.train.adapt import TrainReport

_T = TypeVar("_T")
_Path = str | os.PathLike[str]


class Wiki:
    """A folder of Markdown notes and its index. Threads may share one.

    Failures are `WikimemError`s, and notices go to the logger "wikimem". Long work calls
    `progress(stage, done, total)`.
    """

    def __init__(
        self, folder: _Path, *, checkpoint: _Path | None = None, progress: Progress = silent
    ) -> None:
        self.root = Path(os.path.realpath(Path(folder).expanduser()))
        scan_paths(self.root, ())  # Refuses a missing folder, or a file.
        self._layout, self._progress = Layout(self.root), progress
        self._reader, self._encoders = Reader(self._layout), Encoders()
        self._models = Models(self._layout, None if checkpoint is None else Path(checkpoint))
        self._lock = threading.RLock()

    def index(self, *, encoder: str | None = None, rebuild: bool = False) -> IndexReport:
        """Bring the index up to date. The vault keeps an `encoder` once it is named."""
        return self._indexer().index(encoder=encoder, rebuild=rebuild)

    def watch(
        self, updated: Callable[[IndexReport], None], *, stop: threading.Event | None = None
    ) -> None:
        """Keep the index current until `stop` is set, and report each update."""
        from wikimem.index.watcher import watch

        watch(self._indexer(), updated, stop or threading.Event())

    def ask(
        self, question: str, *, k: int = 5, method: Method = "wfm", refresh: bool = True
    ) -> Answer:
        """Rank the k best pages. With `refresh`, changed notes are indexed first."""
        check_length(question)
        if k < 1 or method not in get_args(Method):
            raise WikimemError(f"Give a k of 1 or more, and a method out of {get_args(Method)}.")

        def answer(index: Snapshot, gone: Collection[str]) -> Answer:
            searcher = self._models.searcher(index.header.identity)
            asked = self._question(index, question, method)
            found = results(index, searcher.search(index, asked, k + len(gone), method))
            kept = tuple(result for result in found if result.path not in gone)[:k]
            return Answer(xxh32_hexdigest(question.encode(errors="replace")), question, kept)

        return self._read(answer, refresh)

    def status(self) -> "Status":
        """Describe the index, and change nothing."""
        from wikimem.store.overview import Status

        def describe(index: Snapshot, _: object) -> Status:
            header = index.header
            sizes = index.page_count, index.passage_count, index.entity_count(), index.link_count()
            encoder, model = header.encoder, self._models.path(header.identity)
            stale = len(compare(index, self.root, None, embed=False)[1])
            named = encoder if header.width else None
            return Status(str(self.root), *sizes, stale, named, str(model))

        return self._read(describe, refresh=False)

    def graph(self) -> "Graph":
        """List the pages and the links written between them."""
        from wikimem.store.overview import Graph

        return self._read(lambda index, _: Graph.read(index), refresh=True)

    def evaluate(
        self, questions: _Path, methods: Iterable[Method] = get_args(Method)
    ) -> list["Evaluation"]:
        """Measure methods on a file of JSON lines, each with a `question` and its `gold` paths."""
        from wikimem.retrieve.evaluation import CUTS, evaluate

        labelled, figures = self._labelled(questions), []
        for method in methods:
            rankings = []
            for each in labelled:
                answer = self.ask(each.question, k=max(CUTS), method=method, refresh=False)
                rankings.append([result.path for result in answer.results])
                self._progress(f"Asking by {method}", len(rankings), len(labelled))
            figures.append(evaluate(method, labelled, rankings))
        return figures

    def train(
        self,
        *,
        questions: _Path | None = None,
        steps: int | None = None,
        seed: int = 0,
        resume: bool = False,
        workers: int | None = None,
        gpus: int | None = None,
    ) -> "TrainReport | None":
        """Adapt the model to this vault, and keep the result if it does better than before.

        Under torchrun, only rank 0 gets a report.
        """
        from wikimem.train.adapt import Plan, adapt, check_plan
        from wikimem.train.job import WikiSettings, WorldOptions

        plan = Plan(WikiSettings(seed, steps), WorldOptions(workers, gpus), resume)
        check_plan(plan)
        self._read(lambda *_: None, refresh=True)
        self.index()
        own = [] if questions is None else self._labelled(questions)
        header = self._read(lambda index, _: index.header, refresh=False)
        encoder = self._encoders.require(header.encoder, fetch=False)
        current = Checkpoint.load(self._models.path(header.identity))
        return adapt(self._layout, encoder, current, own, plan, self._progress)

    def close(self) -> None:
        """Let go of the index's files."""
        with self._lock:
            self._reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _indexer(self) -> "Indexer":
        from wikimem.index.indexer import Indexer

        return Indexer(self._layout, self._encoders, self._progress)

    def _read(self, use: Callable[[Snapshot, Collection[str]], _T], refresh: bool) -> _T:
        """Call `use` with the index, and the deleted pages that are still in it."""

        def attempt() -> _T:
            gone = catch_up(self._reader, self._encoders, self._progress) if refresh else ()
            with self._reader.snapshot() as index:
                return use(index, gone)

        with self._lock:
            try:
                return attempt()
            except NoIndexError as error:
                if not (refresh and self._layout.home.is_dir()):
                    again = " --rebuild" * self._layout.current.exists()
                    advice = f"Run `wikimem index {shlex.quote(str(self.root))}{again}`."
                    raise WikimemError(f"{error} {advice}") from error
                self._indexer().repair(error)
            return attempt()

    def _question(self, index: Snapshot, text: str, method: Method) -> Question:
        text = unicodedata.normalize("NFKC", text)  # The encoder knows no full-width letters.
        if method == "bm25" or not text:
            return Question.of(text, None)
        encoding = self._encoders.encode_question(index.header, text)
        if encoding is None and method == "dense":
            raise WikimemError("Dense search needs the encoder. Get it, or use --method bm25.")
        return Question.of(text, encoding)

    def _labelled(self, questions: _Path) -> Sequence["Labelled"]:
        from wikimem.retrieve.evaluation import read_labelled
        from wikimem.vault.lines import read_lines

        paths = self._read(lambda index, _: [row[1] for row in index.titles()], refresh=True)
        return read_labelled(read_lines(questions), os.fspath(questions), paths)
