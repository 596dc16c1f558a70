"""The time to index and to ask, as a multiple of the bare encoder's in the same run.

python -m benchmarks.speed DATA      # it needs bm25s
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.datasets import labelled
from benchmarks.processes import (
    WIKIMEM,
    Run,
    bare_script,
    floor,
    in_turns,
    timed,
    warm_ask,
    warm_floor,
)
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem.graph.passage_parts import Parts
from wikimem.store.reader import snapshot_of
from wikimem.vault.settings import HOME

ASKED, INDEXED = "2wiki", "playbook-en"


def row(name: str, ours: Run, bare: Run, target: object) -> list[object]:
    ratio, memory = f"{ours.seconds / bare.seconds:.2f}", f"{ours.megabytes:.0f}"
    times = (f"{1000 * run.seconds:,.1f}" for run in (ours, bare))
    return [name, ratio, str(target), *times, memory if ours.megabytes else ""]


def asking(data: Path, name: str) -> Iterator[list[object]]:
    vault, questions = indexed(data, name), [q.question for q in labelled(data, name)][:150]
    ask = WIKIMEM, "ask", "--vault", vault, questions[0]
    peer = Path("build/peer", name)
    if not (peer / "vectors.npy").exists():
        bare_script("peer.py", passages(vault), peer, "build")()
    bare, drawn, as_json, other = in_turns(
        11,
        floor(questions[:1]),
        lambda: timed(*ask),
        lambda: timed(*ask, "--json"),
        bare_script("peer.py", questions[:1], peer, "ask"),
    )
    yield row(f"{name}: cold `ask`", drawn, bare, 1.35)
    yield row(f"{name}: cold `ask --json`", as_json, bare, 1.35)
    yield row(f"{name}: the peer, cold", other, bare, "")
    series = bare_script("peer.py", questions, peer, "ask")
    ours, other, bare = in_turns(
        3,
        lambda: warm_ask(vault, questions),
        lambda: Run(float(series().output) / len(questions), 0, ""),
        warm_floor(questions),
    )
    yield row(f"{name}: warm `ask`", ours, bare, 5.0)
    yield row(f"{name}: the peer, warm", other, bare, "")


def passages(vault: Path) -> list[str]:
    with snapshot_of(vault) as index:
        stored = index.passages(index.alive.nonzero()[0].tolist()).values()
    return list(dict.fromkeys(Parts.of(p.title, p.heading, p.plain).text for p in stored))


def indexing(data: Path, name: str) -> list[object]:
    vault = indexed(data, name)

    def afresh() -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_STATE_HOME"] = scratch
            copy = shutil.copytree(vault, Path(scratch, name), ignore=shutil.ignore_patterns(HOME))
            return timed(WIKIMEM, "index", copy)

    bare = floor(passages(vault), threads=len(os.sched_getaffinity(0)))
    return row(f"{name}: first `index`", *in_turns(3, afresh, bare), 1.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data

    def rows() -> Iterator[list[object]]:
        yield from asking(data, ASKED)
        yield indexing(data, INDEXED)

    print_table(["", "times the floor", "target", "ms", "floor, ms", "peak MB"], rows())


if __name__ == "__main__":
    main()
