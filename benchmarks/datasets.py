"""Unpacks the data sets as vaults under build/vaults, and indexes them.

The data folder has NAME/corpus.jsonl.gz (rows of id, title and text) or vaults/NAME/pages.tar.gz,
each with an optional questions.jsonl beside it.
"""

import gzip
import json
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wikimem import Wiki
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.layout import Layout
from wikimem.vault.lines import read_lines

VAULTS = Path("build/vaults")

MULTI_HOP = ("hotpotqa", "2wiki", "musique")
REAL = ("commonplace-en", "llmwiki-robotics-zh", "logseq-docs")


def questions_file(data: Path, name: str) -> Path:
    return _source(data, name) / "questions.jsonl"


def labelled(data: Path, name: str) -> list[Labelled]:
    rows = map(json.loads, read_lines(questions_file(data, name)))
    return [Labelled(row["question"], tuple(row["gold"])) for row in rows]


def unpacked(data: Path, name: str) -> Path:
    """Give the vault's folder, written out if it is not there yet."""
    vault, source = VAULTS / name, _source(data, name)
    if not vault.exists():
        draft = vault.with_suffix(".tmp")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        if (source / "pages.tar.gz").exists():
            with tarfile.open(source / "pages.tar.gz") as archive:
                archive.extractall(draft, filter="data")
        else:
            _write_corpus(source / "corpus.jsonl.gz", draft)
        draft.rename(vault)
    return vault.resolve()


def indexed(data: Path, name: str) -> Path:
    """Give the vault's folder, with a current index."""
    with Wiki(unpacked(data, name)) as wiki:
        wiki.index()
        return wiki.root


@contextmanager
def copied(data: Path, name: str) -> Iterator[Path]:
    """Give a copy of an indexed vault, with an empty journal."""
    with tempfile.TemporaryDirectory() as scratch:
        vault = shutil.copytree(indexed(data, name), Path(scratch, name))
        shutil.rmtree(Layout(vault).journal, ignore_errors=True)
        with Wiki(vault) as wiki:
            wiki.index()
        yield vault


def _source(data: Path, name: str) -> Path:
    return data / name if (data / name).is_dir() else data / "vaults" / name


def _write_corpus(corpus: Path, vault: Path) -> None:
    with gzip.open(corpus, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            # The untitled rows of musique-train are extracted triples, and not passages.
            if row["title"] or corpus.parent.name != "musique-train":
                title = json.dumps(row["title"], ensure_ascii=False)
                text = f"---\ntitle: {title}\n---\n{row['text'].strip()}\n"
                (vault / f"{row['id']}.md").write_text(text, encoding="utf-8")
