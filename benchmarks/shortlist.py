"""What the sign-bit shortlist of large vaults costs in recall, on real vectors.

    python -m benchmarks.shortlist DATA

These vaults are small enough for exact search, so the shortlist is forced on and cut to 200: of
15,000 passages, that is the share which the real one takes of 300,000.
"""

import sys
from pathlib import Path

from benchmarks.datasets import MULTI_HOP, REAL
from benchmarks.recall import recall_row
from benchmarks.tables import print_table
from wikimem.retrieve import dense
from wikimem.store.checkpoint import SHIPPED


def main(data: str) -> None:
    sets, rows = (*MULTI_HOP, *REAL), []
    for name, exact_up_to in (("exact", sys.maxsize), ("shortlist", 0)):
        dense.EXACT_UP_TO, dense.SHORTLIST = exact_up_to, 200
        rows.append([name, *recall_row(Path(data), "wfm", SHIPPED, sets)])
    print_table(["recall@5", *sets, "real vaults together"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
