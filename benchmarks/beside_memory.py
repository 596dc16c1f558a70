"""What memory costs the notes beside it: their recall at 5, and the time of a cold `ask`.

python -m benchmarks.beside_memory DATA
"""

import argparse
import shutil
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import REAL, copied, labelled
from benchmarks.processes import WIKIMEM, floor, in_turns, timed
from benchmarks.routing import EVERYDAY, cases
from benchmarks.tables import print_table
from pretraining.conversations.chats import chats
from wikimem import Wiki
from wikimem.retrieve.evaluation import Labelled, recall


def add_memory(wiki: Wiki) -> None:
    """Store a chat and everyday facts, which have nothing to do with the notes."""
    shutil.copytree(chats()[0].vault / "memory", wiki.root / "memory", dirs_exist_ok=True)
    with wiki.memory.batch():
        for case in cases(EVERYDAY / "development.jsonl"):
            if case.first.isascii():  # Chinese could change the vault's encoder.
                wiki.memory.remember(case.first)
    wiki.memory.consolidate()


def mean_recall(wiki: Wiki, questions: list[Labelled]) -> float:
    found = ((wiki.ask(q.question, refresh=False).results, q.gold) for q in questions)
    return 100 * fmean(recall([r.path for r in results], gold, 5) for results, gold in found)


def row(data: Path, name: str) -> list[object]:
    questions = labelled(data, name)
    with copied(data, name) as vault:
        with Wiki(vault) as wiki:
            before = mean_recall(wiki, questions)
            add_memory(wiki)
            after, facts = mean_recall(wiki, questions), len(wiki.memory.memories())
        asked = questions[0].question
        bare, cold = in_turns(
            11, floor([asked]), lambda: timed(WIKIMEM, "ask", "--vault", vault, asked)
        )
    return [name, facts, before, after, f"{cold.seconds / bare.seconds:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    header = ["", "facts", "recall@5: before", "after", "cold `ask`, times the floor"]
    print_table(header, (row(data, name) for name in ("2wiki", *REAL)))


if __name__ == "__main__":
    main()
