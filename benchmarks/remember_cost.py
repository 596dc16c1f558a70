"""What one `remember` costs with 1,000 facts stored, and with 10,000.

python -m benchmarks.remember_cost [--per-subject 1]
"""

import argparse
import random
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from itertools import count, islice
from pathlib import Path

from benchmarks.processes import WIKIMEM, Run, in_turns, timed
from benchmarks.tables import print_table
from pretraining.vaults import VAULTS
from wikimem import Wiki
from wikimem.memory.facts.remember import facts_location
from wikimem.memory.ids import new_id
from wikimem.vault.entry_format import Entry, format_entry

SIZES = 1_000, 10_000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
PREDICATES = (
    "lives in {}.",
    "works at {} Limited.",
    "has visited {}.",
    "owns a boat called {}.",
    "studied under Professor {}.",
)


def name(chance: random.Random) -> str:
    return "".join(chance.choices(SYLLABLES, k=3)).title()


def people(per_subject: int, seed: object) -> Iterator[tuple[str, list[str]]]:
    chance = random.Random(str(seed))
    for _ in count():
        person = f"{name(chance)} {name(chance)}"
        said = (chance.choice(PREDICATES).format(name(chance)) for _ in range(per_subject))
        yield person, [f"{person} {predicate}" for predicate in said]


def stocked(size: int, per_subject: int) -> Path:
    """Write the pages directly, which gives what `remember` would and takes a tenth of the time."""
    vault = VAULTS / f"facts-{size}-{per_subject}"
    shutil.rmtree(vault / "memory", ignore_errors=True)
    (vault / "memory/facts").mkdir(parents=True)
    for person, texts in islice(people(per_subject, "stock"), size // per_subject):
        place = facts_location(person)
        entries = (Entry(new_id(text), text, datetime(2024, 1, 1)) for text in texts)
        lines = [*place.front_matter(), *(line for e in entries for line in format_entry(e)), ""]
        (vault / next(place.paths("memory"))).write_text("\n".join(lines), encoding="utf-8")
    with Wiki(vault) as wiki:
        wiki.index()
    return vault


def new_facts() -> Iterator[str]:
    return (texts[0] for _, texts in people(1, time.time()))


def cold(vault: Path) -> Callable[[], Run]:
    facts = new_facts()
    return lambda: timed(WIKIMEM, "remember", next(facts), "--vault", vault, cpu=True)


def warm(wiki: Wiki) -> Callable[[], Run]:
    """Give the mean of many writes, so that work which is done now and then is counted."""
    facts = new_facts()
    wiki.memory.remember(next(facts))

    def run() -> Run:
        began = time.process_time()
        for text in islice(facts, 20):
            wiki.memory.remember(text)
        return Run((time.process_time() - began) / 20, 0, "")

    return run


def measure(vaults: list[Path]) -> Iterator[list[object]]:
    def row(label: str, small: Run, large: Run) -> list[object]:
        ratio = large.seconds / small.seconds
        return [label, round(1000 * small.seconds), round(1000 * large.seconds), f"{ratio:.2f}"]

    yield row("a cold command", *in_turns(3, *map(cold, vaults)))
    with ExitStack() as stack:
        wikis = [stack.enter_context(Wiki(vault)) for vault in vaults]
        yield row("a warm process", *in_turns(3, *map(warm, wikis)))
        for wiki in wikis:
            stack.enter_context(wiki.memory.batch())
        yield row("a line of a batch", *in_turns(3, *map(warm, wikis)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-subject", type=int, default=1, help="facts on a page, up to 100")
    vaults = [stocked(size, parser.parse_args().per_subject) for size in SIZES]
    print_table(["CPU ms", *(f"{size:,} facts" for size in SIZES), "ratio"], measure(vaults))


if __name__ == "__main__":
    main()
