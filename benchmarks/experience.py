"""Whether a reworded task recalls its own episode and insight, on Reflexion's logged attempts.

python -m benchmarks.experience DATA
"""

import argparse
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.tables import print_table
from pretraining.synthetic import Thesaurus
from pretraining.vaults import VAULTS
from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH
from wikimem.encoder.catalog import load_encoder
from wikimem.text.words import STOP_WORDS

NAME = "reflexion-hotpotqa"
BUDGETS = (500, 1500, 4000)
_STEP = re.compile(r"^(Thought|Action|Observation) \d+: ?", re.MULTILINE)


def store(wiki: Wiki, rows: list[dict]) -> dict[str, list[str]]:
    """Add every attempt, and give the insights of each task."""
    insights = defaultdict(list)
    for row in rows:
        _, *pieces = _STEP.split(row["trajectory"])
        steps = zip(pieces[::2], pieces[1::2], strict=True)
        lessons = [t.strip() for t in re.split(r"(?m)^- ", row["reflections"]) if t.strip()]
        insights[row["task"]] += lessons
        wiki.memory.add_experience(
            row["task"],
            success=row["outcome"] == "correct",
            steps=[{"role": role.lower(), "text": text} for role, text in steps if text.strip()],
            insights=lessons,
        )
    return insights


def reworded(task: str, thesaurus: Thesaurus, kept: float, random: Random) -> str:
    """Swap each common word for a near one, keep a share of all the words, and shuffle them."""
    words = [word for word in re.findall(r"\w+", task) if word.lower() not in STOP_WORDS]
    words = [thesaurus.swap(word, random) if word.islower() else word for word in words]
    return " ".join(random.sample(words, max(round(kept * len(words)), 1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    with gzip.open(parser.parse_args().data / NAME / "trajectories.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines]
    solved = {row["task"] for row in rows if row["outcome"] == "correct"}
    words = re.findall(r"\w+", " ".join(row["trajectory"] for row in rows))
    thesaurus = Thesaurus(load_encoder(ENGLISH, fetch=True), words)
    (VAULTS / NAME).mkdir(parents=True, exist_ok=True)

    def figures(wiki: Wiki, insights: dict[str, list[str]]) -> Iterator[list[object]]:
        for kept in (1.0, 0.6):
            asked = {task: reworded(task, thesaurus, kept, Random(task)) for task in insights}
            for budget in BUDGETS:
                first = whole = over = 0
                for task, lessons in insights.items():
                    found = wiki.memory.recall_experience(asked[task], budget=budget)
                    own = [e for e in found.episodes[:1] if _is_start(e.task, task)]
                    shown = any(_is_start(i.text, t) for i in found.insights[:1] for t in lessons)
                    first += bool(own) and own[0].success == (task in solved)
                    whole += bool(own) and (shown or not lessons)
                    over += len(str(found)) > budget
                yield [f"{kept:.0%}", budget, first, whole, over]

    with Wiki(VAULTS / NAME) as wiki:
        insights = store(wiki, rows)
        header = ["words kept", "budget", "own best attempt first", "own task with its insight"]
        print(f"Of {len(insights)} tasks:\n")
        print_table([*header, "over budget"], figures(wiki, insights))


def _is_start(shown: str, whole: str) -> bool:
    return whole.strip().startswith(shown.removesuffix("…"))


if __name__ == "__main__":
    main()
