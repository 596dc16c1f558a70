"""Recall at 5 after feedback on half of the questions, and a cold `ask` over a long journal.

python -m benchmarks.feedback DATA [--sets NAME ...] [--no-speed]
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from unittest.mock import patch

from benchmarks.datasets import REAL, copied, labelled
from benchmarks.processes import WIKIMEM, floor, in_turns, timed
from benchmarks.tables import print_table
from wikimem import Answer, Wiki
from wikimem.feedback.events import PageReward, QuestionFeedback, to_journal
from wikimem.feedback.page_identity import PageIdentifier
from wikimem.retrieve.evaluation import Labelled, recall
from wikimem.store.feedback_db import FeedbackDigest
from wikimem.store.journal import Journal, question_id
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of

SETS = ("musique", "2wiki", *REAL)
WRONG = 0.2
ENTRIES = 100_000
"""Of feedback, and as many questions."""

KINDS = ("by edge weights", "by new edges")


def answers(wiki: Wiki, questions: Sequence[Labelled]) -> list[Answer]:
    return [wiki.ask(each.question, k=10, refresh=False) for each in questions]


def first_five(answer: Answer) -> list[str]:
    return [result.path for result in answer.results[:5]]


def mean_recall(found: Sequence[Answer], questions: Sequence[Labelled]) -> float:
    pairs = zip(found, questions, strict=True)
    return 100 * fmean(recall(first_five(answer), each.gold, 5) for answer, each in pairs)


def misled(each: Labelled, answer: Answer, pages: Sequence[str], random: Random) -> list[str]:
    """For a fifth of the questions, swap all the gold for wrong results and for any pages."""
    if random.random() >= WRONG:
        return list(each.gold)
    near = [result.path for result in answer.results if result.path not in each.gold]
    return [random.choice(random.choice([pages, near])) for _ in each.gold]


def gains(
    before: Sequence[Answer], after: Sequence[Answer], questions: Sequence[Labelled]
) -> list[float]:
    """Give the points of recall that came in, by whether the page's last hop is a learned one."""
    points = [0.0, 0.0]
    for old, new, each in zip(before, after, questions, strict=True):
        for result in new.results[:5]:
            if result.path in each.gold and result.path not in first_five(old):
                points[result.route[-1].via == "learned"] += 100 / len(each.gold) / len(questions)
    return points


def recall_row(data: Path, name: str) -> list[object]:
    """Every other question is asked, and then gets its gold pages as good."""
    questions, random = labelled(data, name), Random(0)
    taught, others = questions[::2], questions[1::2]
    with copied(data, name) as vault, Wiki(vault) as wiki:
        first, before = answers(wiki, taught), answers(wiki, others)
        pages = sorted(path.relative_to(vault).as_posix() for path in vault.rglob("*.md"))

        def teach(goods: Iterable[Sequence[str]]) -> None:
            wiki.memory.reset_feedback()
            with wiki.memory.batch():
                for answer, good in zip(first, goods, strict=True):
                    wiki.memory.feedback(answer.id, good=good)

        teach(misled(*pair, pages, random) for pair in zip(taught, first, strict=True))
        wrong = answers(wiki, others)
        teach(each.gold for each in taught)
        again, after = answers(wiki, taught), answers(wiki, others)
        with patch.object(FeedbackDigest, "lessons_with", return_value=[]):
            by_edges = answers(wiki, others)
        with patch.object(FeedbackDigest, "edges", return_value=[]):
            by_likes = answers(wiki, others)
    figures = [mean_recall(found, taught) for found in (first, again)]
    figures += (mean_recall(found, others) for found in (before, after, wrong, by_edges, by_likes))
    return [name, *figures, *gains(by_likes, after, others)]


def fill_journal(vault: Path, questions: Sequence[str]) -> None:
    """Add different questions, made of the real ones' words, each with feedback on three pages."""
    with snapshot_of(vault) as index:
        recogniser = PageIdentifier(index)
        marks = {path: recogniser.mark(path) for _, path, _ in index.titles()}
    random, paths, words = Random(0), list(marks), " ".join(questions).split()
    asks, lessons = [], []
    for _ in range(ENTRIES):
        text, (one, two, bad) = " ".join(random.choices(words, k=12)), random.sample(paths, 3)
        verdicts = [PageReward(one, 1), PageReward(two, 1, [one]), PageReward(bad, -1)]
        lessons.append(
            to_journal(QuestionFeedback(text, verdicts, {p: marks[p] for p in (one, two, bad)}))
        )
        asks.append(
            {"id": question_id(text), "question": text, "routes": [[one], [one, two], [bad]]}
        )
    Journal(Layout(vault)).append("asks", asks, durable=False)
    Journal(Layout(vault)).append("feedback", lessons, durable=False)


def speed_rows(data: Path) -> list[list[object]]:
    questions = [each.question for each in labelled(data, "2wiki")]
    with copied(data, "2wiki") as empty, copied(data, "2wiki") as full:
        fill_journal(full, questions)
        rivals = [
            lambda vault=vault: timed(WIKIMEM, "ask", "--json", "--vault", vault, questions[0])
            for vault in (empty, full)
        ]
        replaying = rivals[1]()
        said = "--question", questions[1], "--good", next(full.glob("*.md")).name
        teaching = timed(WIKIMEM, "feedback", "--vault", full, *said)
        bare, *runs = in_turns(11, floor(questions[:1]), *rivals)
    names = "`ask`, no journal", "`ask`", "`feedback`", "`ask`, replaying it all"
    pairs = zip(names, [*runs, teaching, replaying], strict=True)
    return [[name, f"{run.seconds / bare.seconds:.2f}", 1000 * run.seconds] for name, run in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS)
    parser.add_argument("--no-speed", action="store_true")
    options = parser.parse_args()
    taught, others = ("taught: before", "after"), ("others: before", "after", "a fifth wrong")
    rows = (recall_row(options.data, name) for name in options.sets)
    print_table(["recall@5", *taught, *others, "edges alone", "no edges", *KINDS], rows)
    if not options.no_speed:
        print_table(["cold", "times the floor", "ms"], speed_rows(options.data))


if __name__ == "__main__":
    main()
