"""Unpacks the data sets as vaults under build/vaults, and indexes them.

The data folder has NAME/corpus.jsonl.gz (rows of id, title and text), or pages.tar.gz under
vaults/NAME or people/NAME, each with an optional questions.jsonl beside it.
"""

import gzip
import json
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pretraining.sphinx_sites import PACKAGES, write_site
from wikimem import Wiki

VAULTS = Path("build/vaults")
TINY = Path(__file__).parent / "questions" / "tiny-vaults.jsonl"


def questions_file(data: Path, name: str) -> Path:
    """Give the file of a set's own questions, which need not exist."""
    return _source(data, name) / "questions.jsonl"


def unpacked(data: Path, name: str) -> Path:
    """Give the vault's folder, written out if it is not there yet."""
    vault, source = VAULTS / name, _source(data, name)
    if not vault.exists():
        draft = vault.with_suffix(".tmp")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        if name in PACKAGES:
            write_site(name, draft)
        elif (source / "pages.tar.gz").exists():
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


def tiny_vaults() -> Iterator[tuple[Path, list[dict[str, Any]]]]:
    """Yield the indexed folder of each tiny vault, with its questions."""
    for row in map(json.loads, TINY.read_text(encoding="utf-8").splitlines()):
        vault = VAULTS / "tiny" / row["name"]
        for path, text in row["files"].items():
            if not (vault / path).exists():
                (vault / path).parent.mkdir(parents=True, exist_ok=True)
                (vault / path).write_text(text, encoding="utf-8")
        with Wiki(vault) as wiki:
            wiki.index()
        yield wiki.root, row["questions"]


def _source(data: Path, name: str) -> Path:
    places = data / name, data / "people" / name
    return next(filter(Path.is_dir, places), data / "vaults" / name)


def _write_corpus(corpus: Path, vault: Path) -> None:
    with gzip.open(corpus, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            # The untitled rows of musique-train are extracted triples, and not passages.
            if row["title"] or corpus.parent.name != "musique-train":
                title = json.dumps(row["title"], ensure_ascii=False)
                text = f"---\ntitle: {title}\n---\n{row['text'].strip()}\n"
                (vault / f"{row['id']}.md").write_text(text, encoding="utf-8")
