"""Broken links, names that several pages share, and orphans."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wikimem.explore.findings import Finding
from wikimem.explore.likeness import Spellings
from wikimem.store import catalog
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_link
from wikimem.vault.resolve import Candidate, file_title

_COMPARISONS = 100_000_000
"""Of names, in the search for likely pages: a few seconds. The most linked names go first."""

_ONE_A_FOLDER = ("index", "_index", "readme")
"""Links reach these files by their folder, so it does no harm that many are called so."""

_UNWRITTEN = "Write that page, or change the link."
_DUPLICATE = "Merge the pages or rename one. Until then, link to them with their folders."
_ORPHAN = "Link to it from a related page, so that a question can reach it by a route."


def link_faults(index: Snapshot) -> Iterator[Finding]:
    """Find what is wrong between the pages. wikimem's own are no duplicates and no orphans."""
    pages = catalog.every_page(index)
    yield from _broken(catalog.broken_links(index), Spellings(pages))
    yield from _duplicates([page for page in pages if not page.kind])
    for path in catalog.unlinked_pages(index) if len(pages) > 1 else ():
        yield Finding("orphan", path, "No page links to it, and it links to none.", _ORPHAN)


def _broken(links: Sequence[catalog.PlacedLink], spellings: Spellings) -> Iterator[Finding]:
    wanted = Counter(link.name for link in links)
    compared = wanted.most_common(_COMPARISONS // max(len(spellings), 1))
    likely = {name: spellings.likely(name) for name, _ in compared}
    for link in links:
        page = likely.get(link.name)
        advice = f"Change it to “{page}”, if that is meant." if page else _UNWRITTEN
        message = f"The link to “{link.name}” leads to no page."
        yield Finding("broken_link", link.source, message, advice, link.line)


def _duplicates(pages: Sequence[Candidate]) -> Iterator[Finding]:
    """Report each set of pages once, even if they share a file name and a title too."""
    called: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for page in pages:
        for name in (file_title(page.path), page.title, *page.aliases):
            if (key := fold_link(name)) not in _ONE_A_FOLDER:
                called[key].setdefault(page.path, name)
    shared: dict[tuple[str, ...], str] = {}
    for names in called.values():
        if len(names) > 1:
            shared.setdefault(tuple(names), next(iter(names.values())))
    for paths, name in shared.items():
        message = f"{len(paths):,} pages are called “{name}”."
        yield from (Finding("duplicate_name", path, message, _DUPLICATE) for path in paths)
