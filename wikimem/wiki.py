"""The Python API. The command line and the MCP server call nothing else."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from wikimem import search
from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.index.changes import find_changes
from wikimem.progress import Progress, silent
from wikimem.results import Answer, Listing, Method, WrittenAnswer
from wikimem.retrieve.arrays import Mask
from wikimem.retrieve.filters import Filters, Several, each
from wikimem.search import Query, Rewrite
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import When, period, start_or_now
from wikimem.vault.discovery import scan_paths

if TYPE_CHECKING:
    from wikimem.memory.facts.remember import FactWriter
    from wikimem.reports import (
        AddedExperience,
        Checkup,
        Consolidation,
        Context,
        Evaluation,
        Experience,
        ExtractReport,
        Fact,
        Feedback,
        Forgotten,
        Graph,
        Imported,
        IndexReport,
        InternalizeReport,
        Logged,
        Opened,
        PageChange,
        PageLinks,
        PageList,
        PageText,
        Profile,
        Remembered,
        Status,
        TrainReport,
    )
    from wikimem.retrieve.evaluation import Labelled


_Path = str | os.PathLike[str]


class Wiki:
    """A folder of Markdown notes and its index. Threads may share one.

    Failures are `WikimemError`s, and notices go to the logger "wikimem". Long work calls
    `progress(stage, done, total)`. A `scope` sees its own memories, those with no scope, and the
    notes, and changes only its own. `ask` and `search` also cover the vaults `beside` this one.
    `writable` names the folders in which `pages` may change any page.
    """

    def __init__(
        self,
        folder: _Path,
        *,
        checkpoint: _Path | None = None,
        progress: Progress = silent,
        scope: str | None = None,
        beside: Iterable[_Path] = (),
        writable: Several | None = None,
    ) -> None:
        self.root = Path(os.path.realpath(Path(folder).expanduser()))
        scan_paths(self.root, ())  # Refuses a missing folder, or a file.
        self._engine = Engine(
            self.root, None if checkpoint is None else Path(checkpoint), progress
        ).within(scope)
        self._beside = [Wiki(other, checkpoint=checkpoint, progress=progress) for other in beside]
        self._beside = list({w.root: w for w in self._beside if w.root != self.root}.values())
        self._scopes: dict[str | None, Wiki] = {scope: self}
        self._writable = None if writable is None else list(each(writable))
        if self._engine.layout.unfinished_pages.exists():
            self.pages._editor.finish()

    def within(self, scope: str | None) -> "Wiki":
        """Give the same vault as another scope sees it. The two share the index and the models."""
        if scope not in self._scopes:
            other = object.__new__(Wiki)
            other.root, other._engine, other._scopes = (
                self.root,
                self._engine.within(scope),
                self._scopes,
            )
            other._beside, other._writable = self._beside, self._writable
            self._scopes.setdefault(scope, other)
        return self._scopes[scope]

    @cached_property
    def memory(self) -> "Memory":
        """What writes: facts, conversations, feedback and experience."""
        return Memory(self._engine)

    @cached_property
    def pages(self) -> "Pages":
        """What writes whole pages, for an agent that keeps a wiki."""
        return Pages(self._engine, self._writable)

    def index(self, *, encoder: str | None = None, rebuild: bool = False) -> "IndexReport":
        """Bring the index up to date. The vault keeps an `encoder` once it is named."""
        return self._engine.indexer().index(encoder=encoder, rebuild=rebuild)

    def extract(self) -> "ExtractReport":
        """Have the LLM add typed triples to the graph. No passage is sent to it twice."""
        from wikimem.llm.extract_triples import extract

        return extract(self._engine)

    def watch(
        self, updated: Callable[["IndexReport"], None], *, stop: threading.Event | None = None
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
        min_score: float = 0,
    ) -> Answer:
        """Rank the k best pages. With `refresh`, changed notes are indexed first."""
        filters = Filters.of(path, tag, where, since, until)
        day = None if as_of is None else period(as_of)
        rewrite: Rewrite = "nothing" if verbatim else "all"
        query = Query(question, k, method, filters, day, archived, rewrite, episode, min_score)
        if self._beside:
            return search.ask_together(self._engines(), query, refresh=refresh)
        return search.ask(self._engine, query, refresh=refresh)

    def answer(
        self,
        question: str,
        *,
        rounds: int = 4,
        own_knowledge: bool = False,
        remember: bool = False,
        on_round: Callable[[int, str], None] = lambda number, query: None,
        **options: Any,
    ) -> WrittenAnswer:
        """Have the LLM write a cited answer, in at most `rounds` searches with `ask`'s options."""
        from wikimem.llm.answer import answer

        if self._beside:
            raise WikimemError("A written answer cites the pages of one vault. Name only one.")
        if rounds < 1:
            raise WikimemError("Give 1 or more rounds.")
        first = self.ask(question, **options)
        options.update(refresh=False, verbatim=True)
        ask_again = partial(self.ask, **options)
        written = answer(first, ask_again, rounds=rounds, open=own_knowledge, on_round=on_round)
        if not remember:
            return written
        from wikimem.memory.conclusions import conclude

        return conclude(self.memory._store, written)

    def read(self, page: str, *, lines: tuple[int, int] | None = None) -> "PageText":
        """Give an indexed page, or its lines from the first to the last. It reads no other file."""
        from wikimem.explore.read import read

        return read(self._engine, page, lines)

    def links(self, page: str) -> "PageLinks":
        """List a page's links, its backlinks, and the pages that name it without a link."""
        from wikimem.explore.links import links

        return self._engine.read(
            lambda index: links(search.current_view(index, self.root), page), refresh=True
        )

    def search(
        self,
        query: str = "",
        *,
        k: int | None = None,
        sort: Literal["relevance", "date", "path"] = "relevance",
        tasks: Literal["open", "done"] | None = None,
        path: Several = (),
        tag: Several = (),
        where: Several = (),
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
        archived: bool = False,
    ) -> Listing:
        """List every page that meets a query in Obsidian's syntax, or the first k."""
        from wikimem.explore.search import listing

        filters, day = (
            Filters.of(path, tag, where, since, until),
            None if as_of is None else period(as_of),
        )

        def view(root: Path, index: Snapshot) -> tuple[Snapshot, Mask | None]:
            return index.cached(search.filtered_view, root, filters, day, archived)

        return listing(self._engines(), view, query, k, sort, tasks)

    def related(self, page: str, *, k: int = 10) -> Answer:
        """Rank the pages that are nearest to one, in meaning or in the graph."""
        from wikimem.explore.related import related

        return self._engine.read(
            lambda index: related(self._engine, search.current_view(index, self.root), page, k),
            refresh=True,
        )

    def open(
        self,
        page: str,
        *,
        line: int = 1,
        app: Literal["obsidian", "editor"] | None = None,
        start: bool = True,
    ) -> "Opened":
        """Open a page in Obsidian or the editor or, without `start`, only say how."""
        from wikimem.explore.opening import how_to_open, launch
        from wikimem.explore.page_lookup import find_page

        path = self._engine.read(lambda index: find_page(index, page), refresh=True)
        if "#" in page and line == 1:
            line = self.read(page).lines[0]
        opened = how_to_open(self.root, path, max(line, 1), app)
        if start:
            launch(opened)
        return opened

    def doctor(self) -> "Checkup":
        """Find what is wrong with the notes or the index, and say what to do about it."""
        from wikimem.explore.doctor import doctor

        return doctor(self._engine)

    def status(self) -> "Status":
        """Describe the index, and change nothing."""
        from wikimem.reports import Status

        def describe(index: Snapshot) -> Status:
            header = index.header
            sizes = index.page_count, index.passage_count, index.entity_count(), index.link_count()
            encoder, model = header.encoder, self._engine.models.path(header.identity)
            found, changes = find_changes(index, self.root, None, embed=False)
            named = encoder if header.width else None
            return Status(str(self.root), *sizes, len(changes), named, str(model), found.left_out)

        return self._engine.read(describe, refresh=False)

    def graph(self) -> "Graph":
        """List the pages and the links written between them."""
        from wikimem.explore.export import link_graph

        return self._engine.read(link_graph, refresh=True)

    def export(self, form: Literal["json", "graphml", "html"], *, ask: str | None = None) -> str:
        """Spell the graph as a file's text, perhaps with the routes of a question."""
        from wikimem.explore.export import export

        answer = None if ask is None else search.search(self._engine, Query(ask), refresh=True)
        return export(self._engine, form, answer)

    def evaluate(
        self, questions: _Path, methods: Iterable[Method] = get_args(Method)
    ) -> list["Evaluation"]:
        """Measure methods on a file of JSON lines, each with a `question` and its `gold` paths."""
        from wikimem.retrieve.evaluation import CUTS, evaluate

        labelled, figures = self._labelled(questions), []
        for method in methods:
            rankings = []
            for case in labelled:
                query = Query(case.question, max(CUTS), method, rewrite="spelling")
                answer = search.search(self._engine, query, refresh=False)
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
        generate: bool = False,
    ) -> "TrainReport | None":
        """Adapt the model to this vault, and keep the result if it does better than before.

        With `generate`, the LLM writes questions for each note. Under torchrun, only rank 0 gets
        a report.
        """
        from wikimem.train.adapt import TrainPlan, adapt, check_plan
        from wikimem.train.job import WikiSettings, WorldOptions

        plan = TrainPlan(WikiSettings(seed, steps), WorldOptions(workers, gpus), resume, generate)
        check_plan(plan)
        engine = self._engine
        engine.read(lambda _: None, refresh=True)  # Refuses a folder that was never indexed.
        self.index()
        return adapt(engine, [] if questions is None else self._labelled(questions), plan)

    def internalize(self, model: str, *, epochs: int | None = None) -> "InternalizeReport":
        """Train stable facts into a LoRA adapter of a local language model."""
        from wikimem.internalize.run import internalize

        return internalize(self._engine, model, epochs=epochs)

    def close(self) -> None:
        """Let go of the index's files."""
        for wiki in (self, *self._beside):
            wiki._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _engines(self) -> list[Engine]:
        return [wiki.within(self._engine.scope)._engine for wiki in (self, *self._beside)]

    def _labelled(self, questions: _Path) -> Sequence["Labelled"]:
        from wikimem.retrieve.evaluation import read_labelled
        from wikimem.vault.line_reader import read_lines

        paths = self._engine.read(lambda index: [row[1] for row in index.titles()], refresh=True)
        return read_labelled(read_lines(questions), os.fspath(questions), paths)


