"""The commands' JSON, field by field, and how they find the vault."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from support import PATIENCE, failure, run, run_json, start, write_vault

from wikimem import Wiki

NOTES = {
    "Heron pump.md": '---\ndesigner: "[[Mira Holt]]"\n---\nA piston pump. See [[Spare parts]].\n',
    "people/米拉.md": "---\ntitle: Mira Holt\n---\n\n## Early life\n\nBorn in Skerrow.\n",
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = write_vault(tmp_path_factory.mktemp("small") / "my notes", NOTES)
    with Wiki(folder) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
    return folder


def test_index_counts_each_kind_of_change_and_names_what_it_skips(tmp_path):
    kept = {f"{name}.md": f"# {name}\nAll about the {name}.\n" for name in ("ash", "elm", "oak")}
    vault = write_vault(tmp_path / "notes", kept | {"photo.md": bytes(range(256)) * 8})
    done = run("index", vault, "--json")
    first = json.loads(done.stdout)
    [skipped] = first.pop("skipped")
    assert first.pop("left_out") == {}
    assert first == {"added": 3, "changed": 0, "moved": 0, "removed": 0, "embedded": 3, "pages": 3}
    assert skipped.keys() == {"path", "reason"}
    assert done.stderr == f"warning: skipped photo.md: {skipped['reason']}\n"

    (vault / "ash.md").unlink()
    (vault / "trees").mkdir()
    (vault / "elm.md").rename(vault / "trees/elm.md")
    (vault / "oak.md").write_text("# oak\nIt drops acorns.\n")
    said = run("index", vault).stdout
    assert said.startswith(
        "2 pages in the index: 1 changed, 1 moved, 1 removed, 1 passage embedded"
    )


def test_ask_gives_the_fields_of_the_contract(small):
    done = run("ask", "Born", "in", "Skerrow", "-k", "1", "--vault", small, "--json")
    assert "米拉" in done.stdout
    assert (done.stdout.count("\n"), done.stderr) == (1, "")
    answer = json.loads(done.stdout)
    assert len(bytes.fromhex(answer.pop("id"))) == 4
    score = answer["results"][0]["score"]
    page = {"path": "people/米拉.md", "title": "Mira Holt"}
    text = "## Early life\n\nBorn in Skerrow."
    assert 0 < score <= 1
    assert answer == {
        "question": "Born in Skerrow",
        "found": True,
        "results": [
            page
            | {
                "score": score,
                "passages": [
                    {"heading": "Early life", "lines": [5, 7], "text": text, "score": score}
                ],
                "route": [page | {"via": "match"}],
            }
        ],
    }


def test_a_hop_names_its_entity_and_relation(example):
    question = "Where was the designer of the Heron pump born?"
    results = run_json("ask", question, "--vault", example)["results"]
    assert len(results) == 5
    assert next(r["route"] for r in results if r["title"] == "Mira Holt") == [
        {"path": "projects/Heron pump.md", "title": "Heron pump", "via": "match"},
        {
            "path": "people/Mira Holt.md",
            "title": "Mira Holt",
            "via": "link",
            "entity": "Mira Holt",
            "relation": "designer",
        },
    ]


def test_status_counts_stale_files_and_leaves_them_stale(tmp_path):
    vault = write_vault(tmp_path, {"a.md": "Alpha links to [[b]].\n", "b.md": "Beta.\n"})
    with Wiki(vault) as wiki:
        wiki.index()
    write_vault(vault, {"c.md": "Gamma.\n"})
    status = run_json("status", "--vault", vault)
    assert Path(status.pop("checkpoint")).is_file()
    assert status.pop("entities") >= 2
    assert status == {
        "vault": str(vault),
        "pages": 2,
        "passages": 2,
        "links": 1,
        "stale": 1,
        "left_out": {},
        "encoder": "all-MiniLM-L6-v2",
    }
    assert "1 file changed" in run("status", "--vault", vault).stdout


def test_graph_lists_pages_written_links_and_broken_ones(small, tmp_path):
    expected = {
        "pages": [
            {"path": "Heron pump.md", "title": "Heron pump"},
            {"path": "people/米拉.md", "title": "Mira Holt"},
        ],
        "links": [{"source": "Heron pump.md", "target": "people/米拉.md", "relation": "designer"}],
        "unresolved": [{"source": "Heron pump.md", "name": "Spare parts"}],
    }
    assert json.loads(run("graph", "--format", "json", "--vault", small).stdout) == expected
    assert run("graph", "--vault", small, "-o", tmp_path / "graph.json").stdout == ""
    assert json.loads((tmp_path / "graph.json").read_bytes()) == expected


def test_watch_prints_each_update_and_stops_cleanly(tmp_path):
    vault = write_vault(tmp_path, {"a.md": "Alpha.\n"})
    with start("watch", vault, "--json") as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["added"] == 1
            write_vault(vault, {"b.md": "Beta.\n"})
            assert json.loads(watcher.stdout.readline())["pages"] == 2
        finally:
            watcher.send_signal(signal.SIGTERM)
        assert watcher.wait(PATIENCE) == 0
        assert watcher.stderr.read().endswith("Stopped.\n")


def test_the_vault_is_the_option_else_the_variable_else_a_parent_else_the_last(
    example, small, tmp_path
):
    parent, last = (write_vault(tmp_path / name, {"deep/a.md": "Alpha.\n"}) for name in "pl")
    with Wiki(parent) as wiki:
        wiki.index()
    assert "wikimem index" in failure("status", cwd=tmp_path)
    run("index", "l", cwd=tmp_path)

    def chosen(*args, **options):
        done = run("status", "--json", *args, **options)
        return Path(json.loads(done.stdout)["vault"]), done.stderr

    inside, variable = parent / "deep", {"WIKIMEM_VAULT": small}
    assert chosen("--vault", example, env=variable, cwd=inside) == (example, "")
    assert chosen(env=variable, cwd=inside) == (small, "")
    assert chosen(cwd=inside) == (parent, "")
    assert chosen(cwd=tmp_path) == (last, f"Vault: {last}\n")
    assert "Name the folder" in failure("index", cwd=tmp_path, code=2)
    shutil.rmtree(last)
    assert f"{last}, is gone" in failure("status", cwd=tmp_path)
