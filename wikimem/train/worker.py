"""The program of one local rank: `python -m wikimem.train.worker FOLDER RANK`."""

import logging
import os
import pickle
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.train.launch import Report, read_job


class _Reporter(logging.Handler):
    """Sends reports and log records down stdout. Whatever else is printed goes to stderr."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank
        self.pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)

    def send(self, kind: Any, content: object) -> None:
        self.pipe.write(pickle.dumps(Report(self.rank, kind, content)))
        self.pipe.flush()

    def emit(self, record: logging.LogRecord) -> None:
        if self.rank == 0:
            self.send("log", (record.levelno, record.getMessage()))

    def progress(self, stage: str, done: int, total: int) -> None:
        self.send("progress", (stage, done, total))


def main(folder: Path, rank: int) -> None:
    """Run one rank of the job in the folder, then wait to be stopped."""
    reporter = _Reporter(rank)
    log.addHandler(reporter)
    log.setLevel(logging.INFO)
    if os.name == "nt":  # There a thread that waits on stdin keeps libraries from loading.
        import_module("wikimem.train.pipeline")
    watch = threading.Thread(target=_die_with_parent, args=(folder,), daemon=True)
    watch.start()
    with suppress(BrokenPipeError):  # The parent has gone, and the watch will end this process.
        _run(folder, reporter)
    watch.join()


def _die_with_parent(folder: Path) -> None:
    """Exit when stdin closes, as it does however the parent ends, and delete the job's folder."""
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _run(folder: Path, reporter: _Reporter) -> None:
    # Imported once the parent is being watched, as torch takes seconds to load.
    import torch

    from wikimem.train.distributed import PeerLostError, joined

    rank = reporter.rank
    try:
        job = read_job(folder)
        gpu = rank if job.on_gpus else None
        with joined(rank, job.size, gpu, reporter.progress, folder / "meeting") as world:
            result = job.function(world, *job.arguments)
        reporter.send("done", result if rank == 0 else None)
    except PeerLostError as error:
        reporter.send("lost", str(error))
    except WikimemError as error:
        reporter.send("refused", str(error))
    except (MemoryError, torch.OutOfMemoryError):
        reporter.send(
            "refused", f"Training process {rank} ran out of memory. Free some, or add GPUs."
        )
    except Exception:
        reporter.send("crashed", traceback.format_exc())


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
