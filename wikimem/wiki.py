"""The Python API. The command line and the MCP server call nothing else."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from wikimem.engine import Engine, Query
from wikimem.errors import WikimemError
from wikimem.index.changes import IndexReport, compare
from wikimem.memory import asking
from wikimem.report import Progress, silent
from wikimem.retrieve.answer import Answer, Method
from wikimem.retrieve.filters import Filters, Several
from wikimem.store.checkpoint import Checkpoint
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import When, period
from wikimem.vault.discovery import scan_paths

if TYPE_CHECKING:
    from wikimem.adapter.report import InternalizeReport
    from wikimem.answer.extraction import ExtractReport
    from wikimem.answer.written import WrittenAnswer
    from wikimem.explore.findings import Checkup
    from wikimem.explore.links import PageLinks
    from wikimem.explore.reading import PageText
    from wikimem.memory.api import Memory
    from wikimem.retrieve.evaluation import Evaluation, Labelled
    from wikimem.store.overview import Graph, Status
    from wikimem.train.adapt import TrainReport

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
        self._engine = Engine(self.root, None if checkpoint is None else Path(checkpoint), progress)

    @cached_property
    def memory(self) -> "Memory":
        """What writes: facts, conversations, feedback and experience."""
        from wikimem.memory.api import Memory

        return Memory(self._engine)

    def index(self, *, encoder: str | None = None, rebuild: bool = False) -> IndexReport:
        """Bring the index up to date. The vault keeps an `encoder` once it is named."""
        return self._engine.indexer().index(encoder=encoder, rebuild=rebuild)

    def extract(self) -> "ExtractReport":
        """Have the LLM add typed triples to the graph. No passage is sent to it twice."""
        from wikimem.answer.extraction import extract

        return extract(self._engine)

    def watch(
        self, updated: Callable[[IndexReport], None], *, stop: threading.Event | None = None
    ) -> None:
        """Keep the index current until `stop` is set, and report each update."""
        from wikimem.index.watcher import watch

        watch(self._engine.indexer(), updated, stop or threading.Event())

    def ask(
        self,
        question: str,
        *,
        k: int = 5,
        method: Method = "wfm",
        refresh: bool = True,
        path: Several = (),
        tag: Several = (),
        where: Several = (),
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
        archived: bool = False,
        episode: str | None = None,
        verbatim: bool = False,
    ) -> Answer:
        """Rank the k best pages. With `refresh`, changed notes are indexed first."""
        filters = Filters.of(path, tag, where, since, until)
        query = Query(
            question, k, method, filters, None if as_of is None else period(as_of), archived
        )
        rewrite: asking.Rewrite = "nothing" if verbatim else "all"
        answer = asking.ask(self._engine, query, refresh=refresh, rewrite=rewrite, episode=episode)
        asking.record(self._engine, answer, episode)
        return answer

    def answer(
        self,
        question: str,
        *,
        rounds: int = 4,
        own_knowledge: bool = False,
        remember: bool = False,
        on_round: Callable[[int, str], None] = lambda number, query: None,
        **options: Any,
    ) -> "WrittenAnswer":
        """Have the LLM write a cited answer, in at most `rounds` searches with `ask`'s options."""
        from wikimem.answer.loop import answer

        if rounds < 1:
            raise WikimemError("Give 1 or more rounds.")
        first = self.ask(question, **options)
        options.update(refresh=False, verbatim=True)
        search = partial(self.ask, **options)
        written = answer(first, search, rounds=rounds, open=own_knowledge, on_round=on_round)
        if not remember:
            return written
        from wikimem.memory.conclusions import conclude

        return conclude(self.memory._shelf, written)

    def read(self, page: str, *, lines: tuple[int, int] | None = None) -> "PageText":
        """Give an indexed page, or its lines from the first to the last. It reads no other file."""
        from wikimem.explore.reading import read

        return read(self._engine, page, lines)

    def links(self, page: str) -> "PageLinks":
        """List a page's links and backlinks."""
        from wikimem.explore.links import links

        return links(self._engine, page)

    def doctor(self) -> "Checkup":
        """Find what is wrong with the notes or the index, and say what to do about it."""
        from wikimem.explore.doctor import doctor

        return doctor(self._engine)

    def status(self) -> "Status":
        """Describe the index, and change nothing."""
        from wikimem.store.overview import Status

        def describe(index: Snapshot) -> Status:
            header = index.header
            sizes = index.page_count, index.passage_count, index.entity_count(), index.link_count()
            encoder, model = header.encoder, self._engine.models.path(header.identity)
            stale = len(compare(index, self.root, None, embed=False)[1])
            named = encoder if header.width else None
            return Status(str(self.root), *sizes, stale, named, str(model))

        return self._engine.read(describe, refresh=False)

    def graph(self) -> "Graph":
        """List the pages and the links written between them."""
        from wikimem.store.overview import Graph

        return self._engine.read(Graph.read, refresh=True)

    def export(self, form: Literal["json", "graphml", "html"], *, ask: str | None = None) -> str:
        """Spell the graph as a file's text, perhaps with the routes of a question."""
        from wikimem.explore.export import export

        answer = None if ask is None else asking.ask(self._engine, Query(ask), refresh=True)
        return export(self._engine, form, answer)

    def evaluate(
        self, questions: _Path, methods: Iterable[Method] = get_args(Method)
    ) -> list["Evaluation"]:
        """Measure methods on a file of JSON lines, each with a `question` and its `gold` paths."""
        from wikimem.retrieve.evaluation import CUTS, evaluate

        labelled, figures = self._labelled(questions), []
        for method in methods:
            rankings = []
            for each in labelled:
                query = Query(each.question, max(CUTS), method)
                answer = asking.ask(self._engine, query, refresh=False, rewrite="spelling")
                rankings.append([result.path for result in answer.results])
                self._engine.progress(f"Asking by {method}", len(rankings), len(labelled))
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
        engine = self._engine
        engine.read(lambda _: None, refresh=True)  # Refuses a folder that was never indexed.
        self.index()
        own = [] if questions is None else self._labelled(questions)
        header = engine.read(lambda index: index.header, refresh=False)
        encoder = engine.encoders.require(header.encoder, fetch=False)
        current = Checkpoint.load(engine.models.path(header.identity))
        return adapt(engine.layout, encoder, current, own, plan, engine.progress)

    def internalize(self, model: str, *, epochs: int | None = None) -> "InternalizeReport":
        """Train stable facts into a LoRA adapter of a local language model."""
        from wikimem.adapter.internalize import internalize

        return internalize(self._engine, model, epochs=epochs)

    def close(self) -> None:
        """Let go of the index's files."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _labelled(self, questions: _Path) -> Sequence["Labelled"]:
        from wikimem.retrieve.evaluation import read_labelled
        from wikimem.vault.lines import read_lines

        paths = self._engine.read(lambda index: [row[1] for row in index.titles()], refresh=True)
        return read_labelled(read_lines(questions), os.fspath(questions), paths)
