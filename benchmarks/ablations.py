"""What the ranker's graph layers are worth. `benchmarks.training` has the ablations of `train`.

python -m benchmarks.ablations DATA
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.datasets import MULTI_HOP, REAL
from benchmarks.recall import recall_row
from benchmarks.tables import print_table
from wikimem.store.checkpoint import SHIPPED

FOLDER = Path("build/ablations")


def without_graph_layers(data: Path) -> Path:
    path = FOLDER / "no graph layers.safetensors"
    if not path.exists():
        options = [data, "--layers", "0", "--output", path]
        subprocess.run([sys.executable, "-m", "pretraining.pretrain", *options], check=True)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data, sets = parser.parse_args().data, (*MULTI_HOP, *REAL)
    FOLDER.mkdir(parents=True, exist_ok=True)
    rows = [
        ["shipped", *recall_row(data, "wfm", SHIPPED, sets)],
        ["shipped, no graph layers", *recall_row(data, "wfm", without_graph_layers(data), sets)],
    ]
    print_table(["recall@5", *sets, "real vaults together"], rows)


if __name__ == "__main__":
    main()
