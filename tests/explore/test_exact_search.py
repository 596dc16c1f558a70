"""`search` is exact and complete, with Obsidian's operators."""

import json
import subprocess
import sys

import pytest
from plain_scan import PlainScan
from support import failure, run, run_json, write_vault

from wikimem import Wiki, WikimemError

NOTES = {
    "work/meeting.md": "---\nstatus: draft\ntags: [work/acme]\ndate: 2026-03-02\n---\n"
    '# Plans\n\nThey said "hello" about the Star\nWars set.\n\n'
    "## Baking\n\nMix the flour.\nAdd milk.\n\n"
    "- [ ] Call Ben\n- [x] Email Ana\n\n```\n- [ ] Not a task #fake\n```\n",
    "home/meetup.md": "---\nstatus: undone\ndate: 2026-03-09\n---\n"
    "Wars of the star. Mix C++ and milk.\n\n"
    "Rated [rating:: five] at https://pumps.example/x. #home\n\n- TODO water the ferns\n",
    "笔记/水泵.md": "---\ndate: 2026-01-01\n---\n苍鹭泵是一种太阳能水泵，用于PVC深井。\n",
}
PATHS = dict(zip("whz", NOTES, strict=True))


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    root = write_vault(tmp_path_factory.mktemp("search"), NOTES)
    with Wiki(root) as opened:
        opened.index(encoder="all-MiniLM-L6-v2")
        yield opened


@pytest.mark.parametrize(
    ("query", "pages"),
    [
        ("star wars", "wh"),
        ('"star wars"', "w"),
        ('"said \\"hello\\" about"', "w"),
        ("flour OR ferns", "wh"),
        ("flour milk OR 水泵 ferns", "w"),
        ("milk (flour OR 水泵)", "w"),
        ("milk -flour", "h"),
        ("-(flour OR ferns)", "z"),
        ("flo", ""),
        ("flo*", "w"),
        ("meetup", "h"),
        ("content:meetup", ""),
        ("太阳能 pvc", "z"),
        ("太能", ""),
        ("C++", "h"),
        ("https://pumps.example/x", "h"),
        ("tag:#work", "w"),
        ("tag:wor OR tag:fake", ""),
        ("path:(work OR 笔记)", "wz"),
        ("file:meet -path:home", "w"),
        ("[status]", "wh"),
        ("[status:done]", ""),
        ("[Status:draft OR undone] -[rating]", "w"),
        ("[rating:five]", "h"),
        ("line:(mix milk)", "h"),
        ("block:(mix milk)", "wh"),
        ("section:(star flour)", ""),
        ("task-todo:(call OR email OR water)", "wh"),
        ("task-done:call OR task:task", ""),
        ("match-case:Star", "w"),
        ("", "whz"),
    ],
)
def test_an_operator_finds_what_obsidians_help_says(wiki, query, pages):
    found = wiki.search(query)
    assert {result.path for result in found.results} == {PATHS[each] for each in pages}
    assert (found.total, found.found) == (len(pages), bool(pages))


def test_generated_queries_find_what_a_plain_scan_does(example):
    with Wiki(example) as wiki:
        scan = PlainScan(example, [page.path for page in wiki.graph().pages], 0)
        for query, expected in (scan.query() for _ in range(150)):
            assert {result.path for result in wiki.search(query).results} == expected, query


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ('pump "heron', "character 6.*\n.*quotation"),
        ("(a OR b", "its end.*\n.*bracket"),
        ("a) b", "character 2"),
        ("OR a OR", "its end"),
        ("[status:", "its end"),
        ("-(" * 80 + "a" + ")" * 80, "nested"),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_query_names_the_place_and_the_mend(wiki, query, message):
    with pytest.raises(WikimemError, match=message):
        wiki.search(query)


def test_filters_alone_list_pages_by_date_and_k_leaves_the_total(wiki):
    found = run_json(
        "search", "--since", "2026-03", "--sort", "date", "-k", 1, "--vault", wiki.root
    )
    assert ([r["path"] for r in found["results"]], found["total"]) == ([PATHS["h"]], 2)
    assert (
        run("search", "milk", "-flour", "--paths", "--vault", wiki.root).stdout
        == "home/meetup.md\n"
    )


def test_tasks_are_passages_and_show_their_boxes(wiki):
    def tasks(state):
        return [p.text for r in wiki.search(tasks=state, sort="path").results for p in r.passages]

    assert tasks("open") == ["- TODO water the ferns", "- [ ] Call Ben"]
    assert tasks("done") == ["- [x] Email Ana"]
    shown = " ".join(run("ask", "Call Ben, email Ana", "--vault", wiki.root).stdout.split())
    assert "[ ] Call Ben" in shown
    assert "[x] Email Ana" in shown


def test_searching_loads_no_encoder(wiki):
    script = (
        "import sys, wikimem; wikimem.Wiki(sys.argv[1]).search('milk');"
        "print('onnxruntime' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, wiki.root], text=True) == "False\n"
    )


def test_two_vaults_give_one_ranking_and_other_commands_refuse_the_second(wiki, example):
    both = "--vault", wiki.root, "--vault", example
    for question, vault in ("Who designed the Heron pump?", example), ("mix the flour", wiki.root):
        assert run_json("ask", question, *both)["results"][0]["vault"] == str(vault)
    listed = run("search", "flour OR Skerrow", "--paths", *both).stdout.splitlines()
    assert {str(wiki.root / PATHS["w"]), str(example / "people/Mira Holt.md")} <= set(listed)
    assert "one vault" in failure("read", "x", *both, code=2)


def test_open_leads_to_a_result_and_no_name_becomes_a_command(tmp_path):
    name = "-a $(touch x); b&c#.md"
    write_vault(tmp_path, {name: "# One\n\nText.\n\n## Two\n\nThe quince is ripe.\n"})
    run("index", tmp_path)
    run("search", "quince", "--vault", tmp_path)
    show = f"{sys.executable} -c 'import sys, json; print(json.dumps(sys.argv[1:]))'"
    opened = run("open", "1", "--with", "editor", env={"VISUAL": show}).stdout
    assert json.loads(opened) == ["+5", str(tmp_path / name)]
    url = run("open", "One", "--with", "obsidian", "--print", "--vault", tmp_path).stdout
    assert url.endswith("%2F-a%20%24%28touch%20x%29%3B%20b%26c%23.md\n")
    assert "no result 2" in failure("open", "2")
