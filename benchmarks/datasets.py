"""The evaluation sets: their names, their questions, and copies that may be written to."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pretraining.vaults import indexed, questions_file
from wikimem import Wiki
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.layout import Layout
from wikimem.vault.line_reader import read_lines

MULTI_HOP = ("hotpotqa", "2wiki", "musique")
REAL = ("commonplace-en", "llmwiki-robotics-zh", "logseq-docs")
PEOPLE = ("ray-docs", "dbt-docs", "wasabi-docs", "doc2dial", "scifact")


def labelled(data: Path, name: str) -> list[Labelled]:
    return read_questions(questions_file(data, name))


def read_questions(file: Path) -> list[Labelled]:
    rows = map(json.loads, read_lines(file))
    return [Labelled(row["question"], tuple(row["gold"])) for row in rows]


@contextmanager
def copied(data: Path, name: str) -> Iterator[Path]:
    """Give a copy of an indexed vault, with an empty journal."""
    with tempfile.TemporaryDirectory() as scratch:
        vault = shutil.copytree(indexed(data, name), Path(scratch, name))
        shutil.rmtree(Layout(vault).journal, ignore_errors=True)
        with Wiki(vault) as wiki:
            wiki.index()
        yield vault
