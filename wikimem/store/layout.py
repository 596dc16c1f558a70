"""Where wikimem keeps things inside a vault."""

import os
from dataclasses import dataclass
from pathlib import Path

FOLDER = ".wikimem"


@dataclass(frozen=True, slots=True)
class Layout:
    """The files of one vault. All that is under `cache` can be rebuilt from the notes."""

    root: Path

    @property
    def home(self) -> Path:
        """The folder that marks a vault."""
        return self.root / FOLDER

    @property
    def settings(self) -> Path:
        """The vault's settings."""
        return self.home / "config.toml"

    @property
    def checkpoint(self) -> Path:
        """The model that `train` fitted to this vault."""
        return self.home / "model.safetensors"

    @property
    def cache(self) -> Path:
        """The disposable part."""
        return self.home / "cache"

    @property
    def current(self) -> Path:
        """Holds the name of the folder, under `cache`, that has the index in use."""
        return self.cache / "current"

    @property
    def pending(self) -> Path:
        """Vectors embedded since the last finished update, so that a killed one resumes."""
        return self.cache / "pending.sqlite"

    @property
    def training(self) -> Path:
        """The state of an unfinished `train`."""
        return self.cache / "training"

    @property
    def training_lock(self) -> Path:
        """Held by the one `train` that runs."""
        return self.cache / "training.lock"

    @property
    def lock(self) -> Path:
        """Held by the one process that writes the index."""
        return self.cache / "write.lock"

    def make_cache(self) -> None:
        """Create the cache folder, hidden from git."""
        self.cache.mkdir(parents=True, exist_ok=True)
        if not (ignore := self.cache / ".gitignore").exists():
            write_atomically(ignore, b"*\n")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file so that a reader, or a crash, finds all of the old or all of the new."""
    draft = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
