"""How often a string that stands on exactly one page of a real vault brings that page first.

python -m benchmarks.exact_text DATA

The strings are drawn from the files as they are saved, with no help from wikimem's parser.
"""

import argparse
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.datasets import REAL
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem import Wiki
from wikimem.text.scripts import UNSPACED

KINDS = {
    "identifiers": r"\b[A-Za-z]+(?:_[A-Za-z0-9]+)+\b|\b[a-z]+(?:[A-Z][a-z]+)+\b",
    "addresses": r"https?://[^\s<>()\[\]\"'`|]+[\w/]",
    "numbers": r"(?<![\w.-])(?:\d+(?:[.-]\d+){2,}|\d{4}\.\d{4,5})(?![\w.-])",
    "code": r"(?<=[ (]`)[^`\n]{8,60}(?=`[ .,)])",
    "phrases": rf"(?<= )[a-z]+(?: [a-z]+){{3,5}}(?= )|[{UNSPACED}]{{6,9}}",
}
A_KIND = 14
"""Strings from each of the three vaults."""


def unique_strings(pages: dict[str, str], pattern: str) -> Iterator[tuple[str, str]]:
    """Yield strings in random order, each with the one page that holds it in any case."""
    lower = {path: text.lower() for path, text in pages.items()}
    found = sorted({string for text in pages.values() for string in re.findall(pattern, text)})
    for string in Random(0).sample(found, len(found)):
        if len(holders := [path for path, text in lower.items() if string.lower() in text]) == 1:
            yield string, holders[0]


def trials(vault: Path, kind: str) -> Iterator[tuple[bool, bool, bool]]:
    """Tell whether the page is first: by `hybrid`, asked bare, and asked within a question."""
    with Wiki(vault) as wiki:
        pages = {page.path: wiki.read(page.path).text for page in wiki.graph().pages}
        for string, path in islice(unique_strings(pages, KINDS[kind]), A_KIND):
            typed = {"phrases": f'"{string}"', "code": f"`{string}`"}.get(kind, string)
            asked = (typed, "hybrid"), (typed, "wfm"), (f"Where do I mention {typed}?", "wfm")
            best = (wiki.ask(text, k=1, method=method, refresh=False) for text, method in asked)
            yield tuple([result.path for result in answer.results] == [path] for answer in best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    vaults = [indexed(data, name) for name in REAL]
    found = {kind: [trial for vault in vaults for trial in trials(vault, kind)] for kind in KINDS}
    found["all"] = [trial for each in found.values() for trial in each]
    rows = (
        [kind, len(each), *(100 * fmean(column) for column in zip(*each, strict=True))]
        for kind, each in found.items()
    )
    print_table(["% first", "strings", "hybrid", "wfm", "wfm, within a question"], rows)


if __name__ == "__main__":
    main()
