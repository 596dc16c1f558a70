"""The share of LoCoMo's evidence turns that come within 4,000 characters.

    python -m benchmarks.conversations DATA [CONVERSATION...]

Each conversation is a vault of its own, twice: stored with `log`, and saved as notes.
"""

import gzip
import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean

from benchmarks.tables import print_table
from pretraining.vaults import VAULTS, questions_file
from wikimem import Wiki
from wikimem.vault.line_reader import read_lines

BUDGET = 4000


def log(vault: Path, turns: list[dict]) -> None:
    with Wiki(vault) as wiki, wiki.memory.batch():
        for turn in turns:
            wiki.memory.log(turn["text"], speaker=turn["speaker"], date=turn["date"])


def save_as_notes(vault: Path, turns: list[dict]) -> None:
    """Write a page for each session, and a paragraph for each turn."""
    pages = {}
    for turn in turns:
        page = pages.setdefault(turn["session"], [f"---\ndate: {turn['date']}\n---"])
        page.append(f"**{turn['speaker']}:** {turn['text']}")
    for session, page in pages.items():
        (vault / f"session-{session:02}.md").write_text("\n\n".join(page), encoding="utf-8")


def stored(name: str, turns: list[dict], store: Callable[[Path, list[dict]], None]) -> Wiki:
    """Open the conversation's vault, which is written if it is not there yet."""
    vault = VAULTS / f"locomo-{store.__name__}-{name}"
    if not vault.exists():
        shutil.rmtree(draft := vault.with_suffix(".tmp"), ignore_errors=True)
        draft.mkdir(parents=True)
        store(draft, turns)
        draft.rename(vault)
    shutil.rmtree(vault / ".wikimem/journal", ignore_errors=True)
    wiki = Wiki(vault)
    wiki.index()
    return wiki


def best_lines(wiki: Wiki, question: str, method: str) -> Iterator[str]:
    """Take passages by score while they fit. A line counts in full, with its date and id."""
    results, spent = wiki.ask(question, k=20, method=method, refresh=False).results, 0
    found = [(passage, page.path) for page in results for passage in page.passages]
    for passage, path in sorted(found, key=lambda pair: -pair[0].score):
        lines = (wiki.root / path).read_text(encoding="utf-8").split("\n")
        spent += sum(map(len, lines[passage.lines[0] - 1 : passage.lines[1]]))
        if spent > BUDGET:
            return
        yield passage.text.replace("\\", "")


def blocks(wiki: Wiki, question: str) -> dict[str, str]:
    return {
        "ask --method hybrid": "\n".join(best_lines(wiki, question, "hybrid")),
        "ask": "\n".join(best_lines(wiki, question, "wfm")),
        "context": wiki.memory.context(question, budget=BUDGET).context,
    }


def conversations(data: Path) -> dict[str, list[dict]]:
    found = defaultdict(list)
    with gzip.open(data / "locomo/turns.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            photo = f" (photo: {row['image_caption']})" if row["image_caption"] else ""
            text = " ".join(f"{row['text']}{photo}".split())
            found[row["conversation"]].append(row | {"text": text})
    return found


def main(data: Path, *names: str) -> None:
    questions = list(map(json.loads, read_lines(questions_file(data, "locomo"))))
    said, shares = conversations(data), defaultdict(lambda: defaultdict(list))
    for name in names or said:
        texts = {turn["id"]: turn["text"] for turn in said[name]}
        for store in (log, save_as_notes):
            with stored(name, said[name], store) as wiki:
                for asked in (each for each in questions if each["conversation"] == name):
                    for way, block in blocks(wiki, asked["question"]).items():
                        share = 100.0 * mean(texts[turn] in block for turn in asked["gold"])
                        for kind in ("all", asked["type"]):
                            shares[store.__name__, way][kind].append(share)
    kinds = sorted(shares["log", "ask"])
    rows = ([*row, *(mean(by_kind[kind]) for kind in kinds)] for row, by_kind in shares.items())
    print_table(["stored by", "read by", *kinds], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
