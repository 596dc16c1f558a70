"""The written links from and to one page."""

from dataclasses import dataclass

from wikimem.engine import Engine
from wikimem.explore.naming import find_page
from wikimem.store import catalog
from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class LinkedPage:
    """The page at the other end of a link."""

    path: str
    title: str
    relation: str
    """``link``, ``embed``, or the key that holds the link."""
    line: int
    """In the page that holds the link."""


@dataclass(frozen=True, slots=True)
class BrokenLink:
    """A link that leads to no page."""

    name: str
    relation: str
    line: int


@dataclass(frozen=True, slots=True)
class PageLinks:
    """A page's links and backlinks. One that is repeated is given once, at its first line."""

    path: str
    title: str
    links: tuple[LinkedPage, ...]
    backlinks: tuple[LinkedPage, ...]
    unresolved: tuple[BrokenLink, ...]


def links(engine: Engine, page: str) -> PageLinks:
    """List what a page links to, and what links to it."""
    return engine.read(lambda index: _links(index, find_page(index, page)), refresh=True)


def _links(index: Snapshot, path: str) -> PageLinks:
    out, back = catalog.links_from(index, path), catalog.links_to(index, path)
    return PageLinks(
        path,
        catalog.title(index, path),
        tuple(LinkedPage(k.target, k.target_title, k.relation, k.line) for k in out if k.target),
        tuple(LinkedPage(k.source, k.source_title, k.relation, k.line) for k in back),
        tuple(BrokenLink(k.name, k.relation, k.line) for k in out if not k.target),
    )
