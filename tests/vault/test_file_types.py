"""PDFs, canvases and other kinds of file, and vaults as their apps read them."""

import json
import zlib

import pytest
from support import ROOT, write_vault

from wikimem import Wiki

REPORTS = [
    json.loads(line) for line in (ROOT / "tests/cases/reports.jsonl").read_bytes().splitlines()
]


def pdf(*pages, trailer=b"", content=None):
    """Write a PDF by its specification, with a line of text on each page."""
    kids = b" ".join(b"%d 0 R" % (4 + 2 * at) for at in range(len(pages)))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages)),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for text in pages:
        stream = content or zlib.compress(b"BT /F 12 Tf 50 700 Td (%s) Tj ET" % text.encode())
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]"
            b"/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>" % (len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R" + trailer + b">>\n%%EOF\n"


def indexed(root, files):
    write_vault(root, {path: text for path, text in files.items() if isinstance(text, str)})
    for path, data in files.items():
        if isinstance(data, bytes):
            (root / path).write_bytes(data)
    wiki = Wiki(root)
    return wiki, wiki.index()


def links(wiki):
    return {(link.source, link.target) for link in wiki.graph().links}


@pytest.mark.parametrize("case", REPORTS, ids=lambda case: case["name"])
def test_a_fault_that_users_of_other_tools_reported_is_absent(tmp_path, case):
    wiki, _ = indexed(tmp_path, case["files"])
    if "links" in case:
        assert links(wiki) == set(map(tuple, case["links"]))
    else:
        assert wiki.ask(case["question"]).results[0].path == case["first"]


def test_a_pdf_is_a_page_with_page_numbers_and_a_link_to_it_is_an_edge(tmp_path):
    manual = pdf("Unpack the pump.", "", "The valve opens at [[three]] bar.")
    wiki, _ = indexed(
        tmp_path,
        {"manual.pdf": manual, "a.md": "See [[manual.pdf#page=3]] and [[manual]], ![[gone.pdf]]."},
    )
    for found in wiki.ask("When does the valve open?"), wiki.search('"[[three]] bar"'):
        assert (found.results[0].path, found.results[0].passages[0].page) == ("manual.pdf", 3)
    assert links(wiki) == {("a.md", "manual.pdf")}
    assert [each.name for each in wiki.graph().unresolved] == ["manual"]
    assert wiki.read("manual.pdf#page=3").text == "The valve opens at [[three]] bar.\n"


def test_a_file_that_gives_no_text_is_skipped_with_its_reason(tmp_path):
    lock = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>" % (
        b"1" * 64,
        b"2" * 64,
    )
    files = {
        "damaged.pdf": b"%PDF-1.4 nothing",
        "encrypted.pdf": pdf("Secret.", trailer=lock),
        "scan.pdf": pdf(""),
        "3,000 pages.pdf": pdf(*["x"] * 3001),
        "valid JSON.canvas": '{"nodes": [',
        "laid out.canvas": '{"nodes": [1]}',
    }
    _, report = indexed(tmp_path, files | {"a.md": "A note."})
    assert (report.pages, len(report.skipped)) == (1, len(files))
    assert all(file.path.rpartition(".")[0] in file.reason for file in report.skipped)


def test_a_canvas_has_its_cards_as_text_and_its_arrows_as_links(tmp_path):
    nodes = [
        {"id": "a", "type": "text", "text": "Order [[Slate]]"},
        {"id": "b", "type": "file", "file": "x/Roof (old).md"},
    ]
    canvas = {"nodes": nodes, "edges": [{"fromNode": "a", "toNode": "b", "label": "for"}]}
    wiki, _ = indexed(
        tmp_path,
        {"plan.canvas": json.dumps(canvas), "Slate.md": "Grey.", "x/Roof (old).md": "Leaks."},
    )
    found = {(link.path, link.relation) for link in wiki.links("plan.canvas").links}
    assert found == {("Slate.md", "link"), ("x/Roof (old).md", "link"), ("x/Roof (old).md", "for")}


def test_a_setting_turns_kinds_on_and_off_and_the_rest_are_counted(tmp_path):
    wiki, report = indexed(
        tmp_path, {"a.txt": "# [[no]] link", "b.qmd": "Text.", "c.png": b"", "d.PNG": b""}
    )
    assert (report.pages, report.left_out) == (1, {"png": 2, "txt": 1})
    (tmp_path / ".wikimem/config.toml").write_text('file_types = ["txt"]')
    assert [(page.path, page.title) for page in wiki.graph().pages] == [("a.txt", "a")]
    assert (wiki.status().left_out, wiki.graph().unresolved) == ({"png": 2, "qmd": 1}, ())


@pytest.mark.parametrize(
    "settings",
    [
        {".obsidian/app.json": json.dumps({"userIgnoreFilters": ["Old/", "/^x.*y/", "/(/"]})},
        {"logseq/config.edn": '{;; :hidden ["/a.md"]\n :hidden ["/Old/" "xy.md"]}'},
    ],
    ids=["Obsidian", "Logseq"],
)
def test_what_the_app_hides_is_left_out(tmp_path, settings):
    wiki, _ = indexed(
        tmp_path, settings | dict.fromkeys(["a.md", "Old/b.md", "Older/c.md", "xy.md"], "Text.")
    )
    assert [page.path for page in wiki.graph().pages] == ["Older/c.md", "a.md"]


def test_a_section_is_no_title_and_a_drawing_has_no_boilerplate(tmp_path):
    drawing = (
        "---\nexcalidraw-plugin: parsed\ntags: [excalidraw]\n---\n"
        "==⚠  Switch to EXCALIDRAW VIEW in the MORE OPTIONS menu. ⚠==\n\n"
        "# Excalidraw Data\n\n## Text Elements\nBoiler room ^a1b2c3d4\n\n"
        "%%\n## Drawing\n```compressed-json\nN4KAkARA\n```\n%%"
    )
    wiki, _ = indexed(
        tmp_path,
        {"Oak.md": "# Content\n\nIt is tall. (height:: 20 m)", "Plan.excalidraw.md": drawing},
    )
    assert [page.title for page in wiki.graph().pages] == ["Oak", "Plan"]
    assert [p.plain for p in wiki.ask("boiler room drawing").results[0].passages] == ["Boiler room"]
    assert [result.path for result in wiki.search(where="height=20 m").results] == ["Oak.md"]
