"""Exports the graph of written links: as JSON, as GraphML, or as a picture in one HTML file."""

import json
import re
from collections import Counter
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import pairwise
from string import Template
from typing import Literal, get_args
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.reports import Graph, GraphLink, GraphPage, Unresolved
from wikimem.results import Answer, Result
from wikimem.retrieve.hop_labels import HopLabel
from wikimem.store.snapshot import Snapshot

MAX_PAGES = 3000
"""The most pages in a picture. More are too small to see, and slow to lay out."""

_EXCERPT_CHARACTERS = 240
"""Characters of a result's best passage. The panel shows two lines of it."""

_ASSETS = {
    "style": "page.css",
    "licence": "force-graph.LICENSE.txt",
    "library": "force-graph.min.js",
    "model": "model.js",
    "labels": "labels.js",
    "drawing": "drawing.js",
    "elements": "elements.js",
    "panel": "panel.js",
}
"""The file for each placeholder in page.html."""

Format = Literal["json", "graphml", "html"]

# XML cannot encode most of these, and a terminal would obey the rest.
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_GRAPHML_KEYS = (
    ("title", "node", "string"),
    ("label", "node", "string"),  # Gephi and yEd show this one.
    ("rank", "node", "int"),
    ("relation", "edge", "string"),
)


@dataclass(frozen=True, slots=True)
class _Route:
    """A result and its route. Pages are indices into `_Scene.pages`."""

    pages: list[int]
    hops: list[HopLabel]
    score: float
    text: str


@dataclass(frozen=True, slots=True)
class _Scene:
    """The data that the picture's scripts read."""

    vault: str
    total: int
    """Pages in the vault, drawn or not."""
    pages: list[GraphPage]
    links: list[tuple[int, int, str]]
    question: str | None
    routes: list[_Route]


def export(engine: Engine, form: Format, answer: Answer | None = None) -> str:
    """Serialise the graph in a format, with the results of an answer marked in it."""
    if form not in get_args(Format):
        raise WikimemError(f"Give a format out of {', '.join(get_args(Format))}.")
    graph = engine.read(link_graph, refresh=answer is None)
    if form == "html":
        return picture(engine.root.name, graph, answer)
    return _json(graph, answer) if form == "json" else _graphml(graph, answer)


def link_graph(index: Snapshot) -> Graph:
    """List each link once, however often and under whatever name a page repeats it."""
    written = index.links()
    links = (GraphLink(k.source, k.target, k.relation) for k in written if k.target is not None)
    unresolved = (Unresolved(k.source, k.name) for k in written if k.target is None)
    pages = tuple(GraphPage(path, title) for _, path, title in index.titles())
    return Graph(pages, tuple(dict.fromkeys(links)), tuple(dict.fromkeys(unresolved)))


def _json(graph: Graph, answer: Answer | None) -> str:
    fields = asdict(graph)
    if answer is not None:
        fields["routes"] = [[asdict(step) for step in result.route] for result in answer.results]
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _graphml(graph: Graph, answer: Answer | None) -> str:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for name, owner, kind in _GRAPHML_KEYS:
        SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    body = SubElement(root, "graph", edgedefault="directed")
    ranks = {result.path: at for at, result in enumerate(answer.results if answer else (), 1)}
    for page in graph.pages:
        node = SubElement(body, "node", id=page.path)
        SubElement(node, "data", key="title").text = page.title
        SubElement(node, "data", key="label").text = page.title
        if page.path in ranks:
            SubElement(node, "data", key="rank").text = str(ranks[page.path])
    for link in graph.links:
        edge = SubElement(body, "edge", source=link.source, target=link.target)
        SubElement(edge, "data", key="relation").text = link.relation
    indent(root)
    text = _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def picture(vault: str, graph: Graph, answer: Answer | None) -> str:
    """Give an HTML page that draws the graph, with the routes of an answer highlighted."""
    # With no "<" left in it, no title can end the script element that holds the data.
    data = json.dumps(scene(vault, graph, answer), separators=(",", ":")).replace("<", "\\u003c")
    parts = {name: _asset(file) for name, file in _ASSETS.items()}
    return Template(_asset("page.html")).substitute(parts, data=data)


def scene(vault: str, graph: Graph, answer: Answer | None) -> dict[str, object]:
    """Give the JSON that the picture's scripts draw."""
    results = answer.results if answer else ()
    pages = _pages_to_draw(graph, {step.path for result in results for step in result.route})
    position = {page.path: at for at, page in enumerate(pages)}
    links = [
        (position[link.source], position[link.target], link.relation)
        for link in graph.links
        if link.source in position and link.target in position
    ]
    # A page may have been deleted between the answer and the reading of the graph.
    routes = [
        _route(r, position) for r in results if all(step.path in position for step in r.route)
    ]
    question = answer.question if answer else None
    return asdict(_Scene(vault, len(graph.pages), pages, links, question, routes))


def _pages_to_draw(graph: Graph, on_routes: set[str]) -> list[GraphPage]:
    """Keep the pages on routes, then their neighbours, then the best linked."""
    if len(graph.pages) <= MAX_PAGES:
        return list(graph.pages)
    log.info(
        "Drawing the %s best-linked of %s pages. --format graphml holds them all.",
        f"{MAX_PAGES:,}",
        f"{len(graph.pages):,}",
    )
    pairs = [(link.source, link.target) for link in graph.links]
    degree = Counter(path for pair in pairs for path in pair)
    near = {path for pair in pairs if not on_routes.isdisjoint(pair) for path in pair}

    def priority(page: GraphPage) -> tuple[bool, bool, int]:
        return page.path in on_routes, page.path in near, degree[page.path]

    return sorted(graph.pages, key=priority, reverse=True)[:MAX_PAGES]


def _route(result: Result, position: dict[str, int]) -> _Route:
    return _Route(
        [position[step.path] for step in result.route],
        [HopLabel.between(*pair) for pair in pairwise(result.route)],
        result.score,
        result.passages[0].plain[:_EXCERPT_CHARACTERS].replace("\n", " · "),
    )


def _asset(name: str) -> str:
    return (files("wikimem") / "shipped" / "picture" / name).read_text(encoding="utf-8")
