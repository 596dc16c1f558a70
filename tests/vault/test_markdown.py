"""Notes as people really save them: encodings, titles, front matter and limits."""

import base64
import os
import random
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from wikimem.vault.markdown import parse_page, read_page
from wikimem.vault.page import Page, SkippedFile

FRENCH = (
    "---\ntitle: Le café de Noël\n---\n\n# Été\n\nNous étions déjà à côté de la forêt, près du "
    "[[château]], où l’élève préférée a reçu une crème brûlée et des pâtés très chers.\n"
)
GERMAN = (
    "---\ntitle: Die Mühle\n---\n\n# Größe\n\nÜber dem Fluß steht die alte Mühle, die für das "
    "[[Städtchen]] früher Getreide mahlte – „schön und nützlich“, wie die Bürger heute sagen.\n"
)
CHINESE = (
    "---\ntitle: 松树的生长\n---\n\n# 习性\n\n松树是一种常见的常绿乔木，广泛分布于中国北方的山区。"
    "它和[[竹子]]、梅花一起被称为岁寒三友，在寒冷的冬天也不会落叶。\n"
)
BLOB = base64.b64encode(random.Random(0).randbytes(1_500_000)).decode()


def read(root, data):
    (root / "a.md").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_page(root, "a.md", "obsidian")


def parse(text, path="a.md", dialect="obsidian"):
    return parse_page(path, text, dialect)


def plain(page):
    return "\n".join(passage.plain for passage in page.passages)


@pytest.mark.parametrize(
    ("text", "encoding", "line_end"),
    [
        (FRENCH, "utf-8-sig", "\n"),
        (FRENCH, "utf-8", "\r\n"),
        (FRENCH, "utf-8", "\r"),
        (GERMAN, "cp1252", "\r\n"),
        (CHINESE, "utf-16", "\r\n"),
        (CHINESE, "gbk", "\r\n"),
    ],
    ids=["bom", "crlf", "cr", "cp1252", "utf-16", "gbk"],
)
def test_a_note_reads_the_same_however_it_was_saved(text, encoding, line_end, tmp_path):
    page = read(tmp_path, text.replace("\n", line_end).encode(encoding))
    assert replace(page, warnings=()) == parse(text)
    assert page.title in ("Le café de Noël", "Die Mühle", "松树的生长")
    assert bool(page.warnings) != encoding.startswith("utf")


def test_a_guessed_encoding_is_named_since_the_guess_can_be_wrong(tmp_path):
    (warning,) = read(tmp_path, FRENCH.encode("cp1252")).warnings
    assert re.match(r"not UTF-8, so read as \S+; .* save it as UTF-8", warning)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_empty_file_is_a_page(encoding, tmp_path):
    assert read(tmp_path, "".encode(encoding)) == parse("")


def test_the_decoder_prints_nothing_of_its_own(tmp_path):
    (tmp_path / "a.md").touch()
    program = (
        "import pathlib, wikimem.vault.markdown as note;"
        "note.read_page(pathlib.Path(), 'a.md', 'obsidian')"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")


def test_decomposed_letters_are_composed_but_the_path_is_kept():
    page = parse("Die Mu\u0308hle " * 100, path="Mu\u0308hle.md")
    assert (page.path, page.title) == ("Mu\u0308hle.md", "Mühle")
    assert set(plain(page).split()) == {"Die", "Mühle"}


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("---\ntitle: Given\n---\n# Heading\n", "Given"),
        ("---\nTitle: Given\n...\nBody.\n", "Given"),
        ("\n---\ntitle: Given\n---\n", "Given"),
        ("---\ntitle: 2026-03-01\n---\n", "2026-03-01"),
        ("---\ntitle: 42\n---\n", "42"),
        ("---\ntitle: 010\n---\n", "010"),
        ("---\ntitle: [[oak|The oak]]\n---\n", "The oak"),
        ("---\ntitle: no\n---\n", "no"),
        ("---\ntitle:\n---\n# The *heading*\n", "The heading"),
        ('---\ntitle: "{{title}}"\n---\n', "My note"),
        ("---\n---\n# Heading\n", "Heading"),
        ("<!-- generated -->\nHeading\n===\n", "Heading"),
        ("Intro.\n\n# Heading\n", "My note"),
        ("## Heading\n", "My note"),
        ("", "My note"),
    ],
)
def test_the_title_is_from_front_matter_then_a_leading_heading_then_the_name(text, title):
    assert parse(text, path="notes/My note.MD").title == title


def test_a_logseq_file_name_is_decoded_for_its_title():
    assert parse("- # Hi", "pages/trees___oak%3F.md", "logseq").title == "trees/oak?"


def test_bad_yaml_is_read_line_by_line_with_a_warning():
    page = parse("---\ntitle: Plans: 2026\ntags: [a, b]\n---\nThe body.\n", path="plans.md")
    assert (page.title, page.tags) == ("Plans: 2026", ("a", "b"))
    assert page.passages[-1].plain == "The body."
    (warning,) = page.warnings
    assert "YAML at line 2" in warning


@pytest.mark.parametrize("top", ["- one\n- two", "Just some prose.", "# one"])
def test_front_matter_that_is_no_mapping_loses_nothing(top):
    page = parse(f"---\n{top}\n---\nThe body.\n")
    assert "The body." in plain(page)
    assert top.split()[-1] in page.title + plain(page) + "".join(page.passages[0].heading)


def test_properties_are_text_and_nested_keys_are_dotted():
    page = parse("---\nyear: 2024\ndone: true\nby: [Ann, Bo]\nplace:\n  city: Oslo\nno:\n---\n")
    assert page.properties == {
        "year": ("2024",),
        "done": ("true",),
        "by": ("Ann", "Bo"),
        "place.city": ("Oslo",),
    }


