"""Fuzz the link and passage parsers with atheris.

    pip install atheris
    python benchmarks/fuzz.py CORPUS_FOLDER -max_total_time=1200

An empty corpus folder is seeded with the notes of the link cases. Options are libFuzzer's. An
input that raises, breaks an invariant or is slow is saved in the current folder.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["wikimem", "markdown_it"]):
    from wikimem.vault.links import PageNames, link_keys, page_keys, resolve
    from wikimem.vault.markdown import parse_page

CASES = Path(__file__).parent.parent / "tests" / "cases" / "links.json"
DIALECTS = ("obsidian", "logseq", "dendron")
SOURCE = "trees/a.md"
PAGES = [
    PageNames("oak.md", "Red Oak", ("Quercus",)),
    PageNames("trees/elm.md", "elm", ()),
    PageNames("trees/README.md", "Trees", ()),
]
# The fuzzer cannot see into regular expressions, so it is told the words that they look for.
WORDS = [
    "[[", "]]", "![[", "](", ".md)", "%%", "$$", "<!--", "-->", "```", "~~~", "---\n", ":: ", "[^",
    "]: ", "#[[", "{{embed ", "}}", "https://", "<a href='", "</a>", "<pre>", "<script>", "&#1;",
    "| --- |", "\n\t- ", "\n> ", "\n# ", "> [!note]", "!!! ", "tags:: ", "aliases: ", "&a ", "*a",
    "#+BEGIN_SRC", ":LOGBOOK:", ";base64,", "<svg ", "</svg>", "。", "\u2028", "\x85", "==", " ^",
    "A sentence of some words. ", "一句很长很长的中文句子。",
]  # fmt: skip
# Instrumented and on a busy machine, no 4 kB note needs this long unless time grows quadratically.
OPTIONS = ["-max_len=4096", "-timeout=20", "-len_control=20"]


def check(data: bytes) -> None:
    text = data[1:].decode(errors="ignore")
    page = parse_page(SOURCE, text, DIALECTS[data[0] % len(DIALECTS) if data else 0])
    line_count = text.replace("\r\n", "\n").replace("\r", "\n").count("\n") + 1
    assert page.title
    assert page.passages
    previous = 1
    for passage in page.passages:
        first, last = passage.lines
        assert previous <= first <= last <= line_count
        previous = first
        assert not {"\x00", "\x01", "\x02", "\x1b"} & set(passage.plain)
        for link in passage.links:
            assert link.target
            assert link.label
            assert passage.plain[link.offset : link.offset + len(link.label)] == link.label
            keys = link_keys(link, SOURCE)
            sharing = [p for p in PAGES if keys & page_keys(p.path, p.title, p.aliases)]
            assert resolve(link, SOURCE, PAGES) == resolve(link, SOURCE, sharing)


def seed(corpus: Path) -> None:
    corpus.mkdir(parents=True, exist_ok=True)
    if any(corpus.iterdir()):
        return
    for case in json.loads(CASES.read_text("utf-8")):
        dialect = next((n for n, name in enumerate(DIALECTS) if name in case["name"]), 0)
        note = next(iter(case["files"].values()))
        (corpus / case["name"]).write_bytes(bytes([dialect]) + note.encode())


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    seed(Path(sys.argv[1]))
    with tempfile.NamedTemporaryFile("w") as words:
        for word in WORDS:
            print('"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"', file=words)
        words.flush()
        atheris.Setup([sys.argv[0], f"-dict={words.name}", *OPTIONS, *sys.argv[1:]], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
