"""Embeds the passages of drafts on every core, while the caller reads and stores others."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from wikimem.config import cores
from wikimem.encoder.encoding import Encoder, Sketch, sketch
from wikimem.graph.passage_parts import Parts
from wikimem.store.pending_vectors import PendingVectors
from wikimem.store.snapshot import Snapshot
from wikimem.store.writer import PageDraft

_BATCH = 256
"""Passages stored at a time."""

_SAVE_EVERY = 32
"""New vectors are saved for a later run this many at a time, so a small edit saves none."""

_TASK = 8
"""Passages that a thread embeds at a time, and so the size of a request to an endpoint."""


_AHEAD = 2000
"""The most tasks that wait while a first index is built without them."""


class Texts(Protocol):
    """Some passages to embed, such as those of a page."""

    @property
    def parts(self) -> Sequence[Parts]:
        """The text of each."""

    @property
    def digests(self) -> Sequence[int]:
        """The digest of each."""


_Item = TypeVar("_Item", bound=Texts)


@dataclass(frozen=True, slots=True)
class _Batch(Generic[_Item]):
    drafts: Sequence[_Item]
    known: dict[int, Sketch]
    tasks: Sequence[Future[dict[int, Sketch]]]


class Embedder:
    """Gets each passage's vectors from the old index, the pending vectors or else the encoder."""

    def __init__(
        self, encoder: Encoder | None, old: Snapshot | None, pending: PendingVectors
    ) -> None:
        self._encoder, self._old, self._pending = encoder, old, pending
        self.embedded = 0

    def count_missing(self, draft: PageDraft) -> int:
        """Count the passages of a page that would have to be embedded."""
        return len(set(draft.digests) - self._known(draft.digests).keys())

    def batches(
        self, drafts: Iterable[_Item]
    ) -> Generator[tuple[Sequence[_Item], dict[int, Sketch]], None, None]:
        """Yield batches of drafts with their sketches by digest, working one batch ahead."""
        pool = ThreadPoolExecutor(cores())
        try:
            running = None
            for group in _groups(drafts):
                started = self._start(group, pool)
                if running is not None:
                    yield self._finish(running)
                running = started
            if running is not None:
                yield self._finish(running)
        finally:
            pool.shutdown(cancel_futures=True)

    def _known(self, digests: Sequence[int]) -> dict[int, Sketch]:
        return self._pending.get(digests) | (self._old.sketches(digests) if self._old else {})

    def _start(self, drafts: Sequence[_Item], pool: ThreadPoolExecutor) -> _Batch[_Item]:
        texts = {
            digest: parts
            for draft in drafts
            for digest, parts in zip(draft.digests, draft.parts, strict=True)
        }
        known = self._known(list(texts))
        if self._encoder is None:
            return _Batch(drafts, known, [])
        missing = [(digest, parts) for digest, parts in texts.items() if digest not in known]
        chunks = (dict(missing[start : start + _TASK]) for start in range(0, len(missing), _TASK))
        return _Batch(drafts, known, [pool.submit(_embed, self._encoder, s) for s in chunks])

    def _finish(self, batch: _Batch[_Item]) -> tuple[Sequence[_Item], dict[int, Sketch]]:
        made: dict[int, Sketch] = {}
        unsaved: dict[int, Sketch] = {}
        for task in batch.tasks:
            made |= task.result()
            unsaved |= task.result()
            if len(unsaved) >= _SAVE_EVERY:
                self._pending.put(unsaved)
                unsaved = {}
        if unsaved and len(made) > len(unsaved):
            self._pending.put(unsaved)
        self.embedded += len(made)
        return batch.drafts, batch.known | made


class HeadStart(Embedder):
    """Gives no vectors, and meanwhile makes some on the cores that parsing leaves idle."""

    def __init__(self, encoder: Encoder, pending: PendingVectors) -> None:
        super().__init__(None, None, pending)
        self._later, self._pool = encoder, ThreadPoolExecutor(max(cores() - 1, 1))
        self._tasks: list[Future[dict[int, Sketch]]] = []

    def _start(self, drafts: Sequence[_Item], pool: ThreadPoolExecutor) -> _Batch[_Item]:
        if cores() > 1 and len(self._tasks) < _AHEAD:
            ahead = Embedder(self._later, None, self._pending)
            self._tasks += ahead._start(drafts, self._pool).tasks
        return _Batch(drafts, {}, [])

    def stop(self) -> None:
        """Drop what has not been begun, and keep what is done among the pending vectors."""
        self._pool.shutdown(cancel_futures=True)
        done = (task for task in self._tasks if not (task.cancelled() or task.exception()))
        made = {digest: each for task in done for digest, each in task.result().items()}
        self._pending.put(made)
        self._pending.resumed, self.embedded = True, len(made)


def _embed(encoder: Encoder, texts: dict[int, Parts]) -> dict[int, Sketch]:
    encodings = encoder.encode([parts.text for parts in texts.values()], "passage")
    return dict(zip(texts, map(sketch, texts.values(), encodings), strict=True))


def _groups(drafts: Iterable[_Item]) -> Iterator[list[_Item]]:
    group, size = [], 0
    for draft in drafts:
        group.append(draft)
        size += len(draft.parts)
        if size >= _BATCH:
            yield group
            group, size = [], 0
    if group:
        yield group
