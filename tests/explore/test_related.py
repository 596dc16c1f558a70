"""From a page to its neighbours, its mentions and its sections."""

import pytest
from support import run, write_vault

from wikimem import Wiki

NOTES = {
    "Oak.md": "Oaks drop acorns in autumn. They feed the [[Jay]].\n\n"
    "## Bark\n\nIt is rough. ^rough\n\n"
    "### Uses\n\nTanning.\n\n## Leaves\n\nLobed, unlike the [[Rowan]]'s. "
    "![[leaf.png]] ![](bark.png)\n",
    "Jay.md": "A jay buries acorns.\n\nIt is loud. It nests in an [[Oak]] in spring. "
    "See [[Beeech]].\n",
    "Beech.md": "Beeches drop nuts in autumn.\nThey shade out a young oak.\n",
    "Tax.md": "The tax return is due in April. Soak the stamps.\n",
    "pictures/leaf.png": "",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("related"), NOTES)) as opened:
        opened.index()
        yield opened


def test_related_pages_come_with_routes_and_say_if_they_are_linked(wiki):
    results = wiki.related("Oak").results
    assert {(r.path, r.linked) for r in results[:2]} == {("Jay.md", True), ("Beech.md", False)}
    assert [r.path for r in results[2:]] == ["Tax.md"]
    [jay] = (r for r in results if r.linked)
    assert [(step.path, step.via) for step in jay.route] == [
        ("Oak.md", "match"),
        ("Jay.md", "link"),
    ]
    assert "not linked" in run("related", "Oak", "--vault", wiki.root).stdout


def test_links_give_sentences_and_unlinked_mentions(wiki):
    found = wiki.links("Oak")
    assert [link.sentence for link in found.backlinks] == ["It nests in an Oak in spring."]
    assert [(m.path, m.line, m.sentence) for m in found.mentions] == [
        ("Beech.md", 2, "They shade out a young oak.")
    ]


def test_a_page_that_is_not_written_yet_has_backlinks(wiki):
    assert [link.path for link in wiki.links("rowan").backlinks] == ["Oak.md"]
    assert "not written yet" in run("links", "Rowan", "--vault", wiki.root).stdout


@pytest.mark.parametrize(
    ("name", "lines"),
    [("Oak#Bark", (3, 9)), ("[[Oak#bark#Uses|x]]", (7, 9)), ("Oak#^rough", (5, 5))],
)
def test_read_gives_a_section(wiki, name, lines):
    assert wiki.read(name).lines == lines


def test_an_unknown_section_gives_the_page_and_names_those_that_there_are(wiki, caplog):
    assert wiki.read("Oak#Roots") == wiki.read("Oak")
    assert "“Bark”, “Uses”, “Leaves”" in caplog.text


def test_doctor_tells_attachments_typos_and_unwritten_pages_apart(wiki):
    found = [
        (f.kind, f.message.split("“")[1].split("”")[0], f.unwritten)
        for f in wiki.doctor().findings
        if f.kind != "orphan"
    ]
    assert found == [
        ("missing_attachment", "bark.png", False),
        ("broken_link", "Beeech", False),
        ("broken_link", "Rowan", True),
    ]
