"""Logs messy chats, consolidates after each day, and scores the facts and the current values.

python -m benchmarks.chats            # the development chats
python -m benchmarks.chats --blind    # the blind chats and pairs, which are for scoring once
"""

import argparse
import json
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.routing import EVERYDAY, cases, remembered, shares
from benchmarks.tables import print_table
from wikimem import Wiki
from wikimem.encoder.built_in import MULTILINGUAL

BLIND = Path(__file__).with_name("blind_memory")


def score(chat: dict[str, Any], wiki: Wiki, *, show: bool) -> Counter[str]:
    """A drawn fact is right if it holds the key of one that its turn is labelled with."""
    ids, drawn = [], []
    for day, turns in groupby(chat["turns"], lambda turn: turn["date"][:10]):
        with wiki.memory.batch():
            ids += [
                wiki.memory.log(t["text"], speaker=t["speaker"], date=t["date"]).id for t in turns
            ]
        actions = wiki.memory.consolidate(now=day).actions
        drawn += [each for each in actions if each.action in ("draw", "update", "repeat")]

    def holds(action: Any, label: dict[str, Any]) -> bool:
        return ids[label["turn"]] in action.reason and label["key"] in action.text

    labels = chat["facts"] + chat["optional"]
    missed = [label for label in chat["facts"] if not any(holds(a, label) for a in drawn)]
    wrong = [a.text for a in drawn if not any(holds(a, label) for label in labels)]
    outdated = []
    for asked in chat["questions"]:
        results = wiki.ask(asked["question"], verbatim=True).results
        first = results[0].passages[0].plain if results else ""
        if asked["current"] not in first:
            outdated.append((asked["question"], asked["current"], first))
    if show:
        said = [(label["key"], chat["turns"][label["turn"]]["text"]) for label in missed]
        print("Missed:", *said, "Wrong:", *wrong, "Not first:", *outdated, sep="\n  ")
    totals = {"facts": len(chat["facts"]), "drawn": len(drawn), "asked": len(chat["questions"])}
    return Counter(totals, missed=len(missed), wrong=len(wrong), outdated=len(outdated))


def print_chats(file: Path, *, show: bool) -> None:
    counts = {}
    for chat in json.loads(file.read_bytes()):
        with tempfile.TemporaryDirectory() as folder, Wiki(folder) as wiki:
            counts[chat["name"]] = score(chat, wiki, show=show)
    counts["all"] = sum(counts.values(), Counter())
    shares_of = ("missed", "facts"), ("wrong", "drawn"), ("outdated", "asked")
    print_table(
        ("chat", "facts drawn", "precision", "current value first"),
        (
            (name, *(f"{c[of] - c[bad]} of {c[of]}" for bad, of in shares_of))
            for name, c in counts.items()
        ),
    )


def print_blind_pairs() -> None:
    rows = []
    for language in "en", "zh":
        own = [case for case in cases(BLIND / "pairs.jsonl") if case.language == language]
        with tempfile.TemporaryDirectory() as name, Wiki(folder := Path(name)) as wiki:
            wiki.index(encoder=MULTILINGUAL if language == "zh" else None)
            taken = [remembered(wiki, folder, (c.first, c.second))[1] for c in own]
        rows.append((language, len(own), *shares(own, taken)))
    print_table(("language", "pairs", "right", "harmful"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--blind", action="store_true")
    if is_blind := parser.parse_args().blind:
        print_blind_pairs()
    print_chats((BLIND if is_blind else EVERYDAY) / "chats.json", show=not is_blind)


if __name__ == "__main__":
    main()
