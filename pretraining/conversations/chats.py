"""Reads the conversations beside this file, and logs each in a vault of its own.

# 2024-01-14 18:20          starts a session
Priya: We got a dog! {dog}  is a turn, perhaps with tags
? What pets has Priya? | dog cat    is a question, with the tags of its evidence
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from xxhash import xxh32_hexdigest

from wikimem import Wiki
from wikimem.vault.line_reader import read_lines

VAULTS = Path("build/vaults")

_TURN = re.compile(r"(?P<speaker>[^:：]+)[:：] ?(?P<text>.*?)(?: \{(?P<tags>[\w ]+)\})?")


@dataclass(frozen=True, slots=True)
class Chat:
    """A vault, and each question with the turns that answer it, counted from 0."""

    vault: Path
    questions: dict[str, list[int]]


def chats() -> list[Chat]:
    """Give every conversation. One that is not yet in a vault is logged first."""
    return [_chat(file) for file in sorted(Path(__file__).parent.glob("*.txt"))]


def _chat(file: Path) -> Chat:
    turns, tagged, questions, date = [], {}, {}, ""
    for line in read_lines(file):
        if line.startswith("# "):
            date = line[2:]
        elif line.startswith("? "):
            question, tags = line[2:].split(" | ")
            questions[question] = sorted({tagged[tag] for tag in tags.split()})
        elif turn := _TURN.fullmatch(line):
            tagged |= dict.fromkeys((turn["tags"] or "").split(), len(turns))
            turns.append((turn["text"], turn["speaker"], date))
    vault = VAULTS / f"chat-{file.stem}-{xxh32_hexdigest(repr(turns).encode())}"
    if not vault.exists():
        shutil.rmtree(draft := vault.with_suffix(".tmp"), ignore_errors=True)
        draft.mkdir(parents=True)
        with Wiki(draft) as wiki, wiki.memory.batch():
            for text, speaker, date in turns:
                wiki.memory.log(text, speaker=speaker, date=date)
        draft.rename(vault)
    return Chat(vault, questions)
