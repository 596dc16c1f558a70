"""One vault's index, encoder and model, kept loaded. All that reads the index goes through it."""

import shlex
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

from wikimem.encoder.encoding import Encoder
from wikimem.errors import WikimemError
from wikimem.index.encoders import Encoders
from wikimem.index.freshness import catch_up
from wikimem.report import Progress, log
from wikimem.retrieve.answer import Method, Result
from wikimem.retrieve.arrays import Mask
from wikimem.retrieve.candidates import Guide, Stage
from wikimem.retrieve.filters import Filters, allowed, visible
from wikimem.retrieve.models import Models
from wikimem.retrieve.question import Question, check_length
from wikimem.retrieve.search import results
from wikimem.store.journal import Journal
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader
from wikimem.store.schema import NoIndexError
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period
from wikimem.text.folding import fold_width

if TYPE_CHECKING:
    from wikimem.index.indexer import Indexer

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Query:
    """A question, and what it asks of the search."""

    text: str
    k: int = 5
    method: Method = "wfm"
    filters: Filters = field(default_factory=Filters)
    as_of: Period | None = None
    archived: bool = False

    def __post_init__(self) -> None:
        check_length(self.text)
        if self.k < 1 or self.method not in get_args(Method):
            raise WikimemError(f"Give a k of 1 or more, and a method out of {get_args(Method)}.")


class Engine:
    """Threads may share one, and take turns."""

    def __init__(self, root: Path, checkpoint: Path | None, progress: Progress) -> None:
        self.root, self.layout, self.progress = root, Layout(root), progress
        self.encoders, self.models = Encoders(), Models(self.layout, checkpoint)
        self.journal = Journal(self.layout)
        self._reader, self._lock = Reader(self.layout), threading.RLock()
        self._gone: Collection[str] = ()
        self._scope: tuple[Snapshot, object, Snapshot, Mask | None] | None = None

    def read(self, use: Callable[[Snapshot], _T], refresh: bool) -> _T:
        """Call `use`, which must not call this again, with the index.

        With `refresh`, changed notes are indexed first, and an unusable index is built anew.
        """

        def attempt() -> _T:
            self._gone = catch_up(self._reader, self.encoders, self.progress) if refresh else ()
            with self._reader.snapshot() as index:
                return use(index)

        with self._lock:
            try:
                return attempt()
            except NoIndexError as error:
                if not (refresh and self.layout.home.is_dir()):
                    again = " --rebuild" * self.layout.current.exists()
                    advice = f"Run `wikimem index {shlex.quote(str(self.root))}{again}`."
                    raise WikimemError(f"{error} {advice}") from error
                self.indexer().repair(error)
            return attempt()

    def search(
        self,
        index: Snapshot,
        query: Query,
        stages: Sequence[Stage] = (),
        guide: Guide | None = None,
    ) -> tuple[Result, ...]:
        """Rank pages, inside `read`. Stages and a guide adjust the graph model, and no baseline."""
        view, passing = self._scoped(index, query)
        if passing is not None and not passing.any():
            log.info("No page passes the filters.")
        searcher = self.models.searcher(index.header.identity)
        asked = self.question(index, query.text, query.method)
        # Deleted pages that a question could not wait for are still in the index.
        k = query.k + len(self._gone)
        found = searcher.search(view, asked, k, query.method, passing, stages, guide)
        return tuple(page for page in results(view, found) if page.path not in self._gone)[
            : query.k
        ]

    def question(self, index: Snapshot, text: str, method: Method) -> Question:
        """Split and encode a question as the index's passages were."""
        text = fold_width(text)  # The encoder knows no full-width letters.
        if method == "bm25" or not text:
            return Question.of(text, None)
        encoding = self.encoders.encode_question(index.header, text)
        if encoding is None and method == "dense":
            raise WikimemError("Dense search needs the encoder. Get it, or use --method bm25.")
        return Question.of(text, encoding)

    def ensure_index(self) -> None:
        """Build the index, if there is none that can be used."""
        try:
            with self._lock, self._reader.snapshot():
                return
        except NoIndexError:
            self.indexer().index()

    def encoder(self) -> Encoder | None:
        """Give the encoder of the index, which is built if need be. None if it is out of reach."""
        self.ensure_index()
        return self.encoders.of_index(self.read(lambda index: index.header, refresh=False))

    def indexer(self) -> "Indexer":
        """Give the writer of the index."""
        from wikimem.index.indexer import Indexer

        return Indexer(self.layout, self.encoders, self.progress)

    def close(self) -> None:
        """Let go of the index's files."""
        with self._lock:
            self._reader.close()
            self._scope = None

    def _scoped(self, index: Snapshot, query: Query) -> tuple[Snapshot, Mask | None]:
        """Give what a query sees and what passes its filters. A batch works that out once."""
        key = query.filters, query.as_of, query.archived
        if self._scope is None or self._scope[0] is not index or self._scope[1] != key:
            view = visible(index, query.as_of, query.archived)
            is_open = query.filters == Filters()
            passing = None if is_open else allowed(view, self.root, query.filters)
            self._scope = index, key, view, passing
        return self._scope[2:]
