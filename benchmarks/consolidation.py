"""How true the facts are that `consolidate` draws with no LLM, and what it does to retrieval.

python -m benchmarks.consolidation DATA [CONVERSATION]
"""

import gzip
import json
import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean

from benchmarks.conversations import BUDGET, best_lines, conversations, log
from pretraining.vaults import questions_file
from wikimem import Wiki
from wikimem.encoder.tuned import load_tuned
from wikimem.memory.consolidate.statements import statements
from wikimem.vault.entry_format import Entry
from wikimem.vault.line_reader import read_lines

SAMPLE = 1500


def drawing(data: Path) -> None:
    """Score the turns that give a fact against those for which MSC's annotators wrote one."""
    with gzip.open(data / "msc-facts/turns.jsonl.gz", "rt", encoding="utf-8") as lines:
        turns = list(map(json.loads, lines))
    model, counts = load_tuned(), Counter[tuple[bool, bool]]()
    for before, turn in Random(0).sample(list(pairwise(turns)), SAMPLE):
        said = before["text"] * (turn["turn"] == before["turn"] + 1)
        drawn = list(statements(model, Entry("", turn["text"], speaker="user"), said))
        counts[bool(turn["facts_text"]), bool(drawn)] += 1
    hit, missed, wrong = counts[True, True], counts[True, False], counts[False, True]
    print(f"msc-facts: recall {hit / (hit + missed):.1%}, precision {hit / (hit + wrong):.1%}")


def evidence(wiki: Wiki, questions: list[tuple[str, list[str]]]) -> str:
    """Give the share of the evidence turns, word for word, that each way of reading gives."""
    shares = defaultdict(list)
    for question, gold in questions:
        pages = wiki.ask(question, k=5, refresh=False).results
        first_pages = " ".join(passage.plain for page in pages for passage in page.passages)
        for way, block in {
            "ask -k 5": first_pages,
            "ask, 4,000 characters": " ".join(best_lines(wiki, question, "wfm")),
            "context": wiki.memory.context(question, budget=BUDGET).context,
        }.items():
            shares[way].append(100 * mean(text in block for text in gold))
    return "; ".join(f"{way} {mean(values):.1f}" for way, values in shares.items())


def crowding(data: Path, name: str) -> None:
    """Ask one LoCoMo conversation's questions before and after a run."""
    turns = conversations(data)[name]
    said = {turn["id"]: turn["text"] for turn in turns}
    rows = map(json.loads, read_lines(questions_file(data, "locomo")))
    asked = [
        (r["question"], [said[t] for t in r["gold"]]) for r in rows if r["conversation"] == name
    ]
    with tempfile.TemporaryDirectory() as folder:
        log(Path(folder), turns)
        # Else a short question would be read as a follow-up to the one before it.
        Path(folder, ".wikimem/config.toml").write_text("keep_questions = false", encoding="utf-8")
        with Wiki(folder) as wiki:
            print(f"{len(turns)} turns, {len(asked)} questions. Before: {evidence(wiki, asked)}")
            shutil.rmtree(Path(folder, ".wikimem/journal"), ignore_errors=True)
            for run in ("First", "Second"):
                start = time.process_time()
                done = Counter(each.action for each in wiki.memory.consolidate().actions)
                print(f"{run} run: {time.process_time() - start:.2f} s of CPU, {dict(done)}")
            print(f"After: {evidence(wiki, asked)}")


if __name__ == "__main__":
    drawing(Path(sys.argv[1]))
    crowding(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "conv-26")
