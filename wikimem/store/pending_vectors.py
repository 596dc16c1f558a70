"""Saves the vectors of an unfinished update, so that the next one need not embed them again."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from wikimem.encoder.encoding import Sketch, packed_width
from wikimem.store.schema import AMONG, VERSION, connect, is_damage, is_intact

_TABLE = """CREATE TABLE IF NOT EXISTS sketches (
    maker TEXT, digest INT, vector BLOB, bits BLOB, parts BLOB, UNIQUE (maker, digest))"""


class PendingVectors:
    """A database of new vectors. It lies outside the update's transaction, which a kill undoes."""

    def __init__(self, path: Path, identity: str) -> None:
        self._path, self._maker = path, f"{VERSION} {identity}"
        self.resumed = path.exists()
        """Whether an earlier run left the file."""
        if self.resumed and not self._is_intact():
            self.clear()

    def get(self, digests: Sequence[int]) -> dict[int, Sketch]:
        """Find what an earlier run embedded."""
        if not self.resumed:
            return {}
        query = f"""SELECT digest, vector, bits, parts FROM sketches
                   WHERE maker = ? AND digest {AMONG}"""
        with closing(connect(self._path, "mode=rw")) as db:
            rows = db.execute(query, (self._maker, json.dumps(digests))).fetchall()
        return {digest: _sketch(*blobs) for digest, *blobs in rows}

    def put(self, sketches: Mapping[int, Sketch]) -> None:
        """Keep freshly embedded texts."""
        rows = (
            (self._maker, digest, s.vector.tobytes(), s.bits.tobytes(), s.parts.tobytes())
            for digest, s in sketches.items()
        )
        with closing(connect(self._path, "mode=rwc")) as db:
            db.executescript(f"BEGIN; {_TABLE}")
            db.executemany("INSERT OR IGNORE INTO sketches VALUES (?, ?, ?, ?, ?)", rows)
            db.commit()

    def clear(self) -> None:
        """Forget everything, once the index holds it."""
        self.resumed = False
        self._path.unlink(missing_ok=True)
        self._path.with_name(f"{self._path.name}-journal").unlink(missing_ok=True)

    def _is_intact(self) -> bool:
        try:
            with closing(connect(self._path, "mode=rw")) as db:
                db.execute("SELECT maker, digest, vector, bits, parts FROM sketches LIMIT 0")
                return is_intact(db)
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            return False


def _sketch(vector: bytes, bits: bytes, parts: bytes) -> Sketch:
    return Sketch(
        np.frombuffer(vector, np.int8),
        np.frombuffer(bits, np.uint8).reshape(len(parts), packed_width(len(vector))),
        np.frombuffer(parts, np.uint8),
    )
