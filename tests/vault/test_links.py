"""Which links a note holds, and where they lead."""

import json
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from wikimem.vault.discovery import scan
from wikimem.vault.links import PageNames, link_keys, page_keys, resolve
from wikimem.vault.markdown import parse_page, read_page
from wikimem.vault.page import Link, Page

CASES = json.loads((ROOT / "tests/cases/links.json").read_text("utf-8"))


def links(text, dialect="obsidian"):
    page = parse_page("a.md", text, dialect)
    return [link for passage in page.passages for link in passage.links]


def link_to(target, style="wiki"):
    return Link(target, style, "link", target, 0)


def untitled(*paths):
    return [PageNames(path, "Untitled", ()) for path in paths]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_vault_has_the_links_that_its_tool_shows(case, tmp_path):
    for path, text in case["files"].items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(text.encode())
    found = scan(tmp_path)
    pages = [read_page(tmp_path, path, found.dialect) for path in found.stamps]
    pages = [page for page in pages if isinstance(page, Page)]  # A case's PDF is not a real one.
    by_key = defaultdict(set)
    for page in pages:
        for key in page_keys(page.path, page.title, page.aliases):
            by_key[key].add(PageNames(page.path, page.title, page.aliases))
    edges = set()
    for page in pages:
        for link in (link for passage in page.passages for link in passage.links):
            candidates = {c for key in link_keys(link, page.path) for c in by_key[key]}
            if (target := resolve(link, page.path, candidates)) not in (None, page.path):
                edges.add((page.path, target))
    assert edges == {tuple(pair) for pair in case["links"]}, case["why"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[oak]] ![[elm]]", [("oak", "link"), ("elm", "embed")]),
        ("![summary](oak.md)", [("oak.md", "embed")]),
        ('---\nDesigner: "[[oak]]"\n---\n', [("oak", "designer")]),
        (
            "---\nup: [[oak]], [[elm]]\nby:\n- [[ash]]\n---\n",
            [("oak", "up"), ("elm", "up"), ("ash", "by")],
        ),
        ("---\nrelated:\n  - oak\n---\n", []),
        (
            "Text.\n\n**Parent**:: [[oak]], [[elm]]\n[[ash]]",
            [("oak", "parent"), ("elm", "parent"), ("ash", "link")],
        ),
        ("It is [near:: [[elm]]] and [[ash]].", [("elm", "near"), ("ash", "link")]),
        ("It is (under:: [[elm (tree)]], [[ash]]).", [("elm (tree)", "under"), ("ash", "under")]),
        ("- part_of [[oak]] (since [[May]])", [("oak", "part_of"), ("May", "link")]),
        ('- "grows near" [[oak]]', [("oak", "grows near")]),
        ("## Relations\n- requires [[oak]]", [("oak", "requires")]),
        ("- 作者：[[oak]]、[[elm]]", [("oak", "作者"), ("elm", "作者")]),
        ("- prune [[oak]]", [("oak", "link")]),
        ("- Note: [[oak]] grows slowly", [("oak", "link")]),
    ],
)
def test_a_link_is_named_after_the_key_that_holds_it(text, expected):
    assert [(link.target, link.relation) for link in links(text)] == expected


@pytest.mark.parametrize(
    ("text", "target", "label"),
    [
        ("[[oak#Leaves]]", "oak", "oak > Leaves"),
        ("[[oak#^b1|its age]]", "oak", "its age"),
        ("[[C#]]", "C#", "C#"),
        ("[[Notes [draft] two]]", "Notes [draft] two", "Notes [draft] two"),
        ("[[snake_case_name]]", "snake_case_name", "snake_case_name"),
        ("[the **big** `one`](oak%20tree.md#top)", "oak tree.md", "the big one"),
        ("[![badge](b.png)](oak.md)", "oak.md", "badge"),
        ("[[1]](oak.md)", "oak.md", "[1]"),
        ("[[oak]](a tree)", "oak", "oak"),
        ("[tree](trees\\oak.md)", "trees/oak.md", "tree"),
        ('<a href="oak.md">the oak</a>', "oak.md", "the oak"),
        ("| a | b |\n|---|---|\n| x | [[oak|the oak]] |", "oak", "the oak"),
        ("<details>\n[[oak]]\n</details>", "oak", "oak"),
        ("!!! note\n\n    See [it](oak.md).", "oak.md", "it"),
        ("## Plan\n\t- [[oak]]", "oak", "oak"),
        ("It costs $5, or $10 with [[oak]] and $15 without.", "oak", "oak"),
        ("这本5$，见[[松树]]，那本10$。", "松树", "松树"),
        ("I am 100%% sure.\n\n[[oak]]\n\n```\n%%time\n```", "oak", "oak"),
    ],
)
def test_a_link_has_the_target_and_label_that_a_reader_sees(text, target, label):
    assert [(link.target, link.label) for link in links(text)] == [(target, label)]