class Pages:
    """Whole pages, within the writable folders. Get it as `Wiki.pages`.

    A change that names a `version`, as `Wiki.read` gives it, fails if the page has changed since.
    """

    def __init__(self, engine: Engine, writable: Sequence[str] | None) -> None:
        from wikimem.authoring.editor import Editor

        self._editor = Editor(engine, writable)

    def write(
        self, path: str, text: str, *, overwrite: bool = False, version: str | None = None
    ) -> "PageChange":
        """Make a page, or replace its text."""
        return self._editor.write(path, text, overwrite=overwrite, version=version)

    def append(
        self, path: str, text: str, *, heading: str | None = None, version: str | None = None
    ) -> "PageChange":
        """Add text at the end of a page, or of a section, which is made if need be."""
        return self._editor.append(path, text, heading, version)

    def edit(self, path: str, old: str, new: str, *, version: str | None = None) -> "PageChange":
        """Replace a text that occurs once."""
        return self._editor.edit(path, old, new, version)

    def move(self, path: str, new: str, *, version: str | None = None) -> "PageChange":
        """Rename a page, mend the links to it in writable pages, and list the others."""
        return self._editor.move(path, new, version)

    def delete(self, path: str, *, version: str | None = None) -> "PageChange":
        """Take a page out. `undo` brings it back."""
        return self._editor.delete(path, version)

    def undo(self, path: str | None = None) -> "PageChange":
        """Take back the last change, or the last one to a page."""
        return self._editor.undo(path)

    def list(self, folder: str = "", *, k: int = 50) -> "PageList":
        """List the notes under a folder, the last changed first."""
        return self._editor.listing(folder, k)


