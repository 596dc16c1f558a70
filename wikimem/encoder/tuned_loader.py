"""Gets the memory model for those who can do without it, and cannot all wait for a download."""

import threading
import time
from concurrent.futures import Future
from typing import TYPE_CHECKING

from wikimem.errors import WikimemError
from wikimem.progress import Progress, log

if TYPE_CHECKING:
    from wikimem.encoder.tuned import TunedModel

_RETRY_SECONDS = 600
"""After a failure, or each line of a batch would wait for a network that is down."""
_WITHOUT = "Without it, only exact repeats are skipped, nothing is replaced, and no fact is drawn."


class ModelLoader:
    """Loads the model once, on a thread that a caller may stop waiting for."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._mutex = progress, threading.Lock()
        self._loading: Future[TunedModel] | None = None
        self._began, self._has_warned = 0.0, False
        self.patience: float | None = None
        """The most seconds that `get` waits. A server sets it."""

    def get(self) -> "TunedModel | None":
        """Give the model or, with a warning, None."""
        with self._mutex:
            failed = self._loading and self._loading.done() and self._loading.exception()
            if self._loading is None or (
                failed and time.monotonic() > self._began + _RETRY_SECONDS
            ):
                self._loading, self._began, self._has_warned = Future(), time.monotonic(), False
                threading.Thread(target=self._load, args=[self._loading], daemon=True).start()
        try:
            return self._loading.result(self.patience)
        except TimeoutError:
            log.warning("The memory model is still being fetched. %s", _WITHOUT)
        except WikimemError as error:
            if not self._has_warned:
                log.warning("%s %s", error, _WITHOUT)
            self._has_warned = True
        return None

    def _load(self, loading: "Future[TunedModel]") -> None:
        from wikimem.encoder.tuned import load_tuned

        try:
            loading.set_result(load_tuned(self._progress))
        except Exception as error:
            loading.set_exception(error)
