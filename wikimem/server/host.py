"""Keeps one vault loaded and indexed for the tools, and cuts their replies to fit a context."""

import asyncio
import dataclasses
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import MISSING, asdict
from typing import Any, Generic, TypeVar, get_type_hints

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, create_model

from wikimem.errors import WikimemError
from wikimem.index.freshness import scan_schedule
from wikimem.index.indexer import EMBEDDING
from wikimem.index.watcher import Backlog, watch
from wikimem.progress import log
from wikimem.reports import IndexReport
from wikimem.wiki import Wiki

MAX_BYTES = 40_000
"""The longest reply, in UTF-8: 10,000 to 20,000 tokens in any language. Clients take 25,000."""

MAX_TEXT = 20_000
"""The most bytes of any one text in a reply, such as a page."""

_READERS = 4
"""Calls that read run this many at a time. Those that write take turns."""

_FEW_PAGES = 500
"""Up to this size a scan costs next to nothing, and is surer than file events."""

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_INDEX_WAIT = 45.0
"""Seconds that a call waits for indexing. Most clients give up after 60."""

_MODEL_WAIT = 10.0
"""Seconds that a write waits for the memory model's download, before it goes on without."""

_PROGRESS_INTERVAL = 0.5
"""Seconds between reports of progress to a waiting client."""


Call = Context[Any, Any]
_T = TypeVar("_T")


@dataclasses.dataclass(frozen=True, slots=True)
class Done(Generic[_T]):
    """What a tool gave, and the level and text of each notice that it logged."""

    result: _T
    notices: Sequence[tuple[int, str]]


class _StoppedError(Exception):
    """Aborts indexing once the client has gone. The update is rolled back, and resumes later."""


class Host(logging.Handler):
    """Runs the tools on threads, and passes the notices of each on to its client.

    With `watches`, file events keep the index current. Otherwise questions scan for changes.
    """

    def __init__(self, folder: str, writable: Sequence[str] | None, *, watches: bool) -> None:
        super().__init__()
        self.wiki = Wiki(folder, progress=self._note_progress, writable=writable)
        self._engine, self._backlog = self.wiki._engine, Backlog() if watches else None
        self._engine.memory_model.patience, self._engine.is_current = _MODEL_WAIT, self._is_current
        self._scans, self._scan_lock = scan_schedule(lambda: self._pages), threading.Lock()
        self._readers, self._writer = ThreadPoolExecutor(_READERS), ThreadPoolExecutor(1)
        self._indexer, self._stop = ThreadPoolExecutor(1), threading.Event()
        self._indexing: Future[None] | None = None
        self._answerable: Future[None] = Future()
        """Done once questions need wait no longer for the index, though vectors may be missing."""
        self._activity, self._pages, self._own = "Starting", 0, threading.local()
        log.addHandler(self)

    def warm_up(self) -> None:
        """Start to index and to load the models, unless that has been done."""
        is_deleted = (
            self._indexing and self._indexing.done() and not self._engine.layout.home.is_dir()
        )
        if self._indexing is None or is_deleted:
            self._answerable = Future()
            self._indexing = self._indexer.submit(self._index, watch_next=not is_deleted)

    def is_scan_due(self) -> bool:
        """Tell whether the next question should make sure that no note has changed."""
        with self._scan_lock:
            return self._backlog is not None or next(self._scans)

    async def call(self, ctx: Call | None, tool: Callable[[Wiki], _T], *, writes: bool) -> Done[_T]:
        """Run a tool once the index is ready."""
        self.warm_up()
        began, pool = time.monotonic(), self._writer if writes else self._readers
        is_ready = await self._wait(ctx, self._answerable, began, _INDEX_WAIT)
        await self._wait(ctx, running := pool.submit(self._run, tool), began)
        try:
            return running.result()
        except WikimemError as error:
            if is_ready:
                raise
            raise WikimemError(
                f"The vault is being indexed ({self._activity}). Call again."
            ) from error

    def stop(self) -> None:
        """Cancel pending work, and close the vault."""
        self._stop.set()
        log.removeHandler(self)
        for pool in (self._readers, self._writer, self._indexer):
            pool.shutdown(cancel_futures=True)
        self.wiki.close()

    def emit(self, record: logging.LogRecord) -> None:
        """Keep what a tool logs for its reply."""
        getattr(self._own, "notices", []).append((record.levelno, record.getMessage()))

    def _run(self, tool: Callable[[Wiki], _T]) -> Done[_T]:
        notices = self._own.notices = list[tuple[int, str]]()
        try:
            result = tool(self.wiki)
        except WikimemError:
            self._catch_up()  # The index may never have been built, as on a disk that was full.
            raise
        if notices:
            self._catch_up()  # A question indexes only so many changes before it answers.
        return Done(result, notices)

    def _is_current(self) -> bool:
        return self._backlog is not None and self._backlog.wait() and self._pages > _FEW_PAGES

    def _catch_up(self) -> None:
        """Index again in the background, if the index is stale and no indexing is running."""
        if (
            self._indexing
            and self._indexing.done()
            and not self._is_current()
            and self._is_behind()
        ):
            self._indexing = self._indexer.submit(self._index)

    def _is_behind(self) -> bool:
        try:
            return self.wiki.status().stale > 0
        except WikimemError:
            return True

    def _index(self, *, watch_next: bool = False) -> None:
        try:
            self._note_size(self.wiki.index())
            self.wiki.status()  # This loads the ranker, as indexing did the encoder.
        except WikimemError as error:
            log.warning("%s", error)
        except _StoppedError:
            return
        finally:
            self._open()
        if watch_next and self._backlog is not None:
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        with suppress(WikimemError, _StoppedError):  # Questions then scan for changes themselves.
            watch(self._engine.indexer(), self._note_size, self._stop, self._backlog)

    def _note_size(self, report: IndexReport) -> None:
        self._pages, self._activity = report.pages, "Working"

    def _open(self) -> None:
        with suppress(InvalidStateError):
            self._answerable.set_result(None)

    async def _wait(
        self, ctx: Call | None, future: Future[Any], began: float, limit: float = 1e9
    ) -> bool:
        """Report progress until the future is done or time is up, and say whether it is done."""
        if future.done():
            return True
        waited = asyncio.wrap_future(future)
        waited.add_done_callback(lambda done: done.cancelled() or done.exception())
        tick = 0.0 if future is self._answerable else _PROGRESS_INTERVAL
        while time.monotonic() - began < limit:
            if (await asyncio.wait([waited], timeout=tick))[0]:
                return True
            with suppress(ValueError):  # A call through the JSON API has no session to report to.
                if ctx is not None:
                    # The protocol wants a figure that only grows, and each stage counts from 0.
                    await ctx.report_progress(time.monotonic() - began, None, self._activity)
            tick = _PROGRESS_INTERVAL
        return False

    def _note_progress(self, stage: str, done: int, total: int) -> None:
        if self._stop.is_set():
            raise _StoppedError
        if stage == EMBEDDING:
            self._open()
        self._activity = f"{stage}: {done:,} of {total:,}"


