"""Recall at 5 after feedback on half of the questions, and a cold `ask` over a long journal.

python -m benchmarks.feedback DATA [--sets NAME ...]
"""

import argparse
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random
from statistics import fmean

from benchmarks.datasets import REAL, indexed, labelled
from benchmarks.processes import WIKIMEM, floor, in_turns, timed
from benchmarks.tables import print_table
from wikimem import Answer, Wiki
from wikimem.memory.asking import ask_id
from wikimem.memory.learning.events import Lesson, Verdict, spelt
from wikimem.memory.learning.recognition import Recogniser
from wikimem.retrieve.evaluation import Labelled, recall
from wikimem.store.journal import Journal
from wikimem.store.layout import Layout
from wikimem.store.reader import Reader

SETS = ("musique", "2wiki", *REAL)
WRONG = 0.2
ENTRIES = 100_000
"""Of feedback, and as many questions."""

REASONS = ("edge weights", "new edges", "like questions")


@contextmanager
def copied(data: Path, name: str) -> Iterator[Path]:
    """Give a copy of an indexed vault, with an empty journal."""
    with tempfile.TemporaryDirectory() as scratch:
        vault = shutil.copytree(indexed(data, name), Path(scratch, name))
        shutil.rmtree(Layout(vault).journal, ignore_errors=True)
        yield vault


def answers(wiki: Wiki, questions: Sequence[Labelled]) -> list[Answer]:
    return [wiki.ask(each.question, k=10, refresh=False) for each in questions]


def first_five(answer: Answer) -> list[str]:
    return [result.path for result in answer.results[:5]]


def mean_recall(found: Sequence[Answer], questions: Sequence[Labelled]) -> float:
    pairs = zip(found, questions, strict=True)
    return 100 * fmean(recall(first_five(answer), each.gold, 5) for answer, each in pairs)


def misled(each: Labelled, answer: Answer, pages: Sequence[str], random: Random) -> list[str]:
    """Swap a fifth of the gold: half for any page, and half for a wrong one among the results."""
    near = [result.path for result in answer.results if result.path not in each.gold]
    return [
        random.choice(random.choice([pages, near])) if random.random() < WRONG else path
        for path in each.gold
    ]


def gains(
    before: Sequence[Answer], after: Sequence[Answer], questions: Sequence[Labelled]
) -> list[float]:
    """Give the points of recall that came in, by the last step of each such page's route."""
    points: Counter[str] = Counter()
    for old, new, each in zip(before, after, questions, strict=True):
        for result in new.results[:5]:
            if result.path in each.gold and result.path not in first_five(old):
                ways = {"learned": "new edges", "match": "like questions"}
                reason = ways.get(result.route[-1].via, "edge weights")
                points[reason] += 100 / len(each.gold) / len(questions)
    return [float(points[reason]) for reason in REASONS]


def recall_row(data: Path, name: str) -> list[object]:
    """Every other question is asked, and then gets its gold pages as good."""
    questions, random = labelled(data, name), Random(0)
    taught, others = questions[::2], questions[1::2]
    with copied(data, name) as vault, Wiki(vault) as wiki:
        pages = sorted(path.relative_to(vault).as_posix() for path in vault.rglob("*.md"))
        first, before = answers(wiki, taught), answers(wiki, others)
        asked = list(zip(taught, first, strict=True))
        figures, shares = [mean_recall(first, taught), mean_recall(before, others)], []
        for goods in ([q.gold for q in taught], [misled(*pair, pages, random) for pair in asked]):
            journal = Layout(vault).journal
            kept = shutil.copytree(journal, vault.parent / "journal")
            for answer, good in zip(first, goods, strict=True):
                wiki.memory.feedback(answer.id, good=good)
            again, after = answers(wiki, taught), answers(wiki, others)
            figures += mean_recall(again, taught), mean_recall(after, others)
            shares = shares or gains(before, after, others)
            shutil.rmtree(journal)
            kept.rename(journal)
    return [name, *figures[::2], *figures[1::2], *shares]


def fill_journal(vault: Path, questions: Sequence[str]) -> None:
    """Add different questions, made of the real ones' words, each with feedback on three pages."""
    with closing(Reader(Layout(vault))) as reader, reader.snapshot() as index:
        recogniser = Recogniser(index)
        marks = {path: recogniser.mark(path) for _, path, _ in index.titles()}
    random, paths, words = Random(0), list(marks), " ".join(questions).split()
    asks, lessons = [], []
    for _ in range(ENTRIES):
        text, (one, two, bad) = " ".join(random.choices(words, k=12)), random.sample(paths, 3)
        verdicts = [Verdict(one, 1), Verdict(two, 1, [one]), Verdict(bad, -1)]
        lessons.append(spelt(Lesson(text, verdicts, {p: marks[p] for p in (one, two, bad)})))
        asks.append({"id": ask_id(text), "question": text, "routes": [[one], [one, two], [bad]]})
    Journal(Layout(vault)).append("asks", asks, durable=False)
    Journal(Layout(vault)).append("feedback", lessons, durable=False)


def speed_rows(data: Path) -> list[list[object]]:
    questions = [each.question for each in labelled(data, "2wiki")]
    with copied(data, "2wiki") as empty, copied(data, "2wiki") as full:
        for vault in (empty, full):
            with Wiki(vault) as wiki:
                wiki.index()
        fill_journal(full, questions)
        rivals = [
            lambda vault=vault: timed(WIKIMEM, "ask", "--json", "--vault", vault, questions[0])
            for vault in (empty, full)
        ]
        replaying = rivals[1]()
        bare, *runs = in_turns(11, floor(questions[:1]), *rivals)
    names = "no journal", f"{ENTRIES:,} questions and as much feedback", "the same, with no digest"
    pairs = zip(names, [*runs, replaying], strict=True)
    return [[name, f"{run.seconds / bare.seconds:.2f}", 1000 * run.seconds] for name, run in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS)
    options = parser.parse_args()
    halves = [
        f"{half}: {when}"
        for half in ("asked again", "others")
        for when in ("before", "after", "a fifth wrong")
    ]
    print_table(
        ["recall@5", *halves, *REASONS], (recall_row(options.data, s) for s in options.sets)
    )
    print_table(["cold `ask --json`", "times the floor", "ms"], speed_rows(options.data))


if __name__ == "__main__":
    main()
