"""`links` lists what a page links to and what links to it, each with its line."""

from dataclasses import astuple

import pytest
from support import run, run_json, write_vault

from wikimem import Wiki

NOTES = {
    "Pump.md": """\
---
designer: "[[Mira]]"
---
# Heron pump

Cast in a foundry,
sealed with [cups](parts/Piston%20cups.md),
and tried at [[Sallow Fen|the fen]].
See [[Pump#Parts]], and `[[not a link]]`.

## Parts

Ask [[mira]] or [[Mira]] again.
""",
    "people/Mira.md": "# Mira Holt\n\nShe made\nthe [[Heron pump]].\n",
    "parts/Piston cups.md": "Rubber.\n",
    "日志.md": "今天。\n\n![[Pump]]\n",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("links"), NOTES)) as wiki:
        wiki.index()
        yield wiki


CAST = "Cast in a foundry, sealed with cups, and tried at the fen."


def test_each_link_is_given_once_with_its_relation_and_first_line(wiki):
    assert astuple(wiki.links("heron pump")) == (
        "Pump.md",
        "Heron pump",
        (
            ("people/Mira.md", "Mira Holt", "designer", 2, "designer: Mira"),
            ("parts/Piston cups.md", "Piston cups", "link", 7, CAST),
            ("people/Mira.md", "Mira Holt", "link", 13, "Ask mira or Mira again."),
        ),
        (
            ("people/Mira.md", "Mira Holt", "link", 4, "She made the Heron pump."),
            ("日志.md", "日志", "embed", 3, "Pump"),
        ),
        (("Sallow Fen", "link", 8),),
        (),
    )


def test_links_and_backlinks_agree_with_the_graph(example):
    with Wiki(example) as wiki:
        graph = wiki.graph()
        pages = [wiki.links(page.path) for page in graph.pages]
    written = set(map(astuple, graph.links))
    assert {(p.path, k.path, k.relation) for p in pages for k in p.links} == written
    assert {(k.path, p.path, k.relation) for p in pages for k in p.backlinks} == written
    for link in (link for page in pages for link in page.backlinks):
        assert "[" in (example / link.path).read_text("utf-8").split("\n")[link.line - 1]


def test_the_command_draws_the_three_lists(wiki):
    assert run("links", "Pump", "--vault", wiki.root).stdout == (
        "Heron pump  Pump.md\n"
        "\n3 links\n"
        "  → people/Mira.md  Mira Holt  designer  line 2\n"
        "  → parts/Piston cups.md  line 7\n"
        "  → people/Mira.md  Mira Holt  line 13\n"
        "\n2 backlinks\n"
        "  ← people/Mira.md:4  Mira Holt\n"
        "      She made the Heron pump.\n"
        "  ← 日志.md:3  embed\n"
        "      Pump\n"
        "\n1 broken link\n"
        "  × Sallow Fen  line 8\n"
    )


def test_the_command_prints_json(wiki):
    assert run_json("links", "日志", "--vault", wiki.root) == {
        "path": "日志.md",
        "title": "日志",
        "links": [
            {
                "path": "Pump.md",
                "title": "Heron pump",
                "relation": "embed",
                "line": 3,
                "sentence": "Pump",
            }
        ],
        "mentions": [],
        "backlinks": [],
        "unresolved": [],
    }
