"""How much indexing a question waits for: a few seconds' worth, and more than a day's edits.

It is counted in work and not in time, so a busy machine gives the same answers as an idle one.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

FILES, BYTES = 500, 2_000_000
"""To read. As many files again may be removed."""

PASSAGES = 2000
"""To store or link, old ones that name a new page included."""

EMBEDDINGS = 300


class Budget:
    """What one question has left to spend."""

    def __init__(self) -> None:
        self._passages, self._embeddings = PASSAGES, EMBEDDINGS
        self._relinked: set[int] = set()

    def spend(self, passages: int, embeddings: int, relinked: Collection[int]) -> bool:
        """Pay for one page, if what is left covers all of it."""
        passages += sum(row not in self._relinked for row in relinked)
        if passages > self._passages or embeddings > self._embeddings:
            return False
        self._passages -= passages
        self._embeddings -= embeddings
        self._relinked.update(relinked)
        return True


def worth_reading(root: Path, paths: Iterable[str]) -> list[str]:
    """Pick the files to read, smallest first, so that no large one keeps the others waiting."""
    sizes = dict.fromkeys(sorted(paths), 0)
    for path in sizes:
        with suppress(OSError):  # Reading it will say what is wrong.
            sizes[path] = (root / path).stat().st_size
    smallest = sorted(sizes, key=sizes.__getitem__)[:FILES]
    totals = accumulate(sizes[path] for path in smallest)
    return [path for path, total in zip(smallest, totals, strict=True) if total <= BYTES]
