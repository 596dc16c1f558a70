"""Filters are applied before the cut to k, and routes may pass through what they leave out."""

import json
import os
from datetime import datetime

import pytest
from support import failure, run, write_vault

from wikimem import Wiki

NOTES = {
    "work/plan.md": "---\ntags: [Project/Alpha]\nstatus: Done\ndate: 2026-03-14\n---\nA pump.",
    "work/deep/log.md": '---\nowner: "[[Ana]]"\nstatus: [open, urgent]\n'
    "created: 5 Jan 2025\n---\nA pump.",
    "daily/2026-03-01.md": "---\nupdated: 2026-09-09\n---\nFixed the pump. #现场 #project",
    "[old]/水泵.md": "The old pump.",
    "workshop.md": "---\ndate: 01/02/2026\n---\nKnitting patterns. #rare",
}
CROWD = {f"crowd/{n}.md": f"Pump number {n} is a pump among pumps." for n in range(120)}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    folder = write_vault(tmp_path_factory.mktemp("filters"), NOTES | CROWD)
    for path in folder.rglob("*.md"):
        os.utime(path, (0, datetime(2020 if path.stem == "水泵" else 2010, 6, 1).timestamp()))
    with Wiki(folder) as opened:
        opened.index(encoder="all-MiniLM-L6-v2")
        yield opened


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"path": "work"}, {"work/plan.md", "work/deep/log.md"}),
        ({"path": "./Work/*.md"}, {"work/plan.md"}),
        ({"path": ["**/log.md", "daily/"]}, {"work/deep/log.md", "daily/2026-03-01.md"}),
        ({"path": "[old]"}, {"[old]/水泵.md"}),
        ({"path": "!crowd/"}, set(NOTES)),
        ({"tag": "#project"}, {"work/plan.md", "daily/2026-03-01.md"}),
        ({"tag": ["project", "现场"]}, {"daily/2026-03-01.md"}),
        ({"tag": "proj"}, set()),
        ({"where": "Status=done"}, {"work/plan.md"}),
        ({"where": ["status = urgent", "owner=Ana"]}, {"work/deep/log.md"}),
        ({"since": "2026-03", "until": "2026-03-01"}, {"daily/2026-03-01.md"}),
        ({"since": "2026-03-14"}, {"work/plan.md"}),
        ({"since": "2020", "until": "2025"}, {"[old]/水泵.md", "work/deep/log.md"}),
    ],
    ids=lambda value: str(sorted(value) if isinstance(value, set) else value),
)
def test_just_the_pages_that_pass_are_ranked(wiki, filters, expected):
    assert {result.path for result in wiki.ask("pump", k=9, **filters).results} == expected


@pytest.mark.parametrize("method", ["wfm", "hybrid", "bm25", "dense", "ppr"])
def test_a_rare_tag_finds_its_page_though_all_others_match_better(wiki, method):
    [result] = wiki.ask("pump", k=1, tag="rare", method=method).results
    assert result.path == "workshop.md"


def test_a_route_passes_through_a_page_that_is_left_out(example):
    with Wiki(example) as wiki:
        answer = wiki.ask("Where was the designer of the Heron pump born?", path="people")
    assert [s.path for s in answer.results[0].route] == [
        "projects/Heron pump.md",
        "people/Mira Holt.md",
    ]
    assert all(result.path.startswith("people/") for result in answer.results)


def test_an_entry_goes_by_its_own_date_and_tags(tmp_path):
    bullets = "- 2024-01-01: Oaks grow. #tree ^a\n- 2026-01-01: Oaks fall. ^b\n"
    with Wiki(write_vault(tmp_path, {"m.md": f"---\nwikimem: facts\n---\n{bullets}"})) as wiki:
        wiki.index()
        for filters, expected in (({"since": "2025"}, "b"), ({"tag": "tree"}, "a")):
            [result] = wiki.ask("oaks", **filters).results
            assert [passage.id for passage in result.passages] == [expected]


def test_a_batch_is_filtered_and_says_when_nothing_passes(wiki):
    done = run("ask", "--vault", wiki.root, "--batch", "-", "--tag", "none", stdin="pump\n")
    assert json.loads(done.stdout)["results"] == []
    assert "No page passes the filters" in done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [(["--where", "status"], "status=done"), (["--since", "2027", "--until", "2026"], "Swap")],
)
def test_a_filter_that_cannot_be_meant_is_refused(wiki, args, cause):
    assert cause in failure("ask", "pump", "--vault", wiki.root, *args, code=None)
