"""Makes the edges of new passages, and of old ones whose triples or named pages came or went."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from wikimem.graph.builder import RefsBuilder
from wikimem.graph.mentions import Mentions
from wikimem.graph.naming import page_names
from wikimem.graph.parts import Parts
from wikimem.graph.refs import ResolvedLink
from wikimem.graph.triples import borne_out
from wikimem.report import Progress
from wikimem.store.edges import EdgeSource
from wikimem.store.triples import TripleFile
from wikimem.store.writer import Writer, mention_keys
from wikimem.text.words import terms
from wikimem.vault.page import Link
from wikimem.vault.resolve import Candidate, link_keys, page_keys, resolve

_CHUNK = 500
"""Passages read at a time. Up to one chunk, only the names that it could hold are loaded."""


def relink(
    writer: Writer, renamed: Collection[Candidate], triples: TripleFile, progress: Progress
) -> None:
    """Bring the graph up to date. `renamed` has the names that pages lost, and those they got."""
    writer.postings.flush()
    added = writer.added_passages
    old = sorted(naming(writer, renamed) | _with_other_triples(writer, triples))
    passages = [*old, *added]
    linker = _Linker(writer, passages, triples)
    for start in range(0, len(passages), _CHUNK):
        for source in writer.edges.sources(passages[start : start + _CHUNK]):
            if source.id < added.start:
                writer.edges.remove(source.id, source.id)
            linker.link(source)
        progress("Linking", min(start + _CHUNK, len(passages)), len(passages))


def naming(writer: Writer, pages: Collection[Candidate]) -> set[int]:
    """Find every old passage whose links or mentions could lead to one of these pages."""
    if not (first_new := writer.added_passages.start):
        return set()
    keys = {key for page in pages for key in page_keys(page.path, page.title, page.aliases)}
    found = set(writer.edges.linking(keys))
    for name in {name for page in pages for name in mention_keys(page)}:
        found.update(writer.postings.holding_all(terms(name)))
    return {row for row in found if row < first_new and writer.is_alive(row)}


def _with_other_triples(writer: Writer, file: TripleFile) -> set[int]:
    """Find the old passages whose triples in the graph are not those in the file."""
    if writer.header.triples == writer.before.triples:
        return set()
    records, held = file.read(), writer.edges.triples()
    digests = writer.edges.with_digests(records)
    due = {row: records[digest].triples for row, digest in digests.items()}
    old = (row for row in due.keys() | held.keys() if row < writer.added_passages.start)
    return {row for row in old if due.get(row, ()) != held.get(row, ())}


class _Linker:
    def __init__(self, writer: Writer, passages: Sequence[int], triples: TripleFile) -> None:
        self._edges = writer.edges
        self._candidates = lru_cache(maxsize=1 << 17)(writer.edges.candidates)
        held = digests = None
        if len(passages) <= _CHUNK:
            sources = writer.edges.sources(passages)
            held = {term for source in sources for term in _parts(source).term_counts()}
            digests = [source.digest for source in sources]
        self._extracted = triples.read(digests)
        self._mentions = Mentions(writer.edges.names(held))

    def link(self, source: EdgeSource) -> None:
        page, refs, links = source.names, RefsBuilder(), []
        refs.describe(page.path, page_names(page))
        for name, style, relation, part in source.links:
            link = Link(name, style, relation, "", 0)
            near = {each for key in link_keys(link, page.path) for each in self._candidates(key)}
            if (target := resolve(link, page.path, near)) != page.path:
                links.append(ResolvedLink(name, relation, part, target))
                refs.link(links[-1])
        for tag in source.tags:
            refs.tag(tag)
        parts = _parts(source)
        refs.mention(parts, self._mentions, opens_page=source.id == source.page)
        if extracted := self._extracted.get(source.digest):
            # The file may be a stranger's, so its triples are tested again.
            refs.state(borne_out(extracted.triples, parts), parts)
        self._edges.add(source, refs.build(), links)


def _parts(source: EdgeSource) -> Parts:
    return Parts.of(source.names.title, source.heading, source.plain)
