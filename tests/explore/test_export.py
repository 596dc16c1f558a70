"""`graph`: the picture in a real Chromium, and GraphML in NetworkX."""

import io
import json

import networkx as nx
import pytest
from playwright.sync_api import expect
from support import failure, run, write_vault

from wikimem import Wiki
from wikimem.explore import export
from wikimem.reports import Graph, GraphLink, GraphPage

pytestmark = pytest.mark.slow

QUESTION = "Where was the designer of the Heron pump born?"
MARKUP = "</script><img src=x onerror=\"window.ran=1\"><!-- $style & 'a'"
CONTROLS = "bell\x07 escape\x1b.md"
ROUTE_COLOUR = [0xD9, 0x48, 0x0F]
COUNT_PIXELS = """(colour) => {
    const canvas = document.querySelector("canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let found = 0;
    for (let at = 0; at < data.length; at += 4) found += colour.every((c, i) => data[at + i] === c);
    return found;
}"""


@pytest.fixture
def visit(browser, tmp_path):
    """Open a picture as a file, offline. It may raise no error and ask for nothing else."""
    context = browser.new_context(offline=True, reduced_motion="reduce")
    page, file, faults = context.new_page(), tmp_path / "graph.html", []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.url == file.as_uri() or faults.append(sent.url))

    def visit(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        page.wait_for_selector("#graph[data-settled]")
        return page

    yield visit
    context.close()
    assert faults == []


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    notes = {"a.md": f"---\ntitle: {json.dumps(MARKUP)}\n---\n[[苍鹭水泵]]", "苍鹭水泵.md": "Pump."}
    folder = write_vault(tmp_path_factory.mktemp("odd"), notes | {CONTROLS: "maker:: [[a]]"})
    with Wiki(folder) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
        yield wiki


def exported(folder, form, ask=None):
    with Wiki(folder) as wiki:
        return wiki.export(form, ask=ask)


def names(page):
    return page.locator("#panel .row .name").all_inner_texts()


def point_at(page, title):
    """Move the mouse to a page's dot, and wait until the library has noticed."""
    x, y = page.evaluate(
        """(title) => {
            const { x, y } = onScreen(pages.find((page) => page.title === title));
            return [x + stage.getBoundingClientRect().x, y];
        }""",
        title,
    )
    page.mouse.move(x, y)
    page.wait_for_function("(title) => hovered?.title === title", arg=title)
    return x, y


def test_search_finds_pages_and_a_click_on_a_dot_lists_its_neighbours(visit, example):
    page = visit(exported(example, "html"))
    page.mouse.click(*point_at(page, "Skerrow"))
    expect(page.locator("h2")).to_have_text("Skerrow")
    assert set(names(page)) == {"Mira Holt", "Gannet Seals"}
    page.keyboard.press("/")
    page.keyboard.type("PUMP ott")
    assert names(page) == ["Otter pump"]
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Otter pump")
    page.keyboard.press("Escape")
    assert "people" in names(page)
    assert page.evaluate(COUNT_PIXELS, ROUTE_COLOUR) == 0


def test_the_routes_of_a_question_are_listed_and_lit_in_light_and_dark(visit, example):
    page = visit(exported(example, "html", QUESTION))
    expect(page.locator("h2")).to_have_text(QUESTION)
    assert "Heron pump ─ designer → Mira Holt" in page.locator(".route").all_inner_texts()
    assert page.evaluate(COUNT_PIXELS, ROUTE_COLOUR) > 1000
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(COUNT_PIXELS, arg=[0xFF, 0x95, 0x52])
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 22, 27)")


def test_markup_in_a_title_or_a_question_stays_text(visit, odd):
    page = visit(odd.export("html", ask=MARKUP))
    expect(page.locator("h2")).to_have_text(MARKUP)
    page.mouse.click(*point_at(page, MARKUP))
    expect(page.locator("#panel > .soft")).to_have_text("a.md")
    page.fill("#search", "水泵")
    assert names(page) == ["苍鹭水泵"]
    assert (page.locator("img").count(), page.evaluate("window.ran")) == (0, None)


def test_an_empty_vault_has_a_picture_too(visit):
    assert visit(export.picture("new", Graph((), (), ()), None)).inner_text("#size") == (
        "0 pages · 0 links"
    )


def test_a_huge_vault_is_cut_to_its_best_linked_pages_and_says_so(visit, monkeypatch):
    monkeypatch.setattr(export, "MAX_PAGES", 50)
    pages = tuple(GraphPage(f"{n}.md", f"Page {n}") for n in range(80))
    dense = [GraphLink(f"{a}.md", f"{b}.md", "link") for a in range(30, 80) for b in range(30, a)]
    page = visit(export.picture("huge", Graph(pages, tuple(dense), ()), None))
    assert page.inner_text("#cut").startswith("The 50 best-linked of 80 pages. Each page's closest")
    page.fill("#search", "Page 30")
    page.keyboard.press("Enter")
    assert len(names(page)) == 49  # Fewer are drawn, but a page still lists all its links.


def test_graphml_holds_the_graph_and_the_ranks(example):
    read = nx.read_graphml(
        io.StringIO(exported(example, "graphml", QUESTION)), force_multigraph=True
    )
    plain = json.loads(exported(example, "json"))
    assert dict(read.nodes(data="title")) == {
        page["path"]: page["title"] for page in plain["pages"]
    }
    assert sorted(read.edges(data="relation")) == sorted(tuple(k.values()) for k in plain["links"])
    assert read.nodes["people/Mira Holt.md"]["rank"] in (1, 2)


def test_graphml_takes_markup_and_control_characters_and_a_suffix_names_it(odd, tmp_path):
    run("graph", "-o", tmp_path / "g.GraphML", "--vault", odd.root)
    read = nx.read_graphml(tmp_path / "g.GraphML")
    assert read.nodes["a.md"]["title"] == MARKUP
    assert set(read.edges) == {("a.md", "苍鹭水泵.md"), ("bell\\x07 escape\\x1b.md", "a.md")}


def test_a_named_format_beats_the_suffix_and_json_gains_the_routes(example, tmp_path):
    file = tmp_path / "g.html"
    run("graph", "--format", "json", "-o", file, "--ask", QUESTION, "--vault", example)
    routes = json.loads(file.read_text("utf-8"))["routes"]
    assert ["Heron pump", "Mira Holt"] in [[step["title"] for step in route] for route in routes]


def test_a_file_that_cannot_be_written_is_named(odd, tmp_path):
    assert "Cannot write" in failure("graph", "-o", tmp_path / "no/g.html", "--vault", odd.root)
