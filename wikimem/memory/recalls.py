"""The days on which each entry answered a question.

The journal holds them. A digest in the cache holds all but its last lines, so that a question
need not read them all.
"""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.store.journal import Event, Sizes
from wikimem.store.layout import refuse_links, write_atomically

_VERSION = 1
_DAY_BITS = 22
"""Room for the ordinal of any date. The other 42 bits of a mark tell the entries apart."""
_DAY_MASK = (1 << _DAY_BITS) - 1
_LONGEST_TAIL = 20_000
"""Bytes of the journal beyond the digest: about a millisecond of reading."""


@dataclass(frozen=True, slots=True)
class Recalls:
    """One mark for each entry and day, in order."""

    marks: NDArray[np.uint64]

    @classmethod
    def read(cls, engine: Engine) -> "Recalls":
        """Read the digest and what the journal has gained since."""
        sizes = engine.journal.sizes("recalls")
        digested, marks = _load(engine, sizes)
        events = engine.journal.read("recalls", digested, sizes)
        if new := [mark for event in events for mark in _marks(event)]:
            marks = np.sort(np.append(marks, np.array(new, np.uint64)), kind="stable")
            marks = marks[np.append(True, marks[1:] != marks[:-1])]
        if sum(sizes.values()) - sum(digested.values()) > _LONGEST_TAIL:
            _save(engine, sizes, marks)
        return cls(marks)

    def days(self, ids: Iterable[str]) -> set[date]:
        """Give the days on which any of these entries was recalled."""
        found: set[int] = set()
        for first in map(_first_mark, ids if len(self.marks) else ()):
            start, end = self.marks.searchsorted(np.array([first, first | _DAY_MASK], np.uint64))
            found.update(self.marks[start:end].tolist())
        return {date.fromordinal(mark & _DAY_MASK) for mark in found}


def record_recalls(engine: Engine, ids: Sequence[str]) -> None:
    """Write down that these entries answered a question today."""
    event = {"day": date.today().isoformat(), "ids": ids}
    engine.journal.append("recalls", [event], durable=False)


def erase_recalls(engine: Engine, ids: Collection[str]) -> None:
    """Take entries out of the journal and its digest."""

    def without(event: Event) -> Event | None:
        kept = [name for name in _ids(event) if name not in ids]
        return {**event, "ids": kept} if kept else None

    engine.journal.rewrite("recalls", without)
    refuse_links(engine.root, engine.layout.cache)
    _digest(engine).unlink(missing_ok=True)


def _ids(event: Event) -> list[str]:
    ids = event.get("ids")
    return list(map(str, ids)) if isinstance(ids, list) else []


def _marks(event: Event) -> list[int]:
    try:
        day = date.fromisoformat(str(event.get("day"))).toordinal()
    except ValueError:
        return []
    return [_first_mark(name) | day for name in _ids(event)]


def _first_mark(entry_id: str) -> int:
    return xxh3_64_intdigest(entry_id.encode(errors="replace")) & ~_DAY_MASK


def _digest(engine: Engine) -> Path:
    return engine.layout.cache / "recalls"


def _load(engine: Engine, sizes: Sizes) -> tuple[Sizes, NDArray[np.uint64]]:
    """A digest that is damaged, or ahead of the journal, is as good as none."""
    if sizes:
        with suppress(OSError, ValueError, TypeError, AttributeError, WikimemError):
            refuse_links(engine.root, _digest(engine))
            head, _, body = _digest(engine).read_bytes().partition(b"\n")
            version, digested, checksum = json.loads(head)
            behind = all(size <= sizes.get(name, 0) for name, size in digested.items())
            if behind and (version, checksum) == (_VERSION, xxh3_64_intdigest(body)):
                return digested, np.frombuffer(body, "<u8")
    return {}, np.zeros(0, np.uint64)


def _save(engine: Engine, sizes: Sizes, marks: NDArray[np.uint64]) -> None:
    body = marks.astype("<u8").tobytes()
    head = json.dumps([_VERSION, sizes, xxh3_64_intdigest(body)]).encode()
    with suppress(OSError, WikimemError):  # A read-only vault reads a longer tail.
        refuse_links(engine.root, _digest(engine))
        write_atomically(_digest(engine), head + b"\n" + body)
