"""Progress bars on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wikimem.cli.console import is_fancy
from wikimem.report import Progress, silent

if TYPE_CHECKING:
    import rich.progress

_QUICK = 0.4
"""Seconds. Work that ends sooner shows no bar."""

_TRAINING_STAGES = {
    "align": "Aligning entities",
    "propagate": "Fitting the wiki encoder",
    "tune": "Tuning the ranker",
    "judge": "Judging the model",
}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Give a callback that draws a bar on stderr, if that is a terminal."""
    bar = _Bar()
    try:
        yield bar.update if is_fancy(sys.stderr) else silent
    finally:
        bar.stop()


class _Bar:
    """Shows the stage at hand, and goes away when that is done."""

    def __init__(self) -> None:
        self._stage, self._began = "", 0.0
        self._live: rich.progress.Progress | None = None

    def update(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage or done >= total:
            self.stop()
            self._stage, self._began = "" if done >= total else stage, time.monotonic()
        elif self._live is not None:
            self._live.update(self._live.task_ids[0], completed=done, total=total)
        elif time.monotonic() > self._began + _QUICK:
            self._start(done, total)

    def stop(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _start(self, done: int, total: int) -> None:
        from rich import console, progress

        self._live = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(30, complete_style="cyan"),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("left", "dim"),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        label = _TRAINING_STAGES.get(self._stage, self._stage)
        self._live.add_task(label, completed=done, total=total)
        self._live.start()
