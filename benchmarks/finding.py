"""`search` against a plain scan and a cold `ask`, and two vaults against the right one alone.

python -m benchmarks.finding DATA [--only exact|speed|together]
"""

import argparse
import shutil
import subprocess
import time
from itertools import permutations
from pathlib import Path
from statistics import fmean, median

from benchmarks.datasets import labelled
from benchmarks.generated import Writer, write_vault
from benchmarks.processes import WIKIMEM
from benchmarks.scale import FOLDER, first_index
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from tests.plain_scan import PlainScan
from wikimem import Wiki

VAULTS = ("logseq-docs", "commonplace-en", "llmwiki-robotics-zh")
QUERIES = 500
ASKED = ("logseq-docs", "commonplace-en", "doc2dial")
ROUNDS = 9


def exact(data: Path) -> None:
    for name in VAULTS:
        with Wiki(indexed(data, name)) as wiki:
            paths = [page.path for page in wiki.graph().pages]
            scan, wrong, count = PlainScan(wiki.root, paths, 0), 0, -(-QUERIES // len(VAULTS))
            for query, expected in (scan.query() for _ in range(count)):
                if differing := expected ^ {result.path for result in wiki.search(query).results}:
                    print(query, sorted(differing)[:2], len(differing))
                    wrong += 1
        print(f"{name}: {count - wrong} of {count} queries give the pages of a plain scan.")


def speed(_: Path) -> None:
    """The pages are generated, and a stand-in embeds them."""
    vault, writer, program = FOLDER / "10000", Writer(10_000), [WIKIMEM]
    if not vault.exists():
        write_vault(vault, writer)
        first_index(vault)
    first, second, third = max(writer.question().rstrip("?").split() for _ in range(9))[-3:]
    title, common = writer.titles[len(writer.titles) // 2], f"({first} OR {second}) -{third}"
    commands = {
        "ask": [*program, "ask", writer.question(), "--vault", vault],
        "search, two rare words": [*program, "search", title, "--vault", vault],
        "search, words of nearly all pages": [*program, "search", common, "--vault", vault],
        "search, filters alone": [*program, "search", "--since", "2020", "--vault", vault],
    }
    if shutil.which("rg"):
        commands["ripgrep, one word"] = ["rg", "-ilw", "--no-ignore", first, vault]
    times: dict[str, list[float]] = {name: [] for name in commands}
    for name, command in ROUNDS * list(commands.items()):
        began = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        times[name].append(1000 * (time.perf_counter() - began))
    rows = (
        (name, median(own), f"{median(own) / median(times['ask']):.2f}")
        for name, own in times.items()
    )
    print_table(("cold, on 10,000 pages", "ms", "of ask"), rows)


def together(data: Path) -> None:
    def recall(name: str, *others: str) -> float:
        with Wiki(root := indexed(data, name), beside=[indexed(data, n) for n in others]) as wiki:
            shares = []
            for case in labelled(data, name):
                results = wiki.ask(case.question, verbatim=True, refresh=False).results
                found = {each.path for each in results if each.vault in (None, str(root))}
                shares.append(len(found.intersection(case.gold)) / len(case.gold))
            return 100 * fmean(shares)

    rows = (
        (name, other, recall(name), recall(name, other)) for name, other in permutations(ASKED, 2)
    )
    print_table(("questions of", "beside", "recall@5 alone", "together"), rows)


def main() -> None:
    parts = {part.__name__: part for part in (exact, speed, together)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part(options.data)


if __name__ == "__main__":
    main()
