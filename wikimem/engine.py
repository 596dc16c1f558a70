"""One vault's index, encoder and model, kept loaded. All that reads the index goes through it."""

import shlex
import threading
from collections.abc import Callable, Collection
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from wikimem.encoder.encoding import Encoder
from wikimem.encoder.tuned_loader import ModelLoader
from wikimem.errors import WikimemError
from wikimem.index.encoders import Encoders
from wikimem.index.freshness import catch_up
from wikimem.progress import Progress, log
from wikimem.results import Method
from wikimem.retrieve.question import Question
from wikimem.retrieve.scoring import Scorer
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.journal import Journal
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader, ReaderPool
from wikimem.store.schema import NoIndexError
from wikimem.store.scopes import scope_key, within_scope
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_width

if TYPE_CHECKING:
    from wikimem.index.indexer import Indexer
    from wikimem.store.feedback_db import FeedbackDigest


class Models:
    """The checkpoint that the user names, else the vault's own, else the shipped one."""

    def __init__(self, layout: Layout, named: Path | None) -> None:
        self._layout, self._named = layout, named
        self._loaded: tuple[object, Path, Scorer] | None = None

    def scorer(self, encoder: str) -> Scorer:
        """Give the model for an index made by the encoder with this identity."""
        return self._load(encoder)[1]

    def path(self, encoder: str) -> Path:
        """Give the file of that model."""
        return self._load(encoder)[0]

    def _load(self, encoder: str) -> tuple[Path, Scorer]:
        """Read the file again whenever it has changed, as it does after `train`."""
        own = self._layout.checkpoint
        path = self._named or (own if own.exists() else SHIPPED)
        key = path, encoder, path.exists() and path.stat().st_mtime_ns
        if self._loaded is None or self._loaded[0] != key:
            checkpoint = Checkpoint.load(path)
            if encoder and checkpoint.states and checkpoint.states.encoder != encoder:
                clash = (
                    f"The checkpoint {path} was trained with the encoder "
                    f"{checkpoint.states.encoder}, but the index uses {encoder}."
                )
                if self._named:
                    raise WikimemError(f"{clash}\nIndex with that encoder, or train again.")
                log.warning("%s Using the shipped model until you run `wikimem train`.", clash)
                path, checkpoint = SHIPPED, Checkpoint.load(SHIPPED)
            self._loaded = key, path, Scorer(checkpoint)
        return self._loaded[1:]


_T = TypeVar("_T")


class _PerThread(threading.local):
    feedback_digest: "FeedbackDigest | None" = None
    """The digest that was last updated in memory. A read-only vault can save no other."""


class Engine:
    """Holds what is slow to load for one vault. Threads may share it, and read side by side."""

    def __init__(self, root: Path, checkpoint: Path | None, progress: Progress) -> None:
        self.root, self.layout, self.progress = root, Layout(root), progress
        self.encoders, self.models = Encoders(), Models(self.layout, checkpoint)
        self.memory_model = ModelLoader(progress)
        self.scope: str | None = None
        self.journal = self.shared_journal = Journal(self.layout)
        """Each scope has a journal. The shared one takes all recalls, which hold only ids."""
        self._readers, self._refreshing = ReaderPool(self.layout), threading.RLock()
        self.ranking = threading.Semaphore(2)
        """Held while a question is ranked. More threads would only fight over Python's lock."""
        self.is_current: Callable[[], bool] = lambda: False
        """Tells that no note has changed, without a scan. A server that watches them sets it."""
        self.deleted: Collection[str] = ()
        """Deleted pages that are still in the index, as the last question could not wait."""
        self.per_thread = _PerThread()

    def within(self, scope: str | None) -> "Engine":
        """Give an engine for a scope. It shares the index and the models with this one."""
        other = copy(self)
        other.scope, other.layout = scope, Layout(self.root, scope_key(scope))
        other.journal, other.per_thread = Journal(other.layout), _PerThread()
        return other

    def read(self, use: Callable[[Snapshot], _T], refresh: bool, *, whole: bool = False) -> _T:
        """Call `use`, which must not call this again, with the scope's view or the `whole` index.

        With `refresh`, changed notes are indexed first, and an unusable index is built anew.
        """

        def attempt(reader: Reader) -> _T:
            if refresh and not self.is_current():
                with self._refreshing:
                    self.deleted = catch_up(reader, self.encoders, self.progress)
            else:
                self.deleted = ()
            with reader.snapshot() as index:
                return use(index if whole else index.cached(within_scope, self.layout.scope))

        with self._readers.borrowed() as reader:
            try:
                return attempt(reader)
            except NoIndexError as error:
                if not (refresh and self.layout.home.is_dir()):
                    again = " --rebuild" * self.layout.current.exists()
                    advice = f"Run `wikimem index {shlex.quote(str(self.root))}{again}`."
                    raise WikimemError(f"{error} {advice}") from error
                with self._refreshing:
                    self.indexer().repair(error)
            return attempt(reader)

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
            with self._readers.borrowed() as reader, reader.snapshot():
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
        self._readers.close()
        self.per_thread = _PerThread()
