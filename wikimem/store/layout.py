"""The paths of wikimem's files inside a vault, and how to write to them safely."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.vault import settings
from wikimem.vault.file_names import is_link

LOCKS_OPEN_FILES = os.name == "nt"
"""Whether a file that is open or mapped can be neither replaced nor deleted."""

TEMP_SUFFIX = ".wikimem.tmp"
"""The suffix of a temporary file that is being written, or whose writer was killed."""


@dataclass(frozen=True, slots=True)
class Layout:
    """The files of one vault. All that is under `cache` can be rebuilt from the notes."""

    root: Path
    scope: str = ""
    """The key of the scope whose journal, ledger and adapters are meant, if any."""

    def scoped(self, path: Path) -> Path:
        """Give the scope's own file or folder in place of the vault's."""
        return path.with_stem(f"{path.stem}-{self.scope}") if self.scope else path

    @property
    def home(self) -> Path:
        """The folder that marks a vault."""
        return self.root / settings.HOME

    @property
    def settings(self) -> Path:
        """The vault's settings."""
        return self.root / settings.FILE

    @property
    def checkpoint(self) -> Path:
        """The model that `train` fitted to this vault."""
        return self.home / "model.safetensors"

    @property
    def triples(self) -> Path:
        """The triples that `index --extract` got from an LLM."""
        return self.home / "triples.jsonl"

    @property
    def journal(self) -> Path:
        """The folder of what was asked, and what was learned from it."""
        return self.home / "journal" / self.scope

    @property
    def unfinished(self) -> Path:
        """The record of a change to several memory pages, kept until all of them are written."""
        return self.home / "unfinished.json"

    @property
    def history(self) -> Path:
        """The folder of changes to whole pages, from which they can be undone."""
        return self.home / "history"

    @property
    def unfinished_pages(self) -> Path:
        """The record of such a change, while it is being written."""
        return self.history / self.scope / "unfinished.json"

    @property
    def cache(self) -> Path:
        """The folder of everything that can be rebuilt."""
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
    def learned(self) -> Path:
        """A digest of the journal's feedback, from which a question reads only what it needs."""
        return self.scoped(self.cache / "learned.sqlite")

    @property
    def generated(self) -> Path:
        """The questions that `train --generate` got from an LLM."""
        return self.cache / "generated.jsonl"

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

    @property
    def memory_lock(self) -> Path:
        """Held by the one process that writes memory."""
        return self.cache / "memory.lock"

    @property
    def pages_lock(self) -> Path:
        """Held by the one process that writes whole pages."""
        return self.cache / "pages.lock"

    def indexes(self) -> list[Path]:
        """List the folders of indexes: the current one, and any that is unfinished or replaced."""
        return list(self.cache.glob("index-*"))

    def make_cache(self) -> None:
        """Create the cache folder, hidden from git, and make it safe to write to.

        A vault may be a stranger's, whose symbolic links would aim our writes at any file.
        """
        if not self.root.is_dir():
            raise WikimemError(
                f"The vault {self.root} has been moved or deleted, so nothing was written. "
                "Start again with its new path."
            )
        refuse_symlinks(self.root, self.cache)
        self.cache.mkdir(parents=True, exist_ok=True)
        for parent, folders, files in os.walk(self.cache):
            for name in (*folders, *files):
                if is_link(path := Path(parent, name)):
                    path.unlink(missing_ok=True)
        if not (ignore := self.cache / ".gitignore").exists():
            write_atomically(ignore, b"*\n")


def refuse_symlinks(root: Path, path: Path) -> None:
    """Fail if the way from a vault's root to a path leads through a symbolic link."""
    for depth in range(len(root.parts), len(path.parts)):
        if is_link(part := Path(*path.parts[: depth + 1])):
            raise WikimemError(
                f"{part} is a symbolic link, and wikimem writes through none. Remove it."
            )


def sync_folder(folder: Path) -> None:
    """Flush a folder's entries to the disk, on systems that can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_union_file(path: Path, lines: Iterable[str]) -> None:
    """Write a ledger, and have git merge two of them by keeping the lines of both."""
    if not (attributes := path.with_name(".gitattributes")).exists():
        write_atomically(attributes, b"ledger*.txt merge=union\n")
    write_atomically(path, "".join(f"{line}\n" for line in lines).encode())


def write_atomically(path: Path, data: bytes, like: Path | None = None) -> None:
    """Replace a file so that a reader, or a crash, finds all of the old or all of the new.

    It keeps its permissions and, where the system allows it, its owner, or takes those of `like`.
    """
    draft = path.with_name(f".{os.urandom(4).hex()}{TEMP_SUFFIX}")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                if stat.S_ISREG((old := (like or path).lstat()).st_mode):
                    draft.chmod(old.st_mode & 0o777)
                    if hasattr(os, "chown"):
                        os.chown(draft, old.st_uid, old.st_gid)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
