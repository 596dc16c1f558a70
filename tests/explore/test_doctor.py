"""`doctor` finds what is wrong with the notes and the index, and says what to do."""

import pytest
from support import run, run_json, write_vault

from wikimem import Wiki
from wikimem.cli.render_reports import print_checkup
from wikimem.reports import Checkup, Finding

SOUND = {"a.md": "See [[b]].\n", "b.md": "Text.\n"}
MESSY = {
    "Home.md": "\n\n[[Heron pmup]]\n[[仓鹭水泵]]\n[x](old/Otter.md)\n[[2024-03-02]]\n[[Moon]]\n",
    "Hub.md": "[[Heron pump]] [[苍鹭水泵]] [[Otter]] [[2024-03-01]] [[Home]] [[a/Ash]] [[b/Ash]]\n",
    "Heron pump.md": "---\ntitle: Heron: a pump\n---\nText.\n",
    "苍鹭水泵.md": "A pump.\n",
    "new/Otter.md": "---\naliases: [home]\n---\nA pump.\n",
    "2024-03-01.md": "Die Mühle steht schön am Fluß, über der Brücke.\n".encode("cp1252"),
    "a/Ash.md": "[up](README.md) [[b/README]]\n",
    "b/Ash.md": "Another.\n",
    "a/README.md": "One.\n",
    "b/README.md": "Two.\n",
    "Alone.md": "Only [[Alone]] and [[Moon]].\n",
    "memory/facts/Ash.md": "---\nwikimem: facts\n---\n",
    "binary.md": bytes(range(256)) * 8,
}


def findings(folder, *, index=False):
    with Wiki(folder) as wiki:
        if index:
            wiki.index(encoder="all-MiniLM-L6-v2")
        return wiki.doctor().findings


def kinds(folder, **options):
    return [finding.kind for finding in findings(folder, **options)]


@pytest.fixture(scope="module")
def messy(tmp_path_factory):
    folder = write_vault(tmp_path_factory.mktemp("messy"), MESSY)
    (folder / "dangling.md").symlink_to("nowhere.md")
    found = findings(folder, index=True)
    return lambda kind: [finding for finding in found if finding.kind == kind]


def test_a_sound_vault_has_no_findings(tmp_path):
    assert findings(write_vault(tmp_path, SOUND), index=True) == ()
    assert run("doctor", "--vault", tmp_path).stdout.startswith("Nothing is wrong")


def test_a_broken_link_has_its_place_and_the_page_that_was_likely_meant(messy):
    meant = [
        (f.path, f.line, f.advice.partition("“")[2].partition("”")[0]) for f in messy("broken_link")
    ]
    assert sorted(meant) == [
        ("Alone.md", 1, ""),
        ("Home.md", 3, "Heron pump.md"),
        ("Home.md", 4, "苍鹭水泵.md"),
        ("Home.md", 5, "new/Otter.md"),
        ("Home.md", 6, ""),  # Another day is no typo.
        ("Home.md", 7, ""),
    ]


def test_an_orphan_has_no_link_either_way_and_is_no_memory_page(messy):
    assert [finding.path for finding in messy("orphan")] == ["Alone.md"]


def test_file_names_and_aliases_can_be_duplicates_but_readmes_and_memory_pages_cannot(messy):
    assert [(finding.message, finding.path) for finding in messy("duplicate_name")] == [
        ("2 pages are called “Home”.", "Home.md"),
        ("2 pages are called “Home”.", "new/Otter.md"),
        ("2 pages are called “Ash”.", "a/Ash.md"),
        ("2 pages are called “Ash”.", "b/Ash.md"),
    ]


def test_skipped_and_misread_files_are_named_once_with_the_reason(messy):
    said = [(f.path, f.message) for f in messy("skipped_file") + messy("misread_note")]
    reasons = {
        "dangling.md": "dangling",
        "binary.md": "binary",
        "2024-03-01.md": "not UTF-8",
        "Heron pump.md": "not valid YAML at line 2",
    }
    assert [path for path, _ in said] == list(reasons)
    assert all(reasons[path] in message for path, message in said)


def test_a_stale_index_is_reported_and_the_links_are_checked_as_they_are_now(tmp_path):
    assert kinds(write_vault(tmp_path, SOUND | {"b.md": "[[c]]"}), index=True) == ["broken_link"]
    assert kinds(write_vault(tmp_path, {"c.md": "Written now."})) == ["stale_index"]
    assert kinds(tmp_path) == []


def test_with_no_index_the_files_are_still_checked_and_nothing_is_written(tmp_path):
    write_vault(tmp_path, {"binary.md": MESSY["binary.md"]})
    missing, skipped = run_json("doctor", "--vault", tmp_path)["findings"]
    assert (missing["kind"], skipped["path"]) == ("missing_index", "binary.md")
    assert f"wikimem index {tmp_path}" in missing["advice"]
    assert not (tmp_path / ".wikimem").exists()


@pytest.mark.parametrize("name", ["index.sqlite", "vectors*"])
def test_a_damaged_index_is_reported_and_the_advice_mends_it(tmp_path, name):
    findings(write_vault(tmp_path, SOUND), index=True)
    [file] = tmp_path.glob(f".wikimem/cache/index-*/{name}")
    file.write_bytes(b"\x55" * file.stat().st_size)
    [finding] = findings(tmp_path)
    assert (finding.kind, "--rebuild" in finding.advice) == ("damaged_index", True)
    with Wiki(tmp_path) as wiki:
        wiki.index(rebuild=True)
    assert kinds(tmp_path) == []


@pytest.mark.parametrize("was_embedded", [False, True])
def test_a_missing_encoder_is_reported(tmp_path, was_embedded):
    vault = write_vault(tmp_path / "vault", SOUND)
    bare = {"WIKIMEM_CACHE": tmp_path / "cache", "HF_HOME": tmp_path / "hub", "HF_HUB_OFFLINE": 1}
    if was_embedded:
        findings(vault, index=True)
    else:
        run("index", vault, env=bare)
    [finding] = run_json("doctor", "--vault", vault, env=bare)["findings"]
    assert finding["kind"] == "no_encoder"


def test_thousands_of_findings_make_a_short_summary_and_all_lists_each(tmp_path, capsys):
    broken = [Finding("broken_link", f"{n}.md", f"No {n % 900}.", "Write.", 1) for n in range(2000)]
    typo = Finding("broken_link", "typo.md", "No pmup.", "Change it to pump.", 1)
    orphans = [Finding("orphan", f"lone{n}.md", "Alone.", "Link it.") for n in range(1000)]
    checkup = Checkup((*broken, typo, *orphans))
    print_checkup(checkup, tmp_path, whole=False)
    summary = capsys.readouterr().out
    assert len(summary.splitlines()) < 50
    for part in (
        "2,001 broken links",
        "Change it to pump.",
        "1,000 orphans",
        "990 more",
        "Link it.",
    ):
        assert part in summary
    print_checkup(checkup, tmp_path, whole=True)
    assert capsys.readouterr().out.count(".md") == 3001
