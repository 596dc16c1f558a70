"""What `wikimem train` adds on the real vaults, and what each part of it is worth.

    python -m benchmarks.ablations DATA

Training sees a vault's pages and none of its questions. Each trained model is scored whether or
not `train` would have kept it. Checkpoints are left in build/ablations, so a stopped run goes on.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import MULTI_HOP, REAL
from benchmarks.recall import recall_row, recalls
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem.encoder.catalog import load_encoder
from wikimem.progress import silent
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import build_dataset
from wikimem.train.distributed import World
from wikimem.train.job import WikiSettings
from wikimem.train.pipeline import run_pipeline

FOLDER = Path("build/ablations")

VARIANTS = {
    "trained": WikiSettings(),
    "trained, no wiki encoder": WikiSettings(wiki_encoder=False),
    "trained, no variance loss": WikiSettings(variance_loss=False),
    "trained, no warm start": WikiSettings(warm_start=False),
}


def trained(vault: Path, variant: str) -> Path:
    path = FOLDER / f"{vault.name} {variant}.safetensors"
    if not path.exists():
        began, layout = time.monotonic(), Layout(vault)
        with snapshot_of(layout.root) as index:
            material = build_dataset(
                index, load_encoder(index.header.encoder, fetch=False), [], 0, silent
            )
        shutil.rmtree(layout.training, ignore_errors=True)
        layout.training.mkdir()
        outcome = run_pipeline(
            World(), layout, material, Checkpoint.load(SHIPPED), VARIANTS[variant]
        )
        shutil.rmtree(layout.training)
        outcome.checkpoint.save(path)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{path.stem}: validation {outcome.before:.1f} to {outcome.after:.1f}, "
            f"{time.monotonic() - began:.0f} s, peak so far {peak:.1f} GB",
            file=sys.stderr,
        )
    return path


def trained_row(data: Path, variant: str) -> list[object]:
    """The Chinese vault is the slowest to fit, so the wiki encoder's variants leave it out."""
    settings = VARIANTS[variant]
    names = [n for n in REAL if (settings.variance_loss and settings.warm_start) or "-zh" not in n]
    found = {n: recalls(data, n, "wfm", trained(indexed(data, n), variant)) for n in names}
    together = fmean(sum(found.values(), [])) if len(found) == len(REAL) else ""  # noqa: RUF017
    figures = (fmean(found[name]) if name in found else "" for name in (*MULTI_HOP, *REAL))
    return [variant, *figures, together]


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
        *(trained_row(data, variant) for variant in VARIANTS),
    ]
    print_table(["recall@5", *sets, "real vaults together"], rows)


if __name__ == "__main__":
    main()
