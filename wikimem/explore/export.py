"""The graph of written links, for other programs and for the eye."""

import json
import re
from dataclasses import asdict
from typing import Literal, get_args
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.picture import picture
from wikimem.retrieve.answer import Answer
from wikimem.store.overview import Graph

Format = Literal["json", "graphml", "html"]

# XML has no way to spell most of these, and a terminal would obey the rest.
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_KEYS = (
    ("title", "node", "string"),
    ("label", "node", "string"),  # Gephi and yEd show this one.
    ("rank", "node", "int"),
    ("relation", "edge", "string"),
)


def export(engine: Engine, form: Format, answer: Answer | None = None) -> str:
    """Spell the graph in a format, with the results of an answer marked in it."""
    if form not in get_args(Format):
        raise WikimemError(f"Give a format out of {', '.join(get_args(Format))}.")
    graph = engine.read(Graph.read, refresh=answer is None)
    if form == "html":
        return picture(engine.root.name, graph, answer)
    return _json(graph, answer) if form == "json" else _graphml(graph, answer)


def _json(graph: Graph, answer: Answer | None) -> str:
    fields = asdict(graph)
    if answer is not None:
        fields["routes"] = [[asdict(step) for step in result.route] for result in answer.results]
    return json.dumps(fields, ensure_ascii=False) + "\n"


def _graphml(graph: Graph, answer: Answer | None) -> str:
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    for name, owner, kind in _KEYS:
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
