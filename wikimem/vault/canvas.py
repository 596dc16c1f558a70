"""Writes a JSON Canvas (jsoncanvas.org) as Markdown: its cards from the top, then its arrows."""

import json
import re
from typing import Any
from urllib.parse import quote

_NAMED_CHARACTERS = 60
"""How much of a card's text names it in an arrow."""


class BrokenCanvasError(Exception):
    """Says why a file is no canvas."""


def as_markdown(source: str) -> str:
    """Convert a canvas. A card that shows a file is a link, and so is an arrow's label."""
    try:
        canvas = json.loads(source.strip() or "{}")
        nodes = sorted(
            canvas.get("nodes") or (), key=lambda node: (node.get("y", 0), node.get("x", 0))
        )
        names = {node.get("id"): _name(node) for node in nodes}
        arrows = [_arrow(edge, names) for edge in canvas.get("edges") or ()]
        return (
            "\n\n".join(filter(None, [*map(_card, nodes), "\n".join(filter(None, arrows))])) + "\n"
        )
    except json.JSONDecodeError as error:
        raise BrokenCanvasError(
            f"a canvas that is not valid JSON, at line {error.lineno}"
        ) from None
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise BrokenCanvasError("JSON that is not laid out as a canvas") from None


def _card(node: Any) -> str:
    if text := node.get("text"):
        is_open = len(re.findall(r"(?m)^```", text)) % 2  # It would swallow the next cards.
        return str(text.strip() + "\n```" * is_open)
    return _name(node) if node.get("file") or node.get("label") else str(node.get("url") or "")


def _name(node: Any) -> str:
    if file := node.get("file"):
        label = _plain(file.rpartition("/")[2].removesuffix(".md"))
        return f"[{label}](/{quote(file, errors='replace')})"
    return _plain(node.get("text") or node.get("label") or "")[:_NAMED_CHARACTERS].strip()


def _arrow(edge: Any, names: dict[Any, str]) -> str:
    start, end = names.get(edge.get("fromNode")), names.get(edge.get("toNode"))
    label = _plain(edge.get("label") or "")
    return (
        f"- {start} → ({label}:: {end})"
        if start and end and label
        else f"- {start} → {end}"
        if start and end
        else ""
    )


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[\[\]()#*`<>%|\\]", " ", text).split())
