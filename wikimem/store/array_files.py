"""The index's append-only array files. A reader maps as much of each as its header counts."""

import mmap
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from xxhash import xxh3_64

from wikimem.encoder.encoding import Sketch, packed_width, sign_bits
from wikimem.store.schema import DAMAGED, Header, NoIndexError

ROW = np.dtype(
    [
        ("digest", "<i8"),  # of the embedded text
        ("first_word", "<i8"),
        ("page", "<u4"),
        ("tie", "<u4"),  # breaks ties by path and place, so that ids never decide a rank
        ("words", "<u4"),
        ("length", "<u2"),  # in terms
        ("title_length", "<u2"),
        ("text_length", "<u2"),  # of those, the ones that its own text holds
        ("stop_words", "<u2"),
        ("links", "<u2"),
        ("folder", "<u2"),  # a hash
    ]
)

_CHECKSUM_ROWS = 32
"""Rows of each vector file that the checksum covers. Reading all would make opening slow."""


@dataclass(frozen=True, slots=True)
class Arrays:
    """The arrays of an index. Each field is memory-mapped from the file of the same name."""

    rows: NDArray[np.void]
    """[passages] of ROW"""
    vectors: NDArray[np.int8]
    """[passages, width]"""
    signs: NDArray[np.uint8]
    """[passages, width / 8]"""
    word_bits: NDArray[np.uint8]
    """[words, width / 8]"""
    word_parts: NDArray[np.uint8]
    """[words]"""

    @classmethod
    def map(cls, folder: Path, header: Header) -> "Arrays":
        """Map the files as they were when the header was written."""
        packed = packed_width(header.width)
        return cls(
            _map(folder / "rows", ROW, (header.passages,)),
            _map(folder / "vectors", np.int8, (header.passages, header.width)),
            _map(folder / "signs", np.uint8, (header.passages, packed)),
            _map(folder / "word_bits", np.uint8, (header.words, packed)),
            _map(folder / "word_parts", np.uint8, (header.words,)),
        )

    def checksum(self) -> int:
        """Hash all of the rows, which hold offsets, and a sample of the vectors."""
        digest = xxh3_64(self.rows.view(np.uint8).data)
        for array in (self.vectors, self.signs, self.word_bits, self.word_parts):
            digest.update(array[:: len(array) // _CHECKSUM_ROWS + 1].tobytes())
        return digest.intdigest()

    def crcs(self) -> list[int]:
        """Compute the CRC of each whole file. Unlike a hash, a CRC can be extended on appending."""
        return [zlib.crc32(getattr(self, name).view(np.uint8)) for name in ARRAY_FILES]

    def sketch(self, passage: int) -> Sketch:
        """Copy out the vectors of one passage."""
        first = int(self.rows["first_word"][passage])
        words = slice(first, first + int(self.rows["words"][passage]))
        return Sketch(
            self.vectors[passage].copy(),
            self.word_bits[words].copy(),
            self.word_parts[words].copy(),
        )


ARRAY_FILES = tuple(field.name for field in fields(Arrays))


class ArrayWriter:
    """Appends to the files. What it writes is invisible until a header that covers it commits."""

    def __init__(self, folder: Path, header: Header) -> None:
        self.passages, self.words = header.passages, header.words
        self._paths = [folder / name for name in ARRAY_FILES]
        committed = Arrays.map(folder, header)
        self.crcs = list(header.crcs) or committed.crcs()
        self._ends: list[int] = [getattr(committed, name).nbytes for name in ARRAY_FILES]
        for path, end in zip(self._paths, self._ends, strict=True):
            # A killed update may have left a tail. Windows cannot truncate a mapped file,
            # so there the tail is overwritten instead.
            with path.open("ab") as file, suppress(OSError):
                if file.tell() > end:
                    file.truncate(end)

    def append(self, rows: NDArray[np.void], sketches: Sequence[Sketch]) -> None:
        """Add passages, filling in where their words lie."""
        rows["words"] = counts = np.array([len(sketch.parts) for sketch in sketches])
        rows["first_word"] = self.words + np.cumsum(counts) - counts
        vectors = np.stack([sketch.vector for sketch in sketches])
        bits = np.concatenate([sketch.bits for sketch in sketches])
        parts = np.concatenate([sketch.parts for sketch in sketches])
        columns = (rows, vectors, sign_bits(vectors), bits, parts)
        for place, data in enumerate(column.tobytes() for column in columns):
            with self._paths[place].open("r+b") as file:
                file.seek(self._ends[place])
                file.write(data)
            self._ends[place] += len(data)
            self.crcs[place] = zlib.crc32(data, self.crcs[place])
        self.passages += len(rows)
        self.words += len(parts)

    def sync(self) -> None:
        """Put all that was appended on the disk."""
        for path in self._paths:
            with path.open("ab") as file:
                os.fsync(file.fileno())


def _map(path: Path, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
    size = prod(shape) * np.dtype(dtype).itemsize
    if not size:
        return np.zeros(shape, dtype)
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
    except (FileNotFoundError, ValueError) as error:
        raise NoIndexError(DAMAGED) from error
    return np.frombuffer(mapped, dtype).reshape(shape)