@dataclasses.dataclass(frozen=True, slots=True)
class ScopedHost:
    """The host, as the tools of one call see it."""

    host: Host
    scope: str | None
    compact: bool = False
    """Whether answers are compact, unless the call says otherwise."""

    async def call(
        self, ctx: Call, tool: Callable[[Wiki], Any], *, writes: bool = False
    ) -> CallToolResult:
        """Run a tool within the scope. It gives a dataclass or JSON fields."""
        try:
            done = await self.host.call(ctx, lambda w: tool(w.within(self.scope)), writes=writes)
        except WikimemError as error:
            raise ToolError(str(error)) from error
        fields = done.result if isinstance(done.result, Mapping) else asdict(done.result)
        return _reply(fields, [text for _, text in done.notices])

    async def write(self, ctx: Call, tool: Callable[[Wiki], Any]) -> CallToolResult:
        """Do as `call`, for a tool that may wait for another writer."""
        return await self.call(ctx, tool, writes=True)


def reply_schema(kind: Any) -> type[BaseModel]:
    """Build a reply's model from a dataclass, whose slots the SDK would take for default values."""
    hints = get_type_hints(kind)
    fields_by_name: dict[str, Any] = {
        field.name: (hints[field.name], ... if field.default is MISSING else field.default)
        for field in dataclasses.fields(kind)
    }
    return create_model(
        kind.__name__, __doc__=kind.__doc__, **fields_by_name, notices=(list[str], [])
    )


def _reply(fields: Mapping[str, Any], notices: Sequence[str]) -> CallToolResult:
    """Build a result with the fields as structured content and as text. `notices` reports cuts."""
    kept = dict(fields) | ({"notices": list(notices[:5])} if notices else {})
    if _size(text := _to_json(kept)) > MAX_BYTES:
        kept = _shortened(kept)
        lists = [name for name, value in kept.items() if isinstance(value, list)]
        sizes = {name: len(kept[name]) for name in lists}
        # Room is left for the notices that follow.
        while lists and _size(_to_json(kept)) > MAX_BYTES - 1000:
            name = max(lists, key=lambda name: len(_to_json(kept[name])))
            if not kept[name]:
                break
            kept[name] = kept[name][: len(kept[name]) * 3 // 4]
        cuts = (
            f"Only the first {len(kept[name]):,} of {size:,} {name} fit. Ask for less."
            for name, size in sizes.items()
            if len(kept[name]) < size
        )
        kept["notices"] = [*kept.get("notices", ()), *cuts] or ["Long texts were cut at …"]
        text = _to_json(kept)
    # A lone surrogate, as from a file's name, could not be sent.
    text = text.encode(errors="replace").decode()
    content = TextContent(type="text", text=text)
    return CallToolResult(content=[content], structured_content=json.loads(text))


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def first_bytes(text: str, most: int) -> str:
    """Give as much of a text as fits some bytes of UTF-8."""
    return text.encode(errors="replace")[:most].decode(errors="ignore")


def _shortened(value: Any, longest: int = MAX_TEXT) -> Any:
    """Cut overlong texts, and those inside lists to a tenth of that."""
    if isinstance(value, str):
        return value if _size(value) <= longest else f"{first_bytes(value, longest)}…"
    if isinstance(value, Mapping):
        return {name: _shortened(inner, longest) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(inner, MAX_TEXT // 10) for inner in value]
    return value
