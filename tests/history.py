"""Vaults that change at random, and views of an index to hold against those of a fresh one."""

import random
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from wikimem import Wiki
from wikimem.encoder.built_in import ENGLISH

METHODS = ("wfm", "hybrid", "bm25", "dense", "ppr")
NAMES = (
    "Heron pump", "Mira Holt", "Oak", "Oak (tree)", "Old Wood", "Tarn Mill", "C++", "README",
    "Brass valve", "Mühle", "苍鹭泵", "林小雨", "Eel Weir", "2024_03_01",
)  # fmt: skip
MENTIONS = (*NAMES, "Mira Elin Holt", "brass valves", "the tarn mill", "Mar 1st, 2024")
FOLDERS = ("", "", "people/", "works/", "works/old/", "笔记/", "drafts/")
WORDS = "river gate leaks brass winter repaired designed born flood valley turns ledger".split()  # noqa: SIM905
QUESTIONS = (
    "Where was the designer of the Heron pump born?",
    "oak ledger near Tarn Mill in winter",
    "林小雨设计的苍鹭泵 leaks",
)


class History:
    """Makes random changes to the notes in a folder. Each gives the paths that it touched."""

    def __init__(self, folder, seed, pages):
        self.folder, self.random = Path(folder), random.Random(seed)
        # The notes hold Chinese, and a change of encoder is not the point here.
        self.write(".wikimem/config.toml", f'encoder = "{ENGLISH}"\n')
        while len(self.notes()) < pages:
            self.add()

    def change(self):
        usual = [self.add, self.edit, self.move, self.rename]
        rare = [self.delete, self.move_folder, self.reword_heading, self.ignore, self.spoil]
        rare += [self.swap, self.touch, self.switch_dialect]
        return self.random.choice(usual * 2 + rare if len(self.notes()) > 3 else [self.add])()

    def add(self):
        sections = (
            f"## {self._word()}\n\n{self._prose()}" for _ in range(self.random.randrange(3))
        )
        return self.write(self._path(), "\n\n".join([self._head(), self._prose(), *sections]))

    def edit(self):
        path = self._note()
        return self.write(path, f"{self._read(path)}\n\n{self._prose()}")

    def rename(self):
        """Give a note another title and other aliases."""
        path = self._note()
        return self.write(path, self._head() + "\n\n" + self._read(path).partition("\n\n")[2])

    def reword_heading(self):
        path = self._note()
        return self.write(path, self._read(path).replace("\n## ", "\n## More "))

    def move(self):
        return self._move(self._note(), self._path())

    def swap(self):
        one, other = self._note(), self._note()
        texts = self._read(one), self._read(other)
        return self.write(one, texts[1]) + self.write(other, texts[0])

    def move_folder(self):
        source = self._note().rpartition("/")[0]
        target = self.random.choice(["attic", "works", "people", "drafts", ".trash"])
        return self._move(source, target) if source and not (self.folder / target).exists() else []

    def delete(self):
        (self.folder / (path := self._note())).unlink()
        return [path]

    def touch(self):
        (self.folder / (path := self._note())).touch()
        return [path]

    def spoil(self):
        return self.write(self._note(), "\0\1\2\3" * 20)

    def ignore(self):
        self.write(".wikimemignore", self.random.choice(["", "drafts/", "Oak*.md", "works/old"]))
        return [""]

    def switch_dialect(self):
        if (self.folder / "logseq").exists():
            shutil.rmtree(self.folder / "logseq")
        else:
            self.write("logseq/config.edn", "{}")
        return []

    def notes(self):
        paths = (path.relative_to(self.folder).as_posix() for path in self.folder.rglob("*.md"))
        return sorted(path for path in paths if path[0] != ".")

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text, encoding="utf-8")
        return [path]

    def _read(self, path):
        return (self.folder / path).read_text(encoding="utf-8")

    def _move(self, source, target):
        (self.folder / target).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / source).replace(self.folder / target)
        return [source, target]

    def _note(self):
        return self.random.choice(self.notes())

    def _path(self):
        return f"{self.random.choice(FOLDERS)}{self.random.choice(NAMES)}.md"

    def _word(self):
        return self.random.choice(WORDS)

    def _head(self):
        name, other = self.random.sample(NAMES, 2)
        matter = (
            f'---\ntitle: "{name}"\n---',
            f'---\naliases: ["{name}"]\nmaker: "[[{other}]]"\n---',
        )
        return self.random.choice([*matter, f"# {name}", "Notes."])

    def _prose(self):
        def sentence():
            name = self.random.choice(MENTIONS)
            forms = [f"[[{name}]]", f"[[{name}]]", f"[it](<{self._path()}>)", f"#{self._word()}"]
            forms += [name, name, name.lower(), f"这台{name}是去年修好的"]
            return f"The {self._word()} {self._word()} {self.random.choice(forms)} {self._word()}."

        return " ".join(sentence() for _ in range(self.random.randint(1, 3)))


def view(wiki, methods=METHODS):
    """Give the index's sizes, and the pages, scores and routes of its answers. Refresh nothing."""
    status = replace(wiki.status(), vault="", stale=0)
    return {"status": status} | {
        (method, question): wiki.ask(question, k=50, method=method, refresh=False).results
        for method in methods
        for question in QUESTIONS
    }


def whole_view(wiki):
    """Add the pages and links to `view`, for an index that should be current."""
    assert wiki.status().stale == 0
    return view(wiki) | {"graph": wiki.graph()}


def fresh_view(folder):
    """Give `whole_view` of a new index of the same notes."""
    with tempfile.TemporaryDirectory() as scratch:
        ignored = shutil.ignore_patterns("cache")
        with Wiki(shutil.copytree(folder, Path(scratch, "vault"), ignore=ignored)) as wiki:
            wiki.index()
            return whole_view(wiki)
