"""The journal: append-only JSON lines that record questions, recalls and feedback.

Each stream has a file for each machine, so that synced folders merge without a conflict. Only a
purge rewrites a file. A line holds its format's version `v` and its time `at`, in UTC.
"""

import json
import mmap
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from heapq import merge
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

from xxhash import xxh32_hexdigest

from wikimem.progress import log
from wikimem.store.layout import Layout, refuse_symlinks, write_atomically

VERSION = 1

Stream = Literal["asks", "recalls", "feedback", "verdicts"]
Event = Mapping[str, Any]
"""A line. The module that writes a stream turns these into its own types."""

Sizes = Mapping[str, int]
"""The length of each file of a stream, by its name."""


class Journal:
    """One vault's journal. A line that cannot be read loses that line only."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._warned = layout, False

    def append(self, stream: Stream, events: Iterable[Event], *, durable: bool) -> None:
        """Add events in one write. With `durable`, they are on the disk when this returns."""
        head = {"v": VERSION, "at": datetime.now(UTC).isoformat(timespec="microseconds")}
        data = b"".join(_line({**head, **event}) for event in events)
        folder = self._layout.journal
        path = folder / f"{stream}-{xxh32_hexdigest(os.fsencode(platform.node()))}.jsonl"
        refuse_symlinks(self._layout.root, path)
        if not folder.is_dir():
            for each in (Layout(self._layout.root).journal, folder):
                each.mkdir(exist_ok=True)
                write_atomically(each / ".gitignore", b"*\n")
        with path.open("ab+") as file:
            if size := file.tell():
                file.seek(size - 1)
                data = b"\n" * (file.read(1) != b"\n") + data  # The last writer was killed.
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())

    def sizes(self, stream: Stream) -> Sizes:
        """Give the size of each file of a stream. The result changes whenever the stream does."""
        return {path.name: path.stat().st_size for path in self._files(stream)}

    def read(self, stream: Stream, after: Sizes, upto: Sizes) -> Iterator[Event]:
        """Yield the events written between two results of `sizes`, the oldest first."""

        def read_file(name: str) -> Iterator[Event]:
            with (self._layout.journal / name).open("rb") as file:
                start = file.seek(after.get(name, 0))
                return self._events(file.read(max(upto[name] - start, 0)).split(b"\n"))

        return merge(*map(read_file, sorted(upto)), key=itemgetter("at"))

    def latest(self, stream: Stream, holding: str = "") -> Iterator[Event]:
        """Yield events, the newest first. Only lines with the text `holding` are read."""
        lines = (_backwards(path, holding.encode()) for path in self._files(stream))
        return merge(*map(self._events, lines), key=itemgetter("at"), reverse=True)

    def rewrite(self, stream: Stream, revise: Callable[[Event], Event | None]) -> int:
        """Change or drop events in every machine's file, and count them. Torn lines go too."""
        count = 0
        for path in self._files(stream):
            old, new = path.read_bytes(), b""
            for line in old.splitlines():
                if (event := _parsed(line)) is not None:
                    revised = revise(event) if event["v"] == VERSION else event
                    count += revised != event
                    new += b"" if revised is None else _line(revised)
            if new != old:
                write_atomically(path, new)
        return count

    def with_scopes(self) -> list["Journal"]:
        """List this journal and, if it is the vault's own, that of each scope."""
        folders = (each for each in self._layout.journal.glob("*") if each.is_dir())
        return [self, *(Journal(Layout(self._layout.root, each.name)) for each in folders)]

    def _files(self, stream: Stream) -> list[Path]:
        folder = self._layout.journal
        try:
            names = [] if folder.is_symlink() else sorted(os.listdir(folder))  # noqa: PTH208
        except OSError:
            return []
        ours = (folder / n for n in names if n.startswith(f"{stream}-") and n.endswith(".jsonl"))
        return [path for path in ours if path.is_file() and not path.is_symlink()]

    def _events(self, lines: Iterable[bytes]) -> Iterator[Event]:
        for event in filter(None, map(_parsed, lines)):
            if event["v"] == VERSION:
                yield event
            elif not self._warned:
                self._warned = True
                log.warning("Part of the journal has a newer format, and is not used. Upgrade.")


def question_id(question: str) -> str:
    """Hash a question to its id. Feedback on an id applies to the last time that it was asked."""
    return xxh32_hexdigest(question.encode(errors="replace"))


def _line(event: Event) -> bytes:
    text = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
    return f"{text}\n".encode(errors="replace")


def _parsed(line: bytes) -> Event | None:
    with suppress(ValueError, RecursionError):
        event = json.loads(line)
        if isinstance(event, dict) and "v" in event and isinstance(event.get("at"), str):
            return event
    return None


def _backwards(path: Path, holding: bytes) -> Iterator[bytes]:
    """Yield the lines of a file that contain `holding`, the last first."""
    with path.open("rb") as file:
        if not (end := os.fstat(file.fileno()).st_size):
            return
        with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as data:
            while (at := data.rfind(holding or b"{", 0, end)) >= 0:
                end, stop = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at)
                yield data[end : stop if stop >= 0 else None]
