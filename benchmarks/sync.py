"""Drives two clones through random writes, hand edits and merges, and checks what remains.

python -m benchmarks.sync --histories 1000
"""

import argparse
import tempfile
from pathlib import Path

from tests.clones import Clones


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options, failed = parser.parse_args(), 0
    for seed in range(options.first, options.first + options.histories):
        with tempfile.TemporaryDirectory() as folder:
            clones = Clones(Path(folder), seed)
            if faults := clones.run():
                failed += 1
                print(f"seed {seed}, merged by {clones.way}: {faults}", flush=True)
    print(f"{options.histories - failed} of {options.histories} histories pass.")


if __name__ == "__main__":
    main()
