"""`links`: the links from and to a page, and the pages that name it without linking."""

from collections.abc import Collection, Iterator, Sequence

from wikimem.errors import WikimemError
from wikimem.explore.page_lookup import find_page
from wikimem.explore.query import phrase_pattern
from wikimem.reports import BrokenLink, LinkedPage, PageLinks
from wikimem.store import page_queries
from wikimem.store.page_queries import PlacedLink
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_link
from wikimem.vault.links import file_title

_NO_NAMES = ("index", "_index", "readme")
"""Files that go by the name of their folder."""


def links(index: Snapshot, page: str) -> PageLinks:
    """List a page's links, backlinks and mentions. It need only be linked to, and not written."""
    try:
        path = find_page(index, page)
    except WikimemError:
        name = page.strip().removeprefix("[[").removesuffix("]]")
        broken = page_queries.broken_links(index)
        if not (back := [link for link in broken if fold_link(link.name) == fold_link(name)]):
            raise
        mentions = _mentions(index, [name], {link.source for link in back})
        return PageLinks("", back[0].name, (), _backlinks(back), (), tuple(mentions))
    out, back = page_queries.links_from(index, path), page_queries.links_to(index, path)
    own = page_queries.names_of(index, path)
    names = [n for n in (own.title, file_title(path), *own.names) if n.lower() not in _NO_NAMES]
    return PageLinks(
        path,
        own.title,
        tuple(
            LinkedPage(k.target, k.target_title, k.relation, k.line, k.sentence)
            for k in out
            if k.target
        ),
        _backlinks(back),
        tuple(BrokenLink(link.name, link.relation, link.line) for link in out if not link.target),
        tuple(_mentions(index, names, {path, *(link.source for link in back)})),
    )


def _backlinks(found: Sequence[PlacedLink]) -> tuple[LinkedPage, ...]:
    return tuple(
        LinkedPage(k.source, k.source_title, k.relation, k.line, k.sentence) for k in found
    )


def _mentions(
    index: Snapshot, names: Sequence[str], linking: Collection[str]
) -> Iterator[LinkedPage]:
    """Yield each other page that has one of these names in its text, at the first place."""
    patterns = {name: phrase_pattern(name) for name in names if len(name) > 1}
    rows = {row for name in patterns for row in page_queries.passages_holding(index, name)}
    passages = index.passages([row for row in rows if index.alive[row]]).values()
    seen = set(linking)
    for passage in sorted(passages, key=lambda each: (each.path, each.id)):
        found = next(filter(None, (each.search(passage.plain) for each in patterns.values())), None)
        if found and passage.path not in seen:
            seen.add(passage.path)
            written = found.re.search(passage.text)
            line = passage.first_line + passage.text.count(
                "\n", 0, written.start() if written else 0
            )
            sentence = page_queries.sentence_with(passage.plain, found.start())
            yield LinkedPage(passage.path, passage.title, "mention", line, sentence)
