"""How time and memory grow from 10,000 to 100,000 pages, and how soon `watch` finds a save.

    python -m benchmarks.scale [SMALL LARGE]

The vaults are generated, and their passages are embedded by a stand-in: see benchmarks.generated.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.generated import Writer, write_vault
from benchmarks.processes import WIKIMEM, Run, in_turns, timed, warm_ask
from benchmarks.tables import print_table
from wikimem import Wiki
from wikimem.store.layout import Layout

FOLDER = Path("build/generated").resolve()
SAVES = 15


def first_index(vault: Path) -> Run:
    """The two runs are too long to take turns, and CPU time feels the machine's noise less."""
    shutil.rmtree(Layout(vault).home, ignore_errors=True)
    return timed(sys.executable, "-m", "benchmarks.generated", vault, cpu=True)


def save_to_found(vault: Path, writer: Writer) -> list[float]:
    """Time new pages and edits, from the write to the first answer that has them."""
    note, waits = vault / "part 0" / "Saved just now.md", []
    command = [WIKIMEM, "watch", vault]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as watcher,
        Wiki(vault) as wiki,
    ):
        watcher.stderr.readline()
        for number in range(SAVES):
            word, began = f"quixotic{time.time_ns()}", time.perf_counter()
            note.write_text(f"{writer.page()}\n{word}\n", encoding="utf-8")
            while not wiki.ask(word, method="bm25", refresh=False).results:
                time.sleep(0.01)
            waits.append(time.perf_counter() - began)
            if number % 2 == 0:
                note.unlink()
            time.sleep(0.5)
        watcher.terminate()
    return waits


def main(small: int = 10_000, large: int = 100_000) -> None:
    os.environ["XDG_STATE_HOME"] = str(FOLDER)
    writers = {FOLDER / str(size): Writer(size) for size in (small, large)}
    questions = {vault: [w.question() for _ in range(200)] for vault, w in writers.items()}
    for vault, writer in writers.items():
        if not vault.exists():
            write_vault(vault, writer)

    def cold(vault: Path, *options: str) -> Run:
        return timed(WIKIMEM, "ask", "--vault", vault, *options, questions[vault][0])

    def batch(vault: Path) -> Run:
        asked = "\n".join(questions[vault])
        peak = timed(WIKIMEM, "ask", "--vault", vault, "--batch", "-", stdin=asked).megabytes
        return Run(warm_ask(vault, questions[vault]).seconds, peak, "")

    measures = {
        "first `index`, CPU time": (1, first_index, 12.0),
        "warm `ask`": (2, batch, 3.0),
        "cold `ask --no-refresh`": (9, lambda vault: cold(vault, "--no-refresh"), 2.0),
        "cold `ask`": (3, cold, ""),
    }

    def row(name: str) -> list[object]:
        rounds, measure, target = measures[name]
        runs = in_turns(rounds, *(lambda vault=vault: measure(vault) for vault in writers))
        times = (f"{1000 * run.seconds:,.0f}" for run in runs)
        return [name, runs[1].seconds / runs[0].seconds, target, *times, round(runs[1].megabytes)]

    sizes = (f"{size:,} pages, ms" for size in (small, large))
    print_table(["", "growth", "target", *sizes, "peak MB"], map(row, measures))
    waits = save_to_found(*next(iter(writers.items())))
    print(
        f"Save to found at {small:,} pages: median {median(waits):.2f} s, most {max(waits):.2f} s."
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