@pytest.mark.parametrize(
    ("top", "aliases", "tags"),
    [
        ('---\naliases: ["Holt, Mira"]\ntags: ["#a", b c]\n---', ("Holt, Mira",), ("a", "b c")),
        ("---\nalias: Mira, M. Holt\ntags: a b\n---", ("Mira", "M. Holt"), ("a", "b")),
        ("alias:: [[Holt, Mira]], Mira\ntags:: a, [[b c]]", ("Holt, Mira", "Mira"), ("a", "b c")),
    ],
)
def test_aliases_and_tags_are_read_in_every_usual_form(top, aliases, tags):
    page = parse(f"{top}\n\nBody.\n")
    assert (page.aliases, page.tags) == (aliases, tags)


def test_hashtags_are_tags_but_numbers_colours_anchors_and_code_are_not():
    page = parse(
        "#oak, #trees/elm 和 #松树。Not #12, #ff00aa, C#, a#b, `#code` or https://x.org/#top"
    )
    assert page.tags == ("oak", "trees/elm", "松树")


@pytest.mark.parametrize(
    "blob",
    [
        f"![](data:image/png;base64,{BLOB})",
        f'<img src="data:image/png;base64,{BLOB}">',
        "\n".join(BLOB[start : start + 76] for start in range(0, 76_000, 76)),
        f"%%\n## Drawing\n```compressed-json\n{BLOB[:150]}\n\n{BLOB[150:300]}\n```\n%%",
        '```json\n{\n\t"type": "excalidraw",\n\t"elements": []\n}\n```',
        '<svg width="9">\n<path d="M0 0 L9 9"/>\n</svg>',
    ],
    ids=["image", "html", "wrapped", "excalidraw", "excalidraw-json", "svg"],
)
def test_the_prose_round_a_blob_is_read_and_the_blob_is_not(blob, tmp_path):
    page = read(tmp_path, f"Before.\n\n{blob}\n\nAfter.\n")
    (passage,) = page.passages
    assert passage.plain == "Before.\nAfter."
    assert passage.lines == (1, blob.count("\n") + 5)
    assert len(passage.text.replace("\n", "")) < 100


@pytest.mark.parametrize(
    "hard",
    [
        "[" * 100_000,
        "![" * 2_000,
        "> " * 10_000 + "deep",
        "".join("  " * depth + "- deep\n" for depth in range(300)),
        "*a " * 10_000,
        "$$ a\n" * 5_000,
        "|a" * 300 + "|\n" + "|-" * 300 + "|\n" + "|a\n" * 3_000,
        "a" + "\u0316\u0301" * 50_000,
    ],
    ids=lambda text: ascii(text[:6]),
)
def test_what_follows_pathological_markup_is_still_read(hard, tmp_path):
    page = read(tmp_path, f"{hard}\n\nSee [[oak]].\n")
    assert page.passages[-1].links[-1].target == "oak"


def test_yaml_aliases_are_not_expanded():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 30)]
    page = parse("---\nk0: &k0 [laugh]\n" + "\n".join(levels) + "\nme: &me [*me]\n---\nBody.\n")
    assert page.properties == {"k0": ("laugh",)}
    assert page.passages[-1].plain == "Body."


@pytest.mark.parametrize("value", ["[" * 100_000, "[" * 21 + "]" * 21], ids=["unclosed", "closed"])
def test_yaml_nested_past_the_limit_costs_only_a_warning(value):
    page = parse("---\ntitle: Deep\nk: " + value + "\n---\nBody.\n")
    assert (page.title, page.passages[-1].plain) == ("Deep", "Body.")
    assert "read line by line" in page.warnings[0]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + random.Random(0).randbytes(999), "binary"),
        (b"word " * 1_100_000, "5,000,000 characters"),
        (b"[[a]]" * 100_000, "300,000 lines and markup"),
        (b"tags:: " + b"a," * 400_000, "300,000 lines and markup"),
    ],
    ids=["binary", "long", "dense", "tags"],
)
def test_a_file_that_is_no_note_or_is_past_a_limit_is_skipped(data, reason, tmp_path):
    skipped = read(tmp_path, data)
    assert isinstance(skipped, SkippedFile)
    assert reason in skipped.reason


def test_a_stray_nul_does_not_cost_a_note(tmp_path):
    page = read(tmp_path, "The pump was serviced\0 in March, and has run well since.\n")
    assert plain(page) == "The pump was serviced in March, and has run well since."


def test_a_file_that_changed_since_the_scan_is_skipped(tmp_path):
    os.mkfifo(tmp_path / "pipe.md")
    (tmp_path / "folder.md").mkdir()
    (tmp_path / "huge.md").touch()
    os.truncate(tmp_path / "huge.md", 50_000_000)
    for path, reason in {
        "pipe.md": "not a regular file",
        "folder.md": "cannot be read",
        "gone.md": "cannot be read",
        "huge.md": "over the limit",
    }.items():
        assert reason in read_page(tmp_path, path, "obsidian").reason


def test_reading_changes_neither_bytes_nor_times(tmp_path):
    note = tmp_path / "a.md"
    note.write_bytes(CHINESE.encode("gbk"))
    before = note.stat().st_mtime_ns
    assert isinstance(read_page(tmp_path, "a.md", "obsidian"), Page)
    assert (note.read_bytes(), note.stat().st_mtime_ns) == (CHINESE.encode("gbk"), before)


def test_a_heading_under_logseq_properties_is_a_section_and_not_the_title():
    page = parse_page("pages/trees___oak.md", "type:: tree\n\n# Usage\n- firewood\n", "logseq")
    assert page.title == "trees/oak"
    assert page.passages[-1].heading == ("Usage",)
