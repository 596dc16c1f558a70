"""Embeds the passages of drafts on every core, while the caller reads and stores others."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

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


@dataclass(frozen=True, slots=True)
class _Batch:
    drafts: Sequence[PageDraft]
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
        self, drafts: Iterable[PageDraft]
    ) -> Generator[tuple[Sequence[PageDraft], dict[int, Sketch]], None, None]:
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

    def _start(self, drafts: Sequence[PageDraft], pool: ThreadPoolExecutor) -> _Batch:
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

    def _finish(self, batch: _Batch) -> tuple[Sequence[PageDraft], dict[int, Sketch]]:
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


def _embed(encoder: Encoder, texts: dict[int, Parts]) -> dict[int, Sketch]:
    encodings = encoder.encode([parts.text for parts in texts.values()], "passage")
    return dict(zip(texts, map(sketch, texts.values(), encodings), strict=True))


def _groups(drafts: Iterable[PageDraft]) -> Iterator[list[PageDraft]]:
    group, size = [], 0
    for draft in drafts:
        group.append(draft)
        size += len(draft.parts)
        if size >= _BATCH:
            yield group
            group, size = [], 0
    if group:
        yield group
