"""Exact match and F1 of `ask --answer`, with the LLM that WIKIMEM_LLM_* name.

python -m benchmarks.answers DATA [--sets NAME...] [--questions N] [--rounds N...] [--open]
"""

import argparse
import json
import re
import string
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.datasets import MULTI_HOP
from benchmarks.tables import print_table
from pretraining.vaults import indexed, questions_file
from wikimem import Wiki
from wikimem.llm.client import required_chat
from wikimem.llm.replies import LlmError
from wikimem.results import WrittenAnswer
from wikimem.text.scripts import UNSPACED
from wikimem.vault.line_reader import read_lines

COLUMNS = ("exact match", "F1", "holds the answer", "cites gold", "no answer", "failed")

_CITATION = re.compile(r"\[\d+\]")
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def tokens(answer: str) -> list[str]:
    """Normalise as SQuAD does: no case, punctuation or articles. Chinese goes by character."""
    found = _TOKEN.findall(_CITATION.sub(" ", answer).lower().translate(_NO_PUNCTUATION))
    return [token for token in found if token not in ("a", "an", "the")]


def f1(given: Sequence[str], gold: Sequence[str]) -> float:
    return 2 * (Counter(given) & Counter(gold)).total() / max(len(given) + len(gold), 1)


def scores(written: WrittenAnswer, answers: Sequence[str], gold: Sequence[str]) -> list[float]:
    """Give one question's figure for each of the COLUMNS, against the best of its answers."""
    given = tokens(written.answer or written.own_knowledge or "")
    wanted = [each for answer in answers if (each := tokens(str(answer)))]
    return [
        given in wanted,
        max((f1(given, each) for each in wanted), default=0),
        any(f" {' '.join(each)} " in f" {' '.join(given)} " for each in wanted),
        not set(gold).isdisjoint(written.citations),
        not given and not written.error,
        bool(written.error),
    ]


def row(data: Path, name: str, count: int, rounds: int, is_open: bool) -> list[object]:
    questions = [json.loads(line) for line in read_lines(questions_file(data, name))]
    questions = Random(0).sample(questions, min(count, len(questions)))
    figures, used = [], []
    with Wiki(indexed(data, name)) as wiki:
        for each in questions:
            written = wiki.answer(each["question"], rounds=rounds, own_knowledge=is_open)
            if written.error:
                print(written.error, file=sys.stderr)
            figures.append(scores(written, each["answers"], each["gold"]))
            used.append(len(written.rounds))
    means = (100 * fmean(column) for column in zip(*figures, strict=True))
    return [name, len(questions), rounds, fmean(used), *means]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=MULTI_HOP)
    parser.add_argument("--questions", type=int, default=100, help="a seeded sample of each set")
    parser.add_argument("--rounds", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--open", action="store_true")
    options = parser.parse_args()
    try:
        model = required_chat().model
    except LlmError as error:
        sys.exit(str(error))
    rows = (
        row(options.data, name, options.questions, rounds, options.open)
        for name in options.sets
        for rounds in options.rounds
    )
    print_table([model, "questions", "rounds allowed", "rounds used", *COLUMNS], rows)


if __name__ == "__main__":
    main()
