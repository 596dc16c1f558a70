"""The entry point of `internalize`: checks the arguments, takes the lock, then loads torch."""

import os
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout

from wikimem.engine import Engine
from wikimem.errors import WikimemError, missing_extra
from wikimem.internalize.stable_facts import StableFact, split_by_stability
from wikimem.memory import adapters
from wikimem.memory.store import MemoryStore
from wikimem.reports import InternalizeReport, SkippedFact
from wikimem.store.layout import TEMP_SUFFIX, Layout, refuse_symlinks, write_atomically


def internalize(engine: Engine, model: str, *, epochs: int | None = None) -> InternalizeReport:
    """Train the stable facts into an adapter of a model, for at most `epochs`."""
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise WikimemError(missing_extra("internalize", "internalize"))
    if not model.strip() or (epochs is not None and epochs < 1):
        raise WikimemError("Give a model's name or folder, and 1 or more epochs.")
    # Path's methods raise on an unknown ~user and on a long name.
    if os.path.isdir(local := os.path.expanduser(model)):  # noqa: PTH111, PTH112
        model = os.path.realpath(local)
    facts, skipped = _select_facts(engine)
    folder = adapters.folder_of(engine.layout, model)
    try:
        engine.layout.make_cache()
        with FileLock(engine.layout.cache / "internalize.lock", blocking=False):
            _prepare_folder(engine.layout, folder)
            earlier = adapters.read_manifest(engine.layout, folder)
            from wikimem.internalize.finetune import FinetuneRun

            return FinetuneRun(engine, model, folder, facts, earlier).run(epochs, skipped)
    except Timeout:
        raise WikimemError(
            "Another `wikimem internalize` is running on this vault. Wait for it to end."
        ) from None
    except OSError as error:
        raise WikimemError(
            f"Cannot write the adapter in {folder}: {error.strerror or error}. "
            "Check the free space and the permissions there, then try again."
        ) from error


def _select_facts(engine: Engine) -> tuple[list[StableFact], tuple[SkippedFact, ...]]:
    found = list(split_by_stability(MemoryStore(engine)))
    stable = [fact for fact in found if isinstance(fact, StableFact)]
    skipped = tuple(fact for fact in found if isinstance(fact, SkippedFact))
    if not found:
        raise WikimemError("There is no fact to train on. Store some with `wikimem remember`.")
    if not stable:
        raise WikimemError(
            f"No fact is stable yet, of {len(found):,}; `wikimem memories` lists them.\n"
            f"{skipped[0].id}: {skipped[0].reason}"
        )
    return stable, skipped


def _prepare_folder(layout: Layout, folder: Path) -> None:
    """Fail before training if the adapter cannot be written, and delete a killed run's drafts."""
    refuse_symlinks(layout.root, folder)
    adapters.adapters_folder(layout).mkdir(exist_ok=True)
    # Weights can give their facts away, and a purge cannot reach git's history.
    write_atomically(adapters.adapters_folder(layout) / ".gitignore", b"*\n")
    for draft in folder.glob(f"*{TEMP_SUFFIX}"):
        draft.unlink()
