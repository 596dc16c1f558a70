"""The graph as one HTML file that needs no network. The page itself is in shipped/picture/."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import pairwise
from string import Template

from wikimem.explore.hops import Hop
from wikimem.report import log
from wikimem.retrieve.answer import Answer, Result
from wikimem.store.overview import Graph, GraphPage

MAX_PAGES = 3000
"""More are dust on any screen, and slow to lay out."""

_EXCERPT = 240
"""Characters of a result's best passage. The panel shows two lines of it."""

_PARTS = {
    "style": "page.css",
    "licence": "force-graph.LICENSE.txt",
    "library": "force-graph.min.js",
    "model": "model.js",
    "labels": "labels.js",
    "drawing": "drawing.js",
    "panel": "panel.js",
}


@dataclass(frozen=True, slots=True)
class _Route:
    """A result. Pages go by their place in the list of pages."""

    pages: list[int]
    hops: list[Hop]
    score: float
    text: str


@dataclass(frozen=True, slots=True)
class _Scene:
    """All that the page's scripts are told."""

    vault: str
    total: int
    """Pages in the vault, drawn or not."""
    pages: list[GraphPage]
    links: list[tuple[int, int, str]]
    question: str | None
    routes: list[_Route]


def picture(vault: str, graph: Graph, answer: Answer | None) -> str:
    """Draw a vault's graph, with the routes of an answer lit up."""
    results = answer.results if answer else ()
    pages = _drawn(graph, {step.path for result in results for step in result.route})
    place = {page.path: at for at, page in enumerate(pages)}
    links = [
        (place[link.source], place[link.target], link.relation)
        for link in graph.links
        if link.source in place and link.target in place
    ]
    # A page may have been deleted between the answer and the reading of the graph.
    routes = [_route(r, place) for r in results if all(step.path in place for step in r.route)]
    question = answer.question if answer else None
    scene = _Scene(vault, len(graph.pages), pages, links, question, routes)
    # With no "<" left in it, no title can end the script element that holds the data.
    data = json.dumps(asdict(scene), separators=(",", ":")).replace("<", "\\u003c")
    parts = {name: _asset(file) for name, file in _PARTS.items()}
    return Template(_asset("page.html")).substitute(parts, data=data)


def _drawn(graph: Graph, on_routes: set[str]) -> list[GraphPage]:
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

    def worth(page: GraphPage) -> tuple[bool, bool, int]:
        return page.path in on_routes, page.path in near, degree[page.path]

    return sorted(graph.pages, key=worth, reverse=True)[:MAX_PAGES]


def _route(result: Result, place: dict[str, int]) -> _Route:
    return _Route(
        [place[step.path] for step in result.route],
        [Hop.between(*pair) for pair in pairwise(result.route)],
        result.score,
        result.passages[0].plain[:_EXCERPT].replace("\n", " · "),
    )


def _asset(name: str) -> str:
    return (files("wikimem") / "shipped" / "picture" / name).read_text(encoding="utf-8")
