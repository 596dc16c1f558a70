"""Measure the peak memory of each rank, above the idle process, against one process's. Linux only.

python -m benchmarks.rank_memory [--workers 4] [--vault DIR]
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.partition import graph_and_pairs
from wikimem.progress import silent
from wikimem.train.fit_wiki_encoder import fit_wiki
from wikimem.train.job import WikiSettings
from wikimem.train.launch import Job, run_processes


def megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def measure(world, graph, pairs, folder):
    """Cover all of a fit: partitioning, both phases, saving, and gathering the states."""
    idle = megabytes("VmRSS")
    fit = fit_wiki(graph, pairs, WikiSettings(steps=3), world, folder)
    return world.each(megabytes("VmHWM") - idle)[:, 0], fit.losses


def run(size, graph, pairs):
    # One rank is a fresh process too, so that this one's peak does not count.
    with TemporaryDirectory() as folder:
        return run_processes(Job(measure, (graph, pairs, Path(folder)), size, False), silent)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--vault", help="an indexed vault; else a graph is generated")
    parser.add_argument("--passages", type=int, default=60_000, help="of the generated graph")
    given = parser.parse_args()
    graph, pairs = graph_and_pairs(given.vault, given.passages)
    (alone,), expected = run(1, graph, pairs)
    peaks, losses = run(given.workers, graph, pairs)
    print(f"{len(graph.source):,} edges. One process: {alone} MB. Ranks: {peaks.tolist()} MB.")
    print(f"The largest rank takes {peaks.max() / alone:.0%} of one process's memory.")
    print(f"Losses differ by at most {np.abs(np.divide(losses, expected) - 1).max():.0e} of each.")


if __name__ == "__main__":
    # The ranks find `measure` by its module's name, which cannot be __main__.
    from benchmarks import rank_memory

    rank_memory.main()
