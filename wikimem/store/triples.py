"""Stores the triples that an LLM extracted, as one line of JSON a passage.

The file lies outside the cache, because its contents cost money to make again.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout
from xxhash import xxh3_64_hexdigest

from wikimem.errors import WikimemError
from wikimem.graph.edges import Triple
from wikimem.graph.passage_parts import Parts
from wikimem.store.layout import Layout, refuse_symlinks, write_atomically
from wikimem.store.schema import PLAIN
from wikimem.store.snapshot import Snapshot

_EXTRACTABLE = """passages JOIN pages ON pages.id = page LEFT JOIN entries ON passage = passages.id
                  WHERE length(packed_plain) > 0 AND coalesce(archived, '') = '' """

VERSION = 1
"""The format's version. Every line carries it, so that two machines' files can be concatenated."""

_PASSAGE = re.compile(rb'"passage": ?"(\w+)"')


@dataclass(frozen=True, slots=True)
class Extracted:
    """What a model found in one passage, which may be nothing."""

    digest: int
    model: str
    is_memory: bool
    triples: tuple[Triple, ...]


@dataclass(frozen=True, slots=True)
class TripleFile:
    """A vault's file of triples, append-only except for a purge. A torn line is ignored."""

    layout: Layout

    def stamp(self) -> str:
        """Hash the file's content, to detect changes. Empty if there is no file."""
        return xxh3_64_hexdigest(content) if (content := self._content()) else ""

    def read(self, digests: Iterable[int] | None = None) -> dict[int, Extracted]:
        """Give the records of all passages, or faster those of a few, by digest."""
        content = self._content()
        lines = content.splitlines() if digests is None else _lines_of(content, digests)
        return {record.digest: record for record in filter(None, map(self._parse, lines))}

    def extracting(self) -> AbstractContextManager[None]:
        """Hold the lock of a whole run, since two at once would pay twice."""
        return self._locked(FileLock(self.layout.cache / "extraction.lock", blocking=False))

    def writing(self) -> AbstractContextManager[None]:
        """Hold the lock that `append` and `erase` need."""
        return self._locked(FileLock(self.layout.cache / "triples.lock"))

    def append(self, record: Extracted) -> None:
        """Put a record on the disk."""
        fields = {"version": VERSION, "passage": _hex(record.digest), "model": record.model}
        more = {"memory": record.is_memory, "triples": record.triples}
        line = json.dumps(fields | more, ensure_ascii=False).encode(errors="replace") + b"\n"
        with self.layout.triples.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + line)
            file.flush()
            os.fsync(file.fileno())

    def erase(self, live: Collection[int]) -> None:
        """Drop the records of memory passages whose digests are not `live`, and torn lines."""
        lines = self._content().splitlines(keepends=True)
        records = zip(lines, map(self._parse, lines), strict=True)
        kept = [line for line, r in records if r and (r.digest in live or not r.is_memory)]
        if kept != lines:
            write_atomically(self.layout.triples, b"".join(kept))

    @contextmanager
    def _locked(self, lock: FileLock) -> Iterator[None]:
        try:
            self.layout.make_cache()
            refuse_symlinks(self.layout.root, self.layout.triples)
            with lock:
                yield
        except Timeout:
            raise WikimemError("Another `index --extract` is running. Wait for its end.") from None
        except OSError as error:
            raise WikimemError(
                f"Cannot write {self.layout.triples}: {error.strerror}. "
                "Check the free space and the permissions there."
            ) from error

    def _content(self) -> bytes:
        file = self.layout.triples
        refuse_symlinks(self.layout.root, file)
        try:
            return file.read_bytes() if file.is_file() else b""
        except OSError as error:
            raise WikimemError(f"Cannot read {file}: {error.strerror}. Check its owner.") from error

    def _parse(self, line: bytes) -> Extracted | None:
        try:
            fields = json.loads(line)
            if fields["version"] > VERSION:
                raise WikimemError(
                    f"{self.layout.triples} is from a newer wikimem. Upgrade wikimem."
                )
            triples = tuple(filter(None, map(Triple.read, fields["triples"])))
            "".join(map("".join, triples)).encode()  # SQLite rejects lone surrogates.
            return Extracted(int(fields["passage"], 16), fields["model"], fields["memory"], triples)
        except (ValueError, TypeError, KeyError, RecursionError):
            return None


def _hex(digest: int) -> str:
    return f"{digest:016x}"


def _lines_of(content: bytes, digests: Iterable[int]) -> list[bytes]:
    wanted = {_hex(digest).encode() for digest in digests}
    named = ((line, _PASSAGE.search(line)) for line in content.splitlines())
    return [line for line, passage in named if passage and passage[1] in wanted]


def extractable(index: Snapshot) -> set[int]:
    """Give the digests of the passages that have text and are not archived."""
    return {digest for (digest,) in index.select(f"SELECT digest FROM {_EXTRACTABLE}")}


def live_digests(index: Snapshot) -> set[int]:
    """Give the digests of all passages."""
    return set(index.arrays.rows["digest"][index.alive].tolist())


def passage_parts(index: Snapshot, digest: int) -> tuple[Parts, bool] | None:
    """Give an extractable passage's text, and whether it is on a memory page."""
    query = f"SELECT title, heading, {PLAIN}, pages.kind FROM {_EXTRACTABLE} AND digest = ?"
    for title, heading, plain, kind in index.select(query, digest):
        return Parts.of(title, heading, plain), bool(kind)
    return None
