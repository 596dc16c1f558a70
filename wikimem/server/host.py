"""Keeps one vault loaded and indexed for the tools, and cuts their replies to fit a context."""

import asyncio
import dataclasses
import json
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import MISSING, asdict
from functools import partial
from typing import Any, get_type_hints

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, create_model

from wikimem.errors import WikimemError
from wikimem.index.freshness import scan_schedule
from wikimem.progress import log
from wikimem.wiki import Wiki

MAX_CHARACTERS = 40_000
"""The longest reply: about 10,000 tokens of English, which is where clients start to warn."""

MAX_TEXT = 20_000
"""The most characters of any one text in a reply, such as a page."""

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode

_INDEX_WAIT = 45.0
"""Seconds that a call waits for indexing. Most clients give up after 60."""

_MODEL_WAIT = 10.0
"""Seconds that a write waits for the memory model's download, before it goes on without."""

_PROGRESS_INTERVAL = 0.5
"""Seconds between reports of progress to a waiting client."""


class _StoppedError(Exception):
    """Aborts indexing once the client has gone. The update is rolled back, and resumes later."""


class Host(logging.Handler):
    """Runs the tools one at a time on one thread, and passes its notices on to the client."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.wiki = Wiki(folder, progress=self._note_progress)
        self.wiki._engine.memory_model.patience = _MODEL_WAIT
        self.refreshes = scan_schedule(lambda: self.wiki.status().pages)
        self._worker, self._indexer = ThreadPoolExecutor(1, "tool"), ThreadPoolExecutor(1, "index")
        self._indexing: Future[None] | None = None
        self._activity, self._stopped = "Starting", False
        self._notices: list[str] = []
        log.addHandler(self)

    def warm_up(self) -> None:
        """Start to index and to load the models, unless that has been done."""
        if self._indexing is None:
            self._indexing = self._indexer.submit(self._index)

    async def call(self, ctx: Context[Any, Any], tool: Callable[[Wiki], Any]) -> CallToolResult:
        """Run a tool, which gives a dataclass or JSON fields, once the index is ready."""
        self.warm_up()
        began = time.monotonic()
        is_ready = await self._wait(ctx, self._indexing, began, _INDEX_WAIT)
        await self._wait(ctx, running := self._worker.submit(partial(self._run, tool)), began)
        try:
            return running.result()
        except WikimemError as error:
            if is_ready:
                raise ToolError(str(error)) from error
            raise ToolError(
                f"The vault is being indexed ({self._activity}). Call again."
            ) from error

    def stop(self) -> None:
        """Cancel pending work, and close the vault."""
        self._stopped = True
        log.removeHandler(self)
        self._worker.shutdown(cancel_futures=True)
        self._indexer.shutdown(cancel_futures=True)
        self.wiki.close()

    def emit(self, record: logging.LogRecord) -> None:
        """Keep what a tool logs for its reply."""
        if threading.current_thread().name.startswith("tool"):
            self._notices.append(record.getMessage())

    def _run(self, tool: Callable[[Wiki], Any]) -> CallToolResult:
        self._notices, self._activity = [], "Working"
        try:
            result = tool(self.wiki)
        except WikimemError:
            self._catch_up()  # The index may never have been built, as on a disk that was full.
            raise
        if self._notices:
            self._catch_up()  # A question indexes only so many changes before it answers.
        return _reply(result if isinstance(result, Mapping) else asdict(result), self._notices)

    def _catch_up(self) -> None:
        """Index again in the background, if the index is stale and no indexing is running."""
        if self._indexing is not None and self._indexing.done() and self._is_behind():
            self._indexing = self._indexer.submit(self._index)

    def _is_behind(self) -> bool:
        try:
            return self.wiki.status().stale > 0
        except WikimemError:
            return True

    def _index(self) -> None:
        try:
            self.wiki.index()
            self.wiki.status()  # This loads the ranker, as indexing did the encoder.
        except WikimemError as error:
            log.warning("%s", error)
        except _StoppedError:
            pass

    async def _wait(
        self, ctx: Context[Any, Any], future: Future[Any] | None, began: float, limit: float = 1e9
    ) -> bool:
        """Report progress until the future is done or time is up, and say whether it is done."""
        if future is None or future.done():
            return True
        waited = asyncio.wrap_future(future)
        waited.add_done_callback(lambda done: done.cancelled() or done.exception())
        tick = 0.0 if future is self._indexing else _PROGRESS_INTERVAL
        while time.monotonic() - began < limit:
            if (await asyncio.wait([waited], timeout=tick))[0]:
                return True
            # The protocol wants a figure that only grows, and each stage counts from 0.
            await ctx.report_progress(time.monotonic() - began, None, self._activity)
            tick = _PROGRESS_INTERVAL
        return False

    def _note_progress(self, stage: str, done: int, total: int) -> None:
        if self._stopped:
            raise _StoppedError
        self._activity = f"{stage}: {done:,} of {total:,}"


@dataclasses.dataclass(frozen=True, slots=True)
class ScopedHost:
    """The host, as the tools of one call see it."""

    host: Host
    scope: str | None

    async def call(self, ctx: Context[Any, Any], tool: Callable[[Wiki], Any]) -> CallToolResult:
        """Run a tool within the scope."""
        return await self.host.call(ctx, lambda wiki: tool(wiki.within(self.scope)))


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
    if len(text := _to_json(kept)) > MAX_CHARACTERS:
        kept = _shortened(kept)
        lists = [name for name, value in kept.items() if isinstance(value, list)]
        sizes = {name: len(kept[name]) for name in lists}
        # Room is left for the notices that follow.
        while lists and len(_to_json(kept)) > MAX_CHARACTERS - 1000:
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


def _shortened(value: Any, longest: int = MAX_TEXT) -> Any:
    """Cut overlong texts, and those inside lists to a tenth of that."""
    if isinstance(value, str):
        return value if len(value) <= longest else f"{value[:longest]}…"
    if isinstance(value, Mapping):
        return {name: _shortened(inner, longest) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(inner, MAX_TEXT // 10) for inner in value]
    return value
