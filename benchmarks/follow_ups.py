"""What rewriting gains in conversations, and how often it changes a question that needs nothing.

python -m benchmarks.follow_ups DATA [--conversations SET] [--alone SET ...] [--show]
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

from benchmarks.datasets import PEOPLE, copied, labelled
from benchmarks.tables import print_table
from pretraining.vaults import questions_file
from wikimem import Answer, Wiki
from wikimem.retrieve.evaluation import recall
from wikimem.vault.line_reader import read_lines


def turn_by_turn(data: Path, name: str, show: bool) -> list[list[object]]:
    """Ask each turn after its history, in an episode of its own. Compare with no rewriting."""
    turns = [json.loads(line) for line in read_lines(questions_file(data, name))]
    ways: dict[str, list[Answer]] = {"--verbatim": [], "turn by turn": [], "the set's rewrite": []}
    with copied(data, name) as vault, Wiki(vault) as wiki:
        for number, turn in enumerate(turns):
            for text in (*turn["history"], turn["question"]):
                answer = wiki.ask(text, refresh=False, episode=str(number))
            ways["turn by turn"].append(answer)
            for way, key in (("--verbatim", "question"), ("the set's rewrite", "rewrite")):
                ways[way].append(wiki.ask(turn[key], refresh=False, verbatim=True))

    def recalls(way: str) -> list[float]:
        ranked = ([result.path for result in answer.results] for answer in ways[way])
        return [100 * recall(paths, t["gold"], 5) for paths, t in zip(ranked, turns, strict=True)]

    if show:
        figures = recalls("--verbatim"), recalls("turn by turn"), recalls("the set's rewrite")
        for answer, *each in zip(ways["turn by turn"], *figures, strict=True):
            print(*(f"{figure:3.0f}" for figure in each), answer.question, "→", answer.rewritten)
    rows: list[list[object]] = []
    for way, answers in ways.items():
        gains = [new - old for new, old in zip(recalls(way), recalls("--verbatim"), strict=True)]
        error = stdev(gains) / len(gains) ** 0.5
        changed = 100 * fmean(answer.rewritten is not None for answer in answers)
        rows.append([way, fmean(recalls(way)), fmean(gains), error, changed])
    return rows


def one_after_another(data: Path, name: str, show: bool) -> list[Answer]:
    with copied(data, name) as vault, Wiki(vault) as wiki:
        answers = [wiki.ask(case.question, refresh=False) for case in labelled(data, name)]
    for answer in answers:
        if show and answer.rewritten:
            print(answer.question, "→", answer.rewritten)
    return answers


def rewritten_row(name: str, answers: Sequence[Answer]) -> list[object]:
    """Count the rewritten questions. Only context adds words."""
    added = [len(a.rewritten.split()) > len(a.question.split()) for a in answers if a.rewritten]
    return [name, len(answers), sum(added), added.count(False), 100 * len(added) / len(answers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--conversations", default="mtrag-cloud")
    parser.add_argument("--alone", nargs="+", default=PEOPLE)
    parser.add_argument("--show", action="store_true", help="print what was searched for")
    options = parser.parse_args()
    header = [options.conversations, "recall@5", "gain", "its standard error", "% rewritten"]
    print_table(header, turn_by_turn(options.data, options.conversations, options.show))
    asked = {name: one_after_another(options.data, name, options.show) for name in options.alone}
    asked["together"] = [answer for answers in asked.values() for answer in answers]
    header = ["one after another", "questions", "got context", "respelt", "% rewritten"]
    print_table(header, (rewritten_row(*each) for each in asked.items()))


if __name__ == "__main__":
    main()
