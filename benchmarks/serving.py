"""A warm `ask` over MCP against one in `--batch`, and a filter that one page in 10,000 passes.

python -m benchmarks.serving DATA
"""

import argparse
import asyncio
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from mcp import Client, StdioServerParameters

from benchmarks.datasets import labelled
from benchmarks.processes import WIKIMEM, Run, in_turns, warm_ask
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem import Wiki
from wikimem.results import answer_fields, compacted


async def served(vault: Path, questions: Sequence[str]) -> Run:
    """Give the time a question, from the SDK's client, which checks each result's schema."""
    args = ["mcp", "--vault", str(vault)]
    server = StdioServerParameters(command=str(WIKIMEM), args=args, env=dict(os.environ))
    times = []
    async with Client(server) as client:
        for question in questions:
            assert not (await client.call_tool("ask", {"question": question})).is_error
            times.append(time.perf_counter())
    return Run((times[-1] - times[0]) / (len(questions) - 1), 0, "")


def timings(data: Path) -> Iterator[list[object]]:
    for name in ("2wiki", "commonplace-en", "logseq-docs"):
        vault, asked = indexed(data, name), [q.question for q in labelled(data, name)][:150]
        mcp, batch = in_turns(
            5,
            lambda v=vault, q=asked: asyncio.run(served(v, q)),
            lambda v=vault, q=asked: warm_ask(v, q),
        )
        yield [name, f"{mcp.seconds / batch.seconds:.2f}", 1000 * mcp.seconds, 1000 * batch.seconds]


def rare_pages(data: Path, name: str = "musique") -> list[object]:
    """Ask each question under a filter that only one page passes, picked at random."""
    questions = [q.question for q in labelled(data, name)][:100]
    with Wiki(indexed(data, name)) as wiki:
        paths, found = [page.path for page in wiki.graph().pages], 0
        for question, path in zip(questions, Random(0).sample(paths, 100), strict=True):
            results = wiki.ask(question, k=1, path=path, refresh=False).results
            found += [result.path for result in results] == [path]
    return [name, f"{len(paths):,}", len(questions), found]


def compact_share(data: Path, name: str) -> list[object]:
    """Give the mean characters of a reply to `ask`, in full and compact."""
    with Wiki(indexed(data, name)) as wiki:
        answers = [wiki.ask(q.question, verbatim=True) for q in labelled(data, name)[:80]]
    full, short = (
        fmean(len(json.dumps(answer_fields(each), ensure_ascii=False)) for each in form)
        for form in (answers, map(compacted, answers))
    )
    return [name, round(full), round(short), f"{short / full:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_table(["", "MCP / batch", "MCP, ms", "batch, ms"], timings(data))
    shares = (compact_share(data, name) for name in ("ray-docs", "commonplace-en", "logseq-docs"))
    print_table(["", "characters", "compact", "share"], shares)
    print_table(["", "pages", "filters", "pages returned"], [rare_pages(data)])


if __name__ == "__main__":
    main()
