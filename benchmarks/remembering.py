"""Facts that change: are repeats skipped, and does the value of the day come first?

python -m benchmarks.remembering DATA [--only mquake-hard|dyknow]
"""

import argparse
import gzip
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from benchmarks.processes import WIKIMEM, timed
from benchmarks.tables import print_table
from wikimem import Wiki
from wikimem.text.dates import start_or_now

TODAY = "2025-01-01"
"""Ends the values that dyknow leaves open."""


def rows(file: Path) -> list[dict]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def batch(vault: Path, command: str, lines: Iterable[str]) -> list[dict]:
    stdin = "".join(f"{line}\n" for line in lines)
    done = timed(WIKIMEM, command, "--vault", vault, "--json", "--batch", "-", stdin=stdin)
    return list(map(json.loads, done.output.splitlines()))


def remember(vault: Path, facts: Iterable[dict], with_about: bool) -> list[str]:
    lines = (json.dumps(fact if with_about else fact | {"about": None}) for fact in facts)
    return [result["action"] for result in batch(vault, "remember", lines)]


def percent(hits: Iterable[bool]) -> float:
    return 100 * fmean(hits)


def mquake(data: Path, vault: Path, with_about: bool) -> list[float]:
    """Store the old facts, store them again, then store the edits."""
    edits = rows(data / "mquake-hard/updates.jsonl.gz")
    old, new = (
        [{"text": edit[key], "about": edit["subject"]} for edit in edits]
        for key in ("old_text", "new_text")
    )
    _, repeats, changes = (remember(vault, facts, with_about) for facts in (old, old, new))
    answers = batch(vault, "ask", (edit["question"] for edit in edits))
    firsts = (answer["results"][0]["passages"][0]["text"] for answer in answers)
    return [
        percent(action == "skip" for action in repeats),
        percent(action == "update" for action in changes),
        percent(action == "skip" for action in changes),
        percent(first == edit["new_text"] for first, edit in zip(firsts, edits, strict=True)),
    ]


def office(row: dict) -> str:
    """A country's office has the country in its name."""
    return row["relation"] + ("" if " of " in row["relation"] else f" of {row['subject']}")


def sentence(value: dict) -> str:
    return f"The {office(value)} is {value['value']}."


def middles(history: Sequence[dict]) -> Iterable[tuple[str, set[str]]]:
    """Yield a day for each value, midway to its end or the next start, and all that held then."""
    spans = [
        (start_or_now(value["start"]), start_or_now(value["end"] or TODAY), value)
        for value in history
    ]
    for start, end, _ in spans:
        day = start + (min([end, *(a for a, _, _ in spans if a > start)]) - start) / 2
        if held := {sentence(value) for a, b, value in spans if a <= day < b}:
            yield day.date().isoformat(), held


def dyknow(data: Path, vault: Path, with_about: bool) -> list[float]:
    """Store each value with its start alone, in shuffled order, and ask in two wordings."""
    values, histories = rows(data / "dyknow/updates.jsonl.gz"), defaultdict(list)
    for value in values:
        histories[value["fact"]].append(value)
    random.Random(0).shuffle(values)
    facts = ({"text": sentence(v), "about": v["subject"], "date": v["start"]} for v in values)
    remember(vault, facts, with_about)
    chance, hits = random.Random(0), ([], [])
    with Wiki(vault) as wiki:  # A batch has one --as-of for all of its questions.
        for fact in rows(data / "dyknow/questions.jsonl.gz"):
            for day, held in middles(histories[fact["id"]]):
                questions = f"Who is the {office(fact)}?", chance.choice(fact["prompts"])
                for question, column in zip(questions, hits, strict=True):
                    found = wiki.ask(question, as_of=day, refresh=False).results
                    column.append(bool(found) and found[0].passages[0].plain in held)
    return [len(hits[0]), *map(percent, hits)]


SETS = {
    "mquake-hard": (mquake, ["repeats skipped", "edits replace", "edits dropped", "new first"]),
    "dyknow": (dyknow, ["days", "asked in the stored words", "in one of the set's prompts"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=SETS)
    options = parser.parse_args()

    def row(measure, with_about: bool) -> list[object]:
        with tempfile.TemporaryDirectory() as vault:
            figures = measure(options.data, Path(vault), with_about)
        return ["with `about`" if with_about else "without", *figures]

    for name in [options.only] if options.only else SETS:
        measure, header = SETS[name]
        print_table([name, *header], (row(measure, with_about) for with_about in (True, False)))


if __name__ == "__main__":
    main()