class Memory:
    """What an agent keeps in a vault. Get it as `Wiki.memory`.

    When a method returns, what it wrote is on the disk.
    """

    def __init__(self, engine: Engine) -> None:
        from wikimem.memory.store import MemoryStore

        self._engine, self._store = engine, MemoryStore(engine)

    def remember(
        self,
        text: str,
        *,
        about: str | None = None,
        date: When | None = None,
        force: bool = False,
        pin: bool = False,
        replaces: Several = (),
    ) -> "Remembered":
        """Store a fact, replace the one that it changes, or skip it if it is known.

        It ends the facts whose ids are in `replaces`, whatever the router thinks.
        """
        from wikimem.memory.facts.remember import NewFact

        at, ended = (
            None if date is None else start_or_now(date),
            tuple(dict.fromkeys(each(replaces))),
        )
        new = NewFact(text, about, at, {"pinned": "true" * pin}, force=force, replaces=ended)
        return self._fact_writer.remember(new)

    def log(self, text: str, *, speaker: str, date: When | None = None) -> "Logged":
        """Append a turn of a conversation."""
        from wikimem.memory.conversations.log_turn import log_turns, new_turn

        return log_turns(self._store, [new_turn(text, speaker, date)])[0]

    def import_chats(self, file: _Path) -> "Imported":
        """Store what is new in an export of ChatGPT, Claude or Claude Code, or OpenAI messages."""
        from wikimem.memory.conversations.import_chats import import_chats

        return import_chats(self._store, Path(file).expanduser())

    def batch(self) -> AbstractContextManager[None]:
        """Make many writes faster: inside this block, they are indexed only at its end."""
        return self._store.batch()

    def memories(self, *, about: str | None = None, archived: bool = False) -> tuple["Fact", ...]:
        """List the current facts and, with `archived`, the others too."""
        from wikimem.memory.facts.forget import list_facts

        return list_facts(self._store, about, archived)

    def forget(self, memory_id: str, *, purge: bool = False, dry_run: bool = False) -> "Forgotten":
        """Move a memory to the archive or, with `purge`, erase it. A `dry_run` lists a purge."""
        from wikimem.memory.facts.forget import forget

        return forget(self._store, memory_id, purge, dry_run)

    def restore(self, memory_id: str) -> "Fact":
        """Bring a memory back from the archive."""
        from wikimem.memory.facts.forget import restore

        return restore(self._store, memory_id)

    def consolidate(self, *, dry_run: bool = False, now: When | None = None) -> "Consolidation":
        """Draw facts from turns, sum up, merge, promote and fade. A second run changes nothing."""
        from wikimem.feedback.record import prune
        from wikimem.memory.consolidate.steps import consolidate

        return consolidate(self._store, self._fact_writer, dry_run, now, prune)

    def profile(self) -> "Profile":
        """Say what is known of the user."""
        from wikimem.memory.profile import profile

        return profile(self._store, self._fact_writer)

    def context(
        self,
        question: str = "",
        *,
        budget: int = 4000,
        path: Several = (),
        tag: Several = (),
        where: Several = (),
        since: When | None = None,
        until: When | None = None,
        as_of: When | None = None,
    ) -> "Context":
        """Gather pinned facts, rules and what bears on a question, in at most `budget` characters.

        With no question, it gives what an agent should always know.
        """
        from wikimem.memory.context import context, pages_needed

        filters, day = (
            Filters.of(path, tag, where, since, until),
            None if as_of is None else period(as_of),
        )
        query = Query(question, pages_needed(budget), filters=filters, as_of=day)
        answer = search.ask(self._engine, query, refresh=True) if question.strip() else None
        return context(self._store, answer, budget, day)

    def feedback(
        self,
        ask_id: str | None = None,
        *,
        question: str | None = None,
        good: Several = (),
        bad: Several = (),
    ) -> "Feedback":
        """Say which pages or entries helped with an `Answer.id` or a `question`, and which not."""
        from wikimem.feedback.record import record_feedback

        return record_feedback(self._store, ask_id, question, each(good), each(bad))

    def reward(self, episode: str, reward: float) -> "Feedback":
        """Reward every question that was asked in an episode, from -1 to 1."""
        from wikimem.feedback.record import reward_episode

        return reward_episode(self._store, episode, reward)

    def reset_feedback(self) -> "Feedback":
        """Drop all that feedback has taught."""
        from wikimem.feedback.record import reset

        return reset(self._store)

    def add_experience(
        self,
        task: str,
        *,
        success: bool,
        steps: Sequence[Mapping[str, object]],
        insights: Sequence[str] = (),
    ) -> "AddedExperience":
        """Keep an attempt at a task. A step has a `role`, a `text` and perhaps `after`."""
        from wikimem.memory.experience.add import add

        return add(self._store, task, success, steps, insights)

    def recall_experience(
        self, task: str, *, role: str | None = None, budget: int = 4000
    ) -> "Experience":
        """Give the insights and deciding steps of like tasks, in at most `budget` characters."""
        from wikimem.memory.experience.recall import recall

        return recall(self._store, task, role, budget)

    @cached_property
    def _fact_writer(self) -> "FactWriter":
        from wikimem.memory.facts.remember import FactWriter

        return FactWriter(self._store)
