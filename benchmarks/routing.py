"""Scores the router on pairs of statements, with no LLM.

python -m benchmarks.routing DATA
"""

import argparse
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from benchmarks.tables import print_table
from wikimem.encoder.catalog import ENGLISH, MULTILINGUAL, load_encoder
from wikimem.encoder.encoding import Encoder
from wikimem.memory.routing import gate
from wikimem.memory.routing.judge import Judge, load
from wikimem.memory.routing.router import Router
from wikimem.vault.lines import read_lines

CASES = Path("tests/cases/memory.jsonl")
ACTIONS = ("skip", "update", "new", "new")
"""By relation."""
CALLS = (1.0, 0.5, 0.35, 0.25, 0.15, 0.1)
KNOWN = 12


@dataclass(frozen=True, slots=True)
class Case:
    fact: str
    text: str
    action: str


@dataclass(frozen=True, slots=True)
class Outcome:
    wanted: str
    taken: str
    doubt: float

    @property
    def is_right(self) -> bool:
        return self.taken == self.wanted

    @property
    def is_harmful(self) -> bool:
        """A true fact is hidden, or what the text adds or changes is dropped."""
        return not self.is_right and self.taken != "new" and self.wanted != "skip"


def outcomes(judge: Judge, cases: Sequence[Case]) -> list[Outcome]:
    rows = (judge.chances(case.text, [case.fact])[0] for case in cases)
    return [
        Outcome(case.action, ACTIONS[gate.decide(row)], gate.doubt(row))
        for case, row in zip(cases, rows, strict=True)
    ]


def shares(found: Sequence[Outcome]) -> tuple[float, float]:
    """Give the percentages that are right and that are harmful."""
    right, harmful = ([o.is_right for o in found], [o.is_harmful for o in found])
    return 100 * fmean(right or [1]), 100 * fmean(harmful or [0])


def print_gate(found: Sequence[Outcome]) -> None:
    """Show accuracy against the share escalated. The bound counts each escalated case as right."""
    rows = []
    for call in CALLS:
        kept = [outcome for outcome in found if outcome.doubt <= call]
        bound = 100 - 100 * sum(not outcome.is_right for outcome in kept) / len(found)
        rows.append((str(call), 100 - 100 * len(kept) / len(found), *shares(kept), bound))
    print_table(("cost of a call", "escalated", "rest right", "rest harmful", "oracle bound"), rows)


def _updates(data: Path, name: str) -> Iterator[dict]:
    with gzip.open(data / name / "updates.jsonl.gz", "rt", encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _sets(data: Path) -> dict[str, list[Case]]:
    values = defaultdict(dict)
    for row in _updates(data, "dyknow"):
        values[row["subject"], row["relation"]][row["value"]] = row["fact"]
    edits = list(_updates(data, "mquake-hard"))
    # In sorted order, neighbours are the most alike.
    strangers = pairwise(sorted({(row["old_text"], row["subject"]) for row in edits}))
    return {
        "memory.jsonl": [
            Case(row["first"], row["second"], row["action"])
            for row in map(json.loads, read_lines(CASES))
        ],
        "mquake-hard, edits": [Case(row["old_text"], row["new_text"], "update") for row in edits],
        "mquake-hard, other subjects": [
            Case(a, b, "new") for (a, x), (b, y) in strangers if x != y
        ],
        "dyknow, other values": [
            Case(*pair, "update") for facts in values.values() for pair in pairwise(facts.values())
        ],
    }


def _speed(encoder: Encoder, texts: Sequence[str]) -> tuple[float, float]:
    """Give the milliseconds of CPU to encode a text, and to route it once it is encoded."""
    router = Router(None, None)
    start = time.process_time()
    encoder.encode(texts[KNOWN:], "passage")
    middle = time.process_time()
    for at in range(KNOWN, len(texts)):
        router.route(texts[at], texts[at - KNOWN : at])
    seconds = middle - start, time.process_time() - middle
    return tuple(1000 * part / (len(texts) - KNOWN) for part in seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sets = _sets(parser.parse_args().data)
    encoders = {name: load_encoder(name, fetch=True) for name in (ENGLISH, MULTILINGUAL)}
    found = {
        (name, label): outcomes(Judge(load(), encoder), cases)
        for name, cases in sets.items()
        for label, encoder in (encoders | {"none": None}).items()
    }
    rows = [
        (*key, len(own), *shares(own), 100 * fmean(o.doubt > gate.CALL for o in own))
        for key, own in found.items()
    ]
    print_table(("set", "encoder", "pairs", "right", "harmful", "escalated"), rows)
    print_gate(found["memory.jsonl", ENGLISH])
    texts = [case.text for case in sets["mquake-hard, edits"][:300]]
    encoding, routing = _speed(encoders[ENGLISH], texts)
    row = (encoding, routing, routing / encoding)
    print_table(("encode one text, ms", f"route against {KNOWN}, ms", "ratio"), [row])


if __name__ == "__main__":
    main()
