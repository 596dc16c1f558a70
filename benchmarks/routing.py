"""Scores `remember` on pairs and profiles of statements, and the router's gate to the LLM.

python -m benchmarks.routing
"""

import json
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from random import Random
from statistics import fmean

from rapidfuzz import fuzz, process

from benchmarks.tables import print_table
from pretraining.router.pairs import written
from wikimem import Wiki
from wikimem.encoder.built_in import MULTILINGUAL
from wikimem.encoder.tuned import TunedModel, load_tuned
from wikimem.memory.router import decide
from wikimem.memory.router.classifier import Relation, relation_chances
from wikimem.vault.line_reader import read_lines

EVERYDAY = Path(__file__).with_name("everyday")
PAIRS = (
    Path(__file__).parents[1] / "tests/cases/memory.jsonl",
    EVERYDAY / "development.jsonl",
    EVERYDAY / "held-out.jsonl",
)
PROFILES = (EVERYDAY / "development-profiles.txt", EVERYDAY / "held-out-profiles.txt")
ACTIONS = ("skip", "update", "new", "new")
"""By relation."""
CALLS = (2.0, 0.75, 0.5, 0.35, 0.25, 0.15, 0.0)
SLIPS, DRAWS = 0.2, 50
"""How often the careless stand-in for an LLM is wrong, and over how many runs it is averaged."""


@dataclass(frozen=True, slots=True)
class Case:
    kind: str
    first: str
    second: str
    action: str
    language: str = ""


def cases(path: Path) -> list[Case]:
    """Leave out the pairs that a writer of training data happened to write too, or nearly."""
    read = (Case(**json.loads(line)) for line in read_lines(path))
    near = partial(process.extractOne, choices=_taught(), scorer=fuzz.ratio, score_cutoff=95)
    return [case for case in read if not near(case.first + case.second)]


@cache
def _taught() -> list[str]:
    return [pair.known + pair.text for name in ("pairs", "chats", "bare") for pair in written(name)]


def shares(pairs: Sequence[Case], taken: Sequence[str]) -> tuple[float, float]:
    """Give the percentages that are right, and that hide a true fact or drop what is new."""
    both = [(case.action, action) for case, action in zip(pairs, taken, strict=True)]
    harmful = (action not in (wanted, "new") for wanted, action in both)
    return 100 * fmean(wanted == action for wanted, action in both), 100 * fmean(harmful)


def remembered(wiki: Wiki, folder: Path, texts: Sequence[str]) -> list[str]:
    """Store texts in an empty memory, and give each one's action."""
    shutil.rmtree(folder / "memory", ignore_errors=True)
    with wiki.memory.batch():
        return [wiki.memory.remember(text).action for text in texts]


def print_remember() -> None:
    """Each pair has a memory to itself. So has each profile, whose facts all hold at once."""
    paired, crowded = [], []
    with tempfile.TemporaryDirectory() as name, Wiki(folder := Path(name)) as wiki:
        wiki.index(encoder=MULTILINGUAL)
        for path in PAIRS:
            own = cases(path)
            taken = [remembered(wiki, folder, (c.first, c.second))[1] for c in own]
            paired.append((path.name, len(own), *shares(own, taken)))
        for path in PROFILES:
            profiles = (line.strip().split(" | ") for line in read_lines(path))
            taken = [action for facts in profiles for action in remembered(wiki, folder, facts)]
            crowded.append((path.name, len(taken), len(taken) - taken.count("new")))
    print_table(("pairs", "count", "right", "harmful"), paired)
    print_table(("profiles", "writes", "wrong updates and skips"), crowded)


def print_gate(model: TunedModel, pairs: Sequence[Case]) -> None:
    """No LLM is asked. The label stands in for its verdict, and is checked as a verdict is."""
    found = [(case, relation_chances(model, case.second, case.first)) for case in pairs]
    verdicts = {"skip": Relation.SAME, "update": Relation.CHANGED, "new": Relation.APART}
    random = Random(0)

    def verdict(case: Case, slips: float) -> Relation:
        wrong = [relation for action, relation in verdicts.items() if action != case.action]
        return random.choice(wrong) if random.random() < slips else verdicts[case.action]

    def score(call: float, slips: float) -> tuple[float, float]:
        relations = [
            decide.accept(verdict(case, slips), row)
            if decide.expected_cost(row) > call
            else decide.decide(row)
            for case, row in DRAWS * found
        ]
        return shares(DRAWS * list(pairs), [ACTIONS[relation] for relation in relations])

    rows = []
    for call in CALLS:
        escalated = 100 * fmean(decide.expected_cost(row) > call for _, row in found)
        rows.append((str(call), escalated, *score(call, 0), *score(call, SLIPS)))
    scores = "right", "harmful", "right, careless", "harmful, careless"
    print_table(("cost of a call", "escalated", *scores), rows)


def main() -> None:
    print_remember()
    print_gate(load_tuned(), [case for path in PAIRS for case in cases(path)])


if __name__ == "__main__":
    main()
