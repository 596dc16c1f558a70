"""The index as a whole: its size, and its pages with their written links."""

from dataclasses import dataclass

from wikimem.store.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Status:
    """The state of a vault's index."""

    vault: str
    pages: int
    passages: int
    entities: int
    links: int
    stale: int
    """Files added, changed or removed since they were indexed."""
    encoder: str | None
    """None while the index has no vectors."""
    checkpoint: str


@dataclass(frozen=True, slots=True)
class GraphPage:
    """A page."""

    path: str
    title: str


@dataclass(frozen=True, slots=True)
class GraphLink:
    """A written link between two pages, by their paths."""

    source: str
    target: str
    relation: str


@dataclass(frozen=True, slots=True)
class Unresolved:
    """A written link that leads to no page."""

    source: str
    name: str


@dataclass(frozen=True, slots=True)
class Graph:
    """The pages of a vault and the links that were written between them."""

    pages: tuple[GraphPage, ...]
    links: tuple[GraphLink, ...]
    unresolved: tuple[Unresolved, ...]

    @classmethod
    def read(cls, index: Snapshot) -> "Graph":
        """List each link once, however often and under whatever name a page repeats it."""
        written = index.links()
        links = (GraphLink(k.source, k.target, k.relation) for k in written if k.target is not None)
        unresolved = (Unresolved(k.source, k.name) for k in written if k.target is None)
        pages = tuple(GraphPage(path, title) for _, path, title in index.titles())
        return cls(pages, tuple(dict.fromkeys(links)), tuple(dict.fromkeys(unresolved)))