@pytest.mark.parametrize(
    "text",
    [
        "[mail](mailto:a@example.com) [app](obsidian://open?file=oak) [web](//example.com/oak)",
        "[script](tools/run.py) [top](#top) [[photo.JPG]] [page]({{site}}/oak.md)",
        "[[1]](https://example.com) and [[2]]\n\n[2]: https://example.com",
        "Text.\n\n    indented [[oak]]",
        "Shown %% hidden\n\n- [[oak]]\n\nstill hidden %% shown",
    ],
)
def test_what_leads_to_no_note_is_not_a_link(text):
    assert links(text) == []


def test_a_hashtag_links_to_a_page_in_logseq_and_dendron():
    assert [link.target for link in links("- a #tree", "logseq")] == ["tree"]
    assert [link.target for link in links("a #tree.oak.", "dendron")] == ["tags.tree.oak"]


def test_a_dendron_note_is_known_by_its_front_matter():
    top = "---\nid: x1\ntitle: A\ndesc: ''\nupdated: 1635389798356\ncreated: 1635389772602\n---\n"
    assert [link.target for link in links(top + "[[the big one|tree.oak]]")] == ["tree.oak"]


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("../trees/", "trees/README.md"),
        ("../trees", "trees/README.md"),
        ("../trees/index.html", "trees/README.md"),
        ("../trees/oak.html", "trees/oak.md"),
        ("/trees/oak/", "trees/oak.md"),
        ("../../trees/oak/", "trees/oak.md"),
        ("..", "index.md"),
        ("trees/oak.md", "trees/oak.md"),
        ("oak.md", "trees/oak.md"),
        ("./oak.md", None),
        ("../../index.md", None),
    ],
)
def test_a_markdown_link_follows_the_habits_of_documentation_sites(target, expected):
    pages = untitled("index.md", "trees/README.md", "trees/oak.md")
    assert resolve(link_to(target, "markdown"), "guide/a.md", pages) == expected


def test_a_shared_name_goes_to_the_same_folder_then_the_shortest_path_then_the_first():
    pages = untitled("a/deep/oak.md", "c/oak.md", "b/oak.md")
    assert resolve(link_to("oak"), "a/deep/x.md", pages) == "a/deep/oak.md"
    assert resolve(link_to("oak"), "x.md", pages) == "b/oak.md"


@pytest.mark.parametrize(
    ("target", "page"),
    [
        ("Mar 1st, 2024", PageNames("journals/2024_03_01.md", "2024_03_01", ())),
        ("March 12th, 2024", PageNames("journals/2024_03_12.md", "2024_03_12", ())),
        ("2024-03-01", PageNames("journals/2024_03_01.md", "2024_03_01", ())),
        ("oak#Bark", PageNames("pages/oak.md", "Untitled", ())),
        ("Old Wood", PageNames("old-wood.md", "Untitled", ())),
        ("/memory command", PageNames("n1.md", "/memory command", ())),
        ("trees", PageNames("plants/trees/index.md", "Untitled", ())),
    ],
)
def test_a_name_that_matches_no_file_falls_back_on_other_spellings(target, page):
    assert resolve(link_to(target), "a.md", [page]) == page.path


def test_a_link_to_one_readme_shares_no_key_with_the_others():
    keys = link_keys(link_to("../trees/README.md", "markdown"), "guide/a.md")
    assert keys & page_keys("trees/README.md", "README", ())
    assert not keys & page_keys("ponds/README.md", "README", ())


names = st.sampled_from(["oak", "Oak", "red oak", "red-oak", "index", "README", "a___oak", "a"])
paths = st.lists(names, min_size=1, max_size=3).map("/".join)
targets = st.tuples(
    st.sampled_from(["", "", "/", "./", "../"]), paths, st.sampled_from(["", ".md", "/", ".html"])
).map("".join)
vaults = st.lists(
    st.builds(PageNames, paths.map("{}.md".format), paths, st.lists(paths, max_size=1).map(tuple)),
    max_size=12,
    unique_by=lambda page: page.path,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(targets, st.sampled_from(["wiki", "markdown"]), paths, vaults)
def test_only_pages_that_share_a_key_matter_and_their_order_does_not(target, style, source, pages):
    link, source = link_to(target, style), f"{source}.md"
    keys = link_keys(link, source)
    sharing = [page for page in pages if keys & page_keys(page.path, page.title, page.aliases)]
    assert resolve(link, source, pages) == resolve(link, source, reversed(sharing))
