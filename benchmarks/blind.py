"""nDCG@10 on questions that were written without sight of wikimem, its data or the pages' text.

python -m benchmarks.blind DATA [--checkpoint FILE]
"""

import argparse
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import read_questions
from benchmarks.people import METHODS, answers, gains, paired_error
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem.store.checkpoint import SHIPPED

QUESTIONS = Path(__file__).parent / "blind_questions"
"""A file for each vault. They are model-labelled."""


def measure(data: Path, file: Path, checkpoint: Path) -> dict[str, list[float]]:
    vault, own = indexed(data, file.stem), read_questions(file)
    texts = [each.question for each in own]
    return {method: gains(answers(vault, texts, method, checkpoint), own) for method in METHODS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--checkpoint", type=Path, default=SHIPPED)
    options = parser.parse_args()
    files = sorted(QUESTIONS.glob("*.jsonl"))
    sets = {file.stem: measure(options.data, file, options.checkpoint) for file in files}
    sets["together"] = {m: [gain for each in sets.values() for gain in each[m]] for m in METHODS}
    rows = (
        [name, len(each["wfm"]), *map(fmean, each.values()), paired_error(each)]
        for name, each in sets.items()
    )
    print_table(["nDCG@10", "questions", *METHODS, "paired standard error"], rows)


if __name__ == "__main__":
    main()
