"""`serve`: a whole `ask` beside it, many clients at once, and the first answer of a new vault.

python -m benchmarks.server DATA [--only beside|clients|first|large]
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.datasets import labelled
from benchmarks.generated import Writer, write_vault
from benchmarks.processes import WIKIMEM, floor, in_turns, timed
from benchmarks.scale import FOLDER, first_index
from benchmarks.tables import print_table
from pretraining.vaults import indexed, unpacked
from wikimem.store.layout import Layout
from wikimem.vault.settings import HOME

VAULT, CLIENTS, QUESTIONS = "2wiki", 8, 10_000


@contextmanager
def serving(vault: Path) -> Iterator[dict[str, str]]:
    command = [WIKIMEM, "serve", "--vault", vault, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            address = json.loads(server.stdout.readline())
            failures(address, ["warm up"])
            time.sleep(5)  # The watcher starts with a scan.
            yield address
        finally:
            server.terminate()


def failures(address: dict[str, str], questions: Sequence[str]) -> int:
    """Ask as one client."""
    failed, headers = 0, {"Authorization": f"Bearer {address['token']}"}
    with closing(HTTPConnection(address["url"].removeprefix("http://"))) as connection:
        for question in questions:
            connection.request("POST", "/api/ask", json.dumps({"question": question}), headers)
            failed += "results" not in json.load(connection.getresponse())
    return failed


def beside(data: Path) -> None:
    vault, question = indexed(data, VAULT), labelled(data, VAULT)[0].question
    ask = WIKIMEM, "ask", "--vault", vault, question
    with serving(vault):
        bare, *runs = in_turns(
            15, floor([question]), lambda: timed(*ask), lambda: timed(*ask, "--json")
        )
    rows = (
        [name, f"{run.seconds / bare.seconds:.2f}", 1000 * run.seconds]
        for name, run in zip(("`ask`", "`ask --json`"), runs, strict=True)
    )
    print_table(["beside a server", "times the floor", "ms"], rows)


def clients(data: Path) -> None:
    asked, rows = [each.question for each in labelled(data, VAULT)], []
    with serving(indexed(data, VAULT)) as address, ThreadPoolExecutor(CLIENTS) as pool:
        for count, total in (1, 500), (CLIENTS, QUESTIONS), (1, 500):
            questions, began = (asked * total)[:total], time.perf_counter()
            shares = (questions[at::count] for at in range(count))
            failed = sum(pool.map(lambda share: failures(address, share), shares))
            rows.append([count, total, total / (time.perf_counter() - began), failed])
    print_table(["clients", "questions", "a second", "failed"], rows)


def first(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ignored, question = shutil.ignore_patterns(HOME), labelled(data, VAULT)[0].question
        vault = shutil.copytree(unpacked(data, VAULT), Path(scratch, VAULT), ignore=ignored)
        began = time.perf_counter()
        with subprocess.Popen([WIKIMEM, "index", vault]) as index:
            while not Layout(vault).current.exists() and index.poll() is None:
                time.sleep(0.05)
            timed(WIKIMEM, "ask", "--vault", vault, question)
            answered = time.perf_counter() - began
        whole = time.perf_counter() - began
    print(f"The first answer came after {answered:.0f} of {whole:.0f} s: {answered / whole:.2f}.")


def large(_: Path) -> None:
    asks = []
    for size in 10_000, 100_000:
        writer, vault = Writer(size), FOLDER / str(size)
        question = writer.question()
        if not Layout(vault).current.exists():
            write_vault(vault, writer)
            first_index(vault)
        asks.append(lambda v=vault, q=question: timed(WIKIMEM, "ask", "--vault", v, q))
    with serving(FOLDER / "10000"), serving(FOLDER / "100000"):
        small, big = in_turns(15, *asks)
    print(
        f"Beside a server: {small.seconds:.3f} s at 10,000 pages, {big.seconds:.3f} s at 100,000."
    )


def main() -> None:
    parts = {each.__name__: each for each in (beside, clients, first, large)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
