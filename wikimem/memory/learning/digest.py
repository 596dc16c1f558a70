"""Opens the digest of the journal's feedback, and says whether it is up to date."""

import json
import sqlite3
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from xxhash import xxh32_intdigest

from wikimem.engine import Engine
from wikimem.store.learned import VERSION, Digest
from wikimem.store.schema import connect
from wikimem.store.snapshot import Snapshot

_ENDING = 256
"""Bytes at the end of a file, by which a longer one is known to be the same with more lines."""

_HELD: WeakKeyDictionary[Engine, Digest] = WeakKeyDictionary()
"""Digests that were brought up to date in memory. On a read-only vault there is no other."""


class State(NamedTuple):
    """What a digest was made from."""

    version: int
    sizes: dict[str, int]
    """Of the journal's files."""
    endings: dict[str, int]
    folder: str
    """Of the index."""
    rows: int
    live_rows: int


def current_digest(engine: Engine, index: Snapshot, *, save: bool = True) -> Digest:
    """Give the digest of the journal as it is, inside `Engine.read`. It waits for nobody."""
    sizes = dict(engine.journal.sizes("feedback"))
    endings = {name: ending(engine.layout.journal / name, size) for name, size in sizes.items()}
    now = State(VERSION, sizes, endings, index.folder.name, len(index.alive), index.passage_count)

    def renewed(old: tuple[Digest, State] | None) -> Digest:
        from wikimem.memory.learning.renewal import renew

        _HELD.pop(engine, None)
        digest = renew(engine, index, old, now, save)
        if save:
            _HELD[engine] = digest
        return digest

    held = _HELD.get(engine)
    if held is not None and _state(held) == now:
        return held
    with suppress(sqlite3.Error, ValueError, TypeError):
        if held is None and not (file := engine.layout.learned).is_symlink():
            held = Digest(connect(file, "immutable=1"), cache(lambda: renewed(None)))
        if held is not None:
            return held if (state := _state(held)) == now else renewed((held, state))
    return renewed(None)


def ending(file: Path, size: int) -> int:
    """Hash the end of a file as it was at some size. Give -1 if a line was unfinished there."""
    with suppress(OSError), file.open("rb") as opened:
        last = opened.read(size - opened.seek(max(size - _ENDING, 0)))
        return xxh32_intdigest(last) if last.endswith(b"\n") or not size else -1
    return -1


def _state(digest: Digest) -> State:
    [(state,)] = digest.db.execute("SELECT state FROM meta")
    return State(*json.loads(state))
