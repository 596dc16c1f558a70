"""Keeps one vault warm for the tools, and its index in step, without ever blocking the protocol."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult

from wikimem.errors import WikimemError
from wikimem.index.freshness import looks
from wikimem.report import log
from wikimem.server.replies import reply
from wikimem.wiki import Wiki

PATIENCE = 45.0
"""Seconds that a call waits for indexing. Most clients give up after 60."""

_TICK = 0.5


class _StoppedError(Exception):
    """The client has gone. An update that is cut short is undone whole, and resumes later."""


class Host(logging.Handler):
    """Runs the tools one at a time on one thread, and passes its notices on to the client."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self.wiki = Wiki(folder, progress=self._note_progress)
        self.looks = looks(lambda: self.wiki.status().pages)
        self._worker, self._indexer = ThreadPoolExecutor(1, "tool"), ThreadPoolExecutor(1, "index")
        self._indexing: Future[None] | None = None
        self._doing, self._stopped = "Starting", False
        self._notices: list[str] = []
        log.addHandler(self)

    def warm_up(self) -> None:
        """Start to index and to load the models, unless that has been done."""
        if self._indexing is None:
            self._indexing = self._indexer.submit(self._index)

    async def call(self, ctx: Context[Any, Any], work: Callable[[Wiki], Any]) -> CallToolResult:
        """Run a tool, which gives a dataclass or JSON fields, once the index is ready."""
        self.warm_up()
        began = time.monotonic()
        is_ready = await self._wait(ctx, self._indexing, began, PATIENCE)
        await self._wait(ctx, running := self._worker.submit(partial(self._run, work)), began)
        try:
            return running.result()
        except WikimemError as error:
            if is_ready:
                raise ToolError(str(error)) from error
            raise ToolError(f"The vault is being indexed ({self._doing}). Call again.") from error

    def stop(self) -> None:
        """End all work."""
        self._stopped = True
        log.removeHandler(self)
        self._worker.shutdown(cancel_futures=True)
        self._indexer.shutdown(cancel_futures=True)
        self.wiki.close()

    def emit(self, record: logging.LogRecord) -> None:
        """Keep what a tool logs for its reply."""
        if threading.current_thread().name.startswith("tool"):
            self._notices.append(record.getMessage())

    def _run(self, work: Callable[[Wiki], Any]) -> CallToolResult:
        self._notices, self._doing = [], "Working"
        try:
            result = work(self.wiki)
        except WikimemError:
            self._catch_up()  # The index may never have been built, as on a disk that was full.
            raise
        if self._notices:
            self._catch_up()  # More may have changed than a question waits for.
        return reply(result if isinstance(result, Mapping) else asdict(result), self._notices)

    def _catch_up(self) -> None:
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
        self, ctx: Context[Any, Any], work: Future[Any] | None, began: float, limit: float = 1e9
    ) -> bool:
        """Report progress until some work is done, and say whether it is."""
        if work is None or work.done():
            return True
        waited = asyncio.wrap_future(work)
        waited.add_done_callback(lambda done: done.cancelled() or done.exception())
        tick = 0.0 if work is self._indexing else _TICK
        while time.monotonic() - began < limit:
            if (await asyncio.wait([waited], timeout=tick))[0]:
                return True
            # The protocol wants a figure that only grows, and each stage counts from 0.
            await ctx.report_progress(time.monotonic() - began, None, self._doing)
            tick = _TICK
        return False

    def _note_progress(self, stage: str, done: int, total: int) -> None:
        if self._stopped:
            raise _StoppedError
        self._doing = f"{stage}: {done:,} of {total:,}"
